# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""--shapes on a decode step of GPT-2: against untraced, and torch.profiler with record_shapes."""

import contextlib

from decode import ADDMM_A_STEP, TURNS, twins_of
from method import publish, ratios, require, slower

NAME = "GPT-2, `--shapes`"


@contextlib.contextmanager
def profiler(twin):
    """As with tensortap, only the steps are timed. It is not asked for memory."""
    twin.call("start_profiler", True)
    yield
    twin.call("stop_profiler")


def main():
    with twins_of(TURNS) as twins, twins.sessions("--shapes") as sessions:
        for report in twins.publish_slowdown(sessions, None, NAME):
            rows = [row for row in report["shapes"] if row["op"] == "aten::addmm"]
            read = sum(row["count"] for row in rows if all(i["sizes"] for i in row["inputs"]))
            require("aten::addmm with its inputs", read, ADDMM_A_STEP * twins.steps)
        profiled = ratios(*twins.compare(profiler))
        publish("GPT-2: torch.profiler with `record_shapes` over untraced", profiled, slower)
        against = ratios(*twins.compare(lambda twin: sessions[twin].capture(), profiler))
        publish(f"{NAME}: over torch.profiler with `record_shapes`", against, slower, at_most=1)


if __name__ == "__main__":
    main()
