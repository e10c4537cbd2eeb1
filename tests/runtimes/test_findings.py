# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""A site that blocks on syncs is named, and healthy servers give no finding."""

import subprocess
import time
from pathlib import Path

import pytest

from harness import Target, line_number, record
from runtimes import Torch, pocl_environment
from test_onnxruntime import WHEELS, Onnx

SOURCE = Path(__file__).with_name("opencl") / "workload.c"


def test_reading_after_each_layer_is_found_at_its_line(tmp_path):
    program = tmp_path / "workload"
    command = ["gcc", "-O2", "-g", SOURCE, "-lOpenCL", "-lpthread", "-o", program]
    subprocess.run(command, check=True)
    with Target([program], env=pocl_environment()) as target:
        target.expect("ready")
        target.ask("start")
        with record("--stacks", "-p", target.pid) as recording:
            target.ask("layers")
    (site,) = recording.report["syncs"]
    assert site["count"] == 240
    assert 0 < site["blocked_ns"] < recording.summary["total_wallclock_ns"]
    (finding,) = recording.findings
    assert finding["kind"] == "blocking_syncs"
    assert "240 host syncs" in finding["message"]
    line = line_number(SOURCE, "CL_TRUE, 0, 4, host")
    assert finding["site"] == site["site"] == f"workload.c:{line} (layers)"


def expect_healthy(pid, await_work, *options):
    with record("-p", pid, *options) as recording:
        # A shorter window is not checked for growth.
        time.sleep(3)
        await_work()
    assert recording.summary["total_op_self_ns"] > 0
    assert recording.findings == []
    assert ("Findings: none" in recording.text) == (not recording.report["findings"])


@pytest.mark.parametrize(
    "options", [[], pytest.param(["--stacks"], marks=pytest.mark.slow)], ids=["plain", "stacks"]
)
def test_a_busy_pytorch_server_is_healthy(options):
    with Torch("torch-current") as target:
        target.call("start_load")
        target.call("await_load", 100)
        expect_healthy(target.pid, lambda: target.call("await_load", 2), *options)


def test_a_busy_onnx_runtime_server_is_healthy():
    with Onnx(WHEELS[0]) as target:
        target.call("open")
        target.call("run", 2)
        target.call("start_serving")
        expect_healthy(target.pid, lambda: target.call("run", 1, 1, 4))
        target.call("stop_serving")
