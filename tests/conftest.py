# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Rules for every test that pytest runs."""

import os
import signal

import pytest

from workloads import Workloads

pytest.register_assert_rewrite("harness", "metrics", "drivers", "prototypes")


def pytest_configure(config):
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
