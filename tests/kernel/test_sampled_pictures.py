# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Sampled time in the HTML page, in folded stacks, and in Go's own pprof."""

import gzip
import re
from types import SimpleNamespace

import pytest

from browser import Browser
from harness import ROOT, Target, eventually, line_number, output, record, require_root, run
from pprof import pprof
from procfs import cpu_ns
from workloads import SOURCES

SOURCE = SOURCES / "shares.c"
THREAD = "<b>\x1b[2J;x"
BOXES = "#hotspots .flame button"
# A second of the CPU gives a thousand samples, so this is seven standard deviations.
HEAVY = pytest.approx(0.75, abs=0.1)


@pytest.fixture(scope="module")
def sampled(tmp_path_factory):
    require_root()
    folder = tmp_path_factory.mktemp("sampled")
    program, saved = folder / "shares", folder / "run.ttap"
    output("cc", "-O0", "-g", "-pthread", "-Wl,--build-id", "-o", program, SOURCE)
    with Target([program, THREAD]) as target:
        target.expect("ready")
        options = ["--sample-only", "--sample-rate", "997", "-o", saved, "-p", target.pid]
        with record(*options):
            start = cpu_ns(target.pid)
            eventually(lambda: cpu_ns(target.pid) - start > 1e9, "a second of work")
            used = cpu_ns(target.pid) - start
    return SimpleNamespace(saved=saved, program=program, used=used)


def folded(sampled, *options):
    done = run("report", sampled.saved, "--folded", "-", *options)
    assert done.status == 0
    lines = [line.rpartition(" ") for line in done.stdout.splitlines()]
    return {path: int(ns) for path, _, ns in lines}


def time_in(stacks, text):
    return sum(ns for path, ns in stacks.items() if text in path)


def test_folded_stacks_give_sampled_time(sampled):
    cpu, wall = (folded(sampled, "--folded-by", weight) for weight in ("cpu", "wall"))
    assert folded(sampled) == cpu
    assert time_in(cpu, "") >= 0.97 * sampled.used
    assert time_in(cpu, "(heavy);") / time_in(cpu, "(work);") == HEAVY
    assert time_in(cpu, "(await_input)") == 0
    [waiting] = [path for path in wall if "(await_input)" in path]
    assert waiting.endswith(";(blocked)") and "(main);" in waiting
    assert wall[waiting] == pytest.approx(time_in(wall, "") / 2, rel=0.05)


def cumulative(top, function):
    return float(re.search(rf" ([\d.]+)% +{function}$", top, re.MULTILINE)[1]) / 100


def test_go_reads_the_profile(sampled, tmp_path):
    profile = tmp_path / "run.pb.gz"
    assert run("report", sampled.saved, "--pprof", profile).status == 0
    top = pprof(profile, "-top")
    assert "Type: cpu" in top and "await_input" not in top
    assert cumulative(top, "heavy") / cumulative(top, "work") == HEAVY
    wall = pprof(profile, "-top", "-sample_index=wall")
    assert cumulative(wall, "await_input") == pytest.approx(0.5, abs=0.03)
    running = pprof(profile, "-top", "-sample_index=wall", "-tagfocus=state=running")
    assert "heavy" in running and "await_input" not in running

    raw = pprof(profile, "-raw")
    [build_id] = re.findall(r"Build ID: (\w+)", output("readelf", "-n", sampled.program))
    assert f"{sampled.program} {build_id}" in raw
    assert re.search(rf"heavy \S*shares.c:{line_number(SOURCE, 'compute(300000)')} ", raw)
    assert "thread:[<b>\\x1b[2J;x]" in raw


def test_a_trace_with_no_samples_gives_an_empty_profile_and_says_so(tmp_path):
    profile = tmp_path / "run.pb.gz"
    done = run("report", ROOT / "tests/samples/version-1.ttap", "--pprof", profile)
    assert done.status == 0 and "profile are unavailable: nothing was sampled" in done.stderr
    assert b"nothing was sampled" in gzip.decompress(profile.read_bytes())


def test_the_page_has_threads_and_a_flame_graph_to_search_and_zoom(sampled):
    page = sampled.saved.with_suffix(".html")
    assert run("report", sampled.saved, "--html", page).status == 0

    def share(function):
        boxes = browser.each(BOXES, "[node.firstChild.textContent, parseFloat(node.style.width)]")
        return sum(width for name, width in boxes if name.endswith(f"({function})")) / 100

    with Browser() as browser:
        browser.open(page)
        assert browser.each("section[hidden]", "node.id") == [
            "steps",
            "labels",
            "layers",
            "compiling",
            "collectives",
            "ops",
            "breakdown",
            "live",
            "heap",
            "mappings",
            "kernels",
        ]
        worker, main = browser.each(".lane > svg", "[...node.children].map((p) => p.classList[0])")
        assert "running" in worker and main == ["blocked"]
        assert browser.texts(".lane bdi")[0].startswith("<b>\\x1b[2J;x (")
        browser.point(".lane:nth-of-type(2) > svg")
        assert browser.texts("#threads .readout b") == ["100.0% blocked"]

        browser.click("#hotspots .tabs button", "On a CPU")
        assert share("heavy") / share("work") == HEAVY and not share("await_input")
        browser.click("#hotspots input[type=search]")
        browser.call("Input.insertText", text="HEAVY")
        assert all("(heavy)" in name for name in browser.texts(f"{BOXES}.match"))
        [found] = browser.texts("#hotspots .found")
        assert float(re.search(r"([\d.]+)%$", found)[1]) / 100 == HEAVY
        browser.click(BOXES, "(heavy)")
        assert (share("heavy"), share("light")) == (1, 0)
        browser.click("#hotspots .tabs button", "All time")
        assert share("await_input") == pytest.approx(0.5, abs=0.03)
        assert browser.complaints() == []
        browser.open(page, width=360)
        assert browser.evaluate("document.documentElement.scrollWidth <= innerWidth")
