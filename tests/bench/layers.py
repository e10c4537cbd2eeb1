# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""What steps and layers add to GPT-2's slowdown: the pack of PyTorch, with and without them."""

import json
import statistics

from decode import twins_of
from harness import ROOT
from method import MICROSECONDS, publish, ratios, require, slower
from tracers import scratch

# A point of difference needs more steps than a slowdown of ten.
TURNS = 32
# Twelve in each of the 12 blocks, and seven around them.
LAYERS_A_STEP = 151


def pack_without_layers():
    pack = json.loads((ROOT / "user/packs/builtin/pytorch.json").read_text())
    pack["probes"] = [probe for probe in pack["probes"] if "instance_of" not in probe]
    path = scratch() / "pytorch.json"
    path.write_text(json.dumps(pack))
    return path


def main():
    with (
        twins_of(TURNS) as twins,
        twins.sessions() as whole,
        twins.sessions("--pack", pack_without_layers()) as bare,
    ):
        base = ratios(*twins.compare(lambda twin: bare[twin].capture()))
        slow, fast = twins.compare(
            lambda twin: whole[twin].capture(), lambda twin: bare[twin].capture()
        )
        for report in (session.report() for session in whole.values()):
            require("steps", sum(row["count"] for row in report["steps"]), twins.steps)
            calls = sum(row["count"] for row in report["layers"])
            require("layers", calls, twins.steps * LAYERS_A_STEP)
    publish("GPT-2, without steps and layers: over untraced", base, slower)
    points = [100 * (ratio - 1) * statistics.median(base) for ratio in ratios(slow, fast)]
    publish("GPT-2: what steps and layers add", points, "{:.1f} points".format, at_most=1.5)
    each = [(one - other) / LAYERS_A_STEP for one, other in zip(slow, fast, strict=True)]
    publish("GPT-2: the same, for each call of a module", each, MICROSECONDS)


if __name__ == "__main__":
    main()
