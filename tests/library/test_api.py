# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The public API, through a program that is built on the installed library."""

import errno
import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from harness import FIELDS, PAIRINGS, ROOT, VERDICTS, check_report, eventually, require_root, run
from installation import Caller
from procfs import children, patched_files, threads
from support import expected, figures

UNITS = {"": 1, "ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9, "B": 1, "KiB": 1 << 10, "MiB": 1 << 20}
VALUE = rf"(n/a|true|false|[\d,.]+(?: (?:{'|'.join(filter(None, UNITS))})\b)?)[~*]?"


@pytest.fixture(scope="module")
def program(installation, tmp_path_factory):
    return installation.build_caller(tmp_path_factory.mktemp("caller"))


@pytest.fixture
def caller(program):
    with Caller(program) as started:
        yield started
        started.end()


def struct_of(dump):
    return {name: int(value) for name, value in map(str.split, dump["struct"].splitlines())}


def flatten(summary):
    flat = {}
    for name, value in summary.items():
        if isinstance(value, dict):
            flat |= {f"{name}.{member}": number for member, number in value.items()}
        else:
            flat[name] = int(value)
    return flat


def parse_text(text):
    """{name: value as it is written}, of every row in the summary's two tables."""
    totals, pairings = re.search(
        r"^Summary.*?\n(.*?)\n\nPairing.*?\n(.*?)(?:\n\n|\n?\Z)", text, re.M | re.S
    ).groups()
    values = dict(re.findall(rf"(\w+) +{VALUE}", totals))
    assert not re.sub(rf"\w+ +{VALUE}", "", totals).strip()
    titles, *rows = pairings.splitlines()
    for row in rows:
        name, rest = row.split(maxsplit=1)
        cells = re.findall(VALUE, rest)
        names = [name] if len(cells) == 1 else [f"{title}.{name}" for title in titles.split()]
        values |= dict(zip(names, cells, strict=True))
    return values


def stands_for(written, value):
    """Times and sizes are rounded to their last digit; counts are not."""
    if written in ("true", "false"):
        return value == (written == "true")
    digits, _, unit = written.replace(",", "").partition(" ")
    slack = UNITS[unit] * 10 ** -len(digits.partition(".")[2]) / 2
    return abs(float(digits) * UNITS[unit] - value) <= slack * 1.001


def assert_forms_agree(dump):
    report, struct = json.loads(dump["json"]), struct_of(dump)
    check_report(report)
    assert flatten(report["summary"]) == struct

    rows = [line.split(" ", 2) for line in dump["coverage"].splitlines()]
    coverage = {name: {"status": status, "reason": reason} for name, status, reason in rows}
    verdicts = {
        verdict: report["coverage"][pairing]
        for verdict, pairing in zip(VERDICTS, PAIRINGS, strict=True)
    }
    assert coverage == report["coverage"] | verdicts

    for text in (dump["summary"], dump["text"]):
        values = parse_text(text)
        assert sorted(values) == sorted(struct)
        for name, written in values.items():
            entry = coverage[name.partition(".")[0]]
            if entry["status"] == "unavailable":
                assert written == "n/a" and entry["reason"] in " ".join(text.split()), name
            else:
                assert stands_for(written, struct[name]), name


@pytest.mark.quick
def test_struct_text_and_json_agree_live_and_from_a_file(caller, driver, pack, tmp_path):
    trace = tmp_path / "run.ttap"
    old = [driver.alloc(8) for _ in range(3)], [driver.alloc(8, "segment") for _ in range(4)]
    caller.do(f"pid {driver.pid}", f"pack {pack}", f"trace {trace}", "open", "begin")
    driver.work("step", 1200)
    for _ in range(5):
        driver.alloc(4000)
    for _ in range(2):
        driver.alloc(3 << 20, "segment")
    twice = driver.alloc(8)
    for block in (twice, twice, *old[0]):
        driver.free(block)
    for block in old[1]:
        driver.free(block, "segment")
    caller.do("mark the middle", "end", "finish", "report")
    live = caller.dump(tmp_path / "live")
    caller.do("close", f"load {trace}")
    saved = caller.dump(tmp_path / "saved")

    assert_forms_agree(live)
    assert saved == live
    assert run("report", trace).stdout == live["text"]
    assert run("report", trace, "--json", "-").stdout == live["json"]
    summary = json.loads(live["json"])["summary"]
    assert figures(summary) == expected(
        1206,
        1205,
        live_at_end_allocs=5,
        live_at_end_bytes=20000,
        freed_pre_window=3,
        double_frees=1,
    )
    assert figures(summary, "segment") == expected(
        2, 4, live_at_end_allocs=2, live_at_end_bytes=6 << 20, freed_pre_window=4
    )


def test_the_ring_is_read_while_the_caller_does_something_else(caller, driver, pack, tmp_path):
    """Records reach the file only by way of the ring's reader."""
    trace = tmp_path / "run.ttap"
    caller.do(f"pid {driver.pid}", f"pack {pack}", f"trace {trace}", "open", "begin")

    def saved_allocations():
        saved = run("report", trace, "--json", "-")
        return saved.status == 0 and json.loads(saved.stdout)["summary"]["total_allocations"]

    driver.work("step", 100)
    eventually(lambda: saved_allocations() == 100, "the trace has caught up")


def test_a_command_that_has_yet_to_start_holds_nothing_of_the_callers(caller):
    """It would keep the probes of another session in place, and its sockets open."""
    require_root()
    caller.do("run true", "open")
    command, watchdog = (Path(f"/proc/{child}/fd") for child in children(caller.pid))
    eventually(lambda: len(list(command.iterdir())) == 4, "it has stdio and its gate alone")
    assert len(list(watchdog.iterdir())) == len(["channel", "ring", "pidfd", "pipe", "pipe"])


def test_a_launched_command_is_not_left_held(caller, tmp_path):
    """It is stopped at each exec, and only the session's own thread can let it go on."""
    require_root()
    script, done = tmp_path / "script", tmp_path / "done"
    script.write_text(f"#!/bin/sh\nexec env touch {done}\n")
    script.chmod(0o755)
    caller.do(f"run {script}", "open", "begin")
    eventually(done.exists, "the command has run")
    assert caller.ask(f"wait {2**64 - 1}") == "2"
    caller.do("end", "report")
    assert json.loads(caller.dump(tmp_path / "dump")["json"])["command"] == {"exit_status": 0}


@pytest.mark.quick
def test_a_session_leaves_the_process_and_the_target_as_they_were(caller, driver, pack):
    def state():
        folder = Path(f"/proc/{caller.pid}")
        # The C library catches the signals from 32 on for itself, once there is a thread.
        masks = re.findall(r"Sig(?:Blk|Ign|Cgt):\t(\w+)", (folder / "status").read_text())
        return (
            [int(mask, 16) & (1 << 31) - 1 for mask in masks],
            (folder / "limits").read_text(),
            sorted(path.name for path in (folder / "fd").iterdir()),
            [(task / "children").read_text() for task in (folder / "task").iterdir()],
        )

    caller.do(f"pid {driver.pid}", f"pack {pack}")
    before = state()
    caller.do("open", "begin")
    assert "libmyrt.so" in patched_files(driver.pid)
    caller.do("close")
    assert patched_files(driver.pid) == set()
    eventually(lambda: len(threads(caller.pid)) == 1, "threads end")
    assert state() == before


@pytest.mark.quick
def test_calls_out_of_order_fail_and_change_nothing(caller, driver, pack):
    caller.do(f"pid {driver.pid}", f"pack {pack}", "open")
    assert caller.refusal("end") == (errno.EALREADY, "no capture is open")
    caller.do("begin")
    assert caller.refusal("begin") == (errno.EALREADY, "a capture is open already")
    for line in ("mark", "mark " + "x" * 256):
        assert caller.refusal(line)[0] == errno.EINVAL
    caller.do("wait 1000", "finish", "finish", "report")
    assert patched_files(driver.pid) == set()
    for line in ("begin", "wait 0", "mark late"):
        assert caller.refusal(line) == (errno.EINVAL, "the session is finished")


@pytest.mark.quick
@pytest.mark.parametrize(
    ("lines", "code", "words"),
    [
        (["open"], errno.EINVAL, "no target"),
        (["pid 1", "run true", "open"], errno.EINVAL, "not both"),
        (["run true", "size 0", "open"], errno.EINVAL, "sizeof"),
        (["run true", f"ring {1 << 32}", "open"], errno.EINVAL, "ring_size"),
        (["run true", "pack /dev/null", "open"], errno.EBADMSG, "/dev/null"),
        (["load /nowhere.ttap"], errno.ENOENT, "/nowhere.ttap"),
    ],
)
def test_a_refusal_names_its_cause(caller, lines, code, words):
    caller.do(*lines[:-1])
    found, message = caller.refusal(lines[-1])
    assert found == code and words in message


def test_no_command_is_launched_whose_exit_would_go_unseen(program):
    ignore = {"preexec_fn": lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN)}
    with Caller(program, **ignore) as caller:
        caller.do("run true")
        assert "SIGCHLD" in caller.refusal("open")[1]


@pytest.mark.quick
def test_no_command_is_held_for_a_dead_caller_whose_child_lives(program, tmp_path):
    require_root()
    command, gate, life, pid, done = (
        tmp_path / name for name in ("command", "gate", "life", "pid", "done")
    )
    command.write_text(f"#!/bin/sh\necho $$ >{pid}\nread line <{gate}\nexec touch {done}\n")
    command.chmod(0o755)
    os.mkfifo(gate)
    os.mkfifo(life)
    with Caller(program) as caller, life.open("r+b", 0), gate.open("r+b", 0) as opener:
        caller.do(f"run {command}", "open", "begin", f"fork {life}")
        eventually(lambda: pid.exists() and pid.read_text(), "the command runs")
        handle = os.pidfd_open(int(pid.read_text()))
        os.kill(caller.pid, signal.SIGKILL)
        os.waitid(os.P_PID, caller.pid, os.WEXITED | os.WNOWAIT)
        opener.write(b"\n")
        try:
            eventually(done.exists, "the command gets past its exec")
        except BaseException:
            signal.pidfd_send_signal(handle, signal.SIGKILL)
            raise
        finally:
            os.close(handle)


def test_a_budget_is_held_between_calls_and_in_each_capture(caller, driver, pack, tmp_path):
    def is_paused():
        driver.work("costly", 2000)
        return "libmyrt.so" not in patched_files(driver.pid)

    caller.do(f"pid {driver.pid}")
    for share in ("2", "0.0001", "-0.02", "nan"):
        caller.do(f"budget {share}")
        assert caller.refusal("open")[0] == errno.EINVAL
    caller.do("budget 0.1", f"pack {pack}", "open", "begin")
    eventually(is_paused, "the capture has paused")
    caller.do("mark paused", "report", "end")
    assert not patched_files(driver.pid)
    caller.do("begin")
    driver.alloc(777)
    caller.do("end", "report")
    report = json.loads(caller.dump(tmp_path / "dump")["json"])
    check_report(report)
    assert report["budget"]["max_overhead"] == 0.1 and report["budget"]["pauses"]
    assert [row["bytes"] for row in report["live"]] == [777]


def rewrite(text, pattern, replacement):
    text, count = re.subn(pattern, replacement, text, flags=re.S)
    assert count == 1, pattern
    return text


def capture_with(program, driver, pack, folder):
    with Caller(program) as caller:
        caller.do(f"pid {driver.pid}", f"pack {pack}", "open", "begin")
        driver.work("step", 9)
        caller.do("end", "report")
        dump = caller.dump(folder / "dump")
        caller.end()
    return dump


def test_a_locale_with_a_decimal_comma_changes_nothing(program, tmp_path):
    source = 'LC_NUMERIC\ndecimal_point ","\nthousands_sep ""\ngrouping -1\nEND LC_NUMERIC\n'
    # It complains of the categories that are left out.
    subprocess.run(["localedef", "-c", tmp_path / "comma"], input=source, text=True, check=False)
    comma = {"LOCPATH": str(tmp_path), "LC_ALL": "", "LC_NUMERIC": "comma"}
    assert subprocess.check_output(["/usr/bin/printf", "%.1f", "1"], env=comma) == b"1,0"
    dumps = []
    for name, environment in ("plain", {}), ("other", comma):
        with Caller(program, env=environment) as caller:
            caller.do(f"load {ROOT / 'tests/samples/version-1-budget.ttap'}")
            dumps.append(caller.dump(tmp_path / name))
            caller.end()
    assert dumps[0] == dumps[1]


def test_a_caller_with_smaller_structs(installation, driver, pack, tmp_path):
    header = rewrite(installation.header.read_text(), r"\\\n\tX\(SEGMENT_ALLOCATIONS.*?\n\n", "\n")
    header = rewrite(header, r"\tuint64_t flags;.*?\n\};", "};")
    header = rewrite(header, r"#define TT_LEAST_OVERHEAD .*?\n", "")
    dump = capture_with(installation.build_caller(tmp_path, header), driver, pack, tmp_path)
    struct = struct_of(dump)
    assert list(struct) == list(FIELDS[:6])
    assert struct.items() <= flatten(json.loads(dump["json"])["summary"]).items()
    assert struct["total_frees"] == 9


def test_a_caller_with_larger_structs(installation, driver, pack, tmp_path):
    new_field = r"\1 X(FUTURE, total_future, size_t, COUNT)"
    header = rewrite(installation.header.read_text(), r"(X\(SEGMENT_BALANCED.*?\))", new_field)
    header = rewrite(header, r"(\tvoid \*context;\n)", r"\1uint64_t future;\n")
    program = installation.build_caller(tmp_path, header)
    dump = capture_with(program, driver, pack, tmp_path)
    assert struct_of(dump) == flatten(json.loads(dump["json"])["summary"]) | {"total_future": 0}
    assert dump["coverage"].splitlines()[-1].startswith("unknown unavailable")
    with Caller(program) as caller:
        caller.do(f"pid {driver.pid}", "future")
        assert caller.refusal("open")[0] == errno.E2BIG
