"""A policy's `training` settings, which come with each batch."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Self

from .errors import SetupError


@dataclass(frozen=True)
class Settings:
    """There are no defaults here, so none can drift from the pipeline's."""

    lora_rank: int
    lora_alpha: float
    learning_rate: float
    weight_decay: float
    max_gradient_norm: float
    clip_ratio: float
    max_ratio: float
    kl_weight: float
    max_logprob_gap: float
    steps_per_batch: int
    measured_rows: int
    seed: int
    hint_weight: float

    @classmethod
    def parse(cls, given: Mapping[str, float]) -> Self:
        """Ignores the settings that are another trainer's, such as `memory_mb`."""
        # A batch from before hints has neither them nor their weight.
        given = {"hint_weight": 0, **given}
        if missing := [field.name for field in fields(cls) if field.name not in given]:
            raise SetupError(f"the settings lack {', '.join(missing)}")
        values = {
            f.name: int(given[f.name]) if f.type is int else given[f.name] for f in fields(cls)
        }
        return cls(**values)  # type: ignore[arg-type]
