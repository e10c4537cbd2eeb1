# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""`tensortap session`, and what it shares with `record` and `report`."""

import json
import os
import signal
import time

import pytest

from harness import Session, check_report, replay, require_root, run
from procfs import patched_files
from support import expected, figures


@pytest.fixture
def options(driver, pack, tmp_path):
    return ["-p", driver.pid, "--pack", pack, "--json", tmp_path / "end.json"]


def read_report(path):
    report = json.loads(path.read_text())
    check_report(report)
    return report


def run_script(folder, script, *arguments):
    require_root()
    (folder / "script").write_bytes(script)
    result = run("session", "--script", "script", *arguments, cwd=folder)
    return result, [json.loads(line) for line in result.stdout.splitlines()]


@pytest.mark.quick
def test_three_captures_count_nothing_from_the_gaps(driver, options, tmp_path):
    trace = tmp_path / "run.ttap"
    with Session(*options, "-o", trace) as session:
        for rounds in (1, 20, 300):
            driver.work("gap", 4000)
            session.do("start")
            assert "libmyrt.so" in patched_files(driver.pid)
            driver.work("step", rounds)
            session.do("stop")
            assert patched_files(driver.pid) == set()
        driver.work("gap", 4000)
        summary = session.summary()
        session.do("quit")
        report = read_report(tmp_path / "end.json")
        assert session.wait() == 0
    assert figures(summary) == expected(321, 321)
    assert report["summary"] == summary
    assert report["coverage"]["request_pairing"]["status"] == "exact"
    assert [(op["name"], op["count"]) for op in report["ops"]] == [("step", 321)]
    assert len(report["captures"]) == session.stderr.count("tensortap: tracing") == 3
    assert replay(trace) == report


def test_a_block_that_is_reallocated_in_a_gap_is_not_freed_twice(driver, options):
    with Session(*options) as session:
        session.do("start")
        block = driver.alloc(8)
        driver.free(block)
        session.do("stop")
        assert driver.alloc(8) == block
        session.do("start")
        driver.free(block)
        session.do("stop")
        assert figures(session.summary()) == expected(1, 2, freed_pre_window=1)


def test_a_summary_in_an_open_capture_does_not_disturb_it(driver, options):
    with Session(*options) as session:
        session.do("start")
        blocks = [driver.alloc(100) for _ in range(3)]
        live = {"live_at_end_allocs": 3, "live_at_end_bytes": 300}
        assert figures(session.summary()) == expected(3, 0, **live)
        for block in blocks:
            driver.free(block)
        session.do("stop")
        assert figures(session.summary()) == expected(3, 3)


def test_marks_have_their_times(options, tmp_path):
    names, times = ["cold", 'step #3 "é"', "\x1b[2J"], [time.monotonic_ns()]
    with Session(*options, "-o", tmp_path / "run.ttap") as session:
        for name, then in zip(names, ["start", "stop", "quit"], strict=True):
            session.do(f"mark {name}")
            times.append(time.monotonic_ns())
            session.do(then)
    marks = read_report(tmp_path / "end.json")["marks"]
    assert [mark["name"] for mark in marks] == names
    for index, mark in enumerate(marks):
        assert times[index] <= mark["time_ns"] <= times[index + 1]
    text = run("report", tmp_path / "run.ttap").stdout
    assert "cold, before any capture" in text and f"{names[1]}, at " in text
    assert "\\x1b[2J" in text and "\x1b" not in text


@pytest.mark.quick
def test_wrong_commands_are_answered_and_the_session_lives(driver, options, tmp_path):
    wrong = {
        "strat": "unknown command 'strat'",
        "start": "open already",
        "stop now": "takes no argument",
        "sleep": "needs a time",
        "sleep soon": "soon",
        "sleep -1s": "-1s",
        "mark": "needs a name",
        "mark 'open": "never closed",
        "mark 'a' b": "closing quote",
        "mark a\0b": "NUL",
        "mark " + "x" * 9000: "longer than",
        "save -": "stdout",
        f"save {tmp_path}/no/report.json": "No such file",
        "\udcff": "unknown command",
    }
    with Session(*options) as session:
        session.do("start")
        for number, (line, words) in enumerate(wrong.items(), start=2):
            answer = session.tell(line)
            assert (answer["ok"], answer["line"]) == (False, number)
            assert words in answer["error"]
        driver.work("step", 2)
        assert session.summary()["total_frees"] == 2
        session.do("stop")
        assert session.tell("stop")["error"] == "no capture is open"
        session.do("quit")
        assert session.wait() == 2


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("sleep 1ms #wait", 0),
        ("sleep 1ms#wait", 0),
        ("summary#now", 0),
        ("sleep #wait", 2),
        ("slep 1ms", 2),
        ("mark 'open", 2),
        ("stop", 2),
        ("save no/report.json", 1),
    ],
)
def test_a_refused_line_is_in_the_exit_status(options, tmp_path, line, status):
    result, answers = run_script(tmp_path, f"mark first\n{line}\nmark last\n".encode(), *options)
    assert [answer["ok"] for answer in answers] == [True, not status, True]
    assert result.status == status
    assert ("line 2: " in result.stderr) == bool(status)


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_a_script_as_people_write_it(options, tmp_path, ending):
    lines = [
        "\ufeff# a comment",
        "",
        "  Start  #go",
        "\tsleep\t0.01s",
        "sleep\xa020\xa0ms # and another",
        "wrong",
        "mark  'a # b'  # quoted",
        "stop ",
        "save my report.json  ",
        'save "another one.json"',
    ]
    result, answers = run_script(tmp_path, ending.join(lines).encode(), *options)
    assert result.status == 2
    assert [answer.get("line", "ok") for answer in answers] == ["ok"] * 3 + [6] + ["ok"] * 4
    report = read_report(tmp_path / "my report.json")
    assert report == read_report(tmp_path / "another one.json")
    assert [mark["name"] for mark in report["marks"]] == ["a # b"]
    assert report["captures"][0]["end_ns"] - report["captures"][0]["start_ns"] >= 30e6


def test_a_script_that_cannot_be_read_is_named(options, tmp_path):
    result, answers = run_script(tmp_path, "start\n".encode("utf-16"), *options)
    assert (result.status, answers) == (1, []) and "UTF-16" in result.stderr
    for path in (tmp_path / "missing", tmp_path):
        result = run("session", "--script", path, *options)
        assert result.status == 1 and str(path) in result.stderr


@pytest.mark.parametrize("how", ["end of input", "signal", "signal in a sleep"])
def test_an_open_capture_is_ended_and_reported(driver, options, tmp_path, how):
    with Session(*options) as session:
        session.do("start")
        driver.work("step", 5)
        if how == "end of input":
            session.process.stdin.close()
        else:
            session.send("sleep 1h" if "sleep" in how else "")
            session.signal(signal.SIGTERM)
        assert session.wait() == 0
    assert figures(read_report(tmp_path / "end.json")["summary"]) == expected(5, 5)
    assert patched_files(driver.pid) == set()


def test_the_duration_ends_a_session_that_waits_for_input(options):
    with Session(*options, "-d", "50ms") as session:
        assert session.wait() == 0


def test_a_reader_that_has_gone_ends_the_session(driver, options, tmp_path):
    with Session(*options) as session:
        session.do("start")
        session.process.stdout.close()
        session.send("mark unheard")
        assert session.process.wait(session.timeout) == 1
    assert len(read_report(tmp_path / "end.json")["marks"]) == 1
    assert patched_files(driver.pid) == set()


@pytest.mark.quick
def test_the_session_outlives_its_target(driver, options):
    with Session(*options) as session:
        session.do("start")
        driver.work("step", 5)
        driver.close()
        assert session.tell("sleep 1h") == {"ok": True, "cut_short": "no target is left"}
        session.do("stop")
        assert session.tell("start")["error"] == "no target is left"
        assert session.summary()["total_frees"] == 5


@pytest.mark.parametrize("first", ["start", "sleep 0"])
def test_a_command_neither_eats_the_script_nor_answers(first):
    with Session("--", "sh", "-c", "cat; echo noise; exit 7") as session:
        session.do(first)
        session.send("sleep 1h\nmark after\nquit")
        assert session.wait() == 4
    assert [json.loads(line)["ok"] for line in session.stdout.splitlines()] == [True] * 3
    assert "noise" in session.stderr


def test_a_command_that_is_never_started_does_not_run(tmp_path):
    result, _ = run_script(tmp_path, b"mark idle\n", "--", "touch", "ran")
    assert (result.status, result.stderr) == (0, "")
    assert not (tmp_path / "ran").exists()


def test_a_command_that_cannot_run_fails_the_session(tmp_path):
    result, answers = run_script(tmp_path, b"start\nstop\n", "--", "./missing")
    assert result.status == 1
    assert "cannot run ./missing" in answers[0]["error"] and not answers[1]["ok"]


@pytest.mark.parametrize(("limit", "status"), [(2, 3), (3, 4)])
def test_a_rule_outranks_the_commands_failure(workloads, pack, tmp_path, limit, status):
    require_root()
    rule = ["--fail-on", f"total_allocations > {limit}"]
    options = [*rule, "--pack", pack, "-o", tmp_path / "run.ttap"]
    command = ["--", workloads.driver(), "work step 3", "call _exit 9"]
    assert run("record", *options, *command).status == status
    assert run_script(tmp_path, b"start\nsleep 1h\n", *options, *command)[0].status == status
    assert run("report", tmp_path / "run.ttap", *rule).status == (3 if status == 3 else 0)


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (["record", "-o", "old", "--pack", os.devnull, "--", "true"], 2),
        (["record", "-o", "old", "-p", 2**31 - 1], 1),
        (["record", "-o", "old", "--json", "old", "--", "true"], 2),
        (["session", "-o", "-", "--", "true"], 2),
        (["session", "--json", "-", "--", "true"], 2),
        (["report", "old", "--json", "./old"], 2),
        (["report", "old", "old"], 2),
        (["report", "old"], 1),
        (["report"], 2),
    ],
)
def test_a_mistake_costs_no_file(tmp_path, arguments, status):
    (tmp_path / "old").write_text("precious")
    result = run(*arguments, cwd=tmp_path)
    assert (result.status, result.stdout) == (status, "") and result.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["precious"]


@pytest.mark.parametrize(
    "arguments",
    [
        ["record", "--pack", "input", "--json", "./input", "--", "true"],
        ["record", "--pack", "input", "-o", "input", "--", "true"],
        ["session", "--script", "input", "--json", "input", "--", "true"],
        ["probes", "--pack", "input", "--json", "input", "/bin/true"],
        ["probes", "--json", "input", "input"],
    ],
)
def test_no_output_replaces_an_input(pack, tmp_path, arguments):
    (tmp_path / "input").write_text(pack.read_text())
    result = run(*arguments, cwd=tmp_path)
    assert result.status == 2 and "would overwrite the input" in result.stderr
    assert (tmp_path / "input").read_text() == pack.read_text()


def test_save_does_not_replace_a_pack(driver, pack, tmp_path):
    (tmp_path / "input").write_text(pack.read_text())
    _, answers = run_script(tmp_path, b"save input\n", "--pack", "input", "-p", driver.pid)
    assert "would overwrite" in answers[0]["error"]
    assert (tmp_path / "input").read_text() == pack.read_text()


def test_a_failed_start_keeps_the_old_trace(tmp_path):
    (tmp_path / "run.ttap").write_text("precious")
    result, _ = run_script(tmp_path, b"start\n", "-o", "run.ttap", "--", "./missing")
    assert result.status == 1
    assert (tmp_path / "run.ttap").read_text() == "precious"


def test_save_does_not_replace_the_trace(driver, options, tmp_path):
    _, answers = run_script(tmp_path, b"start\nsave ./run.ttap\n", *options, "-o", "run.ttap")
    assert answers[1]["error"] == "save would overwrite the trace"
    assert run("report", tmp_path / "run.ttap").status == 0


@pytest.mark.parametrize("rule", ["quality.lost_events>0", "request_pairing.double_frees>0"])
def test_no_rule_passes_without_a_capture(driver, options, tmp_path, rule):
    result, _ = run_script(tmp_path, b"strat\n", *options, "--fail-on", rule)
    assert result.status == 1
    assert "cannot be judged" in result.stderr and "nothing was captured" in result.stderr


def test_no_rule_passes_on_what_an_open_capture_has_yet_to_list(driver, options, tmp_path):
    saved = tmp_path / "open.json"
    with Session(*options) as session:
        session.tell("start")
        driver.alloc(4096)
        session.tell(f"save {saved}")
    for rule in "live[request].bytes>1K", "threads.count>0":
        done = run("diff", saved, saved, "--fail-on", rule)
        assert done.status == 1 and "made during a capture" in done.stderr
