# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The wheels' real CUDA allocator over a mock device. The truth is torch.cuda.memory_stats."""

import json
import subprocess
from pathlib import Path

import pytest

from builtin_packs import builtin_pack
from harness import TRACEFS, JsonTarget, Target, record, require_root, slow_except
from runtimes import TORCH_WHEELS, runtime, torch_environment

HERE = Path(__file__).parent
DEVICE_BYTES = 1 << 30

each_kind_of_segment = pytest.mark.parametrize("expandable", [False, True], ids=["plain", "mapped"])


@pytest.fixture(scope="module")
def mock(tmp_path_factory):
    library = tmp_path_factory.mktemp("mock") / "libcuda.so.1"
    # Without optimisation, the runtime's functions really call the driver's.
    flags = ["-O0", "-Wall", "-Werror", "-shared", "-fPIC", f"-Wl,-soname,{library.name}"]
    subprocess.run(["cc", *flags, "-o", library, HERE / "pytorch_device.c", "-ldl"], check=True)
    return library


def start(wheel, mock, **settings):
    require_root()
    command = [runtime(wheel) / "bin/python", HERE / "pytorch_device_workload.py"]
    environment = {"LD_PRELOAD": mock, "CUDA_VISIBLE_DEVICES": "0,1"}
    # Segments that can be shared would need a mock for NVML too.
    environment["TORCH_CUDA_EXPANDABLE_SEGMENTS_IPC"] = 0
    return JsonTarget(command, env=torch_environment(wheel) | environment | settings)


@pytest.fixture(scope="module", params=TORCH_WHEELS)
def target(request, mock):
    with start(request.param, mock) as started:
        yield started


def replacing(folder, name, edit):
    """The options that put an edited copy in the place of a built-in pack."""
    pack = builtin_pack(name)
    path = folder / f"{name}.json"
    path.write_text(json.dumps(edit(pack)))
    return ["--pack", path]


@pytest.fixture
def without_driver(tmp_path):
    def edit(pack):
        probes = [{"symbol": "absent", "event": "op"}]
        return {"name": pack["name"], "modules": "absent", "probes": probes}

    return replacing(tmp_path, "cuda", edit)


@pytest.fixture
def without_record_trace(tmp_path):
    def edit(pack):
        probes = [
            probe for probe in pack["probes"] if "record_trace" not in probe.get("symbol", "")
        ]
        return pack | {"probes": probes}

    return replacing(tmp_path, "pytorch", edit)


def trace(target, expandable, *command, options=()):
    """Returns the recording, and each device's statistics for the same time."""
    target.call("reset", expandable)
    with record("--ops", "none", *options, "-p", target.pid) as recording:
        target.call(*command)
    for field in ("total_allocations", "total_frees", "request_pairing"):
        assert recording.coverage(field) == "exact"
    assert recording.summary["alloc_free_balanced"]
    assert recording.summary["segment_alloc_free_balanced"]
    return recording, target.call("statistics")


def rows(recording, section, keys, memory="device", tier=None):
    """Each row's device, followed by its values under `keys`."""
    return [
        [row["device"], *(row[key] for key in keys)]
        for row in recording.report[section]
        if row["memory"] == memory and row.get("tier") == tier
    ]


def assert_same(recording, truth, section, names, tier=None):
    """`names` gives the statistic that each key of a row must equal."""
    expected = [
        [device, *(statistics[name] for name in names.values())]
        for device, statistics in enumerate(truth)
    ]
    assert all(value > 0 for row in expected for value in row[1:])
    assert rows(recording, section, names, tier=tier) == expected


def byte_names(statistic):
    return {
        "allocated_bytes": f"{statistic}.all.allocated",
        "live_bytes": f"{statistic}.all.current",
        "peak_bytes": f"{statistic}.all.peak",
    }


def assert_same_requests(recording, truth, sizes="requested_bytes"):
    counts = {
        "allocations": "allocation.all.allocated",
        "frees": "allocation.all.freed",
        "live_allocs": "allocation.all.current",
    }
    assert_same(recording, truth, "memory", counts | byte_names(sizes), tier="request")
    totals = {
        "allocated_bytes": "allocated_bytes.all.current",
        "peak_allocated_bytes": "allocated_bytes.all.peak",
        "reserved_bytes": "reserved_bytes.all.current",
        "peak_reserved_bytes": "reserved_bytes.all.peak",
    }
    assert_same(recording, truth, "allocators", totals)


def assert_same_segments(recording, truth, allocations, frees):
    names = {"allocations": allocations, "frees": frees} | byte_names("reserved_bytes")
    assert_same(recording, truth, "memory", names, tier="segment")


@each_kind_of_segment
def test_both_tiers_equal_the_allocators_statistics(target, expandable, without_driver):
    recording, truth = trace(target, expandable, "churn", options=without_driver)
    assert (truth[0]["segment.all.allocated"] == 0) == expandable
    assert_same_requests(recording, truth)
    assert_same_segments(recording, truth, "num_device_alloc", "num_device_free")


@each_kind_of_segment
def test_a_probed_driver_owns_the_segments(target, expandable):
    # No context is seen, so a plain segment's device can only come from the allocator.
    recording, truth = trace(target, expandable, "churn")
    assert_same_requests(recording, truth)
    assert_same_segments(recording, truth, "device_allocations", "device_frees")
    assert "device 1" in recording.text


@pytest.mark.parametrize("profiled", [False, True], ids=["alone", "profiled"])
def test_host_and_device_tensors_count_once_and_apart(target, profiled):
    recording, truth = trace(target, False, "churn_with_the_host", profiled)
    assert_same_requests(recording, truth)
    host = rows(recording, "memory", ["allocations", "frees"], memory="host", tier="request")
    assert host == [[None, 5, 5]]


def test_a_build_without_record_trace(target, without_record_trace):
    command = ("churn_with_the_host", True)
    recording, truth = trace(target, False, *command, options=without_record_trace)
    assert_same_requests(recording, truth, sizes="allocated_bytes")
    device_allocations = sum(device["allocation.all.allocated"] for device in truth)
    assert recording.summary["total_allocations"] == device_allocations + 5


@each_kind_of_segment
def test_out_of_memory(target, expandable):
    size = DEVICE_BYTES + (64 << 20)
    recording, truth = trace(target, expandable, "exhaust", size, 1)
    assert [device["num_ooms"] for device in truth] == [0, 1]
    assert recording.summary["total_allocations"] == 0
    failures = rows(recording, "failed_allocations", ["count", "largest_bytes"], tier="request")
    assert failures == [[1, 1, size]]


def test_the_real_driver_is_probed_whole_without_uprobe_multi(mock):
    require_root()
    libcuda = next(runtime("libcuda-595").rglob("libcuda.so.1"))
    script = f"""
import ctypes, torch
ctypes.CDLL("{libcuda}")
print(torch.empty(1, device="cuda").numel(), flush=True)
input()
try:
    torch.empty({2 * DEVICE_BYTES}, dtype=torch.uint8, device="cuda")
except torch.OutOfMemoryError:
    print("refused", flush=True)
input()
"""
    env = torch_environment("torch-current") | {
        "LD_PRELOAD": mock,
        "CUDA_VISIBLE_DEVICES": "0,1",
    }
    with Target([runtime("torch-current") / "bin/python", "-c", script], env=env) as started:
        started.expect("1")
        with record("--ops", "none", "-p", started.pid, env=TRACEFS) as recording:
            assert started.ask("") == "refused"
    failures = rows(recording, "failed_allocations", ["count", "largest_bytes"], tier="request")
    assert failures == [[0, 1, 2 * DEVICE_BYTES]]
    left_out = {gap["reason"].split()[0] for gap in recording.report["gaps"]}
    assert not left_out & {"cuLaunchKernel", "cuStreamSynchronize", "cuMemAlloc_v2", "cuMemCreate"}
    assert recording.coverage("total_segment_allocations") == "exact"


@pytest.mark.parametrize("wheel", TORCH_WHEELS)
def test_the_async_backend(wheel, mock):
    with start(wheel, mock, PYTORCH_CUDA_ALLOC_CONF="backend:cudaMallocAsync") as target:
        target.call("hold", 1, 1)
        with record("--ops", "none", "-p", target.pid) as recording:
            target.call("hold", 50, 1000)
            target.call("exhaust", 1000, 1)
            target.call("exhaust", 2 * DEVICE_BYTES, 1)
    for field in ("total_allocations", "total_frees", "request_pairing"):
        assert recording.coverage(field) == "exact"
    found = rows(recording, "memory", ["allocations", "frees", "live_bytes"], tier="request")
    assert found == [[0, 50, 0, 50_000], [1, 1, 1, 0]]
    failures = rows(recording, "failed_allocations", ["count", "largest_bytes"], tier="request")
    assert failures == [[1, 1, 2 * DEVICE_BYTES]]


@pytest.mark.parametrize("wheel", slow_except(TORCH_WHEELS, "torch-current"))
@pytest.mark.parametrize("plugged", [False, True], ids=["uncached", "plugged"])
def test_tensors_past_the_cache_are_not_a_clean_zero(wheel, mock, plugged):
    settings = {} if plugged else {"PYTORCH_NO_CUDA_MEMORY_CACHING": 1}
    with start(wheel, mock, **settings) as target:
        if plugged:
            target.call("plug", str(mock))
        target.call("hold", 1, 1)
        with record("--ops", "none", "-p", target.pid) as recording:
            target.call("hold", 1, 1000)
    for field in ("total_allocations", "total_frees", "request_pairing"):
        assert recording.coverage(field) == "partial"
