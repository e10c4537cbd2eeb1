# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Steps, tokens, layers, labels, compiling and collectives on the first screen, on the page, in top
and in the metrics. The truth is the workload's script, and all its names try to be more than text.
"""

import re

import pytest

from browser import Browser
from harness import record, require_root, run
from metrics import Server
from support import alloc_probe, write_pack
from terminal import Terminal
from test_label_packs import Labeller

TOKENS, BYTES, MOST_NAMES = 5, 1024, 64
PROBES = [
    {"symbol": "app_push", "event": "label_begin", "name": "str(arg0)"},
    {"symbol": "app_pop", "event": "label_end"},
    {"symbol": "app_start", "event": "layer", "name": "str(arg0)"},
    {"symbol": "app_start", "event": "step"},
    {"symbol": "app_start", "event": "batch", "tokens": f"{TOKENS}", "sequences": f"{TOKENS}"},
    {"symbol": "app_push_wide", "event": "compile", "name": "str(arg0)"},
    {"symbol": "app_stop", "event": "collective", "name": "all_reduce", "size": "arg0"},
]
MARKUP, CONTROLS, INVALID = "</script><img src=x>", '\x1b[2J"\n\\\u202e', b"bad\xff"
SPELT = '\\x1b[2J"\\x0a\\\\u202e'
CALLS = {MARKUP: 3, CONTROLS: 2, INVALID: 1}
STEPS = sum(CALLS.values())


@pytest.fixture(scope="module")
def model_pack(tmp_path_factory):
    return write_pack(tmp_path_factory.mktemp("model") / "pack.json", *PROBES, modules="$exe")


@pytest.fixture
def model(workloads):
    with Labeller([workloads.labeller()]) as target:
        target.do("pop")
        yield target


def work(target):
    for name, calls in CALLS.items():
        for _ in range(calls):
            target.do("push", name)
            target.do("start", name)
            target.do("pop")
    for _ in range(2):
        target.do("wide", CONTROLS.encode().ljust(16, b"\0"))
        target.do("stop", BYTES)


@pytest.fixture(scope="module")
def trace(workloads, model_pack):
    path = model_pack.with_name("model.ttap")
    with Labeller([workloads.labeller()]) as target:
        target.do("pop")
        with record("-p", target.pid, "--pack", model_pack, "-o", path):
            work(target)
    return path


def test_the_first_screen_speaks_of_the_model(trace):
    text = run("report", trace).stdout
    screen = text[: text.index("\nSummary")].splitlines()
    assert len(screen) <= 25 and max(map(len, screen)) <= 80
    said = {line[:10].strip(): line[10:] for line in screen}
    assert re.search(r"decode: [123] times?, p50", said["Steps"])
    assert re.match(r"[\d.,]+/s decode, by wall time", said["Tokens"])
    assert said["Layers"].startswith("self time: ") and "p50" in said["Labels"]
    assert said["Compiling"].endswith(f"2 compilations, for {SPELT}")
    assert not re.search("[\x00-\x09\x0b-\x1f\u202e]", text)


def test_the_page_has_each_list(trace, tmp_path):
    def table(name, *titles):
        heads = browser.texts(f".list.{name} th")
        rows = browser.rows(f".list.{name}")
        return sorted(tuple(row[heads.index(title)] for title in titles) for row in rows)

    run("report", trace, "--html", tmp_path / "page.html")
    counts = sorted([(MARKUP, "3"), (SPELT, "2"), ("bad\ufffd", "1")])
    with Browser() as browser:
        browser.open(tmp_path / "page.html")
        assert table("labels", "Label", "Count") == table("layers", "Class", "Count") == counts
        assert table("phases", "Module", "Count") == counts
        assert table("tokens", "Decode") == [(f"{STEPS * TOKENS}",)]
        assert table("compilations", "Function", "Count") == [(SPELT, "2")]
        assert table("collectives", "Collective", "Bytes") == [("all_reduce", "2.00 KiB")]
        assert "Tokens a second" in browser.texts(".tiles dt")
        browser.click(".list.layers th button", "Count")
        assert browser.rows(".list.layers")[0][0] == MARKUP
        assert browser.each("#breakdown", "node.hidden") == [True]
        assert not browser.texts("img") and not browser.complaints()


def test_top_has_a_view_of_the_model(model, model_pack, tmp_path):
    require_root()
    with Terminal(tmp_path, rows=40) as terminal:
        terminal.start("top", "--pack", model_pack, "-p", model.pid)
        terminal.expect(r"^Last \d")
        assert "9 model" not in terminal.text()
        work(model)
        terminal.expect(r"^Model +tokens/s: decode .* compiled for")
        terminal.press("9")
        terminal.expect(r"\[9 model\]")
        terminal.expect(r" 2\S? +all_reduce$")
        terminal.expect(rf" 3\S? +{re.escape(MARKUP)}, decode$")
        for title, name in (("LAYER", r"bad\xff"), ("LABEL", SPELT), ("COMPILED", SPELT)):
            terminal.expect(rf" {title},.*\n(.*\n){{0,2}}.* [12]\S? +{re.escape(name)}$")
        terminal.press("q")
        assert terminal.status() == 0


@pytest.mark.prometheus
def test_the_metrics_count_it_all_in_few_series(model, model_pack):
    with Server("--pack", model_pack, "-p", model.pid, "--max-overhead", "none") as server:
        assert server.scrape().value("compilations_total") == 0
        work(model)
        page = server.scrape()
        model.range("(other)")
        model.do("many", 1000)
        flooded = server.scrape()
    spelt = '\\x1b[2J"\\x0a\\\\xe2\\x80\\xae'
    assert page.by("layer", "layer_calls_total") == {MARKUP: 3, spelt: 2, r"bad\xff": 1}
    assert page.by("label", "label_ranges_total") == {MARKUP: 3, spelt: 2, "bad\ufffd": 1}
    assert page.by("phase", "tokens_total") == {"decode": STEPS * TOKENS}
    assert page.by("phase", "phase_duration_seconds_count") == {"decode": STEPS}
    in_steps = page.value("step_duration_seconds_sum")
    assert page.value("phase_duration_seconds_sum") == in_steps
    assert 0 < in_steps < sum(page.by("label", "label_seconds_total").values())
    assert page.value("compilations_total") == 2 and page.value("compile_seconds_total") > 0
    assert page.by("collective", "collectives_total") == {"all_reduce": 2}
    assert page.value("collective_bytes_total") == 2 * BYTES
    ranges = flooded.by("label", "label_ranges_total")
    assert len(ranges) == MOST_NAMES and sum(ranges.values()) == STEPS + 1 + 1000
    flooded.lint()


def test_samples_alone_see_compiling(driver, tmp_path):
    def seconds(page):
        return sum(value for _, value in page.select("sampled_compile_seconds_total"))

    roles = [{"role": "compile", "symbol": "rt_run_op"}]
    pack = write_pack(
        tmp_path / "pack.json", alloc_probe("rt_tensor_alloc"), format_version=2, roles=roles
    )
    with Server("--pack", pack, "-p", driver.pid, "--sample-only") as server, driver.op("slow"):
        page = server.scrape_until(lambda page: seconds(page) > 0.2, "it is sampled")
    assert seconds(page) <= page.value("traced_seconds_total")
    assert "compilations_total" not in page.names
