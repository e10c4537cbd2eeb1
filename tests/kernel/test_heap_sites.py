# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The heap's live blocks by site. The truth is how myrt/heap_sites.cpp is built."""

import pytest

from harness import Target, line_number, record, replay
from support import EXAMPLE_PACK, assert_exact, expected, trace
from workloads import SOURCES

# Blocks, and the bytes of each. libstdc++ doubles a vector, and a node has 32 bytes of links.
LEFT_BEHIND = {
    "malloc": (100, 1000),
    "calloc": (100, 300),
    "aligned_alloc": (100, 512),
    "posix_memalign": (100, 700),
    "strdup": (100, 12),
    "new": (100, 72),
    "large": (1, 3 << 20),
    "first vector": (1, 4 * 16384),
    "second vector": (1, 4 * 4096),
    "map": (500, 32 + 16),
    "failed realloc": (1, 40),
    "realloc in place": (1, 4990),
    "realloc of an older block": (1, 9000),
    "realloc on threads": (4, 120_100),
    "malloc on threads": (400, 200),
}


def heap_of(program, *arguments, **options):
    with Target([program], **options) as target:
        target.expect("ready")
        with record("--heap", "-p", target.pid, *arguments) as recording:
            assert target.ask("go") == "done"
    return recording.report


def figures(rows):
    """Without what libc keeps for each thread that was started."""
    return {
        row["site"].split()[0]: (row["allocs"], row["bytes"])
        for row in rows
        if not row["site"].endswith("(main)") and not row["site"].startswith("main ")
    }


@pytest.mark.parametrize(
    "allocator",
    [
        pytest.param("", marks=pytest.mark.quick, id="glibc"),
        "libjemalloc.so.2",
        "libtcmalloc_minimal.so.4",
        "libmimalloc.so.2",
    ],
)
def test_each_line_holds_what_it_left_behind(workloads, tmp_path, allocator):
    saved = tmp_path / "heap.ttap"
    report = heap_of(workloads.heap_sites(), "-o", saved, env={"LD_PRELOAD": allocator})
    source = SOURCES / "heap_sites.cpp"
    assert figures(report["heap"]) == {
        f"heap_sites.cpp:{line_number(source, f'/* {name} */')}": (blocks, blocks * size)
        for name, (blocks, size) in LEFT_BEHIND.items()
    }
    (heap,) = report["heaps"]
    assert heap["coverage"]["status"] == "exact"
    assert heap["failures"] == 4
    assert heap["live_bytes"] == sum(row["bytes"] for row in report["heap"])
    assert heap["allocations"] - heap["frees"] + heap["older_frees"] == heap["live_allocs"]
    assert replay(saved)["heap"] == report["heap"]


def test_without_debug_information_a_container_is_no_site(workloads):
    sites = figures(heap_of(workloads.heap_sites(debug=False))["heap"])
    assert sites["fill_vector"] == (1, 4 * 16384)
    assert sites["fill_other_vector"] == (1, 4 * 4096)
    assert sites["fill_map"] == (500, 500 * 48)


def test_tensors_are_not_counted_twice(driver):
    with trace(driver, EXAMPLE_PACK, "--heap") as recording:
        driver.work("step", 25)
        driver.alloc(1_000_000)
        driver.call("malloc", 1_000_000)

    assert_exact(recording, expected(26, 25, live_at_end_allocs=1, live_at_end_bytes=1_000_000))
    assert recording.op_counts == {"step": 25}
    large = [row for row in recording.report["heap"] if row["bytes"] >= 1_000_000]
    assert [(row["allocs"], row["bytes"]) for row in large] == [(1, 1_000_000)]
