# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Every release opens the samples of all formats so far. The figures are those of workload.c."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from harness import check_report, run
from items import KINDS, items

pytestmark = pytest.mark.quick

HERE = Path(__file__).resolve().parent
SESSION, FLIGHT = HERE / "version-1-session.ttap", HERE / "version-1-flight.ttap"
BUDGET = HERE / "version-1-budget.ttap"
VERSIONS = (1, 2)
REPORT, PACK = HERE / "version-1-report.json", HERE / "version-1-pack.json"


def json_of(*arguments):
    done = run(*arguments, "--json", "-")
    assert (done.status, done.stderr) == (0, "")
    assert "cut short" not in done.stdout
    return json.loads(done.stdout)


def check_runs(report, runs):
    """Each run has three steps, and one block is freed twice."""
    check_report(report)
    steps, summary = 3 * runs, report["summary"]
    assert {op["name"]: op["count"] for op in report["ops"]} == {"layer": 2 * steps}
    assert (summary["total_allocations"], summary["total_frees"]) == (4 * steps + 1, 3 * steps + 2)
    assert (summary["total_enqueue_begins"], summary["total_host_syncs"]) == (3 * steps, steps)
    assert summary["total_segment_allocations"] == 1
    assert summary["request_pairing"]["live_at_end_bytes"] == 1000 * steps
    assert summary["request_pairing"]["double_frees"] == 1


@pytest.mark.parametrize("version", VERSIONS)
def test_the_session(version):
    report = json_of("report", HERE / f"version-{version}-session.ttap")
    check_runs(report, 2)
    assert len(report["captures"]) == 2
    assert [mark["name"] for mark in report["marks"]] == ["idle"]
    assert "step" in [frame["function"] for frame in report["syncs"][0]["stack"]]


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("name", ["flight", "budget"])
def test_the_other_recordings(name, version):
    path = HERE / f"version-{version}-{name}.ttap"
    assert int.from_bytes(path.read_bytes()[8:12], "little") == version
    check_runs(json_of("report", path), 1)


def paths(value, path=""):
    if isinstance(value, dict):
        return {inner for key in value for inner in paths(value[key], f"{path}.{key}")}
    if isinstance(value, list):
        return {inner for element in value for inner in paths(element, f"{path}[]")}
    return {path}


def test_the_report_is_that_of_the_session_and_no_key_is_gone():
    saved, today = json.loads(REPORT.read_text()), json_of("report", SESSION)
    check_runs(saved, 2)
    assert saved["summary"] == today["summary"]
    assert paths(saved) <= paths(today)


def test_diff_reads_the_report():
    same = ["total_allocations>+0", "total_allocations<-0", "ops[layer].self_ns>+0"]
    rules = [f"--fail-on={rule}" for rule in same]
    assert run("diff", REPORT, SESSION, "--allow-partial", *rules).status == 0
    assert run("diff", FLIGHT, REPORT, "--fail-on", "total_allocations>+11").status == 3


@pytest.mark.parametrize("old", [REPORT, SESSION], ids=lambda path: path.name)
def test_diff_sets_the_first_version_against_the_latest(old):
    new = HERE / f"version-{VERSIONS[-1]}-session.ttap"
    for sides in (old, new), (new, old):
        diff = json_of("diff", *sides)
        (layer,) = diff["ops"]
        assert layer["count"]["total"]["difference"] == 0
        assert layer["net_ns"]["total"]["before"] and layer["net_ns"]["total"]["after"]
        assert diff["time"]["verdict"] == "unknown"


def test_the_pack_finds_its_functions(tmp_path):
    subprocess.run(["cc", HERE / "workload.c", "-o", tmp_path / "sample"], check=True)
    done = run("probes", "--pack", PACK, "--verbose", tmp_path / "sample")
    assert done.status == 0, done.stderr
    probes = json.loads(PACK.read_text())["probes"]
    wanted = {probe["symbol"] for probe in probes if not probe.get("optional")}
    assert wanted <= set(done.stdout.split())


def test_the_traces_hold_most_kinds_of_item():
    held = {kind for path in (SESSION, FLIGHT, BUDGET) for kind, _ in items(path)}
    lacking = {"SILENT_COLLECTOR", "THROTTLING", "STACK_NOTE"}
    assert set(KINDS[: KINDS.index("STACK_NOTE")]) - held <= lacking


@pytest.mark.parametrize("path", sorted(HERE.glob("version-*")), ids=lambda path: path.name)
def test_no_sample_names_a_path_but_its_programs(path):
    texts = [text for _, text in items(path)] if path.suffix == ".ttap" else [path.read_text()]
    programs = {"/run/sample", "/run/tensortap", "/usr/bin/sleep"}
    programs |= {
        f"/usr/lib/x86_64-linux-gnu/{name}" for name in ("libc.so.6", "ld-linux-x86-64.so.2")
    }
    assert set(re.findall(r"(?<![\w.*])/\w+/[\w./-]*", "\n".join(texts))) <= programs


def test_the_session_of_the_second_version_has_its_sampled_time():
    """The command waits for a line through the silence, which remake.py makes 1.5 s long."""
    report = json_of("report", HERE / "version-2-session.ttap")
    assert max(row["blocked_ns"] for row in report["time"]) > 1.5e9
    waits = [row for row in report["hotspots"] if row["state"] == "blocked"]
    longest = max(waits, key=lambda row: row["ns"])
    assert "main" in [frame["function"] for frame in longest["stack"]]


def test_the_second_version_has_its_memory():
    report = json_of("report", HERE / "version-2-heap.ttap")
    (blocks,), (mapping,) = report["heap"], report["mappings"]
    assert (blocks["allocs"], blocks["bytes"], mapping["bytes"]) == (5, 15000, 1 << 20)
    assert "(keep)" in blocks["site"] and "(keep)" in mapping["site"]
    anonymous = [row for row in report["resident"] if row["kind"] == "anonymous"]
    assert sum(row["end_bytes"] - row["start_bytes"] for row in anonymous) >= 1 << 20


def test_the_second_version_has_its_model():
    report = json_of("report", HERE / "version-2-model.ttap")

    def counts(table):
        return {row["name"]: row["count"] for row in report[table]}

    assert (counts("layers"), counts("labels")) == ({"Dense": 3}, {"request": 1})
    assert {row["phase"]: row["tokens"] for row in report["phases"]} == {"prefill": 6, "decode": 2}
    assert {row["inputs"][0]["sizes"][0]: row["flop"] for row in report["shapes"]} == {
        6: 2 * 6 * 4 * 8,
        1: 2 * (2 * 4 * 8),
    }
    assert sum(row["count"] for row in report["compilations"]) == 1
    assert [(row["count"], row["bytes"]) for row in report["collectives"]] == [(3, 768)]
