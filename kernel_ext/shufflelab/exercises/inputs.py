"""An exercise's inputs, which can make fresh data for every check."""

import math
import zlib
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from random import Random
from typing import Any

import pandas as pd

from shufflelab_engine.cluster import Cluster
from shufflelab_engine.errors import ShufflelabError

type Records = list[tuple[Any, ...]]
type Data = Mapping[Input, Records]

_HIVE_TYPES = {str: "STRING", int: "INT", float: "DOUBLE"}
_WORDS = (
    "the a of to big data is new map key sort node disk rack split block merge spill reduce "
    "shuffle counter cluster replica"
)


class Input(ABC):
    """A directory in HDFS, and for Hive an external table of the same name."""

    def __init__(self, name: str) -> None:
        self.name = name

    @abstractmethod
    def records(self, count: int, random: Random) -> Records: ...

    @abstractmethod
    def files(self, records: Records) -> dict[str, list[str]]:
        """The lines of each file."""

    @abstractmethod
    def as_python(self, records: Records) -> object:
        """The form that the teacher's `expected` function takes."""

    @abstractmethod
    def hive_schema(self) -> str: ...

    def sample(self, count: int, seed: int) -> Records:
        return self.records(count, Random(zlib.crc32(f"{self.name} {seed}".encode())))

    def write(self, cluster: Cluster, records: Records, splits: int) -> None:
        """Each file gets about `splits` blocks. Other data of the same name is never replaced."""
        files = {
            f"{self.name}/{name}": "".join(f"{line}\n" for line in lines).encode()
            for name, lines in self.files(records).items()
        }
        hdfs = cluster.hdfs
        if hdfs.exists(self.name):
            stored = {path: hdfs.cat_file(path) for path in hdfs.find(self.name)}
            if stored != {hdfs.absolute(path): data for path, data in files.items()}:
                raise ShufflelabError(
                    f"{hdfs.absolute(self.name)} already holds other data. Start the exercises on "
                    "a throw-away cluster: %cluster new"
                )
            return
        for path, data in files.items():
            with hdfs.open(path, "wb", block_size=math.ceil(len(data) / splits)) as file:
                file.write(data)

    def declare(self, cluster: Cluster) -> None:
        cluster.hive(
            f"CREATE EXTERNAL TABLE IF NOT EXISTS {self.name} {self.hive_schema()} "
            f"LOCATION '{cluster.hdfs.absolute(self.name)}'"
        )


class Table(Input):
    """Comma-separated rows. Each column is a sequence of the values that it may take.

    None is an empty field. No two rows have the same `key`, which names one column or several.
    """

    def __init__(self, name: str, /, key: str = "", **columns: Sequence[object]) -> None:
        super().__init__(name)
        self._columns = columns
        self._key = [list(columns).index(column) for column in key.split()]

    def records(self, count: int, random: Random) -> Records:
        rows = [tuple(map(random.choice, self._columns.values())) for _ in range(count)]
        if self._key:
            return list({tuple(row[n] for n in self._key): row for row in rows}.values())
        return rows

    def files(self, records: Records) -> dict[str, list[str]]:
        lines = [",".join("" if v is None else str(v) for v in row) for row in records]
        return {f"{self.name}.csv": lines}

    def as_python(self, records: Records) -> pd.DataFrame:
        return pd.DataFrame(records, columns=list(self._columns))

    def hive_schema(self) -> str:
        columns = (
            f"`{name}` {_HIVE_TYPES[next(type(v) for v in values if v is not None)]}"
            for name, values in self._columns.items()
        )
        return f"({', '.join(columns)}) ROW FORMAT DELIMITED FIELDS TERMINATED BY ','"


class Text(Input):
    """Lines of one to six words, of which the first are the most frequent.

    `expected` gets a list of lines or, if there are several `files`, a dict of them by file name.
    """

    def __init__(self, name: str, words: str = _WORDS, files: int = 1, skew: float = 0.8) -> None:
        super().__init__(name)
        self._words = words.split()
        self._weights = [rank**-skew for rank in range(1, len(self._words) + 1)]
        self._files = [f"{name}{n + 1 if files > 1 else ''}.txt" for n in range(files)]

    def records(self, count: int, random: Random) -> Records:
        def line() -> str:
            return " ".join(random.choices(self._words, self._weights, k=random.randint(1, 6)))

        return [(random.choice(self._files), line()) for _ in range(count)]

    def files(self, records: Records) -> dict[str, list[str]]:
        files: dict[str, list[str]] = {}
        for name, line in sorted(records, key=lambda record: record[0]):
            files.setdefault(name, []).append(line)
        return files

    def as_python(self, records: Records) -> object:
        return self.files(records) if self._files[1:] else [line for _, line in records]

    def hive_schema(self) -> str:
        return "(line STRING)"
