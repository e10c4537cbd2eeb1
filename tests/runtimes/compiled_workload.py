# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""A PyTorch process that compiles when it is told to, with good reason or without.

Each line on stdin is a JSON list of a command and its arguments, answered with a line of JSON.
Every request runs one `mm` and one `tanh` on real tensors, and the backend counts the graphs.
"""

import collections
import itertools
import json
import shutil
import subprocess
import sys
import threading
import time

import torch
import torch._functorch.config
import torch._inductor.config
from torch import nn
from torch._dynamo import lookup_backend
from torch._dynamo.exc import BackendCompilerFailed
from torch.testing._internal.two_tensor import TwoTensor
from torch.utils.flop_counter import FlopCounterMode

COMMANDS = {}
WEIGHTS = torch.ones(16, 16)
INPUTS = [torch.ones(length, 16) for length in range(2, 200)]
SQUARE = torch.ones(64, 64)
graphs = []
held = {}


def command(function):
    COMMANDS[function.__name__] = function
    return function


def counting(graph, inputs):
    graphs.append(graph)
    return lookup_backend("aot_eager")(graph, inputs)


def project(hidden):
    return torch.tanh(torch.mm(hidden, WEIGHTS))


def project_by_turn(hidden, turn):
    return torch.tanh(torch.mm(hidden, WEIGHTS)), f"request {turn}"


def broken_up(hidden):
    hidden = torch.mm(hidden, WEIGHTS)
    torch._dynamo.graph_break()
    return torch.tanh(hidden)


def without_tensors(number):
    return number + 1


def by_shape(dynamic):
    model = torch.compile(project, backend=counting, dynamic=dynamic)
    return lambda turn: model(INPUTS[turn])  # culprit: shape


def by_scalar():
    model = torch.compile(project_by_turn, backend=counting, dynamic=False)
    return lambda turn: model(INPUTS[0], turn)  # culprit: scalar


def anew(_):
    model = torch.compile(project, backend=lambda graph, inputs: counting(graph, list(inputs)))
    return model(INPUTS[0])  # culprit: anew


def by_bucket():
    model = torch.compile(project, backend=counting, dynamic=False)
    return lambda turn: model(INPUTS[turn % 5])


def by_parts():
    model = torch.compile(broken_up, backend=counting)
    skipped = torch.compile(without_tensors, backend=counting)
    return lambda turn: (skipped(turn), model(INPUTS[turn]))


SERVERS = {
    "shape": lambda: by_shape(False),
    "scalar": by_scalar,
    "anew": lambda: anew,
    "dynamic": lambda: by_shape(None),
    "buckets": by_bucket,
    "parts": by_parts,
}


@command
def serve(kind, requests, limit=1000):
    """Returns how many graphs were compiled, and how long all the requests took."""
    torch._dynamo.reset()
    torch._dynamo.config.cache_size_limit = limit
    graphs.clear()
    handle = SERVERS[kind]()
    start = time.monotonic_ns()
    for turn in range(requests):
        handle(turn)
    end = time.monotonic_ns()
    return {"graphs": len(graphs), "ns": end - start, "end": end}


@command
def fail():
    """A compilation raises, and then a request runs without one."""
    try:
        torch.compile(project, backend=lambda *_: 1 / 0)(INPUTS[0])
    except BackendCompilerFailed:
        project(INPUTS[0])


@command
def begin_compiling():
    """Returns once another thread is inside the compiler, where it stays."""
    reached, held["go"] = threading.Event(), threading.Event()

    def waiting(graph, inputs):
        reached.set()
        held["go"].wait()
        return counting(graph, inputs)

    torch._dynamo.reset()
    model = torch.compile(project, backend=waiting)
    held["thread"] = threading.Thread(target=lambda: (configure(), model(INPUTS[0])))
    held["thread"].start()
    reached.wait()


@command
def finish_compiling():
    held["go"].set()
    held["thread"].join()


@command
def export():
    """Traces a model without running it, and then runs one request."""
    model = held.setdefault("exported", nn.Sequential(nn.Linear(16, 16), nn.Dropout(), nn.SiLU()))
    torch.export.export(model.eval(), (INPUTS[0],), strict=False)
    project(INPUTS[0])


@command
def build(options):
    """Inductor leaves the two products to ATen, or makes kernels of them, and makes one of GELU."""
    torch._dynamo.reset()
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(64, 128), nn.GELU(), nn.Linear(128, 64)).eval()
    with torch._inductor.config.patch(options):
        held["model"] = torch.compile(model, fullgraph=True)
        held["model"](SQUARE)


@command
def build_frozen(cpp_wrapper):
    """Inductor gives convolutions and products with constant weights to oneDNN and MKL."""
    torch._dynamo.reset()
    layers = [nn.Conv2d(4, 16, 3), nn.ReLU(), nn.ConvTranspose2d(16, 16, 3), nn.Linear(32, 32)]
    model = torch.compile(nn.Sequential(*layers).eval(), fullgraph=True)
    pictures = torch.ones(1, 4, 32, 32)
    held["model"] = lambda _: model(pictures)
    with torch._inductor.config.patch(freezing=True, cpp_wrapper=cpp_wrapper):
        model(pictures)


@command
def build_ahead(copy=None, strip=False):
    """One product and one kernel, as a bare library, which may be copied under another name."""
    model = nn.Sequential(nn.Linear(64, 128), nn.GELU()).eval()
    library = torch._export.aot_compile(model, (SQUARE,))
    if copy:
        library = shutil.copy(library, copy)
    if strip:
        subprocess.run(["strip", library], check=True)
    runner = torch._C._aoti.AOTIModelContainerRunnerCpu(library, 1)
    held["model"] = lambda tensor: runner.run([tensor])
    held["model"](SQUARE)
    return library


@command
def installation():
    return torch.__path__[0], int(torch.compiled_with_cxx11_abi())


@command
def run(times):
    for _ in itertools.repeat(None, times):
        held["model"](SQUARE)


@command
def script(how, models):
    """Leaves a TorchScript model that has yet to run, and so to be optimised."""
    blocks = [nn.Sequential(nn.Linear(64, 64), nn.Tanh()).eval() for _ in range(models)]
    # The current wheel has these two only under their private names.
    if how == "trace":
        made = [torch.jit._trace.trace(block, SQUARE, check_trace=False) for block in blocks]
    else:
        made = [torch.jit._script.script(block) for block in blocks]
    held["model"] = lambda tensor: [model(tensor) for model in made]


@command
def redispatch(how):
    """Leaves a model whose ops reach Python, which dispatches them again."""

    def model(tensor):
        if how == "subclass":
            return torch.tanh(torch.mm(TwoTensor(tensor, tensor), tensor))
        with FlopCounterMode(display=False):
            return torch.tanh(torch.mm(tensor, tensor))

    held["model"] = model


@command
def check_aliasing():
    """Leaves a compiled graph that has yet to run. Returns whether a mode checks its first run."""
    torch._dynamo.reset()
    checks = hasattr(torch._functorch.config, "check_custom_op_aliasing")
    graph = torch.fx.symbolic_trace(lambda tensor: (torch.tanh(torch.mm(tensor, tensor)),))
    settings = {"check_custom_op_aliasing": True} if checks else {}
    with torch._functorch.config.patch(settings):
        compiled = lookup_backend("aot_eager")(graph, [SQUARE])
    held["model"] = torch._functorch.config.patch(settings)(compiled)
    return checks


@command
def profile(*request):
    """What torch.profiler counts in another command."""
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profiler:
        COMMANDS[request[0]](*request[1:])
    # Its tables merge an op with an only child of the same name.
    return collections.Counter(event.name() for event in profiler.profiler.kineto_results.events())


def configure():
    """Both settings are a thread's own."""
    torch.set_grad_enabled(False)
    # Else a graph's first run dispatches each op twice, and torch.profiler counts both.
    if hasattr(torch._functorch.config, "check_custom_op_aliasing"):
        torch._functorch.config.check_custom_op_aliasing = False


def main():
    configure()
    answers, sys.stdout = sys.stdout, sys.stderr
    for line in sys.stdin:
        name, *arguments = json.loads(line)
        print(json.dumps(COMMANDS[name](*arguments)), file=answers, flush=True)


if __name__ == "__main__":
    main()
