# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The longest stall of a thread that maps memory, while its process's memory is read."""

import os
import time
from pathlib import Path

from harness import Target
from method import MILLISECONDS, PAIRS, interleave, publish, require
from procfs import status_bytes
from tracers import build, quiet_record

GIB = int(os.environ.get("RESIDENT_GIB") or 100)
ROUNDS = min(PAIRS, 5)
SHAPES = {
    f"{GIB} GiB in 100 mappings of a file": ("files", GIB),
    f"{GIB} GiB of zero pages in one mapping": ("single", GIB),
    "16 TiB reserved": ("reserved", 16 << 10),
    "60,000 mappings": ("many", 0),
}


def stall_during(target, read):
    def side():
        target.ask("go")
        read()
        return int(target.ask("stop"))

    return side


def measure(title, target):
    took = {"": [], "pagemap_scan": []}

    def tensortap(without):
        def read():
            options = ("--sample-only", "-p", target.pid)
            with quiet_record(*options, env={"TENSORTAP_WITHOUT": without}) as recording:
                pass
            [reading] = recording.report["resident_readings"]
            held = sum(row["end_bytes"] for row in recording.report["resident"])
            require("RSS", abs(held - status_bytes(target.pid, "VmRSS")) < held / 100 + 2e5, True)
            took[without].append(reading["end_ns"] - reading["start_ns"])

        return read

    readers = {
        "nothing": lambda: time.sleep(0.5),
        "smaps": Path(f"/proc/{target.pid}/smaps").read_bytes,
        "smaps_rollup": Path(f"/proc/{target.pid}/smaps_rollup").read_bytes,
        "tensortap": tensortap(""),
        "tensortap before Linux 6.7": tensortap("pagemap_scan"),
    }
    sides = [stall_during(target, read) for read in readers.values()]
    for name, stalls in zip(readers, interleave(*sides, rounds=ROUNDS), strict=True):
        bound = 10e6 if name.startswith("tensortap") else None
        publish(f"{title}: longest stall under {name}", stalls, MILLISECONDS, at_most=bound)
    publish(f"{title}: from the first reading to the second", took[""], MILLISECONDS)
    publish(f"{title}: the same before Linux 6.7", took["pagemap_scan"], MILLISECONDS)


def main():
    program = build("resident")
    for title, shape in SHAPES.items():
        with Target([program, *shape]) as target:
            target.expect("ready")
            measure(title, target)


if __name__ == "__main__":
    main()
