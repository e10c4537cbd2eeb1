# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""--version, --help, the man page and the reference page, for every command that there is."""

import re
import subprocess
import sys

import pytest

from harness import ROOT, TENSORTAP
from helptext import COMMANDS, examples, long_options, printed

pytestmark = pytest.mark.quick

MANUAL = TENSORTAP.with_name("tensortap.1")
REFERENCE = ROOT / "docs/reference/commands.md"
VERSION = re.search(r"^VERSION := (\S+)", (ROOT / "Makefile").read_text(), re.M)[1]
each_command = pytest.mark.parametrize("command", COMMANDS)


@pytest.fixture(scope="module")
def sections():
    """{heading: text} of the rendered page, with single blanks between its words."""
    page = subprocess.check_output(["mandoc", "-Tascii", "-Owidth=1000", MANUAL], text=True)
    _, *parts = re.split(r"^([A-Z ]+)\n", re.sub(".\b", "", page), flags=re.M)
    return {parts[at]: " ".join(parts[at + 1].split()) for at in range(0, len(parts), 2)}


def test_help_lists_the_commands():
    assert {"record", "report"} < set(COMMANDS)
    listing = printed("--help").partition("Options:")[0]
    assert sorted(re.findall(r"^  (\w+)  ", listing, re.M)) == sorted(COMMANDS)


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_version(command):
    assert printed(*command.split(), "--version") == f"tensortap {VERSION}\n"


@each_command
def test_the_examples_use_the_command_and_its_options(command):
    known = {option.rstrip("=") for option in long_options(command)}
    uses = []
    for example in examples(command):
        assert example.startswith("  "), f"argp has broken a line that is too long: {example}"
        uses += re.findall(rf"tensortap {command}\b(.*?)(?: -- | \| |$)", example)
    assert len(uses) >= 2
    assert set(re.findall(r"--[\w-]+", " ".join(uses))) <= known


def test_the_man_page_is_sound():
    done = subprocess.run(
        ["mandoc", "-Tlint", "-Wwarning", MANUAL], capture_output=True, check=False
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert f"tensortap {VERSION}" in MANUAL.read_text()


@each_command
def test_the_man_page_has_every_option_and_example(command, sections):
    section = sections[f"TENSORTAP {command.upper()}"]
    entries = re.findall(r"^\.TP\n\\fB(?:\S+, )?(\S+?)\\fR(=?)", MANUAL.read_text(), re.M)
    own = long_options(command) - {"--help", "--usage", "--version"}
    assert own <= {name.replace("\\", "") + equals for name, equals in entries}
    wanted = [*own, *(" ".join(example.split()) for example in examples(command))]
    assert [text for text in wanted if text not in section.replace("\\ ", "")] == []
    assert f" {command} " in sections["DESCRIPTION"]


def test_the_reference_page_is_up_to_date():
    script = ROOT / "scripts/command_reference.py"
    fresh = subprocess.check_output([sys.executable, script, TENSORTAP, REFERENCE], text=True)
    assert fresh == REFERENCE.read_text(), "run make command-reference"


@each_command
def test_the_reference_page_has_every_option(command):
    section = REFERENCE.read_text().partition(f"\n## {command}\n")[2].partition("\n## ")[0]
    listed = re.findall(r"^\| (?:`-.`, )?`(--[\w-]+ ?)", section, re.M)
    for shared in re.findall(r"^It shares these options .*", section, re.M):
        listed += re.findall(r"`(--[\w-]+ ?)", shared)
    own = long_options(command) - {"--help", "--usage", "--version"}
    assert {name.replace(" ", "=") for name in listed} == own
