# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Device timing through the collector, against the log of the mock driver."""

import ast
import contextlib
import json
import os
import shutil
import signal
import sys
from collections import Counter
from pathlib import Path

import pytest

from harness import (
    AS_NOBODY,
    NOBODY,
    TENSORTAP,
    TRACEFS,
    TRACING,
    Target,
    Tensortap,
    record,
    require_root,
    run,
    suspended,
)
from mocks import CUDA_HOME, HERE, build_libcuda, compile_c, cuda_flags
from perfetto import Timeline
from procfs import only_child
from runtimes import runtime

COLLECTOR = TENSORTAP.with_name("libtensortap-collector.so")
WORKLOAD = [sys.executable, HERE / "collector_workload.py"]
CUPTI = "libcupti.so.13"


@pytest.fixture(scope="module")
def libraries(tmp_path_factory):
    """The environment in which the mocks are found."""
    folder = tmp_path_factory.mktemp("cupti")
    libcuda = build_libcuda(folder)
    flags = [*cuda_flags(), "-isystem", CUDA_HOME / "extras/CUPTI/include", "-shared", "-fPIC"]
    compile_c(folder / CUPTI, *flags, f"-Wl,-soname,{CUPTI}", HERE / "cuda/libcupti.c", libcuda)
    return {"LD_LIBRARY_PATH": folder, "TENSORTAP_CUPTI": CUPTI}


@pytest.fixture
def server(libraries):
    """A process that was started with the collector, and has done work that nobody traced."""
    with Target(WORKLOAD, env=libraries | {"CUDA_INJECTION64_PATH": COLLECTOR}) as target:
        target.ask("start(), work(3)")
        target.ask("log")
        yield target


def work(target, rounds):
    """Returns what the device ran."""
    target.ask(f"work({rounds})")
    return [entry for entry in ast.literal_eval(target.ask("log")) if entry["what"] == "run"]


def assert_equals_log(recording, runs, rounds):
    def total(key, **wanted):
        return sum(entry[key] for entry in runs if wanted.items() <= entry.items())

    report = recording.report
    assert recording.coverage("total_kernel_ns") == recording.coverage("total_memcpy_ns") == "exact"
    assert recording.summary["total_kernel_ns"] == total("ns", work="kernel") > 0
    assert recording.summary["total_memcpy_ns"] == total("ns", work="copy") > 0
    assert {
        row["name"].partition("(")[0]: (row["count"], row["total_ns"]) for row in report["kernels"]
    } == {
        "gemm": (2 * rounds, total("ns", name="_Z4gemmPfi")),
        "softmax": (rounds, total("ns", name="softmax")),
    }
    assert {
        row["direction"]: (row["count"], row["bytes"], row["total_ns"]) for row in report["copies"]
    } == {
        "h2d": (rounds, 4096 * rounds, total("ns", direction="h2d")),
        "d2h": (2 * rounds, 68 * rounds, total("ns", direction="d2h")),
    }
    assert recording.summary["total_enqueue_begins"] == 4 * rounds


def assert_kernel_time(recording, status, reason):
    coverage = recording.report["coverage"]["total_kernel_ns"]
    assert coverage["status"] == status and reason in coverage["reason"], coverage


def test_a_launched_command_is_timed_from_its_first_kernel_to_its_exit(libraries):
    with record("--device-timing", "--", *WORKLOAD, env=libraries) as recording:
        recording.ask("start()")
        runs = work(recording, 5)
        recording.process.stdin.close()
        recording.wait()
    assert_equals_log(recording, runs, 5)


def test_a_native_program_gets_the_machines_cupti(libraries, tmp_path):
    folder = libraries["LD_LIBRARY_PATH"]
    source = HERE / "cuda/one_kernel.c"
    program = compile_c(tmp_path / "program", *cuda_flags(), source, folder / "libcuda.so.1")
    for setting, status in ({}, "exact"), ({"TENSORTAP_CUPTI": ""}, "unavailable"):
        env = {"LD_LIBRARY_PATH": folder} | setting
        with record("--device-timing", "--", program, env=env) as recording:
            recording.wait()
        assert recording.coverage("total_kernel_ns") == status
        assert (recording.summary["total_kernel_ns"] >= 300_000) == (status == "exact")


@contextlib.contextmanager
def saving(target, trace, pid=None):
    """No record is flushed meanwhile, so none can overtake the return of its call."""
    with record("-p", pid or target.pid, "-o", trace) as recording:
        target.ask("knob('stuck', 1)")
        yield recording
        target.ask("knob('stuck', 0)")


def arrows(timeline, tid):
    """For each arrow from a thread: which of its enqueues, to which run of which track."""
    enqueues = [each.id for each in timeline.having("enqueue") if each.tid == tid]
    tracks = {}
    for each in timeline.having("device"):
        tracks.setdefault(each.track, []).append(each.id)
    return sorted(
        (enqueues.index(launch.id), ran.track, tracks[ran.track].index(ran.id))
        for launch, ran in timeline.arrows
        if launch.tid == tid
    )


def raced_arrows(track, rounds):
    """A round is a copy, two kernels, and a graph of three nodes."""
    launches = [4 * turn + call for turn in range(rounds) for call in (0, 1, 2, 3, 3, 3)]
    return [(launch, track, ran) for ran, launch in enumerate(launches)]


def test_each_arrow_starts_at_the_call_that_enqueued_its_run(server, tmp_path):
    with saving(server, tmp_path / "run.ttap"):
        first, second = ast.literal_eval(server.ask("race(100)"))
    timeline = Timeline.of(tmp_path / "run.ttap")
    # The server has used two streams before.
    assert arrows(timeline, first) == raced_arrows("device 0 stream 3", 100)
    assert arrows(timeline, second) == raced_arrows("device 0 stream 4", 100)
    assert len(timeline.arrows) == 1200


def test_arrows_need_no_thread_ids_which_differ_in_a_container(libraries, tmp_path):
    require_root()
    command = ["unshare", "--pid", "--kill-child", *WORKLOAD]
    with Target(command, env=libraries | {"CUDA_INJECTION64_PATH": COLLECTOR}) as target:
        target.ask("start()")
        pid = only_child(target.pid)
        with saving(target, tmp_path / "run.ttap", pid):
            target.ask("race(10)")
    timeline = Timeline.of(tmp_path / "run.ttap")
    assert sorted(arrows(timeline, tid) for tid in {s.tid for s in timeline.having("enqueue")}) == [
        raced_arrows(f"device 0 stream {number}", 10) for number in (2, 3)
    ]


@pytest.mark.parametrize(
    ("knob", "left"),
    [("'refuses_callbacks', 1", 0), ("'id_step', 0", 0), ("'id_step', 1 << 24", 1)],
    ids=["refused", "all share an id", "each takes the place of the last"],
)
def test_a_run_whose_call_is_in_doubt_has_its_time_and_no_arrow(server, tmp_path, knob, left):
    server.ask(f"knob({knob})")
    with saving(server, tmp_path / "run.ttap") as recording:
        runs = work(server, 2)
    assert_equals_log(recording, runs, 2)
    timeline = json.loads(run("report", tmp_path / "run.ttap", "--timeline", "-").stdout)
    assert sum(event["ph"] == "s" for event in timeline["traceEvents"]) == left


def test_the_timeline_has_each_run_on_its_stream(server, tmp_path):
    with saving(server, tmp_path / "run.ttap"):
        runs = work(server, 5)
    timeline = Timeline.of(tmp_path / "run.ttap")
    names = {"_Z4gemmPfi": "gemm", "softmax": "softmax"}
    assert [(each.name, each.track, each.dur) for each in timeline.having("device")] == [
        (names.get(run["name"], f"copy {run['direction']}"), run["track"], run["ns"])
        for run in runs
    ]
    assert len({run["track"] for run in runs}) == 2
    assert timeline.counts("enqueue") == {
        "copy h2d": 5,
        "launch gemm": 5,
        "graph": 5,
        "copy d2h": 5,
    }
    assert timeline.counts("sync") == {"sync": 5}
    assert Counter((launch.name, ran.name) for launch, ran in timeline.arrows) == {
        ("copy h2d", "copy h2d"): 5,
        ("launch gemm", "gemm"): 5,
        ("graph", "softmax"): 5,
        ("graph", "gemm"): 5,
        ("graph", "copy d2h"): 5,
        ("copy d2h", "copy d2h"): 5,
    }


def test_a_server_is_left_alone_between_captures(server):
    assert server.ask("has_cupti()") == "False"
    for rounds in (4, 7):
        with record("-p", server.pid) as recording:
            assert server.ask("holds()") == "(True, True)"
            runs = work(server, rounds)
        assert server.ask("holds()") == "(False, False)"
        assert_equals_log(recording, runs, rounds)
        work(server, 2)


def test_a_capture_that_outlasts_several_flushes(server):
    with record("-p", server.pid) as recording:
        runs = work(server, 800)
    assert_equals_log(recording, runs, 800)


def test_only_work_inside_the_window_counts(server):
    """The first tensortap keeps the collector running, so the second gets older records too."""
    with record("-p", server.pid) as outer:
        before = work(server, 3)
        with record("-p", server.pid) as inner:
            runs = work(server, 2)
        after = work(server, 1)
    assert_equals_log(outer, before + runs + after, 6)
    kernels = [entry["ns"] for entry in runs if entry["work"] == "kernel"]
    assert inner.summary["total_kernel_ns"] == sum(kernels)
    assert_kernel_time(inner, "partial", "last records did not arrive")


def test_the_death_of_tensortap_releases_cupti(server):
    require_root()
    with Tensortap("record", "-p", server.pid) as tensortap:
        tensortap.await_stderr(TRACING)
        work(server, 2)
        server.ask("await_start()")
        assert server.ask("holds()") == "(True, True)"
        # The collector then finds all the probes gone at once.
        with suspended(server):
            tensortap.signal(signal.SIGKILL)
            tensortap.process.wait()
    server.ask("await_release()")
    with record("-p", server.pid) as recording:
        runs = work(server, 3)
    assert_equals_log(recording, runs, 3)


def test_a_collector_that_arrives_in_the_window_says_what_it_missed(libraries):
    with (
        Target(WORKLOAD, env=libraries | {"CUDA_INJECTION64_PATH": COLLECTOR}) as target,
        record("-p", target.pid) as recording,
    ):
        with suspended(recording):
            target.ask("start()")
        target.ask("await_start()")
        runs = work(target, 2)
    assert_kernel_time(recording, "partial", "collector had not started")
    kernels = [entry["ns"] for entry in runs if entry["work"] == "kernel"]
    assert recording.summary["total_kernel_ns"] == sum(kernels)


def test_a_program_gets_its_own_cupti_however_late_it_loads_it(libraries, tmp_path):
    """The machine has one of the same soname on its library path."""
    own = shutil.copy(libraries["LD_LIBRARY_PATH"] / CUPTI, tmp_path)
    env = {"LD_LIBRARY_PATH": libraries["LD_LIBRARY_PATH"], "CUDA_INJECTION64_PATH": COLLECTOR}
    with Target(WORKLOAD, env=env) as target:
        target.ask("start()")
        with record("-p", target.pid) as without:
            work(target, 1)
        with record("-p", target.pid) as recording:
            work(target, 1)
            assert target.ask("has_cupti()") == "False"
            target.ask(f"ctypes.CDLL({own!r}), await_start()")
            runs = work(target, 2)
        maps = Path(f"/proc/{target.pid}/maps").read_text()
    assert {word for word in maps.split() if word.endswith(CUPTI)} == {own}
    assert_kernel_time(without, "unavailable", "TENSORTAP_CUPTI")
    assert recording.coverage("total_kernel_ns") == "partial"
    assert any(
        "load what brings it" in row["reason"] for row in recording.report["blind_intervals"]
    )
    kernels = [entry["ns"] for entry in runs if entry["work"] == "kernel"]
    assert recording.summary["total_kernel_ns"] == sum(kernels)


SLOW_LOOK = """
#include <dlfcn.h>
#include <link.h>
#include <unistd.h>
volatile int looking;
static int linger(struct dl_phdr_info *module, size_t size, void *data)
{
    looking = 1;
    usleep(100000);
    looking = 0;
    return 1;
}
int dl_iterate_phdr(int (*each)(struct dl_phdr_info *, size_t, void *), void *data)
{
    __typeof__(dl_iterate_phdr) *real = dlsym(RTLD_NEXT, "dl_iterate_phdr");
    real(linger, NULL);
    return real(each, data);
}
"""


def test_a_child_forked_during_the_look_for_cupti_can_load_libraries(libraries, tmp_path):
    (tmp_path / "slow.c").write_text(SLOW_LOOK)
    slow = compile_c(tmp_path / "slow.so", "-shared", "-fPIC", tmp_path / "slow.c")
    env = {"CUDA_INJECTION64_PATH": COLLECTOR, "TENSORTAP_CUPTI": "", "LD_PRELOAD": slow}
    with Target(WORKLOAD, env=libraries | env) as target:
        target.ask("start()")
        with record("-p", target.pid, "--no-children"):
            assert target.ask("fork_during_look()") == "0"


def test_forked_children_have_no_collector_to_wait_for(server):
    server.ask("fork(stay=True)")
    with record("-p", server.pid) as recording:
        runs = work(server, 2)
    assert len(recording.report["processes"]) == 2
    assert_equals_log(recording, runs, 2)
    with record("-p", server.pid, "--no-children") as recording:
        assert server.ask("fork(stay=False)") == "0"
        runs = work(server, 2)
    assert_equals_log(recording, runs, 2)


def test_it_stands_aside_for_another_profiler(server):
    server.ask("cupti().mock_start_rival()")
    with record("-p", server.pid) as recording:
        work(server, 2)
    assert_kernel_time(recording, "unavailable", "another profiler holds")
    assert sum(row["count"] for row in recording.report["kernels"]) == 2
    assert server.ask("holds()") == "(True, True)"


def test_a_profiler_that_starts_later_is_noticed_and_left_running(server):
    with record("-p", server.pid) as recording:
        server.ask("cupti().mock_start_rival()")
        work(server, 2)
    assert_kernel_time(recording, "partial", "another profiler started")
    assert server.ask("holds()") == "(False, True)"


@pytest.mark.parametrize("version", [18, 140000])
def test_an_unknown_version_is_not_used(server, version):
    server.ask(f"knob('version', {version})")
    with record("-p", server.pid) as recording:
        assert server.ask("holds()") == "(False, False)"
    assert_kernel_time(recording, "unavailable", f"unknown version {version}")


def test_a_clock_that_counts_cycles_is_not_used(server):
    server.ask("knob('ticks_per_ns', 2)")
    with record("-p", server.pid) as recording:
        assert server.ask("holds()") == "(False, False)"
    assert_kernel_time(recording, "unavailable", "changed the clock")


def test_records_that_never_come_are_missed(server):
    with record("-p", server.pid) as recording:
        server.ask("knob('mute', 1), work(2)")
    assert_kernel_time(recording, "partial", "fewer kernels were reported")


def test_dropped_records_show(server):
    with record("-p", server.pid) as recording:
        server.ask("knob('drops', 1), work(1)")
    assert_kernel_time(recording, "partial", "dropped records")


def test_a_flush_that_hangs_holds_up_neither_tensortap_nor_the_exit(server):
    with record("-p", server.pid) as recording:
        server.ask("knob('stuck', 1), work(1)")
        server.process.stdin.close()
        assert server.wait() == 0
        recording.wait()
    assert_kernel_time(recording, "partial", "last records did not arrive")


def test_a_process_without_the_collector_makes_the_total_partial(server, libraries):
    with Target(WORKLOAD, env=libraries) as bare:
        bare.ask("start()")
        with record("-p", f"{server.pid},{bare.pid}") as recording:
            work(server, 1)
            work(bare, 1)
    assert_kernel_time(recording, "partial", "some kernels")


def test_the_real_driver_loads_it_harmlessly(open_folder):
    """Without a GPU, cuInit fails just as it does without the collector, and CUPTI refuses."""
    require_root()
    cuda_flags()
    libcuda = next(runtime("libcuda-595").rglob("libcuda.so.1"))
    shutil.copy(libcuda, open_folder)
    collector = shutil.copy(COLLECTOR, open_folder)
    script = (
        "import ctypes; print(ctypes.CDLL('libcuda.so.1').cuInit(0), flush=True);"
        "print('tensortap-collector' in open('/proc/self/maps').read(), flush=True); input()"
    )
    command = ["/usr/bin/python3", "-c", script]
    path = f"{open_folder}:{CUDA_HOME}/lib64:{CUDA_HOME}/extras/CUPTI/lib64"
    env = {"LD_LIBRARY_PATH": path, "CUDA_VISIBLE_DEVICES": "", "TENSORTAP_CUPTI": "libcupti.so"}
    with Target(command, env=env, **AS_NOBODY) as plain:
        status = plain.read()
    with Target(command, env=env | {"CUDA_INJECTION64_PATH": collector}, **AS_NOBODY) as target:
        assert [target.read(), target.read()] == [status, "True"]
        with record("-p", target.pid) as recording:
            assert "libcupti" in Path(f"/proc/{target.pid}/maps").read_text()
        target.send("")
        assert (target.wait(), target.stderr) == (0, "")
    assert_kernel_time(recording, "unavailable", "library refused")


def test_a_collector_is_switched_on_without_uprobe_multi(libraries):
    with record("--device-timing", "--", *WORKLOAD, env=libraries | TRACEFS) as recording:
        recording.ask("start()")
        runs = work(recording, 2)
        recording.process.stdin.close()
        recording.wait()
    kernels = [entry["ns"] for entry in runs if entry["work"] == "kernel"]
    assert recording.summary["total_kernel_ns"] == sum(kernels)


def test_a_budget_leaves_the_collector_off(server):
    with record("--max-overhead", "50%", "-p", server.pid) as recording:
        work(server, 2)
    assert recording.coverage("total_kernel_ns") == "unavailable"
    assert "stays off under --max-overhead" in recording.stderr
    assert recording.summary["total_enqueue_begins"] == 8


def test_the_option_says_what_it_lacks(libraries, open_folder):
    def refusal(program, **env):
        with Target([program, "record", "--device-timing", "--", "true"], env=env) as tensortap:
            assert tensortap.wait() == 1
        return tensortap.stderr

    require_root()
    attached = run("record", "--device-timing", "-p", os.getpid())
    assert attached.status == 2 and "needs -- COMMAND" in attached.stderr
    assert "names another tool" in refusal(TENSORTAP, CUDA_INJECTION64_PATH="libother.so")
    copy = shutil.copy(TENSORTAP, open_folder)
    assert "cupti.h" in refusal(copy)
    os.chmod(shutil.copy(COLLECTOR, open_folder), 0o600)
    assert "cannot read" in refusal(copy, SUDO_UID=NOBODY, SUDO_GID=NOBODY)
