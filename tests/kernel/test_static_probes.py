# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Probes that a pack names with "usdt"."""

import random

import pytest

from harness import Target, record, run


def usdt_alloc(name, **keys):
    probe = {"usdt": f"pool:{name}", "event": "alloc", "tier": "request"}
    return probe | {"id": "arg0", "size": "i32(arg1)"} | keys


@pytest.mark.quick
@pytest.mark.core
def test_each_kind_of_argument_and_the_semaphore(workloads, pack):
    path = pack(usdt_alloc("take"), usdt_alloc("deep", id=4, size="[arg0 + 8]"), modules="$exe")
    with Target([workloads.static_probes()]) as target:
        assert target.ask("") == "0"
        with record("-p", target.pid, "--pack", path) as recording:
            assert target.ask("") == "3"
        assert target.ask("") == "0"
    assert recording.coverage("total_allocations") == "exact"
    assert recording.summary["total_allocations"] == 4
    assert [row["allocated_bytes"] for row in recording.report["memory"]] == [1 + 20 + 300 + 4000]


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("indexed", "arg1 cannot be read"),
        ("wide", "not a one-byte nop"),
        ("astray", "semaphore is not in"),
        ("absent", "no such static probe"),
    ],
)
def test_what_cannot_be_probed_has_a_reason(workloads, pack, name, reason):
    path = pack(usdt_alloc(name), modules="*")
    assert reason in run("probes", "--pack", path, "-v", workloads.static_probes()).stdout


def test_a_static_probe_has_no_exit(workloads, pack):
    refused = run("probes", "--pack", pack(usdt_alloc("take", id="ret")), workloads.static_probes())
    assert refused.status == 2 and "an instant" in refused.stderr


def test_damaged_notes_do_no_harm(workloads, pack, tmp_path):
    path, damaged = pack(usdt_alloc("*"), modules="*"), tmp_path / "damaged"
    sound = workloads.static_probes().read_bytes()
    first, chance = sound.index(b"stapsdt\0") - 12, random.Random(1)
    for _ in range(40):
        contents = bytearray(sound)
        for _ in range(12):
            contents[first + chance.randrange(480)] = chance.choice((0, 1, 0x20, 0x7F, 0xFF))
        damaged.write_bytes(contents)
        assert run("probes", "--pack", path, damaged).status in (0, 1)
