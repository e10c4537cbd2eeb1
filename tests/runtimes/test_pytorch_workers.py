# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""A late `import torch`, and workers of torch.multiprocessing, whose work is known."""

from pathlib import Path

from harness import record, require_root
from runtimes import start_torch


def test_a_late_import_then_forked_and_spawned_workers():
    require_root()
    with start_torch(Path(__file__).with_name("pytorch_workers.py")) as parent:
        parent.expect("ready")
        with record("-p", parent.pid) as importing:
            parent.ask(f"import {importing.pid}")
            parent.ask("work 5")
        with record("-p", parent.pid) as workers:
            forked = int(parent.ask(f"fork {workers.pid} 11"))
            spawned = int(parent.ask(f"spawn {workers.pid} 23"))

    assert "no known runtime" in importing.stderr
    assert importing.op("aten::mm")["count"] == 5
    assert importing.coverage("total_op_self_ns") == "partial"
    assert any("libtorch_cpu.so" in row["reason"] for row in importing.report["blind_intervals"])

    processes = {entry["pid"]: entry for entry in workers.report["processes"] if entry["packs"]}
    assert processes.keys() == {parent.pid, forked, spawned}
    assert processes[parent.pid]["summary"]["total_allocations"] == 0
    # Each round makes two tensors. The spawned one's import may make some of its own.
    assert processes[forked]["summary"]["total_allocations"] == 2 * 11
    assert processes[forked]["summary"]["total_frees"] == 2 * 11
    assert processes[spawned]["summary"]["total_frees"] >= 2 * 23
    assert workers.op("aten::mm")["count"] == 11 + 23
    for field in ("total_allocations", "total_frees", "total_op_self_ns"):
        assert workers.summary[field] == sum(
            entry["summary"][field] for entry in processes.values()
        )
    assert workers.summary["request_pairing"]["double_frees"] == 0
    blind = [row["reason"] for row in workers.report["blind_intervals"] if row["pid"] == spawned]
    # NVTX has a helper pack, and those are not linked ahead.
    blind = [reason for reason in blind if "for labels" not in reason]
    assert not any("libtorch" in reason or "libc10" in reason for reason in blind), blind
