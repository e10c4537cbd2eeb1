# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Names and files that a target chose in order to do harm."""

import json
import re
import shutil

import pytest

from harness import record, run
from support import BOTH_TIERS, Driver, assert_exact, expected, trace, write_with_endless_sections

# Escape, bell, return, CSI as a character and as a byte, a reversal, and what JSON must escape.
HOSTILE = '\x1b[2J\a\r\x9b\udc9b\u202e"\\'
CONTROLS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e\ufffd]")
KERNELS = {"symbol": "rt_run_op", "event": "enqueue", "work": "kernel", "stream": 0}


def assert_harmless(*texts):
    for text in texts:
        assert not CONTROLS.search(text), text


@pytest.mark.parametrize(
    "probe",
    [
        {"symbol": "rt_run_op", "event": "op", "name": "str(arg0)", "node": "str(arg0)"},
        KERNELS | {"name": "str(arg0)"},
    ],
    ids=["node", "kernel"],
)
def test_names_that_are_read(driver, pack, probe):
    with trace(driver, pack(probe)) as recording, driver.op(f"mark{HOSTILE}"):
        pass
    assert r"mark\x1b[2J" in recording.text
    assert r"mark\u001b[2J" in json.dumps(recording.report)
    assert_harmless(recording.text, recording.stderr)


@pytest.mark.quick
def test_names_of_processes_files_and_symbols(workloads, pack, tmp_path):
    program = shutil.copy(workloads.bare_driver(), tmp_path / f"p{HOSTILE}")
    library = tmp_path / f"libmyrt.so{HOSTILE}".replace("\r", "")
    library.write_bytes(workloads.library().read_bytes().replace(b"op_view", b"op_\x1b[2J"))
    path = pack(*BOTH_TIERS, {"symbol": "rt_op_*", "event": "op"})
    with Driver(program, env={"LD_PRELOAD": library}) as driver:
        with trace(driver, path) as recording:
            driver.work("step", 3)
        listed = run("probes", "--pack", path, "-v", "-p", driver.pid)
        as_json = run("probes", "--pack", path, "--json", "-", "-p", driver.pid)
    refused = run("probes", program.with_name(f"missing{HOSTILE}"))

    assert_exact(recording, expected(3, 3))
    assert r"p\x1b[2J" in recording.stderr
    assert r"libmyrt.so\x1b[2J" in listed.stdout and r"rt_op_\x1b[2J" in listed.stdout
    assert r"missing\x1b[2J" in refused.stderr
    assert r"rt_op_\u001b[2J" in json.dumps(json.loads(as_json.stdout))
    assert_harmless(recording.text, recording.stderr, listed.stdout, refused.stderr)
    assert_harmless(as_json.stdout.replace("\ufffd", ""))


def doubling_type(levels):
    """The mangling of a type with 2**levels parts, as the first argument of a template."""
    digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
    numbers = [*digits, *(f"1{digit}" for digit in digits)]
    return "1pI" + "S0_I" * levels + "iiE" + "".join(f"S{n}_E" for n in numbers[1 : levels + 1])


def test_kernel_names_that_would_never_be_demangled(driver, pack):
    # The first would be printed without end; the second, searched for a parameter pack.
    endless = [f"_Z1fI{doubling_type(60)}Evv", f"_Z1fIDp{doubling_type(60)}Evv"]
    with trace(driver, pack(KERNELS | {"name": "longstr(arg0)"})) as recording:
        for name in (*endless, f"_Z1fI{doubling_type(1)}Evv"):
            with driver.op(name):
                pass
    names = {kernel["name"] for kernel in recording.report["kernels"]}
    assert names == {*endless, "f<p<p<int, int>, p<int, int> > >"}


@pytest.mark.quick
def test_a_file_that_defeats_the_parser_costs_only_itself(workloads, driver, pack, tmp_path):
    damaged = tmp_path / "libdamaged.so"
    write_with_endless_sections(workloads.plugin(1), damaged)
    step = {"symbol": "*", "modules": damaged.name, "event": "op"}
    path = pack(*BOTH_TIERS, step)

    driver.ask(f"dlopen {damaged}")
    with record("--pack", path, "-p", driver.pid) as recording:
        driver.work("step", 5)
    assert_exact(recording, expected(5, 5))
    coverage = recording.report["coverage"]["total_op_self_ns"]
    assert coverage["status"] == "partial"
    assert "libdamaged.so cannot be probed: " in coverage["reason"]

    listed = run("probes", "--pack", path, "-p", driver.pid)
    assert listed.status == 0
    assert "rt_tensor_alloc" in listed.stdout and "left out" in listed.stdout
