# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Compares tensortap with torch.profiler, torch.cuda.memory_stats and a CUDA program of known work.

Needs root, an NVIDIA GPU, nvcc and PyTorch. Exit status: 0 if all
figures agree, 1 if some differ or a step fails, 2 if this machine lacks something.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import traceback
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from figures import Row, of_profile, of_report, table

HERE = Path(__file__).resolve().parent
TOP = HERE.parent.parent
COLLECTOR = "libtensortap-collector.so"
PATIENCE = 540
WORK = ("enqueues", "kernels", "kernel ns", "syncs")
COPIES = ("h2d copies", "h2d bytes", "d2h copies", "d2h bytes", "copy ns")
PROFILED = {"eager": WORK + COPIES, "graph": WORK}
ANSWER = "gpu-check answers: "  # as in workload.py

# These would change the work, or what the references count.
CLEARED = (
    "CUDA_INJECTION64_PATH",
    "CUDA_LAUNCH_BLOCKING",
    "PYTORCH_ALLOC_CONF",
    "PYTORCH_CUDA_ALLOC_CONF",
    "PYTORCH_NO_CUDA_MEMORY_CACHING",
)
DRIVER_PROBE = """
import ctypes, sys
driver, version = ctypes.CDLL("libcuda.so.1"), ctypes.c_int()
if error := driver.cuInit(0):
    sys.exit(f"cuInit failed with error {error}")
driver.cuDriverGetVersion(ctypes.byref(version))
print(f"\\n{version.value // 1000}")
"""


class Lacking(Exception):
    pass


class Failed(Exception):
    pass


class Hung(BaseException):
    """Ends all steps, not just one."""


def capture(*command: str, env: dict[str, str] | None = None) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, capture_output=True, errors="replace", check=False, env=env)


def last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2]


def first_file(what: str, *candidates: Path | str | None) -> Path:
    for candidate in candidates:
        if candidate and Path(candidate).is_file():
            return Path(candidate).absolute()
    raise Lacking(what)


def require_gpu() -> int:
    """Returns the newest major version of CUDA that the driver runs."""
    done = capture(sys.executable, "-c", DRIVER_PROBE)
    if done.returncode:
        raise Lacking(
            f"no NVIDIA GPU answers here: {last_line(done.stderr)}\n"
            "If the driver is found through LD_LIBRARY_PATH, which sudo drops, run:\n"
            '    sudo env LD_LIBRARY_PATH="$LD_LIBRARY_PATH" scripts/gpu-check ...\n'
            "--rehearse runs the steps that need no GPU."
        )
    return int(last_line(done.stdout))


def find_cupti(nvcc: Path, python: str, newest: int) -> str | None:
    """For a program that brings none: the toolkit's, wherever that is, or else PyTorch's."""
    script = "import importlib.util; print('', importlib.util.find_spec('torch').origin, sep='\\n')"
    torch = Path(last_line(capture(python, "-c", script).stdout))
    toolkit, packages = nvcc.resolve().parent.parent, torch.parent.parent
    places = [(toolkit, "extras/CUPTI/lib64"), (toolkit, "lib*"), (packages, "nvidia/*/lib")]
    names = [f"libcupti.so.{major}" for major in (13, 12) if major <= newest]
    found = (
        path for top, place in places for name in names for path in top.glob(f"{place}/{name}")
    )
    return next(map(str, found), None)


class Check:
    def __init__(self, python: str, folder: Path, rehearsal: bool, cuda: int) -> None:
        self.python, self.folder, self.rehearsal, self.cuda = python, folder, rehearsal, cuda
        self.tensortap = first_file(
            "tensortap is not built: run make",
            os.environ.get("TENSORTAP"),
            TOP / "bin/tensortap",
            TOP / "build/tensortap",
        )
        self.collector = first_file(
            "the collector is not built: run make where the CUDA toolkit is",
            self.tensortap.with_name(COLLECTOR),
            self.tensortap.parent.parent / "lib/tensortap" / COLLECTOR,
        )
        self.nvcc = first_file(
            "nvcc was not found: set CUDA_HOME",
            shutil.which("nvcc"),
            Path(os.environ.get("CUDA_HOME") or "/usr/local/cuda", "bin/nvcc"),
            Path(python).with_name("nvcc"),
        )
        self.rows: list[Row] = []
        self.notes: list[str] = []
        self.flaws: list[str] = []
        self.failures: list[str] = []

    @contextlib.contextmanager
    def step(self, name: str) -> Iterator[None]:
        """Whatever goes wrong in it, the other steps keep their rows."""
        try:
            yield
        except Failed as failure:
            self.failures.append(f"{name}: {failure}")
        except Exception:
            self.failures.append(f"{name}: {traceback.format_exc()}")

    def record(self, scene: str) -> list[str]:
        report = str(self.folder / f"{scene}.json")
        return [str(self.tensortap), "record", "--ops", "none", "--json", report]

    def figures(self, scene: str) -> Counter[str]:
        report = json.loads((self.folder / f"{scene}.json").read_text())
        coverage = report["coverage"]["total_kernel_ns"]
        if coverage["status"] != "exact":
            self.flaws.append(f"{scene}: kernel time is {coverage['status']}: {coverage['reason']}")
        return of_report(report)

    def arrows(self, scene: str) -> int:
        trace, timeline = self.folder / f"{scene}.ttap", self.folder / f"{scene}.timeline.json"
        done = capture(str(self.tensortap), "report", str(trace), "--timeline", str(timeline))
        if done.returncode:
            raise Failed(f"tensortap could not write a timeline:\n{done.stderr}")
        return sum(event["ph"] == "s" for event in json.loads(timeline.read_text())["traceEvents"])

    def known_program(self) -> None:
        """Launched with --device-timing, and flushed by its exit."""
        program = str(self.folder / "known")
        architecture = [] if self.rehearsal else ["-arch=native"]
        command = [str(self.nvcc), *architecture, "-o", program, str(HERE / "known.cu")]
        if subprocess.run(command, check=False).returncode:
            raise Failed("nvcc could not build known.cu")
        command = [*self.record("known"), "-o", f"{program}.ttap", "--device-timing", "--", program]
        env = dict(os.environ)
        if cupti := find_cupti(self.nvcc, self.python, self.cuda):
            env.setdefault("TENSORTAP_CUPTI", cupti)
        done = capture(*command, env=env)
        (self.folder / "known.txt").write_text(done.stderr + done.stdout)
        if done.returncode not in ((0, 4) if self.rehearsal else (0,)):
            raise Failed(f"tracing the CUDA program failed:\n{done.stderr}")
        arrows = 0
        with self.step("known"):
            arrows = self.arrows("known")
        if done.returncode:
            return
        traced = self.figures("known") + Counter(arrows=arrows)
        said = re.search(f"{ANSWER}(.*)", done.stdout)
        if not said:
            raise Failed("the CUDA program did not say what it had done")
        for figure, expected in json.loads(said[1]).items():
            self.rows.append(Row("known", figure, "its source", expected, traced[figure]))

    @contextlib.contextmanager
    def window(self, scene: str, pid: int) -> Iterator[None]:
        command = [*self.record(scene), "-p", str(pid)]
        with contextlib.ExitStack() as stack:
            text = stack.enter_context((self.folder / f"{scene}.txt").open("w"))
            tracer = subprocess.Popen(command, stdout=text, stderr=subprocess.PIPE, text=True)
            stack.enter_context(tracer)
            stack.callback(tracer.kill)
            said = ""
            while "tensortap: tracing" not in said:
                line = tracer.stderr.readline() if tracer.stderr else ""
                if not line:
                    raise Failed(f"tensortap could not attach:\n{said}")
                said += line
            yield
            tracer.send_signal(signal.SIGINT)
            said += tracer.communicate()[1]
            if tracer.returncode:
                raise Failed(f"tensortap failed:\n{said}")

    def pytorch(self) -> None:
        """Attached twice to a running process. The profiler comes last, so CUPTI must be free."""
        command = [self.python, str(HERE / "workload.py"), "cpu" if self.rehearsal else "cuda"]
        env = {**os.environ, "CUDA_INJECTION64_PATH": str(self.collector)}
        pipe = subprocess.PIPE
        with subprocess.Popen(
            command, stdin=pipe, stdout=pipe, errors="replace", env=env
        ) as target:
            try:
                self.drive(target)
                target.communicate()
                if target.returncode:
                    raise Failed(f"the PyTorch workload ended with status {target.returncode}")
            finally:
                target.kill()

    def drive(self, target: subprocess.Popen[str]) -> None:
        def ask(*words: str) -> Any:
            if words:
                print(json.dumps(words), file=target.stdin, flush=True)
            # Libraries print there too.
            for line in target.stdout or ():
                if ANSWER in line:
                    answer = json.loads(line.partition(ANSWER)[2])
                    if "error" in answer:
                        raise Failed(answer["error"])
                    return answer["result"]
            raise Failed(f"the PyTorch workload died, with status {target.wait()}")

        self.notes.append(ask())
        with self.step("launches"):
            self.notes.append(f"A launch took {ask('launch_ns'):,.0f} ns before the captures.")
        traced = {}
        for scene in PROFILED:
            with self.step(scene):
                with self.window(scene, target.pid):
                    statistics = ask("run", scene)
                traced[scene] = figures = self.figures(scene)
                if scene == "eager":
                    counts = statistics.items()
                    self.rows += [Row(scene, f, "memory_stats", n, figures[f]) for f, n in counts]
        with self.step("launches"):
            self.notes.append(f"A launch took {ask('launch_ns'):,.0f} ns after them.")
        for scene, figures in traced.items():
            with self.step(scene):
                path = self.folder / f"{scene}.profile.json"
                ask("profile", scene, str(path))
                profiled, wanted = of_profile(json.loads(path.read_text())), PROFILED[scene]
                self.rows += [
                    Row(scene, f, "torch.profiler", profiled[f], figures[f]) for f in wanted
                ]

    def conclude(self) -> int:
        print(table(self.rows), "", *self.notes, *self.flaws, *self.failures, sep="\n")
        print(f"Reports and profiles are in {self.folder}.")
        differing = sum(not row.agrees for row in self.rows)
        if self.failures:
            print("FAIL: a step did not finish.")
            return 1
        if self.rehearsal:
            print("REHEARSAL: the steps ran, but without a GPU their figures prove nothing.")
            return 0
        if differing or self.flaws:
            print(f"FAIL: {differing} of {len(self.rows)} figures differ; {len(self.flaws)} flaws.")
            return 1
        print(f"PASS: all {len(self.rows)} figures agree.")
        return 0


def give_up(*_: object) -> None:
    raise Hung


def run(arguments: argparse.Namespace) -> int:
    for name in CLEARED:
        os.environ.pop(name, None)
    cuda = sys.maxsize if arguments.rehearse else require_gpu()
    if os.geteuid():
        raise Lacking("probes need root: run this with sudo")
    script = "import importlib.util; assert importlib.util.find_spec('torch')"
    python = shutil.which(arguments.python)
    if not python or capture(python, "-c", script).returncode:
        raise Lacking(f"{arguments.python} has no PyTorch: name one that has, with --python")
    # Everything runs as root, so that nothing depends on what the user behind sudo can read.
    os.environ.pop("SUDO_UID", None)
    folder = Path(arguments.output or tempfile.mkdtemp(prefix="gpu-check-")).absolute()
    folder.mkdir(parents=True, exist_ok=True)
    check = Check(python, folder, arguments.rehearse, cuda)
    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(PATIENCE)
    try:
        with check.step("known"):
            check.known_program()
        with check.step("PyTorch"):
            check.pytorch()
    except Hung:
        check.failures.append(f"Something hung: the check was not over after {PATIENCE} s.")
    return check.conclude()


def main() -> int:
    parser = argparse.ArgumentParser(prog="gpu-check", description=__doc__, allow_abbrev=False)
    parser.add_argument("--python", default=sys.executable, help="a Python that has PyTorch")
    parser.add_argument("--output", metavar="FOLDER", help="where the reports and profiles go")
    parser.add_argument("--rehearse", action="store_true", help="run the steps without a GPU")
    try:
        return run(parser.parse_args())
    except Lacking as lack:
        print(f"gpu-check: {lack}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
