# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""llama.cpp, against its eval callback, its log and its own clock."""

import collections
import json
import re
import subprocess
import urllib.request

import pytest

from harness import Target, attempts, eventually, record, run, slow_except
from mocks import HERE, build_libamdhip64, build_libcuda, compile_c
from perfetto import Timeline
from procfs import patched_files
from runtimes import runtime

SOURCES = HERE / "llama"
# Nodes that compute nothing, and that the backend skips.
VIEWS = ("NONE", "VIEW", "RESHAPE", "PERMUTE", "TRANSPOSE")
# Threads that spin at a barrier crawl on a machine with few idle cores.
QUIET = {"OMP_WAIT_POLICY": "passive", "KMP_BLOCKTIME": 0}
MIB = 1 << 20
VULKAN_GUID = "b8f74f86403ce10291c8dde9023fc02b"
CUDA_GUID = "2cdde81c65b365736a1288611cc9dc25"

DRIVER_FIELDS = (
    "total_memcpy_ns",
    "total_enqueue_begins",
    "total_enqueue_ends",
    "total_host_syncs",
    "total_waits",
)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("llama") / "model.gguf"
    subprocess.run([runtime("gguf") / "bin/python", SOURCES / "model.py", path], check=True)
    return path


def shared(folder):
    return ["-L", folder, f"-Wl,-rpath,{folder}", "-lllama", "-lggml-base"]


def flags_of(build):
    if build == "conda":
        return ["-isystem", runtime("llama-conda") / "include"], shared(
            runtime("llama-conda") / "lib"
        )
    source = runtime("llama-avx2") / "source/vendor/llama.cpp"
    headers = ["-isystem", source / "include", "-isystem", source / "ggml/include"]
    folder = runtime("llama-avx2") / "build"
    if build == "avx2":
        return headers, shared(folder / "bin")
    objects = [*folder.glob("src/**/*.o"), *folder.glob("ggml/**/*.o")]
    return headers, [*objects, "-fopenmp", "-lstdc++", "-lm"]


@pytest.fixture(scope="module", params=["conda", "avx2", "static"])
def program(request, tmp_path_factory):
    headers, libraries = flags_of(request.param)
    path = tmp_path_factory.mktemp("llama") / request.param
    return compile_c(path, *headers, SOURCES / "workload.c", *libraries)


@pytest.fixture
def target(program, model):
    with Target([program, model], env=QUIET) as target:
        target.expect("ready")
        yield target


def call(target, command):
    return json.loads(target.ask(command))


def graphs(recording):
    return {row["backend"]: row["count"] for row in recording.report["graphs"]}


def node_counts(recording):
    """A fused op stands for each of its nodes."""
    counts = collections.Counter()
    for name, count in recording.op_counts.items():
        for part in name.split("+"):
            counts[part] += count
    return counts


@pytest.mark.parametrize("threads", slow_except([1, 2], 2))
def test_nodes_equal_the_eval_callback(program, target, threads):
    buffers = dict(call(target, f"load {threads}"))
    assert ("repacked" in buffers) == (program.name != "conda")
    with record("-p", target.pid) as recording:
        answers = [call(target, "decode 2 8"), call(target, "decode 3 1")]

    nodes = sum((collections.Counter(answer["nodes"]) for answer in answers), collections.Counter())
    assert nodes["MUL_MAT"] >= 5 * 29
    assert node_counts(recording) == {op: n for op, n in nodes.items() if op not in VIEWS}
    assert recording.coverage("total_op_self_ns") == "exact"
    assert [(step["pack"], step["count"]) for step in recording.report["steps"]] == [("ggml", 5)]
    assert graphs(recording) == {"CPU": 5}
    assert recording.report["graphs"][0]["timed"] == 5
    assert {recording.coverage(field) for field in DRIVER_FIELDS} == {"exact"}
    assert recording.summary["total_allocations"] > 0
    assert recording.coverage("total_frees") == "unavailable"


@pytest.mark.parametrize("program", ["avx2"], indirect=True)
def test_the_timeline_has_the_nodes_side_by_side_in_their_step(target, tmp_path):
    call(target, "load 1")
    with record("-p", target.pid, "-o", tmp_path / "run.ttap"):
        nodes = call(target, "decode 2 8")["nodes"]
    timeline = Timeline.of(tmp_path / "run.ttap")
    assert timeline.paths("step") == {"step": 2}
    assert {op.parent.name for op in timeline.having("op")} == {"graph CPU"}
    assert timeline.counts("op")["MUL_MAT"] == nodes["MUL_MAT"]


def test_buffers_equal_the_log(target):
    with record("-p", target.pid) as loading:
        sizes = [size for _, size in call(target, "load 1")]
    assert len(sizes) >= 3
    live = loading.summary["segment_pairing"]
    assert live["live_at_end_allocs"] == len(sizes)
    # The log rounds to 0.01 MiB.
    assert live["live_at_end_bytes"] / MIB == pytest.approx(sum(sizes), abs=0.005 * len(sizes))
    assert loading.coverage("segment_pairing") == "exact"

    call(target, "unload")
    with record("-p", target.pid) as cycle:
        call(target, "load 1")
        call(target, "unload")
    assert not any(cycle.summary["segment_pairing"].values())
    assert cycle.summary["total_segment_frees"] == loading.summary["total_segment_allocations"]


@pytest.mark.parametrize("program", ["avx2"], indirect=True)
def test_a_leak_beside_the_buffers_is_found(target):
    call(target, "load 1")
    with record("-p", target.pid) as recording:
        call(target, "leak")
    (row,) = recording.report["ledger"]
    assert row["outside"]["end_bytes"] == pytest.approx(200 << 20, abs=8 << 20)
    assert [finding["kind"] for finding in recording.findings] == ["outside_growth"]
    assert "outside the runtime" in recording.text.partition("Memory ledger")[2]


def test_op_time_adds_up_to_the_decode(target):
    """Load stretches ops and decodes alike, unless it strikes between graphs and spoils a try."""
    call(target, "load 1")
    call(target, "decode 1 24")
    for _ in attempts("ops make up 90% of the decodes' time"):
        with record("-p", target.pid) as recording:
            elapsed = call(target, "decode 10 24")["ns"]
        (step,) = recording.report["steps"]
        assert recording.summary["total_op_self_ns"] <= step["total_ns"] <= elapsed + 10_000
        share = recording.summary["total_op_self_ns"] / elapsed
        print("op time over decode time:", share)
        if share >= 0.9:
            break


@pytest.mark.parametrize("program", ["static"], indirect=True)
def test_a_build_without_the_marker_keeps_the_rest(program, model, tmp_path):
    marker = "ggml_cpu_extra_compute_forward"
    options = ["-N", marker, "-N", "ggml_compute_forward_rms_norm_mul_fused"]
    subprocess.run(["objcopy", *options, program, tmp_path / "other"], check=True)
    with Target([tmp_path / "other", model], env=QUIET) as target:
        target.expect("ready")
        call(target, "load 1")
        with record("-p", target.pid) as recording:
            call(target, "decode 2 1")
    assert recording.coverage("total_op_self_ns") == "unavailable"
    assert marker in recording.report["coverage"]["total_op_self_ns"]["reason"]
    assert graphs(recording) == {"CPU": 2}


@pytest.fixture(scope="module")
def backends_program(tmp_path_factory):
    ggml = runtime("llama-avx2") / "source/vendor/llama.cpp/ggml"
    folder = runtime("llama-avx2") / "build/bin"
    return compile_c(
        tmp_path_factory.mktemp("llama") / "backends",
        *("-isystem", ggml / "include", "-isystem", ggml / "src", SOURCES / "backends.c"),
        *("-L", folder, f"-Wl,-rpath,{folder}", "-lggml-base"),
    )


@pytest.fixture
def backends(backends_program):
    with Target([backends_program], env=QUIET) as target:
        target.expect("ready")
        yield target


def test_a_backend_that_is_loaded_late(backends):
    def load(name):
        path = (runtime("llama-avx2") / "build/bin" / name).resolve()
        backends.ask(f"open {path}")
        eventually(lambda: path.name in patched_files(backends.pid), f"{name} is probed")

    with record("-p", backends.pid) as recording:
        load("libggml-cpu.so")
        # Once the next library has a probe, the first has all of its own.
        load("libllama.so")
        backends.ask("cpu")
    assert recording.op_counts == {"ADD": 15, "SQR": 5}
    assert graphs(recording) == {"CPU": 5}
    assert recording.summary["total_allocations"] == 5
    assert recording.summary["segment_pairing"]["live_at_end_bytes"] == 5 * 1024


def test_a_function_that_ends_in_a_jump_is_not_called_left_out():
    listing = run("probes", runtime("llama-avx2") / "build/bin/libggml-base.so").stdout
    assert "in part:  it can end in a jump" in listing


def test_another_layout_gives_no_wrong_names(backends):
    backends.ask(f"open {runtime('llama-avx2') / 'build/bin/libggml-cpu.so'}")
    with record("-p", backends.pid) as recording:
        backends.ask("shifted")
    assert recording.op_counts == {"(unknown)": 2}
    assert recording.coverage("total_op_self_ns") == "partial"


DEVICE_ACTS = {
    "total_segment_allocations": 1,
    "total_segment_frees": 1,
    "total_enqueue_begins": 5,
    "total_enqueue_ends": 5,
    "total_waits": 1,
    "total_host_syncs": 3,
}


@pytest.mark.parametrize(("guid", "name"), [(VULKAN_GUID, "Vulkan"), ("01" * 16, "(unknown)")])
def test_work_on_a_device(backends, guid, name):
    with record("-p", backends.pid) as recording:
        backends.ask(f"device {guid}")
    assert graphs(recording) == {name: 2}
    assert {field: recording.summary[field] for field in DEVICE_ACTS} == DEVICE_ACTS
    copies = {row["direction"]: row["bytes"] for row in recording.report["copies"]}
    assert copies == {"h2d": 1124, "d2h": 40}
    assert {recording.coverage(field) for field in DRIVER_FIELDS} == {"partial"}
    assert not any(row["timed"] for row in recording.report["graphs"] + recording.report["copies"])
    assert re.search(rf"^  {re.escape(name)} +2 +n/a$", recording.text, re.MULTILINE)
    assert len(re.findall(r"unprobed +ggml_\w+ \(and \d+ more\) in ", recording.text)) == 1


@pytest.mark.parametrize("build_driver", [build_libcuda, build_libamdhip64])
def test_a_probed_driver_owns_its_device(backends, build_driver, tmp_path):
    """The made-up device never calls the driver, so nothing is left to count."""
    backends.ask(f"open {build_driver(tmp_path)}")
    with record("-p", backends.pid) as recording:
        backends.ask(f"device {CUDA_GUID}")
    assert graphs(recording) == {"CUDA/HIP": 2}
    assert recording.summary["total_allocations"] == 1
    assert not any(recording.summary[field] for field in DEVICE_ACTS)

    backends.ask(f"open {runtime('llama-avx2') / 'build/bin/libggml-cpu.so'}")
    with record("-p", backends.pid) as mixed:
        backends.ask(f"device {CUDA_GUID}")
        backends.ask("cpu")
    assert mixed.coverage("total_op_self_ns") == "partial"
    assert graphs(mixed) == {"CUDA/HIP": 2, "CPU": 5}
    assert {mixed.coverage(field) for field in DRIVER_FIELDS} == {"exact"}


def test_the_server_survives_repeated_attaches(model):
    server = runtime("llama-conda") / "bin/llama-server"
    command = [server, "-m", model, "-t", 2, "--host", "127.0.0.1", "--port", 0, "--no-ui"]
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    question = {"prompt": [1, 300, 301], "n_predict": 6, "temperature": 0, "ignore_eos": True}
    question |= {"cache_prompt": False, "return_tokens": True, "grammar": "root ::= [w0-9]*"}

    with Target(command, env=QUIET) as target:
        target.await_output(lambda: "slots are idle" in target.stderr, "the server")
        (address,) = set(re.findall(r"http://127\.0\.0\.1:[1-9]\d*", target.stderr))

        def complete():
            with opener.open(f"{address}/completion", json.dumps(question).encode(), 120) as reply:
                return json.load(reply)["tokens"]

        untraced = complete()
        for _ in range(3):
            with record("-p", target.pid) as recording:
                assert complete() == untraced
            assert [step["count"] for step in recording.report["steps"]] == [6]
            assert recording.findings == []
        assert complete() == untraced


def test_the_benchmark_survives_attaches_in_mid_graph(model):
    bench = runtime("llama-conda") / "bin/llama-bench"
    command = [bench, "-m", model, "-t", 2, "-p", 0, "-n", 4, "-r", 1_000_000, "--progress"]

    with Target(command, env=QUIET) as target:

        def await_runs(count):
            target.drain()
            goal = target.stderr.count("generation run") + count
            target.await_output(lambda: target.stderr.count("generation run") >= goal, "progress")

        await_runs(1)
        for _ in range(3):
            with record("-p", target.pid) as recording:
                await_runs(2)
            (step,) = recording.report["steps"]
            assert step["count"] >= 4
            assert recording.op_counts["MUL_MAT"] >= 29 * step["count"]
            assert recording.findings == []
        await_runs(2)
