# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""GPT-2 decoding with a KV cache, one token at a time.

Usage: decoder.py GPT2_FOLDER
Each line on stdin is a JSON list of a command and its arguments, answered with a line of JSON.
"""

import collections
import copy
import gc
import json
import mmap
import sys
import threading
import time

import torch
from transformers import GPT2LMHeadModel

PROMPT_TOKENS = 32


class Decoder:
    def __init__(self, folder):
        self.model = GPT2LMHeadModel.from_pretrained(folder).eval()
        self.prompt = torch.arange(1000, 1000 + PROMPT_TOKENS).unsqueeze(0)
        self.prefilled = self.model(self.prompt, use_cache=True).past_key_values

    def rewind(self):
        """Goes back to the end of the prompt, so that every sample does the same work."""
        self.cache = copy.deepcopy(self.prefilled)
        self.token = self.prompt[:, -1:]

    def decode(self, steps):
        """Returns the nanoseconds of a step."""
        start = time.monotonic_ns()
        for _ in range(steps):
            logits = self.model(self.token, past_key_values=self.cache, use_cache=True).logits
            self.token = logits[:, -1].argmax(-1, keepdim=True)
        return (time.monotonic_ns() - start) / steps

    def start_profiler(self, shapes=False, memory=True):
        activities = [torch.profiler.ProfilerActivity.CPU]
        self.profiler = torch.profiler.profile(
            activities=activities, profile_memory=memory, record_shapes=shapes
        )
        self.profiler.start()

    def stop_profiler(self):
        """Returns what it counted."""
        self.profiler.stop()
        events = self.profiler.profiler.kineto_results.events()
        del self.profiler
        sizes = [event.nbytes() for event in events if event.name() == "[memory]"]
        return {
            "ops": collections.Counter(event.name() for event in events),
            "allocations": sum(size > 0 for size in sizes),
        }

    def start_ticking(self):
        """Starts a thread whose turns are so short that any long one is a stall."""

        def tick():
            square = torch.ones(64, 64)
            last = time.monotonic_ns()
            while self.ticking:
                torch.mm(square, square)
                # Placing a probe takes the lock that a new mapping and its first touch need.
                with mmap.mmap(-1, mmap.PAGESIZE, mmap.MAP_PRIVATE) as page:
                    page[0] = 1
                now = time.monotonic_ns()
                self.longest, last = max(self.longest, now - last), now
                self.ticks += 1

        self.ticking, self.ticks, self.longest = True, 0, 0
        self.ticker = threading.Thread(target=tick)
        self.ticker.start()

    def count_ticks(self):
        return self.ticks

    def stop_ticking(self):
        """Returns the nanoseconds of the longest turn."""
        self.ticking = False
        self.ticker.join()
        return self.longest


@torch.no_grad()
def main():
    answers, sys.stdout = sys.stdout, sys.stderr
    decoder = Decoder(sys.argv[1])
    # A full collection takes longer than a step, and would fall on one side of a pair.
    gc.disable()
    for line in sys.stdin:
        name, *arguments = json.loads(line)
        print(json.dumps(getattr(decoder, name)(*arguments)), file=answers, flush=True)


if __name__ == "__main__":
    main()
