# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""A decode step of GPT-2 small on PyTorch: against untraced, torch.profiler and the floor."""

import contextlib
import json
import time
from operator import methodcaller

from harness import Target
from method import MEGABYTES, SHARE, publish, ratios, require, slower
from procfs import cpu_ns
from runtimes import runtime, torch_environment
from tracers import PROGRAMS, Session, meter, op_counts, peak_bytes
from twins import Twins

WHEEL = "torch-current"
TURNS = 8
LONG_STEPS, LONG_ROUNDS = 60, 3
# Each of the 12 layers has four linear maps.
ADDMM_A_STEP = 48
COMPUTE_OPS = ("aten::addmm", "aten::mm", "aten::cat", "aten::tanh")
METADATA_OPS = ("aten::view", "aten::transpose")


class Decoder(Target):
    def __init__(self, model="gpt2", env=None):
        command = [runtime(WHEEL) / "bin/python", PROGRAMS / "decoder.py", runtime(model)]
        super().__init__(command, env=torch_environment(WHEEL) | (env or {}))
        self.call("rewind")
        self.call("decode", TURNS)

    def call(self, command, *arguments):
        return json.loads(self.ask(json.dumps([command, *arguments])))

    @contextlib.contextmanager
    def profiler(self):
        """Only the steps are timed: what it does as it stops is not held against it."""
        self.call("start_profiler")
        yield
        self.truth = self.call("stop_profiler")
        addmm = self.truth["ops"]["aten::addmm"]
        require("the profiler's aten::addmm", addmm, ADDMM_A_STEP * (1 + TURNS))


def publish_overhead(twins, sessions, ops, at_most, name=None):
    reports = twins.publish_slowdown(sessions, at_most, name)
    blocks = twins.steps // (1 + TURNS)
    for twin, report in zip(twins.both, reports, strict=True):
        allocations = report["summary"]["total_allocations"]
        require("allocations", allocations, blocks * twin.truth["allocations"])
        for op in ops:
            require(op, op_counts(report).get(op), blocks * twin.truth["ops"][op])


def default_options(twins):
    twins.publish_control()
    profiled = ratios(*twins.compare(Decoder.profiler))
    publish("GPT-2: torch.profiler over untraced", profiled, slower)
    with twins.sessions() as sessions:
        publish_overhead(twins, sessions, COMPUTE_OPS, 1.05)
        twins.publish_floor(sessions)
        against = ratios(*twins.compare(lambda twin: sessions[twin].capture(), Decoder.profiler))
        publish("GPT-2: over torch.profiler", against, slower, at_most=1)


def other_options(twins):
    for choice, ops, at_most in ("none", (), 1.03), ("all", COMPUTE_OPS + METADATA_OPS, 1.15):
        with twins.sessions("--ops", choice) as sessions:
            publish_overhead(twins, sessions, ops, at_most, f"GPT-2, `--ops {choice}`")


def own_cost(target):
    """In one long capture, since a short one leaves its records to be read as it stops."""
    shares = []
    with Session(target) as session:
        with session.capture():
            for _ in range(LONG_ROUNDS):
                target.call("rewind")
                start, used = time.monotonic_ns(), cpu_ns(session.pid)
                target.call("decode", LONG_STEPS)
                shares.append((cpu_ns(session.pid) - used) / (time.monotonic_ns() - start))
        addmm = op_counts(session.report())["aten::addmm"]
        require("aten::addmm", addmm, ADDMM_A_STEP * LONG_STEPS * LONG_ROUNDS)
        peak = peak_bytes(session.pid)
    _, planning = meter("probes", "-p", target.pid)
    publish("GPT-2: tensortap's share of a core", shares, SHARE, at_most=0.02)
    publish("GPT-2: its peak memory besides the ring", [peak], MEGABYTES, at_most=100e6)
    publish("GPT-2: that of its planner, a brief child", [planning], MEGABYTES, at_most=100e6)


def twins_of(turns):
    step, rewind = methodcaller("call", "decode", 1), methodcaller("call", "rewind")
    return Twins("GPT-2", Decoder, step, turns, rewind)


def main():
    with twins_of(TURNS) as twins:
        default_options(twins)
        other_options(twins)
        own_cost(twins.both[0])


if __name__ == "__main__":
    main()
