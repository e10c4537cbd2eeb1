# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""What a live block adds to tensortap's peak memory and to a snapshot, up to 10 million."""

import time

from loop import PACK, Loop
from method import RATIO, publish, require, unit
from tracers import Session, peak_bytes

MILLIONS = (1, 2, 5, 10)
# Few enough to be answered within the timeout, even where a hit is costly.
BATCH = 100_000


def snapshot_seconds(session):
    def once():
        start = time.perf_counter()
        session.call("summary")
        return time.perf_counter() - start

    return min(once() for _ in range(20))


def main():
    held = 0
    with Loop("-DCHEAPEST") as target, Session(target, *PACK) as session, session.capture():
        empty = peak_bytes(session.pid)
        idle = snapshot_seconds(session)
        for millions in MILLIONS:
            while held < millions * 1_000_000:
                target.ask(f"hold {BATCH}")
                held += BATCH
            pairing = session.report()["summary"]["request_pairing"]
            require("live blocks", pairing["live_at_end_allocs"], held)
            each = (peak_bytes(session.pid) - empty) / held
            publish(
                f"Memory for a live block, of {millions} million",
                [each],
                unit("bytes"),
                at_most=100,
            )
        ratio = snapshot_seconds(session) / idle
        publish("A snapshot with those blocks, against one with none", [ratio], RATIO, at_most=3)


if __name__ == "__main__":
    main()
