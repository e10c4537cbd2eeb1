# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""llama.cpp decoding one token, with models of two sizes in Q4_0."""

import json
import subprocess

from harness import Target
from method import require
from mocks import compile_c
from runtimes import runtime
from test_llama import SOURCES, flags_of
from tracers import op_counts, scratch
from twins import Twins

# Layers, width, hidden width, heads and words: GPT-2 small's shape, and about TinyLlama's.
SHAPES = {"110M": (12, 768, 2048, 12, 16_384), "1.2B": (22, 2048, 5632, 32, 16_384)}
TURNS = {"110M": 24, "1.2B": 6}


def decode(target):
    return json.loads(target.ask("decode 1 1"))


def twins_of(size, turns):
    headers, libraries = flags_of("avx2")
    program = compile_c(scratch() / "llama", *headers, SOURCES / "workload.c", *libraries)
    model = scratch() / "model.gguf"
    shape = map(str, SHAPES[size])
    subprocess.check_call([runtime("gguf") / "bin/python", SOURCES / "model.py", model, *shape])

    def start():
        target = Target([program, model])
        target.expect("ready")
        target.ask("load 1")
        target.products = decode(target)["nodes"]["MUL_MAT"]
        return target

    return Twins(f"llama.cpp, {size}", start, lambda twin: decode(twin)["ns"], turns)


def compare(size):
    with twins_of(size, TURNS[size]) as twins:
        twins.publish_control()
        with twins.sessions() as sessions:
            reports = twins.publish_slowdown(sessions, 1.03)
            twins.publish_floor(sessions)
    for report in reports:
        require("decodes", [step["count"] for step in report["steps"]], [twins.steps])
        require("MUL_MAT", op_counts(report).get("MUL_MAT"), twins.steps * twins.both[0].products)


def main():
    for size in SHAPES:
        compare(size)


if __name__ == "__main__":
    main()
