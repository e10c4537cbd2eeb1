# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The line of progress: on a terminal only, and gone afterwards."""

import os
import re
import time

import pytest

from harness import TRACING, eventually, require_root, run
from procfs import state
from support import EXAMPLE_PACK, trace
from terminal import Terminal

LONG = 1.1


@pytest.fixture
def terminal(tmp_path):
    require_root()
    with Terminal(tmp_path, columns=200, rows=100) as opened:
        yield opened


@pytest.fixture
def saved(tmp_path, driver):
    with trace(driver, EXAMPLE_PACK, "-o", tmp_path / "run.ttap"):
        driver.work("saved", 100)
    os.mkfifo(tmp_path / "slow")
    return tmp_path / "run.ttap"


def keep_waiting(terminal):
    """Lets a replay be long. Its clock has started by the time that it waits for input."""
    eventually(lambda: state(terminal.job()) == "S", "tensortap waits for the file")
    time.sleep(LONG)


def test_a_capture_counts_and_makes_way_for_warnings(terminal, driver):
    terminal.start("record", "--pack", EXAMPLE_PACK, "-d", "1h", "-p", driver.pid, after=">text")
    terminal.expect(rf"\A{TRACING} .*, for 1h 00m\n[\d.]+ s of 1h 00m, 0 events, 0 lost$")
    driver.alloc(16)
    # An entry and an exit.
    terminal.expect(r" of 1h 00m, 2 events, 0 lost$")

    def is_warned():
        driver.work("costly", 20000)
        return "warning" in terminal.text()

    eventually(is_warned, "the probes have been costly for long enough")
    terminal.expect(r"^tensortap: warning: .*\n.* events, .* lost$")
    terminal.press("C-c")
    terminal.expect(rf"\A{TRACING} .*\n(tensortap: warning: .*\n)+ready>\s*\Z")


def test_a_launched_command_has_the_terminal_to_itself(terminal, tmp_path):
    os.mkfifo(tmp_path / "gate")
    terminal.start("record", "--", "sh", "-c", "read -r _ <gate; printf a; sleep 1.5; echo b")
    terminal.expect(TRACING)
    with open(tmp_path / "gate", "r+b", buffering=0) as gate:
        gate.write(b"\n")
        terminal.expect(rf"\A{TRACING} .*\nab$")


def test_a_replay_shows_once_it_is_long_and_ctrl_c_erases_it(terminal, saved):
    terminal.start("report", "slow")
    with open(saved.with_name("slow"), "wb", buffering=0) as slow:
        keep_waiting(terminal)
        assert not terminal.text().strip()
        slow.write(saved.read_bytes()[:-1])
        terminal.expect(r"\Aread \d+ B of slow$")
        terminal.press("C-c")
        terminal.expect(r"\A\s*ready>\s*\Z")
    assert terminal.status() == 130


def test_a_diff_shows_the_share_of_a_file_and_leaves_no_trace(terminal, saved):
    raw = saved.with_name("raw")
    terminal.tmux("pipe-pane", f"cat >{raw}")
    terminal.start("diff", "slow", saved.name, after=">text")
    with open(saved.with_name("slow"), "w") as slow:
        keep_waiting(terminal)
        slow.write(run("report", saved, "--json", "-").stdout)
    terminal.expect(r"\Aready>\s*\Z")
    shown = re.compile(rb"read \d+% of run.ttap")
    eventually(lambda: shown.search(raw.read_bytes()), "the progress has been logged")
