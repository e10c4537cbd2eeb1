# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""What `make install` leaves for other programs to build on."""

import re

import pytest

from harness import output
from installation import SOURCES, Installation


def declared(installation):
    return set(re.findall(r"\b(tt_\w+)\(", output("cc", "-E", "-P", installation.header)))


def defined(*arguments):
    rows = [line.split() for line in output("nm", "--defined-only", *arguments).splitlines()]
    # Kind A is the name of a version.
    return {row[2].partition("@")[0] for row in rows if len(row) == 3 and row[1] != "A"}


@pytest.mark.quick
def test_both_libraries_export_the_header_and_nothing_else(installation):
    functions = declared(installation)
    assert {"tt_session_open", "tt_report_load"} <= functions
    assert defined("--dynamic", installation.shared) == functions
    assert defined("--extern-only", installation.static) == functions


def test_soname_and_version(installation):
    assert "soname: [libtensortap.so.0]" in output("readelf", "-d", installation.shared)
    version = output(installation.prefix / "bin/tensortap", "--version").split()[-1]
    assert installation.pkg_config("--modversion") == [version]


@pytest.mark.quick
def test_the_header_is_standard_c_and_cxx(installation):
    for language, standard in (("c", "c99"), ("c++", "c++11")):
        flags = [f"-std={standard}", "-Wall", "-Wextra", "-pedantic", "-Werror", "-fsyntax-only"]
        assert output("cc", "-x", language, *flags, installation.header) == ""


def test_a_static_caller_may_have_names_that_the_library_has_inside(installation, tmp_path):
    source = tmp_path / "names.c"
    source.write_text("int tt_fields, tt_error_set, tt_loop_open, xmalloc, cplus_demangle_v3;\n")
    program = installation.build("example.c", tmp_path, "cc", source, static=True)
    assert "libtensortap" not in output("readelf", "-d", program)


def test_uninstall_leaves_no_file(tmp_path):
    Installation(tmp_path).make("uninstall")
    assert [path for path in tmp_path.rglob("*") if not path.is_dir()] == []


def test_the_documented_example_is_the_tested_one():
    example = (SOURCES / "example.c").read_text().partition("\n")[2]
    assert example in (SOURCES.parent.parent / "docs/reference/library.md").read_text()
