# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""What tensortap dump needs of a kernel and of its caller. The runtimes' tests have its stacks."""

import json
import os
import re
import sys
from pathlib import Path

import pytest

from harness import AS_NOBODY, Target, attempts, eventually, require_root, run
from procfs import PAUSE, system_call, threads

pytestmark = pytest.mark.quick

READ = 0
PROGRAM = """
import os, threading
def listen():
    os.read(0, 1)
def spin():
    while True: pass
threading.Thread(target=listen).start()
print(flush=True)
spin()
"""
# The stack of its thread is the first half of a shared mapping, in which a read allocates.
NEIGHBOUR = """
import ctypes, mmap, os
libc, attributes = ctypes.CDLL(None), ctypes.create_string_buffer(128)
shared = mmap.mmap(-1, 1 << 20)
libc.pthread_attr_init(attributes)
libc.pthread_attr_setstack(attributes, ctypes.byref(ctypes.c_char.from_buffer(shared)), 1 << 19)
libc.pthread_create(ctypes.byref(ctypes.c_ulong()), attributes, libc.pause, None)
print(flush=True)
os.read(0, 1)
"""


@pytest.fixture
def target():
    require_root()
    with Target([sys.executable, "-c", PROGRAM]) as started:
        started.read()
        (listener,) = set(threads(started.pid)) - {started.pid}
        eventually(lambda: system_call(listener) == READ, "the listener sleeps")
        yield started


def dump(target, **options):
    """The thread that spins, the one that listens, and the notes."""
    done = run("dump", "--json", "-", "-p", target.pid, **options)
    assert done.status == 0, done.stderr
    found = json.loads(done.stdout)
    return *sorted(found["threads"], key=lambda row: row["tid"] != target.pid), found["stack_notes"]


def shared_kib(pid):
    mappings = Path(f"/proc/{pid}/smaps").read_text()
    return int(re.search(r"/dev/zero.*?^Rss: *(\d+)", mappings, re.S | re.M)[1])


def python_functions(row):
    return [frame["function"] for frame in row["stack"] if frame["language"] == "python"]


@pytest.mark.core
def test_threads_on_and_off_a_cpu_have_their_frames(target):
    cpus = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(target.pid, cpus[:1])
    for _ in attempts("a dump finds the spinner on its CPU"):
        spinner, listener, notes = dump(
            target, preexec_fn=lambda: os.sched_setaffinity(0, cpus[-1:])
        )
        if spinner["state"] == "running":
            break
    assert python_functions(spinner) == ["spin", "<module>"] and spinner["holds_gil"]
    assert (listener["state"], listener["system_call"]) == ("blocked", "read")
    assert python_functions(listener)[0] == "listen" and listener["whole"]
    assert not notes


def test_memory_behind_a_stack_is_not_brought_in():
    require_root()
    with Target([sys.executable, "-c", NEIGHBOUR]) as target:
        target.read()
        (sleeper,) = set(threads(target.pid)) - {target.pid}
        eventually(lambda: system_call(sleeper) == PAUSE, "the thread sleeps")
        before = shared_kib(target.pid)
        assert dump(target)[1]["whole"]
        assert shared_kib(target.pid) == before


def test_without_an_iterator_it_says_what_is_missing(target):
    _, listener, notes = dump(target, env={"TENSORTAP_WITHOUT": "iterators"})
    assert listener["stack"]
    assert any("no Python frames" in note for note in notes)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ([], 2, "give -p PID, -n NAME or --cgroup PATH"),
        (["--", "true"], 2, "give a running process"),
        (["-p", 2**22 + 1], 1, "no such process"),
    ],
)
def test_wrong_targets(arguments, status, message):
    done = run("dump", *arguments)
    assert (done.status, done.stdout) == (status, "")
    assert message in done.stderr


def test_it_needs_root():
    require_root()
    with Target(["sleep", "1000"]) as target:
        done = run("dump", "-p", target.pid, **AS_NOBODY)
    assert done.status == 1 and "sudo" in done.stderr
