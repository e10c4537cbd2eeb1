# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Bad input gets a message that names it, and the documented exit status."""

from pathlib import Path

import pytest

from harness import TRACING, Target, require_root, run
from procfs import patched_files
from support import EXAMPLE_PACK

pytestmark = pytest.mark.quick

# Pids are smaller than this, so no process can ever have it.
NO_SUCH_PID = int(Path("/proc/sys/kernel/pid_max").read_text())


def assert_refused(result, status, mention):
    assert result.status == status, result.stderr
    assert str(mention) in result.stderr
    assert TRACING not in result.stderr
    assert result.stdout == ""


def test_no_such_pid():
    require_root()
    assert_refused(run("record", "-p", NO_SUCH_PID), 1, NO_SUCH_PID)


def test_one_of_two_pids_is_missing(driver):
    require_root()
    result = run("record", "--pack", EXAMPLE_PACK, "-p", f"{driver.pid},{NO_SUCH_PID}")
    assert_refused(result, 1, NO_SUCH_PID)
    assert not patched_files(driver.pid)


def test_not_root(run_unprivileged, unprivileged):
    with Target(["cat"], **unprivileged) as target:
        status, stdout, stderr = run_unprivileged("record", "-p", target.pid)
    assert (status, stdout) == (1, "")
    assert "root" in stderr or "sudo" in stderr
    assert TRACING not in stderr


@pytest.mark.parametrize("name", ["no-folder/report.json", "file/report.json", "folder"])
def test_an_unwritable_output_is_found_before_the_capture(tmp_path, name):
    require_root()
    (tmp_path / "file").touch()
    (tmp_path / "folder").mkdir()
    result = run("record", "--json", tmp_path / name, "--", "touch", tmp_path / "launched")
    assert_refused(result, 1, tmp_path / name)
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["file", "folder"]


def test_a_failed_run_keeps_the_previous_report(tmp_path):
    require_root()
    path = tmp_path / "report.json"
    path.write_text("previous")
    assert_refused(run("record", "--json", path, "-p", NO_SUCH_PID), 1, NO_SUCH_PID)
    assert path.read_text() == "previous"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("line", "mention"),
    [
        ("", "record"),
        ("recrod -p {pid}", "recrod"),
        ("record -d 1s", "-p"),
        ("record --frobnicate -p {pid}", "--frobnicate"),
        ("record -p {pid} --json", "--json"),
        ("record -p {pid} --ops most", "most"),
        ("record -p {pid}x", "{pid}x"),
        ("record -p {wrapped_pid}", "{wrapped_pid}"),
        ("record -p {pid} -- true", "-p"),
        ("record -p {pid} -d soon", "soon"),
        ("record -p {pid} -d 5parsecs", "5parsecs"),
        ("record -p {pid} -d -1s", "-1s"),
        ("record -p {pid} -d nans", "nans"),
        ("record -p {pid} -d 99999999999999999999999s", "99999999999999999999999s"),
        ("record -p {pid} --sample-rate 0", "1 to 1000"),
        ("record -p {pid} --sample-rate 1001", "1001"),
        ("record -p {pid} --sample-rate -99", "-99"),
        ("record -p {pid} --sample-rate 9.5", "9.5"),
        ("record -p {pid} --sample-only --sample-rate none", "nothing to trace"),
        ("record -p {pid} --sample-only --stacks", "--stacks"),
        ("record -p {pid} --sample-only --ring-size 1M", "--ring-size"),
        ("record -p {pid} --sample-only --last 5s --trigger double-free", "need probes"),
        ("record --sample-only --device-timing -- true", "--device-timing"),
        ("probes", "probes"),
    ],
)
def test_wrong_usage(driver, line, mention):
    values = {"pid": driver.pid, "wrapped_pid": driver.pid + (1 << 32)}
    assert_refused(run(*line.format(**values).split()), 2, mention.format(**values))


@pytest.mark.parametrize(
    ("line", "mentions"),
    [
        ("--help", ["record", "probes"]),
        ("record --help", ["--json", "--pack", "--ops"]),
        ("probes --help", ["--json", "--pack"]),
    ],
)
def test_help(line, mentions):
    result = run(*line.split())
    assert result.status == 0
    assert [word for word in mentions if word not in result.stdout] == []
