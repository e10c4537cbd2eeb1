# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""`tensortap probes`: what would be attached, what not, and why."""

import json
import shutil

import pytest

from harness import require_root, run
from procfs import patched_files
from support import EXAMPLE_PACK, SYMBOL_OPS, alloc_probe, probe_pair, trace

pytestmark = pytest.mark.quick

EXAMPLE_EVENTS = {"rt_tensor_alloc": "alloc", "rt_tensor_free": "free", "rt_run_op": "op"}


def plan(pack, *targets):
    """The plan for the runtime's library."""
    result = run("probes", "--pack", pack, "--json", "-", *targets)
    assert result.status == 0, result.stderr
    modules = json.loads(result.stdout)["modules"]
    (module,) = [module for module in modules if module["path"].endswith("libmyrt.so")]
    return module


def sites(module):
    return [site for probe in module["probes"] for site in [probe["entry"], *probe["exits"]]]


def test_a_file_needs_no_root(workloads, pack, open_folder, run_unprivileged):
    path = pack(*probe_pair("tensor"), alloc_probe("rt_missing_alloc"))
    for source in (path, workloads.library()):
        shutil.copyfile(source, open_folder / source.name)
        (open_folder / source.name).chmod(0o644)
    status, stdout, stderr = run_unprivileged("probes", "--pack", "pack.json", "libmyrt.so")
    assert status == 0, stderr
    for word in ("libmyrt.so", "rt_tensor_alloc", "rt_tensor_free", "rt_missing_alloc"):
        assert word in stdout


def test_the_plan_as_json(workloads):
    module = plan(EXAMPLE_PACK, workloads.library())
    assert module["path"] == str(workloads.library())
    assert module["left_out"] == []
    assert {probe["symbol"]: probe["event"] for probe in module["probes"]} == EXAMPLE_EVENTS
    for probe in module["probes"]:
        assert probe["pack"] == "myruntime"
        assert probe["exits"] or probe["event"] == "free"
    for site in sites(module):
        assert 0 < site["offset"] < workloads.library().stat().st_size
        assert isinstance(site["emulated"], bool)


def test_the_plan_is_what_record_attaches(driver, workloads):
    module = plan(EXAMPLE_PACK, workloads.library())
    original = workloads.library().read_bytes()
    with open(f"/proc/{driver.pid}/maps") as maps:
        code = next(line.split() for line in maps if "r-xp" in line and "libmyrt.so" in line)
    start, end = (int(address, 16) for address in code[0].split("-"))
    with trace(driver), open(f"/proc/{driver.pid}/mem", "rb", buffering=0) as memory:
        memory.seek(start)
        loaded = enumerate(memory.read(end - start), int(code[2], 16))
        patched = {offset for offset, byte in loaded if byte != original[offset]}
    assert patched == {site["offset"] for site in sites(module)}


def test_a_process_gets_the_plan_of_its_files_and_is_not_touched(driver, workloads):
    require_root()
    of_file = plan(EXAMPLE_PACK, workloads.library())
    assert plan(EXAMPLE_PACK, "-p", driver.pid)["probes"] == of_file["probes"]
    assert not patched_files(driver.pid)


def test_a_pattern_names_each_op(workloads, pack):
    module = plan(pack(SYMBOL_OPS), workloads.library())
    names = ["add", "fail", "linear", "multiply", "recover", "recurse", "select", "view"]
    assert {probe["symbol"]: probe["name"] for probe in module["probes"]} == {
        f"rt_op_{name}": name for name in names
    }


def test_aliases_are_probed_once(workloads, pack):
    module = plan(pack(*probe_pair("tensor"), *probe_pair("alias")), workloads.library())
    assert sorted(probe["event"] for probe in module["probes"]) == ["alloc", "free"]


def test_a_missing_symbol_is_left_out_with_a_reason(workloads, pack):
    # The library only imports malloc, so it has the name but no code for it.
    path = pack(*probe_pair("tensor"), alloc_probe("rt_missing_alloc"), alloc_probe("malloc"))
    module = plan(path, workloads.library())
    assert len(module["probes"]) == 2
    assert sorted(entry["symbol"] for entry in module["left_out"]) == ["malloc", "rt_missing_alloc"]
    for entry in module["left_out"]:
        assert entry["pack"] == "myruntime"
        assert entry["reason"]


@pytest.mark.parametrize("kind", ["absent", "folder", "empty", "text", "cut short"])
def test_a_file_that_is_no_library(workloads, tmp_path, kind):
    path = tmp_path / "libmyrt.so"
    if kind == "folder":
        path.mkdir()
    elif kind != "absent":
        header = workloads.library().read_bytes()[:40]
        path.write_bytes({"empty": b"", "text": b"INPUT(-lmyrt)\n", "cut short": header}[kind])
    result = run("probes", "--pack", EXAMPLE_PACK, path)
    assert result.status == 1
    assert str(path) in result.stderr
