# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Checks the layout of the C sources.

A file includes only its own layer and those before it, the modules of user/ include one another in
no circle, each module opens with a comment that says what it is for, and only user/arch knows the
processor.

Usage, from the top of the checkout: check_layers.py FILE...
"""

import os
import re
import sys
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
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
    "user/library",
    "user/doctor",
    "user/cli",
    "user/collector",
)
# Commands go through the library, and a replay needs no BPF.
OUT_OF_BOUNDS = {
    "user/replay": ("user/capture",),
    "user/doctor": ("user/session",),
    "user/cli": ("user/capture", "user/analysis", "user/session"),
}
SEARCH_PATH = (Path("include"), Path("user"), Path())
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')
PROCESSOR = re.compile(r"[xX]86|Zydis|\b(__)?asm(__)?\b|\b0xcc\b|%[er][a-ds][xip]\b")
OPENING = re.compile(r"/\* SPDX.*\n/\*")


def rank(path: Path) -> int:
    """The place of a file in LAYERS. Tests and all else come last: they may include anything."""
    places = (place for place, layer in enumerate(LAYERS) if path.is_relative_to(layer))
    return next(places, len(LAYERS))


def resolve(name: str, includer: Path) -> Path | None:
    """The project's file that an include names, or None for a system or generated header."""
    candidates = (folder / name for folder in (includer.parent, *SEARCH_PATH))
    return next((Path(os.path.normpath(path)) for path in candidates if path.is_file()), None)


def includes(path: Path) -> Iterator[tuple[int, Path]]:
    for number, line in enumerate(path.read_text().splitlines(), start=1):
        match = INCLUDE.match(line)
        if match and (included := resolve(match[1], path)):
            yield number, included


def violations(path: Path) -> Iterator[str]:
    if path.is_relative_to("user") and rank(path) == len(LAYERS):
        yield f"{path}: is in no layer; add its folder to {Path(__file__).name}"
        return
    if rank(path) == len(LAYERS):
        return
    layer, text = LAYERS[rank(path)], path.read_text()
    for number, included in includes(path):
        if rank(included) > rank(path) or LAYERS[rank(included)] in OUT_OF_BOUNDS.get(layer, ()):
            yield f"{path}:{number}: {layer} may not include {included}"
    if layer.startswith("user/") and layer != "user/arch" and (word := PROCESSOR.search(text)):
        yield f"{path}: {word[0]} is particular to one processor, and belongs in user/arch"
    opens_module = path.suffix == ".h" or not path.with_suffix(".h").exists()
    if opens_module and not OPENING.match(text):
        yield f"{path}:2: needs a comment that says what the module is for"


def circles(paths: list[Path]) -> Iterator[str]:
    """A module is a header and the source of the same name."""
    uses: dict[Path, set[Path]] = {}
    pending = [path.with_suffix("") for path in paths if path.is_relative_to("user")]
    while pending:
        if (module := pending.pop()) in uses:
            continue
        files = filter(Path.is_file, (module.with_suffix(".h"), module.with_suffix(".c")))
        uses[module] = {used.with_suffix("") for file in files for _, used in includes(file)}
        uses[module].discard(module)
        pending += uses[module]
    try:
        TopologicalSorter(uses).prepare()
    except CycleError as error:
        yield "a circle of includes: " + " -> ".join(map(str, reversed(error.args[1])))


def main() -> int:
    paths = [Path(name) for name in sys.argv[1:]]
    found = [message for path in paths for message in violations(path)] + list(circles(paths))
    for message in found:
        print(message, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
