# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""A shell in a tmux server of the test's own, as a user's terminal."""

import re
import shlex
import subprocess
import time

import pytest

from harness import TENSORTAP, TIMEOUT
from procfs import only_child

PROMPT = "ready>"


class Terminal:
    def __init__(self, folder, columns=100, rows=30):
        self.socket = folder / "tmux"
        shell = ["env", f"PS1={PROMPT} ", "HISTFILE=", "LC_ALL=C.UTF-8", f"TMPDIR={folder}"]
        shell += ["TERM=screen", "bash", "--norc", "--noediting"]
        self.tmux("new-session", "-d", "-c", folder, "-x", columns, "-y", rows, *shell)
        self.server, self.shell = map(int, self.variable("#{pid} #{pane_pid}").split())
        self.expect(PROMPT)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.hang_up()

    def tmux(self, *words, check=True):
        command = ["tmux", "-u", "-f", "/dev/null", "-S", self.socket, *map(str, words)]
        return subprocess.run(command, check=check, capture_output=True, text=True).stdout

    def variable(self, text):
        return self.tmux("display-message", "-p", text).strip()

    def hang_up(self):
        self.tmux("kill-server", check=False)

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def type(self, line):
        self.press("-l", line + "\n")

    def start(self, *arguments, before="", after=""):
        """Runs tensortap on a clear screen."""
        command = shlex.join(map(str, [TENSORTAP, *arguments]))
        self.type(rf"printf '\033[H\033[J'; {before} {command} {after}")

    def status(self):
        """Of the last command, once it has ended."""
        self.expect(rf"^{PROMPT}\s*\Z")
        self.type("echo status $?")
        return int(self.expect(rf"^status (\d+)\n{PROMPT}\s*\Z")[1])

    def job(self):
        return only_child(self.shell)

    def resize(self, columns, rows):
        self.tmux("resize-window", "-x", columns, "-y", rows)

    def settings(self):
        """All that a program must leave as it found it."""
        modes = subprocess.check_output(["stty", "-g", "-F", self.variable("#{pane_tty}")])
        return modes, self.variable("#{alternate_on} #{cursor_flag} #{keypad_cursor_flag}")

    def text(self):
        return re.sub(" +\n", "\n", self.tmux("capture-pane", "-p", "-J"))

    def record(self):
        """A file that gets all that is written from now on, so that no frame can be missed."""
        path = self.socket.with_name("recorded")
        path.touch()
        self.tmux("pipe-pane", f"cat >>{shlex.quote(str(path))}")
        return path

    def expect(self, pattern):
        deadline = time.monotonic() + TIMEOUT
        while not (match := re.search(pattern, text := self.text(), re.MULTILINE)):
            if time.monotonic() > deadline:
                pytest.fail(f"{pattern!r} did not come on the screen:\n{text}")
            time.sleep(0.03)
        return match
