# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""--shapes on a decode step of GPT-2: against untraced, and torch.profiler with record_shapes."""

import contextlib
import functools

from decode import ADDMM_A_STEP, TURNS, twins_of
from method import publish, ratios, require, slower

NAME = "GPT-2, `--shapes`"


@contextlib.contextmanager
def profiler(twin, memory):
    """As with tensortap, only the steps are timed."""
    twin.call("start_profiler", True, memory)
    yield
    twin.call("stop_profiler")


def main():
    with twins_of(TURNS) as twins, twins.sessions("--shapes") as sessions:
        for report in twins.publish_slowdown(sessions, None, NAME):
            rows = [row for row in report["shapes"] if row["op"] == "aten::addmm"]
            read = sum(row["count"] for row in rows if all(i["sizes"] for i in row["inputs"]))
            require("aten::addmm with its inputs", read, ADDMM_A_STEP * twins.steps)
        # tensortap counts allocations too, which the profiler does only with profile_memory.
        for options, memory in ("`record_shapes`", False), ("that and `profile_memory`", True):
            peer = functools.partial(profiler, memory=memory)
            against = ratios(*twins.compare(lambda twin: sessions[twin].capture(), peer))
            publish(f"{NAME}: over torch.profiler with {options}", against, slower, at_most=1)


if __name__ == "__main__":
    main()
