# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Choosing what to trace, and the ways in which a capture ends."""

import json
import signal
import time

import pytest

from harness import (
    NOBODY,
    PAIRINGS,
    TOTALS,
    TRACING,
    check_report,
    eventually,
    record,
    require_root,
    run,
)
from procfs import patched_files
from support import EXAMPLE_PACK, Driver, assert_exact, by_pid, expected, figures, trace, window_ns


def launch(*command, **options):
    return record("--pack", EXAMPLE_PACK, "--", *command, **options)


@pytest.mark.quick
def test_two_processes_are_paired_apart_and_summed(workloads):
    with (
        Driver(workloads.driver()) as first,
        Driver(workloads.driver()) as second,
        record("--pack", EXAMPLE_PACK, "-p", f"{first.pid},{second.pid}") as recording,
    ):
        first.work("step", 12)
        second.work("step", 25)
        second.alloc(99)

    assert_exact(recording, expected(38, 37, live_at_end_allocs=1, live_at_end_bytes=99))
    assert recording.op_counts == {"step": 37}
    assert {pid: figures(entry["summary"]) for pid, entry in by_pid(recording).items()} == {
        first.pid: expected(12, 12),
        second.pid: expected(26, 25, live_at_end_allocs=1, live_at_end_bytes=99),
    }
    assert [entry["pid"] for entry in recording.report["live"]] == [second.pid]


def test_the_capture_lasts_until_the_last_target_exits(workloads):
    with (
        Driver(workloads.driver()) as first,
        Driver(workloads.driver()) as second,
        record("--pack", EXAMPLE_PACK, "-p", f"{first.pid},{second.pid}") as recording,
    ):
        for target in (first, second):
            target.work("step", 5)
            target.send("exit 0")
            target.wait()
        recording.wait()
    assert_exact(recording, expected(10, 10))


def test_a_pid_given_twice_counts_once(driver):
    with record("--pack", EXAMPLE_PACK, "-p", f"{driver.pid},{driver.pid}") as recording:
        driver.work("step", 5)
    assert_exact(recording, expected(5, 5))


@pytest.mark.parametrize("duration", ["300ms", "0.3s"])
def test_a_duration_ends_the_capture(driver, duration):
    with trace(driver, EXAMPLE_PACK, "-d", duration) as recording:
        recording.wait()
    assert window_ns(recording) >= 300_000_000
    assert not patched_files(driver.pid)


@pytest.mark.quick
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=lambda number: number.name)
def test_a_signal_ends_the_capture_early(driver, number):
    with trace(driver, EXAMPLE_PACK, "-d", "3600s") as recording:
        checksum = driver.work("step", 5)
        recording.signal(number)
        recording.wait()
    assert_exact(recording, expected(5, 5))
    assert not patched_files(driver.pid)
    assert driver.work("step", 5) == checksum


@pytest.mark.parametrize("killed", [False, True], ids=["exits", "killed"])
def test_the_report_comes_when_the_target_ends(driver, killed):
    with trace(driver) as recording:
        driver.work("step", 5)
        driver.alloc(123)
        driver.ask("op unfinished")
        if killed:
            driver.signal(signal.SIGKILL)
        else:
            driver.send("exit 3")
        recording.wait()
    assert_exact(recording, expected(6, 5, live_at_end_allocs=1, live_at_end_bytes=123))
    assert recording.op_counts == {"step": 5}
    assert by_pid(recording)[driver.pid]["name"] == "driver"


def test_a_target_with_no_known_runtime(workloads):
    with Driver(workloads.bare_driver()) as target, trace(target) as recording:
        target.call("free", target.call("malloc", 1 << 20))
    assert "warning" in recording.stderr and "runtime" in recording.stderr
    assert {recording.coverage(field) for field in TOTALS + PAIRINGS} == {"unavailable"}
    assert "n/a" in recording.text


def trace_a_fork(driver, delay):
    """Parent and child each free an inherited block, and allocate its address anew."""
    block = driver.alloc(8)
    with trace(driver) as recording:
        child = int(driver.ask("fork"))
        time.sleep(delay)
        for name, rounds in [("child", 15), ("parent", 5)]:
            driver.free(block)
            driver.work(name, rounds)
            if name == "child":
                assert driver.ask("exit 0") == "0"
    return recording, child


@pytest.mark.quick
@pytest.mark.core
def test_a_forked_child_is_traced_and_paired_on_its_own(driver):
    # Nothing announces that a child's probes are in place. Until they are, the report must say
    # that it was blind; so give the child ever more time, and check that on the way.
    for delay in (0, 0.2, 2, 20):
        recording, child = trace_a_fork(driver, delay)
        seen = {pid: figures(entry["summary"]) for pid, entry in by_pid(recording).items()}
        assert seen[driver.pid] == expected(5, 6, freed_pre_window=1)
        assert recording.summary["request_pairing"]["double_frees"] == 0
        # The probes may come between the start of the first op and its allocation.
        has_all_ops = recording.op_counts.get("child") == 15
        if has_all_ops and seen.get(child) == expected(15, 16, freed_pre_window=1):
            break
        assert recording.coverage("total_frees") == "partial"
    assert recording.op_counts == {"child": 15, "parent": 5}


@pytest.mark.quick
@pytest.mark.parametrize("loading", ["linked", "dlopen", "exec"])
@pytest.mark.core
def test_nothing_of_a_command_is_missed(workloads, loading):
    start = {
        "linked": [workloads.driver()],
        "dlopen": [workloads.bare_driver(), f"dlopen {workloads.library()}"],
        "exec": ["env", workloads.driver()],
    }[loading]
    with launch(*start, "work step 45", "exit 0", env={"MYRT_WARM_UP": 777}) as recording:
        recording.wait()
    assert_exact(recording, expected(46, 45, live_at_end_allocs=1, live_at_end_bytes=777))
    assert recording.op_counts == {"step": 45}
    assert recording.report["command"] == {"exit_status": 0}


def test_what_is_missed_of_a_commands_child_is_reported(workloads):
    start = ["sh", "-c", '"$@"; exit', "sh", workloads.driver()]
    with launch(*start, "work step 45", "exit 0") as recording:
        recording.wait()
    if recording.op_counts != {"step": 45}:
        assert recording.report["blind_intervals"]
        assert recording.coverage("total_op_self_ns") != "exact"


def test_a_command_keeps_its_stdin_and_stdout(workloads):
    with launch(workloads.driver()) as recording:
        pid = int(recording.ask("call getpid"))
        recording.ask("work step 5")
        recording.send("exit 0")
        recording.wait()
    assert figures(by_pid(recording)[pid]["summary"]) == expected(5, 5)


@pytest.mark.parametrize(
    ("last_words", "outcome"),
    [
        ("exit 7", {"exit_status": 7}),
        ("exit 127", {"exit_status": 127}),
        (f"call raise {signal.SIGKILL:d}", {"signal": signal.SIGKILL}),
        # The command must not inherit the mask with which tensortap waits for this one.
        (f"call raise {signal.SIGTERM:d}", {"signal": signal.SIGTERM}),
    ],
)
def test_a_command_that_fails(workloads, last_words, outcome):
    with launch(workloads.driver(), "work step 5", last_words, "exit 0", status=4) as recording:
        recording.wait()
    assert recording.report["command"] == outcome
    assert_exact(recording, expected(5, 5))


def test_a_command_that_cannot_be_run(tmp_path):
    require_root()
    (tmp_path / "not-executable").touch()
    for command in ("tensortap-no-such-command", tmp_path / "not-executable"):
        result = run("record", "--", command)
        assert result.status == 1
        assert str(command) in result.stderr
        assert result.stdout == ""


@pytest.mark.quick
def test_under_sudo_the_command_and_the_report_belong_to_the_user(open_folder):
    require_root()
    sudo = {"SUDO_UID": NOBODY, "SUDO_GID": NOBODY, "SUDO_USER": "nobody"}
    path = open_folder / "report.json"
    result = run("record", "--json", path, "--", "cat", "/proc/self/status", env=sudo)
    assert result.status == 0, result.stderr
    lines = (line.partition(":") for line in result.stdout.splitlines())
    status = {name: values.split() for name, _, values in lines}
    assert status["Uid"] == status["Gid"] == [str(NOBODY)] * 4
    assert "0" not in status["Groups"]
    assert int(status["CapPrm"][0], 16) == 0
    assert (path.stat().st_uid, path.stat().st_gid) == (NOBODY, NOBODY)


def test_a_command_does_not_write_into_the_json_on_stdout(workloads):
    require_root()
    command = [workloads.driver(), "work step 5", "try", "exit 0"]
    result = run("record", "--pack", EXAMPLE_PACK, "--json", "-", "--", *command)
    assert result.status == 0, result.stderr
    report = json.loads(result.stdout)
    check_report(report)
    assert figures(report["summary"]) == expected(5, 5)
    assert TRACING in result.stderr
    assert "trying" in result.stderr, "the command's output was dropped"


@pytest.mark.quick
def test_a_command_is_left_running_when_the_duration_ends(workloads, tmp_path):
    answers = tmp_path / "answers"
    answers.touch()
    command = ["sh", "-c", 'exec "$0" >"$1"', workloads.driver(), answers]
    with record("--pack", EXAMPLE_PACK, "-d", "300ms", "--", *command) as recording:
        recording.wait()
        recording.send("call getpid")
        eventually(lambda: answers.read_text().endswith("\n"), "the command answers")
        assert not patched_files(int(answers.read_text()))
