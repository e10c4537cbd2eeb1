# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""A target whose mmap lock is never released. A real one would hang ps, and every attach of a probe
on the host. So a seccomp filter on tensortap holds each of its calls that would take that lock."""

import contextlib
import ctypes
import fcntl
import json
import os
import re
import select
import socket
import struct
import sys
import threading
from pathlib import Path

import pytest

from harness import Target, eventually, record, require_root, run

LIBC = ctypes.CDLL(None)
SYS_READ, SYS_PREAD, SYS_PROCESS_VM_READV, SYS_SECCOMP = 0, 17, 310, 317
RECEIVE, SEND, CONTINUE = 0xC0502100, 0xC0182101, 1
ALL_FILES = ".*map.*|mem|cmdline|environ"
# At each line, it maps code, so that its mappings are read again.
MAPPER = """
import mmap, sys
print("ready", flush=True)
kept = [mmap.mmap(-1, 4096, prot=mmap.PROT_READ | mmap.PROT_EXEC) for _ in sys.stdin]
"""


class StuckLock(threading.Thread):
    """`install` is the preexec_fn of one tensortap. Its reads of `files` are held for ever."""

    def __init__(self, target):
        super().__init__(daemon=True)
        self.target, self.pid, self.files, self.held = target, target.pid, None, set()
        self.ends = socket.socketpair()
        self.start()

    def install(self):
        load, jump_if_equal, answer = 0x20, 0x15, 0x06
        notify, allow, set_filter, new_listener = 0x7FC00000, 0x7FFF0000, 1, 8
        steps = [
            (load, 0, 0, 0),
            (jump_if_equal, 3, 0, SYS_READ),
            (jump_if_equal, 2, 0, SYS_PREAD),
            (jump_if_equal, 1, 0, SYS_PROCESS_VM_READV),
            (answer, 0, 0, allow),
            (answer, 0, 0, notify),
        ]
        code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
        program = struct.pack("HP", len(steps), ctypes.addressof(code))
        listener = LIBC.syscall(SYS_SECCOMP, set_filter, new_listener, program)
        socket.send_fds(self.ends[0], [b"!"], [listener])

    def takes_lock(self, caller, call, first):
        if call == SYS_PROCESS_VM_READV:
            return first == self.pid
        with contextlib.suppress(OSError):
            path = os.readlink(f"/proc/{caller}/fd/{first}")
            return re.fullmatch(rf"/proc/{self.pid}/({self.files})", path)
        return False

    def run(self):
        (listener,) = socket.recv_fds(self.ends[1], 1, 1)[1]
        events = select.poll()
        events.register(listener)
        while not events.poll()[0][1] & select.POLLHUP:
            notice = bytearray(80)
            # The caller may have gone meanwhile.
            with contextlib.suppress(FileNotFoundError):
                fcntl.ioctl(listener, RECEIVE, notice)
                number, caller, call, first = struct.unpack_from("QI4xi12xQ", notice)
                if self.files and self.takes_lock(caller, call, first):
                    self.held.add(Path(f"/proc/{caller}/comm").read_text().strip())
                else:
                    fcntl.ioctl(listener, SEND, struct.pack("QqiI", number, 0, 0, CONTINUE))
        os.close(listener)
        for end in self.ends:
            end.close()


@pytest.fixture
def lock():
    require_root()
    with Target([sys.executable, "-c", MAPPER]) as target:
        target.expect("ready")
        yield StuckLock(target)


@pytest.mark.parametrize(
    "options",
    [(), *(pytest.param([flag], marks=pytest.mark.slow) for flag in ("--sample-only", "--heap"))],
)
def test_a_process_that_is_stuck_already_gets_its_totals_and_a_warning(lock, options):
    lock.files = ALL_FILES
    with record(*options, "-p", lock.pid, preexec_fn=lock.install) as recording:
        pass
    (row,) = recording.report["time"]
    assert row["tid"] == lock.pid and row["blocked_ns"]
    assert "the lock on a process's memory" in recording.stderr


def test_its_memory_is_not_shown_as_empty_and_that_of_others_is_read(lock):
    lock.files = ALL_FILES
    with Target([sys.executable, "-c", MAPPER]) as other:
        other.expect("ready")
        pids = f"{lock.pid},{other.pid}"
        with record("--sample-only", "-p", pids, preexec_fn=lock.install) as recording:
            pass
    domain = recording.report["domains"]["resident"]
    assert {row["pid"] for row in recording.report["resident"]} == {other.pid}
    assert domain["status"] == "partial" and "mmap lock" in domain["reason"]
    assert {row["pid"] for row in recording.report["ledger"]} == {lock.pid, other.pid}


def test_a_dump_lists_its_threads_and_says_why_they_have_no_stacks(lock):
    lock.files = ALL_FILES
    found = json.loads(run("dump", "--json", "-", "-p", lock.pid, preexec_fn=lock.install).stdout)
    assert [row["tid"] for row in found["threads"]] == [lock.pid]
    assert any("the lock on a process's memory" in note for note in found["stack_notes"])


def record_while_it_sticks(lock, files):
    with record("--sample-only", "-p", lock.pid, preexec_fn=lock.install) as recording:
        lock.files = files
        lock.target.send("map")
        eventually(lambda: "sample-reader" in lock.held, "the reader of samples waits")
    return recording


def test_a_lock_that_sticks_in_the_window_takes_no_time_out_of_the_report(lock):
    recording = record_while_it_sticks(lock, ALL_FILES)
    (row,) = recording.report["time"]
    span = recording.report["sampling"]["span_ns"]
    assert row["end_ns"] - row["start_ns"] == pytest.approx(span, abs=100e6)
    assert "the lock on a process's memory" in recording.stderr


@pytest.mark.slow
def test_a_lock_that_sticks_just_after_it_was_tried_does_not_keep_tensortap_from_its_end(lock):
    recording = record_while_it_sticks(lock, "maps")
    assert "the last samples and totals are missing" in recording.stderr
