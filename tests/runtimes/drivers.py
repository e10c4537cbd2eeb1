# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""What the tests of CUDA and of HIP share: the mocks' log, and the real libraries."""

import ast
import json
import re
from collections import Counter

from harness import AS_NOBODY, Target, record, require_root, run
from prototypes import exports

# Each scenario of cuda/scenarios.h, with figures that follow from its source.
SCENARIOS = {
    "memory": {"total_segment_allocations": 17, "total_segment_frees": 13},
    "double_free": {"total_segment_frees": 2, "segment_alloc_free_balanced": False},
    "failures": {"total_segment_allocations": 0, "total_enqueue_begins": 0, "total_host_syncs": 0},
    "virtual_memory": {"total_segment_allocations": 3, "total_segment_frees": 2},
    "mapped_pool": {"total_segment_allocations": 5, "total_segment_frees": 3},
    "pipeline": {"total_enqueue_ends": 60, "total_waits": 20, "total_notifications": 20},
    "queries": {"total_enqueue_begins": 4, "total_enqueue_ends": 2, "total_host_syncs": 1},
    "default_streams": {"total_enqueue_begins": 19, "total_enqueue_ends": 17},
    "two_devices": {"total_enqueue_begins": 4, "total_enqueue_ends": 2},
    "graph": {"total_enqueue_begins": 100, "total_enqueue_ends": 100, "total_waits": 0},
    "launches": {"total_enqueue_begins": 35, "total_enqueue_ends": 35},
    "copies": {},
    "shapes": {},
}
DEMANGLED = {"_Z4gemmPf": "gemm"}


class DeviceLog:
    def __init__(self, line):
        self.entries = ast.literal_eval(line)
        assert self.entries

    def of(self, what, **wanted):
        wanted["what"] = what
        return [entry for entry in self.entries if wanted.items() <= entry.items()]

    def live(self):
        blocks = {}
        for entry in self.entries:
            if entry["what"] == "alloc":
                blocks[entry["id"]] = entry
            elif entry["what"] == "free":
                del blocks[entry["id"]]
        return list(blocks.values())


def totals_by(entries, key, amount=lambda _: 1):
    totals = Counter()
    for entry in entries:
        totals[key(entry)] += amount(entry)
    return +totals


def check_memory(report, log):
    summary, live, twice = report["summary"], log.live(), len(log.of("double_free"))
    assert summary["total_segment_allocations"] == len(log.of("alloc"))
    assert summary["total_segment_frees"] == len(log.of("free")) + twice
    assert summary["segment_pairing"] == {
        "live_at_end_allocs": len(live),
        "live_at_end_bytes": sum(block["bytes"] for block in live),
        "freed_pre_window": 0,
        "double_frees": twice,
        "unattributed_allocs": 0,
        "unattributed_frees": 0,
    }

    def pool(entry):
        return entry["memory"], None if entry["memory"] == "pinned" else entry["device"]

    for field, blocks in (("allocated_bytes", log.of("alloc")), ("live_bytes", live)):
        found = totals_by(report["memory"], pool, lambda row, field=field: row[field])
        assert found == totals_by(blocks, pool, lambda block: block["bytes"]), field
    failures = [(row["count"], row["largest_bytes"]) for row in report["failed_allocations"]]
    assert failures == [(1, failure["bytes"]) for failure in log.of("failure")]


def check_work(report, log):
    summary = report["summary"]
    assert summary["total_enqueue_begins"] == len(log.of("begin"))
    assert summary["total_enqueue_ends"] == len(log.of("end"))
    assert summary["total_host_syncs"] == len(log.of("sync"))
    assert summary["total_waits"] == len(log.of("wait"))
    assert summary["total_notifications"] == len(log.of("run", work="host"))

    def stream(entry):
        return entry["stream"], entry["device"]

    for what in ("begin", "end", "wait"):
        found = totals_by(report["streams"], stream, lambda row, what=what: row[f"{what}s"])
        assert found == totals_by(log.of(what), stream), what

    kernels = totals_by(log.of("begin", work="kernel"), lambda item: item["name"])
    assert {row["name"].partition("(")[0]: row["count"] for row in report["kernels"]} == {
        DEMANGLED.get(name, name): count for name, count in kernels.items()
    }
    assert all(row["guessed"] == (row["name"] == "enumerated") for row in report["kernels"])

    def direction(entry):
        return entry["direction"]

    copies = log.of("begin", work="copy")
    assert totals_by(report["copies"], direction, lambda row: row["count"]) == totals_by(
        copies, direction
    )
    assert totals_by(report["copies"], direction, lambda row: row["bytes"]) == totals_by(
        copies, direction, lambda item: item["bytes"]
    )


def check_copy_time(recording, log):
    """Without the collector only a blocking copy has a time: its call's, which is no shorter."""
    for row in recording.report["copies"]:
        blocked = log.of("blocked", direction=row["direction"])
        assert row["timed"] == len(blocked)
        assert row["total_ns"] >= sum(copy["ns"] for copy in blocked)
    crossing = [row for row in recording.report["copies"] if row["direction"] not in ("d2d", "h2h")]
    assert recording.summary["total_memcpy_ns"] == sum(row["total_ns"] for row in crossing)
    if crossing:
        complete = all(row["timed"] == row["count"] for row in crossing)
        assert recording.coverage("total_memcpy_ns") == ("inferred" if complete else "partial")


def run_scenario(workload, scenario):
    """Returns the recording, once it has been found to equal the mock's log."""
    with Target([workload]) as target:
        target.expect("[]")
        with record("-p", target.pid) as recording:
            log = DeviceLog(target.ask(scenario))
    assert SCENARIOS[scenario].items() <= recording.summary.items()
    check_memory(recording.report, log)
    check_work(recording.report, log)
    check_copy_time(recording, log)
    for field in ("total_segment_frees", "total_enqueue_begins", "total_host_syncs", "total_waits"):
        assert recording.coverage(field) == "exact", field
    assert recording.coverage("total_kernel_ns") == "unavailable"
    return recording


CALL_EACH = """
import ctypes, json, sys
library = ctypes.CDLL(sys.argv[1])
room = ctypes.create_string_buffer(4096)
print("ready", flush=True)
for line in sys.stdin:
    name, *numbers = json.loads(line)
    print(name, file=sys.stderr, flush=True)
    words = [ctypes.addressof(room) if number is None else number for number in numbers]
    print(library[name](*map(ctypes.c_void_p, words + [0] * (16 - len(words)))), flush=True)
"""


def check_real_library(library, allocator, skipped=()):
    """Calls each probed function of a real library that has no device, so that they all fail."""
    require_root()
    (module,) = json.loads(run("probes", "--json", "-", library).stdout)["modules"]
    assert [gap for gap in module["left_out"] if "optional" not in gap["reason"]] == []
    names = {probe["symbol"] for probe in module["probes"]}
    assert len(names) > 150
    # The first argument points at zeros, unless it is a stream, which the driver would follow.
    calls = [
        [name, 0 if re.search("Stream(?!Create)|HostFunc", name) else None]
        for name in sorted(names & exports(library) - set(skipped))
    ]
    calls.append([allocator, None, 123_456_789_012])

    # As root, the driver would create device nodes.
    command = ["/usr/bin/python3", "-c", CALL_EACH, library]
    hidden = {"ROCR_VISIBLE_DEVICES": "", "HIP_VISIBLE_DEVICES": "-1"}
    with Target(command, cwd="/", env=hidden, **AS_NOBODY) as target:
        target.expect("ready")

        def call_all():
            return [(call[0], target.ask(json.dumps(call))) for call in calls]

        untraced = call_all()
        assert [name for name, status in untraced if status == "0"] == []
        with record("-p", target.pid) as recording:
            assert call_all() == untraced
        assert call_all() == untraced

    report = recording.report
    assert report["quality"]["events"] >= 2 * len(calls)
    assert [
        field for field, value in report["summary"].items() if type(value) is int and value
    ] == []
    for field in ("total_segment_allocations", "total_enqueue_begins", "total_host_syncs"):
        assert recording.coverage(field) == "exact", field
    assert max(row["largest_bytes"] for row in report["failed_allocations"]) == 123_456_789_012
