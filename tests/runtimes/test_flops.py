# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Shapes on ONNX Runtime and ggml, and FLOP on those and PyTorch. The truth is each runtime's own
account, or how the workload was built."""

import collections
import json

import pytest

from harness import Target, record
from mocks import HERE, compile_c
from runtimes import runtime, start_torch
from test_llama import QUIET, flags_of

SLOW = pytest.mark.slow
TYPES = {
    "float": "float32",
    "double": "float64",
    "f32": "float32",
    "f16": "float16",
    "bf16": "bfloat16",
    "i32": "int32",
}


def signature(op, inputs):
    return op, *((TYPES.get(dtype, dtype), tuple(sizes)) for dtype, sizes in inputs)


def shape_counts(recording):
    assert recording.report["domains"]["shapes"]["status"] == "exact"
    counts = collections.Counter()
    for row in recording.report["shapes"]:
        present = [(one["dtype"], one["sizes"]) for one in row["inputs"]]
        counts[signature(row["op"], present)] += row["count"]
    return counts


def flop_by_op(recording):
    sums = collections.Counter()
    for row in recording.report["shapes"]:
        sums[row["op"]] += row.get("flop", 0)
    return +sums


@pytest.fixture(scope="module", params=["onnxruntime-current", "onnxruntime-old"])
def onnx(request):
    script, model = HERE / "onnx_shapes_workload.py", runtime("minilm") / "onnx/model.onnx"
    environment = {"ORT_DISABLE_TELEMETRY": 1, "OPENBLAS_NUM_THREADS": 1}
    with Target([runtime(request.param) / "bin/python", script, model], env=environment) as target:
        yield target


def trace_as_profiled(onnx, model):
    onnx.ask(f"open {model}")
    with record("--shapes", "-p", onnx.pid) as recording:
        onnx.ask("run")
    assert shape_counts(recording) == collections.Counter(
        signature(op, (item for one in inputs for item in one.items()))
        for op, inputs in json.loads(onnx.ask("profile"))
    )
    return recording


def test_onnx_runtime_by_construction(onnx):
    assert flop_by_op(trace_as_profiled(onnx, "arithmetic")) == {
        "MatMul": 2 * (2 * 3 * 5) * 7 * (11 + 13 + 1),
        "Gemm": 2 * 13 * 7 * 17,
        "FusedMatMul": 2 * 2 * 16 * 9 * 16,
        "MatMulInteger": 2 * 5 * 7 * 3,
        "Conv": 2 * (2 * 9 * 8 * 5) * (2 * 3 * 5),
        "ConvTranspose": 2 * (2 * 6 * 17 * 19) * (4 * 3 * 3),
        "MultiHeadAttention": 2 * 2 * (2 * 2) * 5 * 9 * 8,
    }


@SLOW
def test_onnx_runtime_on_minilm(onnx):
    """It has six layers of width 384, with 1,536 in between. The batch is of two times 9 tokens."""
    flop = flop_by_op(trace_as_profiled(onnx, "minilm"))
    assert flop.total() == 6 * 2 * 18 * 384 * (4 * 384 + 2 * 1536 + 2 * 9)


@pytest.mark.parametrize("build", ["conda", "avx2"])
def test_ggml_by_construction(build, tmp_path):
    headers, libraries = flags_of(build)
    program = compile_c(
        tmp_path / "graph", *headers, HERE / "llama/graph.c", *libraries, "-lggml-cpu"
    )
    with Target([program], env=QUIET) as target:
        target.expect("ready")
        with record("--shapes", "-p", target.pid) as recording:
            nodes = json.loads(target.ask("run"))
    assert shape_counts(recording) == {signature(op, sources): 1 for op, *sources in nodes}
    assert flop_by_op(recording) == {
        "MUL_MAT": 2 * 5 * 64 * (11 + 7) + 2 * 4 * 5 * 32 * 13,
        "MUL_MAT_ID": 2 * 5 * 2 * 64 * 3,
        "FLASH_ATTN_EXT": 2 * 2 * 4 * 5 * 32 * 13,
        "CONV_2D": 2 * (4 * 5 * 4) * (2 * 3 * 3),
    }


@pytest.mark.parametrize("wheel", ["torch-current", pytest.param("torch-old", marks=SLOW)])
def test_pytorch_against_its_flop_counter(wheel):
    with start_torch(HERE / "flops_workload.py", wheel=wheel) as target:
        target.expect("ready")
        cases = "products", "convolutions", "attention_by_products"
        truth = {case: int(target.ask(f"count {case}")) for case in cases}
        with record("--shapes", "-p", target.pid) as recording:
            for case in (*cases, "attention", "shims", "without_data"):
                target.ask(case)
    kinds = collections.Counter()
    for row in recording.report["shapes"]:
        if "flop" not in row:
            assert "flop_per_s" not in row
        elif row["inputs"][0]["sizes"] == [64, 64]:
            assert row["flop"] == 2 * 64**3 and "flop_per_s" not in row
        else:
            assert row["flop_per_s"] == pytest.approx(row["flop"] / row["flop_ns"] * 1e9, rel=1e-3)
            kind = next((word for word in ("conv", "attention") if word in row["op"]), "product")
            kinds[kind] += row["flop"]
    assert kinds == {
        "product": truth["products"] + truth["attention_by_products"] + 2 * (2 * 3 * 41 * 5),
        "conv": truth["convolutions"],
        "attention": truth["attention_by_products"],
    }
    assert "FLOP/s" in recording.text
