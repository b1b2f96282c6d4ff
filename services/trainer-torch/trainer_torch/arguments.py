"""The command line. What decides the update is not here: it comes with the batch."""

from argparse import ArgumentDefaultsHelpFormatter, ArgumentParser, Namespace
from pathlib import Path


def parse_arguments() -> Namespace:
    shared = ArgumentParser(add_help=False)
    add = shared.add_argument
    add("--model", required=True, help="the base model: a folder, or owner/name[@revision]")
    add("--teacher", help="a model with the same tokenizer, to read hinted prompts in its place")
    add("--device", choices=["auto", "cpu", "cuda"], default="auto", help="where to compute")
    add("--dtype", choices=["float32", "bfloat16"], default="float32", help="of the base weights")
    add("--gradient-checkpointing", action="store_true", help="save memory, at a cost in time")
    add("--micro-batch-tokens", type=int, default=2048, help="in one run of the model, padded")

    parser = ArgumentParser(prog="python -m trainer_torch", description="A trainer for onpolicy.")
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, purpose: str) -> ArgumentParser:
        return commands.add_parser(
            name, help=purpose, parents=[shared], formatter_class=ArgumentDefaultsHelpFormatter
        )

    add = command("follow", "answer a pipeline's batches, until it is stopped").add_argument
    add("--url", default="http://127.0.0.1:4400", help="a gateway; its key is in ONPOLICY_KEY")
    add("--policy", help="answer this one alone, and not every policy with `trainer: external`")

    add = command("train", "train on one Parquet file, and print the report").add_argument
    add("--batch", type=Path, required=True, help="the Parquet file")
    add("--settings", type=Path, required=True, help="a JSON file: a batch_sealed's `settings`")
    add("--out", type=Path, required=True, help="a new folder for the adapter")
    add("--parent", default="base", help="its name in the batch's `checkpoint` column")
    add("--parent-folder", type=Path, help="its adapter, unless it is the base model")
    return parser.parse_args()
