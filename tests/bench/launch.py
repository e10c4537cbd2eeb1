# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""A cuLaunchKernel of the real libcuda 595 that succeeds, against bpftrace timing the same."""

import shutil

from harness import AS_NOBODY, Target
from method import MICROSECONDS, PAIRS, RATIO, interleave, publish, ratios, require, under
from runtimes import runtime
from tracers import Floor, Session, bpftrace, build, scratch

WARMING, LAUNCHES = 200, 10_000
# Its entry and its exit.
RECORDS_A_LAUNCH = 2
SAME_JOB = """
uprobe:DRIVER:cuLaunchKernel { @start[tid] = nsecs; }
uretprobe:DRIVER:cuLaunchKernel /@start[tid]/ {
    @launches = hist(nsecs - @start[tid]);
    delete(@start[tid]);
}
"""
# As root, the driver would create device nodes.


def main():
    # A copy, so that bpftrace can reach no other process.
    driver = shutil.copy(runtime("libcuda-595") / "cuda-compat/libcuda.so.1", scratch())
    script, launches = SAME_JOB.replace("DRIVER", str(driver)), WARMING + LAUNCHES
    with Target([build("launch"), driver], cwd="/", **AS_NOBODY) as target:

        def sample():
            target.ask(WARMING)
            return float(target.ask(LAUNCHES))

        target.expect("ready")
        with Session(target) as session:
            floor, traced, peer = interleave(
                under(Floor(target, session).capture, sample),
                under(session.capture, sample),
                under(lambda: bpftrace(target, script, {"@launches": launches}), sample),
            )
            report = session.report()
    require("launches", report["summary"]["total_enqueue_begins"], PAIRS * launches)
    # Each capture has a few records of its own.
    require("records a launch", report["quality"]["events"] // (PAIRS * launches), RECORDS_A_LAUNCH)
    for name, samples in {"the floor": floor, "tensortap": traced, "bpftrace": peer}.items():
        publish(f"libcuda 595: a launch under {name}", samples, MICROSECONDS)
    publish("libcuda 595: over bpftrace", ratios(traced, peer), RATIO, at_most=0.5)


if __name__ == "__main__":
    main()
