# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""A framework of layers in a few lines, which counts its own calls as PyTorch's hooks would.

Each line on stdin is a JSON list of a command, answered with a line of JSON.
"""

import collections
import contextlib
import gc
import json
import sys
import threading

counts = collections.Counter()


class Layer:
    def __call__(self, *arguments):
        return self.run_layer(*arguments)

    def run_layer(self, *arguments):
        counts[type(self).__name__] += 1
        return self.forward(*arguments)

    def forward(self):
        pass


class Mixin:
    pass


class Leaf(Mixin, Layer, dict):
    pass


class OwnCall(Layer):
    def __call__(self):
        return super().__call__()


class Block(Layer):
    def forward(self, depth=1):
        Leaf()()
        return Block()(depth - 1) if depth else OwnCall()()


class Model(Layer):
    def forward(self, between=lambda: None):
        Block()()
        between()
        Block()()


class Failing(Layer):
    def forward(self):
        Leaf()()
        raise ValueError


# It has the name of the base class, in another module.
Handler = type("Layer", (), {"__module__": "other", "__call__": lambda _, call: call()})
inside, go_on = threading.Event(), threading.Event()
waiter = threading.Thread(target=lambda: Model()(lambda: (inside.set(), go_on.wait())))


def begin():
    """Leaves a thread in the middle of a model."""
    waiter.start()
    inside.wait()
    counts.clear()


def reuse_addresses():
    """Returns whether a class that is no layer came to lie where a layer's had."""
    places = {True: set(), False: set()}
    for number in range(10):
        is_layer = number % 2 == 0
        kind = type("Brief", (Layer if is_layer else Mixin,), {"__call__": Layer.__call__})
        kind.run_layer = Layer.run_layer if is_layer else lambda _: None
        places[is_layer].add(id(kind))
        kind()()
        del kind
        gc.collect()
    return bool(places[True] & places[False])


def produce():
    for _ in range(2):
        yield Model()()


def work():
    """Makes 10 outermost calls that succeed, after the end of the one that was begun."""
    go_on.set()
    waiter.join()
    for _ in range(3):
        Handler()(Model())
    list(produce())
    with contextlib.suppress(ValueError):
        Failing()()
    return {"reused": reuse_addresses(), "layers": counts}


def explicit():
    """Makes 4 outermost calls, of which 3 pass by the interpreter's slot."""
    counts.clear()
    model = Model()
    model()
    for _ in range(3):
        model.__call__()
        Handler()(int)
    return counts


def switch():
    """Two greenlets take turns in the middle of a model each."""
    from greenlet import greenlet

    first = greenlet(lambda: Model()(second.switch))
    second = greenlet(lambda: Model()(first.switch))
    first.switch()
    second.switch()


for line in sys.stdin:
    print(json.dumps(globals()[json.loads(line)[0]]()), flush=True)
