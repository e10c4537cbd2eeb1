# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Memory that tensortap must neither read nor bring in, by the kernel's own account of it."""

import json
import re
import sys
import tempfile
from pathlib import Path

import pytest

from harness import Session, Target, attempts, eventually, functions, require_root, run
from procfs import PAUSE, system_call, threads

# One function in the middle of a shared mapping, in which a read allocates. It runs until a byte is
# set: push %rbx; 1: cmpb $0, (%rdi); je 1b; pop %rbx; ret
GENERATOR = """
import ctypes, mmap
code = mmap.mmap(-1, 1 << 20, prot=mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
code.madvise(mmap.MADV_NOHUGEPAGE)
code.seek(1 << 19)
code.write(bytes.fromhex("53 803f00 74fb 5b c3"))
address = ctypes.addressof(ctypes.c_char.from_buffer(code, 1 << 19))
print("ready", flush=True)
ctypes.CFUNCTYPE(None, ctypes.c_char_p)(address)(b"")
"""


def kib_of(pid, name, field):
    """A field of smaps, for each mapping with that name."""
    text = Path(f"/proc/{pid}/smaps").read_text()
    return [int(kib) for kib in re.findall(rf"{name}.*?^{field}: +(\d+)", text, re.S | re.M)]


def sample_until(target, what, is_enough):
    with Session("--sample-only", "-p", target.pid) as session:
        session.do("start")
        for _ in attempts(what):
            with tempfile.NamedTemporaryFile() as file:
                session.do("sleep 200ms", f"save {file.name}")
                if is_enough(json.loads(Path(file.name).read_text())["hotspots"]):
                    return


@pytest.fixture
def fibres(workloads):
    """Any read of a page marks it as referenced."""
    require_root()
    with Target([workloads.fibres()]) as target:
        target.expect("ready")
        (sleeper,) = set(threads(target.pid)) - {target.pid}
        eventually(lambda: system_call(sleeper) == PAUSE, "the thread sleeps")
        Path(f"/proc/{target.pid}/clear_refs").write_text("1")
        assert kib_of(target.pid, "memfd:registers", "Rss") == [32] * 4
        yield target


@pytest.mark.core
def test_samples_of_a_fibre_read_all_of_its_stack_and_nothing_beside(fibres):
    def has_both(spots):
        whole = [functions(spot) for spot in spots if "in_fibre" in functions(spot)]
        return all(any(name in " ".join(names) for names in whole) for name in ("turn", "pause"))

    sample_until(fibres, "both fibres have been seen", has_both)
    assert kib_of(fibres.pid, "memfd:registers", "Referenced") == [0] * 4


@pytest.mark.core
def test_a_dump_of_a_fibre_reads_all_of_its_stack_and_nothing_beside(fibres):
    found = json.loads(run("dump", "--json", "-", "-p", fibres.pid).stdout)
    assert ["in_fibre" in functions(thread) for thread in found["threads"]] == [True, True]
    assert kib_of(fibres.pid, "memfd:registers", "Referenced") == [0] * 4


def test_the_heaps_probes_read_all_of_a_fibres_stack_and_nothing_beside(fibres, tmp_path):
    path = tmp_path / "report.json"
    with Session("--heap", "-p", fibres.pid) as session:
        session.do("start")
        for _ in attempts("a block has its stack"):
            session.do("sleep 200ms", f"save {path}")
            if any("in_fibre" in functions(row) for row in json.loads(path.read_text())["heap"]):
                break
    assert kib_of(fibres.pid, "memfd:registers", "Referenced") == [0] * 4


def test_generated_code_is_unwound_without_bringing_in_the_pages_around_it():
    def is_unwound(spots):
        return any({"[generated code]", "<module>"} <= set(functions(spot)) for spot in spots)

    require_root()
    with Target([sys.executable, "-c", GENERATOR]) as target:
        target.expect("ready")
        sample_until(target, "the generated function has its callers", is_unwound)
        assert kib_of(target.pid, "/dev/zero", "Rss") == [4]
