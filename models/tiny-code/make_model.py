"""Makes the tiny code model from the source text of this project's dev dependencies."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from measures import measure_held_out, write_reference
from pretraining import CONTEXT_LENGTH, create_model, pretrain
from sources import credits_page, read_sources
from vocabulary import save_tokenizer, token_stream, train_tokenizer


def make_model(out: Path, steps: int, seed: int) -> None:
    torch.manual_seed(seed)
    # Sums split across threads round differently, so the count is part of the recipe.
    torch.set_num_threads(1)

    sources = read_sources()
    training = [text for package in sources.training for text in package.texts]
    held_out = [text for package in sources.held_out for text in package.texts]
    tokenizer = train_tokenizer(training)
    stream = torch.tensor(token_stream(tokenizer, training))
    model = create_model()
    print(f"{len(training)} files, {len(stream)} tokens, {model.num_parameters()} parameters")

    pretrain(model, stream, steps)
    print(measure_held_out(model, torch.tensor(token_stream(tokenizer, held_out))))

    out.mkdir(parents=True, exist_ok=True)
    # Staged on the same file system, so that a reader never meets half a file.
    with TemporaryDirectory(dir=out) as temporary:
        staging = Path(temporary)
        model.save_pretrained(staging)
        save_tokenizer(tokenizer, CONTEXT_LENGTH, staging)
        write_reference(staging)
        (staging / "SOURCES.md").write_text(credits_page(sources))
        for path in staging.iterdir():
            # safetensors leaves its file readable by the owner alone.
            path.chmod(0o644)
            path.replace(out / path.name)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path(__file__).parent)
    parser.add_argument("--steps", type=int, default=3400)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    make_model(arguments.out, arguments.steps, arguments.seed)
