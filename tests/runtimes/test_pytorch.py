# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The PyTorch pack on real wheels. The truth is torch.profiler's, or the workload's design."""

import json
import re
from pathlib import Path

import pytest

from harness import DEVICE_FIELDS, record, replay, require_root, run, slow_except
from runtimes import TORCH_WHEELS, Torch, runtime, torch_environment

FLOAT_BYTES = 4
# Ops that touch no tensor's data, though their schemas do not call them views.
METADATA_OPS = {
    "aten::_unsafe_view",
    "aten::empty",
    "aten::empty_like",
    "aten::empty_strided",
    "aten::new_empty",
    "aten::result_type",
    "aten::set_",
}


# For what depends on nothing that differs between the wheels.
one_wheel_in_ci = pytest.mark.parametrize(
    "wheel", slow_except(TORCH_WHEELS, "torch-current"), indirect=True
)


@pytest.fixture(scope="module", params=TORCH_WHEELS)
def wheel(request):
    require_root()
    return request.param


@pytest.fixture(scope="module")
def shared_target(wheel):
    """Imports are slow, so the tests share a process. It must outlive them all."""
    with Torch(wheel) as target:
        yield target
        target.process.stdin.close()
        assert target.wait() == 0, target.stderr


@pytest.fixture
def target(shared_target):
    shared_target.call("release")
    return shared_target


def trace(target, *command, ops="all"):
    with record("--ops", ops, "-p", target.pid) as recording:
        target.call(*command)
    assert recording.report["quality"]["lost_events"] == 0
    return recording


def profile_and_trace(target, step, ops="all"):
    truth = target.call("profile", step)
    return truth, trace(target, "run", step, ops=ops)


def assert_same_memory(recording, truth, repeats=1):
    summary = recording.summary
    assert summary["total_allocations"] == truth["allocations"] * repeats > 0
    assert summary["total_frees"] == truth["frees"] * repeats
    assert summary["request_pairing"]["double_frees"] == 0
    for field in ("total_allocations", "total_frees", "request_pairing"):
        assert recording.coverage(field) == "exact"


def assert_same(recording, truth):
    assert recording.op_counts == truth["ops"]
    assert_same_memory(recording, truth)


@pytest.mark.parametrize(
    ("model", "heavy_op"), [("distilgpt2", "aten::addmm"), ("convolutional", "aten::conv2d")]
)
def test_eager_counts_equal_the_profilers(target, model, heavy_op):
    truth, recording = profile_and_trace(target, model)
    assert heavy_op in truth["ops"]
    assert_same(recording, truth)

    summary = recording.summary
    assert summary["total_op_self_ns"] == sum(op["self_ns"] for op in recording.report["ops"])
    # One thread ran the ops, so their self times cannot overlap.
    assert 0 < summary["total_op_self_ns"] <= summary["total_wallclock_ns"]
    assert {recording.coverage(field) for field in DEVICE_FIELDS} == {"unavailable"}
    [process] = recording.report["processes"]
    assert process["pid"] == target.pid
    assert process["packs"] == ["pytorch"]


@pytest.mark.parametrize("model", ["distilgpt2", "convolutional"])
def test_compute_drops_only_metadata_ops(target, model):
    truth, recording = profile_and_trace(target, model, ops="compute")
    kept = recording.op_counts
    dropped = truth["ops"].keys() - kept.keys()
    assert kept == {name: truth["ops"].get(name) for name in kept}
    assert dropped >= {"aten::as_strided", "aten::empty", "aten::transpose", "aten::view"}
    assert [name for name in dropped - METADATA_OPS if not target.call("is_view", name)] == []
    assert_same_memory(recording, truth)


def test_none_has_memory_and_no_ops(target):
    truth, recording = profile_and_trace(target, "convolutional", ops="none")
    assert recording.report["ops"] == []
    assert recording.coverage("total_op_self_ns") == "unavailable"
    assert_same_memory(recording, truth)


def test_tensors_in_shared_memory(target):
    truth, recording = profile_and_trace(target, "shared", ops="none")
    assert truth["allocations"] == 4
    assert_same_memory(recording, truth)

    pairing = trace(target, "hold_shared", 5, 1 << 20, ops="none").summary["request_pairing"]
    assert (pairing["live_at_end_allocs"], pairing["live_at_end_bytes"]) == (5, 5 << 20)


def test_torchscript(target):
    truth, recording = profile_and_trace(target, "torchscript")
    assert truth["ops"]["aten::conv2d"] == 2
    assert_same(recording, truth)


def test_compiled_model_shows_its_kernel_and_the_ops_that_were_not_fused(target):
    truth, recording = profile_and_trace(target, "compiled")
    assert truth["ops"]["aten::addmm"] == 2
    assert "aten::gelu" not in truth["ops"]
    [kernel] = [name for name in recording.op_counts if name.startswith("cpp_fused_")]
    assert_same(recording, truth | {"ops": truth["ops"] | {kernel: 1}})
    assert recording.coverage("total_op_self_ns") == "exact"


@pytest.mark.parametrize("wheel", ["torch-current"], indirect=True)
def test_an_aotinductor_run_is_a_step_with_its_shim_and_its_kernel(target):
    """The old wheel has no packages of models."""
    _, recording = profile_and_trace(target, "ahead_of_time", ops="compute")
    assert recording.op_counts.items() >= {"aten::addmm": 1, "cpp_fused_gelu_0": 1}.items()
    assert [row["count"] for row in recording.report["steps"]] == [1]
    assert recording.coverage("total_op_self_ns") == "exact"


def test_calls_through_torch_ops_count_with_the_direct_ones(target):
    truth, recording = profile_and_trace(target, "boxed")
    assert (truth["ops"]["aten::mm"], truth["ops"]["aten::add"]) == (10, 5)
    assert_same(recording, truth)


def test_custom_op(target):
    truth, recording = profile_and_trace(target, "custom_by_name")
    assert truth["ops"]["workload::square"] == 5
    assert_same(recording, truth)
    square = recording.op("workload::square")
    assert square["self_ns"] <= square["total_ns"] - recording.op("aten::mm")["total_ns"]


def test_custom_op_called_as_a_function(target):
    # The current wheel dispatches this call in Python, where the profiler sees no op either.
    truth, recording = profile_and_trace(target, "custom_by_function")
    assert truth["ops"]["aten::mm"] == 5
    assert_same(recording, truth)


def test_ops_that_throw_count(target):
    truth, recording = profile_and_trace(target, "throwing")
    assert [truth["ops"][f"aten::{op}"] for op in ("matmul", "mm", "dot", "relu")] == [5] * 4
    assert_same(recording, truth)
    # An op that was left open would swallow those that follow it.
    outermost = sum(recording.op(f"aten::{op}")["total_ns"] for op in ("matmul", "dot", "relu"))
    assert outermost <= recording.summary["total_wallclock_ns"]


def test_failed_allocations_do_not_count(target):
    truth, recording = profile_and_trace(target, "out_of_memory")
    assert truth == {"ops": {"aten::empty": 6}, "allocations": 1, "frees": 1}
    assert_same(recording, truth)


@one_wheel_in_ci
def test_tensors_from_before_the_attach(target):
    target.call("hold", "ones", 100, 8)
    summary = trace(target, "release", ops="none").summary
    assert (summary["total_allocations"], summary["total_frees"]) == (0, 100)
    assert summary["request_pairing"]["freed_pre_window"] == 100
    assert summary["alloc_free_balanced"]


def test_nothing_counts_twice_beside_the_profiler(target):
    truth = target.call("profile", "convolutional")
    with record("--ops", "all", "-p", target.pid) as recording:
        assert target.call("profile", "convolutional") == truth
    assert_same(recording, truth)


@one_wheel_in_ci
def test_threads_made_after_the_attach(target):
    truth = target.call("profile", "arithmetic")
    recording = trace(target, "run_on_new_threads", "arithmetic", 6)
    assert recording.op_counts == {name: count * 6 for name, count in truth["ops"].items()}
    assert_same_memory(recording, truth, repeats=6)


@one_wheel_in_ci
def test_live_blocks_by_op(target):
    plan = {"mm": (7, 32), "ones": (3, 100)}
    target.call("prepare", "arithmetic")
    with record("-p", target.pid) as recording:
        for op, (count, side) in plan.items():
            target.call("hold", op, count, side)
        target.call("run", "arithmetic")

    expected = [
        (f"aten::{op}", count, count * side * side * FLOAT_BYTES)
        for op, (count, side) in plan.items()
    ]
    live = [group for group in recording.report["live"] if group["tier"] == "request"]
    assert sorted((group["op"], group["allocs"], group["bytes"]) for group in live) == expected
    pairing = recording.summary["request_pairing"]
    assert pairing["live_at_end_allocs"] == sum(count for _, count, _ in expected)
    assert pairing["live_at_end_bytes"] == sum(size for _, _, size in expected)


@one_wheel_in_ci
def test_a_large_tensor_is_a_segment(target):
    # Far more than malloc keeps in its heap. Python maps memory too, hence the inequalities.
    side = 1 << 14
    size = side * side * FLOAT_BYTES
    with record("--ops", "none", "-p", target.pid) as recording:
        target.call("hold", "empty", 2, side)
        target.call("release")
        target.call("hold", "empty", 1, side)
    assert recording.summary["total_segment_allocations"] >= 3
    assert recording.summary["total_segment_frees"] >= 2
    assert size <= recording.summary["segment_pairing"]["live_at_end_bytes"] < 2 * size

    summary = trace(target, "release", ops="none").summary
    assert summary["segment_pairing"]["freed_pre_window"] >= 1
    assert summary["segment_alloc_free_balanced"]


@one_wheel_in_ci
def test_attaches_to_a_busy_process_show_no_double_free(target):
    target.call("start_load")
    try:
        for ops in ["all", "compute"] + ["none"] * 4:
            with record("--ops", ops, "-p", target.pid) as recording:
                target.call("await_load", 100)
            assert recording.summary["total_allocations"] >= 100
            assert recording.summary["alloc_free_balanced"]
            assert recording.summary["segment_alloc_free_balanced"]
    finally:
        wrong_results = target.call("stop_load")
    assert wrong_results == 0


@one_wheel_in_ci
def test_the_flight_recorder_stops_at_a_failed_allocation(target, tmp_path):
    path = tmp_path / "last.ttap"
    target.call("prepare", "out_of_memory")
    options = "--stacks", "--last", "1h", "--trigger", "oom", "-o", path
    with record(*options, "-p", target.pid) as recording:
        target.call("hold", "mm", 20, 32)
        target.call("run", "out_of_memory")
        recording.wait()
    assert recording.report["recorder"]["trigger"]["kind"] == "oom"
    assert recording.op("aten::mm")["count"] == 20
    (failure,) = (row for row in recording.report["failed_allocations"] if row["tier"] == "request")
    assert failure["largest_bytes"] == FLOAT_BYTES << 58
    assert failure["site"].endswith("(must_throw)")
    assert replay(path) == recording.report


def test_every_planned_name_is_an_operator(target):
    operators = set(target.call("operators"))
    result = run("probes", "--ops", "all", "--json", "-", "-p", target.pid)
    assert result.status == 0, result.stderr
    # The other op probes read their names at run time.
    planned = {
        probe["symbol"].split("::")[2]: probe["name"]
        for module in json.loads(result.stdout)["modules"]
        for probe in module["probes"]
        if probe["event"] == "op" and probe["symbol"].startswith("at::_ops::")
    }
    # The wheel's own headers say which operator each of these structs stands for.
    declared = {}
    for header in Path(target.command[0]).parent.parent.glob("lib/**/ATen/ops/*_ops.h"):
        pairs = re.findall(r'struct TORCH_API (\w+) \{.*?"(aten::\w+)"', header.read_text(), re.S)
        declared.update(pairs)
    assert planned == {struct: declared[struct] for struct in planned}
    names = set(planned.values())
    assert names - operators == set()
    assert len(names) > 0.9 * sum(name.startswith("aten::") for name in operators)


@one_wheel_in_ci
def test_a_launched_command_is_seen_from_its_start(wheel):
    script = "import torch; x = torch.ones(8, 8); held = [torch.mm(x, x) for _ in range(50)]"
    python = runtime(wheel) / "bin/python"
    with record("--", python, "-c", script, env=torch_environment(wheel)) as recording:
        recording.wait()
    assert recording.op("aten::mm")["count"] == 50
    assert recording.summary["total_allocations"] >= 51
    assert recording.summary["request_pairing"]["freed_pre_window"] == 0
    assert recording.summary["alloc_free_balanced"]
