# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Builds the mocks: GPU drivers, against the real headers, and an allocator for Python to call."""

import os
import subprocess
from pathlib import Path

import pytest

from runtimes import runtime
from support import alloc_probe, free_probe, write_pack

HERE = Path(__file__).parent
CUDA_HOME = Path(os.environ.get("CUDA_HOME") or "/usr/local/cuda")


def cuda_flags():
    if not (CUDA_HOME / "include/cuda.h").exists():
        pytest.skip(f"the CUDA toolkit's headers are not in {CUDA_HOME}: set CUDA_HOME")
    return ["-isystem", CUDA_HOME / "include"]


def hip_flags():
    """conda-forge has HIP's library without its headers. Triton, a part of PyTorch, has them."""
    (folder,) = runtime("torch-current").glob("lib/*/site-packages/triton/backends/amd/include")
    return ["-D__HIP_PLATFORM_AMD__", "-isystem", folder]


def compile_c(output, *arguments):
    flags = ["-O2", "-Wall", "-Werror", "-Wno-deprecated-declarations", "-D_GNU_SOURCE", "-pthread"]
    subprocess.run(["cc", *flags, "-I", HERE / "cuda", "-o", output, *arguments], check=True)
    return output


def build_mock(library, source, flags):
    core = [HERE / "cuda/memory.c", HERE / "cuda/streams.c"]
    soname = f"-Wl,-soname,{library.name}"
    return compile_c(library, "-shared", "-fPIC", soname, *flags, source, *core)


def build_libcuda(folder):
    """Returns the path of the mock libcuda.so.1, built in `folder`."""
    return build_mock(folder / "libcuda.so.1", HERE / "cuda/libcuda.c", cuda_flags())


def build_libamdhip64(folder):
    return build_mock(folder / "libamdhip64.so.6", HERE / "hip/libamdhip64.c", hip_flags())


def build_workload(pack, library, flags):
    """Returns the path of a stripped program that runs scenarios on the mock `library`."""
    source, folder = HERE / pack / "workload.c", library.parent
    return compile_c(folder / "workload", "-s", *flags, source, library, f"-Wl,-rpath,{folder}")


def build_blocks(folder):
    """Returns the path of libblocks.so, built in `folder` beside its pack.json."""
    probes = alloc_probe("take_block"), free_probe("give_block")
    write_pack(folder / "pack.json", *probes, name="blocks", modules="libblocks.so")
    return compile_c(folder / "libblocks.so", "-shared", "-fPIC", "-O0", HERE / "python/blocks.c")
