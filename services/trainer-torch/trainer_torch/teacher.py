"""The teacher reads a row's hinted prompt, and scores the tokens that were served."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from transformers import PreTrainedModel

from .batch import Lesson, Row, micro_batches
from .policy import distributions, limits_of

# Whole distributions for a batch would not fit in memory, and the served token alone would not say
# what to write instead.
LESSON_WIDTH = 32


def teach(
    teacher: PreTrainedModel, vocabulary: int, rows: Sequence[Row], micro_batch_tokens: int
) -> dict[int, Lesson]:
    """Lessons by their row's `id`. `vocabulary` is the student's, which may be padded less."""
    seen = {id(row): _as_teacher_sees(row) for row in rows if _can_teach(teacher, row)}
    lessons: dict[int, Lesson] = {}
    for run in micro_batches(list(seen.values()), micro_batch_tokens):
        with torch.no_grad():
            logprobs = distributions(teacher, run)[:, :vocabulary]
        parts = logprobs.split([len(row.picks) for row in run])
        for row, part in zip(run, parts, strict=True):
            top = part.topk(min(LESSON_WIDTH, vocabulary))
            lessons[id(row)] = Lesson(top.indices.cpu(), top.values.cpu())
    return {key: lessons[id(row)] for key, row in seen.items()}


def _as_teacher_sees(row: Row) -> Row:
    """The same generated tokens, after the hinted prompt."""
    hinted, served = row.hinted_prompt or [], row.picks[0] + 1
    picks = [at - served + len(hinted) for at in row.picks]
    return replace(row, tokens=hinted + row.tokens[served:], picks=picks)


def _can_teach(teacher: PreTrainedModel, row: Row) -> bool:
    """A row that the teacher cannot read keeps its reward alone."""
    if not row.hinted_prompt:
        return False
    vocabulary, context = limits_of(teacher)
    tokens = _as_teacher_sees(row).tokens
    return len(tokens) < context and all(0 <= token < vocabulary for token in tokens)
