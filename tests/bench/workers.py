# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""How long `record -d 1s` takes on a PyTorch server with 32 forked workers."""

import time

from harness import Target
from method import FEW_PAIRS, RATIO, interleave, publish, ratios, require, unit
from runtimes import runtime, torch_environment
from tracers import quiet_record

WORKERS = 32
SECONDS = unit("s", digits=1)
SERVER = f"""
import os, select, sys, torch
square = torch.ones(64, 64)
for _ in range({WORKERS}):
    if not os.fork():
        while not select.select([sys.stdin], [], [], 0.1)[0]:
            torch.mm(square, square)
        os._exit(0)
print("ready", flush=True)
sys.stdin.read()
"""


def main():
    command = [runtime("torch-current") / "bin/python", "-c", SERVER]
    with Target(command, env=torch_environment("torch-current")) as server:
        server.expect("ready")

        def whole_run(*options, busy=WORKERS, without=""):
            start = time.monotonic()
            arguments = ["-d", "1s", "-p", server.pid, *options]
            with quiet_record(*arguments, env={"TENSORTAP_WITHOUT": without}) as recording:
                recording.wait()
            summaries = [process["summary"] for process in recording.report["processes"]]
            require("workers", sum(each["total_op_self_ns"] > 0 for each in summaries), busy)
            return time.monotonic() - start

        alone, whole, tracefs, memory = interleave(
            lambda: whole_run("--no-children", busy=0),
            whole_run,
            lambda: whole_run(without="uprobe_multi"),
            lambda: whole_run("--ops", "none", busy=0),
            rounds=max(FEW_PAIRS // 4, 1),
        )
    publish("record -d 1s on 33 PyTorch processes", whole, SECONDS, at_most=4)
    publish("The same, over one process", ratios(whole, alone), RATIO)
    publish("The same without uprobe_multi", tracefs, SECONDS, at_most=4)
    publish("The same with --ops none", memory, SECONDS)


if __name__ == "__main__":
    main()
