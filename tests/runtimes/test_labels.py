# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Labels of PyTorch and NVTX. The truth is torch.profiler's, or the workload's own clock."""

import json
import subprocess
from pathlib import Path

import pytest

from harness import Target, record, require_root
from perfetto import Timeline
from runtimes import TORCH_WHEELS, runtime, start_torch

pytestmark = pytest.mark.slow

HERE = Path(__file__).parent
NVTX_RANGES = ["push W \u20ac", "push Ex", "domain push", "(unknown)"]
NVTX_RANGES += ["start A", "start W", "start Ex", "domain start"]


@pytest.fixture(scope="module", params=TORCH_WHEELS)
def target(request):
    require_root()
    script = HERE / "labels_workload.py"
    with start_torch(script, runtime("distilgpt2"), wheel=request.param) as started:
        started.expect('"ready"')
        yield started


def column(recording, field):
    return {row["name"]: row[field] for row in recording.report["labels"]}


def test_labels_equal_the_profilers_with_it_and_without(target, tmp_path):
    with record("--ops", "none", "-p", target.pid) as beside:
        truth = json.loads(target.ask("profiled"))
    with record("-p", target.pid, "-o", tmp_path / "trace") as alone:
        target.ask("generate")
    counts = {name: count for name, (count, _) in truth.items()}
    assert counts == {"generate": 1, "mlp": 18} | {f"block {number}": 3 for number in range(6)}
    assert column(beside, "count") == column(alone, "count") == counts
    assert alone.report["domains"]["labels"]["status"] == "exact"
    # The two read their clocks microseconds apart, but a busy machine may preempt in between.
    times = column(beside, "total_ns")
    errors = sorted(abs(times[name] / ns - 1) for name, (_, ns) in truth.items())
    assert errors[len(errors) // 2] < 0.03

    timeline = Timeline.of(tmp_path / "trace")
    assert timeline.counts("label") == counts
    inside = [path.split(";") for path in timeline.paths("op") if "mlp" in path]
    assert inside and all(path[0] == "generate" for path in inside)


def test_tasks_threads_exceptions_nvtx_and_itt(target):
    with record("--ops", "none", "-p", target.pid) as recording:
        clocks = json.loads(target.ask("other_ways"))
    assert column(recording, "count") == dict.fromkeys([*clocks, "raises"], 1)
    assert set(column(recording, "unfinished").values()) == {0}
    for name, (least, most) in clocks.items():
        assert least <= column(recording, "total_ns")[name] <= most, name


def nvtx_flags(build):
    (old,) = runtime("torch-old").glob("lib/*/site-packages/nvidia/nvtx")
    (new,) = runtime("torch-current").glob("lib/*/site-packages/nvidia/cu*/include/nvtx3")
    if build.startswith("headers"):
        return [f"-I{new}", *build.split()[1:]]
    library = next((old if build == "libnvToolsExt" else new.parents[1]).glob(f"lib/{build}.so.1"))
    return [f"-I{old}/include", library, f"-Wl,-rpath,{library.parent}"]


@pytest.mark.parametrize(
    "build",
    ["headers -O0", "headers -O2 -fno-inline -fno-ipa-sra", "libnvToolsExt", "libnvtx3interop"],
)
def test_each_form_of_nvtx_in_a_program_without_a_runtime(build, tmp_path):
    program = tmp_path / "program"
    source = HERE / "cuda/nvtx_workload.c"
    subprocess.run(["gcc", source, *nvtx_flags(build), "-ldl", "-o", program], check=True)
    with Target([program]) as target:
        target.expect("ready")
        with record("-p", target.pid) as recording:
            target.ask("")
            target.ask("")
    assert column(recording, "count") == dict.fromkeys(NVTX_RANGES, 2) | {"push A": 4}
    assert column(recording, "timed") == column(recording, "count")
    assert set(column(recording, "unfinished").values()) == {0}
