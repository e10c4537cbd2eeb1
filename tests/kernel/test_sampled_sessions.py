# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""--sample-only, and samples in several captures, flight recordings, budgets and metrics."""

import contextlib
import json
import os
import time
from pathlib import Path

import pytest

from harness import Session, Target, attempts, eventually, record, replay, run
from metrics import Server
from procfs import children, patched_files
from support import (
    BOTH_TIERS,
    EXAMPLE_PACK,
    Driver,
    await_idle,
    by_pid,
    probe_pair,
    trace,
    window_ns,
)
from test_budget import force_pause, is_probed

STATES = ("running", "runnable", "throttled", "gil", "sync", "blocked")
MS = 1_000_000


def running_ns(pid):
    """Of its main thread, by the scheduler."""
    return int(Path(f"/proc/{pid}/task/{pid}/schedstat").read_text().split()[0])


def burn(driver, milliseconds, pid=None):
    """Uses at least that much CPU, in no code that a pack names, and returns how much."""
    block, start = driver.call("malloc", 1 << 22), running_ns(pid or driver.pid)
    while (used := running_ns(pid or driver.pid) - start) < milliseconds * MS:
        driver.call("memset", block, 1, 1 << 22)
    return used


def thread_of(report, tid):
    (row,) = (row for row in report["time"] if row["tid"] == tid)
    return row


def life_ns(row):
    return sum(row[f"{state}_ns"] for state in STATES)


@pytest.mark.quick
@pytest.mark.core
def test_sample_only_places_no_probe_and_says_so(driver, tmp_path):
    path = tmp_path / "run.ttap"
    os.sched_setaffinity(driver.pid, [min(os.sched_getaffinity(0))])
    with trace(driver, EXAMPLE_PACK, "--sample-only", "-o", path) as recording:
        used = burn(driver, 200)
        assert not patched_files(driver.pid)
    report = recording.report
    assert recording.stderr.startswith(
        f"tensortap: tracing driver (pid {driver.pid}) with myruntime, by samples alone"
    )
    assert {tuple(entry.values()) for entry in report["coverage"].values()} == {
        ("unavailable", "--sample-only places no probe")
    }
    checks = {check["kind"]: check for check in report["checks"]}
    for kind in ("double_free", "site_growth", "stalls"):
        assert "--sample-only places no probe" in checks[kind].values()
    assert checks["deadlock"] | {"kind": "hung_thread"} == checks["hung_thread"]
    assert thread_of(report, driver.pid)["running_ns"] == pytest.approx(used, abs=20 * MS)
    assert [row["pid"] for row in report["ledger"]] == [driver.pid]
    assert [row["cpus"] for row in report["cpus"]] == [1]
    assert replay(path) == report
    assert run("report", path, "--fail-on", "total_allocations>0").status == 1
    assert run("report", path, "--timeline", tmp_path / "timeline.json").status == 0
    assert json.loads((tmp_path / "timeline.json").read_text())


def test_sample_only_follows_a_command_through_a_dlopen_a_fork_and_an_exec(workloads):
    arguments = "--sample-only", "--pack", EXAMPLE_PACK, "--", workloads.bare_driver()
    with record(*arguments) as recording:
        recording.call = lambda *words: Driver.call(recording, *words)
        parent = recording.call("getpid")
        child = int(recording.ask("fork"))
        assert recording.ask(f"exec {workloads.driver()}") == str(child)
        await_idle(recording)
        used = burn(recording, 200, child)
        assert not patched_files(child)
        assert recording.ask("exit 0") == "0"
        assert recording.ask(f"dlopen {workloads.library()}") == "ok"
        assert not patched_files(parent)
        names = [Path(f"/proc/{pid}/comm") for pid in children(recording.pid)]
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            assert "tt-watchdog\n" not in [name.read_text() for name in names]
        recording.send("exit 0")
        recording.wait()
    processes = by_pid(recording)
    assert processes[parent]["packs"] == processes[child]["packs"] == ["myruntime"]
    assert thread_of(recording.report, child)["running_ns"] >= used
    assert not recording.report["blind_intervals"]


def test_sample_only_knows_a_runtime_that_is_linked_in(workloads, pack):
    probes = pack(*BOTH_TIERS, modules="$exe", detect="rt_run_op")
    with (
        Driver(workloads.static_driver()) as linked,
        Driver(workloads.bare_driver()) as bare,
        trace(linked, probes, "--sample-only", "-p", bare.pid) as recording,
    ):
        assert not patched_files(linked.pid)
    packs = {pid: process["packs"] for pid, process in by_pid(recording).items()}
    assert packs == {linked.pid: ["myruntime"], bare.pid: []}


def test_the_time_between_two_captures_is_left_out(driver, tmp_path):
    path = tmp_path / "report.json"
    with Session("--pack", EXAMPLE_PACK, "-p", driver.pid, "--json", path) as session:
        session.do("start")
        used = burn(driver, 150)
        session.do("stop")
        burn(driver, 300)
        session.do("start")
        used += burn(driver, 150)
        session.do("stop")
        session.process.stdin.close()
        assert session.wait() == 0, session.stderr
    report = json.loads(path.read_text())
    assert thread_of(report, driver.pid)["running_ns"] == pytest.approx(used, abs=20 * MS)


def test_a_flight_recording_has_the_samples_of_its_past_alone(driver, tmp_path):
    """So small a buffer has dropped the items that first named the frames."""
    path = tmp_path / "run.ttap"
    options = "--last", "1s", "--last-size", "64K", "-o", path
    with trace(driver, EXAMPLE_PACK, *options) as recording:
        burn(driver, 200)
        driver.work("old", 20_000)
        time.sleep(1.5)
    report = recording.report
    row = thread_of(report, driver.pid)
    assert life_ns(row) == pytest.approx(window_ns(recording), rel=0.1)
    assert row["running_ns"] < 100 * MS
    longest = max(report["hotspots"], key=lambda spot: spot["ns"])
    assert longest["state"] == "blocked"
    assert "main" in [frame["function"] for frame in longest["stack"]]
    assert replay(path) == report


def test_sampling_and_the_ledger_go_on_in_a_pause(driver):
    with trace(driver, EXAMPLE_PACK, "--max-overhead", "1%") as recording:
        start = running_ns(driver.pid)
        force_pause(driver, driver.pid)
        burn(driver, 200)
        used = running_ns(driver.pid) - start
    report = recording.report
    span = report["budget"]["span_ns"]
    assert report["budget"]["pauses"]
    row = thread_of(report, driver.pid)
    assert row["running_ns"] == pytest.approx(used, abs=20 * MS)
    assert life_ns(row) == pytest.approx(span, rel=0.1, abs=100 * MS)
    (ledger,) = report["ledger"]
    assert ledger["end_ns"] - ledger["start_ns"] == pytest.approx(span, rel=0.1, abs=100 * MS)


def test_a_budget_too_small_for_the_rate_lowers_it():
    """The target never sleeps. With many switches, this budget would keep the timers off mostly."""
    options = "--sample-only", "--sample-rate", "1000", "--max-overhead", "0.1%"
    with (
        Target(["sh", "-c", "while :; do :; done"]) as target,
        record(*options, "-p", target.pid) as recording,
    ):
        until = running_ns(target.pid) + 500 * MS
        eventually(lambda: running_ns(target.pid) >= until, "it has run for a while")
    assert "to hold --max-overhead" in recording.stderr
    assert recording.report["sampling"]["period_ns"] > 10 * MS
    running = [spot for spot in recording.report["hotspots"] if spot["state"] == "running"]
    assert 0 < sum(spot["samples"] for spot in running) < 100


@pytest.mark.prometheus
def test_serve_gives_the_time_of_a_process_with_no_runtime(workloads):
    def has_counted(page):
        return page.by("state", "thread_seconds_total").get("running", 0) * 1e9 >= used

    with Driver(workloads.bare_driver()) as target, Server("-p", target.pid) as server:
        start = running_ns(target.pid)
        used = burn(target, 200)
        # The time of a thread that is gone stays.
        target.ask("thread call usleep 300000")
        page = server.scrape_until(has_counted, "its time is counted")
        most = running_ns(target.pid) - start + 50 * MS
        eventually(lambda: server.scrape().value("overhead_seconds_total"), "samples are charged")
    page.lint()
    states = page.by("state", "thread_seconds_total", runtime="")
    assert tuple(states) == STATES and states["running"] * 1e9 <= most
    assert page.value("sample_period_seconds") == pytest.approx(1 / 99, rel=0.01)
    assert page.value("samples_total") and page.value("resident_memory_bytes")
    assert not page.names & {"seen_seconds_total", "probe_seconds_total", "coverage_info"}


def test_serve_samples_in_a_pause_and_probes_come_back_after_it(driver, pack):
    def grown(name, **labels):
        values = [sum(v for _, v in page.select(name, **labels)) for page in (before, after)]
        return values[1] - values[0]

    def has_counted(page):
        nonlocal after
        after = page
        return grown("thread_seconds_total", state="running") * 1e9 >= used - 20 * MS

    # A sample can tell an op's name from its symbol, and not from an argument.
    probes = pack(*probe_pair("tensor"), {"symbol": "rt_run_*", "event": "op", "name": "$1"})
    size = 64 << 20
    with Server("--pack", probes, "-p", driver.pid) as server:
        for _ in attempts("the work has fitted in a pause"):
            force_pause(driver, driver.pid)
            before = after = server.scrape()
            with driver.op("any"):
                used = burn(driver, 200)
                block = driver.call("malloc", size)
                driver.call("memset", block, 1, size)
            server.scrape_until(has_counted, "its time is counted")
            driver.call("free", block)
            if not grown("seen_seconds_total"):
                break
        assert not grown("op_calls_total") and not grown("probe_seconds_total")
        assert grown("samples_total") and grown("sampled_op_seconds_total", op="op")
        assert grown("anonymous_memory_bytes") >= 0.9 * size
        eventually(lambda: is_probed(driver.pid), "the probes are back")
        await_idle(server)
        before = server.scrape()
        driver.alloc(8)
        after = server.scrape()
        assert grown("allocations_total", tier="request") == 1
        server.stop()
    assert after.value("overhead_seconds_total") > after.value("probe_seconds_total") > 0
