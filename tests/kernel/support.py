# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""What the kernel tests share: the driver's protocol, pieces of packs, and views of a report."""

import contextlib
import json
import os
import struct
from collections import Counter
from dataclasses import dataclass

from harness import PAIRING_FIELDS, TIERS, Target, eventually, record
from idle import is_idle
from workloads import SOURCES

EXAMPLE_PACK = SOURCES / "example.json"
TOO_LARGE = 1 << 41


@dataclass
class Span:
    """The driver's clock on both sides of an op's entry, and of its exit."""

    before: int
    entered: int
    leaving: int = 0
    after: int = 0

    @property
    def shortest(self):
        return self.leaving - self.entered

    @property
    def longest(self):
        return self.after - self.before


class Driver(Target):
    """A running myrt/driver.cpp, which has finished loading."""

    def __init__(self, program, **options):
        super().__init__([program], **options)
        try:
            assert self.call("getpid") == self.pid
        except BaseException:
            self.close()
            raise

    def call(self, function, *numbers):
        answer = self.ask(" ".join(map(str, ["call", function, *numbers])))
        return int(answer) if answer.isdigit() else answer

    def alloc(self, size, kind="tensor"):
        return self.call(f"rt_{kind}_alloc", size)

    def free(self, address, kind="tensor"):
        self.call(f"rt_{kind}_free", address)

    def work(self, name, rounds):
        """Makes `rounds` ops, allocations and frees, and returns a checksum."""
        return int(self.ask(f"work {name} {rounds}"))

    def pause(self, microseconds):
        """Gives an op a length."""
        self.call("usleep", microseconds)

    @contextlib.contextmanager
    def op(self, name):
        span = Span(*map(int, self.ask(f"op {name}").split()))
        yield span
        span.leaving, span.after = map(int, self.ask("end").split())


def trace(target, pack=EXAMPLE_PACK, *arguments, **options):
    return record("--pack", pack, "-p", target.pid, *arguments, **options)


def await_idle(tensortap):
    """Waits until tensortap has dealt with all that has happened so far.

    Breakpoints go in a moment before they count, and it sleeps only after that.
    """
    eventually(lambda: is_idle(tensortap.pid), "tensortap has caught up")


def write_pack(path, *probes, **keys):
    """Writes a pack for the driver's runtime, unless `keys` name another, and returns its path."""
    contents = {"name": "myruntime", "modules": ["libmyrt.so*"], "probes": probes}
    path.write_text(json.dumps(contents | keys, indent=2))
    return path


def alloc_probe(symbol, tier="request", **keys):
    return {"symbol": symbol, "event": "alloc", "tier": tier, "size": "arg0", "id": "ret"} | keys


def free_probe(symbol, tier="request", **keys):
    return {"symbol": symbol, "event": "free", "tier": tier, "id": "arg0"} | keys


def probe_pair(kind, tier="request"):
    return [alloc_probe(f"rt_{kind}_alloc", tier), free_probe(f"rt_{kind}_free", tier)]


NAMED_OPS = {"symbol": "rt_run_op", "event": "op", "name": "str(arg0)"}
SYMBOL_OPS = {"symbol": "rt_op_*", "event": "op", "name": "$1"}
BOTH_TIERS = [*probe_pair("tensor"), *probe_pair("segment", "segment"), NAMED_OPS]


def figures(summary, tier="request"):
    """Every number of one tier, to be compared with expected()."""
    allocations, frees, pairing, _ = TIERS[tier]
    return {"allocations": summary[allocations], "frees": summary[frees]} | summary[pairing]


def expected(allocations, frees, **pairing):
    """The figures of a tier. Those not named are zero."""
    zeros = dict.fromkeys(PAIRING_FIELDS, 0)
    return {"allocations": allocations, "frees": frees} | zeros | pairing


def statuses(recording, tier="request"):
    """The coverage of one tier's allocations, frees and pairing."""
    return [recording.coverage(field) for field in TIERS[tier][:3]]


def assert_exact(recording, wanted, tier="request"):
    assert figures(recording.summary, tier) == wanted
    assert statuses(recording, tier) == ["exact"] * 3, [
        recording.report["coverage"][field]["reason"] for field in TIERS[tier][:3]
    ]
    assert recording.report["quality"]["lost_events"] == 0


def live_by_op(recording, tier="request"):
    """{op: (blocks, bytes)}, with None for blocks made outside any op."""
    blocks, sizes = Counter(), Counter()
    for entry in recording.report["live"]:
        if entry["tier"] == tier:
            blocks[entry.get("op") or None] += entry["allocs"]
            sizes[entry.get("op") or None] += entry["bytes"]
    return {op: (blocks[op], sizes[op]) for op in blocks}


def by_pid(recording):
    return {process["pid"]: process for process in recording.report["processes"]}


def window_ns(recording):
    (capture,) = recording.report["captures"]
    return capture["end_ns"] - capture["start_ns"]


def write_with_endless_sections(library, copy):
    """The loader ignores sections. The copy claims more than the parser has memory for."""
    sections, contents = 1 << 24, bytearray(library.read_bytes())
    (table,) = struct.unpack_from("<Q", contents, 0x28)
    struct.pack_into("<H", contents, 0x3C, 0)
    struct.pack_into("<Q", contents, table + 0x20, sections)
    copy.write_bytes(contents)
    os.truncate(copy, table + 64 * sections)


def op_time(path):
    """Of all ops in a saved report, in nanoseconds."""
    return json.loads(path.read_text())["summary"]["total_op_self_ns"]
