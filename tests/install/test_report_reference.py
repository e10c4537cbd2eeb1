# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The manual's page on report.json, against the schema that it is made from."""

import subprocess

import pytest

from harness import ROOT, TENSORTAP

pytestmark = pytest.mark.quick


def test_the_page_is_up_to_date():
    page = (ROOT / "docs/reference/report.md").read_text()
    fresh = subprocess.check_output(
        [TENSORTAP.with_name("report-reference")], input=page, text=True
    )
    assert fresh == page, "run make report-reference"
