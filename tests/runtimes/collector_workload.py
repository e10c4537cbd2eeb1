# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""A program on the mock CUDA driver. Each line on stdin is an expression to evaluate."""

import ctypes
import os
import signal
import sys
import threading
import time
from ctypes import byref, c_int, c_size_t, c_uint64, c_void_p
from pathlib import Path

cuda = ctypes.CDLL("libcuda.so.1")
stream, graph = c_void_p(), c_void_p()
kernels = {name: c_void_p() for name in (b"_Z4gemmPfi", b"softmax")}
memory, host = c_uint64(), ctypes.create_string_buffer(4096)


def call(name, *arguments):
    assert getattr(cuda, name)(*arguments) == 0, name


def launch(name, microseconds, on=stream):
    call("cuLaunchKernel", kernels[name], microseconds, 1, 1, 1, 1, 1, 0, on, None, None)


def start():
    context, captured = c_void_p(), c_void_p()
    call("cuInit", 0)
    call("cuDevicePrimaryCtxRetain", byref(context), 0)
    call("cuCtxSetCurrent", context)
    call("cuStreamCreate", byref(stream), 1)
    call("cuMemAlloc_v2", byref(memory), c_size_t(4096))
    for name, kernel in kernels.items():
        call("cuModuleGetFunction", byref(kernel), None, name)
    call("cuStreamBeginCapture_v2", stream, 0)
    launch(b"softmax", 50)
    launch(b"_Z4gemmPfi", 200)
    call("cuMemcpyDtoHAsync_v2", host, memory, c_size_t(64), stream)
    call("cuStreamEndCapture", stream, byref(captured))
    call("cuGraphInstantiateWithFlags", byref(graph), captured, c_uint64(0))


def work(rounds):
    """Each round runs gemm twice, softmax once, one copy to the device and two from it."""
    for _ in range(rounds):
        call("cuMemcpyHtoDAsync_v2", memory, host, c_size_t(4096), stream)
        launch(b"_Z4gemmPfi", 300)
        call("cuGraphLaunch", graph, stream)
        call("cuStreamSynchronize", stream)
        call("cuMemcpyDtoH_v2", host, memory, c_size_t(4))


def race(rounds):
    """Two threads fill a new stream each, far ahead of the device. Returns their ids."""

    def fill(own):
        together.wait()
        for _ in range(rounds):
            call("cuMemcpyHtoDAsync_v2", memory, host, c_size_t(4096), own)
            launch(b"_Z4gemmPfi", 300, own)
            launch(b"_Z4gemmPfi", 300, own)
            call("cuGraphLaunch", graph, own)
        call("cuStreamSynchronize", own)

    together, threads = threading.Barrier(2), []
    for own in (c_void_p(), c_void_p()):
        call("cuStreamCreate", byref(own), 1)
        threads.append(threading.Thread(target=fill, args=[own]))
        threads[-1].start()
    for thread in threads:
        thread.join()
    return [thread.native_id for thread in threads]


def cupti():
    return ctypes.CDLL("libcupti.so.13")


def knob(name, value):
    c_int.in_dll(cupti(), f"mock_{name}").value = value


def holds():
    """Whether CUPTI has a subscriber, and whether it has anything enabled."""
    return (
        bool(c_int.in_dll(cupti(), "mock_subscribed").value),
        bool(c_uint64.in_dll(cupti(), "mock_enabled").value)
        or bool(c_int.in_dll(cupti(), "mock_callbacks").value),
    )


def await_start():
    """The collector announces itself after its first round, which has two flushes."""
    while not has_cupti() or c_int.in_dll(cupti(), "mock_flushes").value < 3:
        time.sleep(0.01)


def await_release():
    while any(holds()):
        time.sleep(0.01)


def has_cupti():
    return "libcupti" in Path("/proc/self/maps").read_text()


def fork(stay):
    """A child that stays until its parent is gone, or runs the exit handlers at once."""
    gate, _ = pipe = os.pipe()
    child = os.fork()
    if child:
        return None if stay else os.waitpid(child, 0)[1]
    os.close(pipe[1])
    if stay:
        os.read(gate, 1)
    return ctypes.CDLL(None).exit(0)


def fork_during_look():
    """The status of a child that loads a library."""
    while not c_int.in_dll(ctypes.CDLL(None), "looking").value:
        time.sleep(0.001)
    if child := os.fork():
        return os.waitpid(child, 0)[1]
    signal.alarm(20)
    cupti()
    return os._exit(0)


for line in sys.stdin:
    if line == "log\n":
        cuda.mock_print_log()
    else:
        print(eval(line), flush=True)
