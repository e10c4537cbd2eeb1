# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Prints the reference page of commands, with its generated parts made anew from --help.

Such a part lies between `<!-- tensortap COMMAND --help -->` and `<!-- end -->`. An option that
several commands share is described under the first of them.

Usage: command_reference.py PROGRAM PAGE
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

GENERATED = re.compile(r"(?<=^<!-- tensortap )(\w+ )?--help -->\n.*?(?=^<!-- end -->)", re.M | re.S)
OPTION = re.compile(r" +((?:-., )?--\S+) +(.*)")
COLUMNS = re.compile(r" +(\S.*?)  +(.*)")

Row = tuple[str, str]


def markdown(text: str) -> str:
    """What the help quotes becomes code, and so does the name of an option."""
    code = r"(?<!\w)'([^']+)'|(?<![\w-])(--?[a-z][\w-]*)"
    return re.sub(code, lambda match: f"`{match[1] or match[2]}`", text)


def table(titles: Row, rows: list[Row]) -> str:
    lines = [f"| {left} | {markdown(right)} |" for left, right in rows]
    return "\n".join([f"| {titles[0]} | {titles[1]} |", "|---|---|", *lines])


def describe(command: str, options: list[Row], owners: dict[Row, str]) -> Iterator[str]:
    """`owners` says which command on the page has described each option, and gains the new ones."""
    by_owner: dict[str, list[Row]] = {}
    for option in options:
        by_owner.setdefault(owners.setdefault(option, command), []).append(option)
    if own := by_owner.pop(command, None):
        yield table(("Option", "Meaning"), own)
    for owner, shared in by_owner.items():
        names = ", ".join(forms.split(", ")[-1] for forms, _ in shared)
        yield f"It shares these options with [`{owner}`](#{owner}): {names}."


def parts(command: list[str], paragraphs: list[list[str]], owners: dict[Row, str]) -> Iterator[str]:
    (*usage, summary), *rest = paragraphs
    yield markdown(summary)
    yield "\n".join("    " + line[len("Usage: ") :] for line in usage)
    options = [
        (", ".join(f"`{name}`" for name in match[1].replace("=", " ").split(", ")), match[2])
        for lines in rest
        for match in map(OPTION.fullmatch, lines)
        if match and lines[0] not in (" Help:", " Options:")
    ]
    yield from describe("".join(command), options, owners)
    for heading, *lines in rest:
        if heading.lstrip().startswith("Commands"):
            form = "`{0}`" if command else "[`{0}`](#{0})"
            rows = [(form.format(row[1]), row[2]) for row in map(COLUMNS.fullmatch, lines) if row]
            yield table(("Command", "Does"), rows)


def main() -> None:
    program, page = sys.argv[1:]
    owners: dict[Row, str] = {}

    def generate(match: re.Match[str]) -> str:
        command = (match[1] or "").split()
        # A margin this wide keeps each paragraph on one line.
        environment = {"ARGP_HELP_FMT": "rmargin=10000"}
        text = subprocess.check_output([program, *command, "--help"], env=environment, text=True)
        paragraphs = [paragraph.splitlines() for paragraph in text.split("\n\n")]
        marker = f"{match[1] or ''}--help -->"
        return "\n\n".join([marker, *parts(command, paragraphs, owners), ""])

    sys.stdout.write(GENERATED.sub(generate, Path(page).read_text()))


if __name__ == "__main__":
    main()
