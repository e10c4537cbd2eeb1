# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The NCCL pack: planned against the real libraries, and run on a stand-in with the real header."""

import json
import re
import sys
from pathlib import Path

import pytest

from harness import Target, eventually, output, record, run
from mocks import build_libcuda, compile_c, cuda_flags
from procfs import patched_files
from runtimes import TORCH_WHEELS, runtime

SOURCES = Path(__file__).with_name("nccl")
WIDTHS = (1, 1, 4, 4, 8, 8, 2, 4, 8, 2, 1, 1)  # of each ncclDataType_t
RANKS = 4
CALLS = {
    "all_reduce": (13, sum(width * 4**index for index, width in enumerate(WIDTHS)) + 3 * 4),
    "reduce_scatter": (1, 5 * 2 * RANKS),
    "reduce": (1, 7 * 8),
    "broadcast": (2, 11 * 4 + 13),
    "gather": (1, 17 * 4),
    "scatter": (1, 19 * 4),
    "all_gather": (1, 23 * 2),
    "all_to_all": (1, 29 * 8 * RANKS),
    "send": (1, 31 * 4),
    "recv": (1, 0),
}


def nccl_of(wheel):
    (folder,) = runtime(wheel).glob("lib/*/site-packages/nvidia/nccl")
    return folder


@pytest.mark.parametrize("wheel", TORCH_WHEELS)
def test_every_collective_of_the_real_header_is_planned(wheel):
    header = (nccl_of(wheel) / "include/nccl.h").read_text()
    declared = re.findall(r"^ncclResult_t +(nccl\w+)\([^;]*count,\s+ncclDataType_t", header, re.M)
    done = run("probes", "--json", "-", nccl_of(wheel) / "lib/libnccl.so.2")
    (module,) = json.loads(done.stdout)["modules"]
    one_sided = {"ncclPutSignal"}
    assert {probe["symbol"] for probe in module["probes"]} == set(declared) - one_sided
    assert all("optional" in gap["reason"] for gap in module["left_out"])


# Each int of this communicator holds its own index. NCCL refuses it, and needs no GPU for that.
REFUSED_CALL = """
import ctypes, sys
nccl, comm = ctypes.CDLL(sys.argv[1]), (ctypes.c_int * (1 << 20))(*range(1 << 20))
print("ready", flush=True)
for line in sys.stdin:
    print(nccl.ncclAllReduce(None, None, 1, 7, 0, comm, None), flush=True)
"""


def test_a_library_that_comes_during_the_window_may_have_been_called_unseen():
    library = nccl_of("torch-current") / "lib/libnccl.so.2"
    waits = f"print('waiting', flush=True); input(){REFUSED_CALL}"
    with Target([sys.executable, "-c", waits, library]) as target:
        target.expect("waiting")
        with record("-p", target.pid) as recording:
            assert target.ask("load") == "ready"
            eventually(lambda: library.name in patched_files(target.pid), "it is probed")
    assert recording.report["domains"]["collectives"]["status"] == "partial"


def member_read_by(library, function):
    """As objdump shows it: the int that is loaded, and then stored through a pointer."""
    start, size = re.search(
        rf"^(\w+) (\w+) \w {function}$", output("nm", "-DS", library), re.M
    ).groups()
    bounds = f"--start-address=0x{start}", f"--stop-address={int(start, 16) + int(size, 16)}"
    code = output("objdump", "-d", "--no-show-raw-insn", *bounds, library)
    (offset,) = re.findall(r"mov +(0x\w+)\(%r\w+\),%eax\n.*xor.*\n.*mov +%eax,(?:0x0)?\(", code)
    return int(offset, 16) // 4


@pytest.mark.parametrize("wheel", TORCH_WHEELS)
def test_the_rank_is_read_where_the_real_library_reads_it(wheel):
    library = nccl_of(wheel) / "lib/libnccl.so.2"
    with Target([sys.executable, "-c", REFUSED_CALL, library]) as target:
        target.expect("ready")
        with record("-p", target.pid) as recording:
            assert target.ask("call") != "0"
    assert recording.report["processes"][0]["packs"] == ["nccl"]
    (row,) = recording.report["collectives"]
    assert (row["count"], row["failed"]) == (0, 1)
    assert row["rank"] == member_read_by(library, "ncclCommUserRank")
    assert row["group_size"] == member_read_by(library, "ncclCommCount")


@pytest.mark.parametrize(
    ("library", "padding"),
    [("libnccl.so.2", 0x1206E8), pytest.param("librccl.so.1", 24, marks=pytest.mark.slow)],
)
def test_calls_of_a_stand_in_count_once_unless_a_graph_captures_them(tmp_path, library, padding):
    flags = ["-isystem", nccl_of("torch-current") / "include", *cuda_flags()]
    shared = ["-shared", "-fPIC", f"-Wl,-soname,{library}", f"-DPADDING={padding}"]
    libraries = [
        compile_c(tmp_path / library, *flags, *shared, SOURCES / "libnccl.c"),
        build_libcuda(tmp_path),
    ]
    program = compile_c(
        tmp_path / "workload", *flags, SOURCES / "workload.c", *libraries, f"-Wl,-rpath,{tmp_path}"
    )
    with Target([program]) as target:
        target.expect("ready")
        with record("-p", target.pid) as recording:
            assert target.ask("go") == "done"
    rows = {row["name"]: row for row in recording.report["collectives"]}
    assert {name: (row["count"], row["bytes"]) for name, row in rows.items()} == CALLS
    assert {(row["rank"], row["group_size"], row["timed"]) for row in rows.values()} == {(2, 4, 0)}
    assert (rows["all_reduce"]["failed"], rows["recv"]["unsized"]) == (1, 1)
    assert "time to enqueue" in recording.text
