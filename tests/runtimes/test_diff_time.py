# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""diff on one PyTorch server, which is made many times slower in one known way after another."""

import contextlib
import json
import os
import time

import pytest

from harness import Target, line_number, record, require_root, run
from runtimes import runtime, torch_environment
from troubled import SOURCES

SOURCE = SOURCES / "slowed.py"
HOG = ["sh", "-c", "while :; do :; done"]


def crowd_one_cpu():
    """As a preexec_fn. At this priority, the machine's other load has little part in the waits."""
    os.nice(-10)
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


@pytest.fixture(scope="module")
def server():
    require_root()
    command = [runtime("torch-current") / "bin/python", SOURCE]
    environment = torch_environment("torch-current")
    with Target(command, env=environment, preexec_fn=crowd_one_cpu) as target:
        target.expect("ready")
        yield target


def measure(server, mode, path, hogs=0):
    """The load is there only inside the window, since it would hold up the attach."""
    with record("-p", server.pid) as recording, contextlib.ExitStack() as load:
        load.callback(server.ask, "rest")
        for _ in range(hogs):
            load.enter_context(Target(HOG, preexec_fn=crowd_one_cpu))
        assert server.ask(mode) == mode
        time.sleep(1.5)
    path.write_text(json.dumps(recording.report))
    return path


@pytest.fixture(scope="module")
def healthy(server, tmp_path_factory):
    return measure(server, "healthy", tmp_path_factory.mktemp("diff") / "healthy.json")


def diff(before, after):
    done = run("diff", before, after, "--json", "-")
    assert done.status == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize(
    ("mode", "group", "cause", "site"),
    [
        ("larger", "ops", "ops", "aten::addmm"),
        ("parsing", "other code", "other", f"slowed.py:{line_number(SOURCE, '# parses')} "),
        ("tallying", "waiting", "gil", f"slowed.py:{line_number(SOURCE, '# tallies')} "),
    ],
)
def test_a_slowdown_is_found_where_it_was_put(server, healthy, tmp_path, mode, group, cause, site):
    sick = measure(server, mode, tmp_path / "sick.json")
    answer = diff(healthy, sick)["time"]
    assert answer["verdict"] == "slower" and cause in answer["causes"], answer["message"]
    assert answer["in"] == group, answer["message"]
    assert answer["sites"][0]["name"].startswith(site), answer["sites"]
    assert diff(sick, healthy)["time"]["verdict"] == "faster"


def test_a_crowded_cpu_is_not_blamed_on_ops(server, healthy, tmp_path):
    change = diff(healthy, measure(server, "healthy", tmp_path / "crowded.json", hogs=4))
    answer = change["time"]
    assert (answer["verdict"], answer["causes"][0]) == ("slower", "runnable"), answer["message"]
    (addmm,) = (op for op in change["ops"] if op["name"] == "aten::addmm")
    assert addmm["net_ns"]["total"]["after"] < addmm["self_ns"]["total"]["after"] / 2
