# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""--heap sees every call of each allocator, harms none, and says what it costs and what it misses.

The truth is the books that myrt/allocators.cpp keeps.
"""

import contextlib
import json
import signal

import pytest

from harness import (
    TRACEFS,
    TRACING,
    Target,
    Tensortap,
    eventually,
    record,
    replay,
    require_root,
    run,
    suspended,
)
from procfs import patched_files
from support import EXAMPLE_PACK, assert_exact, await_idle, expected, write_pack

PRELOADS = {
    "glibc": "",
    "jemalloc": "libjemalloc.so.2",
    "tcmalloc": "libtcmalloc_minimal.so.4",
    "mimalloc": "libmimalloc.so.2",
}
# Without it, dlopen refuses a library that has jemalloc inside.
ROOM_FOR_TLS = {"GLIBC_TUNABLES": "glibc.rtld.optional_static_tls=16384"}
COST = "--heap costs about"


@contextlib.contextmanager
def started(program, preload=""):
    with Target([program], env={"LD_PRELOAD": preload} | ROOM_FOR_TLS) as target:
        target.expect("ready")
        yield target


def heap_of(recording, pid):
    (heap,) = (row for row in recording.report["heaps"] if row["pid"] == pid)
    return heap


def check_calls(target, allocator, **options):
    with record("--heap", "-p", target.pid, **options) as recording:
        allocations, live, live_bytes = map(int, target.ask("calls").split())
    heap = heap_of(recording, target.pid)
    assert heap["coverage"]["status"] == "exact", heap
    assert heap["allocator"] == allocator
    assert (heap["live_allocs"], heap["live_bytes"]) == (live, live_bytes)
    assert (heap["allocations"], heap["frees"]) == (allocations, allocations - live)
    assert (heap["older_frees"], heap["failures"]) == (0, 0)
    assert not patched_files(target.pid)


@pytest.mark.quick
@pytest.mark.parametrize(
    "kernel", [pytest.param({}, marks=pytest.mark.core), TRACEFS], ids=["links", "tracefs"]
)
def test_every_call_of_glibc_counts_once(workloads, kernel):
    with started(workloads.allocators()) as target:
        check_calls(target, "glibc", env=kernel)


@pytest.mark.parametrize("allocator", list(PRELOADS)[1:])
def test_every_call_of_a_preloaded_allocator_counts_once(workloads, allocator):
    with started(workloads.allocators(), PRELOADS[allocator]) as target:
        check_calls(target, allocator)


@pytest.mark.parametrize("allocator", ["glibc", "jemalloc", "tcmalloc"])
def test_every_call_of_a_linked_in_allocator_counts_once(workloads, allocator):
    with started(workloads.allocators(allocator)) as target:
        check_calls(target, allocator)


def test_a_destroyed_heap_takes_its_blocks_along(workloads):
    with (
        started(workloads.allocators(), PRELOADS["mimalloc"]) as target,
        record("--heap", "-p", target.pid) as recording,
    ):
        target.ask("destroy")
    heap = heap_of(recording, target.pid)
    assert (heap["allocations"], heap["allocated_bytes"]) == (20, 10 * 100 + 10 * 5000)
    assert heap["live_allocs"] == 0


@pytest.mark.parametrize("launched", [False, True])
def test_an_allocator_inside_a_library_that_is_loaded_later(workloads, launched):
    program, library = workloads.allocators(), workloads.own_malloc("jemalloc")
    with contextlib.ExitStack() as stack:
        target = None if launched else stack.enter_context(started(program))
        arguments = ("--", program) if launched else ("-p", target.pid)
        with record("--heap", *arguments, env=ROOM_FOR_TLS) as recording:
            if launched:
                target = recording
                target.expect("ready")
            target.ask(f"load {library}")
            await_idle(recording)
            target.ask("keep 7654321")
            if launched:
                recording.process.stdin.close()
                recording.wait()
    (heap,) = recording.report["heaps"]
    assert heap["allocator"] == "jemalloc, glibc"
    assert heap["coverage"]["status"] == ("exact" if launched else "partial")
    assert recording.report["heap"][0]["bytes"] == 7654321
    assert "unsure_bytes" not in recording.report["heap"][0]


def test_an_unknown_allocator_is_named_until_a_pack_describes_it(workloads, tmp_path):
    library = workloads.own_malloc()
    pack = write_pack(
        tmp_path / "pack.json",
        {"symbol": "malloc", "event": "heap_alloc", "id": "ret", "size": "arg0"},
        {"symbol": "free", "event": "heap_free", "id": "arg0"},
        name="bump",
        modules=library.name,
    )
    with started(workloads.allocators(), library) as target:
        target.ask(f"load {library}")
        with record("--heap", "-p", target.pid) as idle:
            pass
        with record("--heap", "-p", target.pid) as unknown:
            target.ask("keep 5000")
        with record("--heap", "--pack", pack, "-p", target.pid) as described:
            target.ask("keep 5000")

    for recording, status in (idle, "unavailable"), (unknown, "partial"):
        coverage = heap_of(recording, target.pid)["coverage"]
        assert coverage["status"] == status
        for text in coverage["reason"], recording.stderr, " ".join(recording.text.split()):
            assert f"{library.name}: this allocator is not known" in text
    assert "live_bytes" not in heap_of(idle, target.pid)
    assert heap_of(unknown, target.pid)["live_bytes"] == 5000
    heap = heap_of(described, target.pid)
    assert (heap["allocator"], heap["coverage"]["status"]) == ("bump", "exact")
    assert (heap["allocations"], heap["live_bytes"]) == (1, 5000)


def test_allocators_without_symbols_are_no_empty_heap(workloads):
    program = workloads.allocators("glibc", stripped=True)
    with started(program) as static, record("--heap", "-p", static.pid) as recording:
        static.ask("calls")
    heap = heap_of(recording, static.pid)
    assert (heap["allocator"], heap["coverage"]["status"]) == ("", "unavailable")
    assert "not known" in heap["coverage"]["reason"]

    library = workloads.own_malloc("jemalloc", stripped=True)
    with started(workloads.allocators()) as target:
        target.ask(f"load {library}")
        with record("--heap", "-p", target.pid) as recording:
            target.ask("calls")
    coverage = heap_of(recording, target.pid)["coverage"]
    assert coverage["status"] == "partial"
    assert f"{library.name}: it is a jemalloc" in coverage["reason"]


@pytest.mark.parametrize(
    "allocator", ["glibc", "jemalloc", pytest.param("tcmalloc", marks=pytest.mark.slow)]
)
def test_new_throws_through_its_probes(workloads, allocator):
    with started(workloads.allocators(), PRELOADS[allocator]) as target:
        assert target.ask("throw") == "10"
        with record("--heap", "-p", target.pid) as recording:
            assert target.ask("throw") == "10"
            _, live, live_bytes = map(int, target.ask("calls").split())
    heap = heap_of(recording, target.pid)
    assert heap["coverage"]["status"] == "exact", heap
    assert (heap["live_allocs"], heap["live_bytes"]) == (live, live_bytes)


@pytest.mark.parametrize(
    ("allocator", "kernel", "arguments"),
    [
        ("glibc", {}, []),
        ("glibc", TRACEFS, []),
        pytest.param("glibc", {}, ["--no-children"], marks=pytest.mark.slow),
        pytest.param("jemalloc", {}, [], marks=pytest.mark.slow),
        pytest.param("tcmalloc", {}, [], marks=pytest.mark.slow),
    ],
)
def test_forks_threads_and_signals_outlive_a_killed_tracer(workloads, allocator, kernel, arguments):
    require_root()
    program = workloads.allocators()
    with started(program, PRELOADS[allocator]) as target, started(program) as bystander:
        target.ask("churn")
        with record("--heap", "-p", target.pid, *arguments, env=kernel):
            target.ask("rounds 10")
        with Tensortap("record", "--heap", "-p", target.pid, *arguments, env=kernel) as tensortap:
            tensortap.await_stderr(TRACING)
            assert "libc.so.6" in patched_files(target.pid)
            assert not patched_files(bystander.pid)
            target.ask("rounds 10")
            tensortap.signal(signal.SIGKILL)
        eventually(lambda: not patched_files(target.pid), "the target's code is restored")
        target.ask("rounds 5")
        assert target.ask("stop") == "0 faults"


def test_a_launched_command_forks_and_execs_under_the_hold(workloads):
    with record("--heap", "--", workloads.allocators()) as recording:
        recording.expect("ready")
        recording.ask("churn")
        recording.ask("rounds 10")
        assert recording.ask("stop") == "0 faults"
        recording.process.stdin.close()
        recording.wait()


def test_the_cost_is_told_first_and_a_flood_plainly(workloads):
    with started(workloads.allocators()) as target:
        with record("--heap", "-p", target.pid) as idle:
            pass
        target.ask("flood")
        with record("--heap", "-p", target.pid) as flooded:
            pass
        target.ask("stop")
    for recording in idle, flooded:
        assert recording.stderr.index(COST) < recording.stderr.index(TRACING)
    assert f"tensortap: {COST}" in idle.stderr
    assert f"tensortap: warning: {COST}" in flooded.stderr
    assert "makes few just now" in idle.stderr
    assert "makes few" not in flooded.stderr


def test_a_budget_takes_the_probes_out_of_a_flood(workloads):
    with started(workloads.allocators()) as target:
        target.ask("flood")
        with record("--heap", "--max-overhead", "2%", "-p", target.pid) as recording:
            target.ask("rounds 20000000")
        target.ask("stop")
    coverage = heap_of(recording, target.pid)["coverage"]
    assert coverage["status"] == "partial"
    assert "--max-overhead" in coverage["reason"]
    assert heap_of(recording, target.pid)["allocations"] < 2_000_000


def test_a_flood_that_fills_the_ring_costs_tensors_nothing(workloads, driver, tmp_path):
    saved = tmp_path / "flood.ttap"
    with started(workloads.allocators()) as target:
        pids = f"{driver.pid},{target.pid}"
        arguments = ["--heap", "--pack", EXAMPLE_PACK, "--ring-size", "1M", "-o", saved]
        with record(*arguments, "-p", pids) as recording:
            with suspended(recording):
                target.ask("flood")
                target.ask("rounds 50000")
                target.ask("stop")
                driver.work("step", 100)
            await_idle(recording)
            live_bytes = int(target.ask("calls").split()[2])
    assert_exact(recording, expected(100, 100))
    heap = heap_of(recording, target.pid)
    assert heap["coverage"]["status"] == "partial"
    assert "too fast" in heap["coverage"]["reason"]
    assert heap["live_bytes"] >= live_bytes
    assert replay(saved)["heaps"] == recording.report["heaps"]


@pytest.mark.quick
def test_probes_lists_allocators_only_with_heap(workloads):
    def packs(*arguments):
        listing = run("probes", "--json", "-", *arguments, workloads.own_malloc("jemalloc"))
        (module,) = json.loads(listing.stdout)["modules"]
        return {probe["pack"] for probe in module["probes"]}

    assert packs() == set()
    assert packs("--heap") == {"jemalloc"}


@pytest.mark.quick
def test_samples_alone_cannot_show_the_heap():
    refused = run("record", "--heap", "--sample-only", "--", "true")
    assert refused.status == 2
    assert "--sample-only does not go with --heap" in refused.stderr
