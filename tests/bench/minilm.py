# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""all-MiniLM-L6-v2 on ONNX Runtime, embedding one text."""

from method import require
from test_onnxruntime import Onnx
from tracers import op_counts
from twins import Twins

# A sentence, and the longest text that the model is meant for.
TURNS_BY_TOKENS = {32: 16, 256: 4}


def twins_of(tokens, turns):
    def step(target):
        return target.call("time_runs", 1, tokens)

    def start():
        target = Onnx("onnxruntime-current")
        target.call("open", profile=True)
        step(target)
        target.ops = target.call("profile")["ops"]
        target.call("open")
        target.call("time_runs", turns, tokens)
        return target

    return Twins(f"MiniLM, {tokens} tokens", start, step, turns)


def compare(tokens, turns):
    with twins_of(tokens, turns) as twins:
        twins.publish_control()
        with twins.sessions() as sessions:
            reports = twins.publish_slowdown(sessions, 1.03)
            twins.publish_floor(sessions)
    truth = {op: twins.steps * count for op, count in twins.both[0].ops.items()}
    for report in reports:
        require("runs", [step["count"] for step in report["steps"]], [twins.steps])
        require("ops", op_counts(report), truth)


def main():
    for tokens, turns in TURNS_BY_TOKENS.items():
        compare(tokens, turns)


if __name__ == "__main__":
    main()
