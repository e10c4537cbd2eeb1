# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Containers made by hand, out of namespaces that end with the test."""

import contextlib
import json
import os
import shutil
import signal
import struct
import tempfile
from pathlib import Path

import pytest

from harness import TENSORTAP, TRACING, Recording, Target, check_report, require_root
from procfs import only_child
from support import EXAMPLE_PACK, Driver

OWN_PIDS = ["unshare", "--pid", "--fork", "--kill-child"]
CONTAINER = [*OWN_PIDS, "--mount-proc"]


class Contained(Driver):
    """A driver that is the first process of a pid namespace. `pid` is as seen from outside."""

    def __init__(self, command, **options):
        require_root()
        Target.__init__(self, command, **options)
        try:
            assert self.call("getpid") == 1
            self.pid = only_child(self.pid)
        except BaseException:
            self.close()
            raise

    def path(self, inner):
        """Where a file of the container is found from outside."""
        return Path(f"/proc/{self.pid}/root{inner}")

    @property
    def entrance(self):
        """Runs the words that follow in its namespaces."""
        return ["nsenter", "--target", self.pid, "--pid", "--mount"]


def on_overlay(workloads, folder, *unshare_options):
    """A contained driver, and its runtime's path, at which the host has another build."""
    if "overlay" not in Path("/proc/filesystems").read_text():
        pytest.skip("this kernel has no overlayfs")
    lower, changes, merged = (folder / name for name in ("lower", "changes", "my libraries"))
    for each in (lower, changes, merged):
        each.mkdir()
    shutil.copy(workloads.library(), lower)
    shutil.copy(workloads.library("gcc-O0"), merged)
    script = """
        mount -t tmpfs none changes && mkdir changes/upper changes/work &&
        mount -t overlay none -o lowerdir=lower,upperdir=changes/upper,workdir=changes/work "$1" &&
        LD_LIBRARY_PATH="$1" exec "$0"
    """
    command = [*CONTAINER, *unshare_options, "sh", "-c", script, workloads.driver(), merged]
    return Contained(command, cwd=folder), merged / "libmyrt.so"


def run_within(prefix, *arguments, **options):
    """Runs tensortap to its end, behind the words of `prefix`."""
    require_root()
    # LeakSanitizer needs a sound /proc and ptrace, which some prefixes take away.
    env = {"LSAN_OPTIONS": "detect_leaks=0"}
    with Target([*prefix, TENSORTAP, *arguments], env=env, **options) as tensortap:
        tensortap.status = tensortap.wait()
    return tensortap


class RecordingWithin(Recording):
    def __init__(self, prefix, *arguments):
        Target.__init__(self, [*prefix, TENSORTAP, *arguments])


@contextlib.contextmanager
def record_within(prefix, *arguments):
    """As record(), behind words that fork. The recording's `pid` is that of tensortap itself."""
    require_root()
    with tempfile.TemporaryDirectory(prefix="tensortap-") as folder:
        path = Path(folder, "report.json")
        words = ["record", "--json", path, "--pack", EXAMPLE_PACK, *arguments]
        with RecordingWithin(prefix, *words) as recording:
            recording.await_stderr(TRACING)
            recording.pid = only_child(recording.pid)
            yield recording
            if recording.status is None:
                os.kill(recording.pid, signal.SIGINT)
            assert recording.wait() == 0, recording.stderr
        recording.report = json.loads(path.read_text())
    print(recording.stderr, recording.text, sep="\n")
    check_report(recording.report)


def confine(driver):
    """From now on, any system call but read and write kills the driver."""
    load, jump_if_equal, answer = 0x20, 0x15, 0x06
    kill_process, allow = 0x80000000, 0x7FFF0000
    set_no_new_privileges, set_seccomp, filter_mode = 38, 22, 2
    program = [
        (load, 0, 0, 0),
        (jump_if_equal, 2, 0, 0),
        (jump_if_equal, 1, 0, 1),
        (answer, 0, 0, kill_process),
        (answer, 0, 0, allow),
    ]
    words = [int.from_bytes(struct.pack("<HBBI", *step), "little") for step in program]
    cells = int(driver.ask("cells"))
    driver.ask(" ".join(map(str, ["cells", len(program), cells + 16, *words])))
    assert driver.call("prctl", set_no_new_privileges, 1) == 0
    assert driver.call("prctl", set_seccomp, filter_mode, cells) == 0
