"""What the report says of the model before and after the update."""

from collections.abc import Sequence

import torch
from torch import Tensor

from .batch import Row, count_targets, micro_batches
from .policy import Policy
from .team import Team


def evenly_spaced(rows: Sequence[Row], at_most: int) -> list[Row]:
    count = min(at_most, len(rows))
    return [rows[k * len(rows) // count] for k in range(count)]


def logprob_gap(policy: Policy, rows: Sequence[Row], team: Team, micro_batch_tokens: int) -> float:
    """The mean absolute difference between the policy's logprobs and the served ones."""
    gap = policy.tensor([0.0])
    for run in micro_batches(team.share(rows), micro_batch_tokens):
        served = policy.tensor([logprob for row in run for logprob in row.served_logprobs])
        with torch.no_grad():
            gap += (policy.logprobs(run) - served).abs().sum()
    return float(team.sum(gap)) / count_targets(rows)


def drift(
    policy: Policy,
    parent: dict[str, Tensor],
    rows: Sequence[Row],
    team: Team,
    micro_batch_tokens: int,
) -> dict[str, float]:
    """KL(policy ‖ parent) and the policy's entropy: exact over the vocabulary, per token."""
    sums = policy.tensor([0.0, 0.0])
    for run in micro_batches(team.share(rows), micro_batch_tokens):
        with torch.no_grad():
            after = policy.distributions(run)
            with policy.using(parent):
                before = policy.distributions(run)
        probabilities = after.exp()
        sums[0] += (probabilities * (after - before)).sum()
        sums[1] -= (probabilities * after).sum()
    # Rounding can take the KL of nearly equal adapters just below zero.
    kl, entropy = (team.sum(sums).clamp(min=0) / count_targets(rows)).tolist()
    return {"kl": kl, "entropy": entropy}
