# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Ops from samples alone, against each runtime's own profiler.

A profiler goes by the wall clock, so the target runs at nice -20, and a measurement in which it
still waited much for a CPU is made again. With 1,500 samples, the standard deviation of a share is
at most 1.3 points. `pytest -rP` shows the shares.
"""

import collections
import json
import os
import subprocess
import time
from pathlib import Path

import pytest

from harness import Target, attempts, record, require_root
from mocks import HERE, compile_c
from runtimes import TORCH_WHEELS, Torch, runtime, torch_environment
from test_llama import flags_of
from test_onnxruntime import WHEELS, Onnx

POINTS = 5
RATE = 999
SECONDS = 2.5


def cases(builds, in_ci):
    return [
        pytest.param(build, threads, marks=() if (build, threads) == in_ci else pytest.mark.slow)
        for build in builds
        for threads in (1, 2)
    ]


def favour(process):
    for thread in Path(f"/proc/{process.pid}/task").iterdir():
        os.setpriority(os.PRIO_PROCESS, int(thread.name), -20)


def scheduled(target):
    """How long its threads have run, and how long they have waited to."""
    files = Path(f"/proc/{target.pid}/task").glob("*/schedstat")
    rows = [path.read_text().split() for path in files]
    return sum(int(row[0]) for row in rows), sum(int(row[1]) for row in rows)


def undisturbed(target, measure, bearable=0.5):
    """The default leaves room for tensortap, which may share two cores with two threads."""
    require_root()
    favour(target)
    for _ in attempts("the target has its CPUs to itself"):
        ran_before, waited_before = scheduled(target)
        result = measure()
        ran, waited = scheduled(target)
        if waited - waited_before < bearable * (ran - ran_before):
            break
    return result


def sample(target, work, *options):
    """Returns what each call of `work` did, and the report."""
    with record("--sample-only", "--sample-rate", RATE, *options, "-p", target.pid) as recording:
        favour(recording)
        results, deadline = [], time.monotonic() + SECONDS
        while time.monotonic() < deadline:
            results.append(work())
    sampling, spots = recording.report["sampling"], recording.report["hotspots"]
    # Threads that sleep throughout are many and easy to unwind, so they must not dilute the rest.
    running = sum(row["samples"] for row in spots if row["state"] == "running")
    short = sampling["samples"] - sampling["whole_samples"]
    print(f"share of short stacks: {short} for {running} running samples")
    assert short <= 0.05 * running
    return results, recording.report


def total(counts):
    return sum(map(collections.Counter, counts), collections.Counter())


def shares(times):
    whole = sum(times.values())
    return collections.Counter({name: 100 * ns / whole for name, ns in times.items()})


def sampled(report):
    return collections.Counter({row["name"]: row["self_ns"] for row in report["sampled_ops"]})


def elapsed(report):
    """What a profiler sees in the same run: it leaves the waits for a CPU in their ops."""
    return total(
        {row["name"]: row["self_ns"] + row["cpu_wait_ns"]} for row in report["sampled_ops"]
    )


def assert_same_shares(truth, found, points=POINTS):
    truth, found = shares(truth), shares(found)
    heaviest = {name for each in (truth, found) for name, _ in each.most_common(5)}
    for name in sorted(heaviest, key=lambda name: -truth[name]):
        print(f"share of {name:50} profiler {truth[name]:5.1f}  sampled {found[name]:5.1f}")
    worst = max(abs(truth[name] - found[name]) for name in heaviest)
    print(f"largest difference: {worst:.1f} points")
    assert worst <= points


def assert_pool_is_told_apart(report, pid, threads):
    """The caller is in ops or at barriers. A helper does its share of them, or spins."""
    uses = total({row["use"]: row["ns"]} for row in report["hotspots"] if row["state"] == "running")
    [caller] = [row["running_ns"] for row in report["time"] if row["tid"] == pid]
    print("share of uses", {use: round(share, 1) for use, share in shares(uses).items()})
    assert sum(shares(uses)[use] for use in ("other", "idle", "unknown")) < 10
    assert caller / 3 < uses["op"] <= caller * 1.01
    if threads > 1:
        assert uses["pool"] > uses["op"] / 5 and uses["spin"] > 0
    else:
        assert shares(uses)["pool"] + shares(uses)["spin"] < 5


def resting_stacks(target):
    """Checks that every thread but the first waits for work. Returns their frames, as text."""
    for _ in attempts("every thread has been seen asleep"):
        with record("--sample-only", "-d", "300ms", "-p", target.pid) as recording:
            recording.wait()
        asleep = [row for row in recording.report["hotspots"] if row["state"] == "blocked"]
        if asleep and all(row["stack"] for row in asleep):
            break
    others = [row for row in asleep if not is_first_thread(row)]
    for row in others:
        assert row["spent"] == "idle" and (row["thread"] == "pool" or row["use"] == "idle"), row
    return json.dumps([row["stack"] for row in others])


def is_first_thread(row):
    return any(frame["function"] in ("main", "<module>") for frame in row["stack"])


def test_the_idle_threads_of_common_pools_are_idle():
    python = runtime("torch-current") / "bin/python"
    sizes = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS"), 2)
    with Target(
        [python, HERE / "python/pools.py"],
        env=torch_environment("torch-current") | sizes | {"MKL_NUM_THREADS": 2},
    ) as target:
        target.expect("ready")
        stacks = resting_stacks(target)
    for pool in (
        "blas_thread_server",
        "libgomp",
        "thread_main",
        "rayon_core",
        "futures/thread.py",
        "futures/process.py",
    ):
        assert pool in stacks


@pytest.mark.parametrize(("wheel", "threads"), cases(TORCH_WHEELS, ("torch-current", 1)))
def test_distilgpt2(wheel, threads):
    """Under its profiler PyTorch calls ops by another path, so a plain run is sampled too."""

    def measure(*command):
        return undisturbed(
            target, lambda: sample(target, lambda: target.call(*command), "--ops", "all")
        )

    with Torch(wheel) as target:
        target.call("use_threads", threads)
        target.call("profile_self_ns", "distilgpt2", 1)
        profiles, profiled = measure("profile_self_ns", "distilgpt2", 24 * threads)
        _, report = measure("run", "distilgpt2")
    truth = total(profiles)
    assert_same_shares(truth, elapsed(profiled))
    # The profiler's own time makes small ops longer, and they are not so in the plain run.
    assert_same_shares(truth, sampled(report), 2 * POINTS)
    assert sum(share for name, share in shares(sampled(report)).items() if name in truth) > 99.5
    assert_pool_is_told_apart(report, target.pid, threads)


@pytest.mark.parametrize(("wheel", "threads"), cases(WHEELS, ("onnxruntime-current", 2)))
def test_minilm(wheel, threads):
    def run():
        # The profiler adds a fixed time to each node, so the nodes are made long.
        target.call("run", 1, batch=4, length=128)

    def measure():
        target.call("open", threads=threads, spin=True, profile=True)
        run()
        _, report = sample(target, run)
        return total(target.call("profile")["ns_by_run"][1:]), report

    with Onnx(wheel) as target:
        truth, report = undisturbed(target, measure)
        assert threads == 1 or "onnxruntime" in resting_stacks(target)
    found = elapsed(report)
    assert_same_shares(truth, found)
    # One class serves MatMul and this, so only its object tells them apart.
    assert shares(found)["FusedMatMul"] == pytest.approx(shares(truth)["FusedMatMul"], rel=0.6)
    # An op whose object was not found is called as its class.
    assert all(name in truth or "::" in name for name in found)
    assert sum(share for name, share in shares(found).items() if name in truth) > 99
    assert_pool_is_told_apart(report, target.pid, threads)


@pytest.mark.parametrize(("build", "threads"), cases(["avx2", "conda", "static"], ("avx2", 1)))
def test_llama(build, threads, tmp_path):
    """It has no profiler, but its eval callback can time each node."""

    def measure():
        return sample(target, lambda: json.loads(target.ask("time 1 256"))["nodes"])

    model, headers, libraries = tmp_path / "model.gguf", *flags_of(build)
    subprocess.run([runtime("gguf") / "bin/python", HERE / "llama/model.py", model], check=True)
    program = compile_c(tmp_path / build, *headers, HERE / "llama/workload.c", *libraries)
    with Target([program, model], env={"OPENBLAS_NUM_THREADS": threads}) as target:
        target.expect("ready")
        target.ask(f"load {threads}")
        target.ask("decode 1 256")
        # The callback gives a node the barrier after it, which a helper without a CPU draws out.
        # The BLAS backend of conda's build has threads of its own, and so never has CPUs enough.
        decodes, report = undisturbed(target, measure, 0.5 if build == "conda" else 0.15)
        resting_stacks(target)
    assert_same_shares(total(decodes), elapsed(report))
    assert sampled(report).keys() <= total(decodes).keys()
    assert_pool_is_told_apart(report, target.pid, threads)
