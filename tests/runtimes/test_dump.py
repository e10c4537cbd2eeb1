# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""tensortap dump, on threads whose places are known. The truth is the interpreter's own frames."""

import json
import os
import signal

import pytest

from harness import Target, eventually, line_number, require_root, run
from parked import STANDING, await_sleep, build_relay, functions, python_frames, read_parked
from procfs import is_stopped, state, system_call, threads
from runtimes import runtime

AWAKE = ("running", "runnable")


@pytest.fixture(scope="module")
def relay(tmp_path_factory):
    return build_relay(tmp_path_factory.mktemp("relay"))


def dump(*arguments, **options):
    done = run("dump", "--json", "-", *arguments, **options)
    assert done.status == 0, done.stderr
    return json.loads(done.stdout)


def by_tid(found):
    return {row["tid"]: row for row in found["threads"]}


@pytest.mark.parametrize("minor", range(10, 16))
def test_every_thread_is_where_it_says(minor, relay):
    with Target([runtime(f"cpython-3{minor}") / "bin/python3", STANDING, relay]) as target:
        parked = read_parked(target, "ready")
        switches = await_sleep([tid for _, tid, _ in parked])
        before = switches()
        quiet = dump("-p", target.pid)
        assert switches() == before
        target.send("hog")
        (_, spinner, spinner_frames), (_, starved, _) = read_parked(target, "hogging")
        await_sleep([starved])
        busy = by_tid(dump("-p", target.pid))

    assert quiet["processes"] == [{"pid": target.pid, "name": "python3", "python": f"3.{minor}"}]
    assert not any(row["holds_gil"] for row in quiet["threads"])
    for rows in (by_tid(quiet), busy):
        for role, tid, frames in parked:
            row = rows[tid]
            assert row["state"] == "blocked", role
            if role == "recursion":
                assert len(python_frames(row)) >= 96
                assert python_frames(row) == frames[: len(python_frames(row))]
                assert functions(row)[-1] == "[outer frames cut]"
            else:
                assert python_frames(row) == frames, role
            assert row["whole"] is (role != "recursion"), role
            assert not [name for name in functions(row) if "EvalFrame" in name or "ectorc" in name]

    roles = {role: busy[tid] for role, tid, _ in parked}
    chain = ["innermost", "relay_inner", "<lambda>", "between", "relay_outer", "callbacks"]
    assert [name for name in functions(roles["callbacks"]) if name in chain] == chain
    assert any(name.startswith("time_sleep") for name in functions(roles["sleeper"]))
    assert roles["contender"]["holder"] == roles["owner"]["tid"]
    assert roles["contender"]["system_call"] == "futex"

    assert [tid for tid, row in busy.items() if row["holds_gil"]] == [target.pid]
    assert [tid for tid, row in busy.items() if row["state"] == "gil"] == [starved]
    assert busy[target.pid]["state"] in AWAKE
    assert functions(busy[target.pid]) == ["hog", "<module>"]
    assert busy[target.pid]["stack"][0]["line"] - line_number(STANDING, "the hog's loop") in (0, 1)
    assert busy[spinner]["state"] in AWAKE
    assert functions(busy[spinner])[0] == "spin_natively"
    assert python_frames(busy[spinner]) == spinner_frames


def test_the_text_groups_threads_and_marks_the_holder(relay):
    with Target([runtime("cpython-312") / "bin/python3", STANDING, relay]) as target:
        tids = {role: tid for role, tid, _ in read_parked(target, "ready")}
        target.send("hog")
        _, (_, starved, _) = read_parked(target, "hogging")
        await_sleep([starved, *tids.values()])
        text = run("dump", "-p", target.pid).stdout
    print(text)
    assert text.startswith(f'Process {target.pid} "python3": Python 3.12, 30 threads\n')
    assert text.count("holds the GIL") == text.count("(worker)") == text.count("20 threads (") == 1
    assert f'Thread {starved} "python3": waiting for the GIL\n' in text
    assert f"blocked on a mutex that thread {tids['owner']} holds\n" in text
    assert text.count("(recursion)") == 1


FAMILY = r"""
import ctypes, os, sys, threading, time
libc = ctypes.CDLL(None)
def child(work):
    pid = os.fork()
    if not pid:
        libc.prctl(1, 9)
        work()
    return pid
def lose_leader():
    threading.Thread(target=lambda: sys.stdin.read()).start()
    libc.syscall(60, 0)
def hostile():
    libc.prctl(15, b"\x1b[2J\n\xff")
    exec(compile("time.sleep(1000)", "\x1b]0;x\x07\n.py", "exec"))
print(child(lambda: os._exit(0)), child(lambda: time.sleep(1000)), child(lose_leader),
      child(hostile), flush=True)
time.sleep(1000)
"""


def test_children_that_are_dead_stopped_leaderless_or_hostile():
    require_root()
    with Target([runtime("cpython-312") / "bin/python3", "-c", FAMILY]) as target:
        zombie, stopped, leaderless, hostile = map(int, target.read().split())
        await_sleep([target.pid, stopped, hostile])
        os.kill(stopped, signal.SIGSTOP)
        eventually(lambda: state(zombie) == state(leaderless) == "Z", "two main threads exit")
        (survivor,) = set(threads(leaderless)) - {leaderless}
        eventually(lambda: is_stopped(stopped) and system_call(survivor) == 0, "all stand still")
        rows = by_tid(dump("-p", target.pid))
        text = run("dump", "-p", target.pid).stdout
        alone = dump("-p", target.pid, "--no-children")
        dead = run("dump", "-p", zombie)
        assert is_stopped(stopped)
    assert rows[zombie]["state"] == rows[leaderless]["state"] == "exited"
    assert rows[stopped]["state"] == "stopped"
    assert python_frames(rows[stopped])[0][0] == python_frames(rows[survivor])[0][0] == "<lambda>"
    assert python_frames(rows[hostile])[0][1] == "\x1b]0;x\x07\n.py"
    assert r"\x1b[2J" in text and r"\x1b]0;x\x07" in text
    assert all(line.isprintable() for line in text.split("\n"))
    assert list(by_tid(alone)) == [target.pid]
    assert dead.status == 1 and "has exited already" in dead.stderr
