# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""What must not hurt the target or fool the tracer: throws, fibres, threads, and sudden ends."""

import signal

import pytest

from harness import TRACING, Session, Tensortap, eventually, require_root, slow_except
from procfs import is_stopped, patched_files
from support import (
    EXAMPLE_PACK,
    NAMED_OPS,
    SYMBOL_OPS,
    TOO_LARGE,
    Driver,
    alloc_probe,
    assert_exact,
    by_pid,
    expected,
    figures,
    live_by_op,
    probe_pair,
    trace,
    window_ns,
)

ALLOCATING_THREADS = 15


@pytest.mark.quick
@pytest.mark.core
def test_exceptions_cross_probed_ops_and_allocators(driver, pack):
    path = pack(*probe_pair("tensor"), alloc_probe("rt_throwing_alloc"), NAMED_OPS, SYMBOL_OPS)
    with trace(driver, path) as recording, driver.op("request") as request:
        for _ in range(10):
            assert driver.call("rt_op_fail", 1) == "threw"
            assert driver.alloc(TOO_LARGE, "throwing") == "threw"
            driver.free(driver.alloc(8, "throwing"))
            for line in ("try", "op outer", "op inner"):
                driver.ask(line)
            assert driver.ask("throw") == "caught"
            driver.alloc(100)
        driver.call("rt_op_fail", 0)

    assert_exact(recording, expected(20, 10, live_at_end_allocs=10, live_at_end_bytes=1000))
    assert live_by_op(recording) == {"request": (10, 1000)}
    seen = {op["name"]: (op["count"], op["unwound"]) for op in recording.report["ops"]}
    assert seen == {"request": (1, 0), "fail": (11, 10), "outer": (10, 10), "inner": (10, 10)}
    assert request.shortest <= recording.summary["total_op_self_ns"] <= request.longest


@pytest.mark.quick
def test_a_fibre_leaves_an_op_and_resumes_on_another_thread(driver):
    checksum = driver.work("plain", 5)
    with trace(driver) as recording:
        for _ in range(20):
            assert driver.ask("fibre-start migrating") == "suspended"
            assert driver.work("plain", 5) == checksum
            assert driver.ask("thread fibre-resume") == "finished"
    assert driver.work("plain", 5) == checksum

    assert_exact(recording, expected(100, 100))
    assert recording.op_counts["plain"] == 100
    assert recording.op_counts.get("migrating", 0) <= 20
    # Only one thread ever runs, and no op lies inside another of its name.
    for op in recording.report["ops"]:
        assert op["total_ns"] <= window_ns(recording), op
    assert recording.summary["total_op_self_ns"] <= window_ns(recording)
    assert recording.summary["total_wallclock_ns"] <= window_ns(recording)


@pytest.mark.quick
def test_a_fibre_finishes_its_op_after_the_tracer_has_gone(driver):
    with trace(driver) as recording:
        assert driver.ask("fibre-start parked") == "suspended"
    assert driver.ask("thread fibre-resume") == "finished"
    assert recording.op_counts == {}


@pytest.mark.quick
@pytest.mark.core
def test_killing_the_tracer_leaves_the_target_as_it_was(driver):
    require_root()
    checksum = driver.work("step", 100)
    driver.ask("busy-start")
    with Tensortap("record", "--pack", EXAMPLE_PACK, "-p", driver.pid) as tensortap:
        tensortap.await_stderr(TRACING)
        assert "libmyrt.so" in patched_files(driver.pid)
        assert driver.work("step", 100) == checksum
        with driver.op("interrupted"):
            tensortap.signal(signal.SIGKILL)
            assert tensortap.wait() == -signal.SIGKILL
    eventually(lambda: not patched_files(driver.pid), "the target's code is restored")
    assert driver.work("step", 100) == checksum
    assert driver.ask("busy-stop") == "0"


@pytest.mark.parametrize("runs", slow_except([5, 100], 5))
def test_a_hundred_attaches_to_a_busy_target(driver, runs, tmp_path):
    """Each capture of a session puts all probes in and takes them out, as a new run does."""
    captures = 100 // runs
    checksum = driver.work("step", 15)
    driver.ask("busy-start")
    for _ in range(runs):
        with Session("--pack", EXAMPLE_PACK, "-p", driver.pid) as session:
            for _ in range(captures):
                session.do("start")
                assert driver.work("step", 15) == checksum
                session.do("stop")
                assert not patched_files(driver.pid)
            report = session.saved(tmp_path / "report.json")
            session.do("quit")
            assert session.wait() == 0
        assert {op["name"]: op["count"] for op in report["ops"]}["step"] == 15 * captures
        assert report["summary"]["request_pairing"]["double_frees"] == 0
    assert driver.ask("busy-stop") == "0"


@pytest.mark.quick
def test_a_stopped_target_is_traced_and_stays_stopped(driver):
    def stop():
        driver.signal(signal.SIGSTOP)
        eventually(lambda: is_stopped(driver.pid), "the target has stopped")

    checksum = driver.work("step", 30)
    stop()
    with trace(driver) as recording:
        assert is_stopped(driver.pid)
        driver.signal(signal.SIGCONT)
        assert driver.work("step", 30) == checksum
        stop()
    assert is_stopped(driver.pid)
    assert not patched_files(driver.pid)
    driver.signal(signal.SIGCONT)
    assert driver.work("step", 30) == checksum
    assert_exact(recording, expected(30, 30))


@pytest.mark.quick
def test_thirty_threads_reuse_one_address(driver, pack):
    with trace(driver, pack(*probe_pair("scratch"))) as recording:
        driver.ask("churn-start 3000")
        assert driver.ask("churn-stop") == "3000"
    assert_exact(recording, expected(3000, 3000))


def test_attaching_in_the_middle_of_that_shows_no_double_free(driver, pack):
    path = pack(*probe_pair("scratch"))
    driver.ask("churn-start")
    for _ in range(5):
        with trace(driver, path) as recording:
            first = int(driver.ask("churn-wait 0"))
            last = int(driver.ask("churn-wait 1000"))

        seen = figures(recording.summary)
        assert seen["double_frees"] == 0
        if recording.report["quality"]["lost_events"]:
            # The churn has no bound, so on a loaded machine it can outrun the reader.
            assert recording.coverage("request_pairing") == "partial"
            continue
        # Each thread can have one call in flight at an edge, which may or may not count.
        assert recording.report["quality"]["replaced_allocs"] == 0
        assert seen["frees"] >= last - first - ALLOCATING_THREADS
        assert -1 <= seen["frees"] - seen["allocations"] <= ALLOCATING_THREADS + 1
        assert seen["freed_pre_window"] <= ALLOCATING_THREADS + 1
        assert seen["live_at_end_allocs"] <= 1
    assert int(driver.ask("churn-stop")) >= last


@pytest.mark.quick
@pytest.mark.core
def test_new_threads_are_traced_and_another_user_of_the_library_is_not(driver, workloads):
    with (
        Driver(workloads.driver()) as bystander,
        trace(driver) as recording,
        Driver(workloads.driver()) as latecomer,
    ):
        for _ in range(4):
            driver.ask("thread work traced 25")
            bystander.work("untraced", 25)
            latecomer.work("untraced", 25)
        assert "libmyrt.so" in patched_files(driver.pid)
        assert not patched_files(bystander.pid)
        assert not patched_files(latecomer.pid)
    assert_exact(recording, expected(100, 100))
    assert recording.op_counts == {"traced": 100}
    assert list(by_pid(recording)) == [driver.pid]
