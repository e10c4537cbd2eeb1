# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Presses Tab in an interactive bash."""

import os
import pty
import re
import select
import subprocess

import pytest

from harness import ROOT, TENSORTAP, TIMEOUT, run
from helptext import COMMANDS, long_options

pytestmark = pytest.mark.quick

# Ctrl-T shows the line as it stands, and clears it.
START = rf"""
source /usr/share/bash-completion/bash_completion
source {ROOT}/packaging/completion.bash
bind -x '"\C-t": printf "<%s>\n" "$READLINE_LINE"; READLINE_LINE='
PS1=
"""
TAB, INSERT_ALL = "\t", "\x1b*"


@pytest.fixture(scope="module")
def press(tmp_path_factory):
    """press(KEYS) gives the line that they leave."""
    folder = tmp_path_factory.mktemp("completion")
    for name in ("run.ttap", "run.json", "run.txt", "two words.ttap"):
        (folder / name).touch()
    (folder / ".bashrc").write_text(START + "echo '<ready>'")
    terminal, side = pty.openpty()
    environment = {"PATH": f"{TENSORTAP.parent}:/usr/bin:/bin", "HOME": folder, "TERM": "dumb"}
    command = ["setsid", "--ctty", "bash", "--rcfile", ".bashrc", "-i"]
    bash = subprocess.Popen(
        command, stdin=side, stdout=side, stderr=side, cwd=folder, env=environment
    )
    os.close(side)

    def await_line():
        seen = ""
        while not (line := re.search(r"<([^<>]*)>\r?\n", seen)):
            assert select.select([terminal], [], [], TIMEOUT)[0], seen
            seen += os.read(terminal, 1 << 16).decode()
        assert "bash:" not in seen
        return line[1]

    def press(keys):
        os.write(terminal, f"{keys}\x14".encode())
        return await_line()

    try:
        await_line()
        yield press
    finally:
        bash.kill()
        bash.wait()
        os.close(terminal)


def offers(press, line):
    return set(press(line + INSERT_ALL).replace("\\", "").split()[line.count(" ") :])


def test_commands(press):
    assert offers(press, "tensortap ") == set(COMMANDS)


@pytest.mark.parametrize("command", COMMANDS)
def test_options(press, command):
    assert offers(press, f"tensortap {command} --") == long_options(command)


@pytest.mark.parametrize(
    ("typed", "added"),
    [
        ("tensortap --vers", "ion "),
        ("sudo tensortap rec", "ord "),
        ("tensortap record --sta", "cks "),
        ("tensortap record --dur", "ation="),
        ("tensortap record --ops c", "ompute "),
        ("tensortap record --ops=a", "ll "),
        ("tensortap record --trigger oom,d", "ouble-free "),
        ("tensortap record -d ", ""),
        ("tensortap record -o run.tx", "t "),
        ("tensortap record --pack=run.j", "son "),
        ("tensortap record --cgroup /sys/fs/cgr", "oup/"),
        ("tensortap record --ops=all -- sha256s", "um "),
        ("tensortap record -- cat run.tx", "t "),
        ("tensortap report run", ".ttap "),
        ("tensortap report tw", "o\\ words.ttap "),
        ("tensortap diff run.ttap run.j", "son "),
        ("tensortap probes run.tx", "t "),
        ("tensortap no-such-command run", ""),
    ],
)
def test_tab(press, typed, added):
    assert press(typed + TAB) == typed + added


def test_pids(press):
    assert str(os.getpid()) in offers(press, f"tensortap doctor -p {str(os.getpid())[:-1]}")


def test_the_words_on_offer_are_those_that_an_option_takes(press):
    checked = set()
    for command in COMMANDS:
        for option in long_options(command) - checked:
            # A refusal names the right words. The last option keeps anything from running.
            refusal = run(command, f"{option}wrong", "--no-such-option").stderr.splitlines()[0]
            if listed := re.search(r"(?:is not one of|takes) (.*, .*)", refusal):
                words = set(re.findall(r"[\w>-]+", listed[1])) - {"and", "or", "stall>TIME"}
                assert offers(press, f"tensortap {command} {option[:-1]} ") == words
                checked.add(option)
    assert checked >= {"--ops=", "--trigger=", "--folded-by="}
