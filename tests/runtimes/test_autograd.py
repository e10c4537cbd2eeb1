# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The finding autograd_graph. The truth is how each server of autograd_servers.py is built."""

import json
from pathlib import Path

import pytest

from harness import Target, line_number, record, require_root
from runtimes import runtime, torch_environment

pytestmark = pytest.mark.slow

SERVERS = Path(__file__).with_name("autograd_servers.py")
SICK = ["outputs", "running_sum", "validation", "after_python"]
HEALTHY = ["cured", "drops_outputs", "keeps_the_latest", "training"]
OTHER_LEAKS = ["detached", "trained_results"]


@pytest.fixture(scope="module", params=[["torch-current"], ["torch-old", "--stacks"]], ids=" ".join)
def verdicts(request):
    """The findings about memory of each shape, from one capture of them all."""
    wheel, *options = request.param
    require_root()
    command = [runtime(wheel) / "bin/python", SERVERS, 4, *SICK, *HEALTHY, *OTHER_LEAKS]
    # Else the nodes of a graph pin large freed blocks in the heap, which is a growth of its own.
    env = torch_environment(wheel) | {"MALLOC_MMAP_THRESHOLD_": str(1 << 20)}
    with Target(command, env=env) as target:
        pids = json.loads(target.read())
        with record("--ops", "none", *options, "-p", target.pid) as recording:
            target.ask("serve")
    found = [row for row in recording.findings if row["kind"].endswith(("_growth", "_graph"))]
    return {shape: [row for row in found if row["pid"] == pid] for shape, pid in pids.items()}


@pytest.mark.parametrize("shape", SICK)
def test_graphs_that_pile_up_are_one_finding_at_their_line(verdicts, shape):
    (finding,) = verdicts[shape]
    assert finding["kind"] == "autograd_graph"
    assert "no_grad" in finding["advice"]
    lines = [frame["line"] for frame in finding["stack"] if frame["file"] == str(SERVERS)]
    assert line_number(SERVERS, f"# {shape}") in lines


@pytest.mark.parametrize("shape", HEALTHY)
def test_a_healthy_twin_has_none(verdicts, shape):
    assert verdicts[shape] == []


@pytest.mark.parametrize("shape", OTHER_LEAKS)
def test_tensors_that_no_graph_holds_are_plain_growth(verdicts, shape):
    kinds = {row["kind"] for row in verdicts[shape]}
    assert "site_growth" in kinds and "autograd_graph" not in kinds
