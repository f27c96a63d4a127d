import pytest

from ipython_shell import open_notebook
from shufflelab import Cluster
from shufflelab_engine.runtime.pool import WorkerPool


@pytest.fixture(scope="session")
def pool():
    """Warm workers for all the tests."""
    pool = WorkerPool(2)
    yield pool
    pool.close()


@pytest.fixture
def make_cluster(tmp_path_factory, pool):
    clusters = []

    def make(**options):
        defaults = {"home": tmp_path_factory.mktemp("home"), "workers": pool, "user": "ana"}
        clusters.append(Cluster(**defaults | options))
        return clusters[-1]

    yield make
    for cluster in clusters:
        cluster.close()


@pytest.fixture
def cluster(make_cluster):
    return make_cluster()


@pytest.fixture(scope="module")
def _shell():
    with open_notebook() as notebook:
        yield notebook


@pytest.fixture
def notebook(_shell, tmp_path, monkeypatch):
    """A shell with a throw-away cluster, in an empty directory."""
    monkeypatch.chdir(tmp_path)
    _shell.run("%cluster new")
    return _shell
