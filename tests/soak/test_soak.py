# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""A long capture of a busy server: tensortap stays the same size, and leaves nothing behind."""

import ctypes
import errno
import os
import re
import statistics
import time
from contextlib import suppress
from pathlib import Path

from harness import eventually, record
from procfs import patched_files, status_bytes
from runtimes import start_torch

SECONDS = float(os.environ.get("TENSORTAP_SOAK_SECONDS") or 20)
SAMPLES = 60
# An exited worker keeps a row, until there are this many (docs/reference/limits.md).
ROWS, ROW_BYTES = 1024, 40 << 10
SLACK_BYTES = 256 << 10
# The links of a few workers, which are open or waiting to be closed.
SLACK_DESCRIPTORS = 24

SYS_BPF = 321
GET_FD_BY_ID = {"prog": 13, "map": 14, "link": 30}


def bpf_objects(pid):
    """The kind and id of each that the process holds."""
    found = set()
    for path in Path(f"/proc/{pid}/fdinfo").iterdir():
        with suppress(FileNotFoundError):
            found.update(re.findall(r"^(prog|map|link)_id:\s+(\d+)", path.read_text(), re.M))
    return found


def exists(kind, number):
    libc = ctypes.CDLL(None, use_errno=True)
    attributes = (ctypes.c_uint32 * 3)(int(number))
    descriptor = libc.syscall(SYS_BPF, GET_FD_BY_ID[kind], attributes, ctypes.sizeof(attributes))
    if descriptor < 0:
        assert ctypes.get_errno() == errno.ENOENT
        return False
    os.close(descriptor)
    return True


def test_soak():
    memory, descriptors, workers, held = [], [], [], set()
    with start_torch(Path(__file__).with_name("server.py")) as server:
        server.expect("ready")
        with record("-p", server.pid) as recording:
            assert "libtorch_cpu.so" in patched_files(server.pid)
            assert all(exists(*found) for found in bpf_objects(recording.pid) if found[0] == "map")
            start = time.monotonic()
            for sample in range(1, SAMPLES + 1):
                time.sleep(max(0, start + SECONDS * sample / SAMPLES - time.monotonic()))
                workers.append(int(server.ask("")))
                memory.append(status_bytes(recording.pid, "RssAnon"))
                descriptors.append(len(os.listdir(f"/proc/{recording.pid}/fd")))
                held |= bpf_objects(recording.pid)
                recording.drain()
        assert not patched_files(server.pid)
        assert int(server.ask("")) >= workers[-1]
    assert {kind for kind, _ in held} == set(GET_FD_BY_ID)
    eventually(lambda: not any(exists(*found) for found in held), "all BPF objects are gone")

    # The first third is for warming up.
    early, late = slice(SAMPLES // 3, SAMPLES // 2), slice(-SAMPLES // 6, None)
    before, after = statistics.median(memory[early]), statistics.median(memory[late])
    rows = min(workers[-1] - workers[early.start], ROWS)
    print(f"{workers[-1]} workers, {len(held)} BPF objects, {recording.report['quality']}")
    print(f"memory {before / 1024:.0f} KiB, then {after / 1024:.0f} KiB")
    print(f"descriptors {min(descriptors[early])}, then {min(descriptors[late])}")
    assert after - before <= SLACK_BYTES + rows * ROW_BYTES
    assert min(descriptors[late]) <= min(descriptors[early]) + SLACK_DESCRIPTORS
    assert (
        sum(bool(row["summary"]["total_allocations"]) for row in recording.report["processes"]) > 1
    )
    assert recording.summary["alloc_free_balanced"]
    assert recording.summary["segment_alloc_free_balanced"]
