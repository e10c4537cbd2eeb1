# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""A capture ends on time, however far tensortap is behind its target.

The trace goes to a small pipe. While nobody reads that, tensortap stands still amid its backlog.
"""

import contextlib
import fcntl
import os
import select
import signal
import struct
import termios
import time

import pytest

from harness import attempts, eventually, suspended
from procfs import patched_files
from support import EXAMPLE_PACK, assert_exact, expected, trace

BACKLOG = 50_000
PIPE_SIZE = 16 << 10
DURATION = 2
# Seconds after the end, from which on the probes come out though a backlog is left.
IDLE_PROBES = 1


@pytest.fixture
def pipe(tmp_path):
    os.mkfifo(tmp_path / "trace")
    reader = os.open(tmp_path / "trace", os.O_RDONLY | os.O_NONBLOCK)
    yield reader
    os.close(reader)


def unread(pipe):
    return struct.unpack("i", fcntl.ioctl(pipe, termios.FIONREAD, bytes(4)))[0]


def read_some(pipe):
    """Returns False at the end."""
    return not select.select([pipe], [], [], 0.01)[0] or bool(os.read(pipe, PIPE_SIZE))


@contextlib.contextmanager
def amid_backlog(driver, pipe, duration=None):
    """The end of the capture is due, by its duration or else by SIGINT."""
    path = os.readlink(f"/proc/self/fd/{pipe}")
    options = ["-d", f"{duration}s"] if duration else []
    with trace(driver, EXAMPLE_PACK, "--ring-size", "32M", "-o", path, *options) as recording:
        with suspended(recording):
            os.read(pipe, unread(pipe))
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, PIPE_SIZE)
            driver.work("before", BACKLOG)
            if duration:
                time.sleep(duration)
            else:
                recording.signal(signal.SIGINT)
        eventually(
            lambda: unread(pipe) >= PIPE_SIZE // 2 or recording.process.poll() is not None,
            "tensortap is amid the backlog",
        )
        yield recording
        while read_some(pipe):
            pass


@pytest.mark.parametrize("duration", [None, DURATION], ids=["signal", "duration"])
def test_the_window_shuts_before_the_backlog_is_worked_off(driver, pipe, duration):
    for _ in attempts("tensortap has been stopped within its duration"):
        with amid_backlog(driver, pipe, duration) as recording:
            shut_by = time.monotonic_ns()
            driver.work("after", 10)
            driver.alloc(64)
        if recording.op_counts:
            break
    assert recording.op_counts == {"before": BACKLOG}
    assert_exact(recording, expected(BACKLOG, BACKLOG))
    assert recording.report["captures"][0]["end_ns"] < shut_by


def is_probed(driver, library):
    return any(name.startswith(library) for name in patched_files(driver.pid))


def test_the_probes_come_out_during_a_long_backlog(driver, pipe):
    # The linker's probe stays for as long as the capture is being worked off.
    for _ in attempts("the runtime's probes are out before the linker's"):
        with amid_backlog(driver, pipe) as recording:
            time.sleep(IDLE_PROBES)
            # Slowly, so that the kernel has the time to take them out.
            while is_probed(driver, "libmyrt") and read_some(pipe):
                time.sleep(0.1)
            early = is_probed(driver, "ld-") and unread(pipe)
        if early:
            break
    assert_exact(recording, expected(BACKLOG, BACKLOG))
