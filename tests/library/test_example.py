# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The example of docs/reference/library.md on a real PyTorch. The truth is torch.profiler's."""

import re

import pytest

from harness import Target, require_root
from runtimes import Torch

BUILDS = {
    "shared": (["cc", "-std=c11"], False),
    "static": (["cc", "-std=c11"], True),
    "c++": (["c++", "-std=c++11", "-x", "c++"], False),
}


@pytest.fixture(scope="module")
def torch():
    require_root()
    with Torch("torch-current") as target:
        yield target


@pytest.mark.parametrize("build", BUILDS)
def test_the_example_profiles_pytorch(installation, torch, tmp_path, build):
    compiler, static = BUILDS[build]
    program = installation.build("example.c", tmp_path, *compiler, static=static)
    truth = torch.call("profile", "arithmetic")
    with Target([program, torch.pid]) as example:
        example.await_stderr("capturing")
        torch.call("run", "arithmetic", 7)
        assert example.ask("") == f"{7 * truth['allocations']} allocations (exact)"
        assert example.wait() == 0, example.stderr
    assert truth["allocations"] > 0
    assert re.search(rf"aten::mm +{7 * truth['ops']['aten::mm']} ", example.stdout), example.stdout
