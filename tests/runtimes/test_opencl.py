# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The OpenCL pack on PoCL. Expected counts follow from the scenarios of opencl/workload.c."""

import contextlib
import json
import re
import shutil
import subprocess
from collections import Counter
from fnmatch import fnmatchcase
from pathlib import Path

import pytest

from builtin_packs import builtin_pack
from harness import Target, attempts, record, run
from perfetto import Timeline
from runtimes import pocl_environment, runtime, slack_of_timing

SOURCES = Path(__file__).with_name("opencl")
SYSTEM_LOADER = Path("/usr/lib/x86_64-linux-gnu/libOpenCL.so.1")
ROUNDS = 10
COUNTS = (
    "enqueue_begins",
    "enqueue_ends",
    "host_syncs",
    "waits",
    "notifications",
    "segment_allocations",
    "segment_frees",
)

# What the pack leaves out on purpose, with the reason.
UNPROBED = {
    "asks, and changes nothing": r"clGet(?!EventInfo).*",
    "starts work that is counted already": r"clFlush",
    "prepares code": r"cl.*(Program|Compiler)(With.*|SpecializationConstant|ReleaseCallback)?",
    "sets arguments": r"clSetKernel(Arg|ArgSVMPointer|ExecInfo)",
    "returns kernels without their names": r"clCreateKernelsInProgram",
    "holds no memory and no work": r"clCreate(Context|Sampler|SubDevices).*",
    "a handle is renewed by the call that returns it again": (
        r"cl(Retain|Release)(CommandQueue|Context|Device|DeviceEXT|Event|Kernel|Sampler)"
    ),
    "is no completion of work": r"clSet(Context|MemObject)DestructorCallback",
    "concerns queues that kernels use": r"clSetDefaultDeviceCommandQueue",
    "was withdrawn in OpenCL 1.1": r"clSetCommandQueueProperty",
}


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("opencl") / "workload"
    source = SOURCES / "workload.c"
    subprocess.run(["gcc", "-O2", source, "-lOpenCL", "-lpthread", "-o", path], check=True)
    return path


@pytest.fixture(scope="module")
def unwinding(tmp_path_factory):
    path = tmp_path_factory.mktemp("unwinding") / "unwinding"
    subprocess.run(["g++", SOURCES / "unwinding.cpp", "-lOpenCL", "-o", path], check=True)
    return path


@pytest.fixture(scope="module")
def other_driver(tmp_path_factory):
    path = tmp_path_factory.mktemp("vendor") / "libvendor.so"
    command = ["gcc", "-O2", "-s", "-shared", "-fPIC", SOURCES / "vendor.c", "-o", path]
    subprocess.run(command, check=True)
    return path


@pytest.fixture
def vendors(other_driver, tmp_path):
    """vendors(pocl=...) gives the environment in which a loader finds the other driver."""

    def install(pocl=False):
        (tmp_path / "other.icd").write_text(f"{other_driver}\n")
        if pocl:
            shutil.copy("/etc/OpenCL/vendors/pocl.icd", tmp_path)
        return {"OCL_ICD_VENDORS": f"{tmp_path}/"}

    return install


@pytest.fixture(params=["ocl-icd", "khronos"])
def loader(request):
    if request.param == "khronos":
        return runtime("opencl-loader") / "targets/x86_64-linux/lib/libOpenCL.so.1"
    return SYSTEM_LOADER


@contextlib.contextmanager
def started(program, *scenarios, **env):
    with Target([program], env=pocl_environment() | env) as target:
        target.expect("ready")
        for scenario in scenarios:
            target.ask(scenario)
        yield target


def trace(program, *scenarios, before=("start",), **env):
    with started(program, *before, **env) as target, record("-p", target.pid) as recording:
        for scenario in scenarios:
            target.ask(scenario)
    return recording


def launch(program, *scenarios, **env):
    with record("--", program, env=pocl_environment() | env) as recording:
        recording.expect("ready")
        for scenario in scenarios:
            recording.ask(scenario)
        recording.process.stdin.close()
        recording.wait()
    return recording


def expect_counts(recording, inferred=(), **expected):
    """Counts that are not named must be 0."""
    counts = {name: recording.summary[f"total_{name}"] for name in COUNTS}
    assert counts == dict.fromkeys(COUNTS, 0) | expected
    for name in COUNTS:
        assert recording.coverage(f"total_{name}") == ("inferred" if name in inferred else "exact")
    assert recording.summary["segment_alloc_free_balanced"]


def kernels(recording):
    return {
        row["name"]: (row["count"], row["timed"], row["guessed"])
        for row in recording.report["kernels"]
    }


def copies(recording):
    return {
        row["direction"]: (row["count"], row["bytes"], row["unsized"])
        for row in recording.report["copies"]
    }


def test_each_entry_point_is_probed_or_ruled_out(loader):
    header = Path("/usr/include/CL/cl.h").read_text()
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", loader], text=True)
    declared = set(re.findall(r"^(cl[A-Z]\w+)\(", header, re.MULTILINE))
    names = declared | set(re.findall(r" T (cl\w+)", symbols))
    assert len(declared) > 100

    patterns = set()
    for probe in builtin_pack("opencl")["probes"]:
        if probe.get("modules") != "libpocl.so*" and probe["event"] != "library":
            symbol = probe["symbol"]
            patterns.update([symbol] if isinstance(symbol, str) else symbol)
    for name in names:
        probed = any(fnmatchcase(name, pattern) for pattern in patterns)
        assert probed != any(re.fullmatch(rule, name) for rule in UNPROBED.values()), name
    for pattern in patterns:
        assert any(fnmatchcase(name, pattern) for name in names) or pattern.endswith("KHR"), pattern

    listing = run("probes", "-v", loader)
    assert listing.status == 0 and "clEnqueueNDRangeKernel" in listing.stdout
    assert "cannot" not in listing.stdout and "unseen" not in listing.stdout


def test_wait_lists_are_where_the_header_has_them():
    header = re.sub(r"\(CL_CALLBACK[^)]*\)\([^)]*\)", "", Path("/usr/include/CL/cl.h").read_text())
    places = {
        name: parameters.partition("num_events_in_wait_list")[0].count(",")
        for name, parameters in re.findall(r"^(clEnqueue\w+)\(([^)]*)\)", header, re.MULTILINE)
        if "num_events_in_wait_list" in parameters
    }
    assert len(places) > 25
    probes = builtin_pack("opencl")["probes"]
    for name, place in places.items():
        [probe] = [
            probe
            for probe in probes
            if "stream" in probe and f'"{name}"' in json.dumps(probe["symbol"])
        ]
        assert probe["waits_for"] == f"list(arg{place + 1}, arg{place})", name
        assert probe["handle"] == f"after([arg{place + 2}])", name


def test_an_in_order_queue(program, loader, tmp_path):
    shutil.copy("/etc/OpenCL/vendors/pocl.icd", tmp_path)
    recording = trace(program, "in_order", LD_PRELOAD=loader, OCL_ICD_VENDORS=f"{tmp_path}/")
    items = 6 * ROUNDS
    expect_counts(recording, enqueue_begins=items, enqueue_ends=items, host_syncs=ROUNDS + 1)
    assert kernels(recording) == {"touch": (2 * ROUNDS, 2 * ROUNDS, False)}
    assert copies(recording) == {
        "h2d": (ROUNDS, 1000 * ROUNDS, 0),
        "d2d": (ROUNDS, 200 * ROUNDS, 0),
        "d2h": (ROUNDS, 30 * ROUNDS, 0),
    }


def test_a_launched_command_is_whole_from_its_first_call(program, loader, vendors):
    recording = launch(program, "start", "in_order", LD_PRELOAD=loader, **vendors(pocl=True))
    items = 2 + 6 * ROUNDS
    expect_counts(
        recording,
        enqueue_begins=items,
        enqueue_ends=items,
        host_syncs=1 + ROUNDS + 1,
        segment_allocations=2,
    )


def trace_with_loader_named(program, path):
    return trace(program, "in_order", LD_PRELOAD=shutil.copy(SYSTEM_LOADER, path))


def test_a_loader_that_a_wheel_has_renamed(program, tmp_path):
    recording = trace_with_loader_named(program, tmp_path / "libOpenCL-a5a9c2e2.so.1.0.0")
    items = 6 * ROUNDS
    expect_counts(recording, enqueue_begins=items, enqueue_ends=items, host_syncs=ROUNDS + 1)


def test_without_a_known_loader_only_what_ran_is_seen(program, tmp_path):
    recording = trace_with_loader_named(program, tmp_path / "libunknown.so")
    for name in COUNTS:
        coverage = recording.report["coverage"][f"total_{name}"]
        assert coverage["status"] == "unavailable"
        assert re.fullmatch(r"the function cl\w+ was not found", coverage["reason"])
    assert copies(recording) == dict.fromkeys(("h2d", "d2d", "d2h"), (ROUNDS, 0, ROUNDS))
    assert re.search(rf"host to device +{ROUNDS} +n/a", recording.text)


def test_an_out_of_order_queue_ends_only_what_ran(program):
    recording = trace(program, "out_of_order")
    expect_counts(recording, enqueue_begins=3, enqueue_ends=2, host_syncs=1)
    assert kernels(recording) == {"touch": (1, 0, True)}


def test_only_events_of_another_queue_are_waits(program):
    recording = trace(program, "wait_lists")
    items = 4 * ROUNDS
    expect_counts(
        recording, enqueue_begins=items, enqueue_ends=items, host_syncs=ROUNDS, waits=3 * ROUNDS
    )
    streams = sorted((row["begins"], row["waits"]) for row in recording.report["streams"])
    assert streams == [(2 * ROUNDS, ROUNDS), (2 * ROUNDS, 2 * ROUNDS)]


def test_only_callbacks_that_fire_count(program):
    recording = trace(program, "callbacks")
    expect_counts(
        recording,
        ["notifications"],
        enqueue_begins=2,
        enqueue_ends=1,
        host_syncs=1,
        notifications=4,
    )


def test_a_callback_may_enqueue(program):
    recording = trace(program, "chained")
    expect_counts(
        recording,
        ["notifications"],
        enqueue_begins=1,
        enqueue_ends=1,
        host_syncs=1,
        notifications=1,
    )


def unwind(unwinding, how, launched=True, **env):
    """The program's status is 0 only if it has unwound as it does untraced."""
    env = pocl_environment() | env
    if launched:
        with record("--", unwinding, how, env=env) as recording:
            recording.send("")
            recording.wait()
        return recording
    with Target([unwinding, how], env=env) as target:
        target.expect("ready")
        with record("-p", target.pid) as recording:
            target.send("")
            assert target.wait() == 0
    return recording


def test_a_callback_may_throw_through_the_call_that_runs_it(unwinding):
    recording = unwind(unwinding, "throw")
    expect_counts(
        recording, ["notifications"], notifications=2, segment_allocations=1, segment_frees=1
    )


@pytest.mark.parametrize("launched", [False, True])
def test_a_native_kernel_may_throw_through_its_enqueue(unwinding, launched):
    recording = unwind(unwinding, "kernel", launched, POCL_DEVICES="basic")
    expect_counts(recording, enqueue_begins=1)
    assert [row["count"] for row in recording.report["kernels"]] == [1]


def test_a_thread_that_is_cancelled_in_a_wait_runs_its_destructors(unwinding):
    expect_counts(unwind(unwinding, "cancel"))


def test_the_last_release_frees(program):
    recording = trace(program, "references")
    expect_counts(recording, segment_allocations=4, segment_frees=1)
    assert recording.summary["segment_pairing"]["freed_pre_window"] == 0
    live = {row["memory"]: row["live_bytes"] for row in recording.report["memory"]}
    assert live == {"device": 200 + 4, "pinned": 30}


def test_a_view_keeps_its_buffer(program):
    recording = trace(program, "views")
    expect_counts(recording, segment_allocations=4, segment_frees=2)
    assert recording.summary["segment_pairing"]["live_at_end_bytes"] == 4096 + 8192


def test_images_have_the_size_of_their_pixels(program):
    recording = trace(program, "images")
    expect_counts(recording, segment_allocations=8)
    size = 4 * 7 * (1 + 2 + 5 + 5 * 2 + 5 * 3) + 8 * 7 * 5 + 4 * 11 * 13 + 8 * 2 * 3 * 5
    assert recording.summary["segment_pairing"]["live_at_end_bytes"] == size


def test_shared_virtual_memory(program):
    recording = trace(program, "shared_memory")
    expect_counts(
        recording,
        # PoCL makes no command of a map that needs none.
        ["enqueue_ends"],
        enqueue_begins=5,
        enqueue_ends=5,
        host_syncs=2,
        segment_allocations=3,
        segment_frees=3,
    )
    assert copies(recording) == {"unknown": (1, 100, 0)}


def test_rectangles_images_and_maps(program):
    recording = trace(program, "shapes_and_maps")
    expect_counts(
        recording, enqueue_begins=12, enqueue_ends=12, host_syncs=4, segment_allocations=1
    )
    assert copies(recording) == dict.fromkeys(("h2d", "d2d", "d2h"), (2, 5 * 3 * 2, 1))


def test_failed_calls_count_as_nothing(program):
    recording = trace(program, "failures")
    expect_counts(recording)
    assert not kernels(recording) and not copies(recording)


def test_attaching_with_work_in_flight(program):
    recording = trace(program, "resume", before=("start", "hold"))
    expect_counts(
        recording,
        ["segment_frees"],
        enqueue_begins=1,
        enqueue_ends=1,
        host_syncs=1,
        segment_frees=1,
    )
    assert recording.summary["segment_pairing"]["freed_pre_window"] == 1
    found = kernels(recording)
    assert found.pop("touch") == (1, 1, True)
    assert list(found.values()) == [(3, 3, False)]


def test_times_are_those_of_the_profiling_counters(program):
    # A thread that is preempted between a probe and PoCL's own clock spoils a try.
    for _ in attempts("the times agree with PoCL's"):
        with started(program, "start") as target, record("-p", target.pid) as recording:
            truth = json.loads(target.ask("timed"))
        errors = []
        for name, commands in (("kernel_ns", ROUNDS), ("memcpy_ns", 2 * ROUNDS)):
            assert recording.coverage(f"total_{name}") == "exact"
            error = abs(recording.summary[f"total_{name}"] - truth[name])
            errors.append(error / slack_of_timing(truth[name], commands))
            print(name, recording.summary[f"total_{name}"], "against", truth[name])
        if max(errors) <= 1:
            break


@pytest.mark.parametrize(
    ("before", "status"), [("find_platforms", "unavailable"), ("start", "partial")]
)
def test_another_vendor_has_counts_but_no_kernel_time(program, loader, vendors, before, status):
    env = vendors(pocl=before == "start") | {"LD_PRELOAD": loader}
    recording = trace(program, "other_vendor", before=[before], **env)
    expect_counts(
        recording, ["enqueue_ends"], enqueue_begins=ROUNDS, enqueue_ends=ROUNDS, host_syncs=1
    )
    assert recording.summary["total_kernel_ns"] == 0
    # An entry, a jump and an exit, and no probe of a wrong guess.
    assert recording.report["quality"]["events"] == 3 * (ROUNDS + 1)
    assert recording.coverage("total_kernel_ns") == status
    assert "device" in recording.report["coverage"]["total_kernel_ns"]["reason"]


@pytest.mark.parametrize("launched", [False, True])
def test_pipes_and_polling_on_another_vendor(program, vendors, launched):
    if launched:
        recording = launch(program, "find_platforms", "other_vendor_polls", **vendors())
    else:
        recording = trace(program, "other_vendor_polls", before=["find_platforms"], **vendors())
    expect_counts(
        recording, ["enqueue_ends"], enqueue_begins=3, enqueue_ends=2, segment_allocations=1
    )
    assert recording.summary["segment_pairing"]["live_at_end_bytes"] == 12 * 100


def test_a_busy_program_shows_no_double_free(program):
    with started(program, "start", "busy") as target:
        frees = []
        for _ in attempts("four captures are done, and have seen a free"):
            with record("-d", "100ms", "-p", target.pid) as recording:
                recording.wait()
            assert recording.summary["segment_alloc_free_balanced"]
            # It does wait after each write, which another rule may say.
            assert {found["kind"] for found in recording.findings} <= {"blocking_syncs"}
            # Each of the two threads holds at most one block.
            assert recording.summary["segment_pairing"]["live_at_end_allocs"] <= 2
            frees.append(recording.summary["total_segment_frees"])
            if len(frees) >= 4 and any(frees):
                break
        target.ask("failures")


def test_clpeak():
    """Its latency test makes two buffers, warms up with two launches and a finish, and then
    launches and finishes 20,000 times."""
    command = ["clpeak", "--kernel-latency"]
    with record("--", *command, env=pocl_environment()) as recording:
        recording.wait()
    expect_counts(
        recording,
        enqueue_begins=20_002,
        enqueue_ends=20_002,
        host_syncs=20_001,
        segment_allocations=2,
        segment_frees=2,
    )
    assert kernels(recording) == {"global_bandwidth_v1_local_offset": (20_002, 20_002, False)}


def timeline_of(program, folder, scenario, **env):
    with (
        started(program, "start", **env) as target,
        record("-p", target.pid, "-o", folder / "run.ttap"),
    ):
        target.ask(scenario)
    return Timeline.of(folder / "run.ttap")


def test_the_timeline_has_an_arrow_from_each_launch_to_its_run(program, tmp_path):
    timeline = timeline_of(program, tmp_path, "wait_lists")
    assert timeline.counts("sync") == {"sync": ROUNDS}
    blocked = run("report", tmp_path / "run.ttap", "--folded", "-", "--folded-by", "blocked").stdout
    assert blocked.endswith(f";(outside ops) {sum(each.dur for each in timeline.having('sync'))}\n")
    assert Counter((launch.name, ran.name) for launch, ran in timeline.arrows) == {
        ("launch touch", "touch"): 3 * ROUNDS,
        ("copy d2h", "copy d2h"): ROUNDS,
    }
    assert len({launch.id for launch, _ in timeline.arrows}) == 4 * ROUNDS
    tracks = Counter(ran.tid for _, ran in timeline.arrows)
    assert list(tracks.values()) == [2 * ROUNDS, 2 * ROUNDS]
    for tid in tracks:
        # The queues are in order, so no two arrows of one may cross.
        pairs = sorted((launch.ts, ran.ts) for launch, ran in timeline.arrows if ran.tid == tid)
        assert [ran for _, ran in pairs] == sorted(ran for _, ran in pairs)
    for launch, ran in timeline.arrows:
        assert launch.args["on"] == ran.track and launch.ts < ran.ts


def test_the_timeline_shows_no_run_that_was_not_timed(program, vendors, tmp_path):
    timeline = timeline_of(program, tmp_path, "other_vendor", **vendors(pocl=True))
    assert len(timeline.having("enqueue")) == ROUNDS
    assert not timeline.having("device") and not timeline.arrows
