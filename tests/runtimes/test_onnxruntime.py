# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The ONNX Runtime pack on real wheels. The truth is the runtime's profiler and statistics."""

import json
from pathlib import Path

import pytest

from builtin_packs import builtin_pack
from harness import TIERS, Target, record, require_root, run, slow_except
from mocks import compile_c
from runtimes import runtime, torch_environment

WHEELS = ("onnxruntime-current", "onnxruntime-old")
RUNS = 3
MEMORY_FIELDS = [field for fields in TIERS.values() for field in fields[:3]]


def packages_of(wheel):
    return next(runtime(wheel).glob("lib/python*/site-packages"))


def library_of(wheel):
    return next(packages_of(wheel).glob("onnxruntime/capi/libonnxruntime.so.*"))


class Onnx(Target):
    """A process that runs onnxruntime_workload.py."""

    def __init__(self, wheel, *library, env=None):
        require_root()
        script = Path(__file__).with_name("onnxruntime_workload.py")
        model = runtime("minilm") / "onnx/model.onnx"
        super().__init__(
            [runtime(wheel) / "bin/python", script, model, *library],
            env={"ORT_DISABLE_TELEMETRY": 1, "OPENBLAS_NUM_THREADS": 1} | (env or {}),
        )

    def __exit__(self, failure, *_):
        try:
            if not failure:
                self.process.stdin.close()
                assert self.wait() == 0, self.stderr
        finally:
            self.close()

    def call(self, command, *arguments, **keywords):
        return json.loads(self.ask(json.dumps([command, arguments, keywords])))


# For what depends on nothing that differs between the wheels.
one_wheel_in_ci = pytest.mark.parametrize("wheel", slow_except(WHEELS, WHEELS[0]), indirect=True)


@pytest.fixture(scope="module", params=WHEELS)
def wheel(request):
    return request.param


@pytest.fixture(scope="module")
def target(wheel):
    with Onnx(wheel) as process:
        yield process


def trace(target, *command):
    with record("-p", target.pid) as recording:
        target.call(*command)
    return recording


def steps_of(recording):
    return {step["pack"]: step["count"] for step in recording.report["steps"]}


def assert_same_ops(recording, truth):
    assert {"MatMul", "Gather", "Softmax"} <= truth["ops"].keys()
    assert recording.op_counts == truth["ops"]
    nodes = {f"{node['op']} {node['name']}": node["count"] for node in recording.report["nodes"]}
    assert nodes == truth["nodes"]
    assert steps_of(recording) == {"onnxruntime": truth["runs"]} == {"onnxruntime": RUNS}
    assert recording.coverage("total_op_self_ns") == "exact"


def assert_all_paired(recording, tier):
    allocations, frees, pairing, _ = TIERS[tier]
    assert recording.summary[allocations] == recording.summary[frees] > 0
    assert set(recording.summary[pairing].values()) == {0}
    assert {recording.coverage(field) for field in (allocations, frees, pairing)} == {"exact"}


@pytest.mark.parametrize("threads", [1, 3])
def test_ops_nodes_and_steps_equal_the_profilers(target, threads):
    target.call("open", threads=threads, profile=True)
    recording = trace(target, "run", RUNS, 2, 64)
    assert_same_ops(recording, target.call("profile"))
    assert_all_paired(recording, "request")


def test_a_kernel_that_calls_its_base_counts_once(target):
    target.call("open", model="resize", profile=True)
    recording = trace(target, "run_resize", RUNS)
    assert recording.op_counts == target.call("profile")["ops"] == {"Resize": RUNS}


def test_c_api_counts_equal_the_profilers_and_the_arenas(wheel):
    with Onnx(wheel, library_of(wheel)) as target:
        target.call("open", threads=2)
        before = target.call("statistics")
        recording = trace(target, "run", RUNS, 8, 128)
        after = target.call("statistics")
        assert_same_ops(recording, target.call("profile"))
    assert_all_paired(recording, "request")
    if wheel == "onnxruntime-old":
        return
    growth = {key: after[key] - before[key] for key in after}
    summary = recording.summary
    assert summary["total_allocations"] == growth["NumAllocs"]
    assert summary["request_pairing"]["live_at_end_bytes"] == growth["InUse"]
    assert summary["total_segment_allocations"] == growth["NumArenaExtensions"] > 0
    assert summary["segment_pairing"]["live_at_end_bytes"] == growth["TotalAllocated"]


def test_without_an_arena_each_block_is_of_both_tiers(target):
    target.call("open", arena=False)
    recording = trace(target, "run", RUNS)
    assert_all_paired(recording, "request")
    assert_all_paired(recording, "segment")
    assert recording.summary["total_allocations"] == recording.summary["total_segment_allocations"]


def test_a_sessions_whole_life_leaves_nothing(target):
    target.call("open", model="constant")
    target.call("close")
    with record("-p", target.pid) as recording:
        target.call("open")
        target.call("run", 1, 8, 128)
        target.call("close")
    assert_all_paired(recording, "request")
    assert_all_paired(recording, "segment")
    assert recording.summary["total_allocations"] > recording.summary["total_segment_allocations"]


def test_regions_that_an_old_arena_gives_back_are_no_requests(target):
    target.call("open")
    # It fails early, but only after several tensors too large for the regions of the weights.
    assert target.call("fail", 128, 600)
    recording = trace(target, "run_and_shrink")
    assert recording.summary["segment_pairing"]["freed_pre_window"] > 0
    assert_all_paired(recording, "request")

    # This session holds one tensor, and its arena one region.
    target.call("open", model="constant")
    target.call("run_constant", 1)
    summary = trace(target, "close").summary
    assert summary["total_segment_frees"] > 0
    assert summary["total_frees"] == 1


def test_copies(target):
    target.call("open", model="constant")
    recording = trace(target, "run_constant", RUNS)
    assert [(row["direction"], row["count"]) for row in recording.report["copies"]] == [
        ("h2h", RUNS)
    ]
    for field in ("total_memcpy_ns", "total_host_syncs", "total_waits", "total_notifications"):
        assert recording.summary[field] == 0


def test_survives_a_kernel_that_throws_and_a_failed_allocation(target):
    target.call("open")
    with record("-p", target.pid) as recording:
        # The model has 512 positions, so adding their embeddings cannot broadcast.
        assert "broadcast" in target.call("fail", 1, 600)
        assert "alloc" in target.call("exhaust")
        target.call("run", 1)
    unwound = {op["name"]: op["unwound"] for op in recording.report["ops"] if op["unwound"]}
    assert unwound == {"Add": 1, "Gather": 1}
    assert steps_of(recording) == {"onnxruntime": 3}
    assert_all_paired(recording, "request")
    [failure] = [row for row in recording.report["failed_allocations"] if row["tier"] == "request"]
    assert (failure["count"], failure["largest_bytes"]) == (1, 2048 * 512 * 384 * 4)


@one_wheel_in_ci
def test_attaching_to_a_busy_process_shows_no_double_free(target):
    target.call("open")
    target.call("start_serving")
    try:
        for _ in range(4):
            summary = trace(target, "run", 1).summary
            assert summary["total_frees"] > 0
            assert summary["alloc_free_balanced"] and summary["segment_alloc_free_balanced"]
    finally:
        target.call("stop_serving")


def test_a_process_with_pytorch_too_reports_both():
    env = torch_environment("torch-current") | {"PYTHONPATH": packages_of(WHEELS[0])}
    with Onnx("torch-current", env=env) as target:
        target.call("multiply_in_torch", 1)
        target.call("open", profile=True)
        with record("-p", target.pid) as recording:
            target.call("run", RUNS)
            target.call("multiply_in_torch", 5)
        truth = target.call("profile")
    counts = recording.op_counts
    assert counts["aten::mm"] == 5
    assert {name: counts[name] for name in counts if "::" not in name} == truth["ops"]
    assert steps_of(recording) == {"onnxruntime": RUNS}
    assert {"pytorch", "onnxruntime"} <= set(recording.report["processes"][0]["packs"])


def test_allocators_of_an_unknown_layout_are_left_alone(tmp_path):
    pack = builtin_pack("onnxruntime")
    for probe in pack["probes"]:
        if "tier" in probe and "slot" in probe:
            probe["slot"] = {"99": 2}
    path = tmp_path / "pack.json"
    path.write_text(json.dumps(pack))
    library = library_of(WHEELS[0])
    assert "a layout that the pack does not know" in run("probes", "--pack", path, library).stdout

    with Onnx(WHEELS[0], library) as target:
        target.call("open")
        with record("--pack", path, "-p", target.pid) as recording:
            target.call("run", RUNS)
        assert_same_ops(recording, target.call("profile"))
    assert {recording.coverage(field) for field in MEMORY_FIELDS} == {"unavailable"}
    assert "onnxruntime::BFCArena" in recording.report["coverage"]["total_allocations"]["reason"]


@pytest.mark.parametrize(("name", "status"), [("shared", "exact"), ("cuda", "partial")])
@one_wheel_in_ci
def test_op_time_is_partial_with_a_providers_library(wheel, name, status, tmp_path):
    """The wheel has only the bridge to providers, so an empty library stands in for one."""
    library = packages_of(wheel) / f"onnxruntime/capi/libonnxruntime_providers_{name}.so"
    if name != "shared":
        library = compile_c(tmp_path / library.name, "-shared", "-x", "c", "/dev/null")
    with Onnx(wheel, env={"LD_PRELOAD": library}) as target:
        target.call("open")
        recording = trace(target, "run", 1)
    coverage = recording.report["coverage"]["total_op_self_ns"]
    assert coverage["status"] == status
    assert (library.name in coverage["reason"]) == (status == "partial")
    assert recording.coverage("total_allocations") == "exact"
