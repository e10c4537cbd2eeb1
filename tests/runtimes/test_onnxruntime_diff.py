# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""One model with graph optimisation on, then off. The truth is the runtime's profiler."""

import json

import pytest

from harness import record, run
from test_onnxruntime import Onnx

LOADS = {"equal work": ("run", 3), "equally busy": ("run_for", 0.4)}


@pytest.fixture(scope="module")
def target():
    with Onnx("onnxruntime-current") as process:
        yield process


def measure(target, path, load, optimise):
    """Saves a report, and returns the profiler's runs and its calls of each op in one run."""
    target.call("open", profile=True, optimise=optimise)
    with record("-p", target.pid) as recording:
        target.call(*load)
    path.write_text(json.dumps(recording.report))
    truth = target.call("profile")
    return truth["runs"], {op: count / truth["runs"] for op, count in truth["ops"].items()}


@pytest.mark.parametrize("load", LOADS.values(), ids=LOADS)
def test_a_fused_op_vanishes_and_its_parts_appear(target, tmp_path, load):
    paths = tmp_path / "on.json", tmp_path / "off.json"
    runs_on, fused = measure(target, paths[0], load, optimise=True)
    runs_off, parts = measure(target, paths[1], load, optimise=False)
    vanished, appeared = fused.keys() - parts.keys(), parts.keys() - fused.keys()
    assert any("Gelu" in op for op in vanished) and "Erf" in appeared

    text = run("diff", *paths, "--json", tmp_path / "diff.json")
    assert text.status == 0, text.stderr
    diff = json.loads((tmp_path / "diff.json").read_text())
    ops = {op["name"]: op for op in diff["ops"]}
    steps = diff["steps"]["count"]["total"]
    assert (steps["before"], steps["after"]) == (runs_on, runs_off)
    assert {name for name in ops if ops[name]["presence"] == "vanished"} == vanished
    assert {name for name in ops if ops[name]["presence"] == "appeared"} == appeared
    for name in fused | parts:
        calls = ops[name]["count"]["per_step"]
        assert (calls["before"], calls["after"]) == (fused.get(name, 0), parts.get(name, 0))
    # A change that is within the error of an op's waits for a CPU has no difference.
    changes = [abs(op["net_ns"]["per_step"]["difference"] or 0) for op in diff["ops"]]
    assert changes == sorted(changes, reverse=True)

    lists = text.stdout.partition("appeared:")[2].split("\n\n")[0].partition("vanished:")
    assert set(lists[0].replace(",", " ").split()) == appeared
    assert set(lists[2].replace(",", " ").split()) == vanished
    assert max(map(len, text.stdout.splitlines())) <= 100

    assert run("diff", *paths, "--fail-on", "ops.count/step>+10%").status == 3
    assert run("diff", *reversed(paths), "--fail-on", "ops.count/step>+10%").status == 0
