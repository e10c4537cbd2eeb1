# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Code and processes that come and go. Where tensortap has to be late, it is stopped."""

import contextlib
import os
import resource
import select
import shutil
import signal
import sys
import time
from unittest.mock import ANY

import pytest

from harness import TIMEOUT, Target, attempts, eventually, record, require_root, run, suspended
from procfs import is_stopped, patched_files, state
from support import EXAMPLE_PACK, assert_exact, by_pid, expected, statuses, trace

# Evaluates each line, and answers with the result.
SERVER = """
import _ctypes, ctypes, mmap, os, shutil, sys, threading
from ctypes import CDLL

def work(rounds, allocator, freer=None):
    for _ in range(rounds):
        (freer or allocator).rt_tensor_free(allocator.rt_tensor_alloc(8))

def unload(library):
    _ctypes.dlclose(library._handle)

def spawn(*command):
    return os.waitpid(os.posix_spawnp(command[0], command, os.environ), 0)[1]

def fork_idlers(count):
    reading, writing = os.pipe()
    for _ in range(count):
        if not os.fork():
            os.close(writing)
            os.read(reading, 1)
            os._exit(0)

def leave_main_thread():
    threading.Thread(target=serve).start()
    print(flush=True)
    CDLL(None).syscall(60, 0)

def serve():
    for line in sys.stdin:
        print(eval(line, globals()), flush=True)
    os._exit(0)

serve()
"""
SERVE = [sys.executable, "-c", SERVER]
# How long tensortap waits, after a signal, for its command to end.
GRACE_SECONDS = 2


@pytest.fixture
def plugins(workloads, tmp_path):
    return [shutil.copy(workloads.plugin(1), tmp_path / f"libmyrt.so.{n}") for n in (1, 2)]


@pytest.fixture
def server(plugins):
    """Has the first plugin loaded, as `first`."""
    with Target(SERVE) as target:
        target.ask(f"(first := CDLL('{plugins[0]}'))")
        yield target


def blind_reasons(recording):
    return " ".join(row["reason"] for row in recording.report["blind_intervals"])


def lose_main_thread(server):
    server.ask("leave_main_thread()")
    eventually(lambda: state(server.pid) == "Z", "the main thread has exited")


@pytest.mark.quick
@pytest.mark.parametrize("unloaded", [False, True])
def test_an_allocator_not_yet_probed_makes_no_double_free(server, plugins, plugin_pack, unloaded):
    with trace(server, plugin_pack) as recording, suspended(recording):
        server.ask("work(1, first)")
        server.ask(f"work(100, second := CDLL('{plugins[1]}'), first)")
        if unloaded:
            server.ask("unload(second)")
    assert recording.summary["total_frees"] == 101
    assert recording.summary["request_pairing"]["double_frees"] == 0
    assert statuses(recording) == ["partial"] * 3
    assert "libmyrt.so.2" in blind_reasons(recording)


def test_a_held_command_keeps_its_proof_across_a_dlopen(plugins, plugin_pack):
    with record("--pack", plugin_pack, "--", *SERVE) as recording:
        recording.ask(f"work(1, first := CDLL('{plugins[0]}'))")
        recording.send(f"CDLL('{plugins[1]}'), first.rt_tensor_free(4096), os._exit(0)")
        recording.wait()
    assert_exact(recording, expected(1, 2, double_frees=1))


@pytest.mark.quick
def test_a_library_rewritten_between_two_loads_is_planned_anew(workloads, plugins, plugin_pack):
    with record("--pack", plugin_pack, "--", *SERVE) as recording:
        for padding in (1, 1, 20, 1):
            recording.ask(f"shutil.copyfile('{workloads.plugin(padding)}', '{plugins[0]}')")
            recording.ask(f"work(10, library := CDLL('{plugins[0]}'))")
            assert int(recording.ask("library.rt_checksum()")) == padding * 0x01010101
            recording.ask("unload(library)")
        recording.send("os._exit(0)")
        recording.wait()
    assert_exact(recording, expected(40, 40))


@pytest.mark.core
@pytest.mark.parametrize("stopped", [False, True])
def test_a_library_rewritten_and_loaded_at_once_runs_its_new_code(
    server, workloads, plugins, plugin_pack, stopped
):
    with trace(server, plugin_pack) as recording:
        for padding in (20, 1, 20):
            eventually(lambda: "libmyrt.so.1" in patched_files(server.pid), "it is probed")
            server.ask(f"len(code := open('{workloads.plugin(padding)}', 'rb').read())")
            rewrite = f"unload(first), open('{plugins[0]}', 'wb', 0).write(code)"
            reload = f"({rewrite}, first := CDLL('{plugins[0]}'))[2].rt_checksum()"
            with suspended(recording) if stopped else contextlib.nullcontext():
                checksum = server.ask(reload)
                assert not is_stopped(recording.pid)
            assert int(checksum) == padding * 0x01010101


def test_a_library_rewritten_behind_a_late_tracer_is_reported(server, plugins, plugin_pack):
    with trace(server, plugin_pack) as recording, suspended(recording):
        server.ask(f"unload(first), shutil.copyfile('{plugins[1]}', '{plugins[0]}')")
        server.ask(f"CDLL('{plugins[0]}')")
    assert statuses(recording) == ["partial"] * 3


def test_a_child_whose_runtime_came_and_went_is_reported(server, plugin_pack, workloads):
    with trace(server, plugin_pack) as recording, suspended(recording):
        server.ask(f"spawn('{workloads.driver()}', 'call getpid', 'exit 0')")
        server.expect("0")
    assert statuses(recording) == ["partial"] * 3
    assert "libmyrt.so came and went" in blind_reasons(recording)


def test_a_runtime_mapped_without_the_linker_is_noticed(server, plugins, plugin_pack):
    with trace(server, plugin_pack) as recording:
        server.ask(f"(file := open('{plugins[1]}'))")
        server.ask("(code := mmap.mmap(file.fileno(), 0, mmap.MAP_PRIVATE, mmap.PROT_EXEC))")
    assert statuses(recording) == ["partial"] * 3
    assert "libmyrt.so.2" in blind_reasons(recording)


@pytest.mark.quick
def test_small_helpers_are_only_counted_and_degrade_nothing(server, plugin_pack):
    with trace(server, plugin_pack) as recording:
        server.ask("[spawn('true') for _ in range(20)], work(5, first)")
        with suspended(recording):
            server.ask("[spawn('true') for _ in range(20)]")
    assert_exact(recording, expected(5, 5))
    assert not recording.report["blind_intervals"]
    assert list(by_pid(recording)) == [server.pid]
    assert recording.report["unlisted_processes"] == 40


def test_without_perf_events_any_child_may_have_had_a_runtime(server, plugin_pack):
    with (
        trace(server, plugin_pack, env={"TENSORTAP_NO_PERF": 1}) as recording,
        suspended(recording),
    ):
        server.ask("spawn('true')")
    assert statuses(recording) == ["partial"] * 3
    assert "perf" in blind_reasons(recording)


@pytest.mark.quick
def test_a_main_thread_that_exits_makes_the_figures_partial(server, plugin_pack):
    with trace(server, plugin_pack, "--no-children") as recording:
        lose_main_thread(server)
        server.ask("work(5, first)")
    assert statuses(recording) == ["partial"] * 3
    assert "main thread" in recording.report["coverage"]["total_frees"]["reason"]


def test_a_main_thread_that_has_exited_is_named_once(server, plugins, plugin_pack):
    with Target(SERVE) as other:
        for target in (server, other):
            lose_main_thread(target)
        with trace(server, plugin_pack, "-p", other.pid) as recording:
            pass
    assert recording.stderr.count("main thread") == 1
    assert "no known runtime" not in recording.stderr
    assert "main thread" in recording.report["coverage"]["total_frees"]["reason"]


def test_threads_that_exit_together_degrade_nothing(server, plugin_pack):
    server.ask("threading.Thread(target=threading.Event().wait).start()")
    with trace(server, plugin_pack) as recording:
        server.send("work(5, first), os._exit(0)")
        recording.wait()
    assert_exact(recording, expected(5, 5))


@pytest.mark.core
def test_an_exec_from_a_thread_is_no_exit_of_the_main_thread(workloads):
    with record("--pack", EXAMPLE_PACK, "--", *SERVE) as recording:
        command = [str(workloads.driver()), "work step 5", "exit 0"]
        start = f"threading.Thread(target=os.execv, args=({command[0]!r}, {command})).start()"
        recording.send(start)
        recording.wait()
    assert "main thread" not in recording.stderr
    assert_exact(recording, expected(5, 5))


def limit_files(soft, hard):
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))}


def test_many_workers_fit_and_are_all_left_unpatched(server, plugin_pack):
    server.ask("fork_idlers(30)")
    with trace(server, plugin_pack, **limit_files(64, 4096)) as recording:
        server.ask("work(5, first)")
    assert_exact(recording, expected(5, 5))
    assert [entry["packs"] for entry in recording.report["processes"]] == [["myruntime"]] * 31
    assert not any(patched_files(pid) for pid in by_pid(recording))


def test_workers_beyond_the_descriptors_lower_the_coverage(server, plugin_pack):
    limit = 56 + os.cpu_count()
    with trace(server, plugin_pack, **limit_files(limit, limit)) as recording, suspended(recording):
        server.ask(f"fork_idlers({limit})")
    assert statuses(recording) == ["partial"] * 3
    assert recording.stderr.count("a child process cannot be traced") == 1


@pytest.mark.parametrize("spare", [0, 1, 2])
def test_a_library_is_probed_once_there_are_descriptors_again(server, plugins, plugin_pack, spare):
    with trace(server, plugin_pack) as recording:
        limits = resource.prlimit(recording.pid, resource.RLIMIT_NOFILE)
        taken = {int(name) for name in os.listdir(f"/proc/{recording.pid}/fd")}
        free = [fd for fd in range(len(taken) + spare + 1) if fd not in taken]
        resource.prlimit(recording.pid, resource.RLIMIT_NOFILE, (free[spare], limits[1]))
        server.ask(f"(second := CDLL('{plugins[1]}'))")
        recording.await_stderr("tensortap: warning:")
        resource.prlimit(recording.pid, resource.RLIMIT_NOFILE, limits)
        eventually(lambda: "libmyrt.so.2" in patched_files(server.pid), "it is probed")
    assert statuses(recording) == ["partial"] * 3


def test_a_command_gets_the_limit_that_tensortap_was_given():
    require_root()
    result = run("record", "--", "sh", "-c", "ulimit -Sn", **limit_files(100, 4096))
    assert result.stdout.startswith("100\n")


def test_an_ignored_sigchld_hides_no_failure():
    ignore = {"preexec_fn": lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN)}
    with record("--", "false", status=4, **ignore) as recording:
        recording.wait()
    assert recording.report["command"] == {"exit_status": 1}


def interrupt_both(recording, pid):
    """Does what Ctrl-C does. Returns how long the command took to die."""
    with open(os.pidfd_open(pid)) as command:
        began = time.monotonic()
        # In this order the command is certain to outlive the window.
        recording.signal(signal.SIGINT)
        eventually(lambda: not patched_files(pid), "the window has closed")
        os.kill(pid, signal.SIGINT)
        assert select.select([command], [], [], TIMEOUT)[0]
        return time.monotonic() - began


@pytest.mark.quick
def test_ctrl_c_reports_the_command_that_dies_of_it(workloads):
    options = {"status": ANY, "start_new_session": True}
    for _ in attempts("the command has died within the grace"):
        with record("--pack", EXAMPLE_PACK, "--", workloads.driver(), **options) as recording:
            seconds = interrupt_both(recording, int(recording.ask("call getpid")))
            recording.wait()
        if seconds < GRACE_SECONDS:
            break
    assert (recording.status, recording.report["command"]) == (4, {"signal": signal.SIGINT})
    assert "left running" not in recording.stderr
