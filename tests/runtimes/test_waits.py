# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Which of Python's ways to wait are idleness, and which are a hang."""

import json

import pytest

from harness import Session, Target, attempts, eventually, require_root
from procfs import state, threads
from runtimes import runtime
from troubled import SOURCES, expect_one

SOURCE = SOURCES / "waiting.py"
HUNG_NS = 1.5e9
OTHERS = (310, 311, 313, 314, 315)
MINORS = [312, *(pytest.param(minor, marks=pytest.mark.slow) for minor in OTHERS)]


def sleeps(pid):
    return [state(tid) for tid in threads(pid)] == ["S", "S"]


def watch(minor, kind, path):
    """The pids of the workers by name, and the findings once all threads have stacks."""
    require_root()
    with Target([runtime(f"cpython-{minor}") / "bin/python3", SOURCE, kind]) as target:
        pids = json.loads(target.read())
        eventually(lambda: all(map(sleeps, pids.values())), "the workers sleep")
        with Session("--sample-only", "-p", target.pid) as session:
            session.do("start", "sleep 1500ms")
            for _ in attempts("all threads have stacks"):
                session.do("sleep 300ms", f"save {path}")
                report = json.loads(path.read_text())
                if all(spot["stack"] for spot in report["hotspots"] if spot["ns"] > HUNG_NS):
                    break
    return pids, report["findings"]


@pytest.mark.parametrize("minor", MINORS)
def test_semaphores_conditions_events_barriers_and_queues_are_idleness(minor, tmp_path):
    pids, findings = watch(minor, "idle", tmp_path / "report.json")
    assert findings == [], pids


@pytest.mark.parametrize("minor", MINORS)
def test_a_lock_that_processes_share_is_a_hang(minor, tmp_path):
    pids, findings = watch(minor, "hung", tmp_path / "report.json")
    for name, pid in pids.items():
        own = [finding for finding in findings if finding["pid"] == pid]
        expect_one(own, "hung_thread", pid, SOURCE, f"# {name}", "for a lock")
