# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Python servers for ticking.py whose memory grows outside tensors, or only seems to.

$RUNTIME is torch, onnxruntime or nothing, and runs $MODEL or a small model at every tick. Lines to
blame are marked with the shape's name.
"""

import collections
import ctypes
import functools
import importlib
import json
import linecache
import mmap
import os
import sys
import tempfile
import threading

from ticking import TICKS, main

KIB, MIB = 1 << 10, 1 << 20
RUNTIME = os.environ.get("RUNTIME")
if RUNTIME:
    import numpy

    runtime = importlib.import_module(RUNTIME)

libc = ctypes.CDLL(None)
libc.strdup.restype = ctypes.c_void_p
libc.free.argtypes = [ctypes.c_void_p]
kept, table, cache = [], {}, collections.deque()
TEXT = b"x" * (40 * KIB)


class Trace:
    def __init__(self, number):
        self.number, self.began, self.tags = number, number / 3, (number, "request")


@functools.cache
def load_model():
    if RUNTIME == "torch":
        runtime.set_num_threads(1)
        runtime.set_grad_enabled(False)
        layer = runtime.nn.TransformerEncoderLayer(64, 4, 128).eval()
        return lambda: layer(runtime.randn(16, 1, 64))
    if RUNTIME == "onnxruntime":
        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1
        session = runtime.InferenceSession(os.environ["MODEL"], options, ["CPUExecutionProvider"])
        inputs = {row.name: numpy.ones((1, 2), "i8") for row in session.get_inputs()}
        return lambda: session.run(None, inputs)
    return lambda: json.loads(json.dumps([{"text": "x" * 600, "id": n} for n in range(20)]))


def native_strings(*_):
    for _ in range(10):
        libc.strdup(TEXT)  # native_strings


def arrays(*_):
    kept.append(numpy.ones(50_000))  # arrays


def objects(tick, _):
    for number in range(2000):
        kept.append(Trace(tick * 2000 + number))  # objects


def large_objects(tick, _):
    kept.append(TEXT * 10 + b"%d" % tick)  # large_objects


def long_list(*_):
    kept.extend([None] * 50_000)  # long_list


def wide_dict(tick, _):
    for number in range(4000):
        table[tick * 4000 + number] = None  # wide_dict


@functools.cache
def expand(prompt):
    return prompt * 8000  # memoized


def memoized(tick, _):
    for number in range(5):
        expand(f"{tick:5}{number:5}")


def library_cache(tick, _):
    with tempfile.NamedTemporaryFile() as file:
        file.write((b"x" * 4000 + b"\n") * 100)
        file.flush()
        linecache.getline(file.name, tick)  # library_cache


def segments(*_):
    kept.append(mmap.mmap(-1, 10 * len(TEXT)))  # segments
    kept[-1].write(TEXT * 10)


def tensors(*_):
    kept.append(runtime.ones(100_000))  # tensors


def small_tensors(*_):
    kept.extend(runtime.ones(256) for _ in range(200))  # small_tensors


def retention(tick, _):
    """Each buffer is too large for the holes of those before, which small strings keep apart."""
    buffer = runtime.ones(150_000 + 64 * tick)
    kept.extend(buffer.numpy()[:length].copy() for length in range(1, 40))


def trimmed(tick, part):
    retention(tick, part)
    libc.malloc_trim(0)


def freed_strings(*_):
    for _ in range(10):
        libc.free(libc.strdup(TEXT))


def full_cache(tick, _):
    cache.append((TEXT * 10 + b"%d" % tick, [Trace(number) for number in range(1000)]))
    if len(cache) > 1.5 * TICKS:
        cache.popleft()


def filling_cache(tick, part):
    full_cache(tick, part)
    if len(cache) > TICKS / 2:
        cache.popleft()


def warm_up(tick, part):
    if part < 0.4:
        objects(tick, part)
        large_objects(tick, part)


def sawtooth(tick, part):
    if tick % 45 == 0:
        kept.clear()
    objects(tick, part)
    large_objects(tick, part)


def cycles(*_):
    """Only the collector frees them."""
    for _ in range(200):
        cycle = [TEXT[1:4000]]
        cycle.append(cycle)


def lazy_imports(tick, _):
    names = ["sqlite3", "asyncio", "unittest", "xml.dom.minidom", "decimal", "email.mime.text"]
    importlib.import_module(names[tick * len(names) // TICKS % len(names)])


def paged_in_weights(tick, _):
    for offset in range(tick * 400 * KIB, (tick + 1) * 400 * KIB, 4 * KIB):
        kept[0][offset % len(kept[0])]


def short_threads(*_):
    thread = threading.Thread(target=freed_strings)
    thread.start()
    thread.join()


def prepare(shape):
    load_model()()
    if shape.__wrapped__ in (full_cache, sawtooth):
        for tick in range(-2 * TICKS if shape.__wrapped__ is full_cache else -45, 0):
            shape.__wrapped__(tick, 0)
    if shape.__wrapped__ is paged_in_weights:
        with tempfile.TemporaryFile() as file:
            file.truncate(TICKS * 400 * KIB)
            kept.append(mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ))


def beside_the_model(shape):
    @functools.wraps(shape)
    def handle(tick, part):
        load_model()()
        shape(tick, part)

    return handle


main({name: beside_the_model(globals()[name]) for name in sys.argv[2:]}, prepare)
