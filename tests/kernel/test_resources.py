# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""What tracing uses up of a target that has little to spare: memory, CPU, descriptors, locks."""

import contextlib
import json
import os
import re
import resource
import signal
from mmap import PAGESIZE
from pathlib import Path

import pytest

from cgroups import move
from containers import CONTAINER
from harness import (
    TENSORTAP,
    TRACING,
    Target,
    Tensortap,
    check_report,
    eventually,
    record,
    require_root,
)
from procfs import copied_pages, patched_files, state, status_bytes
from support import (
    Driver,
    alloc_probe,
    assert_exact,
    by_pid,
    expected,
    figures,
    probe_pair,
    statuses,
    trace,
)
from workloads import SPARSE_PAGES

MIB = 1 << 20
OPS_BYTES = SPARSE_PAGES * PAGESIZE
SPARSE_OPS = {"symbol": "wide_*", "modules": "libsparse.so", "event": "op", "name": "$1"}
NO_ROOM = "a tenth of the memory that is left in the cgroup"


@pytest.fixture
def sparse_pack(pack):
    return pack(*probe_pair("tensor"), SPARSE_OPS)


@pytest.fixture
def start(workloads):
    """start(COUNT, CGROUP) gives workers whose ops take OPS_BYTES each to probe."""
    with contextlib.ExitStack() as stack:

        def start_workers(count, folder=None):
            workers = [stack.enter_context(Driver(workloads.driver())) for _ in range(count)]
            for worker in workers:
                worker.ask(f"dlopen {workloads.sparse()}")
                if folder:
                    move(worker, folder)
            return workers

        yield start_workers


def fill(worker, size):
    block = worker.call("malloc", size)
    worker.call("memset", block, 1, size)
    return block


def taken_by_probes(pid):
    lines = [line.split() for line in Path(f"/proc/{pid}/maps").read_text().splitlines()]
    code = [words[0].split("-") for words in lines if "x" in words[1] and words[4] != "0"]
    return PAGESIZE * sum(len(copied_pages(pid, int(a, 16), int(b, 16))) for a, b in code)


def has_ops(pid):
    return "libsparse.so" in patched_files(pid)


def trace_all(workers, pack, *options):
    return record("--pack", pack, *options, "-p", ",".join(str(each.pid) for each in workers))


def op_coverage(recording):
    return recording.report["coverage"]["total_op_self_ns"]


@pytest.mark.guest
def test_workers_near_a_limit_above_them_all_live(hierarchy, start, sparse_pack):
    limit = 48 * MIB
    outer = hierarchy.make(limit=limit)
    workers = start(10, hierarchy.make(outer / "unlimited"))
    fill(workers[0], limit * 85 // 100)
    room = limit - hierarchy.usage(outer)
    assert room < len(workers) * OPS_BYTES
    with trace_all(workers, sparse_pack) as recording:
        for worker in workers:
            worker.work("step", 2)
        assert sum(taken_by_probes(worker.pid) for worker in workers) <= room / 10
    assert hierarchy.oom_kills(outer) == 0
    assert_exact(recording, expected(20, 20))
    assert op_coverage(recording)["status"] == "unavailable"
    assert f"{NO_ROOM} /{outer.name}" in op_coverage(recording)["reason"]
    assert NO_ROOM in recording.stderr


@pytest.mark.guest
def test_the_busiest_worker_gets_the_ops_that_fit(hierarchy, start, sparse_pack):
    workers = start(4, hierarchy.make(limit=24 * MIB))
    workers[2].ask("busy-start")
    with trace_all(workers, sparse_pack) as recording:
        workers[2].ask("busy-stop")
        assert [has_ops(worker.pid) for worker in workers] == [False, False, True, False]
        for worker in workers:
            worker.call("wide_7")
    assert recording.op_counts == {"7": 1}
    assert op_coverage(recording)["status"] == "partial"
    assert NO_ROOM in op_coverage(recording)["reason"]


@pytest.mark.guest
def test_a_forked_worker_that_does_not_fit_is_rid_of_its_parents_ops(hierarchy, start, sparse_pack):
    (parent,) = start(1, hierarchy.make(limit=24 * MIB))
    with trace(parent, sparse_pack) as recording:
        child = int(parent.ask("fork"))
        eventually(lambda: not has_ops(child), "the child has no breakpoints of ops")
        assert has_ops(parent.pid)
        eventually(lambda: taken_by_probes(child) < OPS_BYTES / 10, "it has no copies of them")
        parent.work("child", 3)
        assert parent.ask("exit 0") == "0"
    assert figures(by_pid(recording)[child]["summary"]) == expected(3, 3)
    assert any(NO_ROOM in gap["reason"] for gap in recording.report["gaps"])


@pytest.mark.guest
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_workers_that_share_their_parents_breakpoints_survive_the_detach(
    hierarchy, start, sparse_pack, ending
):
    limit, count = 24 * MIB, 20
    folder = hierarchy.make(limit=limit)
    (parent,) = start(1, folder)
    with Tensortap("record", "--pack", sparse_pack, "-p", parent.pid) as tensortap:
        tensortap.await_stderr(TRACING)
        assert has_ops(parent.pid)
        tensortap.signal(signal.SIGSTOP)
        children = [int(parent.ask("fork")) for _ in range(count)]
        fill(parent, limit - hierarchy.usage(folder) - 4 * MIB)
        tensortap.signal(ending)
        tensortap.signal(signal.SIGCONT)
        tensortap.wait()
    assert hierarchy.oom_kills(folder) == 0
    assert not any(map(has_ops, children))


@pytest.mark.guest
def test_a_cgroup_that_no_mount_shows_is_taken_to_have_little_left(hierarchy, workloads, pack):
    script = f"""
        echo $$ >{hierarchy.make()}/cgroup.procs && umount {hierarchy.point}
        for worker in 1 2 3 4 5 6 7 8; do
            sleep 600 | {workloads.driver()} 'dlopen {workloads.sparse()}' &
        done | {{ head -8 && "$@" -n driver; }}
    """
    command = [*CONTAINER, "sh", "-c", script, "-", TENSORTAP, "record", "--pack", pack(SPARSE_OPS)]
    with Target(command) as tensortap:
        tensortap.await_stderr(TRACING)
    assert "no mount shows" in tensortap.stderr


@pytest.mark.guest
def test_probes_come_out_as_the_room_shrinks_and_return_with_it(hierarchy, start, pack):
    limit = 32 * MIB
    folder = hierarchy.make(limit=limit)
    (worker,) = start(1, folder)
    named = {"symbol": "rt_run_op", "event": "op", "name": "str(arg0)"}
    with trace(worker, pack(*probe_pair("tensor"), SPARSE_OPS, named)) as recording:
        worker.call("wide_1")
        with worker.op("cut off"):
            block = fill(worker, limit - 8 * MIB)
            eventually(lambda: not has_ops(worker.pid), "the ops are out")
        worker.call("wide_2")
        worker.work("unseen", 5)
        worker.call("free", block)
        recording.await_stderr("tensortap: warning: there is room again")
        worker.call("wide_3")
    assert hierarchy.oom_kills(folder) == 0
    assert recording.op_counts == {"1": 1, "3": 1}
    assert_exact(recording, expected(5, 5))
    assert op_coverage(recording)["status"] == "partial"
    assert not recording.findings


@pytest.mark.guest
def test_a_process_with_no_room_at_all_is_left_alone(hierarchy, start, pack):
    frees = {"symbol": "wide_*", "modules": "libsparse.so", "event": "free", "tier": "request"}
    (worker,) = start(1, hierarchy.make(limit=4 * MIB))
    with trace(worker, pack(*probe_pair("tensor"), frees | {"id": "arg0"})) as recording:
        eventually(lambda: not {"libmyrt.so", "libsparse.so"} & patched_files(worker.pid), "it is")
        worker.work("step", 5)
    assert "exact" not in statuses(recording)
    assert NO_ROOM in recording.report["coverage"]["total_frees"]["reason"]


@pytest.mark.guest
def test_tensortap_does_not_start_in_a_cgroup_that_has_no_room_for_it(hierarchy, start):
    folder = hierarchy.make(limit=48 * MIB)
    (worker,) = start(1, folder)
    fill(worker, 32 * MIB)
    script = f'echo $$ >{folder}/cgroup.procs && exec "$@"'
    command = ["sh", "-c", script, "-", TENSORTAP, "record", "-d", "1s", "-p", worker.pid]
    with Target(command) as refused:
        assert refused.wait() == 1
    assert "MiB of memory" in refused.stderr and "another cgroup" in refused.stderr
    assert hierarchy.oom_kills(folder) == 0


def reader_allowances(pid):
    """How much more data each of the confined children may have."""
    found = []
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        for child in map(int, listing.read_text().split()):
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                limits = Path(f"/proc/{child}/limits").read_text()
                if most := re.search(r"Max data size +(\d+)", limits):
                    found.append(int(most[1]) - status_bytes(child, "VmData"))
    return found


@pytest.mark.guest
def test_the_readers_of_symbols_cannot_fill_the_targets_cgroup(hierarchy, start):
    limit = 160 * MIB
    folder = hierarchy.make(limit=limit)
    (worker,) = start(1, folder)
    script = f'echo $$ >{folder}/cgroup.procs && exec "$@"'
    command = ["sh", "-c", script, "-", TENSORTAP, "record", "--sample-only", "-p", worker.pid]
    with Target(command) as tensortap:
        tensortap.await_stderr(TRACING)
        eventually(lambda: reader_allowances(tensortap.pid), "a frame is being named")
        assert max(reader_allowances(tensortap.pid)) < limit / 3


@pytest.mark.guest
@pytest.mark.parametrize("options", [[], ["--last", "1h"]], ids=["all", "last"])
def test_tensortap_stops_growing_in_its_targets_cgroup(hierarchy, start, pack, tmp_path, options):
    limit, left, batch = 160 * MIB, 32 * MIB, 5000
    folder = hierarchy.make(limit=limit)
    if not hierarchy.legacy:
        (folder / "memory.oom.group").write_text("1")
    (worker,) = start(1, folder)
    leak = alloc_probe("wide_1", modules="libsparse.so", id="arg0", size=1)
    path = tmp_path / "report.json"
    script = f'echo $$ >{folder}/cgroup.procs && exec "$@"'
    command = ["sh", "-c", script, "-", TENSORTAP, "record", "--json", path, "-p", worker.pid]
    with Target([*command, "--pack", pack(leak, *probe_pair("tensor")), *options]) as tensortap:
        tensortap.await_stderr(TRACING)
        # Readers count as growth too, and the first of them take the most.
        eventually(lambda: reader_allowances(tensortap.pid), "a frame is being named")
        fill(worker, limit - left - hierarchy.anonymous_and_kernel(folder))
        for _ in range(5):
            worker.work("steady", 100)
            worker.pause(100_000)
        assert "libsparse.so" in patched_files(worker.pid)
        made = 0
        # A live block takes over 50 bytes.
        while "libsparse.so" in patched_files(worker.pid) and made < 2 * left // 50:
            worker.ask(f"each wide_1 {made + 1} {batch}")
            made += batch
        tensortap.signal(signal.SIGINT)
        assert tensortap.wait() == 1, tensortap.stderr
    assert hierarchy.oom_kills(folder) == 0
    assert f"in the cgroup /{folder.name}, which it shares" in tensortap.stderr
    report = json.loads(path.read_text())
    check_report(report)
    assert report["summary"]["total_frees"] == 500
    assert batch < report["summary"]["total_allocations"] <= 500 + made, tensortap.stderr


@pytest.mark.quick
def test_the_oom_killer_would_take_tensortap_and_not_its_command():
    ours = Path("/proc/self/oom_score_adj").read_text().strip()
    with record("--", "sh", "-c", "cat /proc/self/oom_score_adj; read line") as recording:
        recording.expect(ours)
        assert Path(f"/proc/{recording.pid}/oom_score_adj").read_text() == "1000\n"
        recording.send("")
        recording.wait()


@pytest.mark.quick
def test_the_target_gets_no_cpu_time_thread_or_descriptor_for_the_attach(start, sparse_pack):
    """So none of its quota, pids.max or RLIMIT_NOFILE is spent but on the hits themselves."""
    (worker,) = start(1)
    process = Path(f"/proc/{worker.pid}")

    def usage():
        ran = (process / "schedstat").read_text().split()[0]
        return ran, os.listdir(process / "task"), os.listdir(process / "fd")

    eventually(lambda: state(worker.pid) == "S", "it sleeps")
    before = usage()
    with trace(worker, sparse_pack):
        assert has_ops(worker.pid) and usage() == before
    assert usage() == before


@pytest.mark.quick
@pytest.mark.core
def test_a_target_at_its_own_limits_is_traced_and_unharmed(driver):
    require_root()
    checksum = driver.work("step", 5)
    mapped = status_bytes(driver.pid, "VmSize")
    for name, most in ("NOFILE", 0), ("NPROC", 0), ("SIGPENDING", 0), ("AS", mapped):
        resource.prlimit(driver.pid, getattr(resource, f"RLIMIT_{name}"), (most, most))
    with trace(driver) as recording:
        assert driver.work("step", 5) == checksum
    assert_exact(recording, expected(5, 5))


def test_ops_that_would_hold_the_kernels_locks_for_minutes_go_to_some_workers(workloads, pack):
    """The budget keeps out even those that are granted, so that the test is quick."""
    wide = {"symbol": "wide_*", "modules": "libwide.so", "event": "op", "name": "$1"}
    count, sites = 50, 2 * 4000
    with contextlib.ExitStack() as stack:
        workers = [stack.enter_context(Driver(workloads.driver())) for _ in range(count)]
        for worker in workers:
            worker.ask(f"dlopen {workloads.wide()}")
        with trace_all(workers, pack(wide), "--max-overhead", "0.1%") as recording:
            pass
    left_out = [gap for gap in recording.report["gaps"] if "so many processes" in gap["reason"]]
    assert count - len(left_out) == (1 << 24) // (count * sites)
