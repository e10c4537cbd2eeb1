# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Findings about time in PyTorch servers, whose trouble is known by construction."""

import pytest

from harness import Target, line_number, record
from procfs import only_child
from runtimes import runtime, torch_environment
from troubled import SOURCES, expect_one, first_in_line, watch  # noqa: F401

SOURCE = SOURCES / "server.py"
SAMPLES = ["--sample-only"]


@pytest.fixture(scope="module")
def parent():
    command = [runtime("torch-current") / "bin/python", SOURCE]
    environment = torch_environment("torch-current")
    with Target(command, env=environment) as target:
        target.expect("ready")
        yield target


@pytest.fixture
def start(parent):
    yield lambda scenario: int(parent.ask(scenario))
    assert parent.ask("stop") == "stopped"


@pytest.mark.parametrize(
    ("scenario", "options", "kind", "marker", "words"),
    [
        ("gil_in_python", [], "gil_contention", "# tallies", "waited"),
        ("gil_in_native_code", SAMPLES, "gil_contention", "# audits", "waited"),
        ("reloading", SAMPLES, "outside_model", "# builds", "loading a model again and again"),
        ("decoding", [], "outside_model", "# decodes", "outside the model"),
        ("loop_sleeps", ["--max-overhead", "1%"], "blocked_event_loop", "# naps", "sleeps"),
        ("loop_computes", SAMPLES, "blocked_event_loop", "# on the loop", "runs the model"),
    ],
)
def test_a_slow_server_is_told_its_line(start, scenario, options, kind, marker, words):
    pid = start(scenario)
    # A share of the busy time needs enough samples, however crowded the machine is.
    cpu_seconds = {"reloading": 3.5, "decoding": 1.8}.get(scenario, 0)
    findings = watch([pid], *options, cpu_seconds=cpu_seconds)
    finding = expect_one(findings, kind, pid, SOURCE, marker, words)
    if scenario != "reloading":
        assert finding["site"].startswith(f"server.py:{line_number(SOURCE, marker)} ")


@pytest.mark.parametrize(
    "scenarios",
    [
        ("two_models", "idle"),
        ("tiny_model", "patient"),
        ("loop_at_full_load", "loop_with_executor"),
    ],
    ids=" ".join,
)
def test_a_busy_or_idle_server_is_healthy(start, scenarios):
    assert watch([start(scenario) for scenario in scenarios]) == []


def test_hangs_from_before_the_attach(start):
    locked, hooked, forking = map(start, ("forgotten_lock", "waiting_hook", "fork_after_openmp"))
    findings = watch([locked, hooked, forking])
    assert len(findings) == 3, findings
    for pid, marker, words in (
        (locked, "# forgotten", "for a lock"),
        (hooked, "# never set", "in the model"),
        (only_child(forking), "# in parallel", "OpenMP"),
    ):
        own = [finding for finding in findings if finding["pid"] == pid]
        expect_one(own, "hung_thread", pid, SOURCE, marker, words)


def test_a_start_is_healthy():
    program = "import torch; torch.nn.Linear(4096, 4096)(torch.ones(4096))"
    python = runtime("torch-current") / "bin/python"
    with record("--", python, "-c", program, env=torch_environment("torch-current")) as recording:
        recording.wait()
    assert recording.findings == []
