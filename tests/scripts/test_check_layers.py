# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The linter of the layout, on small trees of its own."""

import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.quick

SCRIPT = Path(__file__).parents[2] / "scripts/check_layers.py"
HEADERS = (
    "include/tensortap.h",
    "bpf/records.h",
    "user/base/map.h",
    "user/trace/trace.h",
    "user/session/loop.h",
    "user/cli/options.h",
    "tests/unit/fixture.h",
)
OPENING = "/* SPDX-License-Identifier: MIT */\n/* Does one job. */\n"


def check_files(tree, files):
    for name, text in {**dict.fromkeys(HEADERS, ""), **files}.items():
        (tree / name).parent.mkdir(parents=True, exist_ok=True)
        (tree / name).write_text(text)
    command = [sys.executable, SCRIPT, *files]
    return subprocess.run(command, cwd=tree, capture_output=True, text=True, check=False)


def check(tree, source, included):
    return check_files(tree, {source: f"{OPENING}#include {included}\n"})


@pytest.mark.parametrize(
    ("source", "included"),
    [
        ("user/trace/file.c", '"trace/trace.h"'),
        ("user/trace/file.c", '"base/map.h"'),
        ("user/base/error.c", '"tensortap.h"'),
        ("user/packs/planner/planner.c", '"bpf/records.h"'),
        ("user/capture/load.c", "<bpf/libbpf.h>"),
        ("user/capture/load.c", '"generated.skel.h"'),
        ("tests/unit/cli.c", '"cli/options.h"'),
    ],
)
def test_allowed(tmp_path, source, included):
    result = check(tmp_path, source, included)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize(
    ("source", "included", "resolved"),
    [
        ("user/base/error.c", '"trace/trace.h"', "user/trace/trace.h"),
        ("user/base/error.c", "<trace/trace.h>", "user/trace/trace.h"),
        ("user/base/error.c", '"../cli/options.h"', "user/cli/options.h"),
        ("bpf/probe.bpf.c", '"user/base/map.h"', "user/base/map.h"),
        ("user/cli/top.c", '"session/loop.h"', "user/session/loop.h"),
        ("include/more.h", '"bpf/records.h"', "bpf/records.h"),
        ("user/cli/main.c", '"tests/unit/fixture.h"', "tests/unit/fixture.h"),
    ],
)
def test_refused(tmp_path, source, included, resolved):
    result = check(tmp_path, source, included)
    assert result.returncode == 1
    assert result.stderr.startswith(f"{source}:3: ")
    assert result.stderr.endswith(f"may not include {resolved}\n")


def test_a_new_folder_needs_a_place(tmp_path):
    result = check(tmp_path, "user/extras/thing.c", "<stdio.h>")
    assert result.returncode == 1
    assert "is in no layer" in result.stderr


@pytest.mark.parametrize("closed", [False, True])
def test_a_circle_may_pass_through_sources(tmp_path, closed):
    files = {f"user/base/{name}.h": OPENING for name in "abc"}
    files["user/base/a.c"] = '#include "base/a.h"\n#include "base/b.h"\n'
    files["user/base/b.h"] += '#include "base/c.h"\n'
    files["user/base/c.c"] = '#include "base/a.h"\n' if closed else ""
    result = check_files(tmp_path, files)
    assert result.returncode == closed
    assert ("user/base/c -> user/base/a" in result.stderr) == closed


@pytest.mark.parametrize("name", ["user/base/thing.h", "user/base/headerless.c", "bpf/thing.h"])
def test_a_module_says_what_it_is_for(tmp_path, name):
    result = check_files(tmp_path, {name: "/* SPDX-License-Identifier: MIT */\n#pragma once\n"})
    assert result.stderr == f"{name}:2: needs a comment that says what the module is for\n"


@pytest.mark.parametrize(("name", "status"), [("user/arch/x86_64/a.c", 0), ("user/base/a.c", 1)])
def test_one_folder_knows_the_processor(tmp_path, name, status):
    assert check(tmp_path, name, "<Zydis/Zydis.h>").returncode == status
