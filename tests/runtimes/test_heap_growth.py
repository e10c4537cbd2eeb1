# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The findings about memory outside tensors. The truth is each workload's design."""

import ctypes.util
import functools
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from harness import Target, line_number, record
from runtimes import runtime, torch_environment
from test_growth import growth_of, serve

PYTHON = Path(__file__).with_name("heap_servers.py")
NATIVE = Path(__file__).with_name("heap_servers.cpp")

# The kind of each shape's finding, and words in its message.
NATIVE_SICK = {
    "small_blocks": ("heap_growth", "steadily"),
    "large_blocks": ("heap_growth", "steadily"),
    "bursts": ("heap_growth", "in bursts"),
    "sessions": ("heap_growth", "blocks of the heap"),
    "doubling": ("heap_growth", "keeps being enlarged"),
    "doubled_once": ("heap_growth", "keeps being enlarged"),
    "resized": ("heap_growth", "keeps being enlarged"),
    "neighbours": ("heap_growth", "at this line and at others"),
    "beside_cache": ("heap_growth", "steadily"),
    "kernels": ("heap_growth", "blocks of the heap"),
    "mapped": ("mapping_growth", "of anonymous memory"),
    "generated": ("mapping_growth", "of generated code"),
    "shared": ("mapping_growth", "of shared memory"),
    "threads": ("mapping_growth", "of threads' stacks"),
}
NATIVE_HEALTHY = ["full_cache", "filling_cache", "warm_up", "sawtooth", "refilled_buffer"]
NATIVE_HEALTHY += ["turning_mappings", "arenas"]
PYTHON_SICK = {
    "native_strings": ("heap_growth", "blocks of the heap"),
    "objects": ("python_growth", "of Trace"),
    "large_objects": ("python_growth", "large Python objects"),
    "long_list": ("python_growth", "container"),
    "wide_dict": ("python_growth", "Python"),
    "memoized": ("python_growth", "large Python objects"),
    "library_cache": ("python_growth", "large Python objects"),
    "segments": ("mapping_growth", "of shared memory"),
}
PYTHON_HEALTHY = ["freed_strings", "full_cache", "filling_cache", "warm_up", "sawtooth", "cycles"]
PYTHON_HEALTHY += ["lazy_imports", "paged_in_weights", "short_threads"]
NUMPY_SICK = {"arrays": ("heap_growth", "blocks of the heap")}


EXITING = """
#include <unistd.h>
#include <list>
#include <string>
std::list<std::string> history;
int main() {
    for (int request = 0; request < 200; request++, usleep(20000))
        history.emplace_back(100000, 'x'); // kept
}
"""


@pytest.fixture(scope="module")
def native(tmp_path_factory):
    program = tmp_path_factory.mktemp("heap") / "servers"
    subprocess.run(["g++", "-O1", "-g", "-pthread", NATIVE, "-o", program], check=True)
    return program


def python_with(name):
    if name == "torch":
        python, environment = "torch-current", torch_environment("torch-current")
    elif name:
        python, environment = (
            "onnxruntime-current",
            {"MODEL": runtime("minilm") / "onnx/model.onnx"},
        )
    command = [runtime(python) / "bin/python" if name else sys.executable, PYTHON]
    return command, {"RUNTIME": name, "ORT_DISABLE_TELEMETRY": 1} | (environment if name else {})


def judge(command, environment, shapes, *options):
    """The findings about growth of each shape, from one capture of them all."""

    def start(*arguments):
        return Target([*command, *arguments], env=environment)

    recording, pids = serve(shapes, functools.partial(record, *options, "-p"), start)
    found = growth_of(recording)
    return {shape: [row for row in found if row["pid"] == pid] for shape, pid in pids.items()}


def lines_of(finding, source):
    return {frame["line"] for frame in finding["stack"] if frame["file"].endswith(source.name)}


def marked(source, shape):
    return line_number(source, f"{'#' if source is PYTHON else '//'} {shape}")


def expect(verdicts, shape, source, kind, words):
    assert [row["kind"] for row in verdicts[shape]] == [kind], (shape, verdicts[shape])
    [finding] = verdicts[shape]
    assert marked(source, shape) in lines_of(finding, source), finding
    assert words in finding["message"], finding
    assert "command" not in finding


def expect_all(verdicts, source, sick, healthy):
    assert {shape: verdicts[shape] for shape in healthy if verdicts[shape]} == {}
    for shape, (kind, words) in sick.items():
        expect(verdicts, shape, source, kind, words)


@pytest.fixture(scope="module")
def native_verdicts(native):
    shapes = [*NATIVE_SICK, *NATIVE_HEALTHY, "two_leaks", "retention", "older_block"]
    shapes += ["two_kinds"]
    return judge([native], {}, shapes, "--heap")


@pytest.mark.parametrize("shape", NATIVE_SICK)
def test_native_growth_has_its_kind_and_its_line(native_verdicts, shape):
    expect(native_verdicts, shape, NATIVE, *NATIVE_SICK[shape])
    message = native_verdicts[shape][0]["message"]
    assert re.search(r"(The growth is in|most of all) .* at this rate", message)


@pytest.mark.parametrize("shape", NATIVE_HEALTHY)
def test_a_healthy_native_server_gets_nothing(native_verdicts, shape):
    assert native_verdicts[shape] == []


def test_the_touched_tops_of_stacks_are_all_counted(native_verdicts):
    message = native_verdicts["threads"][0]["message"]
    count, resident = re.search(r"in (\d+) mappings.* about ([\d.]+) MiB", message).groups()
    assert float(resident) * 1024 >= int(count) * 400 * 0.97


def test_mappings_beside_a_leak_are_no_part_of_its_size(native_verdicts):
    message = native_verdicts["kernels"][0]["message"]
    size, blocks = re.match(r"([\d.]+) MiB in ([\d,]+) blocks", message).groups()
    assert float(size) * 1024 / int(blocks.replace(",", "")) == pytest.approx(16.5, rel=0.02)


def test_two_leaks_are_two_findings(native_verdicts):
    lines = [int(re.search(r":(\d+)", row["site"])[1]) for row in native_verdicts["two_leaks"]]
    assert sorted(lines) == [marked(NATIVE, "small_blocks"), marked(NATIVE, "large_blocks")]


def test_two_kinds_on_neighbouring_lines_are_two_findings(native_verdicts):
    heap, mapping = native_verdicts["two_kinds"]
    assert (heap["kind"], mapping["kind"]) == ("heap_growth", "mapping_growth")
    assert "Several kinds of memory grow" in heap["message"]


def test_freed_memory_that_malloc_keeps(native_verdicts):
    [finding] = native_verdicts["retention"]
    assert finding["kind"] == "heap_retention"
    assert "malloc_trim" in finding["advice"]


def test_growth_with_no_line_says_why(native_verdicts):
    [finding] = native_verdicts["older_block"]
    assert finding["kind"] == "process_growth"
    assert "pages of an older block" in finding["message"]


@pytest.mark.parametrize("options", [[], pytest.param(["--sample-only"], marks=pytest.mark.slow)])
def test_without_heap_growth_ends_with_the_command_for_its_line(native, options):
    kinds = {"small_blocks": "malloc's heap", "retention": "malloc's heap"}
    kinds |= {"generated": "generated code", "shared": "shared memory", "threads": "stacks"}
    verdicts = judge([native], {}, [*kinds, *NATIVE_HEALTHY], *options)
    expect_all(verdicts, NATIVE, {}, NATIVE_HEALTHY)
    for shape, kind in kinds.items():
        [finding] = verdicts[shape]
        assert finding["kind"] == "process_growth"
        assert re.search(f"The growth is in [^.]*{kind}", finding["message"])
        assert finding["advice"].endswith(finding["command"])
        words = shlex.split(finding["command"])
        assert words[:4] == ["sudo", "tensortap", "record", "--heap"]
        assert words[-2:] == ["-p", str(finding["pid"])]


@pytest.mark.slow
def test_growth_in_an_unknown_allocator_says_so(tmp_path):
    program = tmp_path / "stripped"
    subprocess.run(["g++", "-O1", "-static", "-s", "-pthread", NATIVE, "-o", program], check=True)
    shapes = ["small_blocks", "on_a_thread", "mapped", "full_cache"]
    verdicts = judge([program], {}, shapes, "--heap")
    for [finding] in verdicts["small_blocks"], verdicts["on_a_thread"]:
        assert finding["kind"] == "process_growth"
        assert re.search("No line is blamed: .*(allocator|malloc)", finding["message"])
    [finding] = verdicts["mapped"]
    assert finding["kind"] == "mapping_growth"
    assert "the allocator is not known" in finding["advice"]
    assert verdicts["full_cache"] == []


@pytest.mark.slow
def test_growth_is_found_though_a_budget_pauses_the_heap(native):
    shapes = ["small_blocks", "sawtooth", "full_cache"]
    verdicts = judge([native], {}, shapes, "--heap", "--max-overhead", "0.1%")
    [finding] = verdicts.pop("small_blocks")
    assert "the budget's pauses" in finding["message"]
    assert finding["command"].endswith(f"-p {finding['pid']}")
    assert not any(verdicts.values())


@pytest.mark.slow
def test_the_slices_of_a_budget_give_the_kind_and_the_likely_line(native):
    shapes = ["on_a_thread", "generated", "sawtooth", "full_cache", "turning_mappings"]
    verdicts = judge([native], {}, shapes, "--heap", "--max-overhead", "2%")
    [heap], [code] = verdicts.pop("on_a_thread"), verdicts.pop("generated")
    assert heap["kind"] == "process_growth"
    assert "likely cause" in heap["message"]
    assert marked(NATIVE, "small_blocks") in lines_of(heap, NATIVE)
    assert code["kind"] == "mapping_growth"
    assert marked(NATIVE, "generated") in lines_of(code, NATIVE)
    assert not any(verdicts.values())


def test_containers_that_a_launched_server_frees_as_it_exits(tmp_path):
    source, program = tmp_path / "server.cpp", tmp_path / "server"
    source.write_text(EXITING)
    subprocess.run(["g++", "-O1", "-g", source, "-o", program], check=True)
    with record("--heap", "--", program) as recording:
        recording.wait()
    assert recording.report["heaps"][0]["live_bytes"] < 1 << 20
    [finding] = growth_of(recording)
    assert finding["kind"] == "heap_growth"
    assert marked(source, "kept") in lines_of(finding, source)
    assert "until the exit freed them" in finding["message"]


@pytest.mark.parametrize("options", [[], pytest.param(["--heap"], marks=pytest.mark.slow)])
def test_a_compiler_gets_nothing(options, tmp_path):
    script = f"g++ -O3 -g -c {NATIVE} -o {tmp_path}/servers.o; true"
    with record(*options, "--", "sh", "-c", script) as recording:
        recording.wait()
    assert growth_of(recording) == []


def test_plain_python():
    verdicts = judge(*python_with(""), [*PYTHON_SICK, *PYTHON_HEALTHY], "--heap")
    expect_all(verdicts, PYTHON, PYTHON_SICK, PYTHON_HEALTHY)


def test_beside_pytorch():
    sick = NUMPY_SICK | {"native_strings": PYTHON_SICK["native_strings"]}
    shapes = [*sick, "tensors", "small_tensors", "retention", "trimmed"]
    verdicts = judge(*python_with("torch"), shapes, "--heap", "--ops", "none")
    expect_all(verdicts, PYTHON, sick, ["trimmed"])
    for shape in "tensors", "small_tensors":
        assert [row["kind"] for row in verdicts[shape]] == ["site_growth"]
    assert [row["kind"] for row in verdicts["retention"]] == ["heap_retention"]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["torch", "onnxruntime"])
@pytest.mark.parametrize("part", range(3))
def test_every_shape_beside_a_model(name, part):
    sick = dict(list((PYTHON_SICK | NUMPY_SICK).items())[part::3])
    healthy = PYTHON_HEALTHY[part::3]
    verdicts = judge(*python_with(name), [*sick, *healthy], "--heap", "--ops", "none")
    expect_all(verdicts, PYTHON, sick, healthy)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("allocator", "remedy"),
    [("jemalloc", "MALLOC_CONF"), ("tcmalloc_minimal", "TCMALLOC_"), ("mimalloc", "MIMALLOC_")],
)
def test_under_other_allocators(native, allocator, remedy):
    environment = {"LD_PRELOAD": ctypes.util.find_library(allocator)}
    shapes = [*NATIVE_SICK, *NATIVE_HEALTHY, "size_classes"]
    verdicts = judge([native], environment, shapes, "--heap")
    expect_all(verdicts, NATIVE, NATIVE_SICK, NATIVE_HEALTHY)
    assert "((" not in verdicts["small_blocks"][0]["message"]
    [finding] = verdicts["size_classes"]
    assert finding["kind"] == "heap_retention"
    assert remedy in finding["advice"]
