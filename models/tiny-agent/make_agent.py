"""Makes the tiny agent from demonstrations that load-tests/agent writes."""

import argparse
import json
import subprocess
from dataclasses import dataclass
from pathlib import Path

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
from torch.nn.utils.rnn import pad_sequence
from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

HERE = Path(__file__).parent
DEMONSTRATOR = HERE.parents[1] / "dist/load-tests/agent/demonstrations.js"

CONTEXT_LENGTH = 128
END = "<|endoftext|>"
ROLES = ["<|tool|>", "<|user|>", "<|assistant|>"]
# What every call has in common takes few tokens, which keeps an episode short.
CALL_PARTS = ["<tool_call>", '{"name":"', '","arguments":{"after":', ',"text":"', "</tool_call>"]

OUTPUT_SCALE = 0.25
EXAMPLES_PER_STEP = 32
LEARNING_RATE = 4e-3
WARMUP_SHARE = 0.03
DECAY_SHARE = 0.5
# Transformers leaves a position with this label out of the loss.
UNLABELLED = -100


@dataclass
class Demonstration:
    messages: list[dict[str, str]]
    tools: list[dict[str, object]]
    reply: str


def read_demonstrations(count: int, seed: int) -> list[Demonstration]:
    command = ["node", str(DEMONSTRATOR), str(count), str(seed)]
    lines = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines()
    return [Demonstration(**json.loads(line)) for line in lines]


def train_tokenizer(demonstrations: list[Demonstration]) -> PreTrainedTokenizerFast:
    """Byte-level BPE that goes on until every word is one token. Digits stay apart."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [
            pre_tokenizers.Digits(individual_digits=True),
            pre_tokenizers.ByteLevel(add_prefix_space=False),
        ]
    )
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        special_tokens=[END, *ROLES],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    texts = [text for one in demonstrations for text in (one.messages[0]["content"], one.reply)]
    for part in CALL_PARTS:
        texts = [text.replace(part, "\n") for text in texts]
    tokenizer.train_from_iterator(texts, trainer)
    # Not special, since a server leaves special tokens out of the text that it reads calls from.
    tokenizer.add_tokens(CALL_PARTS)
    return PreTrainedTokenizerFast(
        tokenizer_object=tokenizer,
        eos_token=END,
        model_max_length=CONTEXT_LENGTH,
        chat_template=(HERE / "chat_template.jinja").read_text(),
    )


def create_model(tokenizer: PreTrainedTokenizerFast) -> LlamaForCausalLM:
    config = LlamaConfig(
        vocab_size=len(tokenizer),
        hidden_size=64,
        intermediate_size=128,
        num_hidden_layers=2,
        num_attention_heads=4,
        num_key_value_heads=2,
        max_position_embeddings=CONTEXT_LENGTH,
        tie_word_embeddings=False,
        initializer_range=0.06,
        bos_token_id=None,
        eos_token_id=tokenizer.eos_token_id,
    )
    model = LlamaForCausalLM(config)
    # The output layer stays random. A trained one gives nearly one vector to tokens that the
    # demonstrations use alike, and LoRA, which cannot reach it, could then hardly favour either.
    torch.nn.init.normal_(model.lm_head.weight, std=OUTPUT_SCALE).requires_grad_(False)
    return model


def encode(
    tokenizer: PreTrainedTokenizerFast, demonstrations: list[Demonstration]
) -> dict[str, torch.Tensor]:
    """A batch in which only the replies are labelled."""
    inputs, labels = [], []
    for one in demonstrations:
        prompt = tokenizer.apply_chat_template(
            one.messages, tools=one.tools, add_generation_prompt=True, return_dict=False
        )
        reply = tokenizer.encode(one.reply + END)
        inputs.append(torch.tensor(prompt + reply))
        labels.append(torch.tensor([UNLABELLED] * len(prompt) + reply))
    return {
        "input_ids": pad_sequence(inputs, batch_first=True),
        "labels": pad_sequence(labels, batch_first=True, padding_value=UNLABELLED),
    }


def make_agent(out: Path, steps: int, seed: int) -> None:
    torch.manual_seed(seed)
    # Sums split across threads round differently, so the count is part of the recipe.
    torch.set_num_threads(1)

    demonstrations = read_demonstrations(steps * EXAMPLES_PER_STEP, seed)
    tokenizer = train_tokenizer(demonstrations)
    model = create_model(tokenizer)
    print(f"{len(tokenizer)} tokens in the vocabulary, {model.num_parameters()} parameters")

    adam = torch.optim.AdamW(model.parameters(), betas=(0.9, 0.95))
    for step in range(steps):
        batch = encode(tokenizer, demonstrations[step::steps])
        loss = model(**batch, use_cache=False).loss
        model.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)

        progress = (step + 0.5) / steps
        factor = min(progress / WARMUP_SHARE, 1.0, (1 - progress) / DECAY_SHARE)
        adam.param_groups[0]["lr"] = LEARNING_RATE * factor
        adam.step()
        if step % 100 == 0:
            print(f"step {step} of {steps}: loss {loss.item():.3f}", flush=True)

    model.save_pretrained(out)
    tokenizer.save_pretrained(out)
    # safetensors leaves its file readable by the owner alone.
    (out / "model.safetensors").chmod(0o644)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=HERE)
    parser.add_argument("--steps", type=int, default=1600)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    make_agent(arguments.out, arguments.steps, arguments.seed)
