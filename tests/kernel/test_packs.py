# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The pack format: what its keys do to a capture, and what a malformed pack is told."""

import re

import pytest

from harness import TRACING, run
from support import (
    EXAMPLE_PACK,
    NAMED_OPS,
    TOO_LARGE,
    alloc_probe,
    assert_exact,
    expected,
    figures,
    free_probe,
    probe_pair,
    statuses,
    trace,
)

pytestmark = pytest.mark.quick

TENSOR_FREE = free_probe("rt_tensor_free")


@pytest.mark.core
def test_an_out_parameter_and_a_status(driver, pack):
    new = alloc_probe("rt_tensor_new", size="arg1", id="after([arg0])", ok="i32(ret) == 0")
    release = free_probe("rt_tensor_release", ok="i32(ret) == 0")
    with trace(driver, pack(new, release)) as recording:
        result = int(driver.ask("cells 0xdead"))
        driver.call("rt_tensor_new", result, 100)
        first = int(driver.ask("cell 0"))
        driver.call("rt_tensor_new", result, 20)
        # Both fail. The first leaves the previous tensor in the out-parameter.
        driver.call("rt_tensor_new", result, TOO_LARGE)
        driver.call("rt_tensor_release", 0x1000)
        driver.call("rt_tensor_release", first)
    assert_exact(recording, expected(2, 1, live_at_end_allocs=1, live_at_end_bytes=20))
    assert recording.report["failed_allocations"] == [
        {
            "pid": driver.pid,
            "tier": "request",
            "memory": "host",
            "device": None,
            "count": 1,
            "largest_bytes": TOO_LARGE,
            "op": "",
            "stack": [],
        }
    ]


def test_pointer_chains_widths_and_conditions(driver, pack):
    like = alloc_probe(
        "rt_tensor_like",
        size="[[arg0+8]] * u32([arg0+16])",
        when="[arg0+16] >> 32 == 1 && (u8([arg0]) & 2) != 0",
    )
    with trace(driver, pack(like, TENSOR_FREE)) as recording:
        shape = int(driver.ask("cells"))
        for flags, device, elements in [(0x102, 1, 250), (0x102, 0, 11), (0x201, 1, 13)]:
            driver.ask(f"cells {flags} {shape + 24} {device << 32 | 4} {elements}")
            driver.call("rt_tensor_like", shape)
    assert_exact(recording, expected(1, 0, live_at_end_allocs=1, live_at_end_bytes=1000))


@pytest.mark.parametrize(
    ("size", "value"),
    [
        ("arg0 + arg1 * arg2 - 1", 10 + 3 * 4 - 1),
        ("(arg0 - arg1 - 1) * 0x10", 6 * 16),
        ("u8(arg3) + (arg3 >> 8)", 0x34 + 0x12),
        ("arg5 + i32(arg4)", 600 - 2),
        ("1 + (arg0 < arg1 || arg2 > arg1)", 2),
    ],
)
def test_expressions(driver, pack, size, value):
    with trace(driver, pack(alloc_probe("rt_tensor_alloc", size=size), TENSOR_FREE)) as recording:
        driver.call("rt_tensor_alloc", 10, 3, 4, 0x1234, 0xFFFFFFFE, 600)
    assert_exact(recording, expected(1, 0, live_at_end_allocs=1, live_at_end_bytes=value))


def test_an_unreadable_identity_is_unattributed_and_voids_proof(driver, pack):
    blind = alloc_probe("rt_direct_alloc", id="[[ret + 0x1000000]]")
    with trace(driver, pack(*probe_pair("tensor"), blind)) as recording:
        block = driver.alloc(8)
        driver.free(block)
        assert driver.alloc(8, "direct") == block
        driver.free(block)
    assert figures(recording.summary) == expected(2, 2, unattributed_allocs=1, freed_pre_window=1)


def test_lists_patterns_and_literal_names(driver, pack):
    probes = [
        {"symbol": ["rt_op_add", "rt_op_multiply"], "event": "op", "name": "arithmetic"},
        {"symbol": "rt_op_re*", "event": "op", "name": "myrt::re$1"},
    ]
    with trace(driver, pack(*probes)) as recording:
        for name in ("linear", "recurse", "recover", "select"):
            driver.call(f"rt_op_{name}", 0)
    assert recording.op_counts == {"arithmetic": 2, "myrt::recurse": 1, "myrt::recover": 1}


def test_a_missing_symbol_makes_its_fields_partial(driver, pack):
    path = pack(*probe_pair("tensor"), alloc_probe("rt_missing_alloc"), NAMED_OPS)
    with trace(driver, path) as recording:
        driver.work("step", 5)
    assert figures(recording.summary) == expected(5, 5)
    assert recording.coverage("total_allocations") == "partial"
    assert recording.coverage("request_pairing") == "partial"
    assert recording.coverage("total_op_self_ns") == "exact"
    assert "rt_missing_alloc" in recording.report["coverage"]["total_allocations"]["reason"]
    assert "rt_missing_alloc" in recording.text


def test_a_tier_with_only_missing_symbols_is_unavailable(driver, pack):
    with trace(driver, pack(*probe_pair("tensor"), *probe_pair("missing", "segment"))) as recording:
        driver.work("step", 5)
    assert_exact(recording, expected(5, 5))
    assert statuses(recording, "segment") == ["unavailable"] * 3


def test_an_optional_symbol_may_be_missing(driver, pack):
    path = pack(*probe_pair("tensor"), alloc_probe("rt_missing_alloc", optional=True))
    with trace(driver, path) as recording:
        driver.work("step", 5)
    assert_exact(recording, expected(5, 5))


def test_a_byte_order_mark_and_crlf_are_fine(driver, tmp_path):
    path = tmp_path / "from windows.json"
    path.write_bytes(b"\xef\xbb\xbf" + EXAMPLE_PACK.read_bytes().replace(b"\n", b"\r\n"))
    with trace(driver, path) as recording:
        driver.work("step", 5)
    assert_exact(recording, expected(5, 5))


def complaint(path, *arguments):
    """The line, the column and the cause of the error in a pack."""
    result = run(*arguments)
    assert (result.status, result.stdout) == (2, ""), result.stderr
    assert TRACING not in result.stderr
    found = re.search(rf"{re.escape(str(path))}:(\d+):(\d+): (\S.*)", result.stderr)
    assert found, result.stderr
    return int(found[1]), int(found[2]), found[3]


# Each damages the example pack: what is replaced, by what, on which line, and a word of the cause.
DAMAGE = {
    "misspelt pack key": ('"modules"', '"module": [], "modules"', 2, "module"),
    "misspelt probe key": ('"size"', '"szie"', 4, "szie"),
    "key in the wrong case": ('"size"', '"Size"', 4, "Size"),
    "repeated key": ('"id": "ret"', '"id": "ret", "id": "arg1"', 4, "id"),
    "missing key": ('"symbol": "rt_tensor_free",', "", 5, "symbol"),
    "unknown event": ('"free"', '"release"', 5, "release"),
    "unknown tier": ('"request", "id"', '"pool", "id"', 5, "pool"),
    "wrong type": ('"rt_run_op"', "7", 6, "symbol"),
    "unknown value": ('"ret"', '"result"', 4, "result"),
    "unclosed load": ('"id": "arg0"', '"id": "[arg0+8"', 5, "]"),
    "unknown pack used": ('"modules"', '"uses": ["nothing"], "modules"', 2, "nothing"),
    "future format": ('"modules"', '"format_version": 99, "modules"', 2, "version"),
    "bare word": ('"op"', "op", 6, ""),
    "text after the end": ("] }", "] } }", 6, ""),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_malformed_pack(workloads, tmp_path, damage):
    old, new, wanted_line, word = DAMAGE[damage]
    text = EXAMPLE_PACK.read_text()
    assert text.count(old) == 1
    text = text.replace(old, new)
    path = tmp_path / "pack.json"
    path.write_text(text)
    line, column, cause = complaint(path, "probes", "--pack", path, workloads.library())
    assert line == wanted_line
    assert 1 <= column <= len(text.splitlines()[line - 1]) + 1
    assert word in cause


@pytest.mark.parametrize("ending", ["\n", "\r\n"], ids=["LF", "CRLF"])
def test_record_points_at_a_misspelt_key(driver, tmp_path, ending):
    text = EXAMPLE_PACK.read_text().replace('"size"', '"szie"')
    path = tmp_path / "pack.json"
    path.write_bytes(text.replace("\n", ending).encode())
    line, column, _ = complaint(path, "record", "--pack", path, "-p", driver.pid)
    assert line == 4
    assert text.splitlines()[3][column - 1 :].startswith('"szie"')


@pytest.mark.parametrize(
    "contents",
    [b"", b"[]", b"{}", b'{"name": "cut', b"\x7fELF\0\0\xff", b"[" * 100_000],
    ids=["empty", "array", "no keys", "cut short", "binary", "deep"],
)
def test_a_file_that_is_no_pack(workloads, tmp_path, contents):
    path = tmp_path / "pack.json"
    path.write_bytes(contents)
    line, _, _ = complaint(path, "probes", "--pack", path, workloads.library())
    assert line == 1


def test_a_pack_that_does_not_exist(workloads, tmp_path):
    result = run("probes", "--pack", tmp_path / "absent.json", workloads.library())
    assert result.status in (1, 2)
    assert "absent.json" in result.stderr and "No such file" in result.stderr
