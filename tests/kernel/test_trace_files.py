# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Trace files: `record -o`, and `report` on what it left."""

import json
import resource
import signal
from pathlib import Path

import pytest

from harness import ROOT, TRACING, Tensortap, eventually, replay, require_root, run
from support import EXAMPLE_PACK, expected, figures, trace

pytestmark = pytest.mark.quick

# run_scenario() under the example pack, as the first release saved it. It is never made anew.
SAMPLE = ROOT / "tests/samples/version-1.ttap"


def run_scenario(driver):
    with driver.op("model"):
        for _ in range(3):
            with driver.op("layer"):
                driver.free(driver.alloc(64))
                driver.pause(2000)
        driver.alloc(1000)
    twice = driver.alloc(32)
    driver.free(twice)
    driver.free(twice)


def check_scenario(report):
    ops = {op["name"]: op for op in report["ops"]}
    assert {name: op["count"] for name, op in ops.items()} == {"model": 1, "layer": 3}
    assert ops["layer"]["total_ns"] >= 3 * 2_000_000
    assert ops["model"]["self_ns"] == ops["model"]["total_ns"] - ops["layer"]["total_ns"]
    assert figures(report["summary"]) == expected(
        5, 5, live_at_end_allocs=1, live_at_end_bytes=1000, double_frees=1
    )
    assert [(row["op"], row["bytes"]) for row in report["live"]] == [("model", 1000)]


def assert_cut(report):
    assert "the trace file is cut short" in report["incomplete"]
    found = {finding["kind"] for finding in report["findings"]}
    assert {check["kind"] for check in report["checks"] if check["checked"]} == found
    assert report["coverage"]["total_allocations"]["status"] == "partial"
    for field, entry in report["coverage"].items():
        assert entry["status"] in ("partial", "unavailable"), field
        assert "the trace file is cut short" in entry["reason"], field


def test_the_sample_of_version_1_still_opens():
    report = replay(SAMPLE)
    check_scenario(report)
    assert report["coverage"]["request_pairing"]["status"] == "exact"
    assert report["processes"][0]["packs"][0] == "myruntime"


def test_a_file_gives_the_live_report_without_root(driver, open_folder, run_unprivileged):
    path = open_folder / "run.ttap"
    with trace(driver, EXAMPLE_PACK, "-o", path) as recording:
        run_scenario(driver)
        driver.work("bulk", 20_000)
    driver.close()
    path.chmod(0o644)

    status, text, errors = run_unprivileged("report", path, "--json", "report.json")
    assert status == 0, errors
    assert json.loads((open_folder / "report.json").read_text()) == recording.report
    assert text == recording.text
    assert recording.op("bulk")["count"] == 20_000


def test_a_quiet_capture_reaches_the_disk_and_outlives_a_kill(driver, tmp_path):
    require_root()
    path = tmp_path / "run.ttap"

    def has_the_last_free():
        done = run("report", path, "--json", "-")
        return done.status == 0 and json.loads(done.stdout)["summary"]["total_frees"] == 5

    with Tensortap("record", "--pack", EXAMPLE_PACK, "-p", driver.pid, "-o", path) as tracer:
        tracer.await_stderr(TRACING)
        run_scenario(driver)
        eventually(has_the_last_free, "the file has all records")
        tracer.signal(signal.SIGKILL)
        assert tracer.wait() == -signal.SIGKILL

    report = replay(path)
    check_scenario(report)
    assert_cut(report)
    assert list(tmp_path.iterdir()) == [path]


def test_a_file_that_cannot_grow_costs_only_itself(driver, tmp_path):
    path, limit = tmp_path / "run.ttap", 64 << 10
    with trace(driver, EXAMPLE_PACK, "-o", path, status=1) as recording:
        eventually(lambda: path.stat().st_size > 1000, "the first chunk is written")
        before = resource.prlimit(recording.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(recording.pid, resource.RLIMIT_FSIZE, (limit, before[1]))
        driver.work("bulk", 30_000)
        recording.await_stderr("tensortap: warning: cannot write the trace file: File too large")
        # report.json may be larger too.
        resource.prlimit(recording.pid, resource.RLIMIT_FSIZE, before)
        driver.work("later", 10)

    assert recording.op_counts == {"bulk": 30_000, "later": 10}
    assert recording.coverage("total_op_self_ns") == "exact"
    assert "the trace file is cut short" in recording.stderr
    assert_cut(replay(path))


def test_a_session_that_fails_to_start_keeps_the_old_file(tmp_path):
    path = tmp_path / "run.ttap"
    path.write_text("precious")
    no_process = Path("/proc/sys/kernel/pid_max").read_text().strip()
    assert run("record", "-p", no_process, "-o", path).status != 0
    assert path.read_text() == "precious"
    assert list(tmp_path.iterdir()) == [path]


def test_a_command_that_cannot_run_keeps_the_old_file(tmp_path):
    require_root()
    path = tmp_path / "run.ttap"
    path.write_bytes(b"precious")
    assert run("record", "-o", path, "--", tmp_path / "missing").status != 0
    assert path.read_bytes() == b"precious"


def test_two_spellings_of_one_output_are_refused(tmp_path):
    done = run("record", "-o", "out", "--json", "./out", "--", "true", cwd=tmp_path)
    assert done.status == 2
    assert "name the same file" in done.stderr


@pytest.mark.parametrize(
    "rule", ["quality.lost_events>0", "gaps.count>0", "past_limits.lost_arguments>0"]
)
def test_no_rule_passes_on_what_a_cut_has_taken(tmp_path, rule):
    path = tmp_path / "cut.ttap"
    path.write_bytes(SAMPLE.read_bytes()[:-1])
    assert run("report", SAMPLE, "--fail-on", rule).status == 0
    done = run("report", path, "--fail-on", rule)
    assert done.status == 1
    assert "the trace file is cut short" in done.stderr
    assert run("report", path, "--fail-on", rule, "--allow-partial").status == 0


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: b"", "it is empty"),
        (lambda data: b'{"format_version": 1}', "not a trace file"),
        (lambda data: data[:100] + bytes([data[100] ^ 1]) + data[101:], "damaged at offset 16"),
    ],
    ids=["empty", "json", "flipped"],
)
def test_a_bad_file_gives_no_report(tmp_path, damage, cause):
    path = tmp_path / "bad.ttap"
    path.write_bytes(damage(SAMPLE.read_bytes()))
    done = run("report", path)
    assert (done.status, done.stdout) == (1, "")
    assert cause in done.stderr
    assert str(path) in done.stderr


def test_a_cut_before_any_capture_claims_nothing(tmp_path):
    path = tmp_path / "cut.ttap"
    path.write_bytes(SAMPLE.read_bytes()[:100])
    done = run("report", path)
    assert done.status == 0, done.stderr
    assert "cut short after 16 readable bytes" in " ".join(done.stdout.split())


@pytest.mark.parametrize("name", ["session", "flight", "budget"])
@pytest.mark.parametrize("share", [0.01, 0.5, 0.9, 0.999])
def test_a_cut_is_the_first_thing_said(tmp_path, name, share):
    whole, path = SAMPLE.with_name(f"version-1-{name}.ttap"), tmp_path / "cut.ttap"
    path.write_bytes(whole.read_bytes()[: int(share * whole.stat().st_size)])
    done = run("report", path)
    assert done.status == 0 and f"{path}: the trace file is cut short" in done.stderr
    assert "the trace file is cut short" in done.stdout.splitlines()[0]
    for claim in ("none lost", " checked ", "Findings: none", "none fired"):
        assert claim not in done.stdout
    changes = run("diff", path, whole, "--fail-on", "total_allocations>+0", "--allow-partial")
    assert changes.status == 1 and f"{path}: the trace file is cut short" in changes.stderr
    assert "cut short" in changes.stdout.splitlines()[3]
