# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Layers and their steps. The truth is PyTorch's hooks, or a small framework's own count."""

import collections
import json
from pathlib import Path

import pytest

from harness import JsonTarget, line_number, record, replay, require_root, run
from mocks import compile_c
from runtimes import runtime, start_torch

WORKLOAD = Path(__file__).with_name("layers_workload.py")
FRAMEWORK = Path(__file__).with_name("python") / "modules.py"
MINORS = range(10, 16)
PACK = {
    "format_version": 2,
    "name": "framework",
    "modules": ["$exe", "libpython3*.so*"],
    "probes": [
        {
            "listed_as": "__call__",
            "slot": 2,
            "requires": "PyType_Ready",
            "instance_of": "__main__.Layer",
            "inner_under": "run_layer",
            "ok": "ret != 0",
            "probes": [{"event": "layer", "name": "str([[arg0 + 8] + 24])"}, {"event": "step"}],
        }
    ],
}


def counts(report):
    return {row["name"]: row["count"] for row in report["layers"]}


def steps(report):
    return sum(row["count"] for row in report["steps"])


def status(report, domain):
    return report["domains"][domain]["status"]


@pytest.fixture(scope="module")
def pack(tmp_path_factory):
    path = tmp_path_factory.mktemp("layers") / "pack.json"
    path.write_text(json.dumps(PACK))
    return path


def check_framework(command, pack, **options):
    with JsonTarget([*command, FRAMEWORK], **options) as target:
        target.call("begin")
        with record("--pack", pack, "--sample-rate", "none", "-p", target.pid) as recording:
            truth = target.call("work")
            explicit = target.call("explicit")
    report = recording.report
    assert truth["reused"]
    assert counts(report) == collections.Counter(truth["layers"]) + collections.Counter(explicit)
    assert steps(report) == 10 + 4
    assert status(report, "layers") == "inferred"
    rows = {row["name"]: row for row in report["layers"]}
    assert {name for name, row in rows.items() if row["unwound"]} == {"Failing"}
    # A block calls a block, and all else that it calls is a leaf.
    inside = sum(rows[name]["self_ns"] for name in ("Block", "Leaf", "OwnCall"))
    assert rows["Block"]["self_ns"] < rows["Block"]["total_ns"] <= inside


@pytest.mark.parametrize("minor", MINORS)
def test_calls_are_told_apart_on_each_python(minor, pack):
    check_framework([runtime(f"cpython-3{minor}") / "bin/python"], pack)


def test_a_stripped_python_at_a_fixed_address(pack):
    check_framework(["/usr/bin/python3"], pack)


def test_an_embedded_interpreter(pack, tmp_path):
    home = runtime("cpython-310")
    embedder = compile_c(tmp_path / "embedder", FRAMEWORK.with_name("embedder.c"))
    check_framework([embedder, home / "lib/libpython3.10.so.1.0"], pack, env={"PYTHONHOME": home})


def test_a_greenlet_switch_inside_a_layer_is_admitted(pack):
    with JsonTarget([runtime("greenlet") / "bin/python", FRAMEWORK]) as target:
        target.call("begin")
        with record("--pack", pack, "--sample-rate", "none", "-p", target.pid) as recording:
            target.call("switch")
    assert counts(recording.report)["Block"] == 8
    assert status(recording.report, "layers") == status(recording.report, "steps") == "partial"


def test_a_python_without_pytorch_gets_no_probe():
    require_root()
    with JsonTarget(["/usr/bin/python3", FRAMEWORK]) as target:
        target.call("begin")
        with record("-p", target.pid) as recording:
            target.call("work")
    assert recording.report["quality"]["events"] == 0
    assert status(recording.report, "layers") == "unavailable"


def start(wheel, **env):
    require_root()
    return start_torch(WORKLOAD, runtime("distilgpt2"), wheel=wheel, env=env, timeout=300)


@pytest.fixture(
    scope="module", params=["torch-current", pytest.param("torch-old", marks=pytest.mark.slow)]
)
def torch(request):
    with start(request.param) as target:
        yield target


@pytest.fixture(scope="module")
def generated(torch, tmp_path_factory):
    """The hooks' counts, the recording and its trace."""
    trace = tmp_path_factory.mktemp("generated") / "trace.ttap"
    torch.call("load")
    truth = torch.call("hooked", "generate")
    with record("-o", trace, "-p", torch.pid) as recording:
        torch.call("generate")
    return truth, recording, trace


def test_generate_equals_the_hooks(generated):
    truth, recording, trace = generated
    report = recording.report
    assert counts(report) == truth["layers"]
    assert steps(report) == truth["steps"] == 5
    assert {row["pack"] for row in report["steps"]} == {"pytorch"}
    assert status(report, "layers") in ("exact", "inferred")
    in_steps = sum(row["total_ns"] for row in report["steps"])
    assert sum(row["self_ns"] for row in report["layers"]) == in_steps
    assert "NewGELUActivation" in recording.text
    again = replay(trace)
    for table in "layers", "layer_ops", "op_lines":
        assert again[table] == report[table]


def test_ops_by_layer_and_by_line(generated):
    truth, recording, _ = generated
    report = recording.report
    products = [row for row in report["layer_ops"] if row["op"] == "aten::addmm"]
    assert [(row["layer"], row["count"], row["self_ns"]) for row in products] == [
        ("Conv1D", truth["layers"]["Conv1D"], recording.op("aten::addmm")["self_ns"])
    ]
    by_line = collections.Counter()
    for row in report["op_lines"]:
        by_line[row["op"]] += row["self_ns"]
        assert row["sampled"] or not row["line"]
    assert by_line == {op["name"]: op["self_ns"] for op in report["ops"] if op["self_ns"]}
    assert status(report, "op_lines") == "inferred"


def test_layers_in_the_timeline_in_rules_and_in_diff(generated, tmp_path):
    truth, _, trace = generated
    timeline = tmp_path / "timeline.json"
    rule = f"layers[GPT2Block].count=={truth['layers']['GPT2Block']}"
    assert run("report", trace, "--timeline", timeline, "--fail-on", rule).status == 3
    events = json.loads(timeline.read_text())["traceEvents"]
    layers = [event for event in events if event.get("cat") == "layer"]
    assert collections.Counter(event["name"] for event in layers) == truth["layers"]
    assert len({event["tid"] for event in layers}) == 1
    compared = json.loads(run("diff", trace, trace, "--json", "-").stdout)
    assert {row["name"] for row in compared["layers"]} == truth["layers"].keys()


def check_odd_classes(target):
    truth = target.call("hooked", "odd_classes")
    target.call("begin_forward")
    with record("--stacks", "-p", target.pid) as recording:
        target.call("end_forward")
        target.call("odd_classes")
    report = recording.report
    # Three calls of the net, then one more, and the second half of that which was under way.
    expected = {name: count * 3 // 2 for name, count in truth["layers"].items()}
    assert counts(report) == expected | {"Net": 4}
    assert steps(report) == truth["steps"] + 1
    assert status(report, "layers") == "exact"
    for op, calls in ("cos", 9), ("tanh", 5):
        line = line_number(WORKLOAD, f"the line of {op}")
        rows = [row for row in report["op_lines"] if row["op"] == f"aten::{op}"]
        assert [(row["line"], row["count"], row["sampled"]) for row in rows] == [
            (f"{WORKLOAD.name}:{line}", calls, False)
        ]


def test_only_modules_count_and_a_call_under_way_is_no_step(torch):
    check_odd_classes(torch)


@pytest.mark.slow
def test_a_compiled_module_is_a_step_without_ops_too(torch):
    torch.call("compiled")
    with record("--ops", "none", "-p", torch.pid) as recording:
        torch.call("compiled")
        torch.call("no_modules")
    assert counts(recording.report)["OptimizedModule"] == steps(recording.report) == 1


@pytest.mark.slow
@pytest.mark.parametrize("minor", [minor for minor in MINORS if minor != 11])
def test_pytorch_on_other_pythons(minor):
    with start(f"torch-on-3{minor}", LD_LIBRARY_PATH=runtime("openssl") / "lib") as target:
        target.call("load")
        truth = target.call("hooked", "generate")
        with record("-p", target.pid) as recording:
            target.call("generate")
        assert counts(recording.report) == truth["layers"]
        assert steps(recording.report) == truth["steps"]
        check_odd_classes(target)
