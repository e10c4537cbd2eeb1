# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Fixtures of the kernel tests."""

import json
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from cgroups import Hierarchy
from harness import TENSORTAP, Target
from support import NOBODY, Driver


@pytest.fixture
def driver(workloads):
    """An idle process that has the runtime loaded."""
    with Driver(workloads.driver()) as started:
        yield started


@pytest.fixture
def pack(tmp_path):
    """pack(PROBE, ..., KEY=VALUE, ...) writes a pack for the runtime, and returns its path."""

    def write(*probes, **keys):
        path = tmp_path / "pack.json"
        contents = {"name": "myruntime", "modules": ["libmyrt.so*"], "probes": probes}
        path.write_text(json.dumps(contents | keys, indent=2))
        return path

    return write


@pytest.fixture
def hierarchy():
    if "TENSORTAP_GUEST" not in os.environ:
        pytest.skip("it enables controllers and calls the OOM killer: run 'sudo scripts/vm-test'")
    return Hierarchy()


@pytest.fixture
def open_folder():
    """A folder that every user can reach and write to, which pytest's own are not."""
    with tempfile.TemporaryDirectory(prefix="tensortap-") as name:
        folder = Path(name, "open")
        folder.mkdir()
        folder.chmod(0o777)
        folder.parent.chmod(0o711)
        yield folder


@pytest.fixture
def unprivileged():
    """Options that make a Target run without root."""
    return {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}


@pytest.fixture
def run_unprivileged(open_folder, unprivileged):
    """Runs tensortap without root, in `open_folder`, and gives its status, stdout and stderr."""
    copy = Path(shutil.copy(TENSORTAP, open_folder))
    copy.chmod(0o755)

    def run(*arguments):
        with Target([copy, *arguments], cwd=open_folder, **unprivileged) as tensortap:
            return tensortap.wait(), tensortap.stdout, tensortap.stderr

    return run
