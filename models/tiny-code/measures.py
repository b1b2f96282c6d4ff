"""What the finished model is checked by: held-out loss, and logprobs for parity tests."""

import json
from dataclasses import dataclass
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, LlamaForCausalLM

from pretraining import CONTEXT_LENGTH, TOKENS_PER_STEP
from vocabulary import END_OF_SEQUENCE_ID

REFERENCE_TEXTS = [
    "const total = items.reduce((sum, item) => sum + item.price, 0);\n",
    "function clamp(value, low, high) {\n  if (value < low) {\n    return low;\n  }\n",
    "\t// It's naïve: 世界 🙂\r\n\tlet  x = 0x1F;   ",
    # Nearly fills the context, so that a fault in the rotary positions shows.
    "".join(f"  if (row[{i}] === undefined) throw new Error('missing');\n" for i in range(12)),
]


@dataclass(frozen=True)
class HeldOut:
    loss: float
    loss_when_speaking: float
    silence_probability: float


def measure_held_out(model: LlamaForCausalLM, stream: torch.Tensor) -> HeldOut:
    """Losses are in nats per token; `loss_when_speaking` rules out end-of-sequence first."""
    windows = stream.unfold(0, CONTEXT_LENGTH + 1, CONTEXT_LENGTH)
    losses, silences = [], []
    for batch in windows.split(TOKENS_PER_STEP // CONTEXT_LENGTH):
        logprobs = next_token_logprobs(model, batch)
        targets = batch[:, 1:]
        within_file = targets != END_OF_SEQUENCE_ID
        losses.append(-logprobs.gather(-1, targets[..., None])[..., 0][within_file])
        silences.append(logprobs[..., END_OF_SEQUENCE_ID].exp()[within_file])
    loss, silence = torch.cat(losses), torch.cat(silences)
    return HeldOut(
        loss=loss.mean().item(),
        loss_when_speaking=(loss + torch.log1p(-silence)).mean().item(),
        silence_probability=silence.mean().item(),
    )


def write_reference(folder: Path) -> None:
    """Loads the saved files as any user of `transformers` would, so it vouches for them too."""
    tokenizer = AutoTokenizer.from_pretrained(folder)
    model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    cases = []
    for text in REFERENCE_TEXTS:
        token_ids = tokenizer.encode(text)
        logprobs = next_token_logprobs(model, torch.tensor([token_ids]))[0]
        chosen = [round(logprobs[i, token].item(), 6) for i, token in enumerate(token_ids[1:])]
        cases.append({"text": text, "token_ids": token_ids, "logprobs": chosen})
    (folder / "reference.json").write_text(json.dumps({"cases": cases}) + "\n")


def next_token_logprobs(model: LlamaForCausalLM, token_ids: torch.Tensor) -> torch.Tensor:
    """At position i, the distribution of token i + 1."""
    with torch.no_grad():
        return model(token_ids[:, :-1]).logits.log_softmax(-1)
