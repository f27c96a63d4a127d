import shlex

import pytest


@pytest.fixture
def run(cluster, tmp_path, monkeypatch):
    """Run a command in an empty directory, check its exit status, and return what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        done = cluster.command(shlex.split(line))
        assert done.returncode == status, done.stderr
        return done

    return run
