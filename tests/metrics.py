# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Runs `tensortap serve`, and reads it as a scraper would."""

import contextlib
import http.client
import os
import re
import shutil
import signal
import subprocess
import time

import pytest

from harness import CACHE, TENSORTAP, TIMEOUT, TRACING, Target, require_root

SAMPLE = re.compile(r"(\w+)(?:\{(.*)\})? (\S+)")
LABEL = re.compile(r'(\w+)="((?:[^"\\]|\\.)*)"')


def tool(name):
    """One of Prometheus's programs, which scripts/install-deps unpacks if it is not installed."""
    found = shutil.which(name, path=f"{os.environ['PATH']}:{CACHE}/prometheus/usr/bin")
    return found or pytest.skip(f"no {name}: run 'sudo scripts/install-deps test'")


def get(address, path, method="GET"):
    """The status and the body. Unlike urllib, this heeds no proxy."""
    with contextlib.closing(http.client.HTTPConnection(address, timeout=TIMEOUT)) as connection:
        connection.request(method, path)
        response = connection.getresponse()
        return response.status, response.read().decode()


class Page:
    """One scrape. Names are given without `tensortap_`."""

    def __init__(self, text):
        self.text, self.samples = text, {}
        for line in text.split("\n")[:-1]:
            if line.startswith("#"):
                continue
            name, labels, value = SAMPLE.fullmatch(line).groups()
            pairs = ((k, re.sub(r"\\(.)", r"\1", v)) for k, v in LABEL.findall(labels or ""))
            key = name.removeprefix("tensortap_"), frozenset(pairs)
            assert key not in self.samples, f"a duplicate: {line}"
            self.samples[key] = float(value)

    @property
    def names(self):
        return set(re.findall(r"^# TYPE tensortap_(\w+)", self.text, re.MULTILINE))

    @property
    def pids(self):
        return {int(pid) for pid in self.by("pid", "traced_seconds_total")}

    def select(self, name, **wanted):
        pairs = {(label, str(value)) for label, value in wanted.items()}
        return [
            (dict(labels), value)
            for (found, labels), value in self.samples.items()
            if found == name and pairs <= labels
        ]

    def value(self, name, **wanted):
        ((_, value),) = self.select(name, **wanted)
        return value

    def by(self, label, name, **wanted):
        return {labels[label]: value for labels, value in self.select(name, **wanted)}

    def lint(self):
        command = [tool("promtool"), "check", "metrics"]
        result = subprocess.run(command, input=self.text.encode(), capture_output=True, check=False)
        assert (result.returncode, result.stderr) == (0, b"")


class Server(Target):
    """`tensortap serve` on a free port of loopback, behind the words of `prefix`."""

    def __init__(self, *arguments, listen="0", prefix=(), **options):
        require_root()
        super().__init__([*prefix, TENSORTAP, "serve", "--listen", listen, *arguments], **options)
        try:
            self.await_stderr(TRACING)
            self.address = re.search(r"serving http://(\S+)/metrics", self.stderr)[1]
        except BaseException:
            self.close()
            raise
        self.last = Page("")

    def scrape(self):
        """Checks on the way that no counter has fallen."""
        status, text = get(self.address, "/metrics")
        assert status == 200, text
        page = Page(text)
        for key, value in page.samples.items():
            if key[0].endswith(("_total", "_bucket", "_sum", "_count")):
                assert value >= self.last.samples.get(key, 0), key
        self.last = page
        return page

    def scrape_until(self, condition, what):
        deadline = time.monotonic() + TIMEOUT
        while not condition(page := self.scrape()):
            assert time.monotonic() < deadline, f"timed out waiting until {what}\n{page.text}"
        return page

    def stop(self):
        self.signal(signal.SIGTERM)
        assert self.wait() == 0, self.stderr
