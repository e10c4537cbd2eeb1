# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""An ONNX Runtime process that does what it is told, and touches no tensor in between.

Usage: onnxruntime_workload.py MODEL [LIBRARY]
With LIBRARY it uses that file's C API, and never loads the Python module.
Each line on stdin is JSON, [command, arguments, keywords], and gets a line of JSON in answer.
"""

import collections
import ctypes
import json
import resource
import sys
import tempfile
import threading
import time
from ctypes import byref, c_char_p, c_int64, c_size_t, c_void_p
from pathlib import Path

import numpy as np

MODEL = sys.argv[1]
INPUTS = ("input_ids", "attention_mask", "token_type_ids")
OUTPUT = "last_hidden_state"
QUIET = 4


def tokens(batch, length):
    return dict.fromkeys(INPUTS, np.ones((batch, length), np.int64))


def field(number, value):
    """One field of a protocol buffer: a small integer, or fewer than 128 bytes."""
    if isinstance(value, int):
        return bytes([number << 3, value])
    return bytes([number << 3 | 2, len(value)]) + value


def constant_model():
    """A graph whose one output is an initializer, which each run must therefore copy."""
    tensor = field(1, 4) + field(2, 1) + field(8, b"out") + field(9, bytes(16))
    output = field(1, b"out") + field(2, field(1, field(1, 1)))
    graph = field(2, b"constant") + field(5, tensor) + field(12, output)
    return field(1, 8) + field(7, graph) + field(8, field(2, 17))


def resize_model():
    """One Resize, whose kernel hands the work to that of its base class."""
    node = field(1, b"x") + field(1, b"") + field(1, b"s") + field(2, b"y") + field(3, b"grow")
    floats = field(2, field(1, field(1, 1)))
    graph = field(1, node + field(4, b"Resize")) + field(2, b"resize")
    graph += field(11, field(1, b"x") + floats) + field(11, field(1, b"s") + floats)
    graph += field(12, field(1, b"y") + floats)
    return field(1, 8) + field(7, graph) + field(8, field(2, 17))


MODELS = {"minilm": MODEL, "constant": constant_model(), "resize": resize_model()}


class Workload:
    def __init__(self, folder):
        self.profile_prefix = f"{folder}/profile"

    def profile(self):
        """What the session's profiler saw since the session began."""
        events = json.loads(Path(self.end_profiling()).read_text())
        nodes = [
            (event["args"]["op_name"], event["name"].removesuffix("_kernel_time"))
            for event in events
            if event["name"].endswith("_kernel_time")
        ]
        durations = [collections.Counter()]
        for event in events:
            if event["name"].endswith("_kernel_time"):
                durations[-1][event["args"]["op_name"]] += event["dur"] * 1000
            elif event["name"] == "model_run":
                durations.append(collections.Counter())
        return {
            "ops": collections.Counter(op for op, _ in nodes),
            "nodes": collections.Counter(f"{op} {name}" for op, name in nodes),
            "ns_by_run": durations,
            "runs": sum(event["name"] == "model_run" for event in events),
        }


class FromPython(Workload):
    def open(self, threads=1, arena=True, profile=False, model="minilm", optimise=True, spin=False):
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.enable_cpu_mem_arena = arena
        if not optimise:
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.enable_profiling = profile
        options.profile_file_prefix = self.profile_prefix
        options.log_severity_level = QUIET
        options.add_session_config_entry("session.intra_op.allow_spinning", str(int(spin)))
        self.options = onnxruntime.RunOptions()
        self.options.log_severity_level = QUIET
        self.session = onnxruntime.InferenceSession(
            MODELS[model], options, providers=["CPUExecutionProvider"]
        )

    def close(self):
        del self.session

    def end_profiling(self):
        return self.session.end_profiling()

    def run(self, count, batch=1, length=16):
        for _ in range(count):
            self.session.run(None, tokens(batch, length), self.options)

    def time_runs(self, count, length):
        """Returns the nanoseconds of one."""
        start = time.monotonic_ns()
        self.run(count, length=length)
        return (time.monotonic_ns() - start) / count

    def run_for(self, seconds):
        """Returns how many runs that made: one at least."""
        deadline = time.monotonic() + seconds
        runs = 0
        while not runs or time.monotonic() < deadline:
            self.run(1)
            runs += 1
        return runs

    def run_constant(self, count):
        for _ in range(count):
            self.session.run(None, {})

    def run_resize(self, count):
        inputs = {"x": np.ones((4, 4), np.float32), "s": np.full(2, 2, np.float32)}
        for _ in range(count):
            self.session.run(None, inputs)

    def run_and_shrink(self):
        options = type(self.options)()
        options.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")
        self.session.run(None, tokens(1, 16), options)

    def fail(self, batch, length):
        try:
            self.run(1, batch, length)
        except Exception as error:
            return str(error)
        return None

    def exhaust(self):
        """Asks for 1.5 GiB of embeddings, with room for 256 MiB."""
        limits = resource.getrlimit(resource.RLIMIT_AS)
        used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + (256 << 20), limits[1]))
        try:
            return self.fail(2048, 512)
        finally:
            resource.setrlimit(resource.RLIMIT_AS, limits)

    def start_serving(self):
        def serve():
            while not self.stopping.is_set():
                self.run(1, length=4)

        self.stopping = threading.Event()
        self.servers = [threading.Thread(target=serve) for _ in range(2)]
        for server in self.servers:
            server.start()

    def stop_serving(self):
        self.stopping.set()
        for server in self.servers:
            server.join()

    def multiply_in_torch(self, count):
        import torch

        square = torch.ones(8, 8)
        for _ in range(count):
            torch.mm(square, square)


class FromC(Workload):
    # Places in struct OrtApi, which only ever grows at its end.
    SLOTS = (
        ("CreateEnv", 3),
        ("CreateSession", 7),
        ("Run", 9),
        ("CreateSessionOptions", 10),
        ("EnableProfiling", 14),
        ("SetIntraOpNumThreads", 24),
        ("CreateTensorWithDataAsOrtValue", 49),
        ("CreateCpuMemoryInfo", 69),
        ("GetAllocatorWithDefaultOptions", 78),
        ("ReleaseValue", 96),
        ("SessionEndProfiling", 110),
        ("CreateAllocator", 131),
        ("GetKeyValue", 297),
        ("AllocatorGetStats", 319),
    )
    API_WITH_STATISTICS = 23
    ARENA = 1
    INT64 = 7

    def __init__(self, folder, library):
        super().__init__(folder)
        get_base = ctypes.CDLL(library).OrtGetApiBase
        get_base.restype = ctypes.POINTER(c_void_p)
        get_api = ctypes.CFUNCTYPE(ctypes.POINTER(c_void_p), ctypes.c_uint32)(get_base()[0])
        self.version = int(ctypes.CFUNCTYPE(c_char_p)(get_base()[1])().split(b".")[1])
        self.api = get_api(self.version)
        self.environment = self.make("CreateEnv", QUIET, b"workload")
        self.memory = self.make("CreateCpuMemoryInfo", self.ARENA, 0)

    def call(self, name, *arguments, result=c_void_p):
        return ctypes.CFUNCTYPE(result)(self.api[dict(self.SLOTS)[name]])(*arguments)

    def make(self, name, *arguments):
        made = c_void_p()
        assert not self.call(name, *arguments, byref(made)), name
        return made

    def open(self, threads=1):
        options = self.make("CreateSessionOptions")
        assert not self.call("SetIntraOpNumThreads", options, threads)
        assert not self.call("EnableProfiling", options, self.profile_prefix.encode())
        self.session = self.make("CreateSession", self.environment, MODEL.encode(), options)

    def end_profiling(self):
        allocator = self.make("GetAllocatorWithDefaultOptions")
        return ctypes.string_at(self.make("SessionEndProfiling", self.session, allocator)).decode()

    def run(self, count, batch=1, length=16):
        data = tokens(batch, length)[INPUTS[0]]
        bytes_of_data = (c_void_p(data.ctypes.data), c_size_t(data.nbytes))
        shape = ((c_int64 * 2)(batch, length), c_size_t(2))
        value = self.make(
            "CreateTensorWithDataAsOrtValue", self.memory, *bytes_of_data, *shape, self.INT64
        )
        inputs = ((c_char_p * 3)(*map(str.encode, INPUTS)), (c_void_p * 3)(value, value, value))
        outputs = ((c_char_p * 1)(OUTPUT.encode()), c_size_t(1))
        for _ in range(count):
            output = self.make("Run", self.session, None, *inputs, c_size_t(3), *outputs)
            self.call("ReleaseValue", output)
        self.call("ReleaseValue", value)

    def statistics(self):
        if self.version < self.API_WITH_STATISTICS:
            return None
        allocator = self.make("CreateAllocator", self.session, self.memory)
        pairs = self.make("AllocatorGetStats", allocator)
        return {
            key: int(self.call("GetKeyValue", pairs, key.encode(), result=c_char_p))
            for key in ("NumAllocs", "NumArenaExtensions", "TotalAllocated", "InUse")
        }


def main():
    with tempfile.TemporaryDirectory() as folder:
        workload = FromC(folder, sys.argv[2]) if sys.argv[2:] else FromPython(folder)
        for line in sys.stdin:
            command, arguments, options = json.loads(line)
            print(json.dumps(getattr(workload, command)(*arguments, **options)), flush=True)


main()
