# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""An ordinary PyTorch process that does what it is told, and touches no tensor in between.

Usage: pytorch_workload.py DISTILGPT2_FOLDER
Each line on stdin is a JSON list of a command and its arguments, answered with a line of JSON.
A step does the same on every run, so a run under torch.profiler says what a traced run holds.
"""

import collections
import contextlib
import functools
import gc
import json
import queue
import re
import sys
import threading

import torch
from torch import nn

COMMANDS = {}
STEPS = {}
OPERATOR = re.compile(r"\w+::\w+")
SQUARE = torch.ones(64, 64)
held = []


def command(function):
    COMMANDS[function.__name__] = function
    return function


def step(make):
    """Registers a function that builds a step. The step is built and warmed up on first use."""

    @functools.cache
    def prepared():
        torch.manual_seed(0)
        function = torch.no_grad()(make())
        # TorchScript profiles the first runs before it settles on a graph.
        for _ in range(4):
            function()
        gc.collect()
        return function

    STEPS[make.__name__] = prepared
    return make


def convolutional_model():
    return nn.Sequential(
        nn.Conv2d(3, 32, 3, padding=1),
        nn.BatchNorm2d(32),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Conv2d(32, 64, 3, padding=1),
        nn.ReLU(inplace=True),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(64, 10),
        nn.Softmax(dim=1),
    ).eval()


@step
def distilgpt2():
    from transformers import GPT2LMHeadModel

    model = GPT2LMHeadModel.from_pretrained(sys.argv[1]).eval()
    prompt = torch.arange(1000, 1016).unsqueeze(0)
    options = {"attention_mask": torch.ones_like(prompt), "do_sample": False, "pad_token_id": 0}
    return lambda: model.generate(prompt, min_new_tokens=3, max_new_tokens=3, **options)


@step
def convolutional():
    return functools.partial(convolutional_model(), torch.randn(8, 3, 64, 64))


@step
def torchscript():
    # The current wheel still has TorchScript, but no longer exports it.
    from torch.jit._script import script

    return functools.partial(script(convolutional_model()), torch.randn(8, 3, 64, 64))


@step
def compiled():
    model = nn.Sequential(nn.Linear(64, 128), nn.GELU(), nn.Linear(128, 64)).eval()
    return functools.partial(torch.compile(model, fullgraph=True), SQUARE)


@step
def ahead_of_time():
    model = nn.Sequential(nn.Linear(64, 128), nn.GELU()).eval()
    package = torch._inductor.aoti_compile_and_package(torch.export.export(model, (SQUARE,)))
    return functools.partial(torch._inductor.aoti_load_package(package), SQUARE)


@step
def arithmetic():
    return lambda: torch.relu(torch.mm(SQUARE, SQUARE) + SQUARE)


@step
def shared():
    def calls():
        for strategy in "file_system", "file_descriptor":
            torch.multiprocessing.set_sharing_strategy(strategy)
            torch.ones(1000).share_memory_()

    return calls


@step
def boxed():
    def calls():
        for _ in range(5):
            torch.ops.aten.mm.default(SQUARE, SQUARE)
            torch.ops.aten.add(SQUARE, SQUARE)
            torch.mm(SQUARE, SQUARE)

    return calls


@torch.library.custom_op("workload::square", mutates_args=())
def square(matrix: torch.Tensor) -> torch.Tensor:
    return torch.mm(matrix, matrix)


@step
def custom_by_name():
    return lambda: [torch.ops.workload.square(SQUARE) for _ in range(5)]


@step
def custom_by_function():
    return lambda: [square(SQUARE) for _ in range(5)]


def must_throw(function, *arguments):
    with contextlib.suppress(RuntimeError):
        function(*arguments)
        sys.exit(f"{function} did not throw")


@step
def throwing():
    misfit = torch.ones(3, 3)

    def calls():
        for _ in range(5):
            # matmul calls mm, so one exception crosses two ops.
            must_throw(torch.matmul, SQUARE, misfit)
            must_throw(torch.ops.aten.dot.default, SQUARE, misfit)
            torch.relu(SQUARE)

    return calls


@step
def out_of_memory():
    def calls():
        for _ in range(5):
            must_throw(torch.empty, 1 << 58)
        torch.empty(16)

    return calls


@command
def prepare(name):
    STEPS[name]()


@command
def run(name, repeats=1):
    for _ in range(repeats):
        STEPS[name]()()


def under_profiler(name, repeats, **options):
    prepare(name)
    activities = [torch.profiler.ProfilerActivity.CPU]
    with torch.profiler.profile(activities=activities, **options) as profiler:
        run(name, repeats)
    return profiler


@command
def profile(name):
    """What the profiler counts in one run of a step."""
    # The raw events, because the profiler's tables merge an op with a lone child of its own name.
    events = under_profiler(name, 1, profile_memory=True).profiler.kineto_results.events()
    sizes = [event.nbytes() for event in events if event.name() == "[memory]"]
    names = [event.name() for event in events]
    return {
        "ops": collections.Counter(filter(OPERATOR.fullmatch, names)),
        "allocations": sum(size > 0 for size in sizes),
        "frees": sum(size < 0 for size in sizes),
    }


@command
def profile_self_ns(name, repeats):
    averages = under_profiler(name, repeats).key_averages()
    return {average.key: average.self_cpu_time_total * 1000 for average in averages}


@command
def use_threads(count):
    torch.set_num_threads(count)


@command
def run_on_new_threads(name, count):
    threads = [threading.Thread(target=run, args=(name,)) for _ in range(count)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


@command
def hold(op, count, side):
    """Keeps `count` results of an op, each a square of float32."""
    arguments = (SQUARE[:side], SQUARE[:, :side]) if op == "mm" else (side, side)
    held.extend(getattr(torch, op)(*arguments) for _ in range(count))


@command
def hold_shared(count, size):
    """As a DataLoader's batches are. One more cannot be mapped."""
    held.extend(torch.UntypedStorage._new_shared(size) for _ in range(count))
    must_throw(torch.UntypedStorage.from_file, "/no/such/file", False, size)


@command
def release():
    held.clear()


@command
def operators():
    return sorted({name.partition(".")[0] for name in torch._C._dispatch_get_all_op_names()})


@command
def is_view(name):
    """Whether the op's schema lets it return a view, or says that it only reshapes in place."""
    packet = getattr(torch.ops.aten, name.removeprefix("aten::"))
    overloads = [getattr(packet, overload) for overload in packet.overloads()]
    return any(op.is_view or torch.Tag.inplace_view in op.tags for op in overloads)


class Load:
    """One thread makes tensors without a pause, and another checks and frees them."""

    def __init__(self):
        self.running = True
        self.checked = 0
        self.wrong = 0
        self.progress = threading.Condition()
        self.tensors = queue.Queue(maxsize=8)
        self.threads = [threading.Thread(target=job) for job in (self.produce, self.consume)]
        for thread in self.threads:
            thread.start()

    def produce(self):
        while self.running:
            self.tensors.put(torch.mm(SQUARE, SQUARE))
        self.tensors.put(None)

    def consume(self):
        while (tensor := self.tensors.get()) is not None:
            self.wrong += tensor.sum().item() != len(SQUARE) ** 3
            with self.progress:
                self.checked += 1
                self.progress.notify()


@command
def start_load():
    held.append(Load())


@command
def await_load(count):
    load = held[-1]
    with load.progress:
        goal = load.checked + count
        load.progress.wait_for(lambda: load.checked >= goal)


@command
def stop_load():
    """Returns how many results were wrong."""
    load = held.pop()
    load.running = False
    for thread in load.threads:
        thread.join()
    return load.wrong


def main():
    # A collection would free tensors at a time of its own choosing.
    gc.disable()
    answers, sys.stdout = sys.stdout, sys.stderr
    for line in sys.stdin:
        name, *arguments = json.loads(line)
        print(json.dumps(COMMANDS[name](*arguments)), file=answers, flush=True)


if __name__ == "__main__":
    main()
