# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""--max-overhead, and the estimate behind it. The breakpoints in the target tell its level."""

import os
import shutil
import signal

import pytest

from harness import attempts, eventually, record, replay, run, suspended
from procfs import patched_files
from support import (
    EXAMPLE_PACK,
    NAMED_OPS,
    Driver,
    assert_exact,
    await_idle,
    expected,
    probe_pair,
    statuses,
    trace,
)

BUDGET = ("--max-overhead", "10%")
ROUNDS = 2000
WARNING = "probes are taking over 10%"


def is_probed(pid):
    return "libmyrt.so" in patched_files(pid)


def work_until(target, condition, what):
    """Keeps the target as costly as can be, and checks its results."""
    results = set()

    def work():
        results.add(target.ask(f"work costly {ROUNDS}"))
        return condition()

    eventually(work, what)
    assert len(results) == 1
    return results.pop()


def force_pause(target, pid):
    eventually(lambda: is_probed(pid), "the probes are in")
    return work_until(target, lambda: not is_probed(pid), "the capture has paused")


def breakpoints(pid):
    """How many bytes of the runtime's code are a breakpoint's."""
    with open(f"/proc/{pid}/maps") as maps, open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        (line,) = (line for line in maps if "libmyrt.so" in line and "r-x" in line)
        start, end = (int(address, 16) for address in line.split()[0].split("-"))
        memory.seek(start)
        return memory.read(end - start).count(0xCC)


def sheds(recording):
    return [cut["shed"] for cut in recording.report["budget"]["cuts"]]


@pytest.mark.quick
def test_a_cheap_target_loses_nothing(driver):
    with trace(driver, EXAMPLE_PACK, *BUDGET) as recording:
        driver.work("step", 20)
    assert_exact(recording, expected(20, 20))
    assert recording.op_counts == {"step": 20}
    assert recording.coverage("total_op_self_ns") == "exact"
    assert recording.report["budget"]["seen_share"] == 1 and not sheds(recording)
    assert "10%: nothing had to be shed" in recording.text


def test_ops_go_first_and_come_back(driver, pack):
    # The work allocates only tensors, which this pack does not probe.
    probes = pack(*probe_pair("system"), NAMED_OPS)

    def are_shed():
        # Or the ring fills whenever tensortap is kept waiting for a CPU.
        await_idle(recording)
        return breakpoints(driver.pid) < with_ops

    def are_back():
        return breakpoints(driver.pid) == with_ops

    for _ in attempts("ops have stayed out for the length of one"):
        with trace(driver, probes, *BUDGET) as recording:
            with_ops = breakpoints(driver.pid)
            block = driver.alloc(8, "system")
            work_until(driver, are_shed, "ops are shed")
            with driver.op("unseen"):
                driver.free(block, "system")
                driver.alloc(24, "system")
            back_too_soon = are_back()
            eventually(are_back, "ops are back")
            await_idle(recording)
            driver.work("later", 5)
        if not back_too_soon:
            break

    assert_exact(recording, expected(2, 1, live_at_end_allocs=1, live_at_end_bytes=24))
    assert recording.op_counts["later"] == 5 and "unseen" not in recording.op_counts
    assert recording.coverage("total_op_self_ns") == "partial"
    assert sheds(recording) == ["ops"]
    assert recording.report["budget"]["seen_share"] == 1
    (cut,) = recording.report["budget"]["cuts"]
    for stall in recording.report["stalls"]:
        assert stall["end_ns"] <= cut["start_ns"] or stall["start_ns"] >= cut["end_ns"]


@pytest.mark.parametrize("options", [(), ("--stacks",)], ids=["plain", "stacks"])
def test_pauses_prove_nothing_and_say_so(driver, tmp_path, options):
    saved, checksum = tmp_path / "run.ttap", driver.ask(f"work costly {ROUNDS}")
    rule = ("--fail-on", "request_pairing.double_frees>0")
    with trace(driver, EXAMPLE_PACK, *BUDGET, *options, *rule, "-o", saved, status=1) as recording:
        kept, again = driver.alloc(4096), driver.alloc(512)
        driver.free(again)
        assert force_pause(driver, driver.pid) == checksum
        assert driver.alloc(512) == again
        driver.free(kept)
        eventually(lambda: is_probed(driver.pid), "the capture has resumed")
        await_idle(recording)
        driver.free(again)
    assert not patched_files(driver.pid)
    pairing, budget = recording.summary["request_pairing"], recording.report["budget"]
    assert pairing["double_frees"] == pairing["live_at_end_allocs"] == 0
    assert pairing["freed_pre_window"] >= 1 and budget["abandoned_blocks"] >= 1
    assert statuses(recording) == ["partial"] * 3
    assert "--max-overhead" in recording.report["coverage"]["request_pairing"]["reason"]
    assert (
        sheds(recording).count("all") == budget["pauses"] == len(recording.report["captures"]) - 1
    )
    assert budget["ops_seen_ns"] < budget["seen_ns"] < budget["span_ns"]
    assert not recording.findings and WARNING not in recording.stderr
    assert "paused at" in recording.text
    assert replay(saved) == recording.report


def test_a_child_born_in_a_pause_is_traced_after_it(driver):
    with trace(driver, EXAMPLE_PACK, *BUDGET) as recording:
        force_pause(driver, driver.pid)
        child = int(driver.ask("fork"))
        eventually(lambda: is_probed(child), "the child is probed")
        await_idle(recording)
        driver.alloc(777)
        assert driver.ask("exit 0") == "0"
    assert [(row["pid"], row["bytes"]) for row in recording.report["live"]] == [(child, 777)]


@pytest.mark.quick
def test_a_command_may_load_a_library_in_a_pause(workloads, pack):
    probes = pack(*probe_pair("tensor"), NAMED_OPS)
    with record("--pack", probes, *BUDGET, "--", workloads.driver()) as recording:
        pid = int(recording.ask("call getpid"))
        force_pause(recording, pid)
        assert recording.ask("dlopen libm.so.6") == recording.ask("dlopen libresolv.so.2") == "ok"
        recording.send("exit 0")
        recording.wait()
    assert recording.report["command"] == {"exit_status": 0}
    assert "all" in sheds(recording)


def assert_traced_again(recording, target, pid):
    """Leaves one block of 777 bytes live."""
    eventually(lambda: is_probed(pid), "the capture has resumed")
    await_idle(recording)
    target.alloc(777)


def live_blocks(recording):
    return [(row["pid"], row["bytes"]) for row in recording.report["live"]]


def test_a_runtime_loaded_in_a_pause_is_traced_after_it(driver, workloads):
    with (
        Driver(workloads.bare_driver()) as bare,
        trace(driver, EXAMPLE_PACK, "-p", bare.pid, *BUDGET) as recording,
    ):
        force_pause(driver, driver.pid)
        assert bare.ask(f"dlopen {workloads.library()}") == "ok"
        assert_traced_again(recording, bare, bare.pid)
    assert live_blocks(recording) == [(bare.pid, 777)]


def test_an_exec_in_a_pause_is_followed(driver, workloads):
    with trace(driver, EXAMPLE_PACK, *BUDGET) as recording:
        force_pause(driver, driver.pid)
        assert driver.ask(f"exec {workloads.driver()}") == str(driver.pid)
        assert_traced_again(recording, driver, driver.pid)
    assert live_blocks(recording) == [(driver.pid, 777)]


def test_a_file_touched_in_a_pause_is_probed_again(workloads, tmp_path):
    library = shutil.copy(workloads.library(), tmp_path)
    with Driver(workloads.bare_driver()) as target:
        assert target.ask(f"dlopen {library}") == "ok"
        with trace(target, EXAMPLE_PACK, *BUDGET) as recording:
            force_pause(target, target.pid)
            os.link(library, tmp_path / "another name")
            assert_traced_again(recording, target, target.pid)
    assert live_blocks(recording) == [(target.pid, 777)]
    assert not recording.report["gaps"]


@pytest.mark.quick
def test_a_death_in_a_pause_has_no_last_events(driver):
    with trace(driver, EXAMPLE_PACK, *BUDGET) as recording:
        for _ in attempts("tensortap is stopped before its pause is over"):
            force_pause(driver, driver.pid)
            await_idle(recording)
            with suspended(recording):
                if not is_probed(driver.pid):
                    driver.signal(signal.SIGKILL)
                    driver.wait()
                    break
        recording.wait()
    (process,) = recording.report["processes"]
    assert process["signal"] == signal.SIGKILL and "last_events" not in process


@pytest.mark.quick
def test_a_costly_capture_is_warned_of_once_and_its_ops_are_flagged(driver):
    def warned():
        for _ in range(10):
            driver.work("costly", ROUNDS)
        recording.drain()
        return WARNING in recording.stderr

    with trace(driver, EXAMPLE_PACK) as recording:
        with driver.op("slow"):
            driver.pause(5000)
        eventually(warned, "the warning has come")
        warned()
    assert recording.stderr.count(WARNING) == 1 and "--max-overhead" in recording.stderr
    assert not recording.op("slow")["mostly_probes"]
    assert 0 < recording.op("slow")["probe_ns"] < recording.op("costly")["probe_ns"]
    assert "budget" not in recording.report


@pytest.mark.parametrize(
    ("options", "env"),
    [(["--last", "1s"], {}), ([], {"CUDA_INJECTION64_PATH": "as --device-timing sets it"})],
    ids=["recorder", "device timing"],
)
def test_the_warning_advises_no_budget_where_one_is_refused(driver, options, env):
    def warned():
        driver.work("costly", 10 * ROUNDS)
        recording.drain()
        return WARNING in recording.stderr

    with trace(driver, EXAMPLE_PACK, *options, env=env) as recording:
        eventually(warned, "the warning has come")
    assert "--ops none" in recording.stderr and "--max-overhead" not in recording.stderr


def test_the_warning_does_not_blame_ops_for_other_probes(driver, pack):
    def warned():
        driver.work("costly", 10 * ROUNDS)
        recording.drain()
        return WARNING in recording.stderr

    with trace(driver, pack({**NAMED_OPS, "event": "layer"})) as recording:
        eventually(warned, "the warning has come")
    assert "--max-overhead" in recording.stderr and "--ops none" not in recording.stderr


@pytest.mark.quick
@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["0%"], "at least 0.1%"),
        (["200%"], "less than 100%"),
        (["abc"], "like 2%"),
        (["2"], "needs a percent sign"),
        (["2%", "--last", "5s"], "does not go with --last"),
        (["2%", "--device-timing"], "does not go with --device-timing"),
    ],
)
def test_wrong_usage(arguments, complaint):
    result = run("record", "--max-overhead", *arguments, "--", "true")
    assert result.status == 2 and complaint in result.stderr
