"""One pass over a batch."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.optim import AdamW

from .batch import Row, count_targets
from .errors import diverged
from .loss import backward
from .policy import Policy
from .settings import Settings
from .team import Team


def update(
    policy: Policy,
    optimizer: AdamW,
    rows: Sequence[Row],
    settings: Settings,
    team: Team,
    micro_batch_tokens: int,
) -> dict[str, float]:
    """Row i goes to step i mod steps. Each step is on the mean loss of its generated tokens."""
    steps = min(settings.steps_per_batch, len(rows))
    sums = policy.tensor([0.0] * 5)
    for step in range(steps):
        minibatch = rows[step::steps]
        # A process with no rows must still have a gradient to add.
        for matrix in policy.matrices.values():
            matrix.grad = torch.zeros_like(matrix)
        sums += backward(policy, team.share(minibatch), settings, micro_batch_tokens)

        gradients = [matrix.grad for matrix in policy.matrices.values()]
        total = team.sum(torch.cat([gradient.flatten() for gradient in gradients]))
        mean = _clip(total / count_targets(minibatch), settings.max_gradient_norm)
        for gradient, part in zip(
            gradients, mean.split([g.numel() for g in gradients]), strict=True
        ):
            gradient.copy_(part.view_as(gradient))
        optimizer.step()

    loss, clipped, ratios, squares, hint_kl = team.sum(sums).tolist()
    tokens = count_targets(rows)
    report = {
        "tokens": tokens,
        "steps": steps,
        "loss": loss / tokens,
        "clipped_share": clipped / tokens,
        "effective_sample_size": ratios**2 / squares if squares else 0,
    }
    if hinted := [row for row in rows if row.hinted_prompt]:
        # A process has the lessons of its own share alone.
        taught = [row for row in rows if row.lesson]
        counts = team.sum(policy.tensor([len(taught), count_targets(taught)]))
        taught_rows, taught_tokens = counts.tolist()
        report["hinted_rows"] = taught_rows
        report["skipped_hints"] = len(hinted) - taught_rows
        report["hint_kl"] = hint_kl / taught_tokens if taught_tokens else 0
    return report


def own_share(rows: Sequence[Row], settings: Settings, team: Team) -> list[Row]:
    """The rows that this process trains on."""
    steps = min(settings.steps_per_batch, len(rows))
    return [row for step in range(steps) for row in team.share(rows[step::steps])]


def _clip(gradient: Tensor, max_norm: float) -> Tensor:
    """Unlike `clip_grad_norm_`, it adds nothing to the norm, and so agrees with other trainers."""
    norm = gradient.square().sum().sqrt()
    if not norm.isfinite():
        raise diverged("the gradient")
    return gradient * (max_norm / norm).clamp(max=1)
