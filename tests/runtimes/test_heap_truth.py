# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The heap of Python programs, against memray and against how they are built."""

import json
from collections import Counter
from pathlib import Path

import pytest

from harness import Target, record
from runtimes import runtime, torch_environment

WORKLOAD = Path(__file__).with_name("heap_workload.py")
BLOCK = 3_000_000

TORCH = """
import torch
def tensor(): return torch.ones(BLOCK, dtype=torch.uint8)
"""
# Its arena takes a new region for each few outputs that are kept.
ONNX_RUNTIME = """
import numpy, onnxruntime
def field(number, value): return bytes([number << 3 | 2, len(value)]) + value
floats = field(2, field(1, b"\\x08\\x01"))
graph = field(1, field(1, b"x") + field(2, b"y") + field(4, b"Relu")) + field(2, b"relu")
graph += field(11, field(1, b"x") + floats) + field(12, field(1, b"y") + floats)
session = onnxruntime.InferenceSession(b"\\x08\\x08" + field(7, graph) + field(8, b"\\x10\\x11"))
inputs = {"x": onnxruntime.OrtValue.ortvalue_from_numpy(numpy.ones(BLOCK // 4, "f4"))}
def tensor(): return session.run_with_ort_values(None, inputs)
"""
KEEP_BOTH = """
kept = [tensor()]
print("ready", flush=True)
input()
for _ in range(10):
    kept.append(bytes(BLOCK))
    kept.append(tensor())
print("done", flush=True)
input()
"""


def heap_of(target):
    target.expect("ready")
    with record("--heap", "-p", target.pid) as recording:
        assert target.ask("go") == "done"
    return recording


def test_lines_agree_with_memray(tmp_path):
    command = [runtime("memray") / "bin/python", WORKLOAD]
    with Target([*command, tmp_path / "memray.bin"]) as peer:
        peer.expect("ready")
        theirs = {int(line): tuple(sums) for line, sums in json.loads(peer.ask("go")).items()}
    with Target(command) as target:
        rows = heap_of(target).report["heap"]

    allocs, sizes = Counter(), Counter()
    for row in rows:
        if row.get("site", "").endswith("(keep)"):
            line = int(row["site"].split()[0].split(":")[1])
            allocs[line] += row["allocs"]
            sizes[line] += row["bytes"]
    assert len(theirs) >= 7
    assert {line: (allocs[line], sizes[line]) for line in allocs} == theirs


@pytest.mark.parametrize(
    ("name", "setup"),
    [("torch-current", TORCH), ("onnxruntime-current", ONNX_RUNTIME)],
    ids=["torch", "onnxruntime"],
)
def test_tensors_are_left_out_and_blocks_of_their_size_are_not(tmp_path, name, setup):
    script = tmp_path / "both.py"
    script.write_text(f"BLOCK = {BLOCK}\n{setup}{KEEP_BOTH}")
    with Target([runtime(name) / "bin/python", script], env=torch_environment(name)) as target:
        recording = heap_of(target)

    (heap,) = recording.report["heaps"]
    largest = recording.report["heap"][0]
    assert (largest["allocs"], largest["bytes"] // BLOCK) == (10, 10)
    assert heap["live_bytes"] < 11 * BLOCK
    assert heap["tensor_bytes"] >= 9 * BLOCK
    assert recording.summary["request_pairing"]["live_at_end_bytes"] == 10 * BLOCK
