# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""PyTorch servers, sick and healthy. Each line names one, which runs in a child: the answer is its
pid. "stop" ends them all. So torch is imported only once."""

import asyncio
import ctypes
import io
import json
import multiprocessing.pool
import os
import queue
import re
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import torch

PR_SET_PDEATHSIG = 1


def network(width, depth):
    return torch.nn.Sequential(*(torch.nn.Linear(width, width) for _ in range(depth)))


torch.set_num_threads(1)
model, tiny = network(256, 8).requires_grad_(False), network(4, 8).requires_grad_(False)
batch, large_batch = torch.ones(32, 256), torch.ones(512, 256)
weights = io.BytesIO()
torch.save(model.state_dict(), weights)


def start(function, *arguments):
    threading.Thread(target=function, args=arguments).start()


def serve(inputs=batch, rest=0):
    while True:
        model(inputs)
        if rest:
            time.sleep(rest)


def gil_in_python():
    def tally():
        while True:
            len({number % 1009 for number in range(100_000)})  # tallies

    start(tally)
    start(serve)


def gil_in_native_code():
    def audit():
        while True:
            re.match("(a+)+b", "a" * 20)  # audits

    start(audit)
    start(serve, batch, 0.02)


def two_models():
    start(serve, large_batch)
    start(serve, large_batch)


def tiny_model():
    def serve_tiny(inputs=torch.ones(1, 4)):  # noqa: B008
        while True:
            tiny(inputs).tolist()

    start(serve_tiny)


def reloading():
    def build():
        fresh = network(256, 8)
        fresh.load_state_dict(torch.load(io.BytesIO(weights.getvalue())))
        return fresh

    def handle():
        while True:
            fresh = build()  # builds
            fresh(batch)

    start(handle)


def decoding():
    text = json.dumps([{"id": number} for number in range(50_000)])

    def handle():
        while True:
            json.loads(text)  # decodes
            model(batch)

    start(handle)


def run_loop(handler, clients, rest=0):
    async def client():
        while True:
            await asyncio.create_task(handler())
            await asyncio.sleep(rest)

    async def clients_together():
        await asyncio.gather(*(client() for _ in range(clients)))

    start(asyncio.run, clients_together())


def loop_sleeps():
    async def handler():
        time.sleep(0.08)  # naps
        model(batch)

    run_loop(handler, 1, 0.1)


def loop_computes():
    async def handler():
        model(torch.ones(16384, 256))  # on the loop

    run_loop(handler, 2)


def loop_at_full_load():
    async def handler():
        model(batch)

    run_loop(handler, 16)


def loop_with_executor():
    pool = ThreadPoolExecutor(1)

    async def handler():
        await asyncio.get_running_loop().run_in_executor(pool, model, large_batch)

    run_loop(handler, 4)


def forgotten_lock():
    lock = threading.Lock()

    def update():
        with lock:  # forgotten
            pass

    lock.acquire()
    start(update)
    start(serve, batch, 0.02)


def call_with_hook(hook):
    layer = torch.nn.Identity()
    layer.register_forward_pre_hook(hook)
    start(layer, batch)


def waiting_hook():
    def hook(*_):
        threading.Event().wait()  # never set

    call_with_hook(hook)


def patient():
    """Waits for input, inside the model or behind a lock."""
    lock, jobs = threading.Lock(), queue.Queue()

    def take_turns():
        with lock:
            jobs.get()

    def take_turns_to_read():
        with shared_lock:
            os.read(reader, 1)

    shared_lock, (reader, _) = multiprocessing.Lock(), os.pipe()
    fork(take_turns_to_read)
    fork(take_turns_to_read)
    start(take_turns)
    start(take_turns)
    call_with_hook(lambda *_: queue.Queue().get())
    # This is how torch.compile waits for its compiler. It ends when the pipe is closed.
    call_with_hook(lambda *_: subprocess.check_output(["cat"], stdin=reader))


def fork_after_openmp():
    def work():
        while True:
            torch.ones(1024, 1024).sum()  # in parallel

    torch.set_num_threads(2)
    torch.ones(1024, 1024).sum()
    fork(work)


def idle():
    pool, condition = ThreadPoolExecutor(2), threading.Condition()

    def await_condition():
        with condition:
            condition.wait()

    torch.set_num_threads(2)
    torch.ones(1024, 1024).sum()
    pool.submit(model, batch).result()
    workers = multiprocessing.pool.ThreadPool(2)
    # NumPy's own pool starts again after a fork, once it is used.
    batch.numpy() @ large_batch.numpy().T
    start(lambda keep=(pool, workers): threading.Event().wait())
    start(await_condition)
    start(threading.Semaphore(0).acquire)
    start(queue.Queue().get)
    start(queue.SimpleQueue().get)
    start(threading.main_thread().join)
    start(lambda: asyncio.run(asyncio.Event().wait()))


def fork(scenario):
    if pid := os.fork():
        return pid
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    scenario()
    return threading.Event().wait()


def launch(name):
    """Returns once the child has set itself up."""
    reader, writer = os.pipe()
    with open(reader, "rb") as pipe:
        pid = fork(lambda: (globals()[name](), os.write(writer, b"!")))
        os.close(writer)
        assert pipe.read(1)
    return pid


model(batch)
print("ready", flush=True)
children = []
while line := os.read(sys.stdin.fileno(), 100).decode().strip():
    if line != "stop":
        children.append(launch(line))
        print(children[-1], flush=True)
        continue
    while children:
        os.kill(children[-1], signal.SIGKILL)
        os.waitpid(children.pop(), 0)
    print("stopped", flush=True)
