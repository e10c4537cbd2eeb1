# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Targets by name, in a pid namespace of the test's own, and by cgroup, in one that it makes."""

import json
import os
import shlex
import shutil
import sys

import pytest

from cgroups import move
from harness import TENSORTAP, Target, eventually, record, require_root, run
from procfs import patched_files
from support import EXAMPLE_PACK, Driver, assert_exact, by_pid, expected, figures, statuses

LONG = "a-name-of-more-than-fifteen-characters"
IDLE = "import os, time; print(os.getpid(), flush=True); time.sleep(600)\n"


@pytest.fixture
def shell(tmp_path):
    """A shell that is the first process of a pid namespace, and takes all with it as it goes."""
    require_root()
    with Target(["unshare", "--pid", "--kill-child", "--mount-proc", "bash"], cwd=tmp_path) as bash:
        yield bash


def named(shell, *names):
    """The pids that tensortap finds, run from a shell that has the names among its arguments."""
    options = " ".join(f"-n {name}" for name in names)
    command = f"sh -c '\"$@\"; exit' {names[0]} {TENSORTAP} record {options} -d 1ms --json -"
    report = json.loads(shell.ask(f"{command} | tr -d '\\n'; echo"))
    return {process["pid"] for process in report["processes"]}


@pytest.mark.quick
def test_each_kind_of_name_is_found_and_no_mere_argument(shell, tmp_path):
    python, idle = os.path.realpath(sys.executable), shlex.quote(IDLE)
    for name in (LONG, f"{LONG}-not"):
        (tmp_path / name).write_text(f"#!{python}\n{IDLE}")
        (tmp_path / name).chmod(0o755)
    (tmp_path / "served.py").write_text(IDLE)
    (tmp_path / "bin").mkdir()
    shutil.copy(shutil.which("bash"), tmp_path / "bin" / LONG)
    rename = shlex.quote(f"open('/proc/self/comm', 'w').write('renamed'); {IDLE}")
    wanted = [
        f"./{LONG}",
        f"{python} -uX utf8 {tmp_path}/{LONG}",
        f"{python} -m served",
        f"{python} -c {rename}",
        f"(exec -a {LONG} bash -c 'echo $$; read -u 3' 3<>fifo)",
        f"(exec -a other bin/{LONG} -c 'echo $$; read -u 3' 3<>fifo)",
    ]
    others = [f"./{LONG}-not {LONG}", f"{python} -c {idle} {LONG}", f"{python} served.py {LONG}"]
    os.mkfifo(tmp_path / "fifo")
    pids = [int(shell.ask(f"{command} &")) for command in wanted + others]
    assert named(shell, LONG, "served", "renamed") == set(pids[: len(wanted)])


@pytest.mark.parametrize("name", ["nothing-of-the-kind", TENSORTAP.name])
def test_a_name_that_nothing_else_has_is_an_error(shell, name):
    command = f"sh -c '{TENSORTAP} record -n $0; echo $?' {name} 2>&1"
    assert f"no process is named '{name}'" in shell.ask(command)
    shell.expect("1")


@pytest.mark.parametrize("form", ["{whole}", "{short}", "/{short}"])
def test_a_cgroup_is_traced_with_those_below_it(cgroup, workloads, form):
    path = form.format(whole=cgroup, short=cgroup.relative_to(cgroup.parent.parent))
    with (
        Driver(workloads.driver()) as member,
        Driver(workloads.driver()) as below,
        Driver(workloads.driver()) as above,
    ):
        move(member, cgroup)
        move(below, cgroup / "inner")
        with record("--pack", EXAMPLE_PACK, "--cgroup", path) as recording:
            move(above, cgroup.parent)
            for rounds, target in enumerate([member, below, above], 1):
                target.work("step", rounds)
    assert_exact(recording, expected(3, 3))
    assert set(by_pid(recording)) == {member.pid, below.pid}


@pytest.mark.quick
def test_a_process_that_joins_is_picked_up_and_the_cgroups_removal_ends_it(cgroup, workloads):
    with record("--pack", EXAMPLE_PACK, "--cgroup", cgroup) as recording:
        with Driver(workloads.driver()) as joiner:
            move(joiner, cgroup / "inner")
            # The linker is probed after the runtime.
            eventually(lambda: "ld-linux-x86-64.so.2" in patched_files(joiner.pid), "it is probed")
            joiner.work("step", 7)
        (cgroup / "inner").rmdir()
        cgroup.rmdir()
        recording.wait()
    assert by_pid(recording)[joiner.pid]["packs"] == ["myruntime"]
    assert statuses(recording) == ["partial"] * 3
    assert any("joined" in row["reason"] for row in recording.report["blind_intervals"])


BORN_INSIDE = """
import ctypes, os, sys
INTO_CGROUP, SIGCHLD, CLONE3 = 1 << 33, 17, 435
folder = os.open(sys.argv[1], os.O_RDONLY)
arguments = (ctypes.c_uint64 * 11)(INTO_CGROUP, 0, 0, 0, SIGCHLD, 0, 0, 0, 0, 0, folder)
pid = ctypes.PyDLL(None).syscall(CLONE3, arguments, ctypes.c_size_t(ctypes.sizeof(arguments)))
if pid:
    print(os.waitpid(pid, 0)[0])
"""


def test_a_short_life_inside_the_cgroup_is_reported(cgroup, driver):
    move(driver, cgroup)
    with (
        record("--pack", EXAMPLE_PACK, "--cgroup", cgroup) as recording,
        Target([sys.executable, "-c", BORN_INSIDE, cgroup]) as outsider,
    ):
        driver.work("step", 2)
        child = int(outsider.read())
    assert figures(recording.summary) == expected(2, 2)
    assert [row["pid"] for row in recording.report["blind_intervals"]] == [child]


def test_a_folder_that_is_no_cgroup_is_an_error(tmp_path):
    require_root()
    result = run("record", "--cgroup", tmp_path)
    assert result.status == 1
    assert f"no such cgroup: {tmp_path}" in result.stderr
