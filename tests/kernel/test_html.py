# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""`report --html`, as a browser shows it. Every figure follows from what the target was told."""

import os
import subprocess

import pytest

from browser import Browser
from harness import (
    DEVICE_FIELDS,
    PAIRING_FIELDS,
    ROOT,
    TENSORTAP,
    TOTALS,
    Session,
    Target,
    record,
    require_root,
    run,
)
from support import BOTH_TIERS, EXAMPLE_PACK, Driver, alloc_probe, free_probe, trace, write_pack
from workloads import SOURCES

MIB = 1 << 20
BOXES = "#live .flame button"


@pytest.fixture(scope="module")
def browser():
    with Browser() as started:
        yield started


def page_of(saved):
    page = saved.with_suffix(".html")
    done = run("report", saved, "--html", page)
    assert done.status == 0, done.stderr
    return page


def column(browser, table, index):
    return [row[index] for row in browser.rows(f"{table} > .card")]


def boxes(browser):
    """The flame graph's boxes, each with its share of the width in percent."""
    share = "100 * node.offsetWidth / node.parentNode.offsetWidth"
    return dict(browser.each(BOXES, f"[node.firstChild.textContent, Math.round({share})]"))


def fits_the_window(browser):
    return browser.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.fixture(scope="module")
def sample_page(workloads, tmp_path_factory):
    """Two captures. The first leaves 8 MiB in three ops, and the second frees a block twice."""
    require_root()
    folder = tmp_path_factory.mktemp("page")
    pack, saved = write_pack(folder / "pack.json", *BOTH_TIERS), folder / "run.ttap"
    with (
        Driver(workloads.driver()) as driver,
        Session("--pack", pack, "-p", driver.pid, "-o", saved) as session,
    ):
        session.do("start")
        driver.alloc(16 * MIB, "segment")
        driver.free(driver.alloc(12 * MIB))
        for name, calls, size in (("attend", 1, 4 * MIB), ("embed", 3, MIB), ("norm", 2, MIB // 2)):
            for _ in range(calls):
                with driver.op(name):
                    driver.alloc(size)
        session.do("mark warm", "stop", "sleep 300ms", "start")
        block = driver.alloc(8)
        driver.free(block)
        driver.free(block)
        session.do("stop", "quit")
        assert session.wait() == 0
    return page_of(saved)


@pytest.mark.quick
def test_findings_summary_and_pairings(browser, sample_page):
    browser.open(sample_page)
    assert browser.each("section", "node.id")[0] == "findings"
    assert browser.texts(".finding h3")[0] == "double free"
    assert browser.texts(".finding .message")[0].startswith("1 double free at the request tier")

    cells = {name: browser.texts(f"#{name} td") for name in TOTALS + PAIRING_FIELDS}
    assert (cells["total_allocations"], cells["total_frees"]) == (["8"], ["3"])
    assert cells["live_at_end_allocs"] == ["6", "1"]
    assert cells["live_at_end_bytes"] == ["8.00 MiB", "16.0 MiB"]
    assert cells["double_frees"] == ["1", "0"]
    assert browser.texts("#alloc_free_balanced td") == ["false", "true"]
    [unseen] = browser.texts("#unseen")
    for field in DEVICE_FIELDS:
        [reason] = browser.each(f"#{field}", "node.parentNode.firstChild.textContent")
        assert cells[field] == ["n/a"]
        assert reason.startswith("n/a: no device") and reason.removeprefix("n/a: ") in unseen
    assert browser.texts("#text pre") == [
        run("report", sample_page.with_suffix(".ttap")).stdout.rstrip()
    ]
    assert browser.texts("#kernels .empty b") == ["n/a"]


def test_a_damaged_trace_gives_a_partial_page_and_fails(browser, sample_page, tmp_path):
    saved, page = tmp_path / "run.ttap", tmp_path / "page.html"
    data = sample_page.with_suffix(".ttap").read_bytes()
    saved.write_bytes(data[:-1] + bytes([data[-1] ^ 1]))
    done = run("report", saved, "--html", page)
    assert (done.status, done.stdout) == (1, "")
    assert "damaged at offset" in done.stderr and "--html has what came before" in done.stderr
    browser.open(page)
    assert browser.texts("#total_allocations .badge") == ["partial"]
    assert "the trace file cannot be read after" in browser.texts("#unseen")[0]
    assert browser.texts(".legend .request b") == ["0 B · peak 12.0 MiB"]


@pytest.mark.quick
def test_the_chart_has_peaks_marks_and_a_gap(browser, sample_page):
    browser.open(sample_page)
    assert browser.texts(".legend .request b") == ["0 B · peak 12.0 MiB"]
    assert browser.texts(".legend .segment b") == ["0 B · peak 16.0 MiB"]
    assert browser.texts(".mark text") == ["warm"]
    for line in ("request", "segment", "rss"):
        [path] = browser.each(f".curve.{line} .line", "node.getAttribute('d')")
        assert path.count("M") == 2, "one stroke for each capture"
    browser.point(".gap")
    assert browser.texts(".legend b") == ["not seen"] * 3


def test_sorting_by_mouse_and_keyboard(browser, sample_page):
    browser.open(sample_page)
    browser.click("#ops th button", "Calls")
    assert column(browser, "#ops", 0) == ["embed", "norm", "attend"]
    assert column(browser, "#ops", 3) == ["3", "2", "1"]
    browser.press("Enter")
    assert column(browser, "#ops", 0) == ["attend", "norm", "embed"]
    assert browser.texts("#ops [aria-sort=ascending]") == ["Calls"]
    browser.click("#ops th button", "Op")
    assert column(browser, "#ops", 0) == ["attend", "embed", "norm"]
    for key in ("Tab", "Tab", "Tab", " "):
        browser.press(key)
    assert column(browser, "#ops", 3) == ["3", "2", "1"]


def test_the_flame_graph_by_op(browser, sample_page):
    browser.open(sample_page)
    assert boxes(browser) == pytest.approx(
        {"all": 100, "attend": 50, "embed": 37.5, "norm": 12.5}, abs=1
    )
    browser.click(BOXES, "embed")
    assert boxes(browser) == {"all": 100, "embed": 100}
    assert browser.texts("#live .readout b") == ["3.00 MiB in 3 blocks, 37.5%"]
    browser.press("Escape")
    assert len(boxes(browser)) == 4
    browser.click(".tabs button", "Segment tier")
    assert browser.texts(f"{BOXES} span") == ["16.0 MiB"] * 2


def test_the_flame_graph_tells_the_callers_of_one_site_apart(browser, pack, tmp_path):
    program, saved = tmp_path / "callers", tmp_path / "run.ttap"
    subprocess.run(["cc", "-O0", "-g", "-o", program, SOURCES / "callers.c"], check=True)
    probes = pack(alloc_probe("take"), free_probe("give"), modules=["callers"])
    with Target([program]) as target:
        target.expect("ready")
        with record("--stacks", "--pack", probes, "-o", saved, "-p", target.pid):
            assert target.ask("") == "done"
    browser.open(page_of(saved))

    def shares(function):
        found = browser.each(BOXES, "[node.firstChild.textContent, node.style.width]")
        return [width for name, width in found if name.endswith(f"({function})")]

    assert (shares("encode"), shares("decode")) == (["75%"], ["25%"])
    assert shares("remember") == ["75%", "25%"]
    browser.click(BOXES, "(decode)")
    assert (shares("encode"), shares("remember")) == ([], ["100%"])
    browser.click(BOXES, "all")
    assert shares("encode") == ["75%"]


def test_narrow_boxes_share_one_until_it_is_zoomed(browser, driver, tmp_path):
    with trace(driver, EXAMPLE_PACK, "-o", tmp_path / "run.ttap"):
        driver.alloc(990 << 10)
        for number in range(10):
            with driver.op(f"small_{number}"):
                driver.alloc(1 << 10)
    browser.open(page_of(tmp_path / "run.ttap"))
    assert boxes(browser) == {"all": 100, "(outside any op)": 99, "(10 narrow)": 1}
    browser.click(BOXES, "narrow")
    assert [boxes(browser)[f"small_{number}"] for number in range(10)] == [10] * 10


def test_light_dark_and_a_phone(browser, sample_page):
    brightness = "getComputedStyle(node).backgroundColor.match(/\\d+/)[0] > 128"
    for scheme in ("light", "dark"):
        browser.open(sample_page, scheme=scheme, width=360)
        assert browser.each("body", brightness) == [scheme == "light"]
        assert fits_the_window(browser)


@pytest.mark.quick
def test_the_policy_allows_no_request_and_no_other_script(browser, sample_page):
    browser.open(sample_page)
    assert browser.requests() == [sample_page.as_uri()]
    breach = """new Promise((resolve) => {
        addEventListener("securitypolicyviolation", (event) => resolve(event.effectiveDirective));
        %s;
    })"""
    assert browser.evaluate(breach % "fetch('data:,').catch(() => {})") == "connect-src"
    assert browser.evaluate(breach % "new Image().src = 'data:,'") == "img-src"
    markup = "try { document.body.innerHTML = '<b>' } catch {}"
    assert browser.evaluate(breach % markup) == "require-trusted-types-for"


@pytest.mark.quick
def test_names_from_the_target_stay_text(browser, driver, tmp_path):
    plain = [
        "</script><script>alert(1)</script>",
        "<!--<script>",
        "\"'><img src=x onerror=alert(1)>",
        "&lt; \\u003c @DATA@ ${1} ]]> é",
        "__proto__",
        "w" * 120,
    ]
    shown = {name: name for name in plain} | {
        "not UTF-8 \udcff\udcc3": "not UTF-8 \ufffd\ufffd",
        "\u202egnp.exe\u2066 \u2028\x1b[2J": "\\u202egnp.exe\\u2066 \\u2028\\x1b[2J",
    }
    with trace(driver, EXAMPLE_PACK, "-o", tmp_path / "run.ttap"):
        for name in shown:
            with driver.op(name):
                driver.alloc(MIB)
        with driver.op(plain[0]):
            block = driver.alloc(8)
            driver.free(block)
            driver.free(block)
    page = page_of(tmp_path / "run.ttap")
    assert "\u202e" not in page.read_bytes().decode()
    browser.open(page, width=360)
    assert sorted(column(browser, "#ops", 0)) == sorted(shown.values())
    assert sorted(boxes(browser)) == sorted(["all", *shown.values()])
    assert browser.texts(".finding .message")[0].endswith(plain[0])
    assert len(browser.texts("script, img")) == 2
    assert fits_the_window(browser)
    assert browser.complaints() == []


def test_partial_is_marked_and_an_unpaired_tier_is_not_zero(browser, driver, pack, tmp_path):
    probes = [*BOTH_TIERS[:3], alloc_probe("rt_missing")]
    with trace(driver, pack(*probes), "-o", tmp_path / "run.ttap"):
        driver.alloc(MIB)
        driver.alloc(MIB, "segment")
    browser.open(page_of(tmp_path / "run.ttap"))
    assert browser.texts("#total_allocations .badge") == ["partial"]
    assert browser.texts(".legend .request .badge, #request_pairing .badge") == ["partial"] * 2
    assert "rt_missing" in browser.texts("#unseen")[0]
    for field in (*PAIRING_FIELDS, "alloc_free_balanced"):
        assert browser.texts(f"#{field} td")[1] == "n/a"
    assert browser.texts(".legend .segment b") == browser.texts("#ops .empty b") == ["n/a"]
    browser.click(".tabs button", "Segment tier")
    assert browser.texts("#live .empty b") == ["n/a"]


def test_blocks_without_an_address_make_no_line_at_zero(browser, driver, pack, tmp_path):
    nameless = alloc_probe("rt_segment_alloc", "segment")
    del nameless["id"]
    probes = pack(nameless, free_probe("rt_segment_free", "segment"))
    with trace(driver, probes, "-o", tmp_path / "run.ttap"):
        driver.alloc(MIB, "segment")
    browser.open(page_of(tmp_path / "run.ttap"))
    assert browser.texts(".legend .segment b") == ["n/a: allocated without addresses"]
    assert browser.texts(".curve.segment") == []


def test_the_heap_is_in_the_curve_of_segments(browser, driver, pack, tmp_path):
    driver.call("sbrk", 8 * MIB)
    with trace(driver, pack(*BOTH_TIERS[:2], uses=["os"]), "-o", tmp_path / "run.ttap"):
        # The first gives back what is older than the capture.
        for change in (-2, 5, -2):
            driver.call("sbrk", change * MIB)
    browser.open(page_of(tmp_path / "run.ttap"))
    assert browser.texts(".legend .segment .key") == ["Segment tier, with the heap"]
    assert browser.texts(".legend .segment b") == ["3.00 MiB · peak 5.00 MiB"]
    assert len(browser.texts(".curve.segment")) == 1


def test_an_hour_of_ten_processes_and_6000_ops(browser, tmp_path):
    """The unit test of history.c makes it: process N keeps N KiB, 18,000 times."""
    page, unit_tests = tmp_path / "hour.html", TENSORTAP.with_name("unit-tests")
    settings = [f"BUILD={os.path.relpath(unit_tests.parent, ROOT)}"]
    if b"__asan_" in TENSORTAP.read_bytes():
        settings.append("SANITIZE=1")
    if not unit_tests.exists():
        make = ["make", "-C", ROOT, f"-j{os.cpu_count()}", *settings]
        subprocess.run([*make, os.path.relpath(unit_tests, ROOT)], check=True)
    command = [unit_tests, "--filter", "history/an_hour_makes_a_small_page"]
    with Target(command, env={"TENSORTAP_TEST_PAGE": page}) as maker:
        assert maker.wait() == 0, maker.stderr
    browser.open(page)
    assert len(browser.texts("body *")) < 10_000
    assert browser.texts("#live_at_end_allocs td")[0] == "180,000"
    assert browser.texts("figure h3")[0] == "server (pid 110) · host"
    assert browser.texts(".legend .request b")[0] == "176 MiB · peak 359 MiB"
    assert browser.texts(f"{BOXES} span")[0] == "967 MiB"
    [text] = browser.texts("main")
    for omission in ("500 of 6,000 ops", "2 processes that", "1,600 more marks", "59,500 smaller"):
        assert omission in text

    browser.click(BOXES, "pid 110")
    assert browser.texts("#live .readout b") == ["14.6 MiB in 1,500 blocks, 1.5%"]
    assert len(browser.texts("#live .flame .op")) == 500

    assert browser.rows("#ops")[0][0] == "model::op_5999"
    browser.click("#ops .more")
    assert column(browser, "#ops", 3) == ["30"] * 500
    browser.click("#ops input")
    browser.call("Input.insertText", text="OP_577")
    assert column(browser, "#ops", 0) == [f"model::op_577{digit}" for digit in range(9, -1, -1)]


def test_a_trigger_and_a_process_that_ended(browser, driver, tmp_path):
    saved = tmp_path / "run.ttap"
    with trace(
        driver, EXAMPLE_PACK, "--last", "30s", "--trigger", "exit", "-o", saved
    ) as recording:
        driver.alloc(3 * MIB)
        driver.process.kill()
        recording.wait()
    browser.open(page_of(saved))
    process, recorder = browser.texts(".facts li")
    assert process.endswith("killed by signal 9")
    assert "exit fired at" in recorder
    assert browser.texts(".legend .request b") == ["3.00 MiB · peak 3.00 MiB"]


def test_a_session_without_a_capture(browser, driver, tmp_path):
    require_root()
    saved, script = tmp_path / "run.ttap", tmp_path / "script"
    script.write_text("mark early\nquit\n")
    assert run("session", "-p", driver.pid, "--script", script, "-o", saved).status == 0
    browser.open(page_of(saved))
    assert browser.texts("#memory .empty b") == ["n/a"]
    assert set(browser.texts(".figures tr[id] td")) == {"n/a"}


@pytest.mark.parametrize(
    ("damage", "words"),
    [(lambda data: data[:-1], "is cut short"), (lambda data: data + b"x", "cannot be read")],
    ids=["cut", "damaged"],
)
def test_a_page_of_part_of_a_trace_opens_by_saying_so(browser, tmp_path, damage, words):
    saved, page = tmp_path / "part.ttap", tmp_path / "part.html"
    saved.write_bytes(damage((ROOT / "tests/samples/version-1.ttap").read_bytes()))
    run("report", saved, "--html", page)
    browser.open(page)
    heading, findings = browser.each("#heading, #findings", "node.textContent")
    assert f"Partial: the trace file {words}" in heading
    assert "none lost" not in heading and "Checked:" not in findings
