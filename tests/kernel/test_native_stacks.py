# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Native stacks, through optimised code without frame pointers."""

import contextlib
import json
import re
import signal
import struct
from collections import Counter
from pathlib import Path

import pytest

from harness import Target, Tensortap, eventually, line_number, replay, require_root, run, suspended
from procfs import children, state, threads
from support import EXAMPLE_PACK, assert_exact, expected, trace
from workloads import SOURCES


def line(comment):
    return line_number(SOURCES / "culprit.cpp", f"/* {comment} */")


def own_frames(row):
    return [(frame["function"], frame["line"]) for frame in row["stack"] if frame["own"]]


def leak(program, command):
    with Target([program]) as target:
        target.expect("ready")
        with trace(target, EXAMPLE_PACK, "--stacks") as recording:
            for _ in range(5):
                assert target.ask(command) == "done"
    assert recording.report["stack_notes"] == []
    (row,) = recording.report["live"]
    assert (row["allocs"], row["bytes"]) == (5, 5000)
    return row


@pytest.mark.parametrize(("compiler", "command"), [("gcc", "leak"), ("clang", "thread")])
def test_a_leak_has_its_function_and_line(workloads, compiler, command):
    row = leak(workloads.culprit(compiler), command)
    assert row["site"] == f"culprit.cpp:{line('leak')} (remember)"
    assert own_frames(row)[1:3] == [("fill_cache", line("inlined")), ("serve", line("serve"))]
    assert (("main", line("main")) in own_frames(row)) == (command == "leak")
    assert row["stack"][0]["file"].endswith("/libmyrt.so")


def test_readers_outlast_the_calls_of_a_session(workloads):
    """A reader dies with the thread that started it, and a file is given up after three."""
    require_root()

    def readers():
        return {pid for thread in threads(session.pid) for pid in children(thread)}

    with Target([workloads.culprit()]) as target:
        target.expect("ready")
        with Tensortap("session", "--stacks", "--pack", EXAMPLE_PACK, "-p", target.pid) as session:
            session.ask("start")
            target.ask("leak")
            eventually(readers, "a reader has started between calls")
            for _ in range(20):
                assert json.loads(session.ask("summary"))["summary"]["total_allocations"] == 1
            for pid in readers():
                assert state(pid) != "Z"


def test_without_debug_information_there_are_functions_and_no_lines(workloads):
    row = leak(workloads.culprit(debug=False), "leak")
    assert row["site"] == "fill_cache (culprit-gcc-bare)"
    assert own_frames(row)[:3] == [("fill_cache", 0), ("serve", 0), ("main", 0)]


@pytest.mark.parametrize("options", [(), ("--last", "1m")], ids=["whole", "recorder"])
def test_a_file_that_cannot_be_read_gets_a_note(workloads, tmp_path, options):
    """The loader never looks at the section headers, which here lie past the end."""
    original = Path(workloads.culprit())
    image = bytearray(original.read_bytes())
    struct.pack_into("<Q", image, 0x28, len(image))
    program, saved = tmp_path / "damaged", tmp_path / "damaged.ttap"
    program.write_bytes(image)
    program.chmod(0o755)
    folder = workloads.library().parent
    (tmp_path / folder.name).symlink_to(folder)
    with Target([program]) as target:
        target.expect("ready")
        with trace(target, EXAMPLE_PACK, "--stacks", "-o", saved, *options) as recording:
            assert target.ask("leak") == "done"
    note = f"native stacks end at {program}: it could not be read"
    assert recording.report["stack_notes"] == [note]
    assert replay(saved)["stack_notes"] == [note]
    for text in recording.text, run("report", saved).stdout:
        assert "stacks native stacks end at" in " ".join(text.split())


@pytest.mark.quick
def test_a_double_free_has_both_stacks_though_the_process_is_gone(workloads, tmp_path):
    saved = tmp_path / "crash.ttap"
    with Target([workloads.culprit()]) as target:
        target.expect("ready")
        with trace(target, EXAMPLE_PACK, "--stacks", "-o", saved) as recording:
            with suspended(recording):
                target.send("crash")
                assert target.wait() == -signal.SIGABRT
            recording.wait()
    (row,) = recording.report["double_frees"]
    release = ("release", line("release"))
    assert own_frames(row["allocated"])[0] == ("obtain", line("obtain"))
    assert own_frames(row["freed"])[:2] == [release, ("crash", line("first free"))]
    assert own_frames(row["freed_again"])[:2] == [release, ("crash", line("second free"))]
    assert replay(saved)["double_frees"] == [row]


def test_a_flood_keeps_its_counts_and_the_stacks_of_what_goes_wrong(workloads, tmp_path):
    saved = tmp_path / "flood.ttap"
    with Target([workloads.culprit()]) as target:
        target.expect("ready")
        with trace(target, EXAMPLE_PACK, "--stacks", "-o", saved) as recording:
            assert target.ask("flood") == "done"
    assert_exact(recording, expected(20000, 20001, double_frees=1))
    assert "too fast for each to get a native stack" in recording.stderr
    past = recording.report["past_limits"]
    assert 0 < past["skipped_stacks"] <= 20000 + 20001
    assert "a site's figures may be too low" in " ".join(recording.text.split())
    assert replay(saved)["past_limits"] == past
    (twice,) = recording.report["double_frees"]
    assert own_frames(twice["freed_again"])[0] == ("release", line("release"))
    (failed,) = recording.report["failed_allocations"]
    assert own_frames(failed)[0] == ("obtain", line("obtain"))


def map_sizes(target, *options):
    with trace(target, EXAMPLE_PACK, *options) as recording:
        sizes = {}
        for path in Path(f"/proc/{recording.pid}/fdinfo").iterdir():
            with contextlib.suppress(FileNotFoundError):
                fields = dict(re.findall(r"(\w+):\s*(\d+)", path.read_text()))
                if "map_id" in fields:
                    sizes[fields["map_id"]] = int(fields["max_entries"])
    return Counter(sizes.values())


def test_the_maps_of_stacks_take_no_room_without_them(workloads):
    """There are three: code objects, callers, and freed blocks."""
    with Target([workloads.culprit()]) as target:
        target.expect("ready")
        assert map_sizes(target) - map_sizes(target, "--stacks") == {1: 3}
