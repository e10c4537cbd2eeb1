# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""A launched command waits for its probes, and otherwise behaves as it does untraced."""

import os
import shutil
import signal
import time
from pathlib import Path

import pytest

from harness import TRACING, Tensortap, attempts, eventually, record, require_root, suspended
from procfs import children, is_stopped, threads
from support import assert_exact, expected, probe_pair, statuses

UNDISTURBED = "0"


@pytest.fixture
def plugin(workloads, tmp_path):
    return shutil.copy(workloads.plugin(1), tmp_path / "libmyrt.so")


@pytest.fixture
def launch(workloads, pack):
    """The arguments that launch loader.cpp, with libwide.so as a runtime that is slow to link."""
    wide = {"symbol": "wide_*", "modules": "libwide.so", "event": "op", "name": "$1"}
    return ["--pack", pack(*probe_pair("tensor"), wide), "--", workloads.loader()]


def watchdog_of(tensortap):
    names = {Path(f"/proc/{pid}/comm").read_text(): pid for pid in children(tensortap.pid)}
    return names["tt-watchdog\n"]


def finish(recording):
    recording.process.stdin.close()
    recording.wait()


def is_held(pid, library, loader):
    """The main thread spins through a hold, and any other sleeps."""
    if loader == "main":
        return str(library) in Path(f"/proc/{pid}/maps").read_text()
    return any(is_stopped(thread) for thread in threads(pid))


def watch_for(condition, tensortap):
    """Spins until a moment that a sleep would miss, or until the command has answered."""
    for _ in attempts("the command is held, or answers"):
        if tensortap.stdout or condition():
            return
        tensortap.drain()


def stop_during_a_hold(tensortap, pid, library, loader):
    """Returns with tensortap stopped, at an instant at which the command was in a hold."""
    for _ in attempts("a hold is caught"):
        tensortap.send(f"1 {library}")
        watch_for(lambda: is_held(pid, library, loader), tensortap)
        if not tensortap.stdout:
            tensortap.signal(signal.SIGSTOP)
            return
        tensortap.expect(UNDISTURBED)
        library.touch()


@pytest.mark.quick
@pytest.mark.core
def test_no_wait_is_interrupted_and_nothing_is_missed(launch, plugin):
    with record(*launch) as recording:
        recording.read()
        assert recording.ask("20 libz.so.1") == UNDISTURBED
        assert recording.ask(f"20 {plugin}") == UNDISTURBED
        finish(recording)
    assert_exact(recording, expected(20, 20))
    assert not recording.report["blind_intervals"]


@pytest.mark.quick
def test_an_ignored_signal_wakes_nobody_during_a_hold(launch, workloads):
    library = workloads.wide()
    for _ in attempts("linking has taken less than the 5 s for which a thread may spin"):
        with record(*launch, "signals") as recording:
            recording.read()
            start = time.monotonic()
            assert recording.ask(f"1 {library}") == UNDISTURBED
            held = time.monotonic() - start
            finish(recording)
        if held < 5:
            break
    assert not recording.report["blind_intervals"]


def test_an_ignored_signal_wakes_nobody_when_a_load_meets_a_closing(launch, plugin):
    """An unloaded runtime's links are closed some 200 ms later, which takes about 100 ms."""
    with record(*launch, "signals") as recording:
        recording.read()
        for pause in range(200, 420, 10):
            assert recording.ask(f"1 {plugin}") == UNDISTURBED
            time.sleep(pause / 1000)
        finish(recording)


def test_a_runtime_that_was_unloaded_may_be_written_while_tensortap_is_stopped(launch, plugin):
    with record(*launch) as recording:
        recording.read()
        recording.ask(f"1 {plugin}")
        with suspended(recording):
            os.close(os.open(plugin, os.O_WRONLY | os.O_NONBLOCK))
        finish(recording)


@pytest.mark.quick
def test_a_stop_that_comes_during_an_exec_is_not_undone(workloads):
    def has_own_stop(pid):
        """A stop that is sent during the hold's stays pending until that is over."""
        return is_stopped(pid) and "ShdPnd:\t" + "0" * 16 in Path(f"/proc/{pid}/status").read_text()

    script = f"echo $$; read line; exec {workloads.static_driver()}"
    with record("--", "sh", "-c", script) as recording:
        pid = int(recording.read())
        recording.send("\ncall getpid")
        watch_for(lambda: is_stopped(pid), recording)
        os.kill(pid, signal.SIGSTOP)
        eventually(lambda: has_own_stop(pid), "the hold is over, and the command still stopped")
        os.kill(pid, signal.SIGCONT)
        recording.expect(str(pid))
        finish(recording)


def test_one_cpu_is_enough(launch, plugin):
    one_cpu = {min(os.sched_getaffinity(0))}
    with record(*launch, preexec_fn=lambda: os.sched_setaffinity(0, one_cpu)) as recording:
        recording.read()
        assert recording.ask(f"3 {plugin}") == UNDISTURBED
        finish(recording)
    assert_exact(recording, expected(3, 3))


@pytest.mark.quick
@pytest.mark.core
def test_nothing_waits_for_a_stopped_tensortap(launch, plugin):
    with record(*launch) as recording:
        recording.read()
        with suspended(recording):
            assert recording.ask("20 libz.so.1") == UNDISTURBED
            assert recording.ask(f"1 {plugin}") == UNDISTURBED
        finish(recording)
    assert statuses(recording) != ["exact"] * 3


def test_no_exec_waits_for_a_stopped_tensortap():
    script = "echo ready; read line; exec env sh -c 'echo done; read line'"
    with record("--", "sh", "-c", script) as recording:
        recording.expect("ready")
        with suspended(recording):
            assert recording.ask("") == "done"
        recording.send("")
        recording.wait()


@pytest.mark.quick
@pytest.mark.core
@pytest.mark.parametrize("loader", ["main", "thread"])
def test_a_stop_in_the_middle_of_a_hold_ends_it(launch, workloads, tmp_path, loader):
    wide = Path(shutil.copy(workloads.wide(), tmp_path))
    with record(*launch, loader) as recording:
        stop_during_a_hold(recording, int(recording.read()), wide, loader)
        recording.expect(UNDISTURBED)
        recording.signal(signal.SIGCONT)
        finish(recording)


@pytest.mark.quick
@pytest.mark.parametrize("with_watchdog", [False, True])
@pytest.mark.parametrize("loader", ["main", "thread"])
def test_a_death_in_the_middle_of_a_hold_ends_it(
    launch, workloads, tmp_path, loader, with_watchdog
):
    require_root()
    wide = Path(shutil.copy(workloads.wide(), tmp_path))
    with Tensortap("record", *launch, loader) as tensortap:
        tensortap.await_stderr(TRACING)
        pid, watchdog = int(tensortap.read()), watchdog_of(tensortap)
        stop_during_a_hold(tensortap, pid, wide, loader)
        if with_watchdog:
            os.kill(watchdog, signal.SIGKILL)
        tensortap.signal(signal.SIGKILL)

        def has_answered():
            tensortap.drain()
            return "\n" in tensortap.stdout

        eventually(has_answered, "the command goes on")
        # A watchdog that is killed cannot know that no exec is held, and sends SIGCONT.
        assert with_watchdog or tensortap.read() == UNDISTURBED


def test_the_end_of_tensortap_sends_the_command_no_signal(launch):
    with record(*launch) as recording:
        recording.read()
        watchdog = watchdog_of(recording)
        recording.signal(signal.SIGINT)
        recording.wait()
        recording.send("1 libz.so.1")
        eventually(lambda: recording.drain() or recording.stdout.endswith("\n0\n"), "it answers")
        assert not Path(f"/proc/{watchdog}").exists()


def test_a_killed_watchdog_costs_only_the_holds(launch, plugin):
    with record(*launch) as recording:
        recording.read()
        os.kill(watchdog_of(recording), signal.SIGKILL)
        recording.ask(f"5 {plugin}")
        finish(recording)
    assert statuses(recording) != ["exact"] * 3
