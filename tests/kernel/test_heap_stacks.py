# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Every heap block has its own stack. The truth is how myrt/heap_stacks.cpp is built."""

import contextlib
from collections import Counter

import pytest

from harness import Session, Target, attempts, functions, record, suspended
from workloads import HEAP_PLUGINS

TURNS = 1000
SITES = [10, 11, 12, 13, 20, 21, 22, 23]


@pytest.fixture
def target(workloads):
    with Target([workloads.heap_stacks()]) as started:
        started.expect("ready")
        yield started


def kept(report):
    """Blocks and bytes, by the first function that is the program's own and no wrapper."""
    assert report["quality"]["lost_events"] == 0
    blocks, sizes = Counter(), Counter()
    for row in report["heap"]:
        own = [frame["function"] for frame in row["stack"] if frame["own"]]
        name = next(name for name in [*own, None] if name not in ("xmalloc", "xcalloc"))
        blocks[name] += row["allocs"]
        sizes[name] += row["bytes"]
    return {name: (blocks[name], sizes[name]) for name in blocks if name != "main"}


def churned(rounds, turns=TURNS):
    blocks = 2 * rounds * turns // 100
    sites = {f"site_{size}": (blocks, blocks * size) for size in SITES}
    return sites | {"rare": (2 * rounds, 2 * rounds * 777)}


@pytest.mark.core
def test_sites_behind_one_wrapper_are_told_apart_before_anything_is_learnt(target):
    with record("--heap", "-p", target.pid) as recording:
        with suspended(recording):
            assert target.ask(f"churn {TURNS}") == "done"
        for _ in range(2):
            assert target.ask(f"churn {TURNS}") == "done"
    assert kept(recording.report) == churned(3)


def test_stacks_without_end_leave_room_for_a_later_leak(target):
    with record("--heap", "-p", target.pid) as recording:
        for _ in range(4):
            assert target.ask("branch 10000") == "done"
        assert target.ask("churn 100") == "done"
    assert kept(recording.report) == churned(1, 100)
    assert recording.report["stack_notes"] == []


@pytest.mark.core
@pytest.mark.parametrize("learnt", [False, True])
def test_unusual_frames_lead_to_their_callers(target, tmp_path, learnt):
    path = tmp_path / "report.json"
    with Session("--heap", "-p", target.pid) as session:
        session.do("start")
        for _ in range(3 if learnt else 1):
            with contextlib.nullcontext() if learnt else suspended(session):
                assert target.ask("unusual 20") == "done"
            report = session.saved(path)
    blocks = 60 if learnt else 20
    names = "with_alloca", "realigned", "wide", "in_handler", "in_fibre", "under_generated"
    assert kept(report) == {name: (blocks, blocks * size) for size, name in enumerate(names, 101)}
    stacks = {name: functions(row) for row in report["heap"] for name in functions(row)}
    for name in names[:3]:
        assert stacks[name][stacks[name].index(name) :][:3] == [name, "unusual", "main"]
    assert {"interrupted", "unusual", "main"} <= set(stacks["in_handler"])
    assert "main" not in stacks["in_fibre"]
    assert "[generated code]" in stacks["under_generated"] or not learnt


@pytest.mark.parametrize("between", [(), ("stop", "start")])
def test_a_library_at_the_address_of_another_has_its_own_frames(
    workloads, target, tmp_path, between
):
    path, places = tmp_path / "report.json", set()
    with Session("--heap", "-p", target.pid) as session:
        session.do("start")
        for name in [*HEAP_PLUGINS] * 2:
            session.do(*between[:1])
            places.add(target.ask(f"{workloads.heap_plugin(name)} {0 if between else 50}"))
            session.do(*between[1:])
            session.saved(path)
            assert target.ask("again 50") == "done"
            report = session.saved(path)
    assert len(places) == 1
    blocks = 100 if between else 200
    for name, size in HEAP_PLUGINS.items():
        assert kept(report)[name] == (blocks, blocks * size)
    for row in report["heap"]:
        if functions(row)[1] in HEAP_PLUGINS:
            assert functions(row)[2:4] == ["enter", "main"]


def test_a_library_that_came_and_went_unseen_is_not_taken_for_its_successor(workloads, target):
    first, second = HEAP_PLUGINS
    with record("--heap", "-p", target.pid) as recording, suspended(recording):
        target.ask(f"{workloads.heap_plugin(first)} 7")
        target.ask(f"{workloads.heap_plugin(second)} 50")
    assert kept(recording.report)[second] == (50, 50 * HEAP_PLUGINS[second])
    assert kept(recording.report)[None][1] >= 7 * HEAP_PLUGINS[first]


def test_a_program_at_the_addresses_of_the_one_that_it_replaced_has_its_own_frames(workloads):
    command = ["setarch", "-R", "sh", "-c", 'exec "$0"', workloads.heap_stacks()]
    with record("--heap", "--", *command) as recording:
        recording.expect("ready")
        assert recording.ask("churn 100") == "done"
        recording.process.stdin.close()
        recording.wait()
    assert churned(1, 100).items() <= kept(recording.report).items()


def test_a_forked_child_has_its_stacks(target, tmp_path):
    path = tmp_path / "report.json"
    with Session("--heap", "-p", target.pid) as session:
        session.do("start")
        assert target.ask("fork 0") == "done"
        for _ in attempts("the child is probed"):
            assert target.ask("branch 1") == "done"
            session.do("sleep 50ms")
            if any(heap.get("allocations") for heap in session.saved(path)["heaps"]):
                break
        assert target.ask("churn 100") == "done"
        assert kept(session.saved(path)) == churned(1, 100)
