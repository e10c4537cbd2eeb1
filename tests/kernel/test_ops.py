# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Ops: counts, names and times, held against the workload's own clock."""

import mmap
import time

import pytest

from support import NAMED_OPS, SYMBOL_OPS, live_by_op, trace, window_ns

pytestmark = pytest.mark.quick

# Percentiles come from a histogram, since memory must not grow with the number of ops.
BUCKET_ERROR = 0.1


def bounds(spans):
    return sum(span.shortest for span in spans), sum(span.longest for span in spans)


def test_self_time_leaves_out_the_ops_directly_inside(driver):
    spans = {"model": [], "layer": [], "matmul": []}
    with trace(driver) as recording, driver.op("model") as model:
        spans["model"].append(model)
        driver.pause(3000)
        for _ in range(2):
            with driver.op("layer") as layer:
                spans["layer"].append(layer)
                driver.pause(2000)
                for _ in range(3):
                    with driver.op("matmul") as matmul:
                        spans["matmul"].append(matmul)
                        driver.pause(1000)

    assert recording.op_counts == {"model": 1, "layer": 2, "matmul": 6}
    for name in spans:
        shortest, longest = bounds(spans[name])
        assert shortest <= recording.op(name)["total_ns"] <= longest, name
    model, layer, matmul = (recording.op(name) for name in spans)
    assert model["self_ns"] == model["total_ns"] - layer["total_ns"]
    assert layer["self_ns"] == layer["total_ns"] - matmul["total_ns"]
    assert matmul["self_ns"] == matmul["total_ns"]
    assert model["unwound"] == layer["unwound"] == matmul["unwound"] == 0
    assert recording.summary["total_op_self_ns"] == model["total_ns"]
    assert recording.summary["total_wallclock_ns"] == model["total_ns"]


def test_percentiles(driver):
    spans = []
    with trace(driver) as recording:
        for index in range(200):
            with driver.op("step") as span:
                driver.pause(10000 if index % 20 == 0 else 100)
            spans.append(span)

    shortest = sorted(span.shortest for span in spans)
    longest = sorted(span.longest for span in spans)
    op = recording.op("step")
    assert op["count"] == 200
    for field, rank in [("p50_ns", 100), ("p99_ns", 198)]:
        low, high = shortest[rank - 1], longest[rank]
        assert low * (1 - BUCKET_ERROR) <= op[field] <= high * (1 + BUCKET_ERROR), field


def test_wallclock_spans_the_ops_and_not_the_window(driver):
    started = time.monotonic_ns()
    with trace(driver) as recording:
        driver.pause(5000)
        with driver.op("first") as first:
            pass
        driver.pause(5000)
        with driver.op("last") as last:
            pass
        driver.pause(5000)

    summary, (capture,) = recording.summary, recording.report["captures"]
    wallclock = summary["total_wallclock_ns"]
    assert last.leaving - first.entered <= wallclock <= last.after - first.before
    shortest, longest = bounds([first, last])
    assert shortest <= summary["total_op_self_ns"] <= longest
    assert started < capture["start_ns"] < first.before
    assert last.after < capture["end_ns"] < time.monotonic_ns()
    assert wallclock < window_ns(recording)


def test_an_op_that_crosses_an_edge_of_the_window_does_not_count(driver):
    driver.ask("op begun_before")
    with trace(driver) as recording:
        driver.work("inside", 3)
        driver.ask("end")
        driver.ask("op ended_after")
        driver.work("inside", 4)
    driver.ask("end")
    assert recording.op_counts == {"inside": 7}


def test_nesting_is_per_thread(driver):
    with trace(driver) as recording, driver.op("waiting"):
        driver.ask("thread work helping 5")
        driver.ask("thread call rt_tensor_alloc 70")
    assert recording.op_counts == {"waiting": 1, "helping": 5}
    assert recording.op("waiting")["self_ns"] == recording.op("waiting")["total_ns"]
    assert live_by_op(recording) == {None: (1, 70)}


def test_a_live_block_belongs_to_the_innermost_op(driver):
    with trace(driver) as recording, driver.op("outer"):
        driver.alloc(1)
        with driver.op("inner"):
            driver.alloc(20)
        driver.alloc(300)
    assert live_by_op(recording) == {"outer": (2, 301), "inner": (1, 20)}


@pytest.mark.parametrize(
    ("arguments", "counts"),
    [
        ([], {"add": 1}),
        (["--ops", "compute"], {"add": 1}),
        (["--ops", "all"], {"add": 1, "view": 1, "reshape": 1}),
        (["--ops", "none"], {}),
    ],
    ids=["default", "compute", "all", "none"],
)
def test_the_choice_of_ops(driver, pack, arguments, counts):
    path = pack(NAMED_OPS, SYMBOL_OPS, metadata_ops=["view", "reshape"])
    with trace(driver, path, *arguments) as recording:
        driver.call("rt_op_add")
        driver.call("rt_op_view")
        with driver.op("reshape"):
            pass
    assert recording.op_counts == counts
    assert recording.coverage("total_op_self_ns") == ("exact" if counts else "unavailable")


def test_an_unreadable_name_is_not_a_clean_zero(driver):
    with trace(driver) as recording:
        driver.call("rt_run_op", 8)
    counted = sum(recording.op_counts.values()) == 1
    assert counted or recording.coverage("total_op_self_ns") != "exact"


def test_a_name_is_read_from_a_page_that_is_not_resident(driver):
    access, shared = mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_SHARED | mmap.MAP_ANONYMOUS
    page = driver.call("mmap", 0, mmap.PAGESIZE, access, shared, -1, 0)
    with open(f"/proc/{driver.pid}/mem", "r+b", buffering=0) as memory:
        memory.seek(page)
        memory.write(b"cold\0")
    with trace(driver) as recording:
        assert driver.call("madvise", page, mmap.PAGESIZE, mmap.MADV_DONTNEED) == 0
        driver.call("rt_run_op", page)
    assert recording.op_counts == {"cold": 1}
