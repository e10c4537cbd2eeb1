# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Fixtures of the tests of the library, and of the commands that stand on it."""

import pytest

from harness import require_root
from installation import Installation
from support import BOTH_TIERS, write_pack


@pytest.fixture(scope="session")
def installation(tmp_path_factory):
    return Installation(tmp_path_factory.mktemp("prefix"))


@pytest.fixture
def driver(driver):
    require_root()
    return driver


@pytest.fixture(scope="session")
def pack(tmp_path_factory):
    """A pack with both tiers of the driver's runtime, and its ops."""
    return write_pack(tmp_path_factory.mktemp("pack") / "pack.json", *BOTH_TIERS)
