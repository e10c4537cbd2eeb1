# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Tells whether tensortap is idle. Workloads ask too, so it imports nothing of the harness."""

from pathlib import Path

LOOP_DESCRIPTORS = 6  # those of tt_loop_wait()


def is_idle(pid):
    """Whether tensortap waits for events, with every fork, exec and dlopen dealt with."""
    process = Path(f"/proc/{pid}")
    # It polls for a sandbox too, in the middle of a scan, but on fewer descriptors.
    count = (process / "syscall").read_text().split()[2:3]
    return count == [hex(LOOP_DESCRIPTORS)] and "poll" in (process / "wchan").read_text()
