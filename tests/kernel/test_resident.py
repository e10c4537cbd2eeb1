# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""`resident`, against the kernel's counts and against how the workload was built."""

import contextlib
import os
import re
import signal
import sys
from pathlib import Path

import pytest

from cgroups import move
from harness import Session, Target, eventually, record, replay
from procfs import children, state, status_bytes, threads

MIB = 1 << 20
OLD_KERNEL = {"TENSORTAP_WITHOUT": "pagemap_scan"}
NO_FRAMES = {"TENSORTAP_WITHOUT": "page_frames"}
KERNELS = pytest.mark.parametrize("env", [{}, OLD_KERNEL, NO_FRAMES], ids=["new", "old", "blind"])
ARENAS, BLOCKS, STACKS = "malloc arenas", "malloc mmapped blocks", "thread stacks"
UNNAMED = "(unnamed)"


class Holder(Target):
    def __init__(self, workloads, *arguments, **options):
        super().__init__([workloads.holder(), *arguments], **options)
        self.expect("ready")

    def hold(self, kind, mib, path=""):
        assert self.ask(f"{kind} {int(mib * 1024)} {path}") == "done"


@pytest.fixture
def holder(workloads):
    with Holder(workloads) as target:
        yield target


def sampled(target, *arguments, **options):
    return record("--sample-only", *arguments, "-p", target.pid, **options)


def held(report, kind=None, name=None, field="end_bytes", pid=None):
    return sum(
        row.get(field, 0)
        for row in report["resident"]
        if kind in (None, row["kind"]) and name in (None, row["name"]) and pid in (None, row["pid"])
    )


def rollup(pid, field="Rss"):
    text = Path(f"/proc/{pid}/smaps_rollup").read_text()
    return int(re.search(rf"^{field}: +(\d+)", text, re.MULTILINE)[1]) << 10


def about(mib):
    return pytest.approx(mib * MIB, abs=0.3 * MIB)


def status(report):
    return report["domains"]["resident"]["status"]


@pytest.mark.core
@pytest.mark.quick
@KERNELS
def test_each_kind_has_what_was_put_into_it(holder, tmp_path, env):
    weights, trace = tmp_path / "model weights.bin", tmp_path / "holder.ttap"
    Path("/dev/shm").mkdir(exist_ok=True)  # a guest has none
    holder.hold("heap", 3)
    before = rollup(holder.pid)
    with sampled(holder, "-o", trace, env=env) as recording:
        # The kernel merges these five into one mapping.
        for kind, mib in ("block", 5), ("anonymous", 6), ("block", 7), ("anonymous", 8):
            holder.hold(kind, mib)
        holder.hold("stack", 4)
        for kind, mib in ("aligned", 6), ("arena", 9), ("hidden", 2), ("huge", 4), ("code", 3):
            holder.hold(kind, mib)
        for kind, mib in ("memfd", 5), ("sysv", 6), ("shared", 7), ("zeros", 16), ("static", 3):
            holder.hold(kind, mib)
        holder.hold("segment", 2, f"/dev/shm/tensortap-{holder.pid}-")
        holder.hold("file", 10, weights)
        holder.hold("written", 10, weights)
        weights.unlink()
    report = recording.report

    assert held(report, field="start_bytes") == pytest.approx(before, rel=0.01)
    assert held(report) == pytest.approx(rollup(holder.pid), rel=0.01)
    assert report["resident_total"]["end_bytes"] == pytest.approx(held(report), rel=0.01)
    assert held(report, "heap", "[heap]", "start_bytes") == about(3)
    assert held(report, "heap", BLOCKS, "start_bytes") == 0
    assert held(report, "heap", BLOCKS) == about(5 + 7 + 6)
    assert held(report, "heap", ARENAS) == about(9)
    assert held(report, "anonymous", UNNAMED) == about(6 + 8 + 2 + 4)
    assert held(report, "anonymous", f"{holder.command[0]} (.bss)") == about(3)
    assert held(report, "stack", STACKS) == about(4)
    assert held(report, "code") == about(3)
    assert held(report, "shared", "/memfd:queue") == 5 * MIB
    assert held(report, "shared", "/SYSV00000000") == 6 * MIB
    assert held(report, "shared", UNNAMED) == 7 * MIB
    assert held(report, "shared", f"/dev/shm/tensortap-{holder.pid}-0") == 2 * MIB
    [row] = [row for row in report["resident"] if row["name"] == str(weights)]
    assert (row["kind"], row["deleted"]) == ("file", True)
    assert (row["end_bytes"], row["copied_bytes"]) == (20 * MIB, 10 * MIB)
    assert status(report) == ("inferred" if env == NO_FRAMES else "exact")
    assert replay(trace)["resident"] == report["resident"]


@pytest.mark.parametrize(
    "env", [pytest.param({}, marks=pytest.mark.core), OLD_KERNEL], ids=["new", "old"]
)
def test_terabytes_of_nothing_and_many_mappings(holder, env):
    holder.hold("sparse", 16)
    holder.hold("many", 20_000 * 4 / 1024)
    with sampled(holder, env=env) as recording:
        pass
    assert held(recording.report) == pytest.approx(rollup(holder.pid), rel=0.01)
    assert held(recording.report, "anonymous") == about(16 + 20_000 * 4 / 1024)


@pytest.mark.parametrize("env", [{}, NO_FRAMES], ids=["frames", "blind"])
def test_what_workers_share_counts_once_and_stays_shared(holder, env):
    holder.hold("anonymous", 24)
    holder.hold("block", 24)
    for _ in range(3):
        holder.hold("fork", 8)
    pids = [holder.pid, *children(holder.pid)]
    private = [rollup(pid, "Private_Dirty") for pid in pids]
    with sampled(holder, env=env) as recording:
        pass
    report = recording.report

    for pid in pids:
        assert held(report, pid=pid) == pytest.approx(rollup(pid), rel=0.01)
    # Libraries count whole, though processes that are not traced map them too.
    anonymous = sum(rollup(pid, "Pss_Anon") for pid in pids)
    total = report["resident_total"]
    assert anonymous == pytest.approx((24 + 24 + 3 * 8) * MIB, rel=0.02)
    assert total["end_bytes"] == pytest.approx(
        anonymous + status_bytes(holder.pid, "RssFile"), rel=0.01
    )
    assert total["end_bytes"] == held(report, field="unique_bytes") == total["start_bytes"]
    assert [rollup(pid, "Private_Dirty") for pid in pids] == pytest.approx(private, abs=64 << 10)


def test_memory_that_changes_while_it_is_read(holder):
    holder.hold("anonymous", 64)
    least = rollup(holder.pid)
    holder.hold("churn", 8)
    with sampled(holder) as recording:
        pass
    assert least * 0.99 <= held(recording.report) <= (least + 8 * MIB) * 1.01


def test_the_stacks_of_threads_that_nobody_joined(holder):
    for _ in range(50):
        holder.hold("stack", 1 / 128)
    eventually(lambda: len(threads(holder.pid)) == 1, "the threads have ended")
    with sampled(holder) as recording:
        pass
    assert held(recording.report, "stack", STACKS, "mapped_bytes") >= 50 * 2 * MIB
    assert held(recording.report, "stack", STACKS) >= 50 * 8192
    assert held(recording.report, "anonymous") < 0.3 * MIB


def test_a_process_whose_main_thread_has_exited(workloads):
    with Holder(workloads, "leaderless") as holder:
        holder.hold("anonymous", 8)
        with sampled(holder) as recording:
            pass
    assert held(recording.report, "anonymous") == about(8)


def test_pythons_arenas_agree_with_its_own_count():
    script = (
        "import sys; kept = [float(i) for i in range(1_500_000)]; print('ready', flush=True);"
        "input(); sys._debugmallocstats(); print('done', flush=True); input()"
    )
    with Target([sys.executable, "-c", script]) as python:
        python.expect("ready")
        with sampled(python) as recording:
            pass
        python.ask("")
        python.drain()
    total = int(re.search(r"bytes/arena += +([\d,]+)", python.stderr)[1].replace(",", ""))
    assert held(recording.report, "anonymous", "Python arenas") == pytest.approx(total, rel=0.05)


def test_another_allocator_is_named_but_its_memory_is_not_guessed(workloads):
    with Holder(workloads, env={"LD_PRELOAD": "libjemalloc.so.2"}) as holder:
        holder.hold("heap", 16)
        with sampled(holder) as recording:
            pass
    assert held(recording.report, "anonymous", "(unnamed, with the heap of jemalloc)") > 16 * MIB


def test_rows_are_bounded_and_still_add_up(holder, tmp_path):
    for number in range(400):
        holder.hold("file", 1 / 16, tmp_path / str(number))
    with sampled(holder) as recording:
        pass
    assert len(recording.report["resident"]) <= 64 + 7
    assert held(recording.report, "file", "(others)") > 300 * MIB / 16
    assert held(recording.report) == pytest.approx(rollup(holder.pid), rel=0.01)


@pytest.mark.parametrize(
    "options", [[], ["--sample-rate", "none"], ["--max-overhead", "2%"], ["--last", "5s"]], ids=str
)
def test_it_needs_no_option_and_bears_any(holder, options):
    holder.hold("anonymous", 8)
    with record(*options, "-p", holder.pid) as recording:
        holder.hold("anonymous", 8)
    assert held(recording.report, "anonymous", field="start_bytes") == about(8)
    assert held(recording.report, "anonymous") == about(16)


def test_a_session_tells_of_its_last_capture(holder, tmp_path):
    with Session("--sample-only", "-p", holder.pid) as session:
        for _ in range(2):
            session.do("start")
            holder.hold("code", 4)
            session.do("stop")
        report = session.saved(tmp_path / "report.json")
    assert (held(report, "code", field="start_bytes"), held(report, "code")) == (4 * MIB, 8 * MIB)


def test_the_last_reading_of_a_killed_process_stands(holder, tmp_path):
    path = tmp_path / "report.json"
    with Session("--sample-only", "-p", holder.pid) as session:
        session.do("start")
        holder.hold("code", 8)
        eventually(lambda: held(session.saved(path), "code") == 8 * MIB, "it has been read")
        os.kill(holder.pid, signal.SIGKILL)
        holder.wait()
        session.do("stop")
        report = session.saved(path)
    [reading] = report["resident_readings"]
    assert held(report, "code") == 8 * MIB
    assert reading["exited"] and reading["age_ns"] > 0
    assert status(report) == "inferred"
    assert "before it exited" in report["domains"]["resident"]["reason"]


def test_a_large_child_keeps_its_rows_after_its_exit(holder, tmp_path):
    path = tmp_path / "report.json"
    with Session("--sample-rate", "none", "-p", holder.pid) as session:
        session.do("start")
        holder.hold("fork", 80)
        [child] = children(holder.pid)
        eventually(lambda: held(session.saved(path), pid=child) > 80 * MIB, "it has been read")
        os.kill(child, signal.SIGKILL)
        eventually(lambda: state(child) == "Z", "it has exited")
        session.do("stop")
        report = session.saved(path)
    assert held(report, "anonymous", field="start_bytes", pid=child) == 0
    assert held(report, "anonymous", pid=child) == about(80)
    assert report["resident_total"]["end_bytes"] < 80 * MIB < report["resident_total"]["peak_bytes"]


def test_the_start_is_of_the_program_before_an_exec(holder):
    holder.hold("code", 4)
    with sampled(holder) as recording:
        assert holder.ask("exec 0") == "ready"
        holder.hold("shared", 6)
    report = recording.report
    assert (held(report, "code", field="start_bytes"), held(report, "code")) == (4 * MIB, 0)
    assert held(report, "shared") == 6 * MIB


def test_a_launched_command_starts_from_nothing(workloads):
    with record("--sample-only", "--", workloads.holder()) as recording:
        recording.expect("ready")
        assert recording.ask("shared 4096") == "done"
    report = recording.report
    assert held(report, "shared") == 4 * MIB
    assert held(report, field="start_bytes") == report["resident_total"]["start_bytes"] == 0
    assert report["resident_readings"][0]["start_ns"] is None


def test_the_ledger_says_which_kind_grows(workloads, tmp_path):
    prefix = f"/dev/shm/tensortap-{os.getpid()}-"
    cases = [
        ("heap", "", "heap", ARENAS),
        ("segment", prefix, "shared", f"{prefix}*"),
        ("stack", "", "stack", STACKS),
        ("code", "", "code", UNNAMED),
        ("file", tmp_path / "index", "file", str(tmp_path / "index")),
        ("page_in", tmp_path / "weights", None, None),
    ]
    with contextlib.ExitStack() as stack:
        holders = [stack.enter_context(Holder(workloads)) for _ in cases]
        for holder, (leak, path, _, _) in zip(holders, cases, strict=True):
            holder.hold(f"leak {leak}", 0.5, path)
        pids = ",".join(str(holder.pid) for holder in holders)
        with record("--sample-only", "-d", "4s", "-p", pids) as recording:
            recording.wait()
    rows = {row["pid"]: row for row in recording.report["ledger"]}

    for holder, (_, _, kind, name) in zip(holders, cases, strict=True):
        row = rows[holder.pid]
        assert (row["growing_kind"], row["growing_name"]) == (kind, name)
        # A file's pages can be dropped.
        assert (row["until_limit_ns"] is None) == (kind in ("file", None))
    # All four draw on the same headroom.
    growing = [row for row in rows.values() if row["until_limit_ns"]]
    rate = sum(row["rss"]["bytes_per_second"] for row in growing)
    for row in growing:
        assert row["until_limit_ns"] / 1e9 == pytest.approx(row["headroom_bytes"] / rate, rel=0.35)


@pytest.mark.guest
def test_the_headroom_counts_all_of_the_cgroup(workloads, hierarchy):
    folder = hierarchy.make(limit=200 * MIB)
    with Holder(workloads) as holder, Holder(workloads) as neighbour:
        for target in holder, neighbour:
            move(target, folder)
        neighbour.hold("anonymous", 100)
        holder.hold("anonymous", 20)
        with sampled(holder) as recording:
            pass
        used = hierarchy.usage(folder)
    [reading], [row] = recording.report["resident_readings"], recording.report["ledger"]
    assert reading["limit_bytes"] == 200 * MIB
    assert reading["cgroup_bytes"] == pytest.approx(used, abs=2 * MIB)
    assert row["headroom_bytes"] == pytest.approx(80 * MIB, abs=4 * MIB)


@pytest.mark.guest
def test_hugetlb_pages_stand_beside_the_rss(hierarchy, holder):
    pool = Path("/proc/sys/vm/nr_hugepages")
    pool.write_text("4")
    try:
        holder.hold("hugetlb", 8)
        with sampled(holder) as recording:
            pass
    finally:
        pool.write_text("0")
    assert held(recording.report, field="hugetlb_bytes") == 8 * MIB
    assert held(recording.report) == pytest.approx(rollup(holder.pid), rel=0.01)
