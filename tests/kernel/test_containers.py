# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Targets in containers, tensortap in one, libraries that change on disk, and seccomp."""

import shutil
import signal
from pathlib import Path

import pytest

from containers import (
    CONTAINER,
    OWN_PIDS,
    Contained,
    confine,
    on_overlay,
    record_within,
    run_within,
)
from harness import record, run
from support import (
    EXAMPLE_PACK,
    Driver,
    assert_exact,
    by_pid,
    expected,
    statuses,
    trace,
)


def delete(library, _):
    library.unlink()


def replace(library, other):
    Path(shutil.copy(other, library.with_name("new"))).rename(library)


def copy_up(library, _=None):
    library.chmod(0o700)


@pytest.mark.quick
@pytest.mark.parametrize("options", [[], ["--map-root-user"]], ids=["root", "user namespace"])
def test_a_target_on_overlayfs_with_another_library_at_its_path(workloads, tmp_path, options):
    target, library = on_overlay(workloads, tmp_path, *options)
    with target:
        assert target.path(library).read_bytes() != library.read_bytes()
        checksum = target.work("step", 25)
        with trace(target) as recording:
            assert target.work("step", 25) == checksum
            target.ask("thread work step 5")
    assert_exact(recording, expected(30, 30))
    assert recording.op_counts == {"step": 30}
    assert list(by_pid(recording)) == [target.pid]


@pytest.mark.quick
def test_tensortap_in_the_targets_container(workloads, tmp_path):
    target, _ = on_overlay(workloads, tmp_path)
    with target, record_within(target.entrance, "-p", 1) as recording:
        target.work("step", 25)
        block = target.alloc(8)
        target.free(block)
        target.free(block)
    assert_exact(recording, expected(26, 27, double_frees=1))
    assert list(by_pid(recording)) == [1]
    assert recording.report["double_frees"][0]["freed_again"]["tid"] == 1


def test_tensortap_as_a_containers_first_process_launches_a_command(workloads):
    with record_within(CONTAINER, "--", workloads.driver()) as recording:
        pid = int(recording.ask("call getpid"))
        recording.ask("work step 25")
        recording.send("exit 0")
        recording.wait()
    assert_exact(recording, expected(25, 25))
    assert list(by_pid(recording)) == [pid]


def test_a_sibling_containers_first_process_is_not_taken_for_ours(workloads):
    command = [*CONTAINER, workloads.driver()]
    with (
        Contained(command) as target,
        Contained(command) as sibling,
        record_within(target.entrance, "-p", 1) as recording,
    ):
        target.work("step", 5)
        for line in ("work other 7", "fork", "work other 7", "exit 0"):
            sibling.ask(line)
    assert_exact(recording, expected(5, 5))
    assert not recording.report["blind_intervals"]


def test_a_target_outside_tensortaps_container_is_explained(driver):
    result = run_within(CONTAINER, "record", "-p", driver.pid)
    assert result.status == 1
    assert "pid namespace" in result.stderr and "--pid=host" in result.stderr


@pytest.mark.parametrize("command", ["record", "probes"])
@pytest.mark.parametrize("proc", ["outer", "inner", "none"])
def test_a_proc_that_is_not_ours_is_refused(workloads, command, proc):
    with Contained([*CONTAINER, workloads.driver()]) as target:
        hide = 'mount -t tmpfs none /proc && exec "$@"'
        prefix = {
            "outer": OWN_PIDS,
            "inner": ["nsenter", "--target", target.pid, "--mount"],
            "none": ["unshare", "--mount", "sh", "-c", hide, "sh"],
        }[proc]
        result = run_within(prefix, command, "-p", target.pid)
    cause = "is not mounted" if proc == "none" else "belongs to another pid namespace"
    assert f"/proc {cause}" in result.stderr
    assert result.status != 0 and result.stdout == ""


@pytest.mark.parametrize("change", [delete, replace])
def test_a_library_that_is_gone_from_its_path(workloads, tmp_path, change):
    folder = tmp_path / "my libraries (deleted)"
    folder.mkdir()
    library = Path(shutil.copy(workloads.library(), folder))
    with Driver(workloads.driver(), env={"LD_LIBRARY_PATH": folder}) as target:
        change(library, workloads.library("gcc-O0"))
        assert f"{library} (deleted)" in Path(f"/proc/{target.pid}/maps").read_text()
        with trace(target) as recording:
            target.work("step", 25)
        assert str(library) in run("probes", "--pack", EXAMPLE_PACK, "-p", target.pid).stdout
    assert_exact(recording, expected(25, 25))


@pytest.mark.parametrize("change", [delete, replace])
def test_a_library_that_is_gone_from_an_overlay(workloads, tmp_path, change):
    target, library = on_overlay(workloads, tmp_path)
    with target:
        change(target.path(library), workloads.library("gcc-O0"))
        with trace(target) as recording:
            target.work("step", 25)
    assert_exact(recording, expected(25, 25))


@pytest.mark.quick
@pytest.mark.parametrize("rewritten", [False, True])
def test_a_library_that_was_copied_up_is_named(workloads, tmp_path, rewritten):
    target, library = on_overlay(workloads, tmp_path)
    with target:
        checksum = target.work("step", 25)
        copy_up(target.path(library))
        if rewritten:
            shutil.copyfile(workloads.library("gcc-O0"), target.path(library))
        with trace(target) as recording:
            assert target.work("step", 25) == checksum
    assert "libmyrt.so cannot be probed: overlayfs has copied it up" in recording.stderr
    assert "exact" not in statuses(recording)
    assert "copied it up" in recording.report["coverage"]["total_allocations"]["reason"]


@pytest.mark.parametrize("change", [delete, replace, copy_up])
def test_a_library_that_changes_during_the_capture(workloads, tmp_path, change):
    target, library = on_overlay(workloads, tmp_path)
    with target, trace(target) as recording:
        target.work("step", 5)
        change(target.path(library), workloads.library("gcc-O0"))
        target.work("step", 20)
    assert_exact(recording, expected(25, 25))


def test_breakpoints_inherited_by_a_child_do_not_hide_a_copy_up(workloads, tmp_path):
    target, library = on_overlay(workloads, tmp_path)
    with target, trace(target) as recording:
        copy_up(target.path(library))
        target.ask("fork")
        recording.await_output(lambda: "copied it up" in recording.stderr, "the warning")
        target.work("step", 5)
    assert statuses(recording) == ["partial"] * 3


def assert_filter_kills(driver):
    driver.send("call getppid")
    assert driver.wait() == -signal.SIGSYS


@pytest.mark.quick
def test_a_target_under_an_allow_list_that_kills(driver):
    checksum = driver.work("step", 25)
    confine(driver)
    with trace(driver) as recording:
        assert driver.work("step", 25) == checksum
    assert driver.work("step", 25) == checksum
    assert_exact(recording, expected(25, 25))
    assert_filter_kills(driver)


@pytest.mark.quick
def test_jumps_are_followed_under_an_allow_list_that_kills(driver, workloads):
    driver.ask(f"dlopen {workloads.dispatcher()}")
    confine(driver)
    cells = int(driver.ask("cells"))
    with record("-p", driver.pid) as recording:
        for _ in range(5):
            assert driver.call("hipMalloc", cells, 64) == 0
            assert driver.call("hipFree", driver.ask("cell 0")) == 0
    assert_filter_kills(driver)
    assert_exact(recording, expected(5, 5), "segment")
