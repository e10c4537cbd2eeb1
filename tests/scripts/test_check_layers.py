# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The linter of the layer order, on small trees of its own."""

import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "scripts/check_layers.py"
HEADERS = (
    "include/tensortap.h",
    "bpf/records.h",
    "user/base/map.h",
    "user/trace/trace.h",
    "user/cli/options/options.h",
    "tests/unit/fixture.h",
)


def check(tree, source, included):
    for name in (*HEADERS, source):
        (tree / name).parent.mkdir(parents=True, exist_ok=True)
        (tree / name).touch()
    (tree / source).write_text(f"#pragma once\n#include {included}\n")
    command = [sys.executable, SCRIPT, source]
    return subprocess.run(command, cwd=tree, capture_output=True, text=True, check=False)


@pytest.mark.parametrize(
    ("source", "included"),
    [
        ("user/trace/file.c", '"trace/trace.h"'),
        ("user/trace/file.c", '"base/map.h"'),
        ("user/base/error.c", '"tensortap.h"'),
        ("user/packs/plan.c", '"bpf/records.h"'),
        ("user/capture/load.c", "<bpf/libbpf.h>"),
        ("user/capture/load.c", '"generated.skel.h"'),
        ("tests/unit/cli.c", '"cli/options/options.h"'),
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
        ("user/base/error.c", '"../cli/options.h"', "user/cli/options/options.h"),
        ("bpf/probe.bpf.c", '"user/base/map.h"', "user/base/map.h"),
        ("include/more.h", '"bpf/records.h"', "bpf/records.h"),
        ("user/cli/main.c", '"tests/unit/fixture.h"', "tests/unit/fixture.h"),
    ],
)
def test_refused(tmp_path, source, included, resolved):
    result = check(tmp_path, source, included)
    assert result.returncode == 1
    assert result.stderr.startswith(f"{source}:2: ")
    assert result.stderr.endswith(f"may not include {resolved}\n")


def test_a_new_folder_needs_a_place(tmp_path):
    result = check(tmp_path, "user/extras/thing.c", "<stdio.h>")
    assert result.returncode == 1
    assert "is in no layer" in result.stderr
