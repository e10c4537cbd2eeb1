# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""A user's pack on functions that end in a jump through a pointer: myrt/dispatcher.cpp."""

import contextlib
import json
from pathlib import Path

import pytest

from harness import Tensortap, eventually, record, suspended
from procfs import patched_files
from support import alloc_probe, assert_exact, expected, free_probe, statuses, trace

FAILS, THROWS = 12, 13


@pytest.fixture
def jumps(pack):
    return pack(alloc_probe("by_*"), free_probe("hipFree"), name="hip", modules="libamdhip64.so")


@pytest.fixture
def target(driver, workloads):
    driver.ask(f"dlopen {workloads.dispatcher()}")
    driver.call("by_getter", 1)
    return driver


def use(target, function):
    """Two blocks, of which one of 20 bytes stays; a failure; and a throw."""
    target.ask(f"call hipFree {target.ask(f'call {function} 1')}")
    assert int(target.ask(f"call {function} 20"))
    assert target.ask(f"call {function} {FAILS}") == "0"
    assert target.ask(f"call {function} {THROWS}") == "threw"


def expect_uses(recording, count):
    live = {"live_at_end_allocs": count, "live_at_end_bytes": 20 * count}
    assert_exact(recording, expected(2 * count, count, **live))
    assert sum(row["count"] for row in recording.report["failed_allocations"]) == 2 * count


@pytest.mark.quick
@pytest.mark.core
def test_a_pointer_is_read_at_the_attach(target, jumps):
    with trace(target, jumps) as recording, suspended(recording):
        for function in ("by_pointer", "by_layer", "by_getter"):
            use(target, function)
    expect_uses(recording, 3)
    assert not patched_files(target.pid)


@pytest.mark.quick
@pytest.mark.core
def test_a_launched_command_waits_for_each_new_destination(workloads, jumps):
    with record("--pack", jumps, "--", workloads.driver()) as recording:
        recording.ask(f"dlopen {workloads.dispatcher()}")
        for function in ("by_pointer", "by_layer", "by_getter", "by_index"):
            use(recording, function)
        recording.ask("call repoint")
        use(recording, "by_layer")
        recording.send("exit 0")
        recording.wait()
    expect_uses(recording, 5)


def test_a_destination_may_end_in_an_import(target, jumps):
    target.call("by_import", 14)
    with trace(target, jumps) as recording:
        target.call("by_import", 14)
        target.call("by_import", 20)
    assert_exact(recording, expected(2, 0, live_at_end_allocs=2, live_at_end_bytes=34))


def count_links(tensortap):
    kinds = []
    for path in Path(f"/proc/{tensortap.pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            kinds.append(path.readlink().name)
    return sum("bpf_link" in kind or "perf_event" in kind for kind in kinds)


def jump_anew(target, recording, function):
    links = count_links(recording)
    target.call(function, 1)
    eventually(lambda: count_links(recording) > links, "the destination is probed")


def test_a_destination_that_comes_late_is_a_loss_and_is_then_probed(target, jumps):
    with trace(target, jumps) as recording:
        target.call("repoint")
        jump_anew(target, recording, "by_pointer")
        # Once the next is probed, tensortap is done with the first.
        jump_anew(target, recording, "by_index")
        target.call("by_pointer", 20)
    assert statuses(recording)[0] == "partial"
    assert "jump through a pointer" in recording.report["coverage"]["total_allocations"]["reason"]
    pairing = recording.summary["request_pairing"]
    assert (pairing["unattributed_allocs"], pairing["live_at_end_bytes"]) == (2, 20)


def test_a_later_capture_keeps_what_was_learnt(target, jumps, tmp_path):
    with Tensortap("session", "--pack", jumps, "-p", target.pid) as session:
        session.ask("start")
        jump_anew(target, session, "by_index")
        session.ask("stop")
        session.ask("start")
        target.call("by_index", 21)
        session.ask("stop")
        session.ask(f"save {tmp_path / 'report.json'}")
    pairing = json.loads((tmp_path / "report.json").read_text())["summary"]["request_pairing"]
    assert (pairing["unattributed_allocs"], pairing["live_at_end_bytes"]) == (1, 21)


def test_generated_code_is_not_probed(target, jumps):
    target.call("point_at_generated_code")
    with trace(target, jumps) as recording:
        assert [target.call("by_pointer", size) for size in (1, 2, 3)] == [1, 2, 3]
    assert recording.summary["total_allocations"] == 3
    assert statuses(recording)[0] == "partial"
    assert "to code of no file" in recording.text
    assert not recording.report["failed_allocations"]


def test_a_jump_that_is_never_taken_costs_no_coverage(target, jumps):
    target.call("point_at_generated_code")
    with trace(target, jumps) as recording:
        use(target, "by_getter")
    expect_uses(recording, 1)
