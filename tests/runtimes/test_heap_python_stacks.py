# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The stacks of heap blocks on each supported interpreter. The truth is the interpreter's own."""

import json
import sys
from collections import defaultdict

import pytest

from harness import Target, line_number, record, suspended
from mocks import compile_c
from runtimes import runtime
from test_python_stacks import MINORS, SOURCES, WORKLOAD, python_frames


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    path = tmp_path_factory.mktemp("heap") / "libblocks.so"
    return compile_c(path, "-shared", "-fPIC", "-fno-optimize-sibling-calls", SOURCES / "blocks.c")


@pytest.mark.parametrize("minor", MINORS)
def test_blocks_have_their_lines_and_their_native_caller(minor, library):
    """On every other version, tensortap learns of the stacks only when all is over."""
    with Target([runtime(f"cpython-3{minor}") / "bin/python3", WORKLOAD, library]) as target:
        target.expect("ready")
        with record("--heap", "-p", target.pid) as recording:
            if minor % 2:
                with suspended(recording):
                    truth = json.loads(target.ask("go"))
            else:
                truth = json.loads(target.ask("go"))
            recording.wait()
    by_line = defaultdict(dict)
    for size, stack in truth.items():
        by_line[tuple(stack[0])][int(size)] = stack
    found = {}
    for row in recording.report["heap"]:
        assert row["stack"]
        if "take_block" in [frame["function"] for frame in row["stack"][:2]]:
            stack = [[f["function"], f["file"], f["line"]] for f in python_frames(row)]
            assert stack in by_line[tuple(stack[0])].values()
            found[tuple(stack[0])] = row["bytes"]
    assert found == {line: sum(sizes) for line, sizes in by_line.items()}


# Each of its walks takes another way down, past the frames that a stack has room for.
WANDERER = """
import ctypes, sys
libc = ctypes.CDLL(None)
def down(path, depth):
    if not depth:
        return bytes(1000)
    if path & 1:
        return down(path >> 1, depth - 1)
    return down(path >> 1, depth - 1)
def leak():
    libc.malloc(5000)
print("ready", flush=True)
for line in sys.stdin:
    for turn in range(1000):
        down((int(line) + turn) * 0x9e3779b97f4a7c15 ** 2, 120)
    if int(line) > 7000:
        leak()
    print("done", flush=True)
"""


def test_python_stacks_without_end_leave_room_for_a_later_leak(tmp_path):
    script = tmp_path / "wanderer.py"
    script.write_text(WANDERER)
    with Target([sys.executable, script]) as target:
        target.expect("ready")
        with record("--heap", "-p", target.pid) as recording:
            for first in range(0, 10_000, 1000):
                assert target.ask(first) == "done"
    assert recording.report["stack_notes"] == []
    sites = {row["site"]: row["bytes"] for row in recording.report["heap"]}
    assert sites[f"wanderer.py:{line_number(script, '5000')} (leak)"] == 2 * 5000
