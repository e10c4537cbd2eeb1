# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The first command that a new user runs."""

import json

import pytest

from browser import Browser
from harness import (
    PAIRINGS,
    ROOT,
    TOTALS,
    Target,
    attempts,
    check_report,
    line_number,
    record,
    require_root,
    run,
)
from runtimes import pocl_environment, slack_of_timing

OPS = {"embed": 1, "matmul": 2, "swiglu": 2, "add": 2, "softmax": 1}
REQUESTS = 48
LEAK_PERIOD = 4
# An idle machine serves over twice as many in the demo's five seconds.
ENOUGH_REQUESTS = 80


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """Running the demo also builds its server."""
    require_root()
    path = tmp_path_factory.mktemp("demo") / "report.json"
    for longer in [], ["-d", "15s"], ["-d", "60s"]:
        command = [ROOT / "scripts/demo", "--json", path, *longer]
        with Target(command, env=pocl_environment(), timeout=600) as demo:
            assert demo.wait() == 0, demo.stderr
        report = json.loads(path.read_text())
        requests = sum(op["count"] for op in report["ops"] if op["name"] == "softmax")
        print(requests, "requests")
        if requests >= ENOUGH_REQUESTS:
            break
    assert "total_allocations" in demo.stdout and "n/a" not in demo.stdout
    assert "tensortap: warning" not in demo.stderr
    assert "got no stack" not in demo.stdout
    # Only a path may be shortened, by its leading folders.
    assert "..." not in demo.stdout.replace(" .../", "")
    return report


def test_demo_shows_every_field_and_the_leak(report):
    check_report(report)
    assert {op["name"] for op in report["ops"]} == set(OPS)
    line = line_number(ROOT / "scripts/demo-workload/server.c", "tensor_alloc(CACHE_BYTES)")
    sites = [row["site"] for row in report["findings"] if row["kind"] == "site_growth"]
    assert sites == [f"server.c:{line} (serve_request)"], report["checks"]
    summary = report["summary"]
    assert all(summary[field] for field in TOTALS), summary
    assert {report["coverage"][field]["status"] for field in TOTALS + PAIRINGS} <= {
        "exact",
        "inferred",
    }
    assert summary["alloc_free_balanced"] and summary["segment_alloc_free_balanced"]


def serve(server, *arguments):
    """Traces some requests. Returns the recording, and what the server says that they took."""
    before = json.loads(server.ask(0))
    pack = ROOT / "scripts/demo-workload/pack.json"
    with record("--pack", pack, "-p", server.pid, *arguments) as recording:
        after = json.loads(server.ask(REQUESTS))
    return recording, {name: after[name] - before[name] for name in after}


def check_counts(recording, counters):
    summary = recording.summary
    for name in counters.keys() - {"kernels", "copies", "kernel_ns", "memcpy_ns"}:
        assert summary[f"total_{name}"] == counters[name], name
    items = counters["kernels"] + counters["copies"]
    assert summary["total_enqueue_begins"] == summary["total_enqueue_ends"] == items
    counts = {name: count * REQUESTS for name, count in OPS.items()}
    assert recording.op_counts == counts
    assert {row["name"]: row["count"] for row in recording.report["kernels"]} == counts
    assert summary["request_pairing"]["live_at_end_allocs"] == REQUESTS // LEAK_PERIOD


def times_agree(recording, counters):
    return all(
        abs(recording.summary[f"total_{name}"] - counters[name])
        <= slack_of_timing(counters[name], counters[commands])
        for name, commands in (("kernel_ns", "kernels"), ("memcpy_ns", "copies"))
    )


@pytest.mark.usefixtures("report")
def test_the_figures_are_those_of_the_servers_counters():
    with Target([ROOT / "build/demo-server", "--ask"], env=pocl_environment()) as server:
        server.expect("ready")
        # The commands are short, so one preemption next to a probe spoils a try's times.
        for _ in attempts("the times agree with the server's"):
            recording, counters = serve(server)
            check_counts(recording, counters)
            print(recording.summary, counters)
            if times_agree(recording, counters):
                break


@pytest.mark.usefixtures("report")
def test_the_page_has_the_kernels_and_the_leak(tmp_path):
    saved, page = tmp_path / "demo.ttap", tmp_path / "demo.html"
    with Target([ROOT / "build/demo-server", "--ask"], env=pocl_environment()) as server:
        server.expect("ready")
        serve(server, "-o", saved)
    assert run("report", saved, "--html", page).status == 0
    with Browser() as browser:
        browser.open(page)
        browser.click("#kernels th button", "Kernel")
        launches = [(row[0], int(row[3])) for row in browser.rows("#kernels")]
        assert launches == [(name, OPS[name] * REQUESTS) for name in sorted(OPS)]
        browser.click("#live .flame button", "(outside any op)")
        assert f" in {REQUESTS // LEAK_PERIOD} blocks" in browser.texts("#live .readout")[0]
        assert browser.texts("figure:has(.curve.request):has(.curve.segment) h3")[0].endswith(
            "device"
        )
