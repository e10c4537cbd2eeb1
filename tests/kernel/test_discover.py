# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""serve --discover. It traces all that it can see, so it only ever runs in a pid namespace."""

import contextlib
import os
import re
import shutil
import signal
from pathlib import Path

import pytest

from containers import CONTAINER
from harness import NOBODY, ROOT, TENSORTAP, Target, eventually, require_root
from metrics import Page, Server, get
from procfs import only_child, patched_files
from support import EXAMPLE_PACK, Driver, probe_pair

MAX_PROCESSES = 128
MAX_IDLE_SITES = 1 << 18
WIDE_OPS = {"symbol": "wide_*", "modules": "libwide.so", "event": "op"}
WIDE_SITES = 4000


class Member(Driver):
    """`pid` is as the namespace sees it."""

    def __init__(self, command):
        Target.__init__(self, command)
        entrance, self.pid = self.pid, self.call("getpid")
        self.outer_pid = only_child(entrance)

    def leave(self):
        self.send("exit 0")
        self.wait()


class Host:
    """A pid namespace with a /proc of its own, which takes all with it as it goes."""

    def __init__(self, stack):
        self.stack = stack
        self.shell = stack.enter_context(Target([*CONTAINER, "bash"]))
        assert self.shell.ask("echo $$") == "1"
        self.entrance = ["nsenter", "--target", only_child(self.shell.pid), "--pid", "--mount"]

    def start(self, *command):
        return self.stack.enter_context(Member([*self.entrance, *command]))

    def serve(self, *arguments, pack=EXAMPLE_PACK, budget="none", prefix=(), **options):
        words = ["--discover", "--pack", pack, "--max-overhead", budget, *arguments]
        server = Server(*words, prefix=[*self.entrance, *prefix], **options)
        self.stack.enter_context(server)
        server.pid = only_child(server.pid)
        return server


@pytest.fixture
def host():
    require_root()
    with contextlib.ExitStack() as stack:
        yield Host(stack)


def await_pids(server, *targets):
    wanted = {target.pid for target in targets}
    return server.scrape_until(lambda page: page.pids == wanted, f"just {wanted} are listed")


def start_as_nobody(host, workloads, folder):
    """A driver whose runtime only its own user may read."""
    program, library = (
        shutil.copy(file, folder) for file in (workloads.bare_driver(), workloads.library())
    )
    os.chown(library, NOBODY, NOBODY)
    os.chmod(library, 0o500)
    target = host.start("setpriv", f"--reuid={NOBODY}", program)
    assert target.ask(f"dlopen {library}") == "ok"
    return target


def stop(server):
    os.kill(server.pid, signal.SIGTERM)
    assert server.wait() == 0, server.stderr


@pytest.mark.prometheus
@pytest.mark.parametrize("env", [{}, {"TENSORTAP_NO_PERF": 1}], ids=["perf", "no-perf"])
def test_processes_are_found_as_they_come_and_go(host, workloads, env):
    early, bare = host.start(workloads.driver()), host.start(workloads.bare_driver())
    server = host.serve(env=env)
    await_pids(server, early)
    assert not patched_files(bare.outer_pid)

    newcomer = host.start(workloads.driver())
    assert bare.ask(f"dlopen {workloads.library()}") == "ok"
    await_pids(server, early, bare, newcomer)
    for rounds, target in enumerate([early, bare, newcomer], 1):
        target.work("step", rounds)
    page = server.scrape()
    page.lint()
    counts = {str(early.pid): 1, str(bare.pid): 2, str(newcomer.pid): 3}
    assert page.by("pid", "op_calls_total") == page.by("pid", "frees_total") == counts
    times = page.by("pid", "traced_seconds_total")
    assert times[str(early.pid)] > times[str(newcomer.pid)]
    assert {labels["status"] for labels, _ in page.select("coverage_info")} == {"exact"}

    for target in (early, bare, newcomer):
        target.leave()
    await_pids(server)
    last = host.start(workloads.driver())
    await_pids(server, last)
    stop(server)
    assert not patched_files(last.outer_pid)


def test_finding_a_busy_process_proves_no_double_free(host, workloads, pack):
    server = host.serve(pack=pack(*probe_pair("scratch")))
    busy = host.start(workloads.driver())
    busy.ask("churn-start")
    page = server.scrape_until(lambda page: any(page.by("pid", "frees_total").values()), "it frees")
    assert page.value("double_frees_total") == 0


@pytest.mark.quick
def test_a_runtime_inside_a_program_is_found_and_no_other_program(host, workloads, pack):
    probe = {"symbol": "rt_tensor_alloc", "event": "alloc", "tier": "request", "size": "arg0"}
    host.start(workloads.bare_driver())
    inside = host.start(workloads.static_driver())
    server = host.serve(pack=pack(probe | {"id": "ret"}, modules=["$exe"]))
    await_pids(server, inside)
    inside.alloc(8)
    assert server.scrape().value("allocations_total") == 1


def test_no_tensortap_is_traced_though_it_has_the_runtime(host, workloads, pack):
    of_libbpf = pack({"symbol": "libbpf_strerror", "event": "step"}, modules=["libbpf.so*"])
    first, second = host.serve(pack=of_libbpf), host.serve(pack=of_libbpf)
    control = host.start(workloads.bare_driver())
    assert control.ask("dlopen libbpf.so.1") == "ok"
    await_pids(first, control)
    await_pids(second, control)


def test_one_that_cannot_be_traced_does_not_end_the_rest(host, workloads, open_folder):
    """Without CAP_SYS_PTRACE, root cannot open the files of another user's process."""
    limited = ["setpriv", "--bounding-set=-sys_ptrace"]
    server = host.serve(prefix=limited)
    closed = start_as_nobody(host, workloads, open_folder)
    server.await_stderr("tensortap: warning")
    sound = host.start(*limited, workloads.driver())
    server.scrape_until(lambda page: sound.pid in page.pids, "the sound one is found")
    sound.work("step", 4)
    closed.work("step", 5)
    page = server.scrape()
    assert page.by("pid", "allocations_total") == {str(sound.pid): 4}
    assert not page.select("coverage_info", pid=closed.pid)
    stop(server)


def test_the_container_is_told_by_the_cgroup(host, workloads, cgroup):
    identity = "0123456789abcdef" * 4
    folder = cgroup / f"cri-containerd-{identity}.scope"
    folder.mkdir()
    member = host.start(workloads.driver())
    try:
        (folder / "cgroup.procs").write_text(str(member.outer_pid))
        page = await_pids(host.serve(), member)
    finally:
        member.leave()
        folder.rmdir()
    assert set(page.by("container_id", "allocations_total")) == {identity}


def test_a_crowd_is_capped_and_leaves_nothing_behind(host, workloads):
    def descriptors():
        """Less the copy of the vDSO, which stays once a sample has fallen there."""
        names = []
        for link in Path(f"/proc/{server.pid}/fd").iterdir():
            with contextlib.suppress(FileNotFoundError):
                names.append(os.readlink(link))
        return sorted(name for name in names if "vdso" not in name)

    def has(listed, unlisted):
        return lambda page: (len(page.pids), page.value("unlisted_processes")) == (listed, unlisted)

    server = host.serve()
    before = descriptors()
    idle = f"{workloads.driver()} 'call pause' >/dev/null &"
    host.shell.ask(f"for _ in $(seq {MAX_PROCESSES + 2}); do {idle} done; echo")
    members = server.scrape_until(has(MAX_PROCESSES, 2), "all are found").pids
    host.shell.ask(f"kill {min(members)}; echo")
    page = server.scrape_until(has(MAX_PROCESSES, 1), "one has moved up")
    assert members - page.pids == {min(members)}

    host.shell.ask("kill $(jobs -p); echo")
    server.scrape_until(has(0, 0), "all are gone")
    try:
        eventually(lambda: len(descriptors()) <= len(before), "their descriptors are closed")
    finally:
        print("before:", before, "after:", descriptors())


def test_a_newcomer_is_spared_more_ops_than_the_budget_pays_for(host, workloads, pack):
    newcomer = host.start("env", f"LD_PRELOAD={workloads.wide()}", workloads.driver())
    server = host.serve(pack=pack(*probe_pair("tensor"), WIDE_OPS), budget="0.1%")
    await_pids(server, newcomer)
    newcomer.alloc(8)
    page = server.scrape()
    assert not [file for file in patched_files(newcomer.outer_pid) if "libwide" in str(file)]
    assert page.value("live_bytes") == 8
    assert server.scrape().value("ops_seen_seconds_total") == page.value("ops_seen_seconds_total")


def test_it_starts_afresh_once_many_plans_lie_unused(host, workloads, pack, tmp_path):
    def counts():
        # A scrape is turned away if it has to wait too long for so much planning.
        status, text = get(server.address, "/metrics")
        found = Page(text if status == 200 else "").by("pid", "allocations_total")
        return {int(pid): count for pid, count in found.items()}

    copies = []
    for number in range(MAX_IDLE_SITES // WIDE_SITES + 2):
        (tmp_path / str(number)).mkdir()
        copies.append(shutil.copy(workloads.wide(), tmp_path / str(number)))
    stayer = host.start(workloads.driver())
    leaver = host.start("env", f"LD_PRELOAD={' '.join(copies)}", workloads.driver())
    server = host.serve(pack=pack(*probe_pair("tensor"), WIDE_OPS), budget="0.1%")
    eventually(lambda: counts() == {stayer.pid: 0, leaver.pid: 0}, "all is planned")
    stayer.work("step", 5)
    assert counts() == counts() == {stayer.pid: 5, leaver.pid: 0}

    leaver.leave()
    eventually(lambda: counts() == {stayer.pid: 0}, "the counters are reset")
    stayer.work("step", 2)
    assert counts() == {stayer.pid: 2}
    stop(server)
    assert server.stderr.count("afresh") == 1
    assert not patched_files(stayer.outer_pid)


def test_the_capabilities_of_the_systemd_unit_are_enough(host, workloads, open_folder, pack):
    unit = (ROOT / "deploy/tensortap.service").read_text()
    kept = "".join(f",+{name.lower()}" for name in re.findall(r"CAP_(\w+)", unit))
    target = start_as_nobody(host, workloads, open_folder)
    # A sample can tell this op, but only by unwinding through a file that root does not own.
    ops = pack({"symbol": "rt_run_*", "event": "op", "name": "$1"})
    limited = ["setpriv", "--no-new-privs", f"--bounding-set=-all{kept}"]
    server = host.serve(pack=ops, budget="1%", prefix=limited)
    await_pids(server, target)
    target.work("step", 3)
    assert server.scrape().value("op_calls_total") == 3
    with target.op("asleep"):
        page = server.scrape_until(
            lambda page: page.by("op", "sampled_op_seconds_total").get("op"), "the op is sampled"
        )
    assert page.value("thread_seconds_total", state="running") > 0
    stop(server)
    assert "warning" not in server.stderr


def test_it_takes_no_other_target(host):
    assert "chooses the targets" in host.shell.ask(f"{TENSORTAP} serve --discover -p 1 2>&1")
