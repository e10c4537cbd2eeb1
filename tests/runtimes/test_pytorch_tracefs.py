# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Real PyTorch without uprobe_multi. `scripts/vm-test --pytorch` runs these on old kernels."""

import pytest

from harness import TRACEFS, record, require_root
from metrics import Server
from runtimes import Torch
from test_pytorch import assert_same


@pytest.fixture(scope="module")
def target():
    require_root()
    with Torch("torch-current") as started:
        yield started


def test_ops_and_tensors_equal_the_profilers(target):
    truth = target.call("profile", "convolutional")
    with record("--ops", "all", "-p", target.pid, env=TRACEFS) as recording:
        target.call("run", "convolutional")
    assert truth["ops"]["aten::conv2d"] == 2
    assert_same(recording, truth)
    assert recording.coverage("total_op_self_ns") == "exact"


def test_serve_holds_its_budget_and_answers_a_scrape(target):
    truth = target.call("profile", "arithmetic")
    with Server("-p", target.pid, env=TRACEFS) as server:
        target.call("run", "arithmetic")
        page = server.scrape()
        server.stop()
    assert page.value("overhead_budget_ratio") == 0.01
    assert page.value("allocations_total", tier="request") == truth["allocations"] > 0
