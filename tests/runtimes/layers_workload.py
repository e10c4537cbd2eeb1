# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Calls of torch.nn.Module, counted by PyTorch's own hooks.

Usage: layers_workload.py [DISTILGPT2_FOLDER]
Each line on stdin is a JSON list of a command and its arguments, answered with a line of JSON.
"""

import collections
import json
import sys
import threading

import torch
from torch import nn


class Mixin:
    pass


class Mixed(Mixin, nn.Module, dict):
    __hash__ = object.__hash__

    def forward(self, x):
        return torch.ops.aten.sin(x)


class OwnCall(nn.Module):
    def __call__(self, x):
        return super().__call__(x)

    def forward(self, x):
        return torch.cos(x)  # the line of cos


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(8, 8), nn.Sequential(Mixed(), OwnCall()))

    def forward(self, x, between=None):
        x = self.body(x)
        if between:
            between()
        return torch.tanh(self.body(x))  # the line of tanh


class Module:
    """Has the name of PyTorch's class, as in other frameworks, and is a server's handler."""

    def __call__(self, model, x):
        return model(x)


class Workload:
    def __init__(self, folder=None):
        self.folder, self.net, self.x = folder, Net(), torch.ones(2, 8)

    def load(self):
        from transformers import GPT2LMHeadModel

        self.gpt = GPT2LMHeadModel.from_pretrained(self.folder).eval()

    def generate(self):
        prompt = torch.arange(1000, 1008).unsqueeze(0)
        options = {"min_new_tokens": 5, "max_new_tokens": 5, "repetition_penalty": 1.2}
        self.gpt.generate(prompt, attention_mask=torch.ones_like(prompt), pad_token_id=0, **options)

    def odd_classes(self):
        for _ in range(3):
            Module()(self.net, self.x)

    def compiled(self):
        if not hasattr(self, "optimized"):
            self.optimized = torch.compile(nn.Linear(8, 8), backend="eager")
        self.optimized(self.x)

    def no_modules(self):
        torch.ops.aten.sin(self.x)

    def hooked(self, command):
        """Returns the calls by class, and how many of them were outermost."""
        calls, depths = collections.Counter(), [0]

        def before(module, _):
            calls[type(module).__name__] += 1
            depths.append(depths[-1] + 1)

        hooks = (
            nn.modules.module.register_module_forward_pre_hook(before),
            nn.modules.module.register_module_forward_hook(
                lambda *_: depths.append(depths[-1] - 1)
            ),
        )
        getattr(self, command)()
        for hook in hooks:
            hook.remove()
        return {"layers": calls, "steps": depths.count(0) - 1}

    def begin_forward(self):
        """Leaves a thread in the middle of the net."""
        inside, self.go_on = threading.Event(), threading.Event()

        def between():
            inside.set()
            self.go_on.wait()

        self.thread = threading.Thread(target=lambda: (self.net(self.x, between), self.net(self.x)))
        self.thread.start()
        inside.wait()

    def end_forward(self):
        """Ends that call, and makes one more."""
        self.go_on.set()
        self.thread.join()


@torch.no_grad()
def main():
    answers, sys.stdout = sys.stdout, sys.stderr
    workload = Workload(*sys.argv[1:])
    for line in sys.stdin:
        name, *arguments = json.loads(line)
        print(json.dumps(getattr(workload, name)(*arguments)), file=answers, flush=True)


if __name__ == "__main__":
    main()
