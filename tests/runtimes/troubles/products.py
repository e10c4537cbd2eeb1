# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Small models whose products are slow, and their healthy twins, on PyTorch or ONNX Runtime.

Usage: products.py torch|onnx
It forks a worker for each, and prints their pids by name. A line with a name makes that worker
serve for a while, and is answered with the CPU time of its fastest request.
"""

import json
import os
import sys
import time
from pathlib import Path

SERVING_SECONDS = 0.4
DENORMAL = 1e-40


def torch_models():
    import torch

    torch.set_grad_enabled(False)
    torch.manual_seed(0)

    def weights(size, count=4, dtype=torch.float32, scale=1.0):
        return [(torch.randn(size, size) * scale / size**0.5).to(dtype) for _ in range(count)]

    def chain(rows, layers):
        tokens = torch.randn(rows, len(layers[0])).to(layers[0].dtype)

        def serve():
            hidden = tokens
            for layer in layers:
                hidden = hidden @ layer  # multiplies
                hidden = torch.relu(hidden) + tokens

        return serve

    class Model(torch.nn.Module):
        def __init__(self, scale):
            super().__init__()
            self.first, self.second, self.third = (torch.nn.Linear(256, 256) for _ in range(3))
            self.second.weight *= scale

        def forward(self, hidden):
            hidden = self.first(hidden)
            hidden = self.second(hidden)  # the second layer
            return self.third(hidden)

    def layered(scale):
        model, tokens = Model(scale), torch.randn(64, 256)
        return lambda: model(tokens)

    def scattered(apart):
        """Weights that lie so far apart have to be gathered at each call, on any CPU."""
        layers, tokens = weights(512), torch.randn(512, 16)
        layers[2] = torch.randn(512, 512, apart)[:, :, 0].T

        def serve():
            for layer in layers[:2]:
                layer @ tokens
            layers[2] @ tokens  # gathers
            layers[3] @ tokens

        return serve

    def decoding():
        layers = [torch.nn.Linear(1024, 1024, dtype=torch.bfloat16) for _ in range(8)]
        model, token = torch.nn.Sequential(*layers), torch.randn(1, 1024).bfloat16()
        return lambda: model(token)

    def odd_products():
        small, images = torch.randn(20000, 3, 3), torch.randn(1, 64, 56, 56)
        depthwise = torch.nn.Conv2d(64, 64, 3, groups=64)
        whole, tiny = torch.ones(64, 256, dtype=torch.int64), chain(2, weights(8, 4, torch.float16))
        return lambda: (small @ small, depthwise(images), whole @ whole.T, tiny())

    return {
        "float32": lambda: chain(64, weights(256)),
        "float16": lambda: chain(64, weights(256, dtype=torch.float16)),
        "all_denormal": lambda: chain(64, weights(256, scale=DENORMAL)),
        "layers": lambda: layered(1),
        "denormal_layer": lambda: layered(DENORMAL),
        "scattered": lambda: scattered(32),
        "decoding": decoding,
        "odd_products": odd_products,
    }, {"has_float16": torch.ops.mkldnn._is_mkldnn_fp16_supported()}


def onnx_models():
    sys.path.append(str(Path(__file__).parents[1]))
    import numpy as np
    import onnxruntime

    from onnx_models import model, node

    def chain(scale, rows=64, count=4):
        random = np.random.default_rng(0)
        inputs = {"0": random.normal(size=(rows, 256)).astype(np.float32)}
        nodes, weights = [], {}
        for i in range(count):
            weights[f"w{i}"] = (random.normal(size=(256, 256)) / 16).astype(np.float32)
            nodes.append(node(f"project{i}", "MatMul", [str(i), f"w{i}"]))
            nodes.append(node(str(i + 1), "Max", [f"project{i}", "0"]))
        weights["w2"] *= np.float32(scale)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(model(nodes, inputs, weights, [str(count)]), options)
        return lambda: session.run(None, inputs)  # runs the session

    return {
        "nodes": lambda: chain(1),
        "denormal_node": lambda: chain(DENORMAL),
        "many_nodes": lambda: chain(1, 16, 100),
        "one_of_many": lambda: chain(DENORMAL, 16, 100),
    }, {}


def work(serve, requests, answers):
    serve()
    print("ready", file=answers, flush=True)
    while requests.readline():
        times = []
        while sum(times) < SERVING_SECONDS or len(times) < 5:
            start = time.process_time()
            serve()
            times.append(time.process_time() - start)
        print(min(times), file=answers, flush=True)


def main():
    models, facts = torch_models() if sys.argv[1] == "torch" else onnx_models()
    workers, pids = {}, {}
    for name, make in models.items():
        requests, answers = os.pipe(), os.pipe()
        pids[name] = os.fork()
        if not pids[name]:
            os.close(requests[1])
            work(make(), os.fdopen(requests[0]), os.fdopen(answers[1], "w"))
            os._exit(0)
        os.close(answers[1])
        workers[name] = os.fdopen(requests[1], "w"), os.fdopen(answers[0])
        assert workers[name][1].readline() == "ready\n"
    print(json.dumps(facts | {"pids": pids}), flush=True)
    for name in sys.stdin:
        requests, answers = workers[name.strip()]
        print(file=requests, flush=True)
        print(answers.readline(), end="", flush=True)


main()
