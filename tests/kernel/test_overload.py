# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""More events, threads and processes than usual, and more than there is room for."""

import pytest

from harness import Target, suspended
from support import (
    NAMED_OPS,
    assert_exact,
    await_idle,
    expected,
    figures,
    probe_pair,
    statuses,
    trace,
)


@pytest.fixture
def crowd(workloads):
    with Target([workloads.crowd()]) as target:
        assert target.ask("fork 0") == "ok"
        yield target


@pytest.fixture
def crowd_pack(pack):
    return pack(*probe_pair("system"), NAMED_OPS)


@pytest.mark.quick
def test_a_full_ring_is_counted_and_proves_no_double_free(driver, pack):
    rounds = 2000
    with trace(driver, pack(*probe_pair("tensor")), "--ring-size", "4K") as recording:
        with suspended(recording):
            block = driver.alloc(8)
            driver.free(block)
            # The ring fills up, and the block's next allocation is lost.
            for _ in range(rounds):
                driver.free(0)
            assert driver.alloc(8) == block
        # The reader has made room by the time that it sleeps again.
        await_idle(recording)
        driver.free(block)
    quality = recording.report["quality"]
    # An allocation is two hits, and a free is one.
    assert quality["events"] + quality["lost_events"] == 2 * 3 + rounds
    assert quality["lost_events"] > rounds * 0.9
    assert statuses(recording) == ["partial"] * 3
    assert figures(recording.summary) == expected(1, 2, freed_pre_window=1)
    assert quality["unproven_frees"] == 1


@pytest.mark.quick
def test_4096_threads_are_exact(crowd, crowd_pack):
    with trace(crowd, crowd_pack) as recording:
        assert crowd.ask("threads 4096") == "ok"
    assert_exact(recording, expected(4096, 4096))
    assert recording.op_counts == {"thread": 4096}
    assert recording.coverage("total_op_self_ns") == "exact"
    assert recording.report["memory"][0]["peak_bytes"] == 4096 * 8


def test_256_processes_are_exact(crowd, crowd_pack):
    assert crowd.ask("fork 256") == "ok"
    with trace(crowd, crowd_pack) as recording:
        assert crowd.ask("release 0") == "ok"
    assert_exact(recording, expected(512, 256, live_at_end_allocs=256, live_at_end_bytes=256 * 24))
    assert recording.op_counts == {"child": 256}
    children = [row for row in recording.report["processes"] if row["pid"] != crowd.pid]
    assert [row["summary"]["total_allocations"] for row in children] == [2] * 256


def test_children_without_room_are_reported(crowd, crowd_pack):
    with trace(crowd, crowd_pack) as recording:
        with suspended(recording):
            # More than can be watched at once, and then more than the notices can tell of.
            for line in ("share 5600", "release 0"):
                assert crowd.ask(line) == "ok"
        assert crowd.ask("threads 3") == "ok"
    assert "too many processes at once" in recording.stderr
    reasons = {blind["reason"] for blind in recording.report["blind_intervals"]}
    assert any("too fast to be followed" in reason for reason in reasons)
    assert statuses(recording) == ["partial"] * 3
    assert figures(recording.summary) == expected(3, 3)


def test_arguments_that_are_pushed_out_are_counted(crowd, pack):
    # Each call keeps its context for the exit, and 40,000 of them are more than there is room for.
    probe = NAMED_OPS | {"when": "after([arg2]) != 0 - 1"}
    with trace(crowd, pack(probe)) as recording:
        assert crowd.ask("nest 1000") == "ok"
    assert recording.report["past_limits"]["lost_arguments"] >= 40_000 - 32_768
    assert recording.coverage("total_op_self_ns") == "partial"
