# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Totals and samples of threads, against a program that measures its own time."""

import contextlib
import ctypes
import errno
import json
import os
import re
import shutil
import signal
import struct
import sys
import tempfile
from pathlib import Path

import pytest

from cgroups import move
from containers import CONTAINER, record_within
from harness import (
    TRACING,
    Session,
    Target,
    Tensortap,
    attempts,
    eventually,
    functions,
    record,
    replay,
)
from metrics import Server
from procfs import only_child, status_bytes, threads

STATES = ("running", "runnable", "throttled", "gil", "sync", "blocked")
MILLISECOND = 1_000_000
# An error is stated at 95%, which is two standard deviations.
FOUR_DEVIATIONS = 2
# Emulated CPUs take turns of this length, which may fall between a thread's clock and its exit.
TURN = 100 * MILLISECOND if os.environ.get("TENSORTAP_GUEST") else 0
LIBC = ctypes.CDLL(None)
SYS_PERF_EVENT_OPEN, SYS_BPF = 298, 321


def first_in_line():
    os.nice(-20)


class Timed(Target):
    """tests/kernel/myrt/timed.cpp, behind the words of `prefix`."""

    def __init__(self, program, *prefix):
        super().__init__([*prefix, program], preexec_fn=first_in_line)
        self.expect("ready")

    def run(self, milliseconds, *kinds):
        return json.loads(self.ask(" ".join([str(milliseconds), *kinds])))

    def run_until(self, part, enough_ns, *order):
        """On a crowded machine, one run leaves too few samples to say anything."""
        truths = []
        for _ in attempts("the workload has had enough time"):
            truths += self.run(*order)
            if total(truths, part) >= enough_ns:
                break
        return truths


def total(truths, part):
    return sum(truth["parts"][part] for truth in truths)


@pytest.fixture
def timed(workloads):
    with Timed(workloads.timed()) as target:
        yield target


def sample(target, *arguments, **options):
    """With the priority of the workload, which would otherwise starve it."""
    options.setdefault("preexec_fn", first_in_line)
    return record("--sample-only", "-p", target.pid, *arguments, **options)


def report_of(session):
    with tempfile.NamedTemporaryFile(suffix=".json") as file:
        session.do(f"save {file.name}")
        return json.loads(Path(file.name).read_text())


def rows_named(report, name):
    return [row for row in report["time"] if row["name"] == name]


def row_of(report, truth):
    (row,) = (row for row in report["time"] if row["tid"] == truth["tid"])
    return row


def life(row):
    return sum(row[f"{state}_ns"] for state in STATES)


def spots(report, state, function):
    rows = report["hotspots"]
    return [row for row in rows if row["state"] == state and function in functions(row)]


def ns_in(report, state, function):
    return sum(row["ns"] for row in spots(report, state, function))


def stolen_ns():
    """What a hypervisor has taken from all CPUs. A thread cannot tell that from sleep."""
    return int(Path("/proc/stat").read_text().split()[8]) * 10 * MILLISECOND


def assert_states(row, truth, leeway=0, **known):
    """Each state within 3% of the thread's life. What the workload cannot name is blocked."""
    wanted = dict.fromkeys(STATES, 0) | {"running": truth["running"]} | known
    wanted["runnable"] = truth["waiting"] - wanted["throttled"]
    wanted["blocked"] = truth["life"] - sum(wanted.values())
    found = {state: row[f"{state}_ns"] for state in STATES}
    assert found == pytest.approx(wanted, abs=0.03 * truth["life"] + leeway + TURN)
    assert life(row) == row["end_ns"] - row["start_ns"]


def assert_share(report, state, function, true_ns):
    rows = spots(report, state, function)
    error = sum(row["error_ns"] ** 2 for row in rows) ** 0.5
    assert error < true_ns, "the error is too large to say anything"
    assert sum(row["ns"] for row in rows) == pytest.approx(true_ns, abs=FOUR_DEVIATIONS * error)


@pytest.mark.quick
@pytest.mark.core
def test_states_are_the_schedulers_and_stacks_divide_them(timed, tmp_path):
    before = stolen_ns()
    with sample(timed, "-o", tmp_path / "trace") as recording:
        truths = timed.run_until(1, 200 * MILLISECOND, 2000, "mix", "compute")
    report = recording.report
    mixed, rival = truths[:2]
    for truth in truths:
        assert_states(row_of(report, truth), truth, stolen_ns() - before)
        assert row_of(report, truth)["exited"]
    assert rival["waiting"] > rival["life"] / 20, "the two were to share a CPU"
    assert mixed["interruptions"] == 0, "a sleep was cut short"
    for part, function in enumerate(("heavy", "light")):
        assert_share(report, "running", function, total(truths, part))
    assert ns_in(report, "blocked", "long_nap") == pytest.approx(total(truths, 2), rel=0.1)
    assert ns_in(report, "runnable", "compute") > rival["waiting"] * 0.9

    # These two have slept since before the attach, and live through the window.
    span = report["sampling"]["span_ns"]
    (stuck,) = rows_named(report, "stuck")
    assert stuck["blocked_ns"] == pytest.approx(span, rel=0.03)
    assert ns_in(report, "blocked", "wait_for_main") == pytest.approx(span, rel=0.03)
    assert report["sampling"]["lost_samples"] == 0
    assert replay(tmp_path / "trace")["hotspots"] == report["hotspots"]


def test_short_sleeps_count_as_much_as_long_ones(timed):
    with sample(timed) as recording:
        truths = timed.run_until(3, 400 * MILLISECOND, 2500, "doze", "doze")
    for part, function in ((2, "long_nap"), (3, "short_nap")):
        assert_share(recording.report, "blocked", function, total(truths, part))


def test_a_sleep_under_a_sync_frame_is_a_sync(timed, tmp_path):
    pack = {"format_version": 2, "name": "timed"}
    pack["roles"] = [{"role": "sync", "modules": ["timed"], "symbol": "wait_for_device"}]
    (tmp_path / "pack.json").write_text(json.dumps(pack))
    before = stolen_ns()
    with sample(timed, "--pack", tmp_path / "pack.json") as recording:
        (truth,) = timed.run(1500, "drive")
    row = row_of(recording.report, truth)
    assert_states(row, truth, stolen_ns() - before, sync=truth["parts"][3])


GIL_PROGRAM = """
import json, sys, threading, time

def work(until, born):
    while time.monotonic() < until:
        sum(range(1000))
    running, waiting, _ = open("/proc/thread-self/schedstat").read().split()
    truths.append({"tid": threading.get_native_id(), "life": time.monotonic_ns() - born,
                   "running": int(running), "waiting": int(waiting)})

truths = []
print("ready", flush=True)
until = float(input()) + time.monotonic()
threads = []
for _ in range(3):
    threads.append(threading.Thread(target=work, args=(until, time.monotonic_ns())))
    threads[-1].start()
for thread in threads:
    thread.join()
print(json.dumps(truths), flush=True)
input()
"""


def test_threads_that_only_compute_in_python_sleep_only_for_the_gil():
    before = stolen_ns()
    command = [sys.executable, "-c", GIL_PROGRAM]
    with Target(command, preexec_fn=first_in_line) as target:
        target.expect("ready")
        with sample(target) as recording:
            truths = json.loads(target.ask("1.5"))
    waited = 0
    for truth in truths:
        asleep = truth["life"] - truth["running"] - truth["waiting"]
        assert_states(row_of(recording.report, truth), truth, stolen_ns() - before, gil=asleep)
        waited += asleep
    assert waited > truths[0]["life"] / 10, "the threads were to wait for one another"
    assert ns_in(recording.report, "gil", "work") > waited * 0.7


@pytest.mark.guest
def test_time_without_quota_is_throttled(timed, hierarchy):
    folder = hierarchy.make()
    hierarchy.set_quota(folder, 40_000)
    move(timed, hierarchy.make(folder / "inner"))
    with sample(timed) as recording:
        before = hierarchy.throttled_ns(folder)
        (truth,) = timed.run(3000, "compute")
        throttled = hierarchy.throttled_ns(folder) - before
    assert throttled > truth["life"] / 4
    # The cgroup also counts the period in which the thread ends, and those of the main thread.
    assert_states(row_of(recording.report, truth), truth, 100 * MILLISECOND, throttled=throttled)
    assert ns_in(recording.report, "throttled", "compute") > throttled * 0.8


def test_threads_that_live_for_two_milliseconds_are_counted_and_sampled(timed):
    with sample(timed) as recording:
        (truth,) = timed.run(1500, "spawn")
    report = recording.report
    others = {timed.pid, truth["tid"], rows_named(report, "stuck")[0]["tid"]}
    rows = [row for row in report["time"] if row["tid"] not in others]
    assert sum(row["threads"] for row in rows) == truth["parts"][1]
    # Each has a little left to do after it has read its clock.
    assert 0.99 < sum(row["running_ns"] for row in rows) / truth["parts"][0] < 1.15
    assert ns_in(report, "running", "live_briefly") > truth["parts"][0] * 0.7


def test_threads_that_switch_all_the_time_keep_exact_totals(timed):
    before = stolen_ns()
    with sample(timed, "--sample-rate", 1000) as recording:
        truths = timed.run(1500, "ping", "pong")
    for truth in truths:
        assert_states(row_of(recording.report, truth), truth, stolen_ns() - before)
    assert spots(recording.report, "running", "work")
    # With their events on all the time, they would lose a third of it.
    sampling = recording.report["sampling"]
    assert sampling["cost_ns"] < sampling["span_ns"] / 6


def test_five_hundred_threads_each_have_their_time(timed):
    with sample(timed) as recording:
        truths = timed.run(1500, *["nap"] * 500)
    report = recording.report
    asleep = total(truths, 2)
    assert sum(row["threads"] for row in report["time"]) == 502
    assert ns_in(report, "blocked", "long_nap") > asleep / 2
    found = sum(row["blocked_ns"] for row in report["time"]) - 2 * report["sampling"]["span_ns"]
    assert found == pytest.approx(asleep, rel=0.03)


CROWD_PROGRAM = """
import os, sys, threading

def doze():
    started.wait()
    os.read(0, 1)

is_parent = all(os.fork() for _ in range(32))
started = threading.Barrier(20)
for _ in range(19):
    threading.Thread(target=doze, daemon=True).start()
started.wait()
os.write(1, b"ready\\n")
os.read(0, 1)
"""


def test_every_thread_of_thirty_two_workers_is_found_asleep():
    """There are more of them than one poll may read."""
    with Target([sys.executable, "-c", CROWD_PROGRAM]) as target:
        for _ in range(33):
            target.expect("ready")
        with Session("--sample-only", "-p", target.pid) as session:
            session.do("start")
            for _ in attempts("all have their stacks"):
                session.do("sleep 500ms")
                report = report_of(session)
                dozing = ns_in(report, "blocked", "doze")
                workers = [row for row in report["time"] if row["tid"] != row["pid"]]
                if dozing >= 0.999 * sum(row["blocked_ns"] for row in workers) > 0:
                    break
    assert len(workers) == 33 * 19 and len({row["pid"] for row in workers}) == 33
    assert all(life(row) == row["end_ns"] - row["start_ns"] for row in workers)


def test_children_are_counted_from_their_birth_and_named_after_their_exit(timed):
    with sample(timed) as recording:
        (truth,) = timed.run(1000, "beget")
    rows = [row for row in recording.report["time"] if row["pid"] != timed.pid]
    assert 0.99 < sum(row["running_ns"] for row in rows) / truth["parts"][0] < 1.15
    assert ns_in(recording.report, "running", "beget") > 0


def test_neither_a_neighbour_nor_an_unwanted_child_is_sampled(timed, workloads):
    with Timed(workloads.timed()) as neighbour, sample(timed, "--no-children") as recording:
        neighbour.send("300 compute")
        timed.run(300, "beget")
        neighbour.read()
    assert {row["pid"] for row in recording.report["time"]} == {timed.pid}
    assert not spots(recording.report, "running", "compute")
    assert ns_in(recording.report, "running", "beget") < 50 * MILLISECOND


@contextlib.contextmanager
def counting_runs():
    """The kernel counts the runs of all BPF programs while this descriptor is open."""
    enable_stats, run_time = 32, ctypes.c_uint32(0)
    descriptor = LIBC.syscall(SYS_BPF, enable_stats, ctypes.byref(run_time), 4)
    assert descriptor >= 0
    try:
        yield
    finally:
        os.close(descriptor)


def runs_of_programs(pid):
    runs = 0
    for path in Path(f"/proc/{pid}/fdinfo").iterdir():
        with contextlib.suppress(FileNotFoundError):
            runs += sum(map(int, re.findall(r"run_cnt:\s*(\d+)", path.read_text())))
    return runs


def test_no_program_runs_at_the_ticks_switches_or_calls_of_a_neighbour(timed, workloads):
    with Timed(workloads.timed()) as neighbour, sample(timed) as recording, counting_runs():
        ping, _ = neighbour.run(400, "ping", "pong")
        runs = runs_of_programs(recording.pid)
    # Those that remain are of polls, and of forks and exits on the host.
    assert 0 < runs < ping["parts"][0] / 2


@pytest.mark.parametrize("inside", [False, True])
def test_a_process_in_a_container_is_sampled_from_either_side(workloads, inside, tmp_path):
    program = Path(shutil.copy(workloads.timed(), tmp_path))
    with Timed(program, *CONTAINER) as target:
        # As with an image's files, the path leads to another program.
        program.unlink()
        shutil.copy(workloads.loader(), program)
        pid = only_child(target.pid)
        if inside:
            entrance = ["nsenter", "--target", pid, "--pid", "--mount"]
            tracing = record_within(entrance, "--sample-only", "-p", 1)
        else:
            tracing = record("--sample-only", "-p", pid)
        with tracing as recording:
            (truth,) = target.run(600, "mix")
    (row,) = rows_named(recording.report, "mix")
    assert (row["pid"], row["tid"] == truth["tid"]) == (1 if inside else pid, inside)
    assert row["running_ns"] == pytest.approx(truth["running"], rel=0.03, abs=TURN)
    assert spots(recording.report, "running", "heavy")
    assert spots(recording.report, "blocked", "wait_for_main")


@pytest.mark.core
def test_odd_stacks_are_short_and_never_wrong(timed):
    with sample(timed) as recording:
        timed.run(700, "descend", "hollow")
        timed.run(1000, "smash", "alternate", "alternate")
    report = recording.report
    for row in spots(report, "running", "recurse") + spots(report, "running", "smash"):
        names = functions(row)
        assert "work" not in names or "descend" in names or "smash" in names
    assert spots(report, "running", "recurse") and spots(report, "blocked", "smash")
    for row in spots(report, "running", "heavy"):
        assert {"hollow", "work"} <= set(functions(row))
    for side in ("left", "right"):
        rows = spots(report, "blocked", f"{side}_inner")
        assert rows and all(f"{side}_outer" in functions(row) for row in rows)


def test_a_library_that_comes_and_goes_is_named(timed):
    with sample(timed) as recording:
        (truth,) = timed.run(600, "borrow")
    rows = spots(recording.report, "running", "borrow")
    inside = [row for row in rows if any("adler32" in name for name in functions(row))]
    assert sum(row["ns"] for row in inside) > truth["running"] * 0.7


def test_an_exec_and_an_exit_in_the_midst_of_samples_leave_both_programs_named(timed):
    with sample(timed, "--sample-rate", 1000) as recording:
        timed.run(300, "replace", "descend", "doze")
        timed.expect("ready")
        timed.send("300 quit descend doze")
        assert timed.wait() == 0
        recording.wait()
    report = recording.report
    assert all(row["exited"] for row in report["time"])
    for row in spots(report, "running", "heavy"):
        assert {"replace", "quit"} & set(functions(row))
    assert spots(report, "running", "replace") and spots(report, "running", "quit")


def test_a_launched_command_that_is_soon_gone_has_names(workloads):
    with record("--sample-only", "--", workloads.timed()) as recording:
        recording.expect("ready")
        recording.send("300 quit")
        recording.wait()
    assert spots(recording.report, "running", "heavy")


def test_nothing_is_sampled_between_the_captures_of_a_session(timed):
    with Session("--sample-only", "-p", timed.pid) as session:
        session.do("start")
        (first,) = timed.run(200, "mix")
        session.do("stop")
        timed.run(200, "compute")
        assert not event_descriptors(session.pid) - os.cpu_count()
        session.do("start")
        (second,) = timed.run(200, "mix")
        session.do("stop")
        report = report_of(session)
    assert not rows_named(report, "compute")
    for truth in (first, second):
        assert row_of(report, truth)["running_ns"] == pytest.approx(truth["running"], rel=0.03)
    (stuck,) = rows_named(report, "stuck")
    assert life(stuck) == pytest.approx(report["sampling"]["span_ns"], rel=0.1)


def event_descriptors(pid):
    """One for each CPU tells of new mappings."""
    links = [os.readlink(path) for path in Path(f"/proc/{pid}/fd").iterdir()]
    return links.count("anon_inode:[perf_event]")


def test_no_sleep_is_cut_short_as_sampling_starts_and_stops(timed):
    timed.send("1500 mix doze drive spawn")
    with Session("--sample-only", "--sample-rate", 1000, "-p", timed.pid) as session:
        for _ in range(4):
            session.do("start", "sleep 150ms", "stop")
    assert [truth["interruptions"] for truth in json.loads(timed.read())] == [0] * 4


def test_the_target_notices_nothing_when_tensortap_is_killed(timed):
    arguments = ("record", "--sample-only", "--sample-rate", 1000, "-p", timed.pid)
    with Tensortap(*arguments) as tensortap:
        tensortap.await_stderr(TRACING)
        timed.send("600 mix doze")
        eventually(lambda: len(threads(timed.pid)) == 4, "the threads have started")
        tensortap.signal(signal.SIGKILL)
    assert [truth["interruptions"] for truth in json.loads(timed.read())] == [0, 0]


def refuse_perf_events():
    """As the seccomp profile of a container does."""
    load, jump_if_equal, answer = 0x20, 0x15, 0x06
    fail, allow, set_seccomp, filter_mode = 0x50000, 0x7FFF0000, 22, 2
    steps = [
        (load, 0, 0, 0),
        (jump_if_equal, 0, 1, SYS_PERF_EVENT_OPEN),
        (answer, 0, 0, fail | errno.EPERM),
        (answer, 0, 0, allow),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    first_in_line()
    assert LIBC.prctl(set_seccomp, filter_mode, program) == 0


@pytest.mark.core
def test_without_perf_events_there_are_totals_and_sleeping_stacks(timed):
    # A copy from outside is dropped if the nap is over first, as it often is in an emulator.
    for _ in attempts("a poll has read a nap"):
        before = stolen_ns()
        with sample(timed, preexec_fn=refuse_perf_events) as recording:
            (truth,) = timed.run(1500, "mix")
        report = recording.report
        if spots(report, "blocked", "long_nap"):
            break
    assert "the kernel refuses perf_event_open" in recording.stderr
    assert "perf_event_open" in report["domains"]["samples"]["reason"]
    assert_states(row_of(report, truth), truth, stolen_ns() - before)
    assert spots(report, "blocked", "wait_for_main")
    assert not spots(report, "running", "heavy")


def test_without_its_programs_sampling_says_so_and_the_capture_goes_on(timed):
    with record("-p", timed.pid, env={"TENSORTAP_WITHOUT": "iterators"}) as recording:
        timed.run(50, "mix")
    assert "no samples, and no totals of threads" in recording.stderr
    assert recording.report["domains"]["time"]["status"] == "unavailable"


def growth_under_churn(timed, pid):
    """At 1000 Hz, 30 s hold five minutes' samples. Threads and children come and go meanwhile."""
    sizes = []
    for seconds in (20, 30):
        timed.run(seconds * 1000, "mix", "doze", "spawn", "beget", "smash", "alternate")
        sizes.append((status_bytes(pid, "RssAnon"), len(os.listdir(f"/proc/{pid}/fd"))))
    (bytes_before, descriptors_before), (bytes_after, descriptors_after) = sizes
    assert descriptors_after < descriptors_before + 40
    return bytes_after - bytes_before


@pytest.mark.slow
def test_a_long_capture_stays_the_same_size(timed):
    with sample(timed, "--sample-rate", 1000) as recording:
        # Up to 1,024 children keep their rows.
        assert growth_under_churn(timed, recording.pid) < 6 << 20
    assert spots(recording.report, "running", "heavy")


@pytest.mark.slow
def test_a_monitor_stays_the_same_size(timed):
    arguments = ("--sample-only", "--sample-rate", 1000, "--max-overhead", "20%", "-p", timed.pid)
    with Server(*arguments, preexec_fn=first_in_line) as server:
        assert growth_under_churn(timed, server.pid) < 2 << 20
        assert server.scrape().value("thread_seconds_total", pid=timed.pid, state="running") > 0
        server.stop()
