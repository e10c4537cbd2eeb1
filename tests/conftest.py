# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The markers, rules and fixtures that all tests share."""

import functools
import os
import signal
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness", "support", "metrics", "drivers", "prototypes")

from support import Driver, write_pack  # noqa: E402
from workloads import Workloads  # noqa: E402


def pytest_configure(config):
    config.addinivalue_line("markers", "quick: runs in make test; short, and downloads nothing")
    config.addinivalue_line("markers", "slow: too long for CI: only scripts/test --slow runs it")
    config.addinivalue_line("markers", "gpu: needs a real device, and may skip even in CI")
    config.addinivalue_line("markers", "core: also runs on old kernels, in scripts/vm-test")
    config.addinivalue_line("markers", "guest: changes the machine: only scripts/vm-test runs it")
    config.addinivalue_line("markers", "prometheus: needs its programs, which a VM lacks")
    # These change who owns tensortap's outputs and who runs its command. The tests must do the
    # same with and without sudo; those about sudo set the variables themselves.
    for name in [name for name in os.environ if name.startswith("SUDO_")]:
        del os.environ[name]
    # A background job or nohup ignores these, and so would every child. A handler ends at exec.
    for number in signal.SIGINT, signal.SIGQUIT, signal.SIGHUP:
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


def forbid_skip_in_ci(report):
    """A skipped test looks green, so a broken set-up could silently turn the whole suite off."""
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("CI") == "true":
        _, _, reason = report.longrepr
        report.outcome = "failed"
        report.longrepr = f"with CI=true only tests marked gpu may skip. {reason}"


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    if not item.get_closest_marker("gpu"):
        forbid_skip_in_ci(report)


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report():
    forbid_skip_in_ci((yield).get_result())


@pytest.fixture(scope="session")
def workloads(tmp_path_factory):
    return Workloads(os.environ.get("TENSORTAP_WORKLOADS") or tmp_path_factory.mktemp("workloads"))


@pytest.fixture
def driver(workloads):
    """An idle process that has the runtime loaded."""
    with Driver(workloads.driver()) as started:
        yield started


@pytest.fixture
def pack(tmp_path):
    """pack(PROBE, ..., KEY=VALUE, ...) writes a pack for the runtime, and returns its path."""
    return functools.partial(write_pack, tmp_path / "pack.json")


@pytest.fixture
def open_folder():
    """A folder that every user can reach and write to, which pytest's own are not."""
    with tempfile.TemporaryDirectory(prefix="tensortap-") as name:
        folder = Path(name, "open")
        folder.mkdir()
        folder.chmod(0o777)
        folder.parent.chmod(0o711)
        yield folder
