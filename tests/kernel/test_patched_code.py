# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Processes whose code is not that of their files. They must live, and the report must say so."""

import contextlib

import pytest

from harness import TRACEFS, Target, record


@contextlib.contextmanager
def patcher(workloads, *commands):
    with Target([workloads.patcher()]) as target:
        target.expect("ready")
        for command in commands:
            assert target.ask(command) == "done"
        yield target


@pytest.mark.parametrize(
    "environment", [pytest.param({}, marks=pytest.mark.core), TRACEFS], ids=["links", "tracefs"]
)
def test_no_breakpoint_goes_into_the_jump_of_a_hook(workloads, environment):
    with patcher(workloads, "hook") as target:
        with record("--heap", "-p", target.pid, env=environment) as recording:
            assert target.ask("work") == "done"
        assert target.ask("work") == "done"

    domains = recording.report["domains"]
    assert domains["mappings"]["status"] == "partial"
    assert "patched that code" in domains["mappings"]["reason"]
    assert domains["heap"]["status"] == "exact"
    assert [(row["allocs"], row["bytes"]) for row in recording.report["heap"]] == [(10, 10_000)]


@pytest.mark.core
def test_a_hook_that_came_after_the_probes_outlasts_them(workloads):
    with patcher(workloads) as target:
        with record("--heap", "-p", target.pid) as recording:
            for command in ("hook", "hook own", "work"):
                assert target.ask(command) == "done"
        for command in ("check own", "work"):
            assert target.ask(command) == "done"

    coverage = recording.report["domains"]["mappings"]
    assert coverage["status"] == "partial"
    assert "patched probed code" in coverage["reason"]


def test_a_hook_in_a_launched_command_lowers_the_coverage(workloads):
    with record("--heap", "--", workloads.patcher()) as recording:
        recording.expect("ready")
        for command in ("hook", "load", "work"):
            assert recording.ask(command) == "done"
        recording.process.stdin.close()
        recording.wait()

    domains = recording.report["domains"]
    assert domains["mappings"]["status"] == "partial"
    assert "patched probed code of libc" in domains["mappings"]["reason"]
    assert domains["heap"]["status"] == "exact"


@pytest.mark.parametrize(("command", "domain"), [("move some", "mappings"), ("move all", "heap")])
def test_code_that_was_moved_is_not_said_to_be_probed(workloads, command, domain):
    with patcher(workloads, command) as target, record("--heap", "-p", target.pid) as recording:
        assert target.ask("work") == "done"

    coverage = recording.report["domains"][domain]
    assert coverage["status"] == "partial"
    assert "a copy of" in coverage["reason"]
