"""The model as the trainer sees it: rows in, logprobs out."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import torch
from peft import LoraConfig, PeftModel, get_peft_model
from torch import Tensor
from transformers import AutoModelForCausalLM, PreTrainedModel
from transformers.modeling_layers import GradientCheckpointingLayer

from .batch import Row
from .settings import Settings


def load_base(
    folder: Path,
    device: torch.device | str = "cpu",
    dtype: torch.dtype = torch.float32,
    gradient_checkpointing: bool = False,
) -> PreTrainedModel:
    base = AutoModelForCausalLM.from_pretrained(folder, dtype=dtype, device_map={"": device})
    if gradient_checkpointing:
        base.activation_checkpointing_enable()
    return base


def limits_of(model: PreTrainedModel) -> tuple[int, float]:
    """The sizes of its vocabulary and its context."""
    config = model.config.get_text_config()
    return config.vocab_size, getattr(config, "max_position_embeddings", math.inf)


def distributions(model: PreTrainedModel | PeftModel, rows: Sequence[Row]) -> Tensor:
    """For each generated token in order, the vocabulary's logprobs at its row's temperature."""
    tensor = partial(torch.tensor, device=model.device)
    # Padding goes on the right, where causal attention never looks, so it needs no mask.
    width = max(len(row.tokens) for row in rows)
    tokens = tensor([row.tokens + [0] * (width - len(row.tokens)) for row in rows])
    picks = tensor([i * width + at for i, row in enumerate(rows) for at in row.picks])

    # The head sees generated positions alone. A hook keeps whatever a model does after it.
    def keep_picks(_head: torch.nn.Module, inputs: tuple[Tensor]) -> Tensor:
        return inputs[0].flatten(0, 1)[picks].unsqueeze(0)

    with model.get_output_embeddings().register_forward_pre_hook(keep_picks):
        logits = model(input_ids=tokens, use_cache=False).logits.squeeze(0)
    temperatures = tensor([[row.temperature] for row in rows for _ in row.picks])
    return (logits.float() / temperatures).log_softmax(-1)


class Policy:
    """A base model under one LoRA adapter, which is in 32 bits whatever the base is in."""

    def __init__(self, base: PreTrainedModel, parent: Path | None, settings: Settings) -> None:
        if parent:
            self.model = PeftModel.from_pretrained(base, parent, is_trainable=True)
        else:
            torch.manual_seed(settings.seed)  # Every process must draw the same first adapter.
            config = LoraConfig(
                task_type="CAUSAL_LM",
                r=settings.lora_rank,
                lora_alpha=settings.lora_alpha,
                target_modules="all-linear",
            )
            self.model = get_peft_model(base, config)
        # Dropout stays off, as it was in serving. A layer checkpoints only while it is "training".
        for module in self.model.modules():
            module.training = isinstance(module, GradientCheckpointingLayer)
        self.device: torch.device = base.device
        # Under the names that they have in an adapter's file.
        self.matrices: dict[str, Tensor] = {
            name.replace(".default.", "."): parameter
            for name, parameter in self.model.named_parameters()
            if parameter.requires_grad
        }

    def distributions(self, rows: Sequence[Row]) -> Tensor:
        return distributions(self.model, rows)

    def logprobs(self, rows: Sequence[Row]) -> Tensor:
        """The logprob of each generated token, in order."""
        return self.of_targets(self.distributions(rows), rows)

    def of_targets(self, logprobs: Tensor, rows: Sequence[Row]) -> Tensor:
        targets = self.tensor([[target] for row in rows for target in row.targets])
        return logprobs.gather(1, targets).squeeze(1)

    def snapshot(self) -> dict[str, Tensor]:
        return {name: matrix.detach().clone() for name, matrix in self.matrices.items()}

    @contextmanager
    def using(self, snapshot: dict[str, Tensor]) -> Iterator[None]:
        """Runs as an earlier adapter for the while."""
        own = {name: matrix.data for name, matrix in self.matrices.items()}
        try:
            self._swap_in(snapshot)
            yield
        finally:
            self._swap_in(own)

    def close(self) -> None:
        """Takes the adapter off, so that the base model can serve the next batch."""
        self.model.unload()

    def tensor(self, values: Sequence[object]) -> Tensor:
        return torch.tensor(values, device=self.device)

    def _swap_in(self, values: dict[str, Tensor]) -> None:
        for name, matrix in self.matrices.items():
            matrix.data = values[name]
