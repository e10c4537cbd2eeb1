# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Findings about time in a C++ server, whose trouble is known by construction."""

import contextlib
import json
import os
import re
import signal
import subprocess
import time

import pytest

from harness import Target, record
from procfs import children, only_child
from troubled import SOURCES, expect_one, first_in_line, quota, watch  # noqa: F401

SOURCE = SOURCES / "server.cpp"
SERVES = "// serves"
ONE_CPU = {min(os.sched_getaffinity(0))}
BRIEF = 1.2


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("troubles")
    command = ["g++", "-O1", "-g", "-fopenmp", "-pthread", SOURCE, "-o", folder / "server"]
    subprocess.run(command, check=True)
    probes = [{"symbol": "run_op", "event": "op"}]
    pack = {"name": "server", "modules": ["server"], "probes": probes}
    (folder / "pack.json").write_text(json.dumps(pack))
    return folder


@pytest.fixture
def options(folder):
    return "--pack", folder / "pack.json"


@pytest.fixture
def start(folder):
    with contextlib.ExitStack() as stack:

        def start(*scenario, cpus=None):
            def prepare():
                os.sched_setaffinity(0, cpus or os.sched_getaffinity(0))

            target = stack.enter_context(Target([folder / "server", *scenario], preexec_fn=prepare))
            target.expect("ready")
            return target.pid

        yield start


def test_other_processes_starve_it(start, options):
    start("threads", 2, cpus=ONE_CPU)
    pid = start("threads", 1, cpus=ONE_CPU)
    findings = watch([pid], *options, seconds=BRIEF, expected="cpu_starved")
    finding = expect_one(findings, "cpu_starved", pid, SOURCE, SERVES, "of its 1 CPU")
    assert int(re.search(r"(\d+)% of the time", finding["message"])[1]) >= 60


def test_its_own_threads_are_too_many(start, options):
    pid = start("threads", 6, cpus=ONE_CPU)
    findings = watch([pid], *options, "--sample-only", seconds=BRIEF, expected="oversubscribed")
    expect_one(findings, "oversubscribed", pid, SOURCE, SERVES, "6 busy threads")


def test_the_cpus_of_an_idle_thread_do_not_count(start, options):
    pid = start("pinned", 4)
    findings = watch([pid], *options, seconds=BRIEF, expected="oversubscribed")
    expect_one(findings, "oversubscribed", pid, SOURCE, SERVES, "oversubscribe 1 CPU:")


def test_workers_are_too_many_together(start, options):
    pid = start("workers", 5, cpus=ONE_CPU)
    findings = watch([pid], *options, seconds=BRIEF, expected="oversubscribed")
    assert findings[0]["pid"] in children(pid)
    expect_one(findings, "oversubscribed", findings[0]["pid"], SOURCE, SERVES, "and 4 others")


@pytest.mark.parametrize(("count", "words"), [(1, "0.1 CPUs"), (3, "3 busy threads")])
def test_throttling_inside_ops(start, options, count, words):
    pid = start("threads", count)
    with quota(pid, 10_000):
        findings = watch([pid], *options, seconds=BRIEF, expected="throttled")
    expect_one(findings, "throttled", pid, SOURCE, SERVES, words)


def test_a_quota_that_just_suffices(start, options):
    pid = start("threads", 1)
    with quota(pid, 100_000):
        assert watch([pid], *options, seconds=BRIEF) == []


@pytest.mark.parametrize(
    "mode",
    [[], pytest.param(["--max-overhead", "1%"], marks=pytest.mark.slow)],
    ids=["probes", "budget"],
)
def test_parsing_takes_most_of_the_time(start, options, mode):
    pid = start("parsing")
    findings = watch([pid], *options, *mode, cpu_seconds=1.8)
    expect_one(findings, "outside_model", pid, SOURCE, "// parses", "outside the model")


def test_as_many_threads_as_cpus(start, options):
    cpus = set(sorted(os.sched_getaffinity(0))[:2])
    assert watch([start("threads", len(cpus), cpus=cpus)], *options, seconds=BRIEF) == []


@pytest.mark.parametrize(
    "scenarios",
    [("hot_spot", "long_op", "idle"), ("long_parallel_op", "contended", "cold_fork")],
    ids=" ".join,
)
def test_long_waits_and_long_work_are_healthy(start, options, scenarios):
    assert watch([start(scenario) for scenario in scenarios], *options) == []


@pytest.mark.parametrize("mode", [[], ["--sample-only"]], ids=["probes", "samples"])
def test_threads_that_hung_before_the_attach_while_others_work(start, options, mode):
    op, lock, ring, parent = map(start, ("hung_op", "forgotten_lock", "ring", "warm_fork"))
    findings = watch([op, lock, ring, parent], *options, *mode)
    assert len(findings) == 4, findings
    for kind, pid, marker, words in (
        ("hung_thread", op, "run_op(await_nothing)", "hangs in run_op"),
        ("hung_thread", lock, "// forgotten", f"a lock that thread {lock} "),
        ("deadlock", ring, "// both", "2 threads"),
        ("hung_thread", only_child(parent), "// in parallel", "OpenMP threads that it does not"),
    ):
        own = [finding for finding in findings if finding["pid"] == pid]
        expect_one(own, kind, pid, SOURCE, marker, words)


def test_a_process_that_is_killed_is_judged_as_it_stood(start, options):
    pids = ring, op, *_ = [*map(start, ("ring", "hung_op", "idle", "contended", "long_op"))]
    with record(*options, "-p", ",".join(map(str, pids))) as recording:
        time.sleep(2)
        for pid in pids:
            os.kill(pid, signal.SIGKILL)
        recording.wait()
    found = {(finding["kind"], finding["pid"]) for finding in recording.findings}
    assert found == {("deadlock", ring), ("hung_thread", op)}
