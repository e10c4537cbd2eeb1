# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Which line gets the blame when the program is an installed package, however it was started."""

import shutil
import sys
from pathlib import Path

import pytest

from harness import Target, line_number, record, run
from mocks import build_blocks
from runtimes import runtime, torch_environment

SOURCES = Path(__file__).with_name("python")
SCRIPT = "import sys\nfrom shop import serve\nif __name__ == '__main__':\n    sys.exit(serve())\n"
SPAWN = """import multiprocessing, shop
multiprocessing.get_context("spawn").Process(target=shop.serve).start()
"""
FILES = {
    "bin/shop": SCRIPT,
    "main.py": SCRIPT,
    "wrapped.py": "import shop\ndef main():\n    shop.serve()\nmain()\n",
    "application.py": "import shop\ndef start():\n    shop.serve()\nstart()\n",
    "site-packages/host.py": "import sys\n__import__(sys.argv[1]).serve()\n",
    "caller.py": """import os, shop
print("ready", os.getpid(), flush=True)
for _ in range(int(input())):
    shop.remember()
    shop.remember()
print("done", flush=True)
input()
""",
}


def site_of(remark, function):
    line = line_number(SOURCES / "shop.py", f"# {remark}")
    return f"shop.py:{line} ({function})"


LEAKS = [site_of("the first leak", "remember"), site_of("the second leak", "log")]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("environment")
    for name, text in FILES.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    shutil.copy(SOURCES / "shop.py", folder / "site-packages")
    build_blocks(folder)
    return folder


def start(home, *arguments):
    env = {"PYTHONPATH": home / "site-packages", "BLOCKS": home / "libblocks.so"}
    return Target([sys.executable, *arguments], env=env, cwd=home)


def live_sites(home, *arguments):
    with start(home, *arguments) as target:
        pid = target.read().split()[1]
        with record("--stacks", "--pack", home / "pack.json", "-p", pid) as recording:
            target.ask(10)
        target.process.stdin.close()
        target.wait()
    return [(row["site"], row["allocs"]) for row in recording.report["live"]]


@pytest.mark.parametrize(
    "arguments",
    [
        ("-c", SCRIPT),
        ("-c", SPAWN),
        ("-m", "shop"),
        ("-m", "host", "shop"),
        ("bin/shop",),
        ("main.py",),
        ("wrapped.py",),
        ("application.py",),
    ],
    ids=["string", "spawn", "module", "host", "script", "thin", "wrapped", "application"],
)
def test_two_leaks_in_a_package_are_two_rows(home, arguments):
    assert live_sites(home, *arguments) == [(site, 10) for site in LEAKS]


def test_a_script_that_calls_a_package_keeps_the_blame(home):
    lines = [(f"caller.py:{line} (<module>)", 10) for line in (4, 5)]
    assert live_sites(home, "caller.py") == lines


def test_a_thread_waits_in_the_package(home):
    with start(home, "wrapped.py") as target:
        target.read()
        call = Path(f"/proc/{target.pid}/syscall")
        target.await_output(lambda: call.read_text().startswith("0 0x0 "), "the read")
        with record("--pack", home / "pack.json", "-p", target.pid) as recording:
            pass
    assert [row["site"] for row in recording.report["threads"]] == [site_of("the wait", "serve")]


def test_each_leak_through_pytorch_is_a_finding_at_its_line(home, tmp_path):
    env = torch_environment("torch-current") | {"PYTHONPATH": home / "site-packages"}
    command, trace = (
        [runtime("torch-current") / "bin/python", home / "main.py"],
        tmp_path / "t.ttap",
    )
    with Target(command, env=env) as target:
        target.read()
        with record("--stacks", "--ops", "none", "-o", trace, "-p", target.pid) as recording:
            target.ask(50)
    findings = [row for row in recording.report["findings"] if row["kind"] == "site_growth"]
    assert [finding["site"] for finding in findings] == LEAKS
    assert not any(frame["own"] for finding in findings for frame in finding["stack"])
    for site in LEAKS:
        assert f"at {site}" in recording.text
    assert run("report", trace).stdout == recording.text
