# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""What `--heap` costs a token of distilgpt2, and one malloc with its free."""

import shutil
import subprocess
import tempfile
from operator import methodcaller

import pytest

from decode import TURNS, Decoder
from harness import Target
from method import (
    FEW_PAIRS,
    MICROSECONDS,
    NUMBER,
    interleave,
    publish,
    ratios,
    require,
    slower,
    under,
)
from tracers import Floor, Session, bpftrace, build, mappings, scratch
from twins import Twins

MODEL = "distilgpt2"
PAIRS_A_SAMPLE = 20000
DEPTH = 20
# A token's allocations differ a little with the state of Python's pools, and only bpftrace counts
# a realloc that calls malloc twice.
TOLERANCE = 0.05
SIZES = {"malloc": "arg0", "calloc": "arg0 * arg1", "realloc": "arg1", "memalign": "arg1"}


def own_libc():
    """bpftrace 0.17 probes every process that maps a file, so each target gets a copy."""
    folder = tempfile.mkdtemp(dir=scratch())
    libc = subprocess.check_output(["cc", "-print-file-name=libc.so.6"], text=True)
    shutil.copy(libc.strip(), folder)
    return {"LD_LIBRARY_PATH": folder}


def memleak(target, expected):
    """What bcc's memleak does. Like it, it has only frame pointers to go by, and no Python."""
    libc = next(path for *_, path, _ in mappings(target.pid) if path.endswith("/libc.so.6"))
    assert libc.startswith(str(scratch()))
    made = "@blocks[{0}] = (@size[tid], ustack); @bytes[ustack] = sum(@size[tid]);"
    made += "@sizes = hist(@size[tid]); delete(@size[tid]);"
    script = ""
    for name, size in SIZES.items():
        script += f"uprobe:{libc}:{name} {{ @size[tid] = {size}; }}"
        script += f"uretprobe:{libc}:{name} /@size[tid]/ {{ {made.format('retval')} }}"
    script += f"""
        uprobe:{libc}:posix_memalign {{ @size[tid] = arg2; @where[tid] = arg0; }}
        uretprobe:{libc}:posix_memalign /@size[tid]/ {{
            {made.format("*(int64 *)uptr(@where[tid])")} }}
        uprobe:{libc}:free, uprobe:{libc}:realloc {{
            $block = @blocks[(int64)arg0];
            if ($block.0) {{ @bytes[$block.1] = sum(-$block.0); delete(@blocks[(int64)arg0]); }} }}
        END {{ clear(@blocks); clear(@bytes); clear(@size); clear(@where); }}"""
    return bpftrace(target, script, {"@sizes": expected}, env={"BPFTRACE_MAP_KEYS_MAX": "65536"})


def allocations(report):
    """Those of tensors too. Every one must have had a stack."""
    require("skipped stacks", report.get("past_limits", {}).get("skipped_stacks", 0), 0)
    (heap,) = report["heaps"]
    return heap["allocations"] + (report["summary"]["total_allocations"] or 0)


def one_pair():
    with Target([build("pairs"), PAIRS_A_SAMPLE, DEPTH], env=own_libc()) as target:

        def sample():
            return float(target.ask("go"))

        sample()
        with Session(target, "--heap") as session:
            tracers = {
                "`--heap`": session.capture,
                "the floor": Floor(target, session).capture,
                "bpftrace": lambda: memleak(target, PAIRS_A_SAMPLE),
            }
            sides = [under(tracer, sample) for tracer in tracers.values()]
            untraced, *traced = interleave(sample, *sides, rounds=FEW_PAIRS)
            require("allocations", allocations(session.report()), FEW_PAIRS * PAIRS_A_SAMPLE)
    for name, samples in zip(tracers, traced, strict=True):
        added = [slow - fast for slow, fast in zip(samples, untraced, strict=True)]
        publish(f"A malloc {DEPTH} calls down and its free, under {name}", added, MICROSECONDS)


def tokens():
    step, rewind = methodcaller("call", "decode", 1), methodcaller("call", "rewind")
    with Twins(MODEL, lambda: Decoder(MODEL, own_libc()), step, TURNS, rewind) as twins:
        twins.publish_control()
        with twins.sessions() as sessions:
            twins.publish_slowdown(sessions, None)
        with twins.sessions("--heap") as sessions:
            reports = twins.publish_slowdown(sessions, 1.4, "distilgpt2, `--heap`")
            calls = [allocations(report) / twins.steps for report in reports]
            publish("distilgpt2: allocations a token", calls, NUMBER)
            twins.publish_floor(sessions)
            expected = pytest.approx(calls[0] * (1 + TURNS), rel=TOLERANCE)

            def peer(twin):
                return memleak(twin, expected)

            publish("distilgpt2: bpftrace over untraced", ratios(*twins.compare(peer)), slower)
            against = ratios(*twins.compare(lambda twin: sessions[twin].capture(), peer))
            publish("distilgpt2, `--heap`: over bpftrace", against, slower, at_most=1)


if __name__ == "__main__":
    one_pair()
    tokens()
