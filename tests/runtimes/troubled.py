# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""What the tests of findings about time share."""

import contextlib
import os
import time
from pathlib import Path

import pytest

from harness import line_number, record, require_root
from procfs import children, threads

SOURCES = Path(__file__).with_name("troubles")
CGROUPS = Path("/sys/fs/cgroup")
# The rules need a quarter. What is read here covers a little more than the window.
TRULY_SHORT_OF_CPU = 0.15


@pytest.fixture(scope="module", autouse=True)
def first_in_line():
    """Keeps the machine's other load from disturbing the workloads of a module that imports this.
    tensortap and the test get the same priority, or those workloads would starve them."""
    require_root()
    before = os.getpriority(os.PRIO_PROCESS, 0)
    os.setpriority(os.PRIO_PROCESS, 0, -20)
    yield
    os.setpriority(os.PRIO_PROCESS, 0, before)


@contextlib.contextmanager
def quota(pid, microseconds):
    """Lets the process run for so long in every 100 ms, in a new cgroup."""
    legacy = (CGROUPS / "cpu/cpu.cfs_quota_us").exists()
    root = CGROUPS / "cpu" if legacy else CGROUPS
    group = root / f"tensortap-quota-{os.getpid()}"
    try:
        try:
            group.mkdir()
            (group / ("cpu.cfs_quota_us" if legacy else "cpu.max")).write_text(str(microseconds))
            (group / "cgroup.procs").write_text(str(pid))
        except OSError as error:
            pytest.skip(f"cannot make a cgroup with a CPU quota: {error}")
        try:
            yield
        finally:
            (root / "cgroup.procs").write_text(str(pid))
    finally:
        with contextlib.suppress(OSError):
            group.rmdir()


def scheduled(pids):
    """The time that all their threads have run, and waited for a CPU."""
    family = [*pids, *(child for pid in pids for child in children(pid))]
    rows = [
        Path(f"/proc/{pid}/task/{tid}/schedstat").read_text().split()
        for pid in family
        for tid in threads(pid)
    ]
    return sum(int(row[0]) for row in rows), sum(int(row[1]) for row in rows)


def watch(pids, *options, seconds=2, cpu_seconds=0, expected=None):
    """The findings of a window. If the workloads did lack CPUs, a finding that says so is right:
    it is left out, unless its kind is the one that is expected. The window goes on until they have
    run for cpu_seconds."""
    targets = [word for pid in pids for word in ("-p", pid)]
    with record(*options, *targets) as recording:
        before = scheduled(pids)
        time.sleep(seconds)
        deadline = time.monotonic() + 60
        while scheduled(pids)[0] - before[0] < cpu_seconds * 1e9:
            assert time.monotonic() < deadline, "the workloads do not run"
            time.sleep(0.1)
        ran, waited = (now - then for now, then in zip(scheduled(pids), before, strict=True))
    if expected == "oversubscribed":
        return [row for row in recording.report["findings"] if row["kind"] != "cpu_starved"]
    if expected in ("cpu_starved", "throttled"):
        return recording.report["findings"]
    if waited > TRULY_SHORT_OF_CPU * (ran + waited):
        return recording.findings
    return recording.report["findings"]


def expect_one(findings, kind, pid, source, marker, words=""):
    """The marker is on the guilty line."""
    assert [(finding["kind"], finding["pid"]) for finding in findings] == [(kind, pid)], findings
    (finding,) = findings
    lines = [frame["line"] for frame in finding["stack"] if frame["file"].endswith(source.name)]
    assert line_number(source, marker) in lines, finding
    assert words in finding["message"] and finding["advice"], finding["message"]
    return finding
