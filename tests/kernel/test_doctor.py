# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""`doctor` on a sound machine, and on ones that were misconfigured in one known way."""

import re
import resource
import shutil
from pathlib import Path

import pytest

from containers import OWN_PIDS, confine, on_overlay, run_within
from harness import require_root, run
from procfs import patched_files
from support import EXAMPLE_PACK, Driver, alloc_probe, probe_pair, write_with_endless_sections

CHECK = re.compile(r"^  (ok|\?|warn|FAIL) +(\S.{11}) (.*(?:\n {21}.*)*)", re.MULTILINE)


def checks(text):
    """{subject: "MARK finding fix: ..."}, on one line each."""
    assert all(len(line) <= 100 for line in text.splitlines())
    found = CHECK.findall(text)
    return {subject.strip(): " ".join([mark, *rest.split()]) for mark, subject, rest in found}


def assert_fails(result, subject, finding, fix):
    assert result.status == 1, result.stdout
    assert re.match(f"FAIL .*{finding}.* fix: .*{fix}", checks(result.stdout)[subject])
    assert "Tracing will not work" in result.stdout


def examine(target, pack=EXAMPLE_PACK, **options):
    require_root()
    return run("doctor", "--pack", pack, "-p", target.pid, **options)


@pytest.mark.quick
def test_a_sound_target_is_left_as_it_was(driver):
    checksum = driver.work("step", 5)
    confine(driver)
    result = examine(driver)
    found = checks(result.stdout)
    assert (result.status, result.stderr) == (0, ""), result.stdout
    for subject in ("privileges", "processes", "kernel", "BTF", "lockdown", "probes", "sampling"):
        assert found[subject].startswith("ok ")
    assert found["runtimes"] == "ok myruntime"
    assert found["seccomp"].startswith("ok on")
    assert "Tracing will work" in result.stdout
    assert not patched_files(driver.pid)
    assert driver.work("step", 5) == checksum


def test_a_container_before_and_after_a_copy_up(workloads, tmp_path):
    target, library = on_overlay(workloads, tmp_path, "--map-root-user")
    with target:
        before = examine(target)
        target.path(library).touch()
        after = examine(target)
    assert before.status == 0
    namespaces = checks(before.stdout)["namespaces"]
    assert namespaces == "ok its own: mount, pid, user; inside, it is pid 1"
    assert_fails(after, "probes", "libmyrt.so.*copied it up", "restart")


def test_a_target_with_no_runtime(workloads):
    with Driver(workloads.bare_driver()) as target:
        result = examine(target)
        refused = examine(target, env={"TENSORTAP_WITHOUT": "iterators"})
    found = checks(result.stdout)
    assert result.status == 0
    assert re.match("warn no known .* only be sampled fix: .*--pack", found["runtimes"])
    assert found["samples"] == "ok the time of 1 thread was read"
    assert_fails(refused, "samples", "BPF programs", "CONFIG_")


def test_refused_perf_events_are_a_warning_with_its_fix(driver):
    result = examine(driver, env={"TENSORTAP_WITHOUT": "perf_events"})
    found = checks(result.stdout)
    assert result.status == 0 and found["probes"].startswith("ok ")
    for subject in ("sampling", "samples"):
        assert re.match("warn .*perf_event_open.* fix: .*seccomp", found[subject])


def test_a_target_that_is_not_there():
    assert_fails(run("doctor", "-p", 1 << 30), "process", "no such process", "ps")


def test_a_missing_function_is_a_warning(driver, pack):
    result = examine(driver, pack(*probe_pair("tensor"), alloc_probe("rt_absent")))
    assert result.status == 0
    assert re.match("warn .*rt_absent", checks(result.stdout)["coverage"])


def test_one_file_that_cannot_be_probed_is_a_warning(driver, pack, workloads, tmp_path):
    damaged = tmp_path / "libdamaged.so"
    write_with_endless_sections(workloads.plugin(1), damaged)
    driver.ask(f"dlopen {damaged}")
    step = {"symbol": "*", "modules": damaged.name, "event": "op"}
    result = examine(driver, pack(*probe_pair("tensor"), step))
    assert result.status == 0, result.stdout
    assert re.match("warn libdamaged.so cannot be probed", checks(result.stdout)["probes"])


@pytest.mark.quick
def test_without_root_it_says_what_it_can(run_unprivileged, unprivileged, workloads, open_folder):
    program = shutil.copy(workloads.bare_driver(), open_folder)
    library = shutil.copy(workloads.dispatcher(), open_folder)
    with Driver(program, **unprivileged) as target:
        target.ask(f"dlopen {library}")
        status, text, _ = run_unprivileged("doctor", "-p", target.pid)
    found = checks(text)
    assert status == 1
    assert re.match("FAIL .* fix: .*sudo", found["privileges"])
    assert found["kernel"].startswith("? ") and found["probes"].startswith("? ")
    assert found["runtimes"] == "ok hip"
    assert text.count("FAIL") == 1


def mounting(script):
    return ["unshare", "--mount", "sh", "-c", f'{script} && exec "$@"', "sh"]


LOCK_DOWN = """mount -t tmpfs none /sys/kernel/security &&
    echo 'none integrity [confidentiality]' >/sys/kernel/security/lockdown"""

MISCONFIGURED = {
    "no capabilities": (["setpriv", "--bounding-set=-all"], "privileges", "SYS_ADMIN", "--priv"),
    "user namespace": (["unshare", "--map-root-user"], "privileges", "user namespace", "host"),
    "foreign proc": (OWN_PIDS, "processes", "another pid namespace", "--mount-proc"),
    "other clock": (["unshare", "--time", "--monotonic=1000"], "kernel", "time namespace", "clock"),
    "no sysfs": (mounting("mount -t tmpfs none /sys"), "BTF", "vmlinux", "sysfs"),
    "lockdown": (mounting(LOCK_DOWN), "lockdown", "confidentiality", "lockdown=integrity"),
}


@pytest.mark.quick
@pytest.mark.parametrize("case", MISCONFIGURED)
def test_a_misconfigured_machine(case):
    if case == "lockdown" and not Path("/sys/kernel/security").is_dir():
        pytest.skip("this kernel has no securityfs")
    prefix, *verdict = MISCONFIGURED[case]
    assert_fails(run_within(prefix, "doctor"), *verdict)


def test_limits_are_warnings():
    require_root()
    result = run(
        "doctor",
        env={"TENSORTAP_NO_PERF": 1},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (200, 200)),
    )
    found = checks(result.stdout)
    assert result.status == 0
    assert re.match("warn .*200.* fix: .*ulimit", found["open files"])
    assert re.match("warn .* fix: unset TENSORTAP_NO_PERF", found["perf events"])
