# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""A PyTorch server. Each line of input names the way in which it works from then on."""

import sys
import threading

import torch

torch.set_num_threads(1)
model = torch.nn.Sequential(*(torch.nn.Linear(256, 256) for _ in range(4))).requires_grad_(False)
batch, large_batch = torch.ones(128, 256), torch.ones(2048, 256)


def healthy():
    model(batch)


def larger():
    model(large_batch)


def parsing():
    sum(map(int, "1" * 200_000))  # parses
    model(batch)


def tally():
    sum(number % 7 for number in range(100_000))  # tallies


def repeat(job, done):
    while not done.is_set():
        job()


MODES = {
    "rest": [],
    "healthy": [healthy],
    "larger": [larger],
    "parsing": [parsing],
    "tallying": [healthy, tally],
}

healthy()
print("ready", flush=True)
done, threads = threading.Event(), []
for line in sys.stdin:
    done.set()
    for thread in threads:
        thread.join()
    done = threading.Event()
    jobs = MODES[line.strip()]
    threads = [threading.Thread(target=repeat, args=(job, done), daemon=True) for job in jobs]
    for thread in threads:
        thread.start()
    print(line.strip(), flush=True)
