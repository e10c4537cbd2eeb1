# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The memory ledger on a pool of our own, whose figures follow from its requests."""

import json
import subprocess
from pathlib import Path

import pytest

from harness import Target, line_number, record, run
from workloads import SOURCES

MIB = 1 << 20
PROBES = [
    {"symbol": "pool_take", "event": "alloc", "tier": "request", "size": "arg0", "id": "ret"},
    {"symbol": "pool_give", "event": "free", "tier": "request", "id": "arg0"},
    {"symbol": "pool_reserve", "event": "alloc", "tier": "segment", "size": "arg0", "id": "ret"},
    {"symbol": "pool_unreserve", "event": "free", "tier": "segment", "id": "arg0"},
]


@pytest.fixture
def pool(tmp_path):
    program = tmp_path / "pool"
    subprocess.run(["cc", "-O0", "-g", "-o", program, SOURCES / "pool.c"], check=True)
    with Target([program]) as target:
        target.expect("ready")
        yield target


@pytest.mark.quick
def test_a_pool_that_runs_out_while_tensors_stay_small(pool, pack, tmp_path):
    trace, again = tmp_path / "pool.ttap", tmp_path / "again.json"
    with record(
        "--stacks", "--pack", pack(*PROBES, modules=["pool"]), "-o", trace, "-p", pool.pid
    ) as recording:
        answers = [pool.ask(size) for size in range(10, 26)]
    assert answers == ["served"] * 15 + ["failed"]

    [row] = recording.report["ledger"]
    assert (row["tensors"]["peak_bytes"], row["tensors"]["end_bytes"]) == (24 * MIB, 0)
    assert row["pool"]["end_bytes"] == 255 * MIB
    assert not row["pool"]["absolute"]
    assert "relative to the attach" in recording.text
    assert {failed["largest_bytes"] for failed in recording.report["failed_allocations"]} == {
        25 * MIB
    }
    failure, finding = recording.findings
    line = line_number(SOURCES / "pool.c", "= pool_take(")
    assert (failure["kind"], failure["site"]) == ("failed_allocation", f"pool.c:{line} (main)")
    assert "25.0 MiB" in failure["message"]
    assert finding["kind"] == "pool_growth"
    assert "grew by 255 MiB" in finding["message"]
    assert "tensors grew by 24.0 MiB" in finding["message"]

    run("report", "--json", again, trace)
    assert json.loads(again.read_text())["ledger"] == [row]


def test_a_pool_that_warms_up_is_no_finding(pool, pack):
    with record("--pack", pack(*PROBES, modules=["pool"]), "-p", pool.pid) as recording:
        for size in [*range(10, 20)] * 3:
            assert pool.ask(size) == "served"
    assert recording.report["ledger"][0]["pool"]["end_bytes"] == 145 * MIB
    assert recording.findings == []


def memory_limits(pid):
    """Of its cgroup and those above it, where they are mounted as usual."""
    for line in Path(f"/proc/{pid}/cgroup").read_text().splitlines():
        _, controller, group = line.split(":", 2)
        name = "memory.limit_in_bytes" if controller else "memory.max"
        for level in (Path(group), *Path(group).parents):
            file = Path(f"/sys/fs/cgroup/{controller}{level}", name)
            if file.exists() and (text := file.read_text().strip()) != "max":
                yield int(text)


def test_the_limit_is_the_lowest_of_the_cgroups(pool, pack):
    with record("--pack", pack(*PROBES, modules=["pool"]), "-p", pool.pid) as recording:
        pool.ask(1)
    limits = [limit for limit in memory_limits(pool.pid) if limit < 1 << 62]
    assert recording.report["ledger"][0]["limit_bytes"] == min(limits, default=None)
    assert ("cgroup limit" in recording.text) == bool(limits)
