"""Muon: momentum, orthogonalised before it is applied (Keller Jordan and others, 2024).

PyTorch's own version computes in bfloat16, which a CPU without that type emulates so slowly that
the update costs twice as much as the gradient.
"""

import torch

MOMENTUM = 0.95
NEWTON_SCHULZ_COEFFICIENTS = (3.4445, -4.7750, 2.0315)
NEWTON_SCHULZ_STEPS = 5
# Updates are scaled to the size that AdamW's typically have, so that one rate suits both.
UPDATE_RMS = 0.2


class Muon:
    def __init__(self, weights: list[torch.Tensor], weight_decay: float) -> None:
        self.weights = weights
        self.weight_decay = weight_decay
        self.velocities = [torch.zeros_like(weight) for weight in weights]

    def step(self, rate: float) -> None:
        for weight, velocity in zip(self.weights, self.velocities, strict=True):
            velocity.lerp_(weight.grad, 1 - MOMENTUM)
            update = orthogonalise(weight.grad.lerp(velocity, MOMENTUM))
            scale = UPDATE_RMS * max(weight.shape) ** 0.5
            weight.data.mul_(1 - rate * self.weight_decay).sub_(update, alpha=rate * scale)


def orthogonalise(matrix: torch.Tensor) -> torch.Tensor:
    """Moves every singular value close to 1."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalise(matrix.T).T
    a, b, c = NEWTON_SCHULZ_COEFFICIENTS
    matrix = matrix / matrix.norm().clamp(min=1e-7)
    for _ in range(NEWTON_SCHULZ_STEPS):
        gram = matrix @ matrix.T
        matrix = a * matrix + (b * gram + c * gram @ gram) @ matrix
    return matrix
