# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Stalls of PyTorch. The truth is that of gc.callbacks, or the workload's design."""

import json
import subprocess
import time
from pathlib import Path

import pytest

from harness import line_number, record, replay, require_root
from perfetto import Timeline
from runtimes import start_torch
from troubled import quota

SCRIPT = Path(__file__).with_name("stalls_workload.py")


@pytest.fixture(scope="module")
def target():
    require_root()
    with start_torch(SCRIPT) as target:
        target.expect("ready")
        yield target


def stalls(recording, cause):
    rows = (row for row in recording.report["stalls"] if row["cause"] == cause)
    return sorted(rows, key=lambda row: row["start_ns"])


def site(path, statement, function):
    return f"{path.name}:{line_number(path, statement)} ({function})"


def messages(recording):
    return [row["message"] for row in recording.findings if row["kind"] == "stalls"]


def test_collections_are_named_and_no_op_is_blamed(target, tmp_path):
    trace = tmp_path / "trace"
    target.ask("fill")
    with record("--stacks", "-p", target.pid, "-o", trace) as recording:
        collections = json.loads(target.ask("collect"))
    target.ask("empty")
    for row, (start, end) in zip(stalls(recording, "pause"), collections, strict=True):
        assert (row["tid"], row["name"]) == (target.pid, "Python's collector")
        assert row["start_ns"] <= start and end <= row["end_ns"]
        assert (end - start) / 2 <= row["cause_ns"] <= end - start
    paused = sum(end - start for start, end in collections)
    assert recording.summary["total_op_self_ns"] < paused / 2
    (message,) = messages(recording)
    assert message.startswith("Python's collector stalled")
    sites = {row["site"] for row in stalls(recording, "pause") + recording.findings}
    assert sites == {site(SCRIPT, "gc.collect()", "collect")}
    assert replay(trace) == recording.report

    timeline = Timeline.of(trace)
    for pause, (start, end) in zip(timeline.having("pause"), collections, strict=True):
        assert pause.name == "Python's collector"
        assert start <= timeline.origin + pause.ts <= timeline.origin + pause.ts + pause.dur <= end
    assert timeline.counts("op")["aten::mm"] == 100 * (len(collections) + 1)


def test_idle_time_is_listed_as_unknown_and_is_no_finding(target):
    with record("-p", target.pid) as recording:
        target.ask("idle")
    lengths = [row["end_ns"] - row["start_ns"] for row in stalls(recording, "unknown")]
    assert sum(length >= 200e6 for length in lengths) >= 3
    assert messages(recording) == []


def test_the_gap_up_to_the_end_is_listed(target):
    with record("-p", target.pid) as recording:
        target.ask("work")
        worked = time.monotonic_ns()
        time.sleep(0.3)
    (gap,) = (row for row in recording.report["stalls"] if row["edge"] == "end")
    assert gap["start_ns"] < worked < gap["end_ns"] == recording.report["captures"][0]["end_ns"]
    assert gap["tid"] == target.pid and "gap to the end" in recording.text


def test_throttling_is_named_without_samples_too(target):
    with record("--sample-rate", "none", "-p", target.pid) as recording, quota(target.pid, 5000):
        target.ask("spin")
    assert len(stalls(recording, "throttling")) >= 5
    (message,) = messages(recording)
    assert message.startswith("cgroup throttling stalled")


def test_throttling_is_told_once(target):
    with quota(target.pid, 5000), record("-p", target.pid) as recording:
        target.ask("spin")
    assert len(stalls(recording, "throttling")) >= 5
    assert [finding["kind"] for finding in recording.findings] == ["throttled"]


def test_a_pause_inside_an_op_and_a_slow_step(tmp_path):
    program, pack = tmp_path / "steps", tmp_path / "pack.json"
    source = Path(__file__).with_name("stalls_steps.c")
    subprocess.run(["gcc", "-O0", "-g", source, "-o", program], check=True)
    probes = [
        {"symbol": "step", "event": "step"},
        {"symbol": "multiply", "event": "op"},
        {"symbol": "finish", "event": "sync"},
        {"symbol": "sweep", "event": "pause", "name": "the sweeper"},
    ]
    pack.write_text(json.dumps({"name": "steps", "modules": ["steps"], "probes": probes}))
    with record("--stacks", "--pack", pack, "--", program) as recording:
        recording.wait()
    rows = [row for row in recording.report["stalls"] if row["cause_ns"] >= 300e6]
    assert sorted((row["kind"], row["cause"], row["name"]) for row in rows) == [
        ("pause", "pause", "the sweeper"),
        ("step", "pause", "the sweeper"),
        ("step", "sync", ""),
    ]
    callers = [row["stack"][1] for row in rows if row["cause"] == "pause"]
    sweeping = site(source, "sweep();", "multiply")
    assert [f"{source.name}:{at['line']} ({at['function']})" for at in callers] == [sweeping] * 2
    op = recording.op("multiply")
    assert op["self_ns"] <= op["total_ns"] - 300e6
