# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Allocations and frees: the counts, the pairing, and what proves a double free."""

import mmap
import time
from pathlib import Path

import pytest

from harness import DEVICE_FIELDS, PAIRINGS, TOTALS
from support import (
    BOTH_TIERS,
    EXAMPLE_PACK,
    TOO_LARGE,
    Driver,
    alloc_probe,
    assert_exact,
    expected,
    figures,
    free_probe,
    live_by_op,
    probe_pair,
    statuses,
    trace,
)

pytestmark = pytest.mark.quick

PAGE = mmap.PAGESIZE
each_tier = pytest.mark.parametrize(
    ("tier", "kind"), [("request", "tensor"), ("segment", "segment")]
)


@pytest.mark.core
def test_planted_leak_and_double_free_at_both_tiers(driver, pack):
    old_tensors = [driver.alloc(10) for _ in range(2)]
    old_segment = driver.alloc(10, "segment")
    with trace(driver, pack(*BOTH_TIERS)) as recording:
        with driver.op("load") as first:
            for size in (1 << 20, 5 << 30):
                driver.alloc(size, "segment")
            driver.alloc(1000)
        for _ in range(7):
            with driver.op("leak"):
                driver.alloc(4096)
                driver.free(driver.alloc(333))
        driver.alloc(17)
        with driver.op("clean_up") as last:
            tensor, segment = driver.alloc(50), driver.alloc(60, "segment")
            for address in [tensor, tensor, *old_tensors]:
                driver.free(address)
            for address in [segment, segment, old_segment]:
                driver.free(address, "segment")

    summary = recording.summary
    request = expected(17, 11, freed_pre_window=2, double_frees=1)
    request |= {"live_at_end_allocs": 9, "live_at_end_bytes": 1000 + 7 * 4096 + 17}
    assert_exact(recording, request)
    segments = expected(3, 3, freed_pre_window=1, double_frees=1)
    segments |= {"live_at_end_allocs": 2, "live_at_end_bytes": (1 << 20) + (5 << 30)}
    assert_exact(recording, segments, "segment")
    assert summary["alloc_free_balanced"] is False
    assert summary["segment_alloc_free_balanced"] is False
    wallclock = summary["total_wallclock_ns"]
    assert last.leaving - first.entered <= wallclock <= last.after - first.before
    assert first.shortest + last.shortest <= summary["total_op_self_ns"] <= wallclock
    for field in TOTALS + PAIRINGS:
        assert recording.coverage(field) == ("unavailable" if field in DEVICE_FIELDS else "exact")

    report = recording.report
    assert recording.op_counts == {"load": 1, "leak": 7, "clean_up": 1}
    assert live_by_op(recording) == {"load": (1, 1000), "leak": (7, 7 * 4096), None: (1, 17)}
    assert live_by_op(recording, "segment") == {"load": (2, (1 << 20) + (5 << 30))}
    assert {entry["pid"] for entry in report["live"]} == {driver.pid}
    defects = [
        (entry["pid"], entry["tier"], int(entry["id"], 16)) for entry in report["double_frees"]
    ]
    assert sorted(defects) == [(driver.pid, "request", tensor), (driver.pid, "segment", segment)]
    (process,) = report["processes"]
    assert (process["pid"], process["name"]) == (driver.pid, "driver")
    assert process["packs"] == ["myruntime"]
    assert process["summary"] == summary
    assert report["kernels"] == report["syncs"] == report["failed_allocations"] == []
    assert report["quality"]["unproven_frees"] == report["quality"]["replaced_allocs"] == 0


def test_the_documented_example_pack(driver):
    with trace(driver, EXAMPLE_PACK) as recording:
        driver.work("step", 25)
        driver.alloc(640)
        driver.alloc(1, "segment")
    assert_exact(recording, expected(26, 25, live_at_end_allocs=1, live_at_end_bytes=640))
    assert recording.op_counts == {"step": 25}
    assert statuses(recording, "segment") == ["unavailable"] * 3
    assert recording.report["double_frees"] == []


def test_an_idle_target_is_an_exact_zero(driver, pack):
    with trace(driver, pack(*BOTH_TIERS)) as recording:
        pass
    assert_exact(recording, expected(0, 0))
    assert_exact(recording, expected(0, 0), "segment")
    assert recording.summary["total_wallclock_ns"] == 0
    assert recording.report["ops"] == recording.report["live"] == []


@each_tier
def test_a_double_free_says_who_and_when(driver, pack, tier, kind):
    with trace(driver, pack(*BOTH_TIERS)) as recording:
        times = [time.monotonic_ns()]
        block = driver.alloc(8, kind)
        times.append(time.monotonic_ns())
        driver.free(block, kind)
        times.append(time.monotonic_ns())
        driver.ask(f"thread call rt_{kind}_free {block}")
        times.append(time.monotonic_ns())

    assert_exact(recording, expected(1, 2, double_frees=1), tier)
    assert_exact(recording, expected(0, 0), "segment" if tier == "request" else "request")
    (entry,) = recording.report["double_frees"]
    assert entry["id"].startswith("0x")
    assert (entry["tier"], int(entry["id"], 16)) == (tier, block)
    for index, act in enumerate(["allocated", "freed", "freed_again"]):
        assert times[index] <= entry[act]["time_ns"] <= times[index + 1], act
    assert entry["allocated"]["tid"] == entry["freed"]["tid"] == driver.pid
    assert entry["freed_again"]["tid"] not in (0, driver.pid)


def test_a_block_from_before_the_window_can_be_freed_twice(driver):
    block = driver.alloc(8)
    with trace(driver) as recording:
        driver.free(block)
        driver.free(block)
    assert_exact(recording, expected(0, 2, freed_pre_window=1, double_frees=1))
    (entry,) = recording.report["double_frees"]
    assert entry["allocated"] is None


def test_blocks_from_before_the_window_are_no_defect(driver):
    blocks = [driver.alloc(100) for _ in range(100)]
    with trace(driver) as recording:
        for block in blocks:
            driver.free(block)
    assert_exact(recording, expected(0, 100, freed_pre_window=100))
    assert recording.summary["alloc_free_balanced"] is True


@each_tier
def test_null_frees_empty_blocks_and_failures_count_as_nothing(driver, pack, tier, kind):
    with trace(driver, pack(*BOTH_TIERS)) as recording:
        block = driver.alloc(8, kind)
        driver.free(block, kind)
        for _ in range(2):
            driver.free(0, kind)
            # An empty block renews the identity, so its free is not the earlier block's second.
            assert driver.alloc(0, kind) == block
            driver.free(block, kind)
        driver.alloc(0, kind)
        for size in (TOO_LARGE, TOO_LARGE + 5, TOO_LARGE + 1):
            assert driver.alloc(size, kind) == 0
    assert_exact(recording, expected(1, 1), tier)
    assert recording.report["live"] == []
    assert recording.report["failed_allocations"] == [
        {
            "pid": driver.pid,
            "tier": tier,
            "memory": "host",
            "device": None,
            "count": 3,
            "largest_bytes": TOO_LARGE + 5,
            "op": "",
            "stack": [],
        }
    ]


def test_an_allocation_of_a_live_identity_replaces_it(driver):
    with trace(driver) as recording:
        with driver.op("first"):
            block = driver.alloc(100)
        driver.call("rt_private_give", block)
        with driver.op("second"):
            assert driver.alloc(7) == block
    assert figures(recording.summary) == expected(2, 0, live_at_end_allocs=1, live_at_end_bytes=7)
    assert live_by_op(recording) == {"second": (1, 7)}
    assert recording.report["quality"]["replaced_allocs"] == 1


def test_one_address_in_both_tiers_is_two_identities(driver, pack):
    with trace(driver, pack(*BOTH_TIERS, *probe_pair("large"))) as recording:
        for _ in range(3):
            driver.free(driver.alloc(100, "large"), "large")
        driver.alloc(100, "large")
    for tier, size in [("request", 100), ("segment", 100 + 4096)]:
        assert_exact(recording, expected(4, 3, live_at_end_allocs=1, live_at_end_bytes=size), tier)


@pytest.mark.parametrize(
    ("extra", "keys"),
    [([], {"complete": False}), ([alloc_probe("rt_missing_alloc")], {})],
    ids=["incomplete pack", "missing allocator"],
)
def test_no_double_free_is_proved_if_an_allocator_is_unseen(driver, pack, extra, keys):
    with trace(driver, pack(*probe_pair("tensor"), *extra, **keys)) as recording:
        block = driver.alloc(8)
        driver.free(block)
        assert driver.call("rt_private_take", 8) == block
        driver.free(block)
    assert figures(recording.summary) == expected(1, 2, freed_pre_window=1)
    assert recording.report["quality"]["unproven_frees"] == 1
    assert recording.report["double_frees"] == []


def test_a_refused_second_free_is_proof_even_then(driver, pack):
    release = free_probe("rt_tensor_release", ok="i32(ret) == 0", refused="i32(ret) == 2")
    with trace(driver, pack(alloc_probe("rt_tensor_alloc"), release, complete=False)) as recording:
        block = driver.alloc(8)
        for address in (block, block, 0x1000):
            driver.call("rt_tensor_release", address)
    assert figures(recording.summary) == expected(1, 2, double_frees=1)


def test_a_tier_without_a_free_has_no_pairing(driver, pack):
    with trace(driver, pack(alloc_probe("rt_tensor_alloc"))) as recording:
        driver.work("step", 5)
    assert figures(recording.summary) == expected(5, 0)
    assert statuses(recording) == ["exact", "unavailable", "unavailable"]


RANGES = [
    alloc_probe("rt_map", "segment", range=True),
    free_probe("rt_unmap", "segment", range=True, size="arg1"),
]


def test_a_range_freed_twice_is_no_double_free(driver, pack):
    with trace(driver, pack(*RANGES)) as recording:
        address = driver.call("rt_map", 4 * PAGE)
        for _ in range(2):
            driver.call("rt_unmap", address, 4 * PAGE)
    assert figures(recording.summary, "segment") == expected(1, 2, freed_pre_window=1)


def test_freeing_part_of_a_range_leaves_the_rest_live(driver, pack):
    with trace(driver, pack(*RANGES)) as recording:
        address = driver.call("rt_map", 8 * PAGE)
        driver.call("rt_unmap", address + 2 * PAGE, 3 * PAGE)
    seen = figures(recording.summary, "segment")
    assert (seen["allocations"], seen["frees"], seen["live_at_end_bytes"]) == (1, 1, 5 * PAGE)


@pytest.fixture(params=["", "libtcmalloc_minimal.so.4"], ids=["libc", "tcmalloc"])
def mapper(request, workloads):
    with Driver(workloads.driver(), env={"LD_PRELOAD": request.param}) as started:
        assert request.param in Path(f"/proc/{started.pid}/maps").read_text()
        yield started


def test_the_mappings_of_the_os_as_segment_tier(mapper, pack):
    anonymous, may_move = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS, 1

    def map_pages(pages):
        return mapper.call("mmap", 0, pages * PAGE, mmap.PROT_READ, anonymous, -1, 0)

    old = map_pages(2)
    with trace(mapper, pack(*probe_pair("tensor"), uses=["os"])) as recording:
        assert mapper.call("munmap", map_pages(3), 3 * PAGE) == 0
        mapper.call("mremap", map_pages(4), 4 * PAGE, 64 * PAGE, may_move)
        mapper.call("munmap", old, 2 * PAGE)
        assert map_pages(1 << 50) == (1 << 64) - 1
        assert mapper.call("munmap", 1, PAGE) != 0
        for change in (PAGE, 0, -PAGE):
            mapper.call("sbrk", change)

    wanted = expected(4, 4, freed_pre_window=1, unattributed_allocs=1, unattributed_frees=1)
    wanted |= {"live_at_end_allocs": 1, "live_at_end_bytes": 64 * PAGE}
    assert figures(recording.summary, "segment") == wanted
    assert_exact(recording, expected(0, 0))
