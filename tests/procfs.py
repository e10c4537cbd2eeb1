# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""What /proc says of a process. A thread's id may be given for a pid."""

import os
import re
from mmap import PAGESIZE
from pathlib import Path

# System calls of x86-64.
READ, PAUSE, FUTEX = 0, 34, 202


def state(pid):
    """The letter that ps shows, such as S for sleeping and Z for exited."""
    return Path(f"/proc/{pid}/stat").read_text(errors="replace").rpartition(") ")[2][0]


def is_stopped(pid):
    return state(pid) in "Tt"


def system_call(pid):
    """The number of the one that it is blocked in, or None while it runs."""
    word = Path(f"/proc/{pid}/syscall").read_text().split()[0]
    return None if word == "running" else int(word)


def status_bytes(pid, field):
    """A size from its status file, such as VmRSS."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.search(rf"^{field}:\s*(\d+) kB", status, re.M)[1]) << 10


def threads(pid):
    return [int(name) for name in os.listdir(f"/proc/{pid}/task")]


def cpu_ns(pid):
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads)


def children(pid):
    """Those of this one thread, oldest first."""
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def only_child(pid):
    (child,) = children(pid)
    return child


def copied_pages(pid, start, end):
    """The pages of a mapping that are no longer the file's own. No other can differ from it."""
    with open(f"/proc/{pid}/pagemap", "rb") as pagemap:
        pagemap.seek(start // PAGESIZE * 8)
        entries = memoryview(pagemap.read((end - start) // PAGESIZE * 8)).cast("Q")
    # Bits 63, 62 and 61: present, swapped, of a file.
    return [
        start + index * PAGESIZE
        for index, entry in enumerate(entries)
        if entry >> 62 and not entry >> 61 & 1
    ]


def patched_files(pid):
    """The names of the files whose code differs, in this process, from what is on disk.

    A probe costs time only where its breakpoint is, so with none the process runs at full speed.
    """
    names = set()
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
            addresses, permissions, offset, _, _, *path = line.split(maxsplit=5)
            if "x" not in permissions or not path or not path[0].startswith("/"):
                continue
            start, end = (int(address, 16) for address in addresses.split("-"))
            with open(path[0], "rb") as file:
                for page in copied_pages(pid, start, end):
                    file.seek(int(offset, 16) + page - start)
                    original = file.read(PAGESIZE)
                    memory.seek(page)
                    if memory.read(len(original)) != original:
                        names.add(Path(path[0]).name)
    return names
