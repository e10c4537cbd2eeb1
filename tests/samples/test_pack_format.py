# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The JSON Schema of packs agrees with the parser, and both versions of a pack mean the same."""

import json
import re
import subprocess
import sys
from pathlib import Path

import fastjsonschema
import pytest

from harness import ROOT, run

HERE = Path(__file__).resolve().parent
OLD, NEW = HERE / "version-1-pack.json", HERE / "version-2-pack.json"
EXTENSION = HERE / "version-2-extension.json"
PACKS = [
    *sorted((ROOT / "user/packs/builtin").glob("*.json")),
    *(OLD, NEW, EXTENSION, HERE / "version-2-model.json"),
    ROOT / "scripts/demo-workload/pack.json",
]
PAGES = ROOT / "docs/reference/packs.md", ROOT / "docs/guide/own-runtime.md"
OP = {"symbol": "run", "event": "op"}
# Each changes a valid pack. None removes a key.
WRONG = {
    "unknown key": {"module": "a"},
    "no modules": {"modules": None},
    "no probes": {"probes": []},
    "future version": {"format_version": 3},
    "names in version 1": {"format_version": 1, "define": {"a": 1}},
    "malformed name": {"define": {"a-b": 1}},
    "unknown field": {"coverage": {"frees": {"status": "partial", "reason": "why"}}},
    "unknown default": {"defaults": {"tier": "request"}},
    "unknown event": {"probes": [OP | {"event": "malloc"}]},
    "no symbol": {"probes": [{"event": "op"}]},
    "missing key": {"probes": [OP | {"event": "alloc", "tier": "request"}]},
    "key of another event": {"probes": [OP | {"size": "arg0"}]},
    "unknown tier": {"probes": [OP | {"event": "free", "tier": "pool"}]},
    "quoted flag": {"probes": [OP | {"optional": "true"}]},
    "roles in version 1": {"format_version": 1, "roles": [{"role": "op", "symbol": "run"}]},
    "unknown role": {"roles": [{"role": "idle", "symbol": "run"}]},
    "misspelt key of a role": {"roles": [{"role": "op", "roles": [{"symbols": "run"}]}]},
    "misspelt key in a section": {"probes": [OP | {"probes": [{"wehn": 1}]}]},
}


@pytest.fixture(scope="module")
def validate():
    schema = json.loads((ROOT / "docs/reference/pack.schema.json").read_text())
    return fastjsonschema.compile(schema)


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("packs") / "sample"
    subprocess.run(["cc", HERE / "workload.c", "-o", path], check=True)
    return path


def test_the_schema_and_the_manual_are_up_to_date():
    subprocess.run([sys.executable, ROOT / "scripts/pack_reference.py", "--check"], check=True)


@pytest.mark.parametrize("path", PACKS, ids=lambda path: path.name)
def test_the_schema_accepts_our_packs(validate, path):
    validate(json.loads(path.read_text()))


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_the_examples_of_the_manual_are_valid(validate, program, tmp_path, page):
    examples = re.findall(r"^```json\n(.*?)^```", page.read_text(), re.M | re.S)
    assert examples
    for text in examples:
        if not text.startswith("{\n"):
            head = '"format_version": 2, "name": "a", "modules": "a"'
            text = f'{{{head}, "probes": [{text}]}}'  # noqa: PLW2901
        validate(json.loads(text))
        (tmp_path / "pack.json").write_text(text)
        done = run("probes", "--pack", tmp_path / "pack.json", program)
        assert done.status != 2 and "pack.json" not in done.stderr, done.stderr


@pytest.mark.parametrize("slip", WRONG)
def test_the_schema_refuses_what_the_parser_does(validate, program, tmp_path, slip):
    pack = {"format_version": 2, "name": "rt", "modules": "a", "probes": [OP]}
    validate(pack)
    pack = {key: value for key, value in (pack | WRONG[slip]).items() if value is not None}
    with pytest.raises(fastjsonschema.JsonSchemaValueException):
        validate(pack)
    (tmp_path / "pack.json").write_text(json.dumps(pack))
    assert run("probes", "--pack", tmp_path / "pack.json", program).status == 2


def test_both_versions_of_the_sample_find_the_same(program):
    old = run("probes", "--pack", OLD, "--json", "-", program)
    new = run("probes", "--pack", NEW, "--pack", EXTENSION, "--json", "-", program)
    assert (new.status, new.stderr, new.stdout) == (0, "", old.stdout)
    assert "synchronize" in new.stdout


def test_a_warning_changes_neither_the_result_nor_the_status(program, tmp_path):
    path = tmp_path / "pack.json"
    path.write_text(OLD.read_text().replace("i32(arg1) > 0", "arg1 & 3 > 0"))
    done = run("probes", "--pack", path, program)
    assert (done.status, done.stdout) == (0, run("probes", "--pack", OLD, program).stdout)
    [line] = done.stderr.splitlines()
    assert f'warning: {path}:19:7: in "when": this is read as "(arg1 & 3) > 0"' in line
