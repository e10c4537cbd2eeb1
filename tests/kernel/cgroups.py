# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Cgroups with real limits, in whichever version a guest has its controllers."""

import tempfile
from pathlib import Path

CONTROLLERS = "+cpu +memory"


class Hierarchy:
    """The one that has the controllers. Cgroups are left behind, and go with the guest."""

    def __init__(self):
        mounts = [line.split() for line in Path("/proc/self/mounts").read_text().splitlines()]
        # "cgroup" sorts first, and is there only if it has taken the controllers.
        self.type, point = min((m[2], m[1]) for m in mounts if m[2].startswith("cgroup"))
        self.point, self.legacy = Path(point), self.type == "cgroup"

    def make(self, folder=None, limit=None):
        """Without a folder, a new cgroup at the top."""
        folder = folder or Path(tempfile.mkdtemp(dir=self.point))
        folder.mkdir(exist_ok=True)
        if not self.legacy:
            (folder.parent / "cgroup.subtree_control").write_text(CONTROLLERS)
        if limit:
            name = "memory.limit_in_bytes" if self.legacy else "memory.max"
            (folder / name).write_text(str(limit))
        return folder

    def set_quota(self, folder, microseconds):
        """In every 100 ms."""
        (folder / ("cpu.cfs_quota_us" if self.legacy else "cpu.max")).write_text(str(microseconds))

    def throttled_ns(self, folder):
        statistics = counters(folder / "cpu.stat")
        return statistics["throttled_time"] if self.legacy else statistics["throttled_usec"] * 1000

    def usage(self, folder):
        name = "memory.usage_in_bytes" if self.legacy else "memory.current"
        return int((folder / name).read_text())

    def anonymous_and_kernel(self, folder):
        cache = counters(folder / "memory.stat")["cache" if self.legacy else "file"]
        return self.usage(folder) - cache

    def oom_kills(self, folder):
        name = "memory.oom_control" if self.legacy else "memory.events"
        return counters(folder / name)["oom_kill"]


def counters(file):
    return {name: int(value) for name, value in map(str.split, file.read_text().splitlines())}


def move(target, folder):
    (folder / "cgroup.procs").write_text(str(target.pid))
