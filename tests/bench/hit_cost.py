# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""What one hit, with its record, costs the thread that makes it."""

import json

from harness import Target
from method import MICROSECONDS, PAIRS, interleave, publish, require, under
from tracers import Session, build, scratch

CALLS = 5000
SITES = {"cheap": "an emulated", "costly": "a single-stepped"}
PACK = {
    "name": "bench",
    "modules": "$exe",
    "probes": [
        {"symbol": symbol, "event": "free", "tier": "request", "id": "arg0", "innermost": True}
        for symbol in SITES
    ],
}


def main():
    pack = scratch() / "pack.json"
    pack.write_text(json.dumps(PACK))
    with Target([build("hit_cost"), CALLS]) as target:

        def sample():
            return {symbol: float(target.ask(symbol)) for symbol in SITES}

        sample()
        with Session(target, "--pack", pack) as session:
            pairs = list(zip(*interleave(sample, under(session.capture, sample)), strict=True))
            require("frees", session.report()["summary"]["total_frees"], PAIRS * CALLS * len(SITES))
    for symbol, kind in SITES.items():
        added = [traced[symbol] - untraced[symbol] for untraced, traced in pairs]
        publish(f"A hit at {kind} site, with its record", added, MICROSECONDS)


if __name__ == "__main__":
    main()
