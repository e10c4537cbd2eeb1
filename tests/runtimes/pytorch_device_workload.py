# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""PyTorch's real CUDA allocator, over the mock of pytorch_device.c.

Each line on stdin is a JSON list of a command and its arguments, answered with a line of JSON.
"""

import contextlib
import ctypes
import json
import sys

import torch

DEVICES = (0, 1)
MIB = 1 << 20
held = []


def tensor(size, device):
    return torch.empty(size, dtype=torch.uint8, device=f"cuda:{device}")


def reset(expandable):
    held.clear()
    torch.cuda.empty_cache()
    torch.cuda.memory._set_allocator_settings(f"expandable_segments:{expandable}")
    for device in DEVICES:
        tensor(0, device)
        torch.cuda.reset_accumulated_memory_stats(device)
        torch.cuda.reset_peak_memory_stats(device)
        for name in ("device_allocations", "device_frees"):
            counter(name)[device] = 0


def churn():
    """Leaves holes in both pools of both devices, gives them back, and fills some again."""
    for device in DEVICES:
        sizes = [0, 1, 1000, MIB - 1, 3 * MIB, 30 * MIB + 1, 70 * MIB, 45 * MIB] * (device + 2)
        held.extend([tensor(size, device) for size in sizes][::3])
    torch.cuda.empty_cache()
    for device in DEVICES:
        held.append(tensor(25 * MIB, device))


def churn_with_the_host(profiled):
    activities = [torch.profiler.ProfilerActivity.CPU]
    profiler = torch.profiler.profile(activities=activities, profile_memory=True)
    with profiler if profiled else contextlib.nullcontext():
        churn()
        for _ in range(5):
            torch.empty(100)


def hold(count, size):
    held.extend(tensor(size, 0) for _ in range(count))


def exhaust(size, device):
    with contextlib.suppress(torch.OutOfMemoryError):
        tensor(size, device)


def plug(library):
    plugged = torch.cuda.memory.CUDAPluggableAllocator(library, "plugged_allocate", "plugged_free")
    torch.cuda.memory.change_current_allocator(plugged)


def counter(name):
    return (ctypes.c_uint64 * len(DEVICES)).in_dll(ctypes.CDLL(None), name)


def statistics():
    return [
        torch.cuda.memory_stats(device)
        | {name: counter(name)[device] for name in ("device_allocations", "device_frees")}
        for device in DEVICES
    ]


COMMANDS = {
    f.__name__: f for f in (reset, churn, churn_with_the_host, hold, exhaust, plug, statistics)
}

for line in sys.stdin:
    name, *arguments = json.loads(line)
    print(json.dumps(COMMANDS[name](*arguments)), flush=True)
