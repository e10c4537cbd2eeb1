# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""PyTorch servers for ticking.py. A line that builds graphs that stay has the shape's name."""

import collections

import torch
from torch import nn

from ticking import main

torch.set_num_threads(1)
hidden = [layer for _ in range(3) for layer in (nn.Linear(64, 64), nn.GELU(), nn.LayerNorm(64))]
model = nn.Sequential(*hidden, nn.Linear(64, 64), nn.Softmax(1)).eval()
head = nn.Linear(64, 512)
kept, recent, totals = [], collections.deque(maxlen=8), collections.Counter()


def batch(rows=128):
    return torch.randn(rows, 64)


def train(rows=128):
    result = model(batch(rows))
    loss = result.square().mean()
    loss.backward()
    return result, loss


def outputs(*_):
    kept.append(head(model(batch())))  # outputs


def running_sum(*_):
    with torch.no_grad():
        model(batch(512))
    inputs = batch()
    totals["score"] += model(inputs).mean()  # running_sum


def validation(*_):
    train()
    totals["loss"] += model(batch()).mean()  # validation


def after_python(*_):
    inputs = batch(1024)
    sum(range(250_000))
    totals["score"] += head(inputs).mean()  # after_python


def cured(*_):
    with torch.inference_mode():
        totals["score"] += model(batch()).mean()


def drops_outputs(*_):
    totals["last"] = model(batch())


def keeps_the_latest(*_):
    recent.append(model(batch()))


def training(*_):
    totals["loss"] += train()[1].item()


def detached(*_):
    inputs = batch(512)
    kept.append((inputs, model(inputs).detach()))


def trained_results(*_):
    kept.append(train(512)[0])


def prepare(shape):
    for _ in range(10):
        shape()


main(globals(), prepare)
