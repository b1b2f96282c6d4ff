"""The hashes by which the pipeline knows models and artifacts."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from .errors import SetupError
from .hub import hub_id_of


@dataclass(frozen=True)
class Identity:
    """What a checkpoint records of its base model."""

    base_model: str
    base_revision: str
    tokenizer_hash: str


def identify(folder: Path) -> Identity:
    """A model from the hub is named by its id, and any other by its folder."""
    try:
        return Identity(
            base_model=hub_id_of(folder) or folder.resolve().name,
            base_revision=hash_files([folder / "config.json", *_weight_files(folder)]),
            tokenizer_hash=hash_files([folder / "tokenizer.json"]),
        )
    except (OSError, KeyError, ValueError) as error:
        raise SetupError(
            f"a model needs config.json, tokenizer.json and safetensors weights: {error}"
        ) from error


def check_teacher(folder: Path, student: Identity) -> None:
    """Refuses a teacher to which the student's token ids would mean something else."""
    teacher = identify(folder)
    if teacher.tokenizer_hash != student.tokenizer_hash:
        raise SetupError(
            f"{teacher.base_model} cannot teach {student.base_model}, since their tokenizer.json "
            "differ: give --teacher a model of the same family"
        )


def content_hash(path: Path) -> str:
    """The SHA-256 of a file, or of a folder's files end to end in order of name."""
    return hash_files(sorted(path.iterdir()) if path.is_dir() else [path])


def hash_files(paths: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            while chunk := file.read(1 << 20):
                digest.update(chunk)
    return digest.hexdigest()


def _weight_files(folder: Path) -> list[Path]:
    whole, index = folder / "model.safetensors", folder / "model.safetensors.index.json"
    if whole.exists() or not index.exists():
        return [whole]
    shards = json.loads(index.read_text())["weight_map"].values()
    return [folder / name for name in sorted(set(shards))]
