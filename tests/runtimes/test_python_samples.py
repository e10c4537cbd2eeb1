# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Python frames in samples. The truth is how each workload is built, its clocks, and py-spy."""

import ast
import json
import math
import time
from collections import Counter
from itertools import pairwise

import pytest

from harness import Target, line_number, record, slow_except
from parked import (
    SOURCES,
    STANDING,
    await_sleep,
    build_relay,
    functions,
    python_frames,
    read_parked,
)
from runtimes import runtime

CHURN, RIVALS, SHARES = SOURCES / "churn.py", SOURCES / "rivals.py", SOURCES / "shares.py"
FAST = "--sample-only", "--sample-rate", 997


@pytest.fixture(scope="module")
def relay(tmp_path_factory):
    return build_relay(tmp_path_factory.mktemp("relay"))


def running(report):
    return [row for row in report["hotspots"] if row["state"] == "running" and row["samples"]]


def check_churn(stack):
    """Each frame is at a line of its function, which calls the next one."""
    source = CHURN.read_text()
    lines = {
        node.name: range(node.lineno, node.end_lineno + 1)
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
    }
    frames = [frame for frame in stack if frame["language"] == "python"]
    assert frames[-1]["function"] == "<module>", stack
    for callee, caller in pairwise(frames):
        comment = source.splitlines()[caller["line"] - 1].partition("#")[2]
        assert callee["function"] in comment.split(), stack
        # Some instructions, such as a coroutine's clean-up, have no line.
        assert not callee.get("line") or callee["line"] in lines[callee["function"]], stack
    names = [frame["function"] for frame in stack]
    if "relay_outer" in names:
        inside = [name for name in names[: names.index("relay_outer")] if name in lines]
        assert inside in ([], ["called_back"], ["other", "called_back"]), stack
        assert "called_back" not in names[names.index("relay_outer") :], stack
    return names


@pytest.mark.parametrize("seconds", [1, pytest.param(20, marks=pytest.mark.slow)])
@pytest.mark.parametrize("minor", range(10, 16))
def test_a_tick_amid_calls_gives_no_wrong_frame(minor, seconds, relay):
    with Target([runtime(f"cpython-3{minor}") / "bin/python3", CHURN, relay, seconds]) as target:
        target.expect("ready")
        with record(*FAST, "-p", target.pid) as recording:
            assert target.ask("go") == "done"
    seen = Counter()
    for row in running(recording.report):
        seen["all"] += row["samples"]
        if any(frame["language"] == "python" for frame in row["stack"]):
            seen.update(dict.fromkeys(check_churn(row["stack"]), row["samples"]))
    print(seen)
    assert seen["<module>"] >= 0.9 * seen["all"] >= 100
    assert all(seen[name] for name in ("leaf", "producer", "delegate", "relay_outer"))


def test_a_greenlet_has_its_own_frames_in_an_interpreter_without_symbols():
    with Target([runtime("greenlet") / "bin/python", SOURCES / "greenlets.py"]) as target:
        target.expect("ready")
        with record(*FAST, "-p", target.pid) as recording:
            assert target.ask("go") == "done"
    seen = Counter()
    for row in running(recording.report):
        seen[" ".join(name for name, _, _ in python_frames(row))] += row["samples"]
    assert set(seen) <= {"leaf ping", "leaf pong", "ping", "pong", "<module>", ""}
    assert min(seen["leaf ping"], seen["leaf pong"]) > 0.25 * seen.total()


@pytest.mark.parametrize("minor", range(10, 16))
def test_sleeps_that_began_before_the_capture_have_their_kind_and_frames(minor, relay):
    with Target([runtime(f"cpython-3{minor}") / "bin/python3", STANDING, relay]) as target:
        parked = read_parked(target, "ready")
        target.send("hog")
        _, (_, starved, starved_frames) = read_parked(target, "hogging")
        await_sleep([starved, *(tid for _, tid, _ in parked)])
        with record("--sample-only", "-p", target.pid) as recording:
            time.sleep(0.3)
    times = {row["tid"]: row for row in recording.report["time"]}
    assert [tid for tid, row in times.items() if row["gil_ns"]] == [starved]
    assert times[starved]["gil_ns"] >= 3e8 and not times[starved]["blocked_ns"]
    stacks = {
        state: [python_frames(row) for row in recording.report["hotspots"] if row["state"] == state]
        for state in ("gil", "blocked")
    }
    assert stacks["gil"] and all(frames[1:] == starved_frames for frames in stacks["gil"])
    for role, tid, frames in parked:
        assert times[tid]["blocked_ns"] >= 3e8, role
        assert role == "recursion" or frames in stacks["blocked"], role


# The test above tells a wait for the GIL in every version.
@pytest.mark.parametrize("minor", slow_except(range(10, 16), 10, 15))
def test_waits_for_the_gil_are_told_from_other_sleeps(minor, relay):
    with Target([runtime(f"cpython-3{minor}") / "bin/python3", RIVALS, relay]) as target:
        target.expect("ready")
        with record("--sample-only", "-p", target.pid) as recording:
            results = json.loads(target.ask("go"))
    times = {row["tid"]: row for row in recording.report["time"]}
    for role, tid, life, slept, naps in results:
        row = times[tid]
        # A thread's own clocks miss its start and its end, in which it waits for the GIL too.
        unseen = row["end_ns"] - row["start_ns"] - life
        print(role, life, unseen, slept - naps, row["gil_ns"], naps, row["blocked_ns"])
        assert -0.03 * life <= row["gil_ns"] - (slept - naps) <= 0.03 * life + unseen, role
        assert row["blocked_ns"] == pytest.approx(naps, abs=0.03 * life), role
    waits = [row for row in recording.report["hotspots"] if row["state"] == "gil"]
    assert {"hog", "napper"} <= {name for row in waits for name in functions(row)}
    assert not [row for row in waits if "nap" in functions(row)]


LINES = {
    "count": line_number(SHARES, "range(size * 6000)"),
    "order": line_number(SHARES, "sorted("),
    "search": line_number(SHARES, "re.search("),
}


def shares_of(counts):
    return {name: counts[name] / sum(counts[name] for name in LINES) for name in LINES}


def sample_shares(target, during):
    """The samples at each line, the native frames inside it, and the true shares."""
    with record(*FAST, "-p", target.pid) as recording:
        before = json.loads(target.ask(""))
        during(before)
        after = json.loads(target.ask(""))
    counts, inside = Counter(), {name: Counter() for name in LINES}
    for row in running(recording.report):
        for depth, frame in enumerate(row["stack"]):
            if LINES.get(frame["function"]) == frame.get("line", -1):
                counts[frame["function"]] += row["samples"]
                for callee in row["stack"][:depth]:
                    inside[frame["function"]][callee["function"]] += row["samples"]
    return counts, inside, shares_of({name: after[name] - before[name] for name in LINES})


def test_lines_get_their_shares_and_name_their_builtin():
    with Target([runtime("cpython-312") / "bin/python3", SHARES]) as target:

        def work(before):
            while sum(json.loads(target.ask("")).values()) < sum(before.values()) + 1.5:
                pass

        target.expect("ready")
        counts, inside, truth = sample_shares(target, work)
    # Four standard deviations of a share, and a little for the ends of the window.
    margin = 2 / math.sqrt(counts.total()) + 0.02
    assert counts.total() > 150
    assert shares_of(counts) == pytest.approx(truth, abs=margin)
    for name, builtin in (("order", "sort"), ("search", "search")):
        named = sum(count for function, count in inside[name].items() if builtin in function)
        assert named > 0.7 * counts[name], inside[name]


@pytest.mark.slow
def test_lines_agree_with_py_spy(tmp_path):
    raw, theirs = tmp_path / "raw.txt", Counter()
    with Target([runtime("cpython-312") / "bin/python3", SHARES]) as target:

        def spy(_):
            options = ["-d", 10, "-r", 200, "-f", "raw", "-o", raw, "-p", target.pid]
            with Target([runtime("py-spy") / "bin/py-spy", "record", *options]) as peer:
                assert peer.wait() == 0, peer.stderr

        target.expect("ready")
        ours, _, truth = sample_shares(target, spy)
    for line in raw.read_text().splitlines():
        stack, _, count = line.rpartition(" ")
        for name, number in LINES.items():
            theirs[name] += int(count) * (f"{name} (shares.py:{number})" in stack)
    print(truth, shares_of(ours), shares_of(theirs), ours.total(), theirs.total(), sep="\n")
    margin = 2 * math.sqrt(1 / ours.total() + 1 / theirs.total()) + 0.02
    assert theirs.total() > 500
    assert shares_of(ours) == pytest.approx(shares_of(theirs), abs=margin)
