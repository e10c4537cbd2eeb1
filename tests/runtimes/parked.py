# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""For tests on python/standing.py, whose threads are parked at known places."""

import json
from pathlib import Path

from harness import eventually, require_root
from mocks import compile_c
from procfs import FUTEX, system_call

SOURCES = Path(__file__).with_name("python")
STANDING = SOURCES / "standing.py"
CLOCK_NANOSLEEP, SELECT, PSELECT = 230, 23, 270


def build_relay(folder):
    require_root()
    return compile_c(folder / "librelay.so", "-shared", "-fPIC", SOURCES / "relay.c")


def python_frames(row):
    frames = (frame for frame in row["stack"] if frame["language"] == "python")
    return [[frame["function"], frame["file"], frame["line"]] for frame in frames]


def functions(row):
    return [frame["function"] for frame in row["stack"]]


def read_parked(target, end):
    """The role, the thread and the frames of each thread that is told of before the line `end`."""
    return [json.loads(line) for line in iter(target.read, end)]


def await_sleep(tids):
    """Twice in a row with no switch, as a wait for the GIL is a sleep too, but ends."""

    def switches():
        asleep = all(system_call(tid) in (FUTEX, CLOCK_NANOSLEEP, SELECT, PSELECT) for tid in tids)
        return asleep and [Path(f"/proc/{tid}/schedstat").read_text() for tid in tids]

    eventually(lambda: (before := switches()) and before == switches(), "the threads sleep")
    return switches
