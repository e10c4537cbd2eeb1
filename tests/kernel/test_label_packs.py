# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Labels from a user's pack. The truth is the workload's script, and its own clock."""

import json
import re
from types import SimpleNamespace

import pytest

from harness import Target, record, replay, run
from support import write_pack

pytestmark = pytest.mark.slow

PROBES = [
    {"symbol": "app_push", "event": "label_begin", "name": "longstr(arg0)"},
    {"symbol": "app_push_wide", "event": "label_begin", "name": "widestr(arg0)"},
    {"symbol": "app_pop", "event": "label_end"},
    {"symbol": "app_start", "event": "label_begin", "name": "str(arg0)", "id": "ret"},
    {"symbol": "app_stop", "event": "label_end", "id": "arg0"},
    {"usdt": "app:begin", "event": "label_begin", "name": "str(arg0)", "space": "static"},
    {"usdt": "app:end", "event": "label_end", "space": "static"},
]
ODD = ["two words", "a.b[0]", "x]>1", '"quoted"', " padded ", "(other)", "unknown", "", "back\\"]
ODD += ["\x1b[31mred\n", "\u202eturned", "</script><img src=x onerror=alert(1)>"]
WIDE = "wide \u00e9\u20ac\U0001f600"


class Labeller(Target):
    def do(self, command, text=b""):
        text = text if isinstance(text, bytes) else str(text).encode()
        return tuple(map(int, self.ask(f"{command} {text.hex()}").split()))

    def range(self, name, begin="push", end="pop"):
        return self.do(begin, name), self.do(end)


@pytest.fixture(scope="module")
def labels_pack(tmp_path_factory):
    return write_pack(tmp_path_factory.mktemp("labels") / "pack.json", *PROBES, modules="$exe")


def by_name(report):
    rows = {row["name"]: row for row in report["labels"]}
    assert len(rows) == len(report["labels"])
    return rows


@pytest.fixture(scope="module")
def scene(workloads, labels_pack):
    trace, clocks = labels_pack.with_name("scene.ttap"), {}
    with Labeller([workloads.labeller()]) as target:
        target.do("push", "before the window")
        with record("-p", target.pid, "--pack", labels_pack, "-o", trace) as recording:
            target.do("pop")
            target.do("pop")
            begun = target.do("push", "outer")
            clocks["static"] = target.range("static", "begin", "end")
            target.do("throw", "thrown")
            target.do("fork")
            target.do("orphan", "its thread exited")
            clocks[WIDE] = target.range(WIDE.encode("utf-32-le"), "wide")
            clocks["outer"] = begun, target.do("pop")
            first, second = target.do("start", "first"), target.do("start", "second")
            clocks["first"] = first, target.do("stop", 1)
            clocks["second"] = second, target.do("stop", 2)
            for name in [*ODD, b"bad \xff", b"bad \xfe", "long" * 2000]:
                target.range(name)
            target.do("push", "past the window")
    return SimpleNamespace(recording=recording, trace=trace, clocks=clocks)


def test_each_range_counts_once_and_lies_between_the_programs_clocks(scene):
    rows = by_name(scene.recording.report)
    once = [*scene.clocks, *ODD, "thrown", ("long" * 2000)[:1023]]
    counts = {name: row["count"] for name, row in rows.items()}
    assert counts == dict.fromkeys(once, 1) | {"bad \ufffd": 2}
    for name, (begin, end) in scene.clocks.items():
        assert end[0] - begin[1] <= rows[name]["total_ns"] <= end[1] - begin[0], name
    inside = sum(rows[name]["total_ns"] for name in ("static", "thrown", WIDE))
    assert rows["outer"]["self_ns"] == rows["outer"]["total_ns"] - inside
    assert replay(scene.trace)["labels"] == scene.recording.report["labels"]


def test_a_label_is_text_in_every_output(scene, tmp_path):
    page, timeline = tmp_path / "page.html", tmp_path / "timeline.json"
    text = run("report", scene.trace, "--html", page, "--timeline", timeline).stdout
    assert "Labels, by total time" in text
    text += run("diff", scene.trace, scene.trace).stdout
    assert not re.search("[\x00-\x09\x0b-\x1f\u202e]", text)
    assert "<img src=x" not in page.read_text()
    events = json.loads(timeline.read_text())["traceEvents"]
    drawn = {event["name"]: event for event in events if event["cat"] == "label"}
    assert set(drawn) == set(by_name(scene.recording.report))
    assert drawn["outer"]["tid"] == drawn["static"]["tid"] != drawn["first"]["tid"]
    unfinished = {event["name"] for event in events if event["cat"] == "unfinished"}
    assert unfinished == {"its thread exited (unfinished)", "past the window (unfinished)"}


@pytest.mark.parametrize("name", ODD)
def test_a_rule_can_name_any_label(scene, name):
    def status(rule):
        return run("report", scene.trace, "--fail-on", rule, "--allow-partial").status

    assert status(f"labels['{name}'].count == 1") == 3
    assert status(f"labels['{name}'].total_ns > 1000s") == 0


def test_diff_compares_labels(workloads, labels_pack, tmp_path):
    traces = tmp_path / "before.ttap", tmp_path / "after.ttap"
    with Labeller([workloads.labeller()]) as target:
        for trace, names in zip(traces, (["a b", "gone"], ["a b"] * 3), strict=True):
            with record("-p", target.pid, "--pack", labels_pack, "-o", trace):
                for name in names:
                    target.range(name)
    rows = by_name(json.loads(run("diff", *traces, "--json", "-").stdout))
    assert rows["gone"]["presence"] == "vanished"
    assert rows["a b"]["count"]["total"]["difference"] == 2
    assert "Labels, by change in total time" in run("diff", *traces).stdout
    assert run("diff", *traces, "--fail-on", "labels[a b].count > +100%").status == 3
    assert run("diff", *traces, "--fail-on", "labels[a b].count > +300%").status == 0
    assert run("report", traces[0], "--fail-on", "labels[misspelt].total_ns > 1s").status == 1


def test_names_past_the_limit_are_summed(workloads, labels_pack):
    with (
        Labeller([workloads.labeller()]) as target,
        record("-p", target.pid, "--pack", labels_pack) as recording,
    ):
        target.do("many", 20_000)
    rows = by_name(recording.report)
    assert len(rows) == 16_384 + 1 and rows["(other)"]["placeholder"]
    assert sum(row["count"] for row in rows.values()) == 20_000
