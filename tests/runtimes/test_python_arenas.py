# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""What piles up in Python's arenas. The truth is how python/piles.py is built."""

from pathlib import Path

import pytest

from harness import Target, line_number, output, record, replay
from runtimes import runtime

PILES = Path(__file__).with_name("python") / "piles.py"
MIB = 1 << 20
TYPES = {"list": {"dict", "str"}, "dict": {"str", "float"}, "deque": {"Ticket"}}


def python(name):
    return "/usr/bin/python3" if name == "system" else runtime(name) / "bin/python3"


def pile_up(interpreter, command, *arguments):
    with Target([python(interpreter), PILES]) as target:
        target.expect("ready")
        with record("--heap", "-p", target.pid, *arguments) as recording:
            kept = int(target.ask(command))
    return recording.report, kept


def mapped_by(report, mapper):
    return sum(row["bytes"] for row in report["mappings"] if row["mapper"] == mapper)


def site(comment):
    return f"piles.py:{line_number(PILES, f'# {comment}')} "


@pytest.mark.parametrize(
    ("interpreter", "kind"),
    [
        ("system", "list"),
        ("cpython-310", "dict"),
        pytest.param("cpython-311", "deque", marks=pytest.mark.slow),
        pytest.param("cpython-312", "list", marks=pytest.mark.slow),
        ("cpython-313", "deque"),
        pytest.param("cpython-314", "dict", marks=pytest.mark.slow),
        ("cpython-315", "list"),
    ],
)
def test_the_pile_has_its_types_and_its_line(interpreter, kind, tmp_path):
    saved = tmp_path / "trace.ttap"
    report, kept = pile_up(interpreter, f"{kind} 300", "-o", saved)
    assert mapped_by(report, "python") >= 8 * MIB
    assert mapped_by(report, "program") < MIB
    counts = {row["name"]: row["count"] for row in report["python_types"] if row["name"]}
    assert set(list(counts)[: len(TYPES[kind])]) == TYPES[kind]
    for name in TYPES[kind]:
        assert counts[name] == pytest.approx(kept, rel=0.6)
    assert report["python_holders"][0]["site"].startswith(site(kind))
    assert replay(saved)["python_types"] == report["python_types"]


def test_temporaries_are_no_pile():
    report, _ = pile_up("system", "nothing 100")
    assert mapped_by(report, "python") <= MIB
    assert not report["python_holders"]


@pytest.mark.parametrize("interpreter", ["system", "cpython-314"])
def test_a_mapping_of_an_arenas_size_is_the_programs(interpreter):
    report, _ = pile_up(interpreter, "mmap 0")
    (row,) = (row for row in report["mappings"] if row["mapper"] == "program")
    assert (row["count"], row["bytes"]) == (8, 8 * MIB)
    assert row["site"].startswith(site("mmap"))


GO = """package main

import ("bufio"; "fmt"; "os"; "syscall")

var heap [][]byte

func main() {
	fmt.Println("ready")
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); fmt.Println("done") {
		heap = append(heap, make([]byte, 200<<20))
		syscall.Mmap(-1, 0, 3<<20, syscall.PROT_WRITE, syscall.MAP_SHARED|syscall.MAP_ANON)
	}
}
"""


@pytest.mark.slow
def test_go_maps_without_the_c_library(tmp_path):
    (tmp_path / "main.go").write_text(GO)
    output("go", "build", "-o", "program", "main.go", cwd=tmp_path)
    with Target([tmp_path / "program"]) as target:
        target.expect("ready")
        with record("--heap", "-p", target.pid) as recording:
            assert target.ask("go") == "done"
    rows = recording.report["mappings"]
    assert rows[0]["bytes"] >= 196 * MIB and rows[0]["stack"]
    assert [row["bytes"] for row in rows if row["kind"] == "shared"] == [3 * MIB]
    assert not mapped_by(recording.report, "unseen")
