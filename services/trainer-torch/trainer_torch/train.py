"""A batch and a parent in, a checkpoint and a report out."""

import math
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from transformers import PreTrainedModel

from .batch import read_batch
from .checkpoint import check_finite, open_optimizer, write_checkpoint
from .errors import TrainingError, diverged
from .measure import drift, evenly_spaced, logprob_gap
from .policy import Policy
from .settings import Settings
from .team import Team
from .update import update


@dataclass(frozen=True)
class Job:
    batch: Path
    # The parent's name, as the batch's `checkpoint` column spells it.
    parent: str
    # None when the parent is the base model.
    parent_folder: Path | None
    out: Path
    settings: Settings


@dataclass(frozen=True)
class Trainer:
    base: PreTrainedModel
    team: Team
    micro_batch_tokens: int

    def train(self, job: Job) -> dict[str, float]:
        """Every process gives the same report, or raises the same `TrainingError`."""
        with closing(Policy(self.base, job.parent_folder, job.settings)) as policy:
            return self._train(policy, job)

    def _train(self, policy: Policy, job: Job) -> dict[str, float]:
        settings, team, run_tokens = job.settings, self.team, self.micro_batch_tokens
        config = self.base.config.get_text_config()
        context = getattr(config, "max_position_embeddings", math.inf)
        rows, skipped = read_batch(job.batch, config.vocab_size, context)
        report: dict[str, float] = {"rows": len(rows), "skipped_rows": skipped}

        if own := [row for row in rows if row.checkpoint == job.parent]:
            gap = logprob_gap(policy, evenly_spaced(own, settings.measured_rows), team, run_tokens)
            _check_gap(gap, settings)
            report["logprob_gap"] = gap

        parent = policy.snapshot()
        optimizer = open_optimizer(policy, job.parent_folder, settings)
        report |= update(policy, optimizer, rows, settings, team, run_tokens)
        check_finite(policy, optimizer)
        sample = evenly_spaced(rows, settings.measured_rows)
        report |= drift(policy, parent, sample, team, run_tokens)
        # Matrices can be finite and still so large that the model's output is not.
        for name, value in report.items():
            if not math.isfinite(value):
                raise diverged(name)

        if team.leads:
            write_checkpoint(job.out, policy, optimizer)
        return report


def _check_gap(gap: float, settings: Settings) -> None:
    if not gap <= settings.max_logprob_gap:
        raise TrainingError(
            f"the trainer's logprobs are {gap:.4f} from the served ones, past max_logprob_gap "
            f"({settings.max_logprob_gap}). Check that the server has this model and adapter, and "
            "gives logprobs after temperature. If it is quantised, raise training.max_logprob_gap"
        )
