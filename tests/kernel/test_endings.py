# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Processes and outputs that end badly: a right report or a clear message, and no harm done."""

import contextlib
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from containers import CONTAINER, Contained, record_within, run_within
from harness import (
    TIMEOUT,
    TRACING,
    Target,
    Tensortap,
    attempts,
    check_report,
    eventually,
    require_root,
    run,
    suspended,
)
from procfs import patched_files, state
from support import EXAMPLE_PACK, Driver, await_idle, by_pid, expected, figures, trace

RECORD = ["record", "--pack", EXAMPLE_PACK]


def test_a_running_target_that_execs_from_a_thread_is_probed_anew(workloads):
    script = """
import os, sys, threading
print(flush=True)
os.read(0, 1)
threading.Thread(target=os.execv, args=(sys.argv[1], sys.argv[1:])).start()
"""
    with Target([sys.executable, "-c", script, workloads.driver(), "try"]) as target:
        target.read()
        with trace(target) as recording:
            assert target.ask("") == "trying"
            eventually(lambda: "libmyrt.so" in patched_files(target.pid), "it is probed")
            await_idle(recording)
            target.ask("work step 5")
    assert by_pid(recording)[target.pid]["name"] == "driver"
    assert "main thread" not in recording.stderr
    assert recording.op_counts == {"step": 5}
    assert figures(recording.summary) == expected(5, 5)
    assert recording.report["blind_intervals"]


@pytest.mark.parametrize("command", ["probes", "doctor"])
def test_a_main_thread_that_has_exited_is_named(driver, command):
    require_root()
    driver.ask("busy-start")
    driver.send("call syscall 60 0")
    eventually(lambda: state(driver.pid) == "Z", "the main thread has exited")
    result = run(command, "-p", driver.pid)
    assert result.status == 1
    assert "main thread" in result.stdout + result.stderr


def set_next_pid(container, pid):
    """tensortap must not be running there meanwhile: its threads take pids too."""
    script = f"echo {pid - 1} >/proc/sys/kernel/ns_last_pid"
    subprocess.run([*map(str, container.entrance), "sh", "-c", script], check=True)


@pytest.fixture
def container(workloads):
    with Contained([*CONTAINER, workloads.driver()]) as first:
        if not Path("/proc/sys/kernel/ns_last_pid").exists():
            pytest.skip("this kernel lets nobody choose a pid")
        yield first


@contextlib.contextmanager
def driver_in(container, workloads, pid):
    set_next_pid(container, pid)
    with Target([*container.entrance, workloads.driver()]) as target:
        assert target.ask("call getpid") == str(pid)
        yield target
        target.send("exit 0")
        target.wait()


@pytest.mark.quick
@pytest.mark.parametrize("whose", ["target", "child"])
def test_another_process_with_a_reused_pid_is_not_traced(container, workloads, whose):
    with contextlib.ExitStack() as first, contextlib.ExitStack() as second:
        if whose == "target":
            first.enter_context(driver_in(container, workloads, 500))
        pids = "1,500" if whose == "target" else "1"
        with record_within(container.entrance, "-p", pids) as recording:
            with suspended(recording):
                first.close()
                if whose == "child":
                    set_next_pid(container, 500)
                    assert container.ask("fork") == "500"
                    container.ask("exit 0")
                unrelated = second.enter_context(driver_in(container, workloads, 500))
                unrelated.ask("work unrelated 7")
            for _ in range(20):
                container.work("step", 5)
                unrelated.ask("work unrelated 7")
    assert recording.op_counts == {"step": 100}
    assert figures(recording.summary) == expected(100, 100)


def test_two_children_with_one_pid_are_two_even_if_tensortap_hears_of_both_at_once(container):
    with record_within(container.entrance, "-p", 1) as recording:
        with suspended(recording):
            set_next_pid(container, 500)
            assert container.ask("fork") == "500"
            container.ask("exit 0")
            set_next_pid(container, 500)
            assert container.ask("fork") == "500"
        await_idle(recording)
        container.ask("exit 0")
    listed = [process["pid"] for process in recording.report["processes"]]
    assert listed.count(500) + recording.report.get("unlisted_processes", 0) == 2


def test_two_children_with_one_pid_are_two_processes(container):
    block = container.alloc(8)
    with record_within(container.entrance, "-p", 1) as recording:
        for _ in range(2):
            with suspended(recording):
                set_next_pid(container, 500)
                assert container.ask("fork") == "500"
            for _ in range(20):
                container.work("step", 5)
            container.free(block)
            container.ask("exit 0")
    assert recording.summary["request_pairing"]["double_frees"] == 0
    listed = [process["pid"] for process in recording.report["processes"]]
    assert listed.count(500) + recording.report.get("unlisted_processes", 0) == 2


def has_descriptor(pid, kind):
    with contextlib.suppress(OSError):
        return any(kind in os.readlink(fd) for fd in Path(f"/proc/{pid}/fd").iterdir())
    return False


@pytest.mark.quick
@pytest.mark.parametrize("moment", ["bpf-map", "pidfd", "libmyrt.so", "breakpoints"])
def test_a_target_that_dies_while_probes_attach(workloads, moment):
    require_root()

    def has_come():
        if moment == "breakpoints":
            return patched_files(target.pid)
        return has_descriptor(tensortap.pid, moment)

    with (
        Driver(workloads.driver()) as target,
        Tensortap(*RECORD, "--json", "-", "-p", target.pid) as tensortap,
    ):
        # A moment that is missed leaves a later one, which must end as well.
        for _ in attempts("tensortap has attached"):
            if has_come() or TRACING in tensortap.stderr or tensortap.process.poll() is not None:
                break
            tensortap.drain()
        target.signal(signal.SIGKILL)
        status = tensortap.wait()
    if status:
        assert (status, tensortap.stdout) == (1, "")
        assert "has exited" in tensortap.stderr or "no such process" in tensortap.stderr
    else:
        check_report(json.loads(tensortap.stdout))
        assert "has exited" in tensortap.stderr
        assert "cannot" not in tensortap.stderr


def assert_unharmed(driver, checksum):
    assert not patched_files(driver.pid)
    assert driver.work("step", 5) == checksum


@pytest.mark.quick
def test_a_full_disk_keeps_the_old_file_and_the_text(driver, tmp_path):
    checksum = driver.work("step", 5)
    script = """
        mount -t tmpfs -o size=4k none "$0" && cd "$0" && echo old >report.json || exit
        "$@"
        echo "status $?, files $(ls -A), content $(cat report.json)"
    """
    prefix = ["unshare", "--mount", "sh", "-c", script, tmp_path]
    result = run_within(prefix, *RECORD, "-d", "10ms", "--json", "report.json", "-p", driver.pid)
    assert "report.json" in result.stderr and "No space left" in result.stderr
    assert "total_allocations" in result.stdout
    assert result.stdout.endswith("status 1, files report.json, content old\n")
    assert_unharmed(driver, checksum)


def test_a_reader_that_has_gone_does_not_cost_the_json(driver, tmp_path):
    require_root()
    checksum = driver.work("step", 5)
    path = tmp_path / "report.json"
    with Tensortap(*RECORD, "--json", path, "-p", driver.pid) as tensortap:
        tensortap.await_stderr(TRACING)
        tensortap.process.stdout.close()
        driver.work("step", 5)
        tensortap.signal(signal.SIGTERM)
        assert tensortap.process.wait(TIMEOUT) == 1
        assert b"Broken pipe" in tensortap.process.stderr.read()
    assert figures(json.loads(path.read_text())["summary"]) == expected(5, 5)
    assert_unharmed(driver, checksum)


def redirected(redirections):
    return ["sh", "-c", f'exec "$@" {redirections}', "sh"]


@pytest.mark.parametrize(
    ("redirections", "message"),
    [(">&-", "cannot write to stdout"), (">/dev/full", "No space left"), ("<&- >&- 2>&-", "")],
)
def test_a_stdout_that_takes_nothing(driver, redirections, message):
    checksum = driver.work("step", 5)
    result = run_within(redirected(redirections), *RECORD, "-d", "10ms", "-p", driver.pid)
    assert result.status == 1
    assert message in result.stderr
    assert_unharmed(driver, checksum)


def test_with_stdin_and_stderr_closed_no_message_lands_in_the_report(workloads, tmp_path):
    path = tmp_path / "report.json"
    command = [workloads.driver(), "work step 5", "exit 0"]
    result = run_within(redirected("<&- 2>&-"), *RECORD, "--json", path, "--", *command)
    assert result.status == 0
    assert TRACING not in result.stdout
    assert figures(json.loads(path.read_text())["summary"]) == expected(5, 5)
