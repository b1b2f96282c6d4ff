"""From `--model` to a folder, by the rules of the pipeline's `model.source`."""

import re
from pathlib import Path

from huggingface_hub import snapshot_download, try_to_load_from_cache

from .errors import SetupError

WORD = r"\w[\w.-]*"
SOURCE = re.compile(rf"(?P<id>(?P<owner>{WORD})/{WORD})(?:@(?P<revision>{WORD}(?:/{WORD})*))?")
SNAPSHOT = re.compile(r"/models--([^/]+)/snapshots/[\da-f]{40}$")
FILES = ["config.json", "tokenizer.json", "model*.safetensors", "model.safetensors.index.json"]


def obtain_model(source: str) -> Path:
    """Where a folder `owner` exists, `owner/name` is a path: a slip fetches no stranger's model."""
    hub = SOURCE.fullmatch(source)
    if not hub or Path(source if hub["revision"] else hub["owner"]).is_dir():
        return Path(source)
    revision = _pinned(hub["id"], hub["revision"] or "main")
    try:
        return Path(snapshot_download(hub["id"], revision=revision, allow_patterns=FILES))
    except (OSError, ValueError) as error:
        raise SetupError(f"{source} is no folder here, and cannot be fetched: {error}") from error


def hub_id_of(folder: Path) -> str | None:
    """The id of the model that a folder in the hub's cache holds."""
    found = SNAPSHOT.search(folder.resolve().as_posix())
    return found[1].replace("--", "/", 1) if found else None


def _pinned(model: str, revision: str) -> str:
    """A pipeline that shares the cache holds a branch to the commit that it first used."""
    config = try_to_load_from_cache(model, "config.json", revision=f"onpolicy/{revision}")
    return Path(config).parent.name if isinstance(config, str) else revision
