# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""What a launched command pays for loading and unloading a library."""

import shutil
import time

from harness import Target
from method import MILLISECONDS, interleave, publish, require
from support import EXAMPLE_PACK
from tracers import quiet_record, scratch
from workloads import Workloads

LOADS = 50


def main():
    workloads = Workloads(scratch())
    plugin = shutil.copy(workloads.plugin(1), scratch() / "libmyrt.so")

    def one_load(target, library):
        start = time.monotonic_ns()
        require("interrupted waits", target.ask(f"{LOADS} {library}"), "0")
        return (time.monotonic_ns() - start) / LOADS

    with (
        Target([workloads.loader()]) as untraced,
        quiet_record("--pack", EXAMPLE_PACK, "--", workloads.loader()) as traced,
    ):
        untraced.read(), traced.read()
        plain, unnamed, runtime = interleave(
            lambda: one_load(untraced, "libz.so.1"),
            lambda: one_load(traced, "libz.so.1"),
            lambda: one_load(traced, plugin),
        )
        traced.process.stdin.close()
        traced.wait()
    require("allocations", traced.summary["total_allocations"], LOADS * len(runtime))
    added = [slow - fast for slow, fast in zip(unnamed, plain, strict=True)]
    publish("Added to a load and unload that no pack names", added, MILLISECONDS, at_most=1e6)
    publish("A load and unload of a runtime", runtime, MILLISECONDS)


if __name__ == "__main__":
    main()
