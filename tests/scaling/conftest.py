import importlib.util
import itertools
from contextlib import closing, nullcontext

import pytest

from servers import Dask, s3_server
from shufflelab_engine.scratch import Scratch

_NUMBERS = itertools.count()


@pytest.fixture(scope="module")
def s3_log(tmp_path_factory):
    """None without moto. It starts before any worker, so that they all inherit its address."""
    installed = all(map(importlib.util.find_spec, ("moto", "s3fs")))
    with s3_server(tmp_path_factory.mktemp("s3")) if installed else nullcontext() as log:
        yield log


@pytest.fixture
def s3(s3_log):
    if not s3_log:
        pytest.skip("needs moto and the s3 extra")
    import s3fs

    return s3fs.S3FileSystem(use_listings_cache=False, skip_instance_cache=True)


@pytest.fixture
def bucket(s3):
    s3.mkdir(name := f"bucket{next(_NUMBERS)}")
    return name


@pytest.fixture(scope="module")
def start_dask(tmp_path_factory, s3_log):
    pytest.importorskip("distributed")

    def start(workers, options=()):
        kernels_disk = [Scratch().path.parent, tmp_path_factory.getbasetemp()]
        dask = Dask(tmp_path_factory.mktemp("dask"), kernels_disk, options)
        dask.add_workers(workers)
        return closing(dask)

    return start


@pytest.fixture(scope="module")
def dask(start_dask):
    with start_dask(2) as dask:
        yield dask


@pytest.fixture(scope="module")
def executor(dask):
    from shufflelab_engine.cluster import connect_to_dask

    with closing(connect_to_dask(dask.address)) as executor:
        yield executor


@pytest.fixture
def on_dask(make_cluster, executor):
    return make_cluster(workers=executor, block_size=2**16)
