# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Gloo's collectives on real ranks: what is counted, who is waited for, and who hangs."""

import contextlib
import json
import time
from pathlib import Path

import pytest

from harness import JsonTarget, line_number, record, replay, run
from runtimes import TORCH_WHEELS, runtime, torch_environment

SOURCE = Path(__file__).with_name("collectives_workload.py")
LATE = 0.04
LONGER_THAN_A_SLEEPER_MAY_TAKE = 3
HANGS = ("skipped_collective", "hung_thread", "stuck_wait", "deadlock")
BOTH = ["torch-current", pytest.param("torch-old", marks=pytest.mark.slow)]


class Jobs(JsonTarget):
    def __init__(self, wheel, folder):
        command = [runtime(wheel) / "bin/python", SOURCE, folder]
        super().__init__(command, env=torch_environment(wheel))

    @contextlib.contextmanager
    def started(self, *sizes):
        jobs = [self.call("start", size) for size in sizes]
        yield jobs
        self.call("stop", [pid for job in jobs for pid in job])

    def run(self, pids, *scenario):
        self.call("tell", pids, *scenario)
        return self.call("answers", pids)


@pytest.fixture(scope="module")
def jobs_on(tmp_path_factory):
    with contextlib.ExitStack() as stack:
        running = {}

        def obtain(wheel):
            if wheel not in running:
                running[wheel] = stack.enter_context(Jobs(wheel, tmp_path_factory.mktemp("jobs")))
            return running[wheel]

        yield obtain


def pids_of(*jobs):
    return "-p", ",".join(str(pid) for job in jobs for pid in job)


@pytest.mark.parametrize("wheel", TORCH_WHEELS)
def test_each_collective_counts_once_with_its_bytes(jobs_on, wheel, tmp_path):
    jobs, trace = jobs_on(wheel), tmp_path / "job.ttap"
    with jobs.started(3) as (job,), record("--ops=none", "-o", trace, *pids_of(job)) as recording:
        truths = jobs.run(job, "every_collective")
    report = recording.report
    assert report["domains"]["collectives"]["status"] == "exact"
    for rank, (pid, truth) in enumerate(zip(job, truths, strict=True)):
        rows = {row["name"]: row for row in report["collectives"] if row["pid"] == pid}
        counted = {name: [row["count"], row["bytes"]] for name, row in rows.items() if row["count"]}
        assert counted == {name: figures[:2] for name, figures in truth.items()}
        assert len(truth) >= 10
        for name, (count, _, nanoseconds) in truth.items():
            row = rows[name]
            assert 0 < row["total_ns"] <= nanoseconds
            assert (row["timed"], row["unsized"]) == (count, 0)
            assert (row["rank"], row["group_size"]) == (rank, 3)
    assert report["open_collectives"] == []
    assert "all_reduce" in recording.text

    saved = replay(trace)
    assert (saved["collectives"], saved["ranks"]) == (report["collectives"], report["ranks"])
    rule = "collectives[all_reduce].count>"
    calls = sum(truth["all_reduce"][0] for truth in truths)
    assert run("report", trace, "--fail-on", f"{rule}{calls - 1}").status == 3
    timeline = tmp_path / "timeline.json"
    assert run("report", trace, "--fail-on", f"{rule}{calls}", "--timeline", timeline).status == 0
    events = json.loads(timeline.read_text())["traceEvents"]
    names = [event["name"] for event in events if event.get("cat") == "collective"]
    assert names.count("all_reduce") == calls
    rows = json.loads(run("diff", trace, trace, "--json", "-").stdout)["collectives"]
    (row,) = (row for row in rows if row["name"] == "all_reduce")
    assert row["count"]["total"]["after"] == calls


def check_waits(report, pids, group, spans):
    """`spans` are each rank's own times around the collectives that lay within the window."""
    rows = {row["pid"]: row for row in report["ranks"] if row["group"] == group}
    rounds = list(zip(*spans, strict=True))
    for rank, pid in enumerate(pids):
        row = rows[pid]
        assert (row["rank"], row["traced"], row["first_pid"]) == (rank, len(pids), min(pids))
        assert row["matched"] == len(rounds)
        # A rank may lose its CPU between its clock and its call, but all leave after the last.
        in_calls = sum(end - start for start, end in spans[rank])
        assert row["waited_ns"] <= in_calls
    return max(pids, key=lambda pid: rows[pid]["awaited_ns"]), rows


@pytest.mark.parametrize("wheel", BOTH)
def test_the_late_rank_is_named_in_each_group_of_two_like_jobs(jobs_on, wheel):
    jobs, times = jobs_on(wheel), 10
    with jobs.started(3, 3) as (first, second):
        # The window opens with two ranks of each job inside a collective.
        jobs.call("tell", first[:2] + second[:2], "straggle", None, 1, 0)
        with record("--ops=none", *pids_of(first, second)) as recording:
            jobs.call("tell", [first[2], second[2]], "straggle", None, 1, 0)
            jobs.call("answers", first + second)
            jobs.call("tell", first, "straggle", 2, times, LATE)
            jobs.call("tell", second, "straggle", 0, times, LATE)
            spans = [jobs.call("answers", job) for job in (first, second)]
            upper = jobs.run(first[1:], "straggle", 1, times, LATE, "upper")
    for pids, group, truth, late in (
        (first, "0", spans[0], first[2]),
        (second, "0", spans[1], second[0]),
        (first[1:], "1", upper, first[1]),
    ):
        awaited, rows = check_waits(recording.report, pids, group, truth)
        assert awaited == late
        assert rows[late]["last"] > times / 2
        assert rows[late]["awaited_ns"] > times * LATE * 1e9 / 2
    # The time of an async collective is not that of its enqueue.
    (early,) = (row for row in recording.report["collectives"] if row["pid"] == first[0])
    assert early["total_ns"] > times * LATE * 1e9 / 2
    assert recording.text.count("the others wait for it") == 3


def place(marker):
    return f"{SOURCE.name}:{line_number(SOURCE, f'# {marker}')} "


def hangs(recording):
    return {row["pid"]: row for row in recording.findings if row["kind"] in HANGS}


def check_finding(finding, marker, *words):
    assert finding["kind"] == "skipped_collective"
    lines = [frame["line"] for frame in finding["stack"] if frame["file"].endswith(SOURCE.name)]
    assert line_number(SOURCE, f"# {marker}") in lines
    for text in (place(marker), *words):
        assert text in finding["message"]


@pytest.mark.parametrize("wheel", BOTH)
def test_hangs_that_began_before_the_attach_are_told_from_healthy_waits(jobs_on, wheel):
    jobs = jobs_on(wheel)
    with jobs.started(3, 2, 2, 2, 2, 3, 2, 2, 2) as started:
        skips, sleeps, unheard, mismatched, alone, idle, busy, slow, trains = started
        jobs.run(trains, "replicate")
        for job, scenario in (
            (skips, "skip"),
            (sleeps, "skip_and_sleep"),
            (unheard, "skip_broadcast"),
            (mismatched, "mismatch"),
            (alone, "skip"),
            (idle, "await_request"),
            (busy, "compute"),
            (trains, "skip_backward"),
        ):
            jobs.call("tell", job, scenario)
        jobs.call("tell", slow, "straggle", 1, 10_000, 0.3)
        traced = [job[:1] if job is alone else job for job in started]
        with record("--ops=none", *pids_of(*traced)) as recording:
            time.sleep(LONGER_THAN_A_SLEEPER_MAY_TAKE)
    found = hangs(recording)
    waiter = skips[0] if skips[0] in found else skips[1]
    assert set(found) == {waiter, sleeps[0], unheard[0], mismatched[0], alone[0], trains[0]}
    check_finding(found[trains[0]], "gradients", f"{trains[1]} has not", place("idle"))
    check_finding(found[waiter], "skipped", "in all_reduce", f"{skips[2]} has not", place("idle"))
    check_finding(found[sleeps[0]], "awaited", f"{sleeps[1]} has not", place("asleep"))
    check_finding(found[unheard[0]], "unheard", f"{unheard[1]} has not", place("idle"))
    check_finding(found[mismatched[0]], "mismatched", "broadcast instead", place("next request"))
    check_finding(found[alone[0]], "skipped", "no other rank is traced")


@pytest.mark.parametrize("wheel", BOTH)
def test_a_hang_that_begins_in_the_window_names_the_ranks(jobs_on, wheel):
    jobs = jobs_on(wheel)
    with jobs.started(2) as (job,), record(*pids_of(job)) as recording:
        jobs.run(job, "straggle", None, 5, 0)
        jobs.call("tell", job, "skip")
        time.sleep(LONGER_THAN_A_SLEEPER_MAY_TAKE)
    ((pid, finding),) = hangs(recording).items()
    assert pid == job[0]
    check_finding(finding, "skipped", f"rank 1 (process {job[1]}) has not", place("idle"))
    (row,) = recording.report["open_collectives"]
    assert (row["pid"], row["name"], row["rank"]) == (job[0], "all_reduce", 0)


@pytest.mark.slow
def test_a_hang_that_ends_in_an_error_is_told_as_it_stood(jobs_on):
    jobs = jobs_on("torch-current")
    with jobs.started(2) as (job,), record(*pids_of(job)) as recording:
        jobs.call("tell", job, "skip_and_leave", LONGER_THAN_A_SLEEPER_MAY_TAKE + 1)
        recording.wait()
    check_finding(hangs(recording)[job[0]], "abandoned", "has not entered", place("leaving"))
