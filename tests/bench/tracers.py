# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""What a benchmark puts on its target: tensortap, bpftrace, or the floor."""

import atexit
import contextlib
import functools
import io
import json
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import ROOT, TENSORTAP, Target, Tensortap, check_report, record
from method import require

PROGRAMS = Path(__file__).resolve().with_name("programs")
PAGE = 4096
BREAKPOINT = 0xCC
RING_MAP_TYPE = 27
MAPPING = re.compile(r"^(\w+)-(\w+) (\S{4}) (\w+) \S+ \d+ *(.*)\n((?:[A-Z].*\n)+)", re.MULTILINE)


@functools.cache
def scratch():
    """A folder that lasts as long as the benchmark, and that an unprivileged target can read."""
    folder = Path(tempfile.mkdtemp(prefix="tensortap-bench-"))
    atexit.register(shutil.rmtree, folder)
    folder.chmod(0o755)
    return folder


def build(name, *arguments):
    flags = ["-O2", "-Wall", "-Werror", "-D_GNU_SOURCE", "-pthread", "-fcf-protection=full"]
    program = scratch() / name
    subprocess.check_call(["cc", *flags, PROGRAMS / f"{name}.c", *arguments, "-o", program])
    return program


def field(text, name):
    """The number after `name:` in a file of /proc, in bytes if it is a size."""
    number, kibibytes = re.search(rf"^{name}:\s*(\d+)( kB)?", text, re.MULTILINE).groups()
    return int(number) * (1024 if kibibytes else 1)


def mappings(pid):
    """Start, end, permissions, offset, path and the figures of each."""
    return MAPPING.findall(Path(f"/proc/{pid}/smaps").read_text())


def meter(*arguments):
    """Runs tensortap to its end. Returns its CPU seconds, and the peak bytes of any process."""
    command = [build("meter"), TENSORTAP, *map(str, arguments)]
    seconds, kibibytes = subprocess.check_output(command).split()
    return float(seconds), int(kibibytes) * 1024


class Session(Tensortap):
    """`tensortap session`, which plans once. Between captures no probe is in the target."""

    def __init__(self, target, *options):
        super().__init__("session", *options, "-p", target.pid)

    def call(self, line):
        answer = json.loads(self.ask(line))
        assert answer["ok"], answer
        return answer

    @contextlib.contextmanager
    def capture(self):
        self.call("start")
        yield
        self.call("stop")

    def report(self):
        """Of all captures so far, which must have lost nothing."""
        path = scratch() / "report.json"
        self.call(f"save {path}")
        report = json.loads(path.read_text())
        check_report(report)
        require("lost records", report["quality"]["lost_events"], 0)
        return report


def peak_bytes(pid, rings=False):
    """The peak RSS of tensortap, and its maps in the kernel."""
    process = Path(f"/proc/{pid}")
    shared = [figures for *_, path, figures in mappings(pid) if "bpf-map" in path]
    files = []
    for path in process.glob("fdinfo/*"):
        with contextlib.suppress(FileNotFoundError):
            files.append(path.read_text())
    maps = [text for text in files if "map_type:" in text]
    return (
        field((process / "status").read_text(), "VmHWM")
        - sum(field(figures, "Rss") for figures in shared)
        + sum(field(m, "memlock") for m in maps if rings or field(m, "map_type") != RING_MAP_TYPE)
    )


@contextlib.contextmanager
def quiet_record(*arguments, **options):
    # record() prints the report, for the sake of a test that fails.
    with contextlib.redirect_stdout(io.StringIO()), record(*arguments, **options) as recording:
        yield recording


def op_counts(report):
    return {op["name"]: op["count"] for op in report["ops"]}


@contextlib.contextmanager
def bpftrace(target, script, expected, **options):
    """`expected` has the number of values that each histogram must hold in the end."""
    if not shutil.which("bpftrace"):
        sys.exit("bpftrace is missing: run 'sudo scripts/install-deps bench'")
    # It prints nothing of its script's before every probe is attached.
    script += 'BEGIN { printf("ready"); }'
    with Target(["bpftrace", "-f", "json", "-p", target.pid, "-e", script], **options) as peer:
        peer.await_output(lambda: '"ready"' in peer.stdout, "its first output")
        yield
        # It misses one that comes between two of its polls.
        while peer.process.poll() is None and '"hist"' not in peer.stdout:
            peer.signal(signal.SIGINT)
            with contextlib.suppress(subprocess.TimeoutExpired):
                peer.process.wait(5)
            peer.drain()
        assert peer.wait() == 0, peer.stderr
        peer.drain()
    messages = [json.loads(line) for line in peer.stdout.splitlines() if line]
    seen = {}
    for message in messages:
        if message["type"] == "hist":
            for name, rows in message["data"].items():
                keyed = rows.values() if isinstance(rows, dict) else [rows]
                seen[name] = sum(bucket["count"] for buckets in keyed for bucket in buckets)
    require("bpftrace's histograms", seen, expected)


def breakpoints(target):
    """The offsets, by file, at which the target's code now has a breakpoint that the file lacks."""
    found = {}
    with open(f"/proc/{target.pid}/mem", "rb", buffering=0) as memory:
        for start, end, permissions, first, path, figures in mappings(target.pid):
            if "x" not in permissions or path[:1] != "/" or not field(figures, "Anonymous"):
                continue
            with open(path, "rb") as file:
                memory.seek(int(start, 16))
                file.seek(int(first, 16))
                for _ in range(int(start, 16), int(end, 16), PAGE):
                    offset, page, original = file.tell(), memory.read(PAGE), file.read(PAGE)
                    for at, byte in enumerate(original if page != original else b""):
                        if page[at] == BREAKPOINT != byte:
                            found.setdefault(path, []).append(offset + at)
    return found


class Floor:
    """An empty BPF program on exactly the sites at which a session puts its breakpoints."""

    def __init__(self, target, session):
        self.target = target
        sources = [ROOT / "user/capture/uprobes/uprobes.c", ROOT / "user/target/process.c"]
        # The linker drops all of those that the floor does not call, and so what that would need.
        flags = ["-ffunction-sections", "-Wl,--gc-sections", "-I", ROOT / "include", "-lbpf"]
        self.program = build("floor", "-I", ROOT / "user", *sources, *flags)
        with session.capture():
            self.sites = breakpoints(target)
        assert self.sites and not breakpoints(target)
        # A program that does nothing cannot count its hits, so its breakpoints must vouch for it.
        with self.capture():
            assert breakpoints(target) == self.sites

    @contextlib.contextmanager
    def capture(self):
        with contextlib.ExitStack() as links:
            for path, offsets in self.sites.items():
                command = [self.program, self.target.pid, path, *offsets]
                links.enter_context(Target(command)).expect("ready")
            yield
