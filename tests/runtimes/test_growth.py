# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The memory ledger and its findings on real runtimes. The truth is each workload's design."""

import contextlib
import functools
import json
import re
from pathlib import Path

import pytest

from harness import line_number, record, require_root
from metrics import Server
from procfs import status_bytes
from runtimes import start_torch
from test_onnxruntime import Onnx

MIB = 1 << 20
WORKLOAD = Path(__file__).with_name("growth_workload.py")
SERVERS = Path(__file__).with_name("growth_servers.py")
LEAKS = ["bursts", "then_idle", "graphs_then_idle", "beside_sawtooth", "after_import"]
LEAKS += ["with_child", "beside_cache"]
HEALTHY = ["full_cache", "warm_up", "filling_cache", "sawtooth", "import_alone", "model_load"]
HEALTHY += ["in_flight"]


@pytest.fixture(scope="module")
def leaker():
    require_root()
    with start_torch(WORKLOAD) as target:
        target.expect("ready")
        yield target


def growth_of(recording):
    findings = recording.report["findings"]
    return [row for row in findings if row["kind"].endswith(("_growth", "_retention", "_graph"))]


def test_tensors_kept_in_cycles(leaker):
    with record("--ops", "none", "--stacks", "-p", leaker.pid) as recording:
        leaker.ask("tensor")
    [row] = recording.report["ledger"]
    assert row["tensors"]["end_bytes"] == 400 * MIB
    assert row["tensors"]["bytes_per_second"] > 0
    assert row["pool"] is None
    assert abs(row["outside"]["end_bytes"]) < 16 * MIB
    [finding] = growth_of(recording)
    assert finding["kind"] == "site_growth"
    assert finding["message"].startswith("400 MiB in 50 blocks")
    leak = line_number(WORKLOAD, "# the leak")
    assert f"{WORKLOAD.name}:{leak}" in str(finding["site"])


def test_buffers_kept_in_cycles(leaker):
    with record("--ops", "none", "-p", leaker.pid) as recording:
        leaker.ask("buffer")
    [row] = recording.report["ledger"]
    assert row["tensors"]["end_bytes"] == 0
    assert row["outside"]["end_bytes"] == pytest.approx(400 * MIB, abs=16 * MIB)
    [finding] = growth_of(recording)
    assert finding["kind"] == "outside_growth"
    assert re.search(r"by (3[89]|4[01])\d MiB", finding["message"])


def start_servers(*arguments):
    return start_torch(SERVERS, *arguments)


def serve(shapes, watch, start=start_servers):
    """Serves the shapes inside `with watch(pid)`. Returns what that gives, and the pid of each.

    A server that falls behind its clock has another shape than it should. So a machine that
    cannot keep the pace is given the same ticks over a longer time.
    """
    require_root()
    for seconds in 8, 16, 32:
        with start(seconds, *shapes) as target:
            pids = json.loads(target.read())
            with watch(target.pid) as result:
                lateness = float(target.ask("serve"))
        print(f"a tick was late by {lateness:.1%} of {seconds} s")
        if lateness < 1 / 8:
            break
    return result, pids


@pytest.fixture(scope="module")
def verdicts():
    """The findings about growth of each shape, from one capture of them all."""
    recording, pids = serve(LEAKS + HEALTHY, functools.partial(record, "--stacks", "-p"))
    found = growth_of(recording)
    return {shape: [row for row in found if row["pid"] == pid] for shape, pid in pids.items()}


@pytest.mark.parametrize("shape", LEAKS)
def test_a_leak_is_found_at_its_line(verdicts, shape):
    leak = line_number(SERVERS, f"# {shape}")
    kind = "autograd_graph" if shape == "graphs_then_idle" else "site_growth"
    sites = {row["site"].split()[0] for row in verdicts[shape] if row["kind"] == kind}
    assert sites == {f"{SERVERS.name}:{leak}"}


@pytest.mark.parametrize("shape", HEALTHY)
def test_a_healthy_shape_is_no_finding(verdicts, shape):
    assert verdicts[shape] == []


def test_a_leak_is_found_through_the_pauses_of_a_budget():
    budgeted = functools.partial(record, "--max-overhead", "2%", "-p")
    recording, pids = serve(["busy", "sawtooth"], budgeted)

    assert recording.report["budget"]["pauses"]
    [row] = [row for row in recording.report["ledger"] if row["pid"] == pids["busy"]]
    # 160 ticks of 600 KiB.
    assert row["anonymous"]["end_bytes"] - row["anonymous"]["start_bytes"] >= 80 * MIB
    assert row["tensors"] is None
    assert "relative to the attach" not in recording.text
    [finding] = growth_of(recording)
    assert (finding["kind"], finding["pid"]) == ("process_growth", pids["busy"])


def test_a_monitor_tells_which_process_leaks():
    @contextlib.contextmanager
    def monitor(pid):
        rates = {}
        with Server("-p", pid) as server:
            yield rates
            rates |= server.scrape().by("pid", "memory_growth_bytes_per_second")
            server.stop()

    growth, pids = serve(["busy", "sawtooth"], monitor)
    assert growth[str(pids["busy"])] > 0
    assert growth[str(pids["sawtooth"])] == 0


def test_an_arena_keeps_what_one_huge_batch_took():
    with Onnx("onnxruntime-current") as target:
        target.call("open")
        target.call("run", 2)
        with record("-p", target.pid) as during:
            target.call("run", 1, 16, 256)
            target.call("run", 20)
        with record("-p", target.pid) as after:
            target.call("run", 20)
        resident = status_bytes(target.pid, "VmRSS")

    [row] = during.report["ledger"]
    # The attention scores alone: 16 texts, 12 heads, 256 by 256 floats.
    assert row["pool"]["end_bytes"] == row["pool"]["peak_bytes"] >= 48 * MIB
    assert row["tensors"]["peak_bytes"] >= 48 * MIB
    assert row["tensors"]["end_bytes"] == 0
    assert growth_of(during) == []

    [row] = after.report["ledger"]
    assert row["pool"] is None
    assert "its size is unknown" in " ".join(after.text.split())
    assert row["rss"]["absolute"]
    assert row["rss"]["end_bytes"] == pytest.approx(resident, abs=8 * MIB)
    assert growth_of(after) == []
