# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Drives tensortap and its targets from outside, as a user's script would.

    with Target([python, "model.py"]) as target:
        target.expect("ready")
        with record("-p", target.pid) as recording:
            target.ask("run")
    assert recording.op("aten::addmm")["count"] == 24

Everything synchronises on lines or on conditions. A timeout only turns a hang into a failure.
"""

import contextlib
import json
import os
import select
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from procfs import is_stopped

ROOT = Path(__file__).resolve().parent.parent
TENSORTAP = Path(os.environ.get("TENSORTAP") or ROOT / "build/tensortap").resolve()
CACHE = Path(os.environ.get("TENSORTAP_CACHE") or "/var/cache/tensortap")
TIMEOUT = float(os.environ.get("TENSORTAP_TEST_TIMEOUT") or 120)
TRACING = "tensortap: tracing"
# The environment in which tensortap attaches as it does on a kernel before 6.6.
TRACEFS = {"TENSORTAP_WITHOUT": "uprobe_multi"}
NOBODY = 65534
AS_NOBODY = {"user": NOBODY, "group": NOBODY, "extra_groups": []}

TOTALS = (
    "total_wallclock_ns",
    "total_op_self_ns",
    "total_kernel_ns",
    "total_memcpy_ns",
    "total_allocations",
    "total_frees",
    "total_segment_allocations",
    "total_segment_frees",
    "total_enqueue_begins",
    "total_enqueue_ends",
    "total_host_syncs",
    "total_waits",
    "total_notifications",
)
PAIRINGS = ("request_pairing", "segment_pairing")
VERDICTS = ("alloc_free_balanced", "segment_alloc_free_balanced")
FIELDS = TOTALS + PAIRINGS + VERDICTS
DEVICE_FIELDS = TOTALS[2:4] + TOTALS[8:]
PAIRING_FIELDS = (
    "live_at_end_allocs",
    "live_at_end_bytes",
    "freed_pre_window",
    "double_frees",
    "unattributed_allocs",
    "unattributed_frees",
)
# The fields of each tier: allocations, frees, pairing, verdict.
TIERS = {
    "request": ("total_allocations", "total_frees", PAIRINGS[0], VERDICTS[0]),
    "segment": ("total_segment_allocations", "total_segment_frees", PAIRINGS[1], VERDICTS[1]),
}


def require_root():
    if os.geteuid() != 0:
        pytest.skip("attaching probes needs root: run the tests with sudo")


def slow_except(values, *in_ci):
    """Parameters that repeat one check, of which CI has room for only some."""
    return [
        pytest.param(value, marks=() if value in in_ci else pytest.mark.slow) for value in values
    ]


def attempts(what):
    """For a loop that is left once `what` is true. It fails the test if that takes too long."""
    deadline = time.monotonic() + TIMEOUT
    while time.monotonic() < deadline:
        yield
    pytest.fail(f"timed out waiting until {what}")


def eventually(condition, what):
    """Waits for a state that no line announces."""
    for _ in attempts(what):
        if condition():
            return
        time.sleep(0.01)


class Lines:
    """What a child has written to one pipe, and how much of it the test has taken."""

    def __init__(self, pipe):
        self.pipe = pipe
        self.unread = b""
        self.ended = False

    def fileno(self):
        return self.pipe.fileno()

    def fill(self):
        data = os.read(self.fileno(), 1 << 16)
        self.unread += data
        self.ended = not data

    def take(self):
        line, _, self.unread = self.unread.partition(b"\n")
        return line.decode(errors="replace")

    def __str__(self):
        return self.unread.decode(errors="replace")


class Target:
    """A child that takes lines on stdin and answers with lines. Leaving `with` kills it.

    Keyword arguments go to subprocess.Popen; `env` adds to the environment.
    """

    def __init__(self, command, *, env=None, timeout=TIMEOUT, **options):
        self.command = [str(word) for word in command]
        self.timeout = timeout
        self.process = subprocess.Popen(
            self.command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=0,
            env=os.environ | {name: str(value) for name, value in (env or {}).items()},
            **options,
        )
        self.pid = self.process.pid
        self._stdout = Lines(self.process.stdout)
        self._stderr = Lines(self.process.stderr)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    @property
    def stdout(self):
        """What has been received, less the lines that read() took."""
        return str(self._stdout)

    @property
    def stderr(self):
        return str(self._stderr)

    def send(self, line):
        self.process.stdin.write(f"{line}\n".encode(errors="surrogateescape"))

    def read(self):
        self._await(lambda: b"\n" in self._stdout.unread, "a line on stdout")
        return self._stdout.take()

    def ask(self, line):
        self.send(line)
        return self.read()

    def expect(self, line):
        answer = self.read()
        assert answer == line, self.stderr

    def await_stderr(self, start):
        """Waits for a line on stderr that starts with `start`."""
        self._await(lambda: f"\n{start}" in f"\n{self.stderr}", f"'{start}' on stderr")

    def await_output(self, condition, what):
        """Waits until `condition()` holds of what has been received."""
        self._await(condition, what)

    def drain(self):
        """Receives all that has been written so far."""
        while self._receive(0):
            pass

    def signal(self, number):
        self.process.send_signal(number)

    def wait(self):
        """Waits for the exit, and returns the status: minus the signal, if one ended it."""
        self._await(lambda: self.process.returncode is not None, "the exit")
        return self.process.returncode

    def close(self):
        self.process.kill()
        self.process.wait()
        for pipe in (self.process.stdin, self.process.stdout, self.process.stderr):
            pipe.close()

    def _receive(self, seconds):
        streams = [stream for stream in (self._stdout, self._stderr) if not stream.ended]
        ready, _, _ = select.select(streams, [], [], seconds)
        for stream in ready:
            stream.fill()
        return bool(ready)

    def _await(self, condition, what):
        # The end of a pipe cannot stand for the exit: a child's child may hold it open.
        deadline = time.monotonic() + self.timeout
        while not condition():
            if self.process.poll() is not None:
                while self._receive(0) and time.monotonic() < deadline:
                    pass
                if not condition():
                    self._fail(f"ended with status {self.process.returncode} before {what}")
            elif time.monotonic() > deadline:
                self._fail(f"{what} did not come in {self.timeout:g} s")
            else:
                self._receive(0.01)

    def _fail(self, why):
        command = " ".join(self.command)
        pytest.fail(f"{command}: {why}\n-- stdout\n{self.stdout}\n-- stderr\n{self.stderr}")


class JsonTarget(Target):
    """A workload that takes a list of a command and its arguments, and answers with a value."""

    def call(self, command, *arguments):
        return json.loads(self.ask(json.dumps([command, *arguments])))


class Tensortap(Target):
    """One run of tensortap. A command that it launches shares its pipes, so ask() reaches it."""

    def __init__(self, *arguments, **options):
        super().__init__([TENSORTAP, *arguments], **options)

    @property
    def status(self):
        return self.process.returncode


class Recording(Tensortap):
    """A run of `tensortap record`. `report` and `text` are there once it has ended."""

    report = None

    @property
    def text(self):
        return self.stdout

    @property
    def summary(self):
        return self.report["summary"]

    @property
    def findings(self):
        """But for those that any busy workload rightly gets on a loaded machine."""
        crowded = ("cpu_starved", "oversubscribed")
        return [row for row in self.report["findings"] if row["kind"] not in crowded]

    @property
    def op_counts(self):
        return {op["name"]: op["count"] for op in self.report["ops"]}

    def op(self, name):
        return {op["name"]: op for op in self.report["ops"]}[name]

    def coverage(self, field):
        return self.report["coverage"][field]["status"]


class Session(Tensortap):
    """A run of `tensortap session`."""

    def __init__(self, *arguments, **options):
        require_root()
        super().__init__("session", *arguments, **options)

    def tell(self, line):
        return json.loads(self.ask(line))

    def do(self, *lines):
        for line in lines:
            assert self.tell(line) == {"ok": True}, line

    def saved(self, path):
        """The report so far. Making it drains the ring."""
        self.do(f"save {path}")
        return json.loads(path.read_text())

    def summary(self):
        answer = self.tell("summary")
        check_summary(answer["summary"], answer["coverage"])
        return answer["summary"]


def run(*arguments, **options):
    """Runs tensortap to its end. The result has `status`, `stdout` and `stderr`."""
    with Tensortap(*arguments, **options) as tensortap:
        tensortap.wait()
    return tensortap


@contextlib.contextmanager
def record(*arguments, status=0, **options):
    """Runs `tensortap record ARGUMENTS`, with the window open for the body of the `with`.

    SIGINT ends it, unless the body has waited for it to end. It must exit with `status`, and its
    report must keep the invariants.
    """
    require_root()
    with tempfile.TemporaryDirectory(prefix="tensortap-") as folder:
        path = Path(folder, "report.json")
        with Recording("record", "--json", path, *arguments, **options) as recording:
            recording.await_stderr(TRACING)
            yield recording
            recording.signal(signal.SIGINT)
            assert recording.wait() == status, recording.stderr
        recording.report = json.loads(path.read_text())
    # pytest shows this only when the test fails.
    print(recording.stderr, recording.text, sep="\n")
    check_report(recording.report)


def replay(path):
    """The report of a trace file, which must keep the invariants."""
    done = run("report", path, "--json", "-")
    assert done.status == 0, done.stderr
    report = json.loads(done.stdout)
    check_report(report)
    return report


@contextlib.contextmanager
def suspended(tensortap):
    """Keeps tensortap stopped, so that it learns of everything afterwards.

    Under nsenter `pid` is not the child's. That stops along with tensortap, and passes SIGCONT on.
    """
    os.kill(tensortap.pid, signal.SIGSTOP)
    eventually(lambda: is_stopped(tensortap.process.pid), "tensortap has stopped")
    yield
    tensortap.signal(signal.SIGCONT)
    eventually(lambda: not is_stopped(tensortap.pid), "tensortap runs again")


def check_report(report):
    """Checks what holds for every report, whatever was traced."""
    assert report["format_version"] == 1
    coverage = report["coverage"]
    assert sorted(coverage) == sorted(TOTALS + PAIRINGS)
    for field, entry in coverage.items():
        assert entry["status"] in ("exact", "inferred", "partial", "unavailable"), field
        assert entry["status"] == "exact" or entry["reason"], f"{field} needs a reason"

    check_summary(report["summary"], coverage)
    for process in report["processes"]:
        check_summary(process["summary"], coverage)
    assert report["captures"]
    for capture in report["captures"]:
        assert 0 < capture["start_ns"] <= capture["end_ns"]
    for op in report["ops"]:
        assert 0 <= op["self_ns"] <= op["total_ns"], op
        assert 0 <= op["p50_ns"] <= op["p99_ns"], op


def check_summary(summary, coverage):
    assert sorted(summary) == sorted(FIELDS)
    for field in PAIRINGS:
        assert sorted(summary[field]) == sorted(PAIRING_FIELDS)
    for field in TOTALS + PAIRINGS:
        numbers = summary[field].values() if field in PAIRINGS else [summary[field]]
        for number in numbers:
            # The upper bound catches an unsigned subtraction that went below zero.
            assert type(number) is int and 0 <= number < 1 << 63, field
            assert number == 0 or coverage[field]["status"] != "unavailable", field
    assert summary["total_enqueue_ends"] <= summary["total_enqueue_begins"]

    for allocations, frees, pairing, verdict in TIERS.values():
        pairs = summary[pairing]
        assert summary[verdict] is (pairs["double_frees"] == 0), verdict
        if all(coverage[field]["status"] == "exact" for field in (allocations, frees, pairing)):
            ended = (
                summary[allocations] - pairs["unattributed_allocs"] - pairs["live_at_end_allocs"]
            )
            unpaired = (
                pairs["unattributed_frees"] + pairs["freed_pre_window"] + pairs["double_frees"]
            )
            assert ended == summary[frees] - unpaired, f"{pairing} does not add up: {summary}"


def output(*command, **options):
    return subprocess.check_output([str(word) for word in command], text=True, **options)


def functions(row):
    """Of the stack of a report's row, innermost first."""
    return [frame["function"] for frame in row["stack"]]


def line_number(source, text):
    """Of the one line of a file that contains `text`."""
    lines = source.read_text().splitlines()
    (number,) = (number for number, line in enumerate(lines, 1) if text in line)
    return number
