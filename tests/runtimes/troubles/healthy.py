# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Serves a real model without a pause, as its runtime does by default.

Usage: healthy.py torch|onnx MODEL THREADS
"""

import itertools
import sys

kind, path, threads = sys.argv[1], sys.argv[2], int(sys.argv[3])
if kind == "torch":
    import torch
    from transformers import GPT2LMHeadModel

    torch.set_num_threads(threads)
    model, prompt = GPT2LMHeadModel.from_pretrained(path).eval(), torch.arange(1000, 1016)[None]

    def handle():
        model.generate(prompt, max_new_tokens=8, do_sample=False, pad_token_id=0)
else:
    import numpy
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])

    def handle():
        session.run(None, {row.name: numpy.ones((1, 32), "i8") for row in session.get_inputs()})


for served in itertools.count():
    handle()
    if served == 2:
        print("ready", flush=True)
