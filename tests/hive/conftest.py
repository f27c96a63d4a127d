from pathlib import Path

import pytest


@pytest.fixture
def hive(cluster):
    """Runs a script, and gives the lines that it prints."""
    return lambda script, **params: cluster.hive(script, params).text.splitlines()


@pytest.fixture
def staff(cluster):
    cluster.hive(Path(__file__).with_name("staff.hql").read_text())
