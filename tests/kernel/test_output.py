# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The forms of the report: the text, the JSON, and where each goes."""

import json
import re
import signal

import pytest

from harness import (
    DEVICE_FIELDS,
    FIELDS,
    PAIRING_FIELDS,
    TRACING,
    Tensortap,
    check_report,
    require_root,
    run,
)
from support import BOTH_TIERS, EXAMPLE_PACK, alloc_probe, expected, figures, trace

pytestmark = pytest.mark.quick


def line_of(field, text):
    found = re.search(rf"^.*\b{field}\b.*$", text, re.MULTILINE)
    assert found, f"the text lacks {field}"
    return found[0]


def too_wide(text):
    return [line for line in text.splitlines() if len(line.expandtabs()) > 100]


def test_the_text_has_every_field_within_100_columns(driver, pack):
    missing = alloc_probe("rt_" + "very_" * 30 + "missing", "segment")
    with trace(driver, pack(*BOTH_TIERS, missing)) as recording:
        driver.work("myrt::step", 137)
        with driver.op("myrt::" + "long_" * 40):
            driver.alloc(3 << 30)
            block = driver.alloc(8)
            driver.free(block)
            driver.free(block)
        driver.free(driver.alloc(8))

    text = recording.text
    assert too_wide(text) == []
    assert [name for name in FIELDS + PAIRING_FIELDS if not re.search(rf"\b{name}\b", text)] == []
    assert re.search(r"\b140\b", line_of("total_allocations", text))
    assert re.search(r"\b137\b", line_of("myrt::step", text))
    assert re.search(r"\b3(\.0+)? ?GiB", line_of("live_at_end_bytes", text))
    for field in DEVICE_FIELDS:
        assert "n/a" in line_of(field, text)
    assert "\x1b" not in text + recording.stderr, "colour, though not on a terminal"
    assert TRACING not in text


def test_names_from_the_target_are_escaped(driver):
    hostile = 'quote" slash\\ \x1b[2J \a \r %s%n é'
    with trace(driver) as recording:
        for name in (hostile, "not UTF-8 \udcff\udcc3", "x" * 4000):
            with driver.op(name):
                driver.alloc(8)
    assert sorted(recording.op_counts.values()) == [1, 1, 1]
    assert hostile in recording.op_counts
    assert not re.search(r"[\x00-\x09\x0b-\x1f\x7f]", recording.text)
    assert too_wide(recording.text) == []


def test_json_on_stdout_stands_alone(driver):
    require_root()
    with Tensortap("record", "--pack", EXAMPLE_PACK, "--json", "-", "-p", driver.pid) as tensortap:
        tensortap.await_stderr(TRACING)
        driver.work("step", 5)
        tensortap.signal(signal.SIGINT)
        assert tensortap.wait() == 0
    report = json.loads(tensortap.stdout)
    check_report(report)
    assert figures(report["summary"]) == expected(5, 5)


def test_without_json_no_file_is_written(driver, tmp_path):
    require_root()
    result = run("record", "--pack", EXAMPLE_PACK, "-d", "10ms", "-p", driver.pid, cwd=tmp_path)
    assert result.status == 0, result.stderr
    assert "total_allocations" in result.stdout
    assert list(tmp_path.iterdir()) == []


def test_the_report_is_not_written_through_a_symlink(driver, tmp_path):
    require_root()
    other, link = tmp_path / "other", tmp_path / "report.json"
    other.write_text("precious")
    link.symlink_to(other)
    result = run("record", "--pack", EXAMPLE_PACK, "-d", "10ms", "--json", link, "-p", driver.pid)
    assert other.read_text() == "precious"
    # It may refuse the link, or replace it.
    assert result.status == (1 if link.is_symlink() else 0), result.stderr
