# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Starts jobs of Gloo ranks on loopback, and has them run scenarios.

A line of input is a list: ["start", RANKS] answers with the pids of a new job, ["tell", PIDS,
SCENARIO, ...] starts a function of this file in those ranks, and ["answers", PIDS] waits for them.
"""

import contextlib
import ctypes
import json
import os
import select
import signal
import sys
import tempfile
import time
import warnings

import torch
import torch.distributed as dist

os.environ["GLOO_SOCKET_IFNAME"] = "lo"
warnings.simplefilter("ignore")
PR_SET_PDEATHSIG = 1
groups, models = {}, []


def every_collective(rank, size):
    """Returns {name: [count, bytes, nanoseconds]}, with the time by this rank's own clock."""
    done = {}

    def do(name, tensors, call):
        start = time.monotonic_ns()
        try:
            work = call()
        except (RuntimeError, NotImplementedError) as error:
            if "support" in str(error):
                return
            raise
        if hasattr(work, "wait"):
            work.wait()
        row = done.setdefault(name, [0, 0, 0])
        row[0] += 1
        row[1] += sum(tensor.numel() * tensor.element_size() for tensor in tensors)
        row[2] += time.monotonic_ns() - start

    def like(tensor):
        return [torch.empty_like(tensor) for _ in range(size)]

    one, half = torch.ones(7, 13), torch.ones(100, dtype=torch.bfloat16)
    longs, whole = torch.arange(33), torch.ones(size * 7, 13)
    pair, parts = [one, torch.ones(5)], like(one)
    for later in (False, True):
        for tensor in (one, half, longs):
            do("all_reduce", [tensor], lambda: dist.all_reduce(tensor, async_op=later))  # noqa: B023
    do("all_reduce", pair, lambda: dist.all_reduce_coalesced(pair))
    do("broadcast", [longs], lambda: dist.broadcast(longs, 1))
    do("reduce", [half], lambda: dist.reduce(half, 0))
    do("all_gather", [longs], lambda: dist.all_gather(like(longs), longs))
    do("all_gather", [one], lambda: dist.all_gather_into_tensor(whole, one))
    gathered = [[torch.empty_like(tensor) for tensor in pair] for _ in range(size)]
    do("all_gather", pair, lambda: dist.all_gather_coalesced(gathered, pair))
    do("reduce_scatter", [whole], lambda: dist.reduce_scatter_tensor(one, whole))
    do("reduce_scatter", parts, lambda: dist.reduce_scatter(one, parts))
    do("all_to_all", [whole], lambda: dist.all_to_all_single(torch.empty_like(whole), whole))
    do("all_to_all", parts, lambda: dist.all_to_all(like(one), parts))
    do("gather", [one], lambda: dist.gather(one, None if rank else parts, 0))
    do("scatter", [one], lambda: dist.scatter(one, None if rank else parts, 0))
    do("barrier", [], dist.barrier)
    do("monitored_barrier", [], dist.monitored_barrier)
    if rank == 0:
        do("send", [half], lambda: dist.send(half, 1))
        do("send", [one], lambda: dist.isend(one, 1))
        do("recv", [longs], lambda: dist.recv(longs))
    elif rank == 1:
        do("recv", [half], lambda: dist.recv(half, 0))
        do("recv", [one], lambda: dist.irecv(one, 0))
        do("send", [longs], lambda: dist.send(longs, 0))
    if rank > 0 and size > 2:
        do("all_reduce", [one], lambda: dist.all_reduce(one, group=groups["upper"]))
    return done


def straggle(rank, _, late, times, seconds, group=None):
    """Returns when this rank entered each collective, and when it had left it."""
    spans = []
    for _ in range(times):
        if rank == late:
            time.sleep(seconds)
        tensor, start = torch.ones(8), time.monotonic_ns()
        dist.all_reduce(tensor, group=groups.get(group), async_op=True).wait()
        spans.append([start, time.monotonic_ns()])
    return spans


def skip(rank, size):
    if rank < size - 1:
        dist.all_reduce(torch.ones(8))  # skipped


def skip_and_sleep(rank, _):
    if rank:
        time.sleep(3600)  # asleep
    work = dist.all_gather([torch.ones(8), torch.ones(8)], torch.ones(8), async_op=True)
    work.wait()  # awaited


def skip_broadcast(rank, _):
    if not rank:
        dist.broadcast(torch.ones(8), 0)  # unheard


def skip_and_leave(rank, _, seconds):
    if rank:
        time.sleep(seconds)  # leaving
    else:
        with contextlib.suppress(RuntimeError):
            dist.all_reduce(torch.ones(8))  # abandoned
    os._exit(0)


def replicate(*_):
    models.append(torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(8, 8)))


def skip_backward(rank, _):
    if not rank:
        models[0](torch.ones(8)).sum().backward()  # gradients


def mismatch(rank, _):
    if rank:
        dist.broadcast(torch.ones(8), 0)  # next request
    else:
        dist.barrier()  # mismatched


def await_request(rank, _):
    if rank == 1:
        dist.broadcast_object_list([None], 0)
    elif rank == 2:
        dist.irecv(torch.ones(8), 0).wait()


def compute(rank, _):
    while rank:
        sum(range(100_000))
        time.sleep(0.002)
    dist.barrier()


def serve(rank, size, folder, orders, answers):
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    dist.init_process_group("gloo", f"file://{folder}/store", rank=rank, world_size=size)
    if size > 2:
        groups["upper"] = dist.new_group(list(range(1, size)))
    dist.barrier()
    print("null", file=answers, flush=True)
    while select.select([orders], [], []):  # idle
        name, *arguments = json.loads(orders.readline())
        print(json.dumps(globals()[name](rank, size, *arguments)), file=answers, flush=True)


def start(size, pipes):
    folder, pids = tempfile.mkdtemp(dir=sys.argv[1]), []
    for rank in range(size):
        orders, answers = os.pipe(), os.pipe()
        if not (pid := os.fork()):
            serve(rank, size, folder, os.fdopen(orders[0]), os.fdopen(answers[1], "w"))
        os.close(orders[0])
        os.close(answers[1])
        pipes[pid] = os.fdopen(orders[1], "w"), os.fdopen(answers[0])
        pids.append(pid)
    for pid in pids:
        json.loads(pipes[pid][1].readline())
    return pids


def main():
    pipes = {}
    for line in sys.stdin:
        command, subject, *rest = json.loads(line)
        answer = None
        if command == "start":
            answer = start(subject, pipes)
        elif command == "tell":
            for pid in subject:
                print(json.dumps(rest), file=pipes[pid][0], flush=True)
        elif command == "answers":
            answer = [json.loads(pipes[pid][1].readline()) for pid in subject]
        else:
            for pid in subject:
                os.kill(pid, signal.SIGKILL)
            for pid in subject:
                os.waitpid(pid, 0)
        print(json.dumps(answer), flush=True)


main()
