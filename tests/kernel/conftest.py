# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Fixtures of the kernel tests."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

from cgroups import Hierarchy
from harness import AS_NOBODY, TENSORTAP, Target, require_root
from support import probe_pair


@pytest.fixture
def hierarchy():
    if "TENSORTAP_GUEST" not in os.environ:
        pytest.skip("it enables controllers and calls the OOM killer: run 'sudo scripts/vm-test'")
    return Hierarchy()


@pytest.fixture
def unprivileged():
    """Options that make a Target run without root."""
    return AS_NOBODY if os.geteuid() == 0 else {}


@pytest.fixture
def run_unprivileged(open_folder, unprivileged):
    """Runs tensortap without root, in `open_folder`, and gives its status, stdout and stderr."""
    copy = Path(shutil.copy(TENSORTAP, open_folder))
    copy.chmod(0o755)

    def run(*arguments):
        with Target([copy, *arguments], cwd=open_folder, **unprivileged) as tensortap:
            return tensortap.wait(), tensortap.stdout, tensortap.stderr

    return run


@pytest.fixture
def plugin_pack(pack):
    """A pack for all that workloads.plugin() has."""
    return pack(*probe_pair("tensor"))


@pytest.fixture
def cgroup():
    """A new cgroup, with `inner` below it and `outer` above."""
    require_root()
    mounts = [line.split() for line in Path("/proc/self/mounts").read_text().splitlines()]
    roots = [mount[1] for mount in mounts if mount[2] == "cgroup2" and os.access(mount[1], os.W_OK)]
    if not roots:
        pytest.skip("no cgroup2 is mounted for writing")
    outer = Path(tempfile.mkdtemp(prefix="tensortap-", dir=roots[0]))
    (outer / "traced/inner").mkdir(parents=True)
    yield outer / "traced"
    for folder in (outer / "traced/inner", outer / "traced", outer):
        if folder.exists():
            folder.rmdir()
