# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""A PyTorch process that labels its work. Its argument is the folder of distilgpt2.

Each line names a function, and is answered with its result as JSON.
"""

import asyncio
import contextlib
import json
import sys
import threading
import time

import torch
from torch.profiler import itt, profile, record_function
from transformers import GPT2LMHeadModel

model = GPT2LMHeadModel.from_pretrained(sys.argv[1]).eval()
for number, block in enumerate(model.transformer.h):
    block.forward = record_function(f"block {number}")(block.forward)
    block.mlp.forward = record_function("mlp")(block.mlp.forward)


def generate():
    prompt = torch.arange(1000, 1016).unsqueeze(0)
    options = {"attention_mask": torch.ones_like(prompt), "do_sample": False, "pad_token_id": 0}
    with record_function("generate"):
        model.generate(prompt, min_new_tokens=3, max_new_tokens=3, **options)


def profiled():
    """The count and the nanoseconds of each label, as torch.profiler has them."""
    with profile() as profiler:
        generate()
    rows = (row for row in profiler.key_averages() if row.is_user_annotation)
    return {row.key: [row.count, row.cpu_time_total * 1000] for row in rows}


clocks = {}


@contextlib.contextmanager
def timed(name, label=record_function):
    """Notes the least and the most that the range can have lasted."""
    before = time.monotonic_ns()
    with label(name):
        entered = time.monotonic_ns()
        yield
        leaving = time.monotonic_ns()
    clocks[name] = [leaving - entered, time.monotonic_ns() - before]


async def request(name, seconds):
    with timed(name):
        await asyncio.sleep(seconds)


async def overlap():
    await asyncio.gather(request("first task", 0.01), request("second task", 0.04))


@contextlib.contextmanager
def started(name):
    identity = torch.cuda.nvtx.range_start(name)
    yield
    torch.cuda.nvtx.range_end(identity)


def other_ways():
    with timed("nvtx push", torch.cuda.nvtx.range), timed("itt", itt.range):
        asyncio.run(overlap())
    with timed("nvtx start", started):
        moved = timed("ends on another thread")
        moved.__enter__()
        thread = threading.Thread(target=moved.__exit__, args=(None, None, None))
        thread.start()
        thread.join()
    with timed("around an exception"), contextlib.suppress(KeyError), record_function("raises"):
        raise KeyError
    with torch.autograd.profiler.emit_itt(), timed("also told to ITT"):
        pass
    return clocks


generate()
print('"ready"', flush=True)
for line in sys.stdin:
    print(json.dumps(globals()[line.strip()]()), flush=True)
