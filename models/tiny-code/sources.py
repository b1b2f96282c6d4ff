"""Reads the pretraining text from the packages that sources.json names."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).parent
NODE_MODULES = HERE.parents[1] / "node_modules"

PERMISSIVE = {"Apache-2.0", "BlueOak-1.0.0", "BSD-2-Clause", "BSD-3-Clause", "ISC", "MIT"}
GENERATED = re.compile(r"auto-?generated|automatically generated|do not edit", re.IGNORECASE)
SOURCE_MAP = re.compile(r"^//# sourceMappingURL=.*\n?", re.MULTILINE)
MAX_MEAN_LINE_LENGTH = 100


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    licence: str
    texts: list[str]


@dataclass(frozen=True)
class Sources:
    training: list[Package]
    # Whole packages, because the files of one package resemble each other.
    held_out: list[Package]


def read_sources() -> Sources:
    patterns = json.loads((HERE / "sources.json").read_text(encoding="utf-8"))
    seen: set[str] = set()
    return Sources(
        training=[read_package(name, glob, seen) for name, glob in patterns["training"].items()],
        held_out=[read_package(name, glob, seen) for name, glob in patterns["held_out"].items()],
    )


def read_package(name: str, glob: str, seen: set[str]) -> Package:
    """Reads the package's readable files that are not in `seen`, and adds them to it."""
    folder = NODE_MODULES / name
    if not folder.is_dir():
        raise SystemExit(f"{name} is not installed: run `npm ci`, or drop it from sources.json")
    manifest = json.loads((folder / "package.json").read_text(encoding="utf-8"))
    licence = manifest.get("license")
    if licence not in PERMISSIVE:
        raise SystemExit(f"{name} has the licence {licence!r}: drop it from sources.json")

    texts = []
    for path in sorted(folder.glob(glob)):
        # A nested package has a licence of its own, which nothing here has checked.
        if "node_modules" in path.relative_to(folder).parts:
            continue
        text = SOURCE_MAP.sub("", path.read_text(encoding="utf-8"))
        if is_readable(text) and text not in seen:
            seen.add(text)
            texts.append(text)
    if not texts:
        raise SystemExit(f"{name} has no readable file matching {glob}: correct sources.json")
    return Package(name, manifest["version"], licence, texts)


def is_readable(text: str) -> bool:
    minified = len(text) > MAX_MEAN_LINE_LENGTH * (text.count("\n") + 1)
    return bool(text.strip()) and not minified and not GENERATED.search(text[:500])


def credits_page(sources: Sources) -> str:
    rows = [
        f"- `{package.name}` {package.version} ({package.licence})" for package in sources.training
    ]
    lines = [
        "# Pretraining sources",
        "",
        "The model learned from these npm packages, each the work of its own authors and",
        "contributors. `make_model.py` writes this page.",
        "",
        *rows,
    ]
    return "\n".join(lines) + "\n"
