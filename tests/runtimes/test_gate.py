# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The manual's gate for CI, on PyTorch."""

import os
import re

from harness import ROOT, TENSORTAP, Target, attempts, require_root, run
from runtimes import runtime, torch_environment
from support import op_time

WHEEL = "torch-current"
BENCHMARK = "import torch; x = torch.ones({0}, {0}); [(x @ x).t() for _ in range(20)]"


def benchmark(size):
    return ["--", runtime(WHEEL) / "bin/python", "-c", BENCHMARK.format(size)]


def test_the_recipe_passes_a_faster_run_and_its_rules_see_the_rest(tmp_path):
    require_root()
    page = (ROOT / "docs/guide/regression.md").read_text()
    (tmp_path / "gate.sh").write_text(re.search(r"```sh\n(#!.*?)```", page, re.DOTALL)[1])
    env = torch_environment(WHEEL) | {"PATH": f"{TENSORTAP.parent}:{os.environ['PATH']}"}
    record = [TENSORTAP, "record", "--json", "baseline.json", *benchmark(1000)]
    for _ in attempts("the small run has taken under half of the large one's time"):
        for command in record, ["sh", "gate.sh", "baseline.json", *benchmark(2)]:
            with Target(command, cwd=tmp_path, env=env) as job:
                # Only a rule on time can be the machine's doing.
                assert job.wait() == 0 or "+25%' matched" in job.stderr, job.stderr
        if op_time(tmp_path / "current.json") < op_time(tmp_path / "baseline.json") / 2:
            break
    assert job.wait() == 0, job.stderr

    for rule, status in [
        ("total_op_self_ns > +25%", 3),
        ("ops[aten::item].count > 0", 0),
        ("ops[aten::t].count > 0", 1),
    ]:
        done = run("diff", "current.json", "baseline.json", "--fail-on", rule, cwd=tmp_path)
        assert done.status == status, done.stderr
