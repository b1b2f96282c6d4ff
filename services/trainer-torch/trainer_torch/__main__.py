"""`python -m trainer_torch`, or `accelerate launch -m trainer_torch` for several processes."""

import json
import logging
import os
import sys
from argparse import Namespace

import torch
import transformers

from .arguments import parse_arguments
from .errors import SetupError, TrainingError
from .follow import Follower
from .gateway import Gateway
from .hub import obtain_model
from .identity import check_teacher, identify
from .policy import load_base
from .settings import Settings
from .team import Team
from .train import Job, Trainer

log = logging.getLogger(__package__)


def run(arguments: Namespace, team: Team) -> None:
    if arguments.device == "cuda" and team.device.type != "cuda":
        raise SetupError("PyTorch finds no CUDA device; use --device cpu, or a CUDA build of torch")
    job = local_job(arguments) if arguments.command == "train" else None
    folder = obtain_model(arguments.model)
    identity = identify(folder)
    dtype = getattr(torch, arguments.dtype)
    base = load_base(folder, team.device, dtype, arguments.gradient_checkpointing)
    base.name_or_path = identity.base_model  # PEFT records it, and a path means nothing elsewhere.
    log.info("%s is on %s as %s; processes: %d", identity.base_model, base.device, dtype, team.size)

    teacher = None
    if arguments.teacher:
        teacher_folder = obtain_model(arguments.teacher)
        check_teacher(teacher_folder, identity)
        teacher = load_base(teacher_folder, team.device, dtype)

    trainer = Trainer(base, team, arguments.micro_batch_tokens, teacher)
    if not job:
        gateway = Gateway(arguments.url, os.environ.get("ONPOLICY_KEY", "").strip())
        Follower(gateway, trainer, identity).follow(arguments.policy)
        return
    report = trainer.train(job)
    if team.leads:
        print(json.dumps({"device": team.device.type, "processes": team.size, **report}))


def local_job(arguments: Namespace) -> Job:
    if (arguments.parent == "base") != (arguments.parent_folder is None):
        raise SetupError("--parent and --parent-folder go together: give both, or neither")
    if arguments.parent_folder and not (arguments.parent_folder / "adapter_config.json").exists():
        raise SetupError(f"{arguments.parent_folder} holds no adapter_config.json")
    if arguments.out.exists() and any(arguments.out.iterdir()):
        raise SetupError(f"{arguments.out} is not empty; give --out a new folder")
    try:
        settings = Settings.parse(json.loads(arguments.settings.read_text()))
    except (OSError, TypeError, ValueError) as error:
        raise SetupError(f"{arguments.settings} cannot be read as settings: {error}") from error
    return Job(arguments.batch, arguments.parent, arguments.parent_folder, arguments.out, settings)


def main() -> None:
    arguments = parse_arguments()
    team = Team(cpu=arguments.device == "cpu")
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    log.setLevel(logging.INFO if team.leads else logging.ERROR)
    transformers.logging.disable_progress_bar()
    try:
        run(arguments, team)
    except (SetupError, TrainingError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
    team.disband()


if __name__ == "__main__":
    main()
