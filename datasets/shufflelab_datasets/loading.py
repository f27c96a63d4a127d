"""Listing the data sets, and putting one in HDFS or in a Hive table."""

from collections.abc import Iterator
from importlib import resources
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shufflelab_datasets.definitions import DATASETS, Generated, Real
from shufflelab_datasets.draws import Draws
from shufflelab_engine.cluster import Cluster
from shufflelab_engine.errors import ShufflelabError, did_you_mean
from shufflelab_engine.formats.lines import join_lines
from shufflelab_engine.frames import frame
from shufflelab_engine.units import parse_size

if TYPE_CHECKING:
    import pandas as pd

MAX_SKEW = 10
_BATCH_ROWS = 20_000


def catalog() -> pd.DataFrame:
    """A row for each data set, with its columns and its source."""
    rows = [(name, one.about, one.columns, one.source) for name, one in DATASETS.items()]
    return frame(rows, "name about columns source").set_index("name")


def put(
    cluster: Cluster,
    name: str,
    path: str | None = None,
    *,
    rows: int | None = None,
    size: int | str | None = None,
    skew: float | None = None,
    seed: int = 0,
) -> str:
    """Write a data set to a directory, which is named after it by default, and return its path.

    A generated one takes a number of `rows` or a `size` such as "100MB", and a `skew` from 0
    (every key alike) up. Putting the same data again changes nothing, and no other is replaced.
    """
    dataset, hdfs = _find(name), cluster.hdfs
    path = hdfs.absolute(path or name)

    def files() -> Iterator[tuple[str, Iterator[bytes]]]:
        if isinstance(dataset, Real):
            table = resources.files(__package__).joinpath("tables", f"{name}.csv")
            return iter([(table.name, iter([table.read_bytes()]))])
        return _files(name, dataset, _lines(dataset, rows, size, skew, seed))

    _check(name, dataset, rows, size, skew)
    if hdfs.exists(path):
        if not _holds(cluster, path, files()):
            raise ShufflelabError(
                f"{path} already holds other data. Choose another path, or remove it: "
                f"%hdfs rm -r {path}"
            )
        return path
    with cluster.parts.committer.staging() as staging:
        staged = []
        for file, chunks in files():
            with staging.create(file, None) as writer:
                for chunk in chunks:
                    writer.write(chunk)
            staged.append(writer.staged)
        cluster.parts.committer.publish(path, staged)
    return path


def table(
    cluster: Cluster,
    name: str,
    path: str | None = None,
    *,
    rows: int | None = None,
    size: int | str | None = None,
    skew: float | None = None,
    seed: int = 0,
) -> str:
    """`put` a data set, and declare an external Hive table over it, named as its directory is."""
    path = put(cluster, name, path, rows=rows, size=size, skew=skew, seed=seed)
    dataset, table_name = _find(name), path.rpartition("/")[2].replace("`", "``")
    location = path.replace("\\", "\\\\").replace("'", "\\'")
    cluster.hive(
        f"CREATE EXTERNAL TABLE IF NOT EXISTS `{table_name}` ({dataset.columns}) "
        f"{dataset.row_format} LOCATION '{location}'"
    )
    declared = cluster.hive_session.table_location(f"`{table_name}`")
    if cluster.parts.storage.uri(declared) != cluster.parts.storage.uri(path):
        raise ShufflelabError(
            f"The data is in {path}, but another table is already called {table_name}. Drop that "
            "table, or choose another path."
        )
    return path


def _find(name: str) -> Generated | Real:
    if name not in DATASETS:
        hint = did_you_mean(name, DATASETS) or f" There are: {', '.join(DATASETS)}."
        raise ShufflelabError(f"There is no data set called {name}.{hint}")
    return DATASETS[name]


def _check(
    name: str, dataset: Generated | Real, rows: int | None, size: object, skew: float | None
) -> None:
    if isinstance(dataset, Real) and (rows, size, skew) != (None, None, None):
        raise ShufflelabError(f"{name} is real data, so its rows, size and skew cannot be chosen.")
    if rows is not None and size is not None:
        raise ShufflelabError("Give rows or size, not both.")
    if rows is not None and not (isinstance(rows, int) and rows > 0):
        raise ShufflelabError(f"rows must be a whole number above 0, not {rows!r}.")
    if skew is not None and not 0 <= skew <= MAX_SKEW:
        raise ShufflelabError(f"skew must be from 0 to {MAX_SKEW}, not {skew!r}.")


def _lines(
    dataset: Generated, rows: int | None, size: int | str | None, skew: float | None, seed: int
) -> Iterator[pa.Array]:
    """Batches of lines, up to so many rows, or as many as fit in the size."""
    room = parse_size(size, base=1024) if isinstance(size, str) else size
    rows = (rows or dataset.rows) if room is None else 2**62
    for start in range(0, rows, _BATCH_ROWS):
        numbers = np.arange(start, min(start + _BATCH_ROWS, rows))
        columns = dataset.make(Draws(numbers, seed, dataset.skew if skew is None else skew))
        fields = (pc.cast(pa.array(column), pa.string()) for column in columns)
        lines = pc.binary_join_element_wise(*fields, ",", null_handling="replace")
        if room is not None:
            ends = np.cumsum(np.asarray(pc.binary_length(lines)) + 1)
            if ends[-1] >= room:
                yield lines[: np.searchsorted(ends, room, "right")]
                return
            room -= int(ends[-1])
        yield lines


def _files(
    name: str, dataset: Generated, batches: Iterator[pa.Array]
) -> Iterator[tuple[str, Iterator[bytes]]]:
    extension = "csv" if "DELIMITED" in dataset.row_format else "txt"
    if not (step := dataset.lines_per_file):
        yield f"{name}.{extension}", map(join_lines, batches)
        return
    pieces = (lines[n : n + step] for lines in batches for n in range(0, len(lines), step))
    for number, piece in enumerate(pieces, 1):
        yield f"doc{number:02}.{extension}", iter([join_lines(piece)])


def _holds(cluster: Cluster, path: str, files: Iterator[tuple[str, Iterator[bytes]]]) -> bool:
    hdfs = cluster.hdfs
    unmatched = set(hdfs.find(path))
    for name, chunks in files:
        if (file := f"{path}/{name}") not in unmatched:
            return False
        unmatched.remove(file)
        with hdfs.open(file) as stream:
            if any(stream.read(len(chunk)) != chunk for chunk in chunks) or stream.read(1):
                return False
    return not unmatched
