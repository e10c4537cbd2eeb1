# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""PyTorch servers for ticking.py. Lines that leak are marked with the shape's name."""

import collections
import importlib
import os
import time

import torch

from ticking import TICK, TICKS, main

KIB, MIB = 1 << 10, 1 << 20

torch.set_num_threads(1)
torch.set_grad_enabled(False)
model = torch.nn.Sequential(torch.nn.Linear(64, 64), torch.nn.ReLU(), torch.nn.Linear(64, 8))
kept, batch, cache = [], [], collections.deque()


def infer():
    return model(torch.randn(8, 64)).softmax(1).sum()


def block(size):
    return [size // 4]


def evict_and_fill():
    cache.popleft()
    for _ in range(5):
        cache.append(torch.ones(block(256 * KIB)))


def gather(tick):
    if tick % 30 == 0:
        batch.clear()
    batch.append(torch.ones(block(2 * MIB)))


def bursts(tick, _):
    infer()
    if tick % 30 == 10:
        kept.extend(torch.ones(block(MIB)) for _ in range(16))  # bursts


def then_idle(_, part):
    if part < 0.6:
        infer()
        kept.append(torch.ones(block(MIB)))  # then_idle


def graphs_then_idle(_, part):
    if part < 0.6:
        with torch.enable_grad():
            kept.append(model(torch.randn(2048, 64)).sum())  # graphs_then_idle


def beside_sawtooth(tick, _):
    gather(tick)
    kept.append(torch.ones(block(600 * KIB)))  # beside_sawtooth


def after_import(_, part):
    infer()
    if part > 0.2:
        importlib.import_module("sqlite3")
        kept.append(torch.ones(block(MIB)))  # after_import


def with_child(tick, _):
    infer()
    if tick % 40 == 20:
        os.waitpid(os.fork() or os._exit(0), 0)
    kept.append(torch.ones(block(600 * KIB)))  # with_child


def beside_cache(tick, _):
    if tick % 2:
        evict_and_fill()
    kept.append(torch.zeros(block(MIB)))  # beside_cache


def busy(*_):
    until = time.monotonic() + TICK * 0.8
    while time.monotonic() < until:
        infer()
    kept.append(torch.ones(block(600 * KIB)))  # busy


def full_cache(tick, _):
    infer()
    if tick % 2:
        evict_and_fill()


def warm_up(_, part):
    infer()
    if part < 0.4:
        kept.append(torch.ones(block(2 * MIB)))


def filling_cache(*_):
    infer()
    cache.append(torch.ones(block(MIB)))
    if len(cache) > 0.6 * TICKS:
        cache.popleft()


def sawtooth(tick, _):
    gather(tick)


def import_alone(_, part):
    infer()
    if part > 0.2:
        importlib.import_module("sqlite3")


def model_load(_, part):
    if part < 0.6:
        kept.append(torch.nn.Linear(512, 1024))


def in_flight(tick, _):
    """Requests overlap, and each gathers tensors for forty ticks."""
    if tick % 10 == 0:
        cache.append([])
    if len(cache) > 4:
        cache.popleft()
    for request in cache:
        request.append(torch.ones(block(256 * KIB)))


def prepare(shape):
    infer()
    if shape in (full_cache, beside_cache):
        cache.extend(torch.ones(block(1280 * KIB)) for _ in range(160))
    if shape in (sawtooth, beside_sawtooth, in_flight):
        for tick in range(-45, 0):
            shape(tick, 0)


main(globals(), prepare)
