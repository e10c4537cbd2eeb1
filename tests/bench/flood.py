# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Two threads at their highest rate of events, while the trace is saved."""

from loop import PACK, Loop, require_turns
from method import MILLIONS, NUMBER, publish, require
from tracers import meter, quiet_record, scratch

THREADS, ROUNDS = 2, 3
# Several times what the ring holds.
TURNS = 500_000


def require_blocks(report, blocks):
    (heap,) = report["heaps"]
    require("heap blocks, in thousands", heap["allocations"] // 1000, blocks // 1000)
    require("the heap's coverage", heap["coverage"]["status"], "exact")


def measure(label, options, check):
    lost, rates, replays = [], [], []
    saved = scratch() / "flood.ttap"
    with Loop("-DCHEAPEST") as target:
        for _ in range(ROUNDS):
            with quiet_record(*options, "-o", saved, "-p", target.pid) as recording:
                seconds = float(target.ask(f"flood {TURNS}")) * TURNS / 1e9
            quality = recording.report["quality"]
            lost.append(quality["lost_events"])
            rates.append((quality["events"] + lost[-1]) / seconds)
            replays.append(quality["events"] / meter("report", saved)[0])
            if not lost[-1]:
                check(recording.report, THREADS * TURNS)
    publish(f"{label}: records a second", rates, MILLIONS)
    publish(f"{label}: records lost in all", [sum(lost)], NUMBER, at_most=0)
    publish(f"{label}: records replayed in a second of CPU time", replays, MILLIONS)


def main():
    measure("Two threads flat out, with `-o`", PACK, require_turns)
    measure("The same with `--heap`", ["--heap"], require_blocks)


if __name__ == "__main__":
    main()
