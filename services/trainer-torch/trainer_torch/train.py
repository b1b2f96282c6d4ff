"""A batch and a parent in, a checkpoint and a report out."""

import math
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from transformers import PreTrainedModel

from .batch import Row, read_batch
from .checkpoint import check_finite, open_optimizer, write_checkpoint
from .errors import TrainingError, diverged
from .measure import drift, evenly_spaced, logprob_gap
from .policy import Policy, limits_of
from .settings import Settings
from .teacher import teach
from .team import Team
from .update import own_share, update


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
    # Reads hinted prompts. Without one, the parent does.
    teacher: PreTrainedModel | None = None

    def train(self, job: Job) -> dict[str, float]:
        """Every process gives the same report, or raises the same `TrainingError`."""
        with closing(Policy(self.base, job.parent_folder, job.settings)) as policy:
            return self._train(policy, job)

    def _train(self, policy: Policy, job: Job) -> dict[str, float]:
        settings, team, run_tokens = job.settings, self.team, self.micro_batch_tokens
        rows, skipped = read_batch(job.batch, *limits_of(self.base))
        report: dict[str, float] = {"rows": len(rows), "skipped_rows": skipped}

        if own := [row for row in rows if row.checkpoint == job.parent]:
            gap = logprob_gap(policy, evenly_spaced(own, settings.measured_rows), team, run_tokens)
            _check_gap(gap, settings)
            report["logprob_gap"] = gap

        if settings.hint_weight > 0:
            rows = self._with_lessons(rows, settings)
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

    def _with_lessons(self, rows: list[Row], settings: Settings) -> list[Row]:
        """The teacher stands still while the student moves, so it scores before any step."""
        # PEFT has put the parent's adapter inside the base model.
        teacher = self.base if self.teacher is None else self.teacher
        vocabulary, _ = limits_of(self.base)
        own = own_share(rows, settings, self.team)
        lessons = teach(teacher, vocabulary, own, self.micro_batch_tokens)
        return [replace(row, lesson=lessons.get(id(row))) for row in rows]


def _check_gap(gap: float, settings: Settings) -> None:
    if not gap <= settings.max_logprob_gap:
        raise TrainingError(
            f"the trainer's logprobs are {gap:.4f} from the served ones, past max_logprob_gap "
            f"({settings.max_logprob_gap}). Check that the server has this model and adapter, and "
            "gives logprobs after temperature. If it is quantised, raise training.max_logprob_gap"
        )
