# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""A server that waits in epoll beside pools of every kind. It may have a deadlock too."""

import ctypes
import os
import queue
import select
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

ctypes.CDLL(sys.argv[1])
libc = ctypes.CDLL(None)
nothing, _ = os.pipe()
both = threading.Barrier(2)


class Mutex:
    def __init__(self):
        self.memory = (ctypes.c_long * 8)()

    def __enter__(self):
        libc.pthread_mutex_lock(self.memory)

    def __exit__(self, *_):
        libc.pthread_mutex_unlock(self.memory)


def transfer(source, sink):
    with source:
        both.wait()
        with sink:
            pass


def take_turns(lock):
    with lock:
        os.read(nothing, 1)


def take_turns_at_mutex(mutex):
    libc.pthread_mutex_lock(mutex.memory)
    os.read(nothing, 1)


def consume(items):
    items.get()


def start(function, *arguments):
    threading.Thread(target=function, args=arguments).start()


pool, turn, mutex = ThreadPoolExecutor(2), threading.Lock(), Mutex()
list(pool.map(lambda _: both.wait(), range(2)))
for _ in range(3):
    start(take_turns, turn)
    start(take_turns_at_mutex, mutex)
    start(consume, queue.Queue())
    start(consume, queue.SimpleQueue())
    start(threading.Event().wait)
    start(threading.main_thread().join)
if kind := {"Lock": threading.Lock, "RLock": threading.RLock, "mutex": Mutex}.get(sys.argv[2]):
    left, right = kind(), kind()
    start(transfer, left, right)
    start(transfer, right, left)
print("ready", flush=True)
select.epoll().poll()
