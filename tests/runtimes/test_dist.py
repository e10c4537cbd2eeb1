# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The tarball of `make dist`, and as much of scripts/gpu-check as runs without a GPU."""

import json
import re
import runpy
import shutil
import subprocess
import sys

import pytest

from harness import ROOT, Target, require_root
from mocks import HERE, build_libcuda, cuda_flags
from runtimes import runtime, torch_environment

FIGURES = runpy.run_path(ROOT / "scripts/gpu/figures.py")


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    cuda_flags()
    folder = tmp_path_factory.mktemp("dist")
    tarball = folder / "elsewhere.tar.gz"
    subprocess.run(["make", "-C", ROOT, "dist", f"DIST={tarball}", "SANITIZE="], check=True)
    subprocess.run(["tar", "-C", folder, "-xzf", tarball], check=True)
    return folder / "elsewhere"


def test_it_needs_nothing_of_the_machine_but_the_c_library(unpacked):
    listing = subprocess.check_output(["ldd", unpacked / "bin/tensortap"], text=True)
    outside = {
        name for name, path in re.findall(r"(\S+) => (\S+)", listing) if str(unpacked) not in path
    }
    assert "libbpf" in listing and outside <= {"libc.so.6", "libm.so.6"}


def test_it_traces_from_another_folder_and_finds_its_collector(unpacked, tmp_path):
    require_root()
    build_libcuda(tmp_path)
    command = [unpacked / "bin/tensortap", "record", "--json", "report.json", "--device-timing"]
    command += ["--", "python3", HERE / "collector_workload.py"]
    env = {"LD_LIBRARY_PATH": tmp_path, "TENSORTAP_CUPTI": "absent"}
    with Target(command, cwd=tmp_path, env=env) as tensortap:
        tensortap.ask("start(), work(3)")
        tensortap.process.stdin.close()
        assert tensortap.wait() == 0
    report = json.loads((tmp_path / "report.json").read_text())
    assert "library was not found" in report["coverage"]["total_kernel_ns"]["reason"]
    figures = FIGURES["of_report"](report)
    expected = {"enqueues": 12, "syncs": 6, "h2d bytes": 3 * 4096, "segments allocated": 1}
    assert {name: figures[name] for name in expected} == expected


def test_gpu_check_says_when_there_is_no_gpu(unpacked, tmp_path):
    (tmp_path / "libcuda.so.1").touch()
    with Target([unpacked / "scripts/gpu-check"], env={"LD_LIBRARY_PATH": tmp_path}) as check:
        assert check.wait() == 2
    assert "no NVIDIA GPU" in check.stderr and "file too short" in check.stderr
    assert "LD_LIBRARY_PATH" in check.stderr


def test_gpu_check_needs_no_python_but_the_one_that_it_is_given(tmp_path):
    for tool in ("dirname", "realpath"):
        (tmp_path / tool).symlink_to(shutil.which(tool))
    ways = [([], 2), (["--python", sys.executable], 0), ([f"--python={sys.executable}"], 0)]
    for words, status in ways:
        with Target(
            [ROOT / "scripts/gpu-check", *words, "--help"], env={"PATH": tmp_path}
        ) as check:
            assert check.wait() == status
        assert "--python" in check.stdout + check.stderr


def rehearsal(unpacked, folder, **env):
    require_root()
    command = [unpacked / "scripts/gpu-check", "--rehearse", "--output", folder]
    command += ["--python", runtime("torch-current") / "bin/python"]
    return Target(command, env=torch_environment("torch-current") | {"TENSORTAP": ""} | env)


NOISY_PYTHON = """
import os, sys
os.write(1, b"a stray line\\n\\xff and half of another")
if sys.argv[0].endswith("workload.py") and any("_ALLOC_CONF" in name for name in os.environ):
    os._exit(9)
"""


def test_gpu_check_rehearses_among_stray_output_and_settings(unpacked, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(NOISY_PYTHON)
    settings = dict.fromkeys(["PYTORCH_ALLOC_CONF", "PYTORCH_CUDA_ALLOC_CONF"], "backend:native")
    with rehearsal(unpacked, tmp_path, PYTHONPATH=tmp_path, **settings) as check:
        assert check.wait() == 0, check.stdout + check.stderr
    assert "REHEARSAL" in check.stdout and "PASS" not in check.stdout
    assert json.loads((tmp_path / "eager.json").read_text())["summary"]["total_allocations"] > 0


@pytest.mark.slow
def test_gpu_check_keeps_the_other_rows_when_a_scene_fails(unpacked, tmp_path):
    """Folders stand where the checker and the workload want to write."""
    for name in ("known.txt", "eager.profile.json"):
        (tmp_path / name / "occupied").mkdir(parents=True)
    with rehearsal(unpacked, tmp_path) as check:
        assert check.wait() == 1
    assert re.search(r"^eager .* memory_stats", check.stdout, re.M)
    assert re.search(r"^graph .* torch.profiler", check.stdout, re.M)
    assert re.findall(r"^(\w+): Traceback", check.stdout, re.M) == ["known", "eager"]


def test_gpu_check_finds_cupti_in_any_toolkit_or_in_pytorch(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "scripts/gpu")
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    find_cupti = runpy.run_path(ROOT / "scripts/gpu/check.py")["find_cupti"]
    nvcc, python = tmp_path / "bin/nvcc", runtime("torch-current") / "bin/python"
    assert find_cupti(nvcc, python, 13).endswith("nvidia/cu13/lib/libcupti.so.13")
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/libcupti.so.12").touch()
    (tmp_path / "lib/libcupti.so.13").touch()
    for driver in (12, 13):
        assert find_cupti(nvcc, python, driver) == str(tmp_path / f"lib/libcupti.so.{driver}")


def test_a_profile_is_read_within_its_scene():
    events = [
        ("user_annotation", "scene", 100, 50),
        ("gpu_user_annotation", "scene", 0, 1),
        ("cuda_runtime", "cudaLaunchKernel", 101, 1),
        ("cuda_driver", "cuLaunchKernelEx", 102, 1),
        ("cuda_runtime", "cudaMemcpyAsync", 103, 1),
        ("cuda_runtime", "cudaStreamSynchronize", 104, 1),
        ("cuda_runtime", "cudaDeviceSynchronize", 151, 1),
        ("kernel", "gemm", 110, 2.5),
        ("gpu_memcpy", "Memcpy HtoD (Pinned -> Device)", 120, 4),
        ("gpu_memcpy", "Memcpy DtoD (Device -> Device)", 130, 8),
    ]
    keys = ("cat", "name", "ts", "dur")
    trace = [dict(zip(keys, event, strict=True), ph="X", args={"bytes": 64}) for event in events]
    assert FIGURES["of_profile"]({"traceEvents": trace}) == {
        "enqueues": 3,
        "syncs": 1,
        "kernels": 1,
        "kernel ns": 2500,
        "h2d copies": 1,
        "h2d bytes": 64,
        "copy ns": 4000,
    }


@pytest.mark.parametrize(
    ("figure", "expected", "traced", "agrees"),
    [
        ("kernels", 100, 100, True),
        ("kernels", 100, 101, False),
        ("kernels", 0, 0, False),
        ("arrows", 52, 50, True),
        ("arrows", 52, 53, False),
        ("arrows", 52, 32, False),
        ("kernel ns", 100, 109, True),
        ("kernel ns", 100, 89, False),
    ],
)
def test_the_verdict_on_a_figure(figure, expected, traced, agrees):
    assert FIGURES["Row"]("scene", figure, "source", expected, traced).agrees is agrees
