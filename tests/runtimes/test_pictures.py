# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""`report --timeline` in Perfetto's trace processor, and `--folded` in flamegraph.pl."""

import os
import shutil
import subprocess
from xml.etree import ElementTree

import pytest

from harness import ROOT, TENSORTAP, Target, require_root, run, suspended
from perfetto import Timeline
from support import BOTH_TIERS, EXAMPLE_PACK, trace

FLAMEGRAPH = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"
SAMPLE = ROOT / "tests/samples/version-1.ttap"


@pytest.fixture
def saved(tmp_path):
    return tmp_path / "run.ttap"


def folded(saved, *options):
    """The stacks, less their process. flamegraph.pl must see in them just what they say."""
    done = run("report", saved, "--folded", "-", *options)
    assert done.status == 0
    assert all(
        "weights of the folded stacks are partial" in line for line in done.stderr.splitlines()
    )
    lines = [line.rpartition(" ") for line in done.stdout.splitlines()]
    drawn = subprocess.run(
        ["perl", FLAMEGRAPH, "--minwidth", "0"],
        input=done.stdout,
        capture_output=True,
        errors="replace",  # It shortens a label in the middle of a character.
        check=True,
    )
    assert drawn.stderr == ""
    titles = [title.text for title in ElementTree.fromstring(drawn.stdout).iterfind(".//{*}title")]
    assert f"all ({sum(int(amount) for *_, amount in lines):,} samples, 100%)" in titles
    assert {title.rpartition(" (")[0] for title in titles} == {"all"}.union(
        *(path.split(";") for path, *_ in lines)
    )
    return {path.partition(";")[2]: int(amount) for path, _, amount in lines}


def test_ops_nest_and_last_as_the_workload_says(driver, saved):
    with trace(driver, EXAMPLE_PACK, "-o", saved):
        with driver.op("model") as model:
            spans = [model]
            for _ in range(3):
                with driver.op("layer") as layer:
                    spans.append(layer)
                    driver.pause(1000)
        driver.ask("thread work aside 10")
    timeline = Timeline.of(saved)
    assert timeline.paths("op") == {"model": 1, "model;layer": 3, "aside": 9, "aside (unwound)": 1}
    ops = timeline.having("op")
    for op, span in zip(ops[:4], spans, strict=True):
        assert (op.process, op.pid, op.track, op.tid) == ("driver", driver.pid, "main", driver.pid)
        assert span.before <= timeline.origin + op.ts <= span.entered
        assert span.leaving <= timeline.origin + op.ts + op.dur <= span.after
    assert ops[-1].tid != driver.pid

    stacks = folded(saved)
    assert stacks.keys() == {"model", "model;layer", "aside"}
    assert model.shortest <= stacks["model"] + stacks["model;layer"] <= model.longest
    assert sum(span.shortest for span in spans[1:]) <= stacks["model;layer"]
    assert stacks["model;layer"] <= sum(span.longest for span in spans[1:])


def test_only_the_outermost_layer_of_a_step_is_one(driver, pack, saved):
    with trace(driver, pack({"symbol": "rt_run_op", "event": "step"}, name="mine"), "-o", saved):
        for _ in range(3):
            with driver.op("outer"), driver.op("inner"):
                pass
    timeline = Timeline.of(saved)
    assert timeline.paths("step") == {"step": 3}
    assert timeline.having("step")[0].args["pack"] == "mine"


def test_what_did_not_return_says_so(driver, saved):
    with trace(driver, EXAMPLE_PACK, "-o", saved):
        for line in ("op open", "try", "op outer", "op inner", "throw"):
            driver.ask(line)
    timeline = Timeline.of(saved)
    assert timeline.paths("op", "unfinished") == {
        "open (unfinished)": 1,
        "open (unfinished);outer (unwound)": 1,
        "open (unfinished);outer (unwound);inner (unwound)": 1,
    }
    (still_open,), (capture,) = timeline.having("unfinished"), timeline.having("capture")
    assert still_open.ts + still_open.dur == capture.ts + capture.dur
    assert folded(saved).keys() == {"open;outer", "open;outer;inner"}


def test_counters_are_thinned_and_keep_their_peaks(driver, pack, saved):
    with trace(driver, pack(*BOTH_TIERS), "-o", saved):
        driver.alloc(8192, "segment")
        with driver.op("keeps"):
            driver.alloc(1000)
        driver.work("churns", 2000)
        driver.free(driver.alloc(1 << 20))
        driver.work("churns", 2000)
    timeline = Timeline.of(saved)
    (capture,) = timeline.having("capture")
    requests = timeline.counter("host: new requests")
    assert max(requests) == 1000 + (1 << 20) and min(requests) == requests[-1] == 1000
    assert len(requests) <= 3 * (capture.dur // 1_000_000 + 1)
    assert timeline.counter("host: new segments") == [8192]
    assert min(timeline.counter("host: RSS")) > 0
    assert folded(saved, "--folded-by", "live") == {"host;keeps": 1000}
    assert folded(saved, "--folded-by", "segments") == {"host;(outside ops)": 8192}


def test_the_heap_is_in_the_counter_of_segments(driver, pack, saved):
    with trace(driver, pack(*BOTH_TIERS, uses=["os"]), "-o", saved):
        driver.alloc(8192, "segment")
        for change in (5, -2):
            driver.call("sbrk", change << 20)
    counter = Timeline.of(saved).counter("host: new segments and heap")
    assert counter == [8192, 8192 + (5 << 20), 8192 + (3 << 20)]


def test_live_bytes_have_their_whole_stack(workloads, saved):
    with Target([workloads.culprit()]) as target:
        target.expect("ready")
        with trace(target, EXAMPLE_PACK, "--stacks", "-o", saved):
            for command in ("leak", "leak", "thread"):
                target.ask(command)
    stacks = folded(saved, "--folded-by", "live")
    assert {"(main);" in path: size for path, size in stacks.items()} == {True: 2000, False: 1000}
    for path in stacks:
        assert path.index("(serve);") < path.index("(fill_cache);") < path.index("(remember);")


def test_any_name_stays_one_name(driver, saved):
    names = {
        "a;b": r"a\x3bb",
        "layer 12": r"layer\x2012",
        'two "wörds"': 'two "wörds"',
        "tab\there\r": r"tab\x09here\x0d",
        "\x1b[0m\\": "\\x1b[0m\\",
        "bad\udcff": r"bad\xff",
    }
    with trace(driver, EXAMPLE_PACK, "-o", saved):
        for name in names:
            with driver.op(name):
                pass
    assert list(folded(saved)) == list(names.values())
    seen = [op.name for op in Timeline.of(saved).having("op")]
    # Perfetto leaves a \u escape as it is, which suits what cannot be shown anyway.
    assert seen == [*list(names)[:3], r"tab\u0009here\u000d", r"\u001b[0m\u005c", r"bad\ufffd"]


def test_marks_and_the_time_between_captures(driver, saved):
    require_root()
    options = ("--pack", EXAMPLE_PACK, "-p", driver.pid, "-o", saved)
    with Target([TENSORTAP, "session", *options]) as session:
        for name in ("first", "second"):
            session.ask(f"mark {name}")
            session.ask("start")
            driver.alloc(100)
            session.ask("stop")
        session.process.stdin.close()
        assert session.wait() == 0
    timeline = Timeline.of(saved)
    (one, two), (gap,) = timeline.having("capture"), timeline.having("unseen")
    assert (gap.name, gap.ts, gap.ts + gap.dur) == ("between captures", one.ts + one.dur, two.ts)
    first, second = timeline.having("mark")
    assert (first.name, second.name) == ("first", "second")
    assert first.ts < one.ts < gap.ts < second.ts < two.ts
    assert timeline.counter("host: new requests") == [100, 0, 100]


def test_losses_are_shown_and_counted(driver, saved):
    with (
        trace(driver, EXAMPLE_PACK, "--ring-size", "4K", "-o", saved) as recording,
        suspended(recording),
    ):
        for _ in range(500):
            driver.free(0)

    lost = sum(loss.args["events"] for loss in Timeline.of(saved).having("loss"))
    assert lost == 500 - recording.report["quality"]["events"] > 0


@pytest.mark.parametrize(
    ("damage", "status", "alarm"),
    [
        (lambda data: data[:-1], 0, "the trace file is cut short"),
        (lambda data: data[:-1] + bytes([data[-1] ^ 1]), 1, "cannot be read past here"),
    ],
    ids=["cut", "damaged"],
)
def test_a_damaged_trace_gives_what_there_is(saved, tmp_path, damage, status, alarm):
    saved.write_bytes(damage(SAMPLE.read_bytes()))
    timeline = Timeline.of(saved, status)
    assert timeline.paths("op") == {"model": 1, "model;layer": 3}
    assert alarm in timeline.having("alarm")[-1].name
    done = run("report", saved, "--folded", "-", "--json", tmp_path / "report")
    assert done.status == status and len(done.stdout.splitlines()) == 2
    assert "the weights of the folded stacks are partial" in done.stderr
    assert (tmp_path / "report").exists() == (status == 0)


def test_what_is_no_trace_costs_no_older_file(saved, tmp_path):
    saved.write_text("something else altogether")
    (tmp_path / "older").write_text("kept")
    done = run("report", saved, "--timeline", "-", "--folded", tmp_path / "older")
    assert (done.status, done.stdout, (tmp_path / "older").read_text()) == (1, "", "kept")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--timeline - --folded -", "both go to stdout"),
        ("--json - --timeline -", "both go to stdout"),
        ("--timeline out --folded ./out", "name the same file"),
        ("--folded ./run.ttap", "would overwrite the trace"),
        ("--folded out --folded-by size", "time, cpu, wall, blocked, live, segments or heap"),
        ("--folded-by live", "needs --folded"),
    ],
)
def test_wrong_usage_writes_nothing(saved, options, message):
    shutil.copy(SAMPLE, saved)
    done = run("report", saved, *options.split(), cwd=saved.parent)
    assert (done.status, done.stdout) == (2, "") and message in done.stderr
    assert os.listdir(saved.parent) == [saved.name] and saved.read_bytes() == SAMPLE.read_bytes()
