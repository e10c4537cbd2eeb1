# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The flight recorder, and what any capture says of the end of a process."""

import signal
import time

import pytest

from harness import TENSORTAP, Target, attempts, eventually, replay, run
from procfs import FUTEX, status_bytes, system_call
from support import (
    EXAMPLE_PACK,
    NAMED_OPS,
    TOO_LARGE,
    alloc_probe,
    assert_exact,
    by_pid,
    expected,
    figures,
    free_probe,
    trace,
    window_ns,
)


def flight(driver, *arguments, pack=EXAMPLE_PACK):
    return trace(driver, pack, "--last", "1h", *arguments)


def fired(recording):
    trigger = recording.report["recorder"]["trigger"]
    (window,) = recording.report["captures"]
    assert window["start_ns"] <= trigger["time_ns"] <= window["end_ns"]
    assert f"Trigger   {trigger['kind']}, at " in recording.text
    return trigger["kind"], trigger["pid"]


def last_events(recording, driver):
    events = by_pid(recording)[driver.pid]["last_events"]
    return [(event["event"], int(event.get("id", "0"), 16)) for event in events]


def test_a_double_free_and_the_crash_after_it(driver):
    with trace(driver) as recording:
        driver.work("healthy", 50)
        block = driver.alloc(8)
        driver.free(block)
        driver.free(block)
        driver.signal(signal.SIGSEGV)
        recording.wait()
    assert int(recording.report["double_frees"][0]["id"], 16) == block
    assert by_pid(recording)[driver.pid]["signal"] == signal.SIGSEGV
    events = last_events(recording, driver)
    assert len(events) == 16
    assert events[-3:] == [("alloc", block), ("free", block), ("free", block)]
    assert "killed by signal 11" in recording.text
    assert hex(block) in recording.text.partition("Last events")[2]


@pytest.mark.quick
def test_the_double_free_trigger_keeps_the_events_before_it(driver, tmp_path):
    with flight(driver, "--trigger", "oom,double-free", "-o", tmp_path / "t") as recording:
        block = driver.alloc(8)
        driver.free(block)
        driver.free(block)
        driver.work("later", 50)
        recording.wait()
    assert fired(recording) == ("double-free", driver.pid)
    assert last_events(recording, driver) == [("alloc", block), ("free", block), ("free", block)]
    assert replay(tmp_path / "t") == recording.report


@pytest.mark.parametrize("free", ["rt_tensor_free", "rt_tensor_release"])
def test_a_first_free_that_is_older_than_the_window_is_still_proof(driver, pack, free, tmp_path):
    refusal = {"ok": "i32(ret) == 0", "refused": "i32(ret) == 2"} if "release" in free else {}
    probes = pack(NAMED_OPS, alloc_probe("rt_tensor_alloc"), free_probe(free, **refusal))
    options = ("--last", "200ms", "--trigger", "double-free", "--stacks", "-o", tmp_path / "t")
    rule = "--fail-on=request_pairing.double_frees>0"
    with trace(driver, probes, *options, rule, status=3) as recording:
        with driver.op("making"):
            block = driver.alloc(8)
        with driver.op("ending") as ending:
            driver.call(free, block)
        time.sleep(0.3)
        driver.call(free, block)
        recording.wait()
    assert fired(recording) == ("double-free", driver.pid)
    assert_exact(recording, expected(0, 1, double_frees=1))
    (twice,) = recording.report["double_frees"]
    acts = twice["allocated"], twice["freed"], twice["freed_again"]
    assert [act["op"] for act in acts] == ["making", "ending", ""]
    assert all(act["tid"] == driver.pid and act["stack"] for act in acts)
    assert ending.before < twice["freed"]["time_ns"] < ending.after
    assert [finding["kind"] for finding in recording.findings] == ["double_free"]
    assert "before the window by thread" in recording.text
    assert replay(tmp_path / "t") == recording.report


def test_a_block_that_came_back_before_the_window_is_freed_only_once(driver):
    with trace(driver, EXAMPLE_PACK, "--last", "200ms", "--trigger", "double-free") as recording:
        block = driver.alloc(8)
        driver.free(block)
        assert driver.alloc(8) == block
        time.sleep(0.3)
        driver.free(block)
    assert recording.report["recorder"]["trigger"] is None
    assert figures(recording.summary)["double_frees"] == 0


@pytest.mark.quick
def test_a_crash_has_the_sites_of_its_last_events(workloads, tmp_path):
    options = ("--stacks", "--trigger", "exit", "-o", tmp_path / "t")
    with Target([workloads.culprit()]) as target:
        target.expect("ready")
        with flight(target, *options) as recording:
            target.send("crash")
            recording.wait()
    assert fired(recording) == ("exit", target.pid)
    process = by_pid(recording)[target.pid]
    assert process["signal"] == signal.SIGABRT
    (twice,) = recording.report["double_frees"]
    first, second = process["last_events"][-2:]
    assert first["site"].endswith("(release)")
    assert first["stack"] == twice["freed"]["stack"] != second["stack"]
    assert second["stack"] == twice["freed_again"]["stack"]
    assert replay(tmp_path / "t") == recording.report


def test_a_failed_allocation_is_oom(driver):
    with flight(driver, "--trigger", "oom") as recording:
        driver.alloc(TOO_LARGE)
        recording.wait()
    assert fired(recording) == ("oom", driver.pid)
    (event,) = by_pid(recording)[driver.pid]["last_events"]
    assert (event["event"], event["bytes"]) == ("failed_alloc", TOO_LARGE)


def test_sigkill_is_oom(driver):
    with flight(driver, "--trigger", "exit,oom") as recording:
        driver.signal(signal.SIGKILL)
        recording.wait()
    assert fired(recording) == ("oom", driver.pid)


def test_the_exit_trigger_and_the_status_of_an_attached_process(driver):
    with flight(driver, "--trigger", "exit,oom") as recording:
        driver.send("call _exit 7")
        recording.wait()
    assert fired(recording) == ("exit", driver.pid)
    assert by_pid(recording)[driver.pid]["exit_status"] == 7


@pytest.mark.quick
def test_silence_after_activity_is_a_stall(driver):
    block = driver.alloc(8)
    with flight(driver, "--trigger", "stall>300ms") as recording:
        # One hit, so that no stall can fall inside the call.
        driver.free(block)
        recording.wait()
    assert fired(recording) == ("stall", driver.pid)
    (event,) = by_pid(recording)[driver.pid]["last_events"]
    assert recording.report["recorder"]["trigger"]["time_ns"] - event["time_ns"] > 300e6


def test_one_long_wait_is_a_stall_while_another_thread_works(driver, pack):
    waits = pack(NAMED_OPS, {"symbol": "rt_scratch_alloc", "event": "sync"})
    driver.call("rt_scratch_alloc", 1)
    driver.ask("busy-start")
    with flight(driver, "--trigger", "stall>300ms", pack=waits) as recording:
        driver.send("call rt_scratch_alloc 1")
        recording.wait()
    assert fired(recording) == ("stall", driver.pid)


def test_a_wait_that_is_older_than_the_window_is_stuck(driver, pack, tmp_path):
    """Another thread works, so the process is not silent."""
    waits = pack(NAMED_OPS, {"symbol": "rt_scratch_alloc", "event": "sync"})
    driver.call("rt_scratch_alloc", 1)
    driver.ask("busy-start")
    with trace(driver, waits, "--last", "200ms", "--stacks", "-o", tmp_path / "t") as recording:
        driver.send("call rt_scratch_alloc 1")
        eventually(lambda: system_call(driver.pid) == FUTEX, "the wait")
        time.sleep(2.1)
    (wait,) = recording.report["open_waits"]
    assert wait["tid"] == driver.pid
    assert wait["blocked_ns"] > 2e9 > window_ns(recording)
    assert wait["stack"][0]["function"] == "rt_scratch_alloc"
    assert "stuck_wait" in [finding["kind"] for finding in recording.findings]
    assert replay(tmp_path / "t") == recording.report


def test_a_target_that_was_never_active_fires_nothing(driver):
    with flight(driver, "--trigger", "stall>1ms,oom,exit,double-free", "-d", "500ms") as recording:
        recording.wait()
    assert recording.report["recorder"]["trigger"] is None


def test_the_window_is_the_recent_past(driver, tmp_path):
    for _ in attempts("the capture has ended within 2 s of the last op"):
        with trace(driver, EXAMPLE_PACK, "--last", "2s", "-o", tmp_path / "t") as recording:
            old = driver.alloc(100)
            driver.work("old", 15000)
            time.sleep(2)
            with driver.op("new") as new:
                driver.free(old)
                driver.alloc(50)
        if recording.report["captures"][0]["end_ns"] - new.before < 2e9:
            break

    assert recording.op_counts == {"new": 1}
    assert_exact(
        recording, expected(1, 1, freed_pre_window=1, live_at_end_allocs=1, live_at_end_bytes=50)
    )
    assert window_ns(recording) == 2_000_000_000
    assert not recording.report["recorder"]["shortened"]
    assert replay(tmp_path / "t") == recording.report


def test_a_full_recorder_stays_its_size_and_proves_no_false_double_free(driver, tmp_path):
    def allocated():
        return status_bytes(recording.pid, "RssAnon")

    with flight(driver, "--last-size", "64K", "-o", tmp_path / "t") as recording:
        driver.work("warm", 20000)
        before = allocated()
        driver.work("round", 100000)
        grown = allocated() - before
        # A reader that lags by more than the recorder holds would cut after all of those.
        driver.pause(500_000)
        driver.work("round", 100)
    # Kept whole, half a million records would take more than a byte each.
    # AddressSanitizer holds on to freed memory, so its build's size says nothing.
    assert grown < 500_000 or b"__asan_init" in TENSORTAP.read_bytes()
    assert (tmp_path / "t").stat().st_size < 128 << 10
    assert recording.report["recorder"]["shortened"]
    assert "raise --last-size" in recording.text
    assert list(recording.op_counts) == ["round"]
    assert recording.report["double_frees"] == []
    assert replay(tmp_path / "t") == recording.report


@pytest.mark.quick
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--trigger oom", "--trigger needs --last"),
        ("--last-size 1M", "--last-size needs --last"),
        ("--last 0", "more than zero"),
        ("--last 1s --last-size 1", "at least 64K"),
        ("--last 1s --trigger oom,fire", "'fire' is not one of"),
        ("--last 1s --trigger stall", "stall needs a time"),
        ("--last 1s --trigger stall>2s", "longer than the stall"),
    ],
)
def test_wrong_options(arguments, message):
    done = run("record", *arguments.split(), "--", "true")
    assert done.status == 2
    assert message in done.stderr
