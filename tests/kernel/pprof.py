# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Go's own pprof."""

import shutil
import subprocess

import pytest


def pprof(profile, *options):
    if not shutil.which("go"):
        pytest.skip("needs Go: run scripts/install-deps test")
    command = ["go", "tool", "pprof", "-symbolize=none", *options, profile]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return done.stdout + done.stderr
