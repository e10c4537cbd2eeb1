# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Runtimes that are loaded late, and workers that an idle parent forks or spawns."""

import shutil
import sys
from pathlib import Path

import pytest

from harness import Target, eventually, suspended
from idle import is_idle
from procfs import patched_files
from support import assert_exact, await_idle, by_pid, expected, figures, probe_pair, statuses, trace

# Evaluates each line, and answers with the result. So do its workers, which it relays to.
PARENT = """
import _ctypes, os, signal, subprocess, sys, time
from ctypes import CDLL

workers = {}

def work(rounds):
    for _ in range(rounds):
        runtime.rt_tensor_free(runtime.rt_tensor_alloc(8))

def fork():
    (its_input, requests), (answers, its_output) = os.pipe(), os.pipe()
    if not (pid := os.fork()):
        os.close(requests)
        serve(open(its_input), open(its_output, "w"))
    workers[pid] = open(requests, "w"), open(answers)
    return pid

def fork_without_end():
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    for count in range(10**9):
        if not os.fork():
            time.sleep(0.3)
            os._exit(0)
        time.sleep(0.003)
        if count == 200:
            print("forking", flush=True)

def spawn():
    worker = subprocess.Popen(sys.orig_argv, stdin=-1, stdout=-1, text=True)
    workers[worker.pid] = worker.stdin, worker.stdout
    return tell(worker.pid, "os.getpid()")

def tell(pid, line):
    print(line, file=workers[pid][0], flush=True)
    return workers[pid][1].readline().strip()

def serve(requests, answers):
    for line in requests:
        print(eval(line, globals()), file=answers, flush=True)
    os._exit(0)

serve(sys.stdin, sys.stdout)
"""


class Parent(Target):
    def __init__(self, library):
        super().__init__([sys.executable, "-c", PARENT])
        self.library = library
        self.load = f"(runtime := CDLL('{library}'))"

    def tell(self, pid, line):
        return self.ask(f"tell({pid}, {line!r})")


@pytest.fixture
def wide_pack(pack):
    return pack(*probe_pair("tensor"), {"symbol": "wide_*", "modules": "libwide.so", "event": "op"})


@pytest.fixture
def parent(workloads, tmp_path):
    with Parent(shutil.copy(workloads.plugin(1), tmp_path / "libmyrt.so")) as target:
        target.ask("0")
        yield target


@pytest.mark.quick
def test_a_runtime_loaded_after_the_attach_is_picked_up(parent, plugin_pack):
    with trace(parent, plugin_pack) as recording:
        await_idle(recording)
        with suspended(recording):
            parent.ask(f"{parent.load}, work(100)")
        await_idle(recording)
        parent.ask("work(7)")
    assert figures(recording.summary) == expected(7, 7)
    assert statuses(recording) == ["partial"] * 3
    (blind,) = recording.report["blind_intervals"]
    assert blind["pid"] == parent.pid and "libmyrt.so" in blind["reason"]


@pytest.mark.quick
def test_workers_with_the_same_addresses_are_paired_apart(parent, plugin_pack):
    parent.ask(parent.load)
    with trace(parent, plugin_pack) as recording:
        workers = [int(parent.ask(start)) for start in ("fork()", "fork()", "spawn()")]
        parent.tell(workers[2], parent.load)
        await_idle(recording)
        blocks = [parent.tell(pid, "runtime.rt_tensor_alloc(8)") for pid in workers]
        assert len(set(blocks)) == 1
        for rounds, pid in enumerate(workers):
            parent.tell(pid, f"runtime.rt_tensor_free({blocks[0]}), work({rounds})")
    assert figures(recording.summary) == expected(6, 6)
    assert {pid: figures(entry["summary"]) for pid, entry in by_pid(recording).items()} == {
        parent.pid: expected(0, 0)
    } | {pid: expected(count, count) for count, pid in enumerate(workers, 1)}


def test_a_forked_workers_allocators_do_not_wait_for_its_ops(parent, wide_pack, workloads):
    # On both sides of the runtime, in the order of addresses.
    second = shutil.copy(workloads.wide(), parent.library.parent)
    parent.ask(f"CDLL('{workloads.wide()}'), {parent.load}, CDLL('{second}')")
    with trace(parent, wide_pack) as recording:
        parent.ask("fork()")
        await_idle(recording)
    rows = sorted(recording.report["blind_intervals"], key=lambda row: row["end_ns"])
    assert [row["reason"].split()[0] for row in rows] == ["libmyrt.so", "libwide.so", "libwide.so"]


def test_forks_that_outrun_tensortap_do_not_keep_it_from_stopping(parent, wide_pack, workloads):
    parent.ask(f"CDLL('{workloads.wide()}'), {parent.load}")
    with trace(parent, wide_pack, "--no-children") as recording:
        assert parent.ask("work(3), fork_without_end()") == "forking"
    assert figures(recording.summary) == expected(3, 3)
    assert not patched_files(parent.pid)


@pytest.mark.quick
def test_without_children_the_workers_code_is_untouched(parent, plugin_pack):
    parent.ask(parent.load)
    with trace(parent, plugin_pack, "--no-children") as recording:
        workers = [int(parent.ask(start)) for start in ("fork()", "spawn()")]
        parent.tell(workers[1], parent.load)
        eventually(lambda: not any(map(patched_files, workers)), "the workers are unpatched")
        assert "libmyrt.so" in patched_files(parent.pid)
        for pid in workers:
            parent.tell(pid, "work(50)")
        parent.ask("work(3)")
    assert_exact(recording, expected(3, 3))
    assert list(by_pid(recording)) == [parent.pid]


@pytest.mark.quick
def test_a_spawned_worker_is_preattached_and_misses_nothing(parent, plugin_pack):
    parent.ask(parent.load)
    with trace(parent, plugin_pack) as recording:
        worker, idler = (int(parent.ask("spawn()")) for _ in range(2))
        await_idle(recording)
        with suspended(recording):
            parent.tell(worker, f"{parent.load}, work(40)")
        await_idle(recording)
    assert_exact(recording, expected(40, 40))
    assert not recording.report["blind_intervals"]
    assert by_pid(recording)[worker]["packs"] == ["myruntime"]
    assert not by_pid(recording).get(idler, {}).get("packs")


def test_a_worker_that_is_gone_before_any_scan_keeps_what_its_links_saw(parent, plugin_pack):
    parent.ask(parent.load)
    with trace(parent, plugin_pack) as recording:
        worker = int(parent.ask("spawn()"))
        await_idle(recording)
        with suspended(recording):
            parent.tell(worker, f"{parent.load}, work(40), os._exit(0)")
    assert figures(recording.summary) == expected(40, 40)
    assert statuses(recording) == ["partial"] * 3


def test_so_does_one_that_exits_during_a_scan(parent, wide_pack, workloads):
    """It has unloaded the runtime by then, and a wide library keeps the scan busy."""
    parent.ask(parent.load)
    with trace(parent, wide_pack) as recording:
        worker = int(parent.ask("spawn()"))
        await_idle(recording)
        with suspended(recording):
            parent.tell(worker, f"{parent.load}, work(40), _ctypes.dlclose(runtime._handle)")
            parent.tell(worker, f"CDLL('{workloads.wide()}')")
        children = Path(f"/proc/{recording.pid}/task/{recording.pid}/children")
        eventually(lambda: children.read_text() or is_idle(recording.pid), "it plans, or is done")
        parent.tell(worker, "os._exit(0)")
    assert figures(recording.summary) == expected(40, 40)


def test_a_preattached_link_does_not_reach_the_files_next_content(parent, plugin_pack, workloads):
    parent.ask(parent.load)
    with trace(parent, plugin_pack) as recording:
        worker = int(parent.ask("spawn()"))
        await_idle(recording)
        parent.ask("_ctypes.dlclose(runtime._handle)")
        await_idle(recording)
        shutil.copyfile(workloads.plugin(20), parent.library)
        await_idle(recording)
        with suspended(recording):
            parent.tell(worker, parent.load)
            assert "libmyrt.so" not in patched_files(worker)
            assert int(parent.tell(worker, "runtime.rt_checksum()")) == 20 * 0x01010101
    assert statuses(recording) == ["partial"] * 3
