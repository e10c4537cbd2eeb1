# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Real runtimes at full load get no finding, run after run."""

import itertools
import os
import subprocess

import pytest

from harness import Target
from mocks import compile_c
from runtimes import runtime, torch_environment
from test_llama import SOURCES as LLAMA
from test_llama import flags_of
from troubled import SOURCES, first_in_line, watch  # noqa: F401

pytestmark = pytest.mark.slow

RUNS = int(os.environ.get("TENSORTAP_HEALTHY_RUNS") or 10)
MODES = ([], ["--sample-only"], ["--max-overhead", "1%"], ["--heap"])


def expect_no_finding(pid):
    for options in itertools.islice(itertools.cycle(MODES), RUNS):
        assert watch([pid], *options) == [], options


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("kind", ["torch", "onnx"])
def test_python_runtimes(kind, threads):
    if kind == "torch":
        wheel, model = "torch-current", runtime("distilgpt2")
    else:
        wheel, model = "onnxruntime-current", runtime("minilm") / "onnx/model.onnx"
    command = [runtime(wheel) / "bin/python", SOURCES / "healthy.py", kind, model, threads]
    environment = torch_environment(wheel) | {"ORT_DISABLE_TELEMETRY": 1}
    environment |= {"OMP_NUM_THREADS": threads, "MKL_NUM_THREADS": threads}
    with Target(command, env=environment) as target:
        target.expect("ready")
        expect_no_finding(target.pid)


@pytest.mark.parametrize("threads", [1, 2])
def test_llama(threads, tmp_path):
    model, (headers, libraries) = tmp_path / "model.gguf", flags_of("avx2")
    subprocess.run([runtime("gguf") / "bin/python", LLAMA / "model.py", model], check=True)
    program = compile_c(tmp_path / "llama", *headers, LLAMA / "workload.c", *libraries)
    with Target([program, model]) as target:
        target.expect("ready")
        target.ask(f"load {threads}")
        target.ask("decode 10 1")
        target.send("decode 1000000000 1")
        expect_no_finding(target.pid)
