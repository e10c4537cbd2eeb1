# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""What tensortap does on a kernel that lacks a feature, forced here by TENSORTAP_WITHOUT."""

import contextlib
import re
from pathlib import Path

import pytest

from harness import (
    TENSORTAP,
    TRACEFS,
    TRACING,
    Target,
    Tensortap,
    eventually,
    output,
    record,
    require_root,
    run,
)
from procfs import patched_files
from support import (
    BOTH_TIERS,
    EXAMPLE_PACK,
    Driver,
    assert_exact,
    by_pid,
    expected,
    figures,
    statuses,
    trace,
)

OLDEST = {"TENSORTAP_WITHOUT": "uprobe_multi,sleepable"}


def definitions():
    """The sites that tensortap has defined in tracefs, as (group, cookie) pairs."""
    script = "mount -t tracefs tracefs /sys/kernel/tracing && cat /sys/kernel/tracing/uprobe_events"
    listing = output("unshare", "--mount", "sh", "-c", script)
    return re.findall(r":(tensortap_\d+)/.* cookie=(\S+)", listing)


def groups():
    return {group for group, _ in definitions()}


@pytest.mark.quick
@pytest.mark.parametrize(
    "without", ["uprobe_multi", "sleepable", pytest.param(*OLDEST.values(), marks=pytest.mark.core)]
)
def test_each_fallback_gives_exact_figures(driver, pack, without):
    driver.work("step", 1)
    with trace(driver, pack(*BOTH_TIERS), env={"TENSORTAP_WITHOUT": without}) as recording:
        driver.work("step", 50)
        driver.alloc(100)
        segment = driver.alloc(4096, "segment")
        driver.free(segment, "segment")
    assert_exact(recording, expected(51, 50, live_at_end_allocs=1, live_at_end_bytes=100))
    assert_exact(recording, expected(1, 1), "segment")
    assert recording.op_counts == {"step": 50}
    assert patched_files(driver.pid) == set()


@pytest.mark.core
def test_tracefs_events_count_each_thread_once_and_no_other_process(workloads):
    with contextlib.ExitStack() as stack:
        first, second, other = (stack.enter_context(Driver(workloads.driver())) for _ in range(3))
        with trace(first, EXAMPLE_PACK, "-p", second.pid, env=TRACEFS) as recording:
            first.work("main", 10)
            first.ask("thread work new 20")
            second.ask("thread work new 5")
            other.work("unrelated", 7)
            assert patched_files(other.pid) == set()
    assert recording.op_counts == {"main": 10, "new": 25}
    processes = by_pid(recording)
    assert figures(processes[first.pid]["summary"]) == expected(30, 30)
    assert figures(processes[second.pid]["summary"]) == expected(5, 5)


def test_tracefs_events_miss_nothing_of_a_command(workloads):
    command = [workloads.bare_driver(), f"dlopen {workloads.library()}", "work step 20", "exit 0"]
    with record("--pack", EXAMPLE_PACK, "--", *command, env=TRACEFS) as recording:
        recording.wait()
    assert_exact(recording, expected(20, 20))


@pytest.mark.parametrize(
    "env", [pytest.param({}, marks=pytest.mark.core), TRACEFS], ids=["default", "tracefs"]
)
def test_the_hits_of_a_vfork_child_are_not_its_parents(driver, env):
    with trace(driver, env=env) as recording:
        driver.work("parent", 3)
        assert driver.ask("vfork child 5") == "0"
    assert figures(by_pid(recording)[driver.pid]["summary"]) == expected(3, 3)
    assert recording.op_counts == {"parent": 3}


def test_many_workers_share_one_event_and_are_all_exact(workloads):
    with contextlib.ExitStack() as stack:
        workers = [stack.enter_context(Driver(workloads.driver())) for _ in range(70)]
        pids = [word for worker in workers for word in ("-p", worker.pid)]
        with record("--pack", EXAMPLE_PACK, *pids, env=TRACEFS) as recording:
            sites = definitions()
            for rounds, worker in enumerate(workers, 1):
                worker.work("step", rounds)
        assert not any(patched_files(worker.pid) for worker in workers)
    assert sites and len(sites) == len(set(sites))
    assert statuses(recording) == ["exact"] * 3
    for rounds, worker in enumerate(workers, 1):
        assert figures(by_pid(recording)[worker.pid]["summary"]) == expected(rounds, rounds)


def test_the_first_process_may_leave_an_event_to_the_others(driver, workloads):
    with (
        Driver(workloads.driver()) as first,
        trace(first, EXAMPLE_PACK, "-p", driver.pid, env=TRACEFS) as recording,
    ):
        links = Path(f"/proc/{recording.pid}/fd")
        before = len(list(links.iterdir()))
        first.close()
        eventually(lambda: len(list(links.iterdir())) < before - 1, "its links are closed")
        driver.work("step", 10)
    assert_exact(recording, expected(10, 10))


@pytest.mark.quick
@pytest.mark.core
def test_a_killed_session_is_harmless_and_swept_and_a_live_one_is_not(driver, workloads):
    require_root()
    arguments = ["record", "--pack", EXAMPLE_PACK, "-p", driver.pid]
    with Driver(workloads.driver()) as other, trace(other, env=TRACEFS) as living:
        before = groups()
        with Tensortap(*arguments, env=TRACEFS) as killed:
            killed.await_stderr(TRACING)
            left = groups() - before
        eventually(lambda: not patched_files(driver.pid), "the breakpoints are gone")
        assert left and left <= groups()
        assert run("doctor", env=TRACEFS).status == 0
        assert not left & groups()
        other.work("step", 10)
    assert_exact(living, expected(10, 10))
    assert groups() < before


@pytest.mark.guest
@pytest.mark.usefixtures("hierarchy")
def test_an_event_that_is_in_use_is_not_swept(workloads):
    """To remove it would crash the kernel, so only a guest runs this."""
    script = f"""
        mount -t tracefs tracefs /sys/kernel/tracing && cd /sys/kernel/tracing
        for offset in 1 2; do echo "p:tensortap_9/e1 {workloads.plugin(1)}:$offset cookie=\\\\1"
        done >>uprobe_events
        echo 1 >events/tensortap_9/e1/enable && echo enabled && read line
        echo 0 >events/tensortap_9/e1/enable && echo disabled
    """
    with Target(["unshare", "--mount", "bash", "-c", script]) as owner:
        owner.expect("enabled")
        assert run("doctor", env=TRACEFS).status == 0
        assert len(definitions()) == 2
        assert owner.ask("") == "disabled"
    assert run("doctor", env=TRACEFS).status == 0
    assert not definitions()


def test_where_tracefs_is_refused_too_the_cause_is_named(driver):
    require_root()
    launcher = ["setpriv", "--bounding-set=-sys_admin", TENSORTAP]
    for arguments in (["record", "-p", driver.pid], ["doctor"]):
        with Target([*launcher, *arguments], env=TRACEFS) as refused:
            assert refused.wait() == 1
        said = " ".join((refused.stdout + refused.stderr).split())
        assert re.search("uprobe_multi.*tracefs cannot be mounted.*CAP_SYS_ADMIN", said)


@pytest.mark.parametrize("arguments", [["doctor"], ["probes", TENSORTAP]])
def test_an_unknown_feature_gets_a_warning(arguments):
    known = run(*arguments, env={"TENSORTAP_WITHOUT": "sleepable, iterators"})
    unknown = run(*arguments, env={"TENSORTAP_WITHOUT": "sleepable,uprobe-multi"})
    assert "TENSORTAP_WITHOUT" not in known.stderr
    assert re.search("TENSORTAP_WITHOUT.*'uprobe-multi'.*uprobe_multi", unknown.stderr)
    assert unknown.status == known.status
