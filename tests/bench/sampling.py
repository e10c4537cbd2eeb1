# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""What sampling costs its target and tensortap, beside py-spy and perf at the same rate.

SAMPLING=gpt2,minilm,llama,own,serve,crowd chooses among the parts.
"""

import contextlib
import os
import shutil
import signal
import statistics
import sys
import time
from pathlib import Path

import decode
import llama
import minilm
from harness import Target
from method import FEW_PAIRS, MEGABYTES, SHARE, publish, ratios, require, slower, unit
from metrics import Server
from procfs import cpu_ns
from runtimes import runtime
from tracers import field, peak_bytes, quiet_record, scratch

RATE = 99
# A block must hold many ticks, or it would show only where they happened to fall.
GPT2_TURNS, MINILM_TURNS, LLAMA_TURNS = 12, 48, 96
OWN_SECONDS = 10
SERVE_SECONDS = float(os.environ.get("SERVE_SECONDS") or 60)
CROWD_SECONDS = float(os.environ.get("CROWD_SECONDS") or 20)
SECONDS = unit("s", digits=2)
CROWD = """
import os, select, sys, threading, time
def serve():
    while True:
        time.sleep(0.25)
        sum(range(2000))
workers, threads = map(int, sys.argv[1:])
parent = all(os.fork() for _ in range(workers))
for _ in range(threads):
    threading.Thread(target=serve, daemon=True).start()
if parent:
    print("ready", flush=True)
select.select([sys.stdin], [], [])
"""


@contextlib.contextmanager
def peer(command, is_ready, expected):
    with Target(command) as started:
        started.await_output(lambda: is_ready(started), "its start")
        yield
        started.signal(signal.SIGINT)
        started.wait()
        started.drain()
    require(f"the last words of {command[0]}", expected in started.stdout + started.stderr, True)


def py_spy(target):
    program, output = runtime("py-spy") / "bin/py-spy", scratch() / "py-spy.txt"
    command = [program, "record", "--native", "-r", RATE, "-f", "raw", "-o", output]
    return peer([*command, "-p", target.pid], lambda spy: "Sampling" in spy.stdout, "Samples:")


def perf(target):
    if not shutil.which("perf"):
        sys.exit("perf is missing: run 'sudo scripts/install-deps bench'")
    command = ["perf", "record", "-e", "cpu-clock", "-F", RATE, "--call-graph", "dwarf"]
    # With a delay, it says when its events are enabled.
    command += ["-B", "-N", "-D", 1, "-o", scratch() / "perf.data", "-p", target.pid]
    return peer(command, lambda perf: "Events enabled" in perf.stderr, "Captured and wrote")


def slowdown(twins, peers):
    twins.publish_control()
    with twins.sessions("--sample-only") as sessions:
        ours = ratios(*twins.compare(lambda twin: sessions[twin].capture()))
        for session in sessions.values():
            require("any samples", session.report()["sampling"]["samples"] > 0, True)
    publish(f"{twins.name}: `--sample-only` over untraced", ours, slower, at_most=1.005)
    for name, tracer in peers.items():
        theirs = ratios(*twins.compare(tracer))
        publish(f"{twins.name}: {name} over untraced", theirs, slower)
        publish(
            f"{twins.name}: `--sample-only` over {name}", ratios(ours, theirs), slower, at_most=1
        )


def gpt2():
    with decode.twins_of(GPT2_TURNS) as twins:
        slowdown(twins, {"py-spy": py_spy, "perf": perf})


def onnx():
    with minilm.twins_of(32, MINILM_TURNS) as twins:
        slowdown(twins, {"py-spy": py_spy, "perf": perf})


def ggml():
    with llama.twins_of("110M", LLAMA_TURNS) as twins:
        slowdown(twins, {"perf": perf})


def family(pid):
    """tensortap, and the sandboxed children that read symbols for it."""
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    return [pid, *(int(child) for children in lists for child in children.read_text().split())]


def own_use(name, pid, seconds, work):
    """Publishes what tensortap takes while `work()` is called again and again."""
    start, used = time.monotonic_ns(), sum(map(cpu_ns, family(pid)))
    while time.monotonic_ns() - start < seconds * 1e9:
        work()
    share = (sum(map(cpu_ns, family(pid))) - used) / (time.monotonic_ns() - start)
    # The children share tensortap's pages and the target's files, which count only in part.
    children = [Path(f"/proc/{child}/smaps_rollup").read_text() for child in family(pid)[1:]]
    memory = peak_bytes(pid, rings=True) + sum(field(child, "Pss") for child in children)
    publish(f"{name}: tensortap's share of a core", [share], SHARE, at_most=0.02)
    publish(f"{name}: its memory, with rings and children", [memory], MEGABYTES, at_most=100e6)


def own():
    with decode.Decoder() as target:

        def work():
            target.call("rewind")
            target.call("decode", 20)

        openings = []
        for _ in range(FEW_PAIRS):
            start = time.monotonic()
            with quiet_record("--sample-only", "-p", target.pid):
                openings.append(time.monotonic() - start)
        publish("GPT-2, `--sample-only`: to an open window", openings, SECONDS, at_most=0.3)
        with quiet_record("--sample-only", "-p", target.pid) as recording:
            own_use("GPT-2, `--sample-only`", recording.pid, OWN_SECONDS, work)


def serve():
    """One long turn for each twin, since a budget holds over time and not at each moment. It is a
    share of all time, and a twin works for only half of that."""

    def served(twins, first, second):
        with Server("-p", first.pid) as server:
            sums, start = [0, 0], time.monotonic_ns()
            while (elapsed := time.monotonic_ns() - start) < SERVE_SECONDS * 1e9:
                sums[0] += twins.step(first)
                sums[1] += twins.step(second)
            page = server.scrape()
            server.stop()
        estimate = page.value("overhead_seconds_total") * 1e9
        rate = 1 / page.value("sample_period_seconds")
        return sums[0] / sums[1], (sums[0] - sums[1]) / elapsed, estimate / elapsed, rate

    with minilm.twins_of(32, MINILM_TURNS) as twins:
        both = [served(twins, *order) for order in (twins.both, twins.both[::-1])]
    step, lost, estimate, rate = ([statistics.mean(pair)] for pair in zip(*both, strict=True))
    publish("MiniLM at half load: the time that `serve` takes", lost, SHARE, at_most=0.01)
    publish("MiniLM at half load: tensortap's estimate of that", estimate, SHARE)
    publish("MiniLM at half load: a step under `serve` over untraced", step, slower)
    publish("MiniLM at half load: the last rate of samples", rate, unit("Hz"))


def crowd():
    for name, workers, threads in ("500 threads", 0, 500), ("32 workers of 16 threads", 32, 15):
        with Target([sys.executable, "-c", CROWD, workers, threads]) as target:
            target.expect("ready")
            with quiet_record("--sample-only", "-p", target.pid) as recording:
                own_use(name, recording.pid, CROWD_SECONDS, lambda: time.sleep(0.1))
            seen = sum(row["threads"] for row in recording.report["time"])
            require("threads", seen, (workers + 1) * (threads + 1))


def main():
    parts = {
        "gpt2": gpt2,
        "minilm": onnx,
        "llama": ggml,
        "own": own,
        "serve": serve,
        "crowd": crowd,
    }
    for name in (os.environ.get("SAMPLING") or ",".join(parts)).split(","):
        parts[name]()


if __name__ == "__main__":
    main()
