"""Reads a Parquet batch, and cuts its rows into runs that fit in memory."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq
from torch import Tensor

from .errors import TrainingError

COLUMNS = ["checkpoint", "tokens", "loss_mask", "logprobs", "temperature", "advantage"]
# Only the batches of a policy with hints have it.
HINTED_PROMPT = "hinted_prompt"


class Lesson(NamedTuple):
    """For each generated token, the teacher's likeliest tokens at its place."""

    tokens: Tensor
    logprobs: Tensor


@dataclass(frozen=True)
class Row:
    """One inference. The model reads `tokens`, and at each of `picks` predicts a target."""

    checkpoint: str
    tokens: list[int]
    picks: list[int]
    targets: list[int]
    served_logprobs: list[float]
    temperature: float
    advantage: float
    # What the teacher reads in place of the prompt, if the inference is targeted.
    hinted_prompt: list[int] | None = None
    lesson: Lesson | None = None


def read_batch(path: Path, vocabulary: int, context: float) -> tuple[list[Row], int]:
    """The rows that this model can train on, in the file's order, and how many it cannot."""
    rows: list[Row] = []
    faults: list[str] = []
    for record in _records(path):
        if fault := _fault_of(record, vocabulary, context):
            faults.append(fault)
        else:
            rows.append(to_row(record))
    if not rows:
        cause = f"the first of {len(faults)}: {faults[0]}" if faults else "it is empty"
        raise TrainingError(f"the batch has no usable row ({cause})")
    return rows, len(faults)


def to_row(record: dict[str, Any]) -> Row:
    generated = [at for at, bit in enumerate(record["loss_mask"]) if bit == 1]
    return Row(
        checkpoint=record["checkpoint"],
        tokens=record["tokens"][: generated[-1]],
        picks=[at - 1 for at in generated],
        targets=[record["tokens"][at] for at in generated],
        served_logprobs=[record["logprobs"][at] for at in generated],
        temperature=record["temperature"],
        advantage=record["advantage"],
        hinted_prompt=record.get(HINTED_PROMPT) or None,
    )


def micro_batches(rows: Sequence[Row], max_tokens: int) -> list[list[Row]]:
    """Rows of like length go together, so that little is padding. A longer row runs alone."""
    runs: list[list[Row]] = []
    for row in sorted(rows, key=lambda row: len(row.tokens), reverse=True):
        if runs and (len(runs[-1]) + 1) * len(runs[-1][0].tokens) <= max_tokens:
            runs[-1].append(row)
        else:
            runs.append([row])
    return runs


def count_targets(rows: Sequence[Row]) -> int:
    return sum(len(row.targets) for row in rows)


def _records(path: Path) -> Iterator[dict[str, Any]]:
    try:
        hints = [HINTED_PROMPT] if HINTED_PROMPT in pq.read_schema(path).names else []
        for part in pq.read_table(path, columns=COLUMNS + hints).to_batches(max_chunksize=1024):
            yield from part.to_pylist()
    except (OSError, pa.ArrowException) as error:
        raise TrainingError(f"the batch {path} cannot be read: {error}") from error


def _fault_of(record: dict[str, Any], vocabulary: int, context: float) -> str | None:
    if any(record[name] is None for name in COLUMNS):
        return "a value is null"
    _, tokens, mask, logprobs, temperature, advantage = (record[name] for name in COLUMNS)
    if None in tokens or None in logprobs or None in (record.get(HINTED_PROMPT) or []):
        return "a value is null"
    checks = {
        "a token is outside the model's vocabulary": all(0 <= t < vocabulary for t in tokens),
        "it is longer than the model's context": len(tokens) <= context,
        "loss_mask holds other than 0 and 1": set(mask) <= {0, 1},
        "a logprob is positive or not finite": all(-math.inf < p <= 0 for p in logprobs),
        "the temperature is not positive": 0 < temperature < math.inf,
        "the advantage is not finite": math.isfinite(advantage),
        "tokens, loss_mask and logprobs differ in length": len(tokens)
        == len(mask)
        == len(logprobs),
        "it needs a prompt and a generated token": 1 in mask and mask[0] == 0,
    }
    return next((fault for fault, holds in checks.items() if not holds), None)
