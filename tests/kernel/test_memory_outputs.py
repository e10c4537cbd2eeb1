# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Resident memory, the heap and mappings in each output, of a program whose figures are known."""

import contextlib
import json
import re
from types import SimpleNamespace

import pytest

from browser import Browser
from harness import ROOT, Target, line_number, output, record, require_root, run
from metrics import Server
from pprof import pprof
from terminal import Terminal
from workloads import SOURCES

SOURCE = SOURCES / "keeper.c"
SITE = f"keeper.c:{line_number(SOURCE, 'memset(malloc')} (keep)"
BLOCK, MIB = 64 << 10, 1 << 20
# With the slash of a directory, that makes the end tag of a script.
HOSTILE = "script>\x1b[2J\udcff.bin"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    require_root()
    made = tmp_path_factory.mktemp("keeper")
    output("cc", "-O0", "-g", "-o", made / "keeper", SOURCE)
    # The next release has the same code, further down.
    (made / "keeper.c").write_text("\n" * 100 + SOURCE.read_text())
    output("cc", "-O0", "-g", "-o", made / "next", made / "keeper.c")
    return made


@contextlib.contextmanager
def keeper(folder, program="keeper", weights=16 * MIB):
    path = folder / f"{program}-<" / HOSTILE
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(bytes(weights))
    with Target([folder / program, path]) as target:
        target.ask("churn 1")
        yield target


def capture(folder, name, *options, blocks=320, **keys):
    saved = folder / f"{name}.ttap"
    with keeper(folder, **keys) as target, record(*options, "-o", saved, "-p", target.pid) as made:
        for line in (f"keep {blocks}", "churn 100", "map 32"):
            target.ask(line)
    return SimpleNamespace(saved=saved, text=made.text)


@pytest.fixture(scope="module")
def traced(folder):
    return capture(folder, "traced", "--heap")


@pytest.fixture(scope="module")
def plain(folder):
    return capture(folder, "plain")


def test_the_text_of_a_process_with_no_runtime(plain, traced):
    screen = plain.text.partition("\nSummary")[0]
    assert re.search(r"^Memory +at the end: RSS .*\n +heap 20\.\d MiB, file 1\d\.", screen, re.M)
    assert re.search(r"</script>\\x1b\[2J\\xff\.bin +16.0 MiB +16.0 MiB +\+0 B$", plain.text, re.M)
    assert "Memory ledger" in plain.text and "\nHeap" not in plain.text
    assert f"new live heap 20.0 MiB, most at {SITE}" in traced.text
    assert re.search(rf"^  {re.escape(SITE)} +320 +20.0 MiB", traced.text, re.M)
    assert re.search(r"^  keeper.c:\d+ \(map\) +anonymous +32 +2.00 MiB", traced.text, re.M)
    assert "(churn)" not in traced.text.partition("\nHeap")[2]


def test_go_reads_the_heap(plain, traced, tmp_path):
    profile = tmp_path / "run.pb.gz"
    assert run("report", traced.saved, "--pprof", profile).status == 0
    top = pprof(profile, "-top", "-unit=B")
    assert "Type: inuse_space" in top and re.search(rf" {320 * BLOCK}B +100% +keep$", top, re.M)
    assert re.search(r" 320 +100% +keep$", pprof(profile, "-top", "-inuse_objects"), re.M)
    assert run("report", plain.saved, "--pprof", profile).status == 0
    assert "inuse" not in pprof(profile, "-raw")


def test_folded_stacks_and_the_timeline(plain, traced):
    [line] = run("report", traced.saved, "--folded", "-", "--folded-by", "heap").stdout.splitlines()
    assert f"(main);{SITE}" in line and line.endswith(f" {320 * BLOCK}")
    done = run("report", plain.saved, "--folded", "-", "--folded-by", "heap")
    assert not done.stdout and "unavailable" in done.stderr and "--heap" in done.stderr
    events = json.loads(run("report", traced.saved, "--timeline", "-").stdout)["traceEvents"]
    counts = [event["args"]["bytes"] for event in events if "new heap blocks" in event["name"]]
    assert counts[-1] == 320 * BLOCK
    heap = [event["args"]["bytes"] for event in events if event["name"] == "host: RSS, heap"]
    assert heap[-1] - heap[0] == pytest.approx(320 * BLOCK, rel=0.01)


def test_the_page(plain, traced, tmp_path):
    page = tmp_path / "page.html"
    with Browser() as browser:
        assert run("report", traced.saved, "--html", page).status == 0
        browser.open(page)
        [weights] = [row for row in browser.rows("#resident") if "</script>\\x1b[2J" in row[0]]
        assert weights[1:] == ["file", "16.0 MiB", "16.0 MiB", "+0 B"]
        assert browser.rows("#heap") == [[SITE, "20.0 MiB", "320"]]
        assert f"{SITE}20.0 MiB" in browser.texts("#heap .flame button")
        assert ["anonymous", "2.00 MiB"] in [row[1:3] for row in browser.rows("#mappings")]
        assert browser.texts("#memory li.heap b")[0].startswith("20.0 MiB")
        assert browser.texts("#memory li.in-heap b")[0].startswith("20.")
        assert not browser.texts("#memory li.in-file")
        browser.open(page, width=360)
        assert browser.evaluate("document.documentElement.scrollWidth <= innerWidth")

        assert run("report", plain.saved, "--html", page).status == 0
        browser.open(page)
        hidden = set(browser.each("section[hidden]", "node.id"))
        assert {"heap", "mappings"} <= hidden and "resident" not in hidden


def test_diff_names_the_file_and_the_site(folder, traced):
    later = capture(folder, "later", "--heap", program="next", weights=64 * MIB, blocks=0)
    memory = json.loads(run("diff", traced.saved, later.saved, "--json", "-").stdout)["memory"]
    first = memory["resident"]["rows"][0]
    assert "next-</script>" in first["name"] and first["change"] == 48 * MIB
    [site] = memory["heap"]["rows"]
    assert (site["name"], site["before"], site["after"]) == (SITE, 320 * BLOCK, 0)
    [moved] = [row for row in memory["mappings"]["rows"] if "(map)" in row["name"]]
    assert (moved["before"], moved["after"], moved["change"]) == (32 * BLOCK, 32 * BLOCK, 0)
    assert f"more heap behind at {SITE}" in " ".join(
        run("diff", later.saved, traced.saved).stdout.split()
    )


def test_what_was_not_seen_neither_compares_nor_passes(plain, traced):
    old = ROOT / "tests/samples/version-1.ttap"
    for before, rule in ((plain.saved, "heap.bytes"), (old, "resident.end_bytes")):
        done = run("diff", before, traced.saved, "--fail-on", f"{rule}>+10%")
        assert done.status == 1 and "not comparable: unavailable before" in done.stdout
        assert "only AFTER took --heap" in " ".join(done.stdout.split())
    for saved, rule, status in (
        (traced.saved, "heap.bytes>19MiB", 3),
        (traced.saved, "heap.bytes>100MiB", 0),
        (plain.saved, "heap.bytes>100MiB", 1),
        (plain.saved, "resident[heap].end_bytes>19MiB", 3),
        (plain.saved, "resident[heap].end_bytes>1GiB", 0),
        (old, "resident[heap].end_bytes>1GiB", 1),
    ):
        assert run("report", saved, "--fail-on", rule).status == status, rule


def test_top_shows_kinds_and_the_site_that_grows(folder, tmp_path):
    with keeper(folder) as target, Terminal(tmp_path) as terminal:
        terminal.start("top", "--heap", "-p", target.pid)
        terminal.expect(r"^Resident +file 1\d\.\d MiB")
        terminal.press("8")
        target.ask("keep 320")
        terminal.expect(rf"^ +\+[\d.]+ .iB +20\.0 MiB +320 +{re.escape(SITE)}$")
        terminal.expect(r"^ +20\.\d MiB +\+20\.\d MiB +0 B +heap$")


def test_the_metrics(folder):
    with (
        keeper(folder) as target,
        Server("--heap", "--max-overhead", "none", "-p", target.pid) as server,
    ):
        server.scrape_until(lambda page: "heap_live_bytes" in page.names, "the heap is probed")
        target.ask("keep 320")
        page = server.scrape_until(
            lambda page: page.by("kind", "resident_kind_bytes").get("heap", 0) >= 20 * MIB,
            "the heap is resident",
        )
        assert page.by("allocator", "heap_live_bytes") == {"glibc": 320 * BLOCK}
        kinds = page.by("kind", "resident_kind_bytes")
        assert sum(kinds.values()) == pytest.approx(page.value("resident_memory_bytes"), rel=0.03)
        assert page.value("swapped_memory_bytes") == 0
        page.lint()
