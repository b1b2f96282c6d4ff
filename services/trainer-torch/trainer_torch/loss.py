"""The loss, and its gradient over a list of rows."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from .batch import Row, micro_batches
from .policy import Policy
from .settings import Settings


class Terms(NamedTuple):
    """One value for each generated token."""

    loss: Tensor
    ratio: Tensor
    clipped: Tensor


def policy_loss(
    trainer: Tensor, served: Tensor, anchor: Tensor | None, advantage: Tensor, settings: Settings
) -> Terms:
    """The clipped, importance-weighted policy gradient, drawn towards the base model."""
    log_ratio = trainer - served
    cap = math.log(settings.max_ratio)
    ratio = log_ratio.clamp(max=cap).exp()
    gain = ratio * advantage
    clipped_gain = ratio.clamp(1 - settings.clip_ratio, 1 + settings.clip_ratio) * advantage
    is_clipped = clipped_gain < gain
    loss = -torch.where(is_clipped, clipped_gain, gain)
    if anchor is not None:
        loss = loss + settings.kl_weight * (trainer - anchor).square() / 2
    return Terms(loss, ratio, is_clipped | (log_ratio > cap))


def hint_kl(logprobs: Tensor, rows: Sequence[Row]) -> Tensor:
    """KL(teacher ‖ student), summed over the tokens of the rows that have a lesson."""
    if not (lessons := [row.lesson for row in rows if row.lesson]):
        return logprobs.new_zeros(())
    places = [row.lesson is not None for row in rows for _ in row.picks]
    tokens, teacher = (torch.cat(part).to(logprobs.device) for part in zip(*lessons, strict=True))
    student = logprobs[torch.tensor(places, device=logprobs.device)].gather(1, tokens)
    # The second part sums to 0 over a whole vocabulary. Over a part of one, it keeps each token's
    # term from being negative, and a student that agrees with its teacher at rest.
    return (teacher.exp() * (teacher - student) + student.exp() - teacher.exp()).sum()


def backward(
    policy: Policy, rows: Sequence[Row], settings: Settings, micro_batch_tokens: int
) -> Tensor:
    """Adds the gradient of the rows' summed loss to each matrix's `grad`.

    Returns the sums over their generated tokens of loss, clipped, ratio, ratio² and `hint_kl`.
    """
    runs = micro_batches(rows, micro_batch_tokens)
    anchors: list[Tensor | None] = [None] * len(runs)
    if settings.kl_weight > 0:
        with torch.no_grad(), policy.model.disable_adapter():
            anchors = [policy.logprobs(run) for run in runs]

    sums = policy.tensor([0.0] * 5)
    for run, anchor in zip(runs, anchors, strict=True):
        served = policy.tensor([logprob for row in run for logprob in row.served_logprobs])
        advantage = policy.tensor([row.advantage for row in run for _ in row.targets])
        logprobs = policy.distributions(run)
        trainer = policy.of_targets(logprobs, run)
        loss, ratio, clipped = policy_loss(trainer, served, anchor, advantage, settings)
        kl = hint_kl(logprobs, run)
        total = loss.sum() + settings.hint_weight * kl
        total.backward()
        parts = [total, clipped.sum(), ratio.sum(), ratio.square().sum(), kl]
        sums += torch.stack(parts).detach()
    return sums
