# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Small models of transformers, with random weights, that run when they are told to.

Each line on stdin is a JSON list of a command and its arguments, answered with a line of JSON.
"""

import functools
import gc
import json
import sys
import time

import torch
import transformers

torch.set_grad_enabled(False)
gc.disable()
SMALL = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}


@functools.cache
def gpt2():
    config = transformers.GPT2Config(vocab_size=100, bos_token_id=0, eos_token_id=0, **SMALL)
    return transformers.GPT2LMHeadModel(config).eval()


@functools.cache
def bert():
    return transformers.BertModel(transformers.BertConfig(vocab_size=100, **SMALL)).eval()


@functools.cache
def vision():
    config = transformers.CLIPVisionConfig(image_size=32, patch_size=16, **SMALL)
    return transformers.CLIPVisionModel(config).eval()


def words(*sizes):
    return torch.ones(sizes, dtype=torch.long)


def generate(batch, length, new):
    prompt = words(batch, length)
    options = {"attention_mask": prompt, "do_sample": False, "pad_token_id": 0}
    gpt2().generate(prompt, min_new_tokens=new, max_new_tokens=new, **options)


def encode(batch, length):
    bert()(words(batch, length))


def see(batch):
    vision()(torch.ones(batch, 3, 32, 32))


class Doze(torch.nn.Module):
    def forward(self, seconds):
        time.sleep(seconds)


class Moody(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.doze = Doze()

    def forward(self, seconds, products):
        self.doze(seconds)
        for _ in range(products):
            torch.mm(torch.ones(8, 8), torch.ones(8, 8))


def moods():
    model = Moody()
    for index in range(11):
        model(*((0.5, 7) if index == 5 else (0, 1)))


for line in sys.stdin:
    command, *arguments = json.loads(line)
    print(json.dumps(globals()[command](*arguments)), flush=True)
