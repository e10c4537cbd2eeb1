# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""--shapes with a user's pack. The truth is how myrt/tensors.cpp calls its ops."""

import json

import pytest

from harness import Target, record, run

LAYOUT = {
    "event": "tensor",
    "key": "u32([arg0])",
    "table": {"0": "float32", "1": "int64"},
    "rank": "i32([arg0 + 4])",
    "elements": "[arg0 + 8]",
    "sizes": "arg0 + 16",
    "accessors": {"count_elements": 8},
}
PARAMETERS = [
    {"type": "Tensor const&", "inputs": "arg0"},
    {"type": "Pair", "words": 2, "inputs": ["arg0", "arg1"]},
    {"type": "double", "floats": 1},
    {"type": "long"},
]
OPS = [
    {"symbol": "op_mul", "inputs": ["arg0", "arg1"]},
    {"symbol": "op_join", "inputs": {"count": "i32(arg1)", "each": "[arg0 + 8 * index]"}},
    {"symbol": "op_wide", "signature": {"parameters": PARAMETERS}},
    {"symbol": "op_slow", "inputs": "arg0"},
]


@pytest.fixture
def target(workloads):
    with Target([workloads.tensors()]) as started:
        assert started.ask("") == "done"
        yield started


def write(pack, layout=LAYOUT, ops=OPS):
    return pack(layout, *({"event": "op"} | op for op in ops), modules="$exe")


def trace(target, path, work, *options):
    with record("-p", target.pid, "--pack", path, *options) as recording:
        assert target.ask(work) == "done"
    return recording


def counts(recording):
    return {row["name"]: row["count"] for row in recording.report["shapes"]}


def coverage(recording):
    return recording.report["domains"]["shapes"]["status"]


@pytest.mark.core
def test_arguments_lists_and_signatures(target, pack):
    recording = trace(target, write(pack), "sound", "--shapes")
    assert counts(recording) == {
        "op_mul(float32 2x3, int64 5)": 2,
        "op_mul(float32 scalar)": 1,
        "op_join(int64 5, float32 scalar)": 1,
        "op_join()": 1,
        "op_wide(float32 2x3, int64 5, float32 scalar, float32 2x3)": 1,
    }
    [row] = [row for row in recording.report["shapes"] if row["count"] == 2]
    assert row["op"] == "op_mul"
    assert row["inputs"] == [
        {"dtype": "float32", "sizes": [2, 3]},
        {"dtype": "int64", "sizes": [5]},
    ]
    assert coverage(recording) == "exact"
    assert "op_mul(float32 2x3, int64 5)" in recording.text


def test_what_is_unsound_is_unknown_and_faults_nothing_in(target, pack):
    recording = trace(target, write(pack), "unsound", "--shapes")
    assert counts(recording) == {"op_mul(unknown, int64 5)": 5}
    assert recording.report["shapes"][0]["inputs"][0] == {"dtype": "unknown", "sizes": None}
    assert coverage(recording) == "partial"


def test_reversed_sizes_and_inputs_without_a_place(target, pack):
    without_pair = {"parameters": PARAMETERS[:1] + PARAMETERS[2:]}
    ops = [{"symbol": "op_mul"}, {"symbol": "op_wide", "signature": without_pair}]
    ops.append({"symbol": "op_join", "inputs": ["[arg0]", {"count": "unreadable", "each": 0}]})
    layout = LAYOUT | {"reversed": True}
    assert counts(trace(target, write(pack, layout, ops), "sound", "--shapes")) == {
        "op_mul(unknown)": 3,
        "op_join(int64 5, unknown)": 2,
        "op_wide(float32 3x2, unknown)": 1,
    }


def test_an_unconfirmed_layout_is_unavailable(target, pack):
    path = write(pack, LAYOUT | {"accessors": {"count_elements": 16}})
    recording = trace(target, path, "sound", "--shapes")
    assert recording.report["shapes"] == [] and coverage(recording) == "unavailable"
    assert recording.op_counts["op_mul"] == 3
    listing = run("probes", "-v", "--pack", path, "-p", target.pid).stdout
    assert "does not use the offset 16" in " ".join(listing.split())


def test_without_the_option_only_heavy_ops_are_read(target, pack, tmp_path):
    ops = [OPS[0] | {"heavy": "arg1 != 0"}, OPS[1]]
    recording = trace(target, write(pack, ops=ops), "sound", "-o", tmp_path / "trace.ttap")
    run("report", tmp_path / "trace.ttap", "--timeline", tmp_path / "line.json")
    assert recording.report["shapes"] == [] and coverage(recording) == "unavailable"
    events = json.loads((tmp_path / "line.json").read_text())["traceEvents"]
    inputs = [each["args"]["inputs"] for each in events if "inputs" in each.get("args", {})]
    assert inputs == ["float32 2x3, int64 5"] * 2


def test_past_the_limit_sums_hold_and_a_late_heavy_shape_has_its_row(target, pack):
    recording = trace(target, write(pack), "many 40000", "--shapes")
    rows, seen = recording.report["shapes"], counts(recording)
    assert len(rows) <= 8192 + 1 and coverage(recording) == "partial"
    assert seen["(other)"] > 0 and seen["op_slow(float32 2x3)"] == 200
    assert sum(seen.values()) == 40000 + 200
    assert sum(row["self_ns"] for row in rows) == recording.summary["total_op_self_ns"]


def test_rules_and_diff(target, pack, tmp_path):
    path, traces = write(pack), [tmp_path / f"{name}.ttap" for name in ("one", "other", "plain")]
    trace(target, path, "sound", "--shapes", "-o", traces[0])
    trace(target, path, "many 2", "--shapes", "-o", traces[1])
    trace(target, path, "sound", "-o", traces[2])
    rules = [(traces[0], 2), (traces[0], 3), (traces[2], 2)]
    verdicts = [
        run("report", at, "--fail-on", f"shapes[op_mul].count>{most}") for at, most in rules
    ]
    assert [verdict.status for verdict in verdicts] == [3, 0, 1]

    changes = json.loads(run("diff", *traces[:2], "--json", "-").stdout)["shapes"]
    presence = {row["name"]: row["presence"] for row in changes}
    assert presence["op_mul(float32 2x3, int64 5)"] == "vanished"
    assert presence["op_mul(float32 2, int64 5)"] == "appeared"
    assert "Ops by their inputs" in run("diff", *traces[:2]).stdout
    assert "only BEFORE took --shapes" in " ".join(run("diff", *traces[::2]).stdout.split())


def test_a_flight_recording_and_a_launched_command(workloads, target, pack):
    path, wanted = write(pack), "op_mul(float32 2x3, int64 5)"
    assert counts(trace(target, path, "sound", "--shapes", "--last", "30s"))[wanted] == 2
    with record("--shapes", "--pack", path, "--", workloads.tensors()) as launched:
        assert launched.ask("sound") == "done"
        launched.process.stdin.close()
        launched.wait()
    assert counts(launched)[wanted] == 2


@pytest.mark.parametrize(
    ("layout", "op", "message"),
    [
        ({"rank": "[arg1]"}, {}, "only arg0"),
        ({"sizes": "arg0 + 0x100000000"}, {}, "32 bits"),
        ({"accessors": {"count_elements": "8"}}, {}, "an offset"),
        ({}, {"inputs": ["arg0", "[ret]"]}, "cannot use ret"),
        ({}, {"inputs": "[arg0 + index]"}, '"each"'),
        ({}, {"inputs": [{"count": 1}]}, "each"),
        ({}, {"inputs": [None]}, "must be a string"),
        ({}, {"heavy": True}, 'needs "inputs"'),
        ({}, {"signature": {"parameters": []}}, "at least one"),
    ],
)
def test_a_mistake_in_the_pack_is_explained(workloads, pack, layout, op, message):
    path = write(pack, LAYOUT | layout, [{"symbol": "op_mul"} | op])
    refused = run("probes", "--pack", path, workloads.tensors())
    assert refused.status == 2 and message in refused.stderr


@pytest.mark.parametrize("option", [["--sample-only"], ["--ops", "none"]])
def test_it_needs_the_probes_of_ops(option):
    refused = run("record", "--shapes", *option, "--", "true")
    assert refused.status == 2 and "does not go with --shapes" in refused.stderr
