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


def backward(
    policy: Policy, rows: Sequence[Row], settings: Settings, micro_batch_tokens: int
) -> Tensor:
    """Adds the gradient of the rows' summed loss to each matrix's `grad`.

    Returns the sums over their generated tokens of loss, clipped, ratio and ratio².
    """
    runs = micro_batches(rows, micro_batch_tokens)
    anchors: list[Tensor | None] = [None] * len(runs)
    if settings.kl_weight > 0:
        with torch.no_grad(), policy.model.disable_adapter():
            anchors = [policy.logprobs(run) for run in runs]

    sums = policy.tensor([0.0] * 4)
    for run, anchor in zip(runs, anchors, strict=True):
        served = policy.tensor([logprob for row in run for logprob in row.served_logprobs])
        advantage = policy.tensor([row.advantage for row in run for _ in row.targets])
        loss, ratio, clipped = policy_loss(
            policy.logprobs(run), served, anchor, advantage, settings
        )
        loss.sum().backward()
        sums += torch.stack([loss, clipped, ratio, ratio.square()]).detach().sum(1)
    return sums
