# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The walk of a Python stack passes the verifier, and works, on old kernels too."""

import sys

import pytest

from harness import Target, record

SCRIPT = """import ctypes
libc = ctypes.CDLL(None)
def take():
    libc.valloc(12345)
input("ready\\n")
take()
input("done\\n")
"""


@pytest.mark.quick
@pytest.mark.core
def test_block_has_the_line_that_took_it(pack):
    path = pack(
        {"symbol": "valloc", "event": "alloc", "tier": "request", "size": "arg0", "id": "ret"},
        {"symbol": "free", "event": "free", "tier": "request", "id": "arg0"},
        modules=["libc.so*"],
    )
    with Target([sys.executable, "-c", SCRIPT]) as target:
        target.expect("ready")
        with record("--stacks", "--pack", path, "-p", target.pid) as recording:
            assert target.ask("go") == "done"
    (row,) = [row for row in recording.report["live"] if row["bytes"] == 12345]
    frames = [frame for frame in row["stack"] if frame["language"] == "python"]
    assert [(frame["function"], frame["line"]) for frame in frames] == [
        ("take", 4),
        ("<module>", 6),
    ]
