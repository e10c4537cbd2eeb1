# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""How long `record` takes to attach to a busy PyTorch and to detach, and how that stalls it."""

import time

from decode import Decoder
from method import FEW_PAIRS, MILLISECONDS, interleave, publish, require, unit
from tracers import op_counts, quiet_record

TICKS = 100
MOST_STALL = 20e6
SECONDS = unit("s", digits=2)


def measure(kind, without, most_seconds):
    openings, closings, lengths = [], [], []
    with Decoder() as target:

        def traced():
            target.call("start_ticking")
            start = time.monotonic()
            with quiet_record("-p", target.pid, env={"TENSORTAP_WITHOUT": without}) as recording:
                openings.append(time.monotonic() - start)
                # The tick that was under way may have begun before the window.
                goal = target.call("count_ticks") + 1 + TICKS
                while target.call("count_ticks") < goal:
                    time.sleep(0.01)
                ended = time.monotonic()
            closings.append(time.monotonic() - ended)
            lengths.append(time.monotonic() - start)
            longest = target.call("stop_ticking")
            require("ticks", min(op_counts(recording.report)["aten::mm"], TICKS), TICKS)
            return longest

        def untraced():
            target.call("start_ticking")
            time.sleep(lengths[-1])
            return target.call("stop_ticking")

        stalls, controls = interleave(traced, untraced, rounds=FEW_PAIRS)
    publish(f"{kind}: to an open window", openings, SECONDS, at_most=most_seconds)
    publish(f"{kind}: from Ctrl-C to the exit", closings, SECONDS, at_most=2)
    publish(f"{kind}: the longest stall", stalls, MILLISECONDS, at_most=MOST_STALL)
    publish(f"{kind}: the worst of those", [max(stalls)], MILLISECONDS, at_most=MOST_STALL)
    publish("As long untraced: the longest stall", controls, MILLISECONDS)
    publish("As long untraced: the worst of those", [max(controls)], MILLISECONDS)


def main():
    measure("Attach to PyTorch", "", 1)
    measure("Attach without uprobe_multi", "uprobe_multi", 2)


if __name__ == "__main__":
    main()
