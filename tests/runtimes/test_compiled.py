# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Compiled PyTorch. The truth is the count of the workload's backend, and how it was built."""

import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from harness import (
    TRACING,
    JsonTarget,
    Target,
    Tensortap,
    attempts,
    eventually,
    record,
    replay,
    require_root,
    run,
)
from idle import is_idle
from procfs import patched_files
from runtimes import runtime, torch_environment

WORKLOAD = Path(__file__).with_name("compiled_workload.py")
slow = pytest.mark.slow


@pytest.fixture(scope="module", params=["torch-current", pytest.param("torch-old", marks=slow)])
def target(request):
    require_root()
    command = [runtime(request.param) / "bin/python", WORKLOAD]
    with JsonTarget(command, env=torch_environment(request.param), timeout=600) as target:
        # The first compilation imports much.
        target.call("serve", "dynamic", 1)
        yield target


def trace(target, *command, options=()):
    with record(*options, "-p", target.pid) as recording:
        recording.truth = target.call(*command)
    assert recording.report["quality"]["lost_events"] == 0
    return recording


def timed(report):
    return [row for row in report["compilations"] if not row["sampled"]]


def requests(count):
    return {"aten::mm": count, "aten::tanh": count}


def lines(stack):
    source = WORKLOAD.read_text().splitlines()
    return [source[frame["line"] - 1] for frame in stack if frame["file"] == str(WORKLOAD)]


@pytest.mark.parametrize(
    ("kind", "function"),
    [
        ("shape", "project"),
        pytest.param("scalar", "project_by_turn", marks=slow),
        pytest.param("anew", "project", marks=slow),
    ],
)
def test_compiling_for_each_request_is_found(target, kind, function, tmp_path):
    path = tmp_path / "trace.ttap"
    # A pause of a second before the end of the window would make it a warm-up.
    for _ in attempts("the window ends soon after the last request"):
        with record("-o", path, "-p", target.pid) as recording:
            recording.truth = target.call("serve", kind, 12)
        if recording.report["captures"][0]["end_ns"] < recording.truth["end"] + 500_000_000:
            break
    [row] = timed(recording.report)
    assert (row["function"], row["count"], row["cut"]) == (function, recording.truth["graphs"], 0)
    assert recording.truth["graphs"] == 12
    assert recording.truth["ns"] / 2 < row["total_ns"] < recording.truth["ns"]
    assert recording.op_counts == requests(12)
    assert recording.coverage("total_op_self_ns") == "exact"
    assert "compilation" in {stall["cause"] for stall in recording.report["stalls"]}

    [finding] = recording.findings
    assert finding["kind"] == "recompilation"
    assert f"{function} again and again" in finding["message"]
    assert "12 times" in finding["message"]
    assert "TORCH_LOGS=recompiles" in finding["advice"]
    assert f"culprit: {kind}" in lines(finding["stack"])[0]
    assert "% compiling" in recording.text

    assert replay(path)["compilations"] == recording.report["compilations"]
    timeline = tmp_path / "timeline.json"
    rule = f"compilations[{function}].count>11"
    done = run("report", path, "--timeline", timeline, "--fail-on", rule)
    assert done.status == 3, done.stderr
    events = json.loads(timeline.read_text())["traceEvents"]
    assert sum(event.get("cat") == "compile" for event in events) == 12


@pytest.mark.parametrize(
    ("kind", "graphs"), [pytest.param("dynamic", 2, marks=slow), ("buckets", 5), ("parts", 4)]
)
def test_a_warm_up_is_no_finding(target, kind, graphs):
    recording = trace(target, "serve", kind, 150)
    assert recording.truth["graphs"] == graphs
    assert sum(row["count"] for row in timed(recording.report)) == graphs
    assert "without_tensors" not in {row["function"] for row in timed(recording.report)}
    assert recording.op_counts == requests(150)
    assert recording.findings == []


@slow
def test_ops_count_after_the_compiler_has_given_up(target):
    recording = trace(target, "serve", "shape", 100, 8)
    [row] = timed(recording.report)
    assert (row["count"], row["failed"]) == (8, 1)
    assert recording.op_counts == requests(100)
    assert [finding["kind"] for finding in recording.findings] == ["recompilation"]


@slow
def test_ops_count_after_a_compilation_has_raised(target):
    recording = trace(target, "fail")
    assert recording.op_counts == requests(1)
    assert sum(row["count"] for row in recording.report["compilations"]) == 0


def test_compilations_at_the_edges_of_the_window(target):
    target.call("begin_compiling")
    with record("-p", target.pid) as recording:
        target.call("finish_compiling")
        target.call("begin_compiling")
        time.sleep(0.1)
    target.call("finish_compiling")
    rows = {row["function"]: row for row in timed(recording.report)}
    assert {name: (row["count"], row["cut"]) for name, row in rows.items()} == {
        "": (0, 1),
        "project": (0, 1),
    }
    assert rows["project"]["total_ns"] >= 100_000_000
    # The backend of the first one copies the state of the random generator, which is real.
    assert (
        recording.op_counts.items() - {("aten::clone", 1), ("aten::copy_", 1)}
        == requests(1).items()
    )
    assert recording.findings == []


@slow
@pytest.mark.parametrize("options", [[], ["--sample-only"]])
def test_a_window_inside_one_compilation(target, options):
    target.call("begin_compiling")
    with record(*options, "-p", target.pid) as recording:
        time.sleep(2)
    target.call("finish_compiling")
    [row] = recording.report["compilations"]
    assert row["sampled"]
    assert row["total_ns"] > 1_000_000_000
    assert "compile" in {spot["use"] for spot in recording.report["hotspots"]}
    assert recording.findings == []


def test_an_export_runs_no_ops_and_no_layers(target):
    target.call("export")
    recording = trace(target, "export")
    traced = {"aten::linear", "aten::addmm", "aten::dropout", "aten::silu"}
    assert traced & recording.op_counts.keys() == set()
    assert recording.op_counts.items() >= requests(1).items()
    assert (recording.report["layers"], recording.report["steps"]) == ([], [])


@slow
@pytest.mark.parametrize("minor", [10, 12, 13, 14, 15])
def test_functions_have_their_names_on_other_pythons(minor):
    wheel = f"torch-on-3{minor}"
    env = {**torch_environment(wheel), "LD_LIBRARY_PATH": runtime("openssl") / "lib"}
    with JsonTarget([runtime(wheel) / "bin/python", WORKLOAD], env=env, timeout=600) as target:
        target.call("serve", "dynamic", 1)
        recording = trace(target, "serve", "parts", 3)
        # The wheel for Python 3.10 is of a third version, which gives up by another function.
        limited = trace(target, "serve", "shape", 30, 8)
    counts = {row["function"].split("_at_")[0]: row["count"] for row in timed(recording.report)}
    assert counts == {"broken_up": 2, "torch_dynamo_resume_in_broken_up": 2}
    assert recording.truth["graphs"] == 4
    assert recording.op_counts == requests(3)
    [row] = timed(limited.report)
    assert (row["function"], row["count"], row["cut"]) == ("project", 8, 0)
    assert limited.op_counts == requests(30)
    assert [finding["kind"] for finding in limited.findings] == ["recompilation"]


@slow
def test_diff_names_the_function_that_is_compiled_more(target, tmp_path):
    paths = [tmp_path / name for name in ("before.ttap", "after.ttap")]
    for path, kind in zip(paths, ("dynamic", "shape"), strict=True):
        trace(target, "serve", kind, 12, options=["-o", path])
    done = run("diff", *paths, "--json", "-")
    [row] = [row for row in json.loads(done.stdout)["compilations"] if row["name"]]
    count = row["count"]["total"]
    assert (row["name"], count["before"], count["after"]) == ("project", 2, 12)
    done = run("diff", *paths, "--fail-on", "compilations[project].count>+100%")
    assert done.status == 3, done.stderr
    assert "project" in done.stdout.partition("Compiling, by change")[2]


@slow
@pytest.mark.parametrize(("how", "each"), [("mode", 2), ("subclass", 3)])
def test_an_op_that_python_dispatches_again_counts_as_in_the_profiler(target, how, each):
    target.call("redispatch", how)
    truth = target.call("profile", "run", 3)
    counts = trace(target, "run", 3).op_counts
    assert counts == {name: truth[name] for name in counts} == requests(3 * each)


@slow
def test_a_graphs_first_run_counts_as_in_the_profiler(target):
    checks = target.call("check_aliasing")
    truth = target.call("profile", "run", 2)
    target.call("check_aliasing")
    counts = trace(target, "run", 2).op_counts
    assert counts == {name: truth[name] for name in counts} == requests(2 + checks)


@slow
def test_torchscript_is_timed_and_keeps_its_ops(target):
    def counts(recording):
        assert recording.findings == []
        return {row["function"]: row["count"] for row in timed(recording.report)}

    # So many compilations of one Python function would be a finding.
    tracing = trace(target, "script", "trace", 40)
    assert counts(tracing) == {"torch.jit.trace": 40}
    assert "aten::addmm" not in tracing.op_counts
    warming = trace(target, "run", 5)
    assert counts(warming) == {"TorchScript": 40}
    serving = trace(target, "run", 5)
    assert counts(serving) == {}
    truth = target.call("profile", "run", 5)
    assert warming.op_counts == serving.op_counts == {op: truth[op] for op in serving.op_counts}
    assert serving.op_counts["aten::addmm"] == serving.op_counts["aten::tanh"] == 200


def kernels(recording):
    return [count for name, count in recording.op_counts.items() if name.startswith("cpp_fused")]


@slow
@pytest.mark.parametrize("options", [{}, {"cpp_wrapper": True}], ids=["python", "cpp_wrapper"])
def test_inductors_kernels_are_ops(target, options):
    target.call("build", options)
    recording = trace(target, "run", 7)
    assert kernels(recording) == [7]
    assert recording.op_counts["aten::addmm"] == 14
    assert recording.coverage("total_op_self_ns") == "exact"


@slow
def test_kernels_from_templates_are_ops(target):
    options = {"freezing": True, "max_autotune": True, "max_autotune_gemm_backends": "CPP"}
    target.call("build", options)
    recording = trace(target, "run", 7)
    assert sum(kernels(recording)) == sum(recording.op_counts.values()) == 14
    assert recording.coverage("total_op_self_ns") == "exact"


@slow
@pytest.mark.parametrize("cpp_wrapper", [False, True])
def test_ops_with_frozen_weights_count_or_are_missed_aloud(target, cpp_wrapper):
    target.call("build_frozen", cpp_wrapper)
    recording = trace(target, "run", 7)
    counts, coverage = recording.op_counts, recording.report["coverage"]["total_op_self_ns"]
    has_no_shims = cpp_wrapper and "torch-old" in target.command[0]
    assert ("without a shim" in coverage.get("reason", "")) == has_no_shims
    if has_no_shims:
        assert coverage["status"] == "partial"
        return
    assert counts["mkldnn::_convolution_pointwise"] == 7
    assert counts["mkldnn::_convolution_transpose_pointwise"] == 7
    assert counts["mkl::_mkl_linear"] == 7


@slow
def test_a_kernel_that_is_loaded_after_the_attach(target):
    with record("-p", target.pid) as recording:
        target.call("build", {"cpp.simdlen": 1})
        eventually(lambda: is_idle(recording.pid), "tensortap has probed the kernel")
        target.call("run", 7)
    # The first call may have come before the probes.
    assert kernels(recording) in ([7], [8])


@slow
@pytest.mark.parametrize("strip", [False, True])
def test_an_aotinductor_run_is_a_step_with_ops(target, strip, tmp_path):
    target.call("build_ahead", str(tmp_path / "model.so") if strip else None, strip)
    recording = trace(target, "run", 7, options=["--shapes"])
    assert kernels(recording) == [7]
    [product] = [row for row in recording.report["shapes"] if row["op"] == "aten::addmm"]
    assert [each["sizes"] for each in product["inputs"]] == [[128], [64, 64], [64, 128], [64, 128]]
    assert recording.op_counts["aten::addmm"] == 7
    assert [row["count"] for row in recording.report["steps"]] == [7]
    assert recording.coverage("total_op_self_ns") == "exact"


@slow
def test_an_aotinductor_model_in_a_host_without_python(target, tmp_path):
    torch, abi = target.call("installation")
    host, source = tmp_path / "host", WORKLOAD.with_name("aoti_host.cpp")
    build = ["c++", "-std=c++20", f"-D_GLIBCXX_USE_CXX11_ABI={abi}", f"-I{torch}/include"]
    libraries = [f"-L{torch}/lib", "-ltorch_cpu", "-lc10"]
    subprocess.run([*build, source, "-o", host, *libraries], check=True)
    env = {"OMP_NUM_THREADS": 1, "LD_LIBRARY_PATH": f"{torch}/lib"}
    with Target([host, target.call("build_ahead")], env=env) as server:
        server.ask("1")
        with record("-p", server.pid) as recording:
            server.ask("7")
    assert kernels(recording) == [7]
    assert recording.op_counts["aten::addmm"] == 7
    assert [row["count"] for row in recording.report["steps"]] == [7]
    assert recording.coverage("total_op_self_ns") == "exact"


@slow
def test_op_time_is_partial_where_no_kernel_is_seen(target, tmp_path):
    target.call("build_ahead", str(tmp_path / "libranker.so"))
    coverage = trace(target, "run", 7).report["coverage"]["total_op_self_ns"]
    assert coverage["status"] == "partial"
    assert "AOTInductor" in coverage["reason"]


MANY = """
import ctypes, shutil, sys
c10, kernel, folder, count = sys.argv[1:]
ctypes.CDLL(c10)
paths = [shutil.copy(kernel, f"{folder}/{number:08}{'a' * 44}.so") for number in range(int(count))]
libraries = [ctypes.CDLL(path) for path in paths]
for _ in sys.stdin:
    print(sum(library.kernel() for library in libraries), flush=True)
"""


def start_many(count, folder):
    """Each library stands in for a kernel's, beside the one that makes the process PyTorch's."""
    [c10] = runtime("torch-current").glob("lib/*/site-packages/torch/lib/libc10.so")
    kernel = folder / "kernel.so"
    source = "int one = 1; int kernel(void) { return one; }"
    build = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", kernel]
    subprocess.run(build, input=source, text=True, check=True)
    return Target([sys.executable, "-c", MANY, c10, kernel, folder, str(count)])


@slow
@pytest.mark.parametrize(("without", "count", "probed"), [("", 300, 300), ("uprobe_multi", 70, 64)])
def test_hundreds_of_libraries(without, count, probed, tmp_path):
    with start_many(count, tmp_path) as target:
        target.ask("run")
        with record("-p", target.pid, env={"TENSORTAP_WITHOUT": without}) as recording:
            assert int(target.ask("run")) == count
    assert kernels(recording) == [1] * probed
    assert recording.coverage("total_op_self_ns") == ("exact" if probed == count else "partial")


@slow
@pytest.mark.parametrize(("without", "count"), [("", 100), ("uprobe_multi", 16)])
def test_a_kill_during_the_detach_leaves_no_breakpoints(without, count, tmp_path):
    require_root()
    env = {"TENSORTAP_WITHOUT": without}
    with start_many(count, tmp_path) as target:
        target.ask("run")
        with Tensortap("record", "-p", target.pid, env=env) as tensortap:
            tensortap.await_stderr(TRACING)
            patched = patched_files(target.pid)
            assert len(patched) >= count
            tensortap.signal(signal.SIGINT)
            eventually(lambda: patched_files(target.pid) != patched, "the detach has begun")
            tensortap.signal(signal.SIGKILL)
            tensortap.wait()
        assert patched_files(target.pid) == set()
        assert int(target.ask("run")) == count
        # The next run removes the tracefs events that this one has left.
        assert run("record", "-d", "1ms", "-p", target.pid, env=env).status == 0
