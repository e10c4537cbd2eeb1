# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Workers that wait for ever, each in a process of its own: "idle" ones, or "hung" ones. It prints
their pids, by name."""

import ctypes
import json
import multiprocessing
import os
import queue
import signal
import sys
import threading

PR_SET_PDEATHSIG = 1
context = multiprocessing.get_context("fork")


def enter(lock):
    with lock:  # entered
        pass


def reenter(lock):
    with lock:  # reentered
        pass


def acquire(lock):
    lock.acquire()  # acquired


def await_condition(condition):
    with condition:
        condition.wait()


def taken(lock, times=1):
    for _ in range(times):
        lock.acquire()
    return lock


def filled(jobs):
    jobs.put(None)
    return jobs


def take_turns(lock, wait):
    lock.acquire()
    wait()


def idle_waits(module, queues):
    semaphore = module.Semaphore(0)
    return {
        "Semaphore": (enter, module.Semaphore(0)),
        "Semaphore.acquire": (acquire, module.Semaphore(0)),
        "BoundedSemaphore": (enter, taken(module.BoundedSemaphore(2), 2)),
        "Condition": (await_condition, module.Condition()),
        "Event": (module.Event().wait,),
        "Barrier": (module.Barrier(9).wait,),
        "Queue.get": (queues.Queue().get,),
        "Queue.put": (filled(queues.Queue(1)).put, None),
        "SimpleQueue.get": (queues.SimpleQueue().get,),
        "turns at a Semaphore": (take_turns, module.Lock(), semaphore.acquire),
    }


def work(function, *arguments):
    """Two threads wait alike."""
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    threading.Thread(target=function, args=arguments).start()
    function(*arguments)


def fork(*wait):
    worker = context.Process(target=work, args=wait, daemon=True)
    worker.start()
    return worker.pid


pipe = os.pipe()
turns = take_turns, context.Lock(), lambda: os.read(pipe[0], 1)
idle = {
    **{f"threading {name}": wait for name, wait in idle_waits(threading, queue).items()},
    **{f"shared {name}": wait for name, wait in idle_waits(context, context).items()},
    "shared JoinableQueue.join": (filled(context.JoinableQueue()).join,),
    "first in turn": turns,
    "second in turn": turns,
}
hung = {
    "entered": (enter, taken(context.Lock())),
    "reentered": (reenter, taken(context.RLock())),
    "acquired": (acquire, taken(context.Lock())),
}
waits = hung if sys.argv[1] == "hung" else idle
print(json.dumps({name: fork(*wait) for name, wait in waits.items()}), flush=True)
os.read(0, 1)
