# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The pinned runtimes, and the targets that run on them."""

import functools
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import CACHE, ROOT, JsonTarget

TORCH_WHEELS = ("torch-current", "torch-old")


@functools.cache
def runtime(name):
    """The folder of a pinned runtime, which the first call installs if need be."""
    if "TENSORTAP_GUEST" in os.environ:
        return CACHE / name
    if (ROOT / f"tests/runtimes/pins/{name}.conda").exists() and not shutil.which("micromamba"):
        pytest.skip(f"{name} comes from conda-forge, which needs micromamba")
    return Path(subprocess.check_output([ROOT / "scripts/runtime", name], text=True).strip())


def torch_environment(wheel):
    return {
        # The profiler does not follow an op into its worker threads, so there must be none.
        "OMP_NUM_THREADS": 1,
        "MKL_NUM_THREADS": 1,
        "CUDA_VISIBLE_DEVICES": "",
        "HF_HUB_OFFLINE": 1,
        "TORCHINDUCTOR_CACHE_DIR": CACHE / f"{wheel}-inductor",
        "TORCHINDUCTOR_COMPILE_THREADS": 1,
        # Without bytecode in the cache, every import of torch would compile it anew.
        "PYTHONDONTWRITEBYTECODE": "",
    }


def start_torch(*arguments, wheel="torch-current", env=None, **options):
    """Runs the Python of a wheel. `env` adds to its environment."""
    command = [runtime(wheel) / "bin/python", *arguments]
    return JsonTarget(command, env=torch_environment(wheel) | (env or {}), **options)


class Torch(JsonTarget):
    """A process that runs pytorch_workload.py on one wheel."""

    def __init__(self, wheel):
        script = Path(__file__).with_name("pytorch_workload.py")
        command = [runtime(wheel) / "bin/python", script, runtime("distilgpt2")]
        # The first torch.compile runs a C++ compiler several times.
        super().__init__(command, env=torch_environment(wheel), timeout=600)


def pocl_environment():
    """PoCL alone, whatever other OpenCL drivers the machine has."""
    return {"OCL_ICD_VENDORS": "/etc/OpenCL/vendors/pocl.icd", "POCL_CACHE_DIR": CACHE / "pocl"}


def slack_of_timing(nanoseconds, commands):
    """How far a device time may be from OpenCL's own: 5%, and 25 us a command for the probes."""
    return 0.05 * nanoseconds + 25_000 * commands
