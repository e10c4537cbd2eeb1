# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""tensortap top, under tmux."""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from harness import TRACING, Target, eventually, require_root, run
from procfs import is_stopped, patched_files, state
from support import BOTH_TIERS, EXAMPLE_PACK, Driver
from terminal import Terminal

TOP = ("top", "--pack", EXAMPLE_PACK)
READY = r"^Last \d"


@pytest.fixture
def terminal(tmp_path):
    require_root()
    with Terminal(tmp_path) as opened:
        yield opened


def watch(terminal, target, *options, **keys):
    terminal.start(*TOP, "-p", target.pid, *options, **keys)
    terminal.expect(READY)


def is_gone(pid):
    try:
        return state(pid) == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


def test_figures_sorting_and_the_targets_exit(terminal, driver):
    settings = terminal.settings()
    watch(terminal, driver)
    driver.work("often", 700)
    with driver.op("keeper"):
        blocks = [driver.alloc(1 << 20) for _ in range(5)]
    driver.free(blocks[0])

    # Once the target is idle, rates are zero, and what it holds stays.
    terminal.expect(r"^ +4\.00 MiB +0 B +0 +0 +0 B +4 +request$")
    terminal.expect(r"^ +4\.00 MiB +0 B +0 +0 B +4 +keeper$")
    terminal.expect(r"^ +0\.0% +0 +n/a +700 +often$")
    terminal.expect(r"^( +n/a){6} +segment$")
    assert "enqueues/s" not in terminal.text()
    terminal.expect(r"events/s 0 +lost 0")

    terminal.press("2", "s", "s", "s")
    terminal.expect(r">CALLS +OP, % of wall time\n.* often\n.* keeper$")
    terminal.press("s")
    terminal.expect(r">OP.*\n.* keeper\n.* often$")

    driver.free(blocks[0])
    terminal.expect(r"^Finding 1/1 +1 double free at the request tier")
    terminal.press("5")
    terminal.expect("two owners hold this block")

    terminal.press("1")
    driver.close()
    terminal.expect("The last target has exited")
    terminal.expect(r"^ +4\.00 MiB .* request$")
    terminal.press("q")
    assert terminal.status() == 0
    assert terminal.settings() == settings


def test_a_process_with_no_runtime_shows_its_hot_spots(terminal, tmp_path):
    source, program = tmp_path / "busy.c", tmp_path / "busy"
    source.write_text("void churn(void) { for (;;); }\nint main(void) { churn(); }\n")
    subprocess.run(["cc", "-g", source, "-o", program], check=True)
    with Target([program]) as target:
        terminal.start("top", "-p", target.pid)
        terminal.expect(r"^Threads, \d s +running \d.*of wall time$")
        terminal.expect(r"^ +[\d.]+%~ +[\d.]+% +running +churn \(busy\.c\) at line 1$")
        assert "n/a" not in terminal.text()


def test_the_heap_is_live_in_its_tier_and_at_no_site(terminal, driver, pack):
    terminal.start("top", "--pack", pack(*BOTH_TIERS[:2], uses=["os"]), "-p", driver.pid)
    terminal.expect(READY)
    for change in (5, -2):
        driver.call("sbrk", change << 20)
    terminal.expect(r"^ +3\.00 MiB +0 B +0 +0 +0 B +0 +segment and heap$")
    terminal.expect(r"^ +0 B\* +0 B\* +0 +0 B +0\* .*, segment$")


@pytest.mark.quick
def test_a_finding_of_the_targets_last_moment_is_shown(terminal, driver):
    watch(terminal, driver)
    block = driver.alloc(8)
    driver.free(block)
    driver.free(block)
    driver.process.kill()
    terminal.expect("The last target has exited")
    terminal.expect(r"^Finding \d/\d +1 double free")


def test_processes_with_the_same_trouble_share_a_finding(terminal, driver, workloads):
    with Driver(workloads.driver()) as other:
        watch(terminal, driver, "-p", other.pid)
        for target in driver, other:
            block = target.alloc(8)
            target.free(block)
            target.free(block)
        terminal.expect(r"^Finding 1/\d +\(2 processes\) 1 double free")


def test_a_narrow_screen_keeps_the_site_and_both_ends_of_an_op(terminal, driver):
    watch(terminal, driver, "--stacks")
    with driver.op("scaled_dot_product_flash_attention_with_a_mask_for_cpu"):
        driver.alloc(1 << 20)
    terminal.resize(80, 24)
    terminal.press("3")
    terminal.expect(r" \w+ \(driver\) scaled_dot_\w+\.\.\.\w*for_cpu$")


def test_a_long_list_scrolls(terminal, driver):
    watch(terminal, driver)
    for number in range(40):
        driver.work(f"op{number:02}", 1)
    terminal.press("2", "s", "s", "s", "s")
    rows = int(terminal.expect(r">OP.* \(1-(\d+) of 40\)\n.* op00$")[1])
    terminal.press("NPage", "NPage", "NPage", "Up")
    terminal.expect(rf">OP.* \({40 - rows}-39 of 40\)\n.* op{39 - rows}$")


def test_a_rate_is_the_count_of_the_last_interval(terminal, driver):
    watch(terminal, driver)
    driver.work("earlier", 5000)
    terminal.expect(r"n/a +5,000 +earlier$")

    # A burst may fall on both sides of a refresh, or its frame may be missed.
    def shows_burst():
        bursts.append(900)
        driver.work("burst", 900)
        screen = terminal.expect(rf" {sum(bursts):,} +burst$").string
        span, unit = re.search(r"^Last ([\d.]+) (m?s)", screen, re.MULTILINE).groups()
        rate = re.search(r"%~? +([\d,.]+) .* burst$", screen, re.MULTILINE)[1].replace(",", "")
        seconds = float(span) / (1000 if unit == "ms" else 1)
        return float(rate) * seconds == pytest.approx(900, rel=0.01)

    bursts = []
    eventually(shows_burst, "one interval has held a whole burst")


def test_names_are_text_at_any_size(terminal, driver):
    watch(terminal, driver)
    title = terminal.variable("#{pane_title}")
    driver.work("\x1b]2;owned\x07\x1b[2J\u202e%n\udc9b", 1)
    driver.work("模型" * 20, 1)
    terminal.expect(re.escape(r"\x1b]2;owned\x07\x1b[2J\u202e%n\x9b"))
    terminal.expect("模型模型")
    assert terminal.variable("#{pane_title}") == title

    for columns, rows in ((1, 1), (2, 200), (400, 2), (13, 9), (1200, 300)):
        terminal.resize(columns, rows)
        terminal.press(*"23456781", "Down", "NPage", "s")
        # Few terminals can show their very last cell.
        terminal.expect(r"^q( |$)" if rows > 1 else r"\A\s*q?\s*\Z")
    terminal.resize(50, 20)
    terminal.expect(r"\Atensortap.*\n(.*\n){18}q quit  s sort \[1 all\]")
    terminal.expect(r"LIVE +GROWTH/s +TIER$")


@pytest.mark.parametrize("key", ["C-c", "C-\\"])
def test_ctrl_z_takes_the_probes_out_until_fg(terminal, driver, key):
    settings = terminal.settings()
    watch(terminal, driver)
    top = terminal.job()
    driver.work("counted", 3)
    terminal.expect(r" 3 +counted$")
    terminal.press("C-z")
    terminal.expect("Stopped")
    assert is_stopped(top) and not patched_files(driver.pid)
    assert terminal.settings() == settings

    driver.work("counted", 100)
    recorded = terminal.record()
    terminal.type("fg")
    # No figures are shown until the probes are in again.
    eventually(lambda: b"counted" in recorded.read_bytes(), "the figures are back")
    before_figures = recorded.read_bytes().partition(b"Last")[0]
    assert re.search(rb"(?s)attaching\.\.\..*\(pid ", before_figures)
    driver.work("counted", 4)
    terminal.expect(r" 7 +counted$")
    terminal.press(key)
    assert terminal.status() == 0
    assert terminal.settings() == settings and not patched_files(driver.pid)


@pytest.mark.parametrize("before", ["", "trap '' HUP;"])
def test_a_hang_up_ends_it(terminal, driver, before):
    watch(terminal, driver, before=before)
    top = terminal.job()
    terminal.hang_up()
    eventually(lambda: is_gone(top), "top has ended")
    assert not patched_files(driver.pid)


def test_a_budget_says_what_was_seen(terminal, driver):
    watch(terminal, driver, "--max-overhead", "5%")
    terminal.expect(r"5%: rates are of the 100\.0% seen")

    def shows_pause():
        driver.work("costly", 2000)
        return re.search(paused, terminal.text(), re.MULTILINE)

    # The rates of what was seen stay, marked as partial. What is live is not known.
    paused = r"of the \d?\d\.\d% seen.*paused now[\s\S]*^ +n/a +n/a +[1-9][\d,.M]*\* .* request$"
    eventually(shows_pause, "a pause is shown")


def test_a_commands_output_and_warnings_wait_their_turn(terminal, tmp_path):
    script = r"printf 'out\033[2J\n'; echo err >&2; read -r _; echo no input; exit 3"
    terminal.start(*TOP, "--", "sh", "-c", script)
    assert "no input" not in terminal.expect("The command has exited with status 3").string
    terminal.press("6")
    terminal.expect(r"^out\\x1b\[2J\nerr\nno input$")
    terminal.press("q")
    log = Path(terminal.expect(r"the command's output is in (\S+)")[1])
    assert terminal.status() == 4
    assert log.read_text() == "out\x1b[2J\nerr\nno input\n"

    terminal.start("top", "-p", terminal.shell, "--no-children")
    terminal.expect(r"^Warning +no known runtime")
    assert "ops/s" not in terminal.expect("HOT SPOT").string
    terminal.press("q")
    terminal.expect(r"^tensortap: warning: no known runtime")


def test_a_command_outlives_top_and_can_still_write(terminal, tmp_path):
    os.mkfifo(tmp_path / "gate")
    terminal.start(*TOP, "--", "sh", "-c", "read -r _ <gate; echo later", after="2>errors")
    terminal.expect(READY)
    terminal.press("q")
    assert terminal.status() == 0
    errors = (tmp_path / "errors").read_text()
    pid = int(re.search(r"left running, as pid (\d+)", errors)[1])
    try:
        assert errors.startswith(TRACING)
        (tmp_path / "gate").write_text("\n")
        (log,) = tmp_path.glob("*.log")
        eventually(lambda: log.read_text() == "later\n", "the command has written")
    except BaseException:
        os.kill(pid, signal.SIGKILL)
        raise


@pytest.mark.quick
def test_without_a_usable_terminal_it_names_record(terminal, driver):
    piped = run(*TOP, "-p", driver.pid)
    assert piped.status == 1 and "needs a terminal" in piped.stderr and "record" in piped.stderr
    settings = terminal.settings()
    for before in ("TERM=dumb", "TERM=unheard-of", "env -u TERM"):
        terminal.start(*TOP, "-p", driver.pid, before=before)
        terminal.expect(r"try TERM=xterm.*tensortap record")
        assert terminal.status() == 1
        terminal.type(r"printf '\033[H\033[J'")
        terminal.expect(r"\Aready>\s*\Z")
    terminal.start("top", "-p", 1 << 30)
    terminal.expect(rf"^tensortap: .*{1 << 30}")
    assert terminal.status() == 1 and terminal.settings() == settings
