# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Runs models under ONNX Runtime's profiler. Usage: onnx_shapes_workload.py MINILM

A line "open NAME" makes a session, "run" runs it, and "profile" answers with the op and
the inputs of each node that ran.
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnxruntime

from onnx_models import model, node

CONTRIBUTED = "com.microsoft"


def ones(*sizes, dtype=np.float32):
    return np.ones(sizes, dtype)


def arithmetic():
    inputs = {
        "batch": ones(2, 3, 5, 7),
        "matrix": ones(7, 13),
        "vector": ones(7),
        "images": ones(2, 6, 17, 19),
        "filters": ones(6, 4, 3, 3),
        "queries": ones(2, 5, 16),
        "keys": ones(2, 9, 16),
        "bytes": ones(5, 7, dtype=np.uint8),
        "deep": ones(1, 2, 1, 2, 1, 2, 3, dtype=np.float64),
        "scalar": ones(),
    }
    weights = {
        "packed": ones(7, 11),
        "flipped": ones(17, 7),
        "grouped": ones(9, 2, 3, 5),
        "quantized": ones(7, 3, dtype=np.int8),
    }
    nodes = {
        "packed_product": ("MatMul", ["batch", "packed"], {}),
        "broadcast": ("MatMul", ["batch", "matrix"], {}),
        "by_vector": ("MatMul", ["batch", "vector"], {}),
        "both_transposed": ("Gemm", ["matrix", "flipped"], {"transA": 1, "transB": 1}),
        "fused": ("FusedMatMul", ["keys", "keys"], {"transA": 1, "domain": CONTRIBUTED}),
        "integers": ("MatMulInteger", ["bytes", "quantized"], {}),
        "strided": ("Conv", ["images", "grouped"], {"group": 3, "strides": [2, 3]}),
        "upwards": ("ConvTranspose", ["images", "filters"], {"strides": [2, 2]}),
        "heads": (
            "MultiHeadAttention",
            ["queries", "keys", "keys"],
            {"num_heads": 2, "domain": CONTRIBUTED},
        ),
        "with_gap": ("Clip", ["matrix", "", "scalar"], {}),
        "seven_dimensions": ("Neg", ["deep"], {}),
    }
    made = [node(name, op, sources, **keys) for name, (op, sources, keys) in nodes.items()]
    return model(made, inputs, weights, nodes), inputs, False


def minilm():
    names = "input_ids", "attention_mask", "token_type_ids"
    return sys.argv[1], dict.fromkeys(names, ones(2, 9, dtype=np.int64)), True


def start(name, folder):
    source, inputs, optimised = globals()[name]()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_profiling = True
    options.profile_file_prefix = f"{folder}/profile"
    if not optimised:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(source, options), inputs


def profile(session):
    return [
        [event["args"]["op_name"], event["args"]["input_type_shape"]]
        for event in json.loads(Path(session.end_profiling()).read_text())
        if event["name"].endswith("_kernel_time")
    ]


with tempfile.TemporaryDirectory() as folder:
    for line in sys.stdin:
        command, *arguments = line.split()
        if command == "open":
            session, inputs = start(*arguments, folder)
        elif command == "run":
            session.run(None, inputs)
        print(json.dumps(profile(session) if command == "profile" else None), flush=True)
