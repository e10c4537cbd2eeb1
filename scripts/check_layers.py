# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Checks that each C file includes only its own layer and those before it.

Usage, from the top of the checkout: check_layers.py FILE...
"""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

LAYERS = (
    "include",
    "vmlinux",
    "bpf",
    "user/base",
    "user/arch",
    "user/binary",
    "user/packs",
    "user/target",
    "user/symbols",
    "user/trace",
    "user/capture",
    "user/model",
    "user/analysis",
    "user/findings",
    "user/compare",
    "user/output",
    "user/replay",
    "user/session",
    "user/doctor",
    "user/library",
    "user/cli",
    "user/collector",
)
SEARCH_PATH = (Path("include"), Path("user"), Path())
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def rank(path: Path) -> int:
    """The place of a file in LAYERS. Tests and all else come last: they may include anything."""
    places = (place for place, layer in enumerate(LAYERS) if path.is_relative_to(layer))
    return next(places, len(LAYERS))


def resolve(name: str, includer: Path) -> Path | None:
    """The project's file that an include names, or None for a system or generated header."""
    candidates = (folder / name for folder in (includer.parent, *SEARCH_PATH))
    return next((Path(os.path.normpath(path)) for path in candidates if path.is_file()), None)


def violations(path: Path) -> Iterator[str]:
    if path.is_relative_to("user") and rank(path) == len(LAYERS):
        yield f"{path}: is in no layer; add its folder to {Path(__file__).name}"
        return
    for number, line in enumerate(path.read_text().splitlines(), start=1):
        match = INCLUDE.match(line)
        included = resolve(match[1], path) if match else None
        if included and rank(included) > rank(path):
            yield f"{path}:{number}: {LAYERS[rank(path)]} may not include {included}"


def main() -> int:
    found = [message for name in sys.argv[1:] for message in violations(Path(name))]
    for message in found:
        print(message, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
