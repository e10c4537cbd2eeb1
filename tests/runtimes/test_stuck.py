# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""A thread that waits on PoCL for an event that never completes; one that is idle, or patient."""

import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness import Target, record, replay
from procfs import FUTEX, only_child, system_call, threads
from runtimes import pocl_environment

STUCK_SECONDS = 2  # the rule's threshold
SILENT_SECONDS = 1


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("stuck") / "stuck"
    source = Path(__file__).with_name("opencl") / "stuck.c"
    subprocess.run(["gcc", "-O1", source, "-lOpenCL", "-o", path], check=True)
    return path


@pytest.fixture
def target(program):
    with Target([program], env=pocl_environment()) as target:
        target.expect("ready")
        yield target


def block(target, how, pid=None):
    target.send(how)
    target.await_output(lambda: system_call(pid or target.pid) == FUTEX, "the wait")


def main_thread(recording, target):
    (thread,) = (row for row in recording.report["threads"] if row["tid"] == target.pid)
    return thread


def kinds(recording):
    return [finding["kind"] for finding in recording.findings]


@pytest.mark.parametrize("how", ["sync", "enqueue"])
def test_a_wait_that_began_in_the_window_is_stuck(target, how, tmp_path):
    trace = tmp_path / "trace"
    with record("--stacks", "-p", target.pid, "-o", trace) as recording:
        block(target, how)
        time.sleep(STUCK_SECONDS + 0.2)
    (wait,) = recording.report["open_waits"]
    assert (wait["tid"], wait["kind"]) == (target.pid, how)
    assert wait["blocked_ns"] >= STUCK_SECONDS * 1e9
    assert kinds(recording) == ["stuck_wait"]
    assert wait["site"] == recording.findings[0]["site"] == "await_the_result (stuck)"
    assert "Still waiting at the end" in recording.text
    assert replay(trace) == recording.report


@pytest.mark.parametrize(
    ("how", "function", "options"),
    [
        ("sync", "clFinish", ()),
        ("busy", "clFinish", ()),
        ("enqueue", "clEnqueueReadBuffer", ("--last", "500ms")),
    ],
)
def test_a_wait_from_before_the_attach_does_not_look_healthy(target, how, function, options):
    block(target, how)
    with record(*options, "-p", target.pid) as recording:
        time.sleep(STUCK_SECONDS + 0.2)
    thread = main_thread(recording, target)
    assert (thread["name"], thread["state"]) == ("stuck", "sleeping")
    assert thread["system_call"] == "futex"
    assert ": it waits for a device\n" in recording.text
    assert (thread["sync"], thread["site"]) == (function, "await_the_result (stuck)")
    assert [frame["function"] for frame in thread["stack"] if frame["own"]][1] == "main"
    assert kinds(recording) == ["stuck_wait"]


def stuck_check(recording):
    (check,) = (row for row in recording.report["checks"] if row["kind"] == "stuck_wait")
    return check


def test_a_wait_has_its_caller_in_later_runs_too(target):
    with record("-p", target.pid) as first:
        block(target, "sync")
        time.sleep(SILENT_SECONDS + 0.1)
    (wait,) = first.report["open_waits"]
    assert wait["site"] == "await_the_result (stuck)"
    with record("-p", target.pid) as second:
        pass
    thread = main_thread(second, target)
    assert (thread["sync"], thread["site"]) == ("clFinish", "await_the_result (stuck)")

    with record("-p", target.pid, env={"TENSORTAP_WITHOUT": "iterators"}) as third:
        pass
    assert main_thread(third, target)["site"] == "await_the_result (stuck)"
    assert "iterator" in third.stderr


def test_a_wait_in_a_pid_namespace_has_its_thread_and_site(program):
    command = ["unshare", "--pid", "--kill-child", program]
    with Target(command, env=pocl_environment()) as target:
        target.expect("ready")
        pid = only_child(target.pid)
        with record("-p", pid) as recording:
            block(target, "sync", pid)
            time.sleep(SILENT_SECONDS + 0.1)
    (wait,) = recording.report["open_waits"]
    assert (wait["tid"], wait["site"]) == (pid, "await_the_result (stuck)")
    assert pid in [row["tid"] for row in recording.report["threads"]]


def test_an_idle_server_is_no_alarm(target):
    with record("-p", target.pid) as recording:
        time.sleep(STUCK_SECONDS + 0.2)
    assert main_thread(recording, target)["system_call"] == "read"
    assert {row["tid"] for row in recording.report["threads"]} == set(threads(target.pid))
    assert recording.report["open_waits"] == []
    assert kinds(recording) == []
    assert stuck_check(recording)["checked"]
    assert ": it is idle\n" in recording.text and "or stuck" not in recording.text
    (gap,) = recording.report["stalls"]
    (window,) = recording.report["captures"]
    assert gap["edge"] == "both" and window.items() <= gap.items()


def start_kernel(target):
    """Returns once it runs. PoCL compiles it first, on one of its threads."""
    target.send("kernel")
    target.expect("enqueued")
    maps = Path(f"/proc/{target.pid}/maps")
    target.await_output(lambda: "/run.so" in maps.read_text(), "the kernel")


@pytest.mark.parametrize("attached", ["before", "after", "as a recorder"])
def test_a_wait_for_a_long_kernel_is_not_stuck(target, attached):
    if attached == "after":
        start_kernel(target)
    options = ["--last", "500ms"] if attached == "as a recorder" else []
    with record(*options, "-p", target.pid) as recording:
        if attached != "after":
            start_kernel(target)
        time.sleep(STUCK_SECONDS + 0.2)
    assert kinds(recording) == []
    assert "it waits for a device, which is at work" in " ".join(recording.text.split())
    assert "a device that is at work" in stuck_check(recording)["reason"]
    os.kill(target.pid, signal.SIGUSR1)
    assert target.wait() == 0
