# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Mappings by the site that made them. The truth is how myrt/mapper.cpp is built."""

import contextlib
import shutil
from pathlib import Path

import pytest

from harness import TRACEFS, Target, record, replay
from support import EXAMPLE_PACK, Driver, alloc_probe, trace
from workloads import SOURCES

KIB, MIB = 1 << 10, 1 << 20
LINES = {
    f"mapper.cpp:{number}": line.rpartition("// ")[2]
    for number, line in enumerate((SOURCES / "mapper.cpp").read_text().splitlines(), 1)
}

# By the comment of the line: kind, count and bytes.
EXPECTED = {
    "plain": {
        "touched": ("anonymous", 10, 10 * MIB),
        "untouched": ("anonymous", 10, 20 * MIB),
        "one byte": ("anonymous", 1, 4 * KIB),
        "cut": ("anonymous", 3, 4 * MIB),
        "laid over": ("anonymous", 1, MIB),
    },
    "growing": {
        "first of the grown": ("anonymous", 1, MIB),
        "grows": ("anonymous", 1, 500 * 64 * KIB),
        "shrunk": ("anonymous", 1, 2 * MIB),
        "older grows": ("anonymous", 1, 5 * MIB),
    },
    "shared": {
        "memfd": ("shared", 1, MIB),
        "file": ("file", 1, 8 * KIB),
        "segment": ("shared", 3, 9 * MIB),
    },
    "code": {
        "code later": ("code", 6, 6 * 64 * KIB),
        "code at once": ("code", 6, 6 * 32 * KIB),
        "committed": ("anonymous", 5, 5 * MIB),
        "older committed": ("code", 6, 6 * MIB),
    },
    "threads": {"thread": ("stack", 5, 5 * MIB)},
    "raw": {
        "by syscall()": ("anonymous", 3, 3 * MIB),
        "by an instruction": ("anonymous", 3, 6 * MIB),
    },
}


@contextlib.contextmanager
def mapper(program, *arguments, **options):
    with Target([program]) as target:
        target.expect("ready")
        with record("--heap", "-p", target.pid, *arguments, **options) as recording:
            yield target, recording


def mappings_of(program, commands, *arguments, **options):
    with mapper(program, *arguments, **options) as (target, recording):
        for command in commands:
            assert target.ask(command) == "done"
    return recording.report


def by_line(report, mapper="program"):
    return {
        LINES.get(row["site"].split(" ")[0], row["site"]): row
        for row in report["mappings"]
        if row["mapper"] == mapper
    }


def figures(report):
    return {
        line: (row["kind"], row["count"], row["bytes"]) for line, row in by_line(report).items()
    }


def status(report):
    return report["domains"]["mappings"]["status"]


@pytest.mark.quick
@pytest.mark.parametrize("environment", [{}, TRACEFS], ids=["links", "tracefs"])
def test_each_line_holds_what_it_mapped(workloads, tmp_path, environment):
    saved = tmp_path / "trace.ttap"
    report = mappings_of(workloads.mapper(), EXPECTED, "-o", saved, env=environment)
    assert figures(report) == {
        line: row for rows in EXPECTED.values() for line, row in rows.items()
    }
    assert status(report) == "exact"
    rows = by_line(report)
    assert rows["touched"]["resident_bytes"] == 10 * MIB
    assert rows["untouched"]["resident_bytes"] < 10 * MIB  # a neighbour's huge page may reach in
    assert rows["memfd"]["name"] == "/memfd:ring"
    assert report["mapping_totals"][0]["older_unmapped_bytes"] == MIB
    assert replay(saved)["mappings"] == report["mappings"]


@pytest.mark.parametrize("build", ["gcc-O0", "clang-O2"])
def test_raw_calls_are_found_in_other_builds(workloads, build):
    assert figures(mappings_of(workloads.mapper(build), ["raw"])) == EXPECTED["raw"]


def test_unseen_calls_leave_no_false_leak_and_get_their_own_row(workloads):
    report = mappings_of(workloads.mapper(), ["hidden"])
    assert [(row["mapper"], row["bytes"]) for row in report["mappings"]] == [("unseen", 7 * MIB)]
    assert status(report) == "partial"


def test_threads_may_reuse_each_others_addresses(workloads):
    report = mappings_of(workloads.mapper(), ["racing"])
    anonymous = {line: row for line, row in figures(report).items() if row[0] != "stack"}
    assert anonymous == {"amid churn": ("anonymous", 800, 800 * 64 * KIB)}
    assert status(report) == "exact"


def test_what_malloc_maps_is_its_own(workloads):
    report = mappings_of(workloads.mapper(), ["malloc"])
    assert [row["kind"] for row in by_line(report).values()] == ["stack"]
    row = by_line(report, "malloc")["malloc's"]
    assert (row["kind"], row["bytes"]) == ("heap", 100 * MIB + 4 * KIB)


def test_what_a_runtime_maps_is_its_own_and_its_tier_is_the_same(workloads, pack):
    segments = pack(alloc_probe("rt_map"), uses=["os"])
    summaries = []
    for options in ([], ["--heap"]):
        with Driver(workloads.driver()) as driver, trace(driver, segments, *options) as recording:
            driver.call("rt_map", 3 * MIB)
        summaries.append(recording.summary)
    assert summaries[0] == summaries[1]
    assert recording.report["mappings"][0]["mapper"] == "runtime"
    assert not by_line(recording.report)


def test_libraries_count_at_the_line_that_loads_them(workloads, tmp_path):
    copies = [shutil.copy(workloads.plugin(1), tmp_path / f"copy{i}.so") for i in range(5)]
    with mapper(workloads.mapper()) as (target, recording):
        for copy in copies:
            assert target.ask(copy) == "done"
        spans = [
            [int(address, 16) for address in line.split()[0].split("-")]
            for line in Path(f"/proc/{target.pid}/maps").read_text().splitlines()
            if str(tmp_path) in line
        ]
    (row,) = (row for row in recording.report["mappings"] if row["kind"] == "file")
    assert LINES[row["site"].split()[0]] == "library"
    assert row["bytes"] == sum(end - start for start, end in spans)


def test_a_launched_command_keeps_its_rows_after_its_exit(workloads):
    with record("--heap", "--", workloads.mapper()) as recording:
        recording.expect("ready")
        assert recording.ask("raw") == "done"
        recording.process.stdin.close()
        recording.wait()
    assert figures(recording.report).items() >= EXPECTED["raw"].items()


def test_a_flight_recording_has_the_same_rows(workloads):
    report = mappings_of(workloads.mapper(), ["raw", "hidden"], "--last", "60s")
    assert figures(report) == EXPECTED["raw"]
    assert report["mappings"][0]["mapper"] == "unseen"


def test_without_the_option_there_are_no_rows(workloads):
    with Driver(workloads.driver()) as driver, trace(driver, EXAMPLE_PACK) as recording:
        driver.alloc(MIB, "segment")
    assert not recording.report["mappings"]
    assert status(recording.report) == "unavailable"
