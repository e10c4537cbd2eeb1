# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""What a live tensor or heap block adds to tensortap's peak memory and to a snapshot."""

import time

from loop import PACK, Loop
from method import RATIO, publish, require, unit
from tracers import Session, peak_bytes

# At 1.1 and 8.4, the table has just doubled.
MILLIONS = (1.1, 2, 5, 8.4, 10)
# Few enough to be answered within the timeout, even where a hit is costly.
BATCH = 100_000


def snapshot_seconds(session):
    def once():
        start = time.perf_counter()
        session.call("summary")
        return time.perf_counter() - start

    return min(once() for _ in range(20))


def measure(kind, options, count_live):
    held = 0
    with Loop("-DCHEAPEST") as target, Session(target, *options) as session, session.capture():
        empty = peak_bytes(session.pid)
        idle = snapshot_seconds(session)
        for millions in MILLIONS:
            while held < round(millions * 1_000_000):
                target.ask(f"hold {BATCH}")
                held += BATCH
            require(f"live {kind}s", count_live(session.report()), held)
            each = (peak_bytes(session.pid) - empty) / held
            publish(
                f"Memory for a live {kind}, of {millions} million",
                [each],
                unit("bytes"),
                at_most=100,
            )
        ratio = snapshot_seconds(session) / idle
        publish(f"A snapshot with those {kind}s, against one with none", [ratio], RATIO, at_most=3)


def main():
    measure("block", PACK, lambda r: r["summary"]["request_pairing"]["live_at_end_allocs"])
    measure("heap block", ["--heap"], lambda report: report["heaps"][0]["live_allocs"])


if __name__ == "__main__":
    main()
