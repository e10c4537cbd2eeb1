# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""--shapes on real wheels. The truth is torch.profiler's, or the workload's design."""

import collections
import json
import re
from pathlib import Path

import pytest

from harness import ROOT, record, replay, require_root, run
from runtimes import TORCH_WHEELS, runtime, start_torch

UNKNOWN = ("unknown", None)
# The profiler does not record the optional tensors in a list.
WITH_INDICES = {"aten::index", "aten::index_put_", "aten::_index_put_impl_"}
TENSOR_TYPE = re.compile(r"at::I?Tensor")
IN_REGISTERS = re.compile(r"void|bool|int64_t|double|at::ScalarType|at::QScheme|.*&")


@pytest.fixture(scope="module", params=TORCH_WHEELS)
def target(request):
    require_root()
    script = Path(__file__).with_name("shapes_workload.py")
    with start_torch(script, runtime("distilgpt2"), wheel=request.param, timeout=300) as started:
        yield started


def trace(target, steps, *options):
    for step in steps:
        target.call("run", step)
    with record("--shapes", *options, "-p", target.pid) as recording:
        for step in steps:
            target.call("run", step)
    assert recording.report["quality"]["lost_events"] == 0
    return recording


def key(op, inputs):
    return op, *((dtype, None if sizes is None else tuple(sizes)) for dtype, sizes in inputs)


def counts(report):
    rows = {
        key(row["op"], [(each["dtype"], each["sizes"]) for each in row["inputs"]]): row["count"]
        for row in report["shapes"]
    }
    assert len(rows) == len(report["shapes"])
    return collections.Counter(rows)


def test_inputs_equal_the_profilers(target, tmp_path):
    steps = ["distilgpt2", "conventions"]
    calls = [call for step in steps for call in target.call("profile_inputs", step)]
    report = trace(target, steps, "--ops", "all", "-o", tmp_path / "trace.ttap").report
    # Of a list, the profiler's events have no types.
    apart = WITH_INDICES | {op for op, inputs in calls if ["list", None] in inputs}
    truth = collections.Counter(key(*call) for call in calls if call[0] not in apart)
    seen = counts(report)
    assert (
        "aten::addmm",
        ("float32", (768,)),
        ("float32", (1, 3072)),
        ("float32", (3072, 768)),
    ) in truth
    assert {call: count for call, count in seen.items() if call[0] not in apart} == truth
    assert sum(seen.values()) == len(calls)
    assert sum(row["self_ns"] for row in report["shapes"]) == report["summary"]["total_op_self_ns"]
    assert report["domains"]["shapes"]["status"] == "exact"
    assert replay(tmp_path / "trace.ttap")["shapes"] == report["shapes"]


def test_lists_boxed_calls_and_what_has_no_sizes(target):
    recording = trace(target, ["lists", "boxed", "unplain"])
    seen, short = counts(recording.report), ("float32", (2, 3))
    for call in [
        ("aten::cat", short, ("float16", (5, 3)), short),
        ("aten::index", ("float32", (2, 3, 4)), ("int64", (2,))),
        ("aten::_foreach_add_", short),
        ("shop::blend", ("float32", (3, 5)), ("int64", (7,)), UNKNOWN),
        ("aten::cat", *[short] * 32, UNKNOWN),
        ("aten::relu", UNKNOWN),
        ("aten::cos", UNKNOWN),
    ]:
        assert seen[call] == 1, (call, seen)
    assert recording.report["domains"]["shapes"]["status"] == "partial"
    assert "aten::cat(float32 2x3, float16 5x3, float32 2x3)" in [
        row["name"] for row in recording.report["shapes"]
    ]


@pytest.mark.slow
def test_a_layout_that_the_code_does_not_confirm_is_unavailable(target, tmp_path):
    pack = json.loads((ROOT / "user/packs/builtin/pytorch.json").read_text())
    [section] = [probe for probe in pack["probes"] if probe.get("event") == "tensor"]
    for layout in section["probes"]:
        layout["accessors"]["c10::TensorImpl::numel_custom"] -= 8
    (tmp_path / "pack.json").write_text(json.dumps(pack))
    report = trace(target, ["lists"], "--pack", tmp_path / "pack.json").report
    assert report["shapes"] == [] and report["ops"]
    assert report["domains"]["shapes"]["status"] == "unavailable"
    assert "layout" in report["domains"]["shapes"]["reason"]


def test_each_ops_first_tensor_is_where_its_declaration_puts_it(target):
    """The wheel's headers have the types of the results, which the planner must find elsewhere."""
    torch = next(Path(target.process.args[0]).parents[1].glob("lib/*/site-packages/torch"))
    headers = "".join(path.read_text() for path in torch.glob("include/ATen/ops/*_ops.h"))
    declared = re.findall(
        r"struct TORCH_API (\w+) \{.*?static ([^\n]*) call\((.*?)\);", headers, re.S
    )
    plan = run("probes", "--shapes", "--ops", "all", "--json", "-", torch / "lib/libtorch_cpu.so")
    [module] = json.loads(plan.stdout)["modules"]
    places = {probe["symbol"]: probe.get("inputs", []) for probe in module["probes"]}
    checked = 0
    for op, result, parameters in declared:
        if (found := places.get(f"at::_ops::{op}::call")) is None:
            continue
        # Their probes list the inputs by hand.
        if not found and "conv" in op:
            continue
        # The linker merged their schemas into others', of which `is_conj` has another result.
        if found == [None] and op in {"conj", "dim"}:
            continue
        assert None not in found and len(found) == len(TENSOR_TYPE.findall(parameters)), op
        if TENSOR_TYPE.search(parameters.partition(",")[0]):
            assert found[0] == (not IN_REGISTERS.fullmatch(result)), op
            checked += 1
    assert checked > 2500
