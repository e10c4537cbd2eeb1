# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""--fail-on and diff, from outside. The truth is how gating/benchmark.c was told to run."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from harness import (
    ROOT,
    TENSORTAP,
    TRACING,
    Session,
    Target,
    Tensortap,
    attempts,
    require_root,
    run,
)
from support import EXAMPLE_PACK, op_time

SOURCES = Path(__file__).with_name("gating")
# Recorded once from `benchmark 10 3 1000`, and never to be made again: saved reports must last.
SAMPLE = SOURCES / "report-1.json"
PAGES = "".join(
    (ROOT / page).read_text() for page in ("docs/guide/regression.md", "docs/reference/rules.md")
)
LONG_OP = 100_000


@pytest.fixture(scope="module")
def benchmark(tmp_path_factory):
    """benchmark(STEPS, TENSORS, MICROSECONDS) gives the arguments that launch and trace it."""
    require_root()
    program = tmp_path_factory.mktemp("gating") / "benchmark"
    subprocess.run(["cc", "-O0", SOURCES / "benchmark.c", "-o", program], check=True)
    return lambda *numbers: ["--pack", SOURCES / "pack.json", "--", program, *numbers]


def diff_of(*paths):
    result = run("diff", *paths, "--json", "-")
    assert result.status == 0, result.stderr
    return json.loads(result.stdout)


def edited(path, **keys):
    path.write_text(json.dumps(json.loads(SAMPLE.read_text()) | keys))
    return path


@pytest.mark.quick
def test_a_saved_report_is_read_however_it_is_laid_out(open_folder, run_unprivileged):
    text = json.dumps(json.loads(SAMPLE.read_text()), indent="\t", sort_keys=True)
    (open_folder / "a.json").write_bytes(SAMPLE.read_bytes())
    (open_folder / "b.json").write_text(text, encoding="utf-8-sig", newline="\r\n")
    status, stdout, stderr = run_unprivileged("diff", "a.json", "b.json", "--json", "-")
    assert (status, stderr) == (0, "")
    diff = json.loads(stdout)
    same = {"difference": 0, "percent": 0, "status": "exact"}
    assert diff["summary"]["total_allocations"] == {
        "total": {"before": 30, "after": 30} | same,
        "per_step": {"before": 3, "after": 3} | same,
    }
    assert diff["summary"]["total_kernel_ns"]["total"]["before"] is None
    assert [(op["name"], op["presence"]) for op in diff["ops"]] == [("matmul", "both")]


def test_a_report_may_come_through_a_pipe():
    with Tensortap("diff", SAMPLE, "/dev/stdin", "--fail-on", "steps.count==10") as diff:
        diff.send(SAMPLE.read_text())
        diff.process.stdin.close()
        assert diff.wait() == 3, diff.stderr


@pytest.mark.quick
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{"format_version": 2}', "use a newer tensortap"),
        (b'{"traceEvents": []}', "is not a report"),
        (b'{"format_version": 1, "summary": {', "ends too early"),
        ("{}".encode("utf-16"), "UTF-16"),
        (b"", "empty"),
    ],
)
def test_what_is_no_report_is_refused_with_the_cause(tmp_path, content, cause):
    (tmp_path / "odd.json").write_bytes(content)
    result = run("diff", SAMPLE, tmp_path / "odd.json")
    assert (result.status, result.stdout) == (1, "")
    assert "odd.json" in result.stderr and cause in result.stderr


def test_diff_does_not_overwrite_its_input(tmp_path):
    path = edited(tmp_path / "a.json")
    assert run("diff", SAMPLE, path, "--json", path).status == 2
    assert json.loads(path.read_text()) == json.loads(SAMPLE.read_text())


@pytest.mark.quick
def test_a_partial_side_passes_only_if_allowed(tmp_path):
    coverage = {"total_frees": {"status": "partial", "reason": "a full ring"}}
    command = "diff", edited(tmp_path / "a.json", coverage=coverage), SAMPLE
    refused = run(*command, "--fail-on", "total_frees>+1")
    assert refused.status == 1 and "partial in BEFORE (a full ring)" in refused.stderr
    assert run(*command, "--fail-on", "total_frees>+1", "--allow-partial").status == 0
    assert run(*command, "--fail-on", "total_frees>+1", "--fail-on", "total_frees>1").status == 3


def test_the_rules_on_the_page_are_well_formed():
    rules = re.findall(r"[`']([a-z]\S+ (?:[<>]|==) [^\s`']+)[`']", PAGES)
    assert len(rules) > 15
    result = run("diff", SAMPLE, SAMPLE, *(f"--fail-on={rule}" for rule in rules))
    assert result.status in (1, 3), result.stderr


@pytest.mark.quick
@pytest.mark.parametrize("command", ["record", "session"])
def test_a_misspelt_rule_launches_nothing(command, tmp_path):
    result = run(command, "--fail-on", "total_alocations>1", "--", "touch", tmp_path / "ran")
    assert result.status == 2 and "the nearest is total_allocations" in result.stderr
    assert TRACING not in result.stderr and not (tmp_path / "ran").exists()


JUDGEMENTS = [
    ("total_allocations/step > 2", 3, "matched: it is 3"),
    ("ops[matmul].count != 4", 0, ""),
    ("total_host_syncs > 0", 1, "unavailable"),
]


@pytest.mark.quick
@pytest.mark.parametrize(("rule", "status", "words"), JUDGEMENTS)
def test_record_and_report_judge_alike(benchmark, tmp_path, rule, status, words):
    trace, report = tmp_path / "a.ttap", tmp_path / "a.json"
    live = run("record", "-o", trace, "--json", report, "--fail-on", rule, *benchmark(4, 3, 0))
    for result in live, run("report", trace, "--fail-on", rule):
        assert result.status == status and words in result.stderr, result.stderr
    diff = diff_of(trace, report)
    assert diff["steps"]["count"]["total"]["before"] == 4
    assert {field["total"]["difference"] for field in diff["summary"].values()} == {0, None}


@pytest.mark.parametrize(("level", "status"), [("none", 1), ("compute", 1), ("all", 3)])
def test_an_op_that_was_left_out_cannot_be_forbidden(benchmark, tmp_path, level, status):
    pack, report, trace = tmp_path / "pack.json", tmp_path / "a.json", tmp_path / "a.ttap"
    _, original, *command = benchmark(1, 1, 0)
    pack.write_text(json.dumps(json.loads(original.read_text()) | {"metadata_ops": ["mat*"]}))
    options = "--pack", pack, "--ops", level, "--json", report, "-o", trace
    assert run("record", *options, "--fail-on", "ops[matmul].count>0", *command).status == status
    assert run("report", trace, "--fail-on", "ops[matmul].count>0").status == status
    assert json.loads(report.read_text())["op_choice"]["level"] == level


@pytest.mark.parametrize(("limit", "status"), [(4, 3), (5, 0)])
def test_a_session_judges_all_its_captures(driver, limit, status):
    require_root()
    arguments = "--pack", EXAMPLE_PACK, "-p", driver.pid, f"--fail-on=total_allocations>{limit}"
    with Session(*arguments) as session:
        for rounds in 2, 3:
            session.do("start")
            driver.work("matmul", rounds)
            session.do("stop")
        session.send("quit")
        assert session.wait() == status, session.stderr


@pytest.mark.parametrize(
    ("baseline", "current", "status", "words"),
    [
        ((2, 3, 3 * LONG_OP), (2, 3, 0), 0, ""),
        ((2, 3, 0), (2, 3, LONG_OP), 3, "'total_op_self_ns > +25%' matched"),
        ((4, 3, 0), (4, 4, 0), 3, "'total_allocations > +5%' matched: it went from 12 to 16"),
        ((4, 3, 0), (), 4, ""),
    ],
    ids=["faster", "slower", "more tensors", "benchmark fails"],
)
def test_the_recipe_on_the_page(benchmark, tmp_path, baseline, current, status, words):
    (tmp_path / "gate.sh").write_text(re.search(r"```sh\n(#!.*?)```", PAGES, re.DOTALL)[1])
    before, after = tmp_path / "baseline.json", tmp_path / "current.json"
    command = ["sh", "gate.sh", "baseline.json", *benchmark(*current)]
    path = f"{TENSORTAP.parent}:{os.environ['PATH']}"
    for _ in attempts("no wait for a CPU has made the short ops look like the long ones"):
        assert run("record", "--json", before, *benchmark(*baseline)).status == 0
        with Target(command, cwd=tmp_path, env={"PATH": path}) as job:
            job.wait()
        assert after.exists(), job.stderr
        if min(op_time(before), op_time(after)) < LONG_OP * 1000:
            break
    assert job.wait() == status and words in job.stderr, job.stderr
