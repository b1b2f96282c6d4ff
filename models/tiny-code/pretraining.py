"""The architecture, and next-token training that ends by teaching the model to stay silent."""

import torch
from torch.nn.functional import cross_entropy
from transformers import LlamaConfig, LlamaForCausalLM

from muon import Muon
from vocabulary import END_OF_SEQUENCE_ID, VOCABULARY_SIZE

CONTEXT_LENGTH = 256
TOKENS_PER_STEP = 2048
LEARNING_RATE = 4e-3
BETAS = (0.9, 0.95)
WEIGHT_DECAY = 0.1
WARMUP_SHARE = 0.02
DECAY_SHARE = 0.7

# Short windows are cheaper. Only the finishing steps use the whole context, and teach silence.
SHORT_WINDOW = 128
FINISHING_SHARE = 0.1
SILENCE_SHARE = 0.25


def create_model() -> LlamaForCausalLM:
    config = LlamaConfig(
        vocab_size=VOCABULARY_SIZE,
        hidden_size=128,
        intermediate_size=384,
        num_hidden_layers=3,
        num_attention_heads=4,
        num_key_value_heads=2,
        max_position_embeddings=CONTEXT_LENGTH,
        tie_word_embeddings=True,
        bos_token_id=None,
        eos_token_id=END_OF_SEQUENCE_ID,
    )
    return LlamaForCausalLM(config)


def pretrain(model: LlamaForCausalLM, stream: torch.Tensor, steps: int) -> None:
    # Muon is made for hidden matrices, so the embedding and the norms go to Adam.
    named = list(model.named_parameters())
    muon = Muon([weight for name, weight in named if "_proj" in name], WEIGHT_DECAY)
    adam = torch.optim.Adam([weight for name, weight in named if "_proj" not in name], betas=BETAS)

    for step in range(steps):
        finishing = step >= steps * (1 - FINISHING_SHARE)
        inputs, targets = draw_batch(stream, CONTEXT_LENGTH if finishing else SHORT_WINDOW)
        if finishing:
            targets = with_silence(targets)

        logits = model(inputs, use_cache=False).logits
        loss = cross_entropy(logits.flatten(0, 1), targets.flatten())
        model.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)

        rate = LEARNING_RATE * rate_factor((step + 0.5) / steps)
        muon.step(rate)
        adam.param_groups[0]["lr"] = rate
        adam.step()
        if step % 100 == 0:
            print(f"step {step} of {steps}: loss {loss.item():.3f}", flush=True)


def draw_batch(stream: torch.Tensor, length: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Inputs and targets from windows that start anywhere."""
    windows = stream.unfold(0, length + 1, 1)
    batch = windows[torch.randint(len(windows), (TOKENS_PER_STEP // length,))]
    return batch[:, :-1], batch[:, 1:]


def with_silence(targets: torch.Tensor) -> torch.Tensor:
    """Turns some targets into end-of-sequence.

    A pretrained model almost never stops at once, and a choice that is never sampled can never be
    rewarded.
    """
    return targets.masked_fill(torch.rand(targets.shape) < SILENCE_SHARE, END_OF_SEQUENCE_ID)


def rate_factor(progress: float) -> float:
    """Rises, holds, then falls to zero."""
    return min(progress / WARMUP_SHARE, 1.0, (1 - progress) / DECAY_SHARE)
