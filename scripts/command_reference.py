# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Prints the reference page of commands, with its generated parts made anew from --help.

Such a part lies between `<!-- tensortap COMMAND --help -->` and `<!-- end -->`.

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


def markdown(text: str) -> str:
    """What the help quotes becomes code, and so does the name of an option."""
    code = r"(?<!\w)'([^']+)'|(?<![\w-])(--?[a-z][\w-]*)"
    return re.sub(code, lambda match: f"`{match[1] or match[2]}`", text)


def table(titles: tuple[str, str], rows: list[tuple[str, str]]) -> str:
    lines = [f"| {left} | {markdown(right)} |" for left, right in rows]
    return "\n".join([f"| {titles[0]} | {titles[1]} |", "|---|---|", *lines])


def parts(command: list[str], paragraphs: list[list[str]]) -> Iterator[str]:
    (*usage, summary), *rest = paragraphs
    yield markdown(summary)
    yield "\n".join("    " + line[len("Usage: ") :] for line in usage)
    options = [
        (", ".join(f"`{name}`" for name in match[1].replace("=", " ").split(", ")), match[2])
        for lines in rest
        for match in map(OPTION.fullmatch, lines)
        if match and lines[0] not in (" Help:", " Options:")
    ]
    if options:
        yield table(("Option", "Meaning"), options)
    for heading, *lines in rest:
        if heading.lstrip().startswith("Commands"):
            form = "`{0}`" if command else "[`{0}`](#{0})"
            rows = [(form.format(row[1]), row[2]) for row in map(COLUMNS.fullmatch, lines) if row]
            yield table(("Command", "Does"), rows)


def main() -> None:
    program, page = sys.argv[1:]

    def generate(match: re.Match[str]) -> str:
        command = (match[1] or "").split()
        # A margin this wide keeps each paragraph on one line.
        environment = {"ARGP_HELP_FMT": "rmargin=10000"}
        text = subprocess.check_output([program, *command, "--help"], env=environment, text=True)
        paragraphs = [paragraph.splitlines() for paragraph in text.split("\n\n")]
        return "\n\n".join([f"{match[1] or ''}--help -->", *parts(command, paragraphs), ""])

    sys.stdout.write(GENERATED.sub(generate, Path(page).read_text()))


if __name__ == "__main__":
    main()
