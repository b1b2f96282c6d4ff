"""The whole of an outside trainer: wait for a batch, fetch it, train, upload, publish.

It keeps nothing between batches. Killed at any point, it finds the same batch unanswered, and
begins again from the parent's adapter and optimiser state. The gateway takes one answer.
"""

import logging
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from .errors import SetupError, TrainingError
from .gateway import ConflictError, Event, Gateway
from .identity import Identity
from .inbox import Inbox
from .settings import Settings
from .train import Job, Trainer

# The rest of a report goes under `diagnostics`.
EVENT_FIELDS = ("kl", "entropy", "clipped_share", "effective_sample_size")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Follower:
    gateway: Gateway
    trainer: Trainer
    identity: Identity

    def follow(self, policy: str | None) -> None:
        inbox = Inbox(self.gateway, policy)
        while True:
            if batch := self.trainer.team.ask_leader(inbox.take):
                try:
                    self._answer(batch)
                except ConflictError as conflict:
                    log.warning("%s took no answer: %s", batch["batch_id"], conflict)

    def _answer(self, batch: Event) -> None:
        own = asdict(self.identity)
        if any(batch[key] not in (None, own[key]) for key in ("base_revision", "tokenizer_hash")):
            raise SetupError(
                f"{batch['batch_id']} is for another base model than {self.identity.base_model}; "
                "give --model the files of the pipeline's model.source, or its owner/name@commit"
            )
        log.info("training on %s, from %s", batch["batch_id"], batch["parent"])
        try:
            with TemporaryDirectory(prefix="trainer-torch-") as scratch:
                job = self._fetch(batch, Path(scratch))
                report = self.trainer.train(job)
                if self.trainer.team.leads:
                    self._publish(batch, job.out, report)
        except TrainingError as error:
            log.error("%s failed: %s", batch["batch_id"], error)
            if self.trainer.team.leads:
                self.gateway.answer(_reply_to(batch, "training_failed") | {"reason": str(error)})

    def _fetch(self, batch: Event, scratch: Path) -> Job:
        """Each process fetches for itself, so that machines need share no disk."""
        return Job(
            batch=self.gateway.fetch_batch(batch, scratch / "batch"),
            parent=batch["parent"],
            parent_folder=self.gateway.fetch_parent(batch, scratch / "parent"),
            out=scratch / "out",
            settings=Settings.parse(batch["settings"]),
        )

    def _publish(self, batch: Event, folder: Path, report: dict[str, float]) -> None:
        published = self.gateway.answer(
            _reply_to(batch, "checkpoint_published")
            | {"parent": batch["parent"], "kind": "lora"}
            | asdict(self.identity)
            | self.gateway.upload(batch, folder)
            | {name: report[name] for name in EVENT_FIELDS}
            | {"diagnostics": {k: v for k, v in report.items() if k not in EVENT_FIELDS}}
        )
        log.info("published %s: %s", published["checkpoint"], report)


def _reply_to(batch: Event, kind: str) -> Event:
    return {"type": kind, "policy": batch["policy"], "batch_id": batch["batch_id"]}
