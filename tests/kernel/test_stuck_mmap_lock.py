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

import pytest

from harness import Target, eventually, record, require_root, run

LIBC = ctypes.CDLL(None)
SYS_READ, SYS_PREAD, SYS_PROCESS_VM_READV, SYS_SECCOMP = 0, 17, 310, 317
RECEIVE, SEND, CONTINUE = 0xC0502100, 0xC0182101, 1
NAPPER = """
import time
print("ready", flush=True)
while True:
    time.sleep(0.3)
"""


class StuckLock(threading.Thread):
    """`install` is the preexec_fn of one tensortap. Its calls are held while `is_stuck` is set."""

    def __init__(self, pid):
        super().__init__(daemon=True)
        self.pid, self.is_stuck, self.held = pid, False, 0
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
            return re.fullmatch(rf"/proc/{self.pid}/(.*map.*|mem|cmdline|environ)", path)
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
                if self.is_stuck and self.takes_lock(caller, call, first):
                    self.held += 1
                else:
                    fcntl.ioctl(listener, SEND, struct.pack("QqiI", number, 0, 0, CONTINUE))
        os.close(listener)
        for end in self.ends:
            end.close()


@pytest.fixture
def lock():
    require_root()
    with Target([sys.executable, "-c", NAPPER]) as target:
        target.expect("ready")
        yield StuckLock(target.pid)


@pytest.mark.parametrize("options", [(), pytest.param(("--sample-only",), marks=pytest.mark.slow)])
def test_a_process_that_is_stuck_already_gets_its_totals_and_a_warning(lock, options):
    lock.is_stuck = True
    with record(*options, "-p", lock.pid, preexec_fn=lock.install) as recording:
        pass
    (row,) = recording.report["time"]
    assert row["tid"] == lock.pid and row["blocked_ns"]
    assert "the lock on a process's memory" in recording.stderr


def test_a_dump_lists_its_threads_and_says_why_they_have_no_stacks(lock):
    lock.is_stuck = True
    found = json.loads(run("dump", "--json", "-", "-p", lock.pid, preexec_fn=lock.install).stdout)
    assert [row["tid"] for row in found["threads"]] == [lock.pid]
    assert any("the lock on a process's memory" in note for note in found["stack_notes"])


@pytest.mark.slow
def test_a_read_that_never_returns_does_not_keep_tensortap_from_its_end(lock):
    with record("--sample-only", "-p", lock.pid, preexec_fn=lock.install) as recording:
        lock.is_stuck = True
        eventually(lambda: lock.held > 1, "the readers of stacks and of pages both wait")
    assert "the last samples and totals are missing" in recording.stderr
