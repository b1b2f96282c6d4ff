"""The baseline of the trainer benchmark: the PyTorch trainer's update, on each command."""

import json
import resource
import sys
from pathlib import Path

from trainer_torch.batch import to_row
from trainer_torch.checkpoint import open_optimizer, write_checkpoint
from trainer_torch.policy import Policy, load_base
from trainer_torch.settings import Settings
from trainer_torch.team import Team
from trainer_torch.update import update

MICRO_BATCH_TOKENS = 1024


def main(workload_file: Path, out: Path) -> None:
    workload = json.loads(workload_file.read_text())
    settings = Settings.parse(workload["settings"])
    rows = [to_row(record) for record in workload["rows"]]
    parent = Path(workload["parentDir"])
    team = Team(cpu=True)
    base = load_base(Path(workload["modelDir"]), gradient_checkpointing=workload["recomputes"])
    policy = Policy(base, parent, settings)
    first = policy.snapshot()

    for line in sys.stdin:
        if line == "update\n":
            for name, matrix in policy.matrices.items():
                matrix.data.copy_(first[name])
            optimizer = open_optimizer(policy, parent, settings)
            update(policy, optimizer, rows, settings, team, MICRO_BATCH_TOKENS)
        elif line == "finish\n":
            write_checkpoint(out, policy, optimizer)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        print(peak if sys.platform == "darwin" else peak * 1024, flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
