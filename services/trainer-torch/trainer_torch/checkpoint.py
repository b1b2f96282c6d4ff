"""An adapter in PEFT's format, with AdamW's state beside it as the built-in trainer keeps it."""

from pathlib import Path

from safetensors.torch import load_file, save_file
from torch.optim import AdamW

from .errors import TrainingError, diverged
from .policy import Policy
from .settings import Settings

OPTIMIZER_FILE = "optimizer.safetensors"
MOMENTS = ("exp_avg", "exp_avg_sq")


def open_optimizer(policy: Policy, parent: Path | None, settings: Settings) -> AdamW:
    """It goes on from the parent's state. A parent that has none starts a fresh one."""
    optimizer = AdamW(
        policy.matrices.values(),
        lr=settings.learning_rate,
        betas=(0.9, 0.999),
        eps=1e-8,
        weight_decay=settings.weight_decay,
    )
    if not parent or not (parent / OPTIMIZER_FILE).exists():
        return optimizer
    stored = load_file(parent / OPTIMIZER_FILE)
    for name, matrix in policy.matrices.items():
        try:
            moments = {key: stored[f"{name}.{key}"].view_as(matrix).to(matrix) for key in MOMENTS}
            optimizer.state[matrix] = {"step": stored["step"].float().clone(), **moments}
        except (KeyError, RuntimeError) as error:
            raise TrainingError(
                f"the parent's {OPTIMIZER_FILE} does not match its adapter at {name}"
            ) from error
    return optimizer


def check_finite(policy: Policy, optimizer: AdamW) -> None:
    for name, matrix in policy.matrices.items():
        values = [matrix, *(optimizer.state[matrix][key] for key in MOMENTS)]
        if not all(value.isfinite().all() for value in values):
            raise diverged(name)


def write_checkpoint(folder: Path, policy: Policy, optimizer: AdamW) -> None:
    state = {}
    for name, matrix in policy.matrices.items():
        state["step"] = optimizer.state[matrix]["step"]
        state |= {f"{name}.{key}": optimizer.state[matrix][key] for key in MOMENTS}
    folder.mkdir(parents=True, exist_ok=True)
    save_file(state, folder / OPTIMIZER_FILE, {"format": "pt"})
    policy.model.save_pretrained(folder, save_embedding_layers=False)
    # PEFT adds an empty model card.
    (folder / "README.md").unlink(missing_ok=True)
