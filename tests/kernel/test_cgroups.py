# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Real CPU quotas and memory limits. One guest has them in version 2, and one in version 1."""

import os
import signal

import pytest

from cgroups import counters, move
from containers import record_within
from harness import attempts, eventually
from support import EXAMPLE_PACK, Driver, by_pid, trace
from test_recorder import fired, last_events

pytestmark = pytest.mark.guest

MIB = 1 << 20


@pytest.mark.parametrize(
    ("options", "kind"),
    [([], "throttled"), (["--sample-rate", "none"], "stalls")],
    ids=["sampled", "unsampled"],
)
def test_a_cpu_quota_is_named_as_the_cause_of_a_gap(hierarchy, driver, options, kind):
    plenty, folder = 1_000_000, hierarchy.make()
    block = driver.call("malloc", 4 * MIB)
    # The kernel sums the throttled time of all CPUs.
    os.sched_setaffinity(driver.pid, [0])
    hierarchy.set_quota(folder, plenty)
    move(driver, folder)
    eventually(lambda: counters(folder / "cpu.stat")["nr_periods"], "the quota is at work")
    with trace(driver, EXAMPLE_PACK, *options) as recording:
        driver.work("before", 1)
        hierarchy.set_quota(folder, 10_000)
        for _ in attempts("it has been throttled for 2 s"):
            if hierarchy.throttled_ns(folder) >= 2e9:
                break
            driver.call("memset", block, 1, 4 * MIB)
        hierarchy.set_quota(folder, plenty)
        driver.work("after", 1)
    (stall,) = (row for row in recording.report["stalls"] if not row["edge"])
    assert (stall["tid"], stall["kind"], stall["cause"]) == (driver.pid, "gap", "throttling")
    throttled = hierarchy.throttled_ns(folder)
    assert throttled / 2 <= stall["cause_ns"] <= throttled
    (finding,) = recording.findings
    assert finding["kind"] == kind and finding["message"].startswith("cgroup throttling")


@pytest.mark.parametrize("trigger", ["oom", "exit"])
def test_the_oom_killer_fires_the_recorder(hierarchy, driver, trigger):
    limit = 16 * MIB
    folder = hierarchy.make(hierarchy.make(limit=limit) / "unlimited")
    move(driver, folder)
    with trace(driver, EXAMPLE_PACK, "--last", "1h", "--trigger", trigger) as recording:
        tensor = driver.alloc(8)
        driver.send(f"call memset {driver.call('malloc', 2 * limit)} 1 {2 * limit}")
        recording.wait()
    assert (driver.wait(), hierarchy.oom_kills(folder)) == (-signal.SIGKILL, 1)
    assert fired(recording) == (trigger, driver.pid)
    assert by_pid(recording)[driver.pid]["signal"] == signal.SIGKILL
    assert last_events(recording, driver) == [("alloc", tensor)]
    assert recording.report["ledger"][0]["limit_bytes"] == limit
    assert "cgroup limit" in recording.text


OWN_MOUNT = 'umount "$point" && mount -t $type -o $options none "$point"'
SUBTREE = 'mount --bind "$pod" "$elsewhere" && mount -t tmpfs none "$point"'
POD, TARGET, NEIGHBOUR = 400 * MIB, 500 * MIB, 300 * MIB


@pytest.mark.parametrize(
    ("home", "namespace", "mounts", "limit"),
    [
        pytest.param("neighbour", [], SUBTREE, POD, id="a subtree, and a covered mount"),
        pytest.param("target", ["--cgroup"], OWN_MOUNT, TARGET, id="the target's namespace"),
        pytest.param("neighbour", ["--cgroup"], "true", POD, id="a namespace, the host's mount"),
        pytest.param("neighbour", ["--cgroup"], OWN_MOUNT, POD, id="another namespace"),
    ],
)
def test_the_limit_from_a_container(hierarchy, driver, tmp_path, home, namespace, mounts, limit):
    name = "..a pod\\x2d1"
    top, *others = (hierarchy.make() for _ in range(4))
    for other in others:
        hierarchy.make(hierarchy.make(other / name) / "target", MIB)
    pod = hierarchy.make(top / name, POD)
    folders = {
        "target": hierarchy.make(pod / "target", TARGET),
        "neighbour": hierarchy.make(top / "neighbour", NEIGHBOUR),
    }
    move(driver, folders["target"])
    (tmp_path / name).mkdir()
    options = "cpu,cpuacct,memory" if hierarchy.legacy else "rw"
    prefix = [
        *("env", f"point={hierarchy.point}", f"type={hierarchy.type}", f"options={options}"),
        *(f"pod={pod}", f"elsewhere={tmp_path / name}"),
        *("sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', folders[home]),
        *("unshare", "--mount", *namespace, "--fork", "--kill-child"),
        *("sh", "-c", f'{mounts} && exec "$@"', "sh"),
    ]
    with record_within(prefix, "-p", driver.pid) as recording:
        driver.alloc(8)
    assert recording.report["ledger"][0]["limit_bytes"] == limit


def test_the_quota_that_binds_may_be_a_higher_one_above(hierarchy, driver, workloads):
    """A neighbour uses up the pod's quota, while the target stays far under its own."""
    pod = hierarchy.make()
    own, other = hierarchy.make(pod / "own"), hierarchy.make(pod / "other")
    hierarchy.set_quota(pod, 20_000)
    hierarchy.set_quota(own, 10_000)
    move(driver, own)
    with Driver(workloads.driver()) as neighbour:
        move(neighbour, other)
        neighbour.ask("busy-start")
        with trace(driver, EXAMPLE_PACK, "--sample-only") as recording:
            start = hierarchy.throttled_ns(pod)
            eventually(lambda: hierarchy.throttled_ns(pod) > start + 1e9, "the pod is throttled")
    (row,) = recording.report["cpus"]
    assert row["quota_cpus"] == pytest.approx(0.2)
    assert 0.5e9 <= row["throttled_ns"] <= hierarchy.throttled_ns(pod)
