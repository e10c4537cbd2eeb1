# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Python stacks on each supported interpreter. The truth is the interpreter's own frames."""

import json
import re
import time
from pathlib import Path

import pytest

from harness import Target, line_number, record, replay, suspended
from mocks import build_blocks, compile_c
from procfs import FUTEX, state, system_call, threads
from runtimes import Torch, runtime

SOURCES = Path(__file__).with_name("python")
WORKLOAD = SOURCES / "workload.py"
MINORS = range(10, 16)


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return build_blocks(tmp_path_factory.mktemp("blocks"))


@pytest.fixture(scope="module")
def options(library):
    return "--stacks", "--pack", library.with_name("pack.json")


def python_frames(row):
    return [frame for frame in row["stack"] if frame["language"] == "python"]


def check_stacks(report, truth):
    """Blocks of one site share a row, which shows the stack of one of them."""
    rows = [row for row in report["live"] if row["tier"] == "request"]
    assert sum(row["allocs"] for row in rows) == len(truth)
    for size, stack in truth.items():
        (row,) = [row for row in rows if row["least_bytes"] <= int(size) <= row["most_bytes"]]
        frames = python_frames(row)
        assert [[frame["function"], frame["file"], frame["line"]] for frame in frames] == stack
        for frame in frames:
            foreign = frame["file"].endswith(("/threading.py", "/installed.py"))
            assert frame["own"] is not foreign, frame


@pytest.mark.parametrize("minor", MINORS)
def test_lines_are_the_interpreters_own(minor, library, options, tmp_path):
    trace = tmp_path / "trace.ttap"
    with Target([runtime(f"cpython-3{minor}") / "bin/python3", WORKLOAD, library]) as target:
        target.expect("ready")
        with record(*options, "-o", trace, "-p", target.pid) as recording:
            truth = json.loads(target.ask("go"))
            recording.wait()
    check_stacks(recording.report, truth)
    check_stacks(replay(trace), truth)


def switches(pid):
    """For each thread, how often it has left a CPU, if all are in futex()."""
    tids = threads(pid)
    if any(system_call(tid) != FUTEX for tid in tids):
        return None
    statuses = (Path(f"/proc/{tid}/status").read_text() for tid in tids)
    return [re.findall(r"ctxt_switches:\s(\d+)", status) for status in statuses]


@pytest.mark.parametrize(
    ("minor", "stacks"),
    [
        (10, 0),
        (12, 1),
        (15, 0),
        *(pytest.param(minor, 0, marks=pytest.mark.slow) for minor in MINORS[1:-1]),
    ],
)
def test_a_hung_thread_has_its_lines(minor, stacks, library, options, tmp_path):
    python, trace = runtime(f"cpython-3{minor}") / "bin/python3", tmp_path / "trace.ttap"
    with Target([python, SOURCES / "deadlock.py", library]) as target:
        truth = dict(json.loads(target.read()) for _ in range(3))
        target.await_output(lambda: switches(target.pid), "the deadlock")
        with record(*options[1 - stacks :], "-o", trace, "-p", target.pid) as recording:
            before = switches(target.pid)
        assert switches(target.pid) == before
    assert {row["tid"] for row in recording.report["threads"]} == set(truth)
    for row in recording.report["threads"]:
        frames = [[frame["function"], frame["file"], frame["line"]] for frame in python_frames(row)]
        assert frames == truth[row["tid"]]
        assert row["site"] == f"deadlock.py:{frames[0][2]} ({frames[0][0]})"
    assert replay(trace) == recording.report


@pytest.mark.parametrize(
    ("wait", "activity"),
    [("queue.Queue().get()", "idle"), ("threading.Semaphore(0).acquire()", "locked")],
)
def test_an_empty_queue_is_idleness_and_a_lock_is_not(wait, activity, library, options):
    program = f"import ctypes, queue, threading; ctypes.CDLL('{library}'); {wait}"
    with Target([runtime("cpython-312") / "bin/python3", "-c", program]) as target:
        target.await_output(lambda: switches(target.pid), "the wait")
        with record(*options[1:], "-p", target.pid) as recording:
            pass
    assert [row["activity"] for row in recording.report["threads"]] == [activity]


def is_asleep(pid):
    return all(state(tid) == "S" for tid in threads(pid))


@pytest.mark.parametrize(
    ("minor", "lock"),
    [(10, "Lock"), (12, "RLock"), (14, "Lock"), (12, "mutex"), (12, "none"), (14, "none")],
)
def test_a_deadlock_beside_an_event_loop_is_not_idleness(minor, lock, library, options):
    python = runtime(f"cpython-3{minor}") / "bin/python3"
    with Target([python, SOURCES / "locks.py", library, lock]) as target:
        target.expect("ready")
        target.await_output(lambda: is_asleep(target.pid), "the waits")
        with record(*options[1:], "-p", target.pid) as recording:
            time.sleep(2.2)  # the rule's threshold
    findings = recording.findings
    stuck = [row for row in recording.report["threads"] if row["activity"] == "contending"]
    assert (": it is idle\n" in recording.text) == (lock == "none")
    assert [row["kind"] for row in findings] == ([] if lock == "none" else ["deadlock"])
    assert len(stuck) == 2 * len(findings)
    for row in stuck + findings:
        assert "transfer" in [frame["function"] for frame in python_frames(row)]
    assert any("are deadlocked" in row["message"] for row in findings) == (lock == "mutex")


RESTLESS = """
import ctypes, sys, threading, time
ctypes.CDLL(sys.argv[1])
def left(depth, nap):
    return left(depth - 1, nap) if depth else time.sleep(nap)
def right(depth, nap):
    return right(depth - 1, nap) if depth else time.sleep(nap)
def work(nap):
    while True:
        left(40, nap)
        right(40, nap)
for number in range(8):
    threading.Thread(target=work, args=[2e-4 * 2**number]).start()
print("ready", flush=True)
"""


def test_a_thread_that_moves_gets_a_true_stack_or_none(library, options):
    with Target([runtime("cpython-312") / "bin/python3", "-c", RESTLESS, library]) as target:
        target.expect("ready")
        with record(*options[1:], "-p", target.pid) as recording:
            pass
    workers = [row for row in recording.report["threads"] if row["tid"] != target.pid]
    assert len(workers) == 8
    for row in workers:
        lines = {(frame["function"], frame["line"]) for frame in python_frames(row)}
        on_the_left = ("work", 10) in lines
        assert all(name != ("right" if on_the_left else "left") for name, _ in lines)


def test_launched_program_that_loads_libpython(library, options, tmp_path):
    home = runtime("cpython-310")
    embedder = compile_c(tmp_path / "embedder", SOURCES / "embedder.c")
    command = [embedder, home / "lib/libpython3.10.so.1.0", WORKLOAD, library]
    with record(*options, "--", *command, env={"PYTHONHOME": home}) as recording:
        recording.expect("ready")
        truth = json.loads(recording.ask("go"))
        recording.wait()
    check_stacks(recording.report, truth)


@pytest.mark.parametrize(
    ("version", "free_threaded", "note"),
    [
        (0x036300F0, 0, "no release of CPython 3.10 to 3.15"),
        (0x030D00F0, 1, "free-threaded"),
        (0x030E00F0, 0, "layout is not the usual one"),
        (0x030F00F0, 0, "layout is not the usual one"),
    ],
)
def test_unknown_interpreter_gets_a_note(version, free_threaded, note, library, options, tmp_path):
    defines = [f"-DVERSION={version}", f"-DFREE_THREADED={free_threaded}"]
    program = compile_c(tmp_path / "impostor", *defines, SOURCES / "impostor.c", library)
    with record(*options, "--", program) as recording:
        recording.wait()
    assert "no Python frames from impostor" in recording.stderr
    (said,) = recording.report["stack_notes"]
    assert note in said
    assert said in " ".join(recording.text.split())
    (row,) = [row for row in recording.report["live"] if row["tier"] == "request"]
    assert not python_frames(row)


FLOOD = """
import ctypes, sys
take_block = ctypes.CDLL(sys.argv[1]).take_block
print("ready", flush=True)
input()
for _ in range(1500):
    take_block(8)
print("done", flush=True)
input()
"""


def test_stacks_leave_room_in_the_ring_for_events(library, options):
    """The events fill under a quarter of the ring. Their stacks would fill it several times."""
    with Target([runtime("cpython-312") / "bin/python3", "-c", FLOOD, library]) as target:
        target.expect("ready")
        with (
            record(*options, "--ring-size", "1M", "-p", target.pid) as recording,
            suspended(recording),
        ):
            answer = target.ask("go")
    assert answer == "done"
    assert recording.report["quality"]["lost_events"] == 0
    rows = [row for row in recording.report["live"] if row["tier"] == "request"]
    assert sum(row["allocs"] for row in rows) == 1500
    unplaced = sum(row["allocs"] for row in rows if not row.get("site"))
    assert recording.report["past_limits"]["skipped_stacks"] == unplaced > 0


def test_tensors_are_held_by_the_users_line():
    line = line_number(Path(__file__).with_name("pytorch_workload.py"), "held.extend(getattr(")
    with Torch("torch-current") as target:
        target.call("release")
        with record("--stacks", "--ops", "none", "-p", target.pid) as recording:
            target.call("hold", "ones", 5, 64)
    (row,) = [row for row in recording.report["live"] if row["tier"] == "request"]
    assert (row["allocs"], row["bytes"]) == (5, 5 * 64 * 64 * 4)
    assert row["site"] == f"pytorch_workload.py:{line} (<genexpr>)"
