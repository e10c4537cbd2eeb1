# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The finding slow_op, with default options. Processors differ in what slows them down, so each
workload's own clock says whether it is sick on this one."""

import json
import time
from types import SimpleNamespace

import pytest

from harness import line_number, record
from runtimes import start_torch
from troubled import SOURCES

SOURCE = SOURCES / "products.py"
SURELY_SLOW, SURELY_NOT = 30, 2  # times as long as the healthy twin


def serve_all(wheel, kind):
    environment = {"ORT_DISABLE_TELEMETRY": 1, "OPENBLAS_NUM_THREADS": 1}
    with start_torch(SOURCE, kind, wheel=wheel, env=environment) as target:
        run = SimpleNamespace(**json.loads(target.read()))
        with record(*(word for pid in run.pids.values() for word in ("-p", pid))) as recording:
            start = time.monotonic()
            run.seconds = {name: float(target.ask(name)) for name in run.pids}
            time.sleep(max(0, start + 1.1 - time.monotonic()))  # the shortest window for samples
    assert {"kind": "slow_op", "checked": True, "reason": ""} in recording.report["checks"]
    found = [row for row in recording.report["findings"] if row["kind"] == "slow_op"]
    run.found = {
        name: [row for row in found if row["pid"] == pid] for name, pid in run.pids.items()
    }
    return run


@pytest.fixture(
    scope="module", params=["torch-current", pytest.param("torch-old", marks=pytest.mark.slow)]
)
def torch(request):
    return serve_all(request.param, "torch")


@pytest.fixture(
    scope="module",
    params=["onnxruntime-current", pytest.param("onnxruntime-old", marks=pytest.mark.slow)],
)
def onnx(request):
    return serve_all(request.param, "onnx")


def expect(run, name, marker, *words):
    (finding,) = run.found[name]
    assert finding["site"].startswith(f"{SOURCE.name}:{line_number(SOURCE, marker)} "), finding
    for word in words:
        assert word in finding["message"]
    return finding


def expect_if_slow(run, name, twin, share, marker, *words):
    """@share of the twin's time is in the ops that are sick."""
    ratio = 1 + (run.seconds[name] / run.seconds[twin] - 1) / share
    if ratio < SURELY_NOT:
        assert run.found[name] == []
    elif ratio > SURELY_SLOW or run.found[name]:
        assert "denormal" in expect(run, name, marker, *words)["advice"]


def test_float16_is_found_where_the_cpu_lacks_it(torch):
    if torch.has_float16:
        assert torch.found["float16"] == []
    else:
        words = "aten::mm(float16 64x256, float16 256x256)", "no float16 arithmetic"
        assert "float32" in expect(torch, "float16", "# multiplies", *words)["advice"]


def test_one_layer_with_denormal_weights(torch):
    words = "aten::addmm(float32 64x256, float32 256x256), number 2 of its shape", "2 others"
    expect_if_slow(torch, "denormal_layer", "layers", 1 / 3, "# the second layer", *words)


def test_denormals_in_all_weights(torch):
    expect_if_slow(torch, "all_denormal", "float32", 1, "# multiplies", "float32 256x256")


def test_weights_on_the_left_that_are_gathered_at_each_call(torch):
    expect(torch, "scattered", "# gathers", "float32 512x512, float32 512x16", "3 others")


@pytest.mark.parametrize("name", ["float32", "layers", "decoding", "odd_products"])
def test_healthy_models_have_no_slow_op(torch, name):
    assert torch.found[name] == []


def test_one_node_with_denormal_weights(onnx):
    assert onnx.found["nodes"] == []
    words = "MatMul(float32 64x256, weights 256x256), node project2,", "others of that shape"
    expect_if_slow(onnx, "denormal_node", "nodes", 1 / 4, "# runs the session", *words)


def test_one_node_among_more_than_are_read_by_default(onnx):
    assert onnx.found["many_nodes"] == []
    expect_if_slow(
        onnx, "one_of_many", "many_nodes", 1 / 20, "# runs the session", "node project2,"
    )
