"""What the metastore knows of a database, a table and a partition."""

import posixpath
import re
import urllib.parse
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from shufflelab_engine.errors import did_you_mean
from shufflelab_engine.formats.columnar import Kind
from shufflelab_engine.hive.errors import HiveError
from shufflelab_engine.hive.syntax import Field

WAREHOUSE = "/user/hive/warehouse"
DEFAULT_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_SERDES, _IO = "org.apache.hadoop.hive.serde2.", "org.apache.hadoop.hive.ql.io."
LAZY_SIMPLE = _SERDES + "lazy.LazySimpleSerDe"
OPEN_CSV = _SERDES + "OpenCSVSerde"
_NEEDS_ESCAPING = re.compile(r"""[\x00-\x1f\x7f"#%'*/:=?\\\[\]^{]""")


class FileFormat(NamedTuple):
    """`bytes_as` is None for lines of text."""

    input_format: str
    output_format: str
    serde: str
    bytes_as: Kind | None = None


_TEXT = "org.apache.hadoop.mapred.TextInputFormat", _IO + "HiveIgnoreKeyTextOutputFormat"
FILE_FORMATS = {
    "textfile": FileFormat(*_TEXT, LAZY_SIMPLE),
    "jsonfile": FileFormat(*_TEXT, _SERDES + "JsonSerDe"),
    "orc": FileFormat(
        _IO + "orc.OrcInputFormat", _IO + "orc.OrcOutputFormat", _IO + "orc.OrcSerde", "orc"
    ),
    "parquet": FileFormat(
        _IO + "parquet.MapredParquetInputFormat",
        _IO + "parquet.MapredParquetOutputFormat",
        _IO + "parquet.serde.ParquetHiveSerDe",
        "parquet",
    ),
    "sequencefile": FileFormat(
        "org.apache.hadoop.mapred.SequenceFileInputFormat",
        _IO + "HiveSequenceFileOutputFormat",
        LAZY_SIMPLE,
        "parquet",
    ),
    "rcfile": FileFormat(
        _IO + "RCFileInputFormat",
        _IO + "RCFileOutputFormat",
        _SERDES + "columnar.LazyBinaryColumnarSerDe",
        "parquet",
    ),
    "avro": FileFormat(
        _IO + "avro.AvroContainerInputFormat",
        _IO + "avro.AvroContainerOutputFormat",
        _SERDES + "avro.AvroSerDe",
        "parquet",
    ),
}


@dataclass(frozen=True)
class Database:
    name: str
    location: str
    owner: str
    comment: str | None = None
    properties: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Buckets:
    columns: tuple[str, ...]
    count: int
    version: int
    sorted_by: Mapping[str, bool] = field(default_factory=dict)
    """Whether each is descending."""


@dataclass(frozen=True)
class Store:
    """The files of a table or of one partition, and how to read them."""

    location: str
    columns: tuple[Field, ...]
    file_format: str = "textfile"
    serde: str = LAZY_SIMPLE
    options: Mapping[str, str] = field(default_factory=dict)
    buckets: Buckets | None = None
    bucket_by_block: Mapping[str, int] = field(default_factory=dict)
    """For each file that we bucketed, by the name of its last block, which any change renews."""
    first_width: int = 0
    """How many columns it had before any were added, so that older rows are no surprise."""
    counted_rows: tuple[int, int] | None = None
    """The rows that ANALYZE found, and the bytes that the files then had."""

    @property
    def bytes_as(self) -> Kind | None:
        is_binary = re.search(r"(LazyBinary|Columnar|BinarySortable)SerDe2?$", self.serde)
        return FILE_FORMATS[self.file_format].bytes_as or ("parquet" if is_binary else None)

    @property
    def hashed_by(self) -> object:
        """All that decides a row's bucket."""
        names = self.buckets.columns if self.buckets else ()
        return self.buckets, [(n, c.type) for n, c in enumerate(self.columns) if c.name in names]

    def emptied(self, location: str | None = None) -> Store:
        location = location or self.location
        return replace(self, location=location, bucket_by_block={}, counted_rows=None)


@dataclass(frozen=True)
class View:
    query: str
    database: str
    selected: tuple[str, ...]
    """The names that the query gave its columns."""


@dataclass(frozen=True)
class Table:
    database: str
    name: str
    store: Store
    partition_columns: tuple[Field, ...] = ()
    properties: Mapping[str, str] = field(default_factory=dict)
    view: View | None = None
    defaults: Mapping[str, str] = field(default_factory=dict)
    checks: tuple[str, ...] = ()
    """Conditions that no row may fail. They and the defaults are HiveQL."""
    temporary: bool = False
    owner: str = ""
    created: int = 0
    id: int = 0

    @property
    def full_name(self) -> str:
        return f"{self.database}.{self.name}"

    @property
    def columns(self) -> tuple[Field, ...]:
        return self.store.columns + self.partition_columns

    @property
    def partition_names(self) -> list[str]:
        return [column.name for column in self.partition_columns]

    @property
    def is_external(self) -> bool:
        return self.says("EXTERNAL")

    @property
    def owns_files(self) -> bool:
        return not self.view and (not self.is_external or self.says("external.table.purge"))

    @property
    def bucketing_version(self) -> int:
        return 2 if self.properties.get("bucketing_version") == "2" else 1

    def says(self, name: str) -> bool:
        return self.properties.get(name, "").lower() == "true"

    def options(self, store: Store) -> dict[str, str]:
        return {**store.options, **self.properties}

    def column(self, name: str, at: int | None = None) -> Field:
        for column in self.columns:
            if column.name == name:
                return column
        hint = did_you_mean(name, (column.name for column in self.columns))
        raise HiveError(f"{self.name} has no column {name}.{hint}", at)

    def new_partition(self, name: str, location: str | None = None) -> Store:
        return self.store.emptied(location or posixpath.join(self.store.location, name))


def partition_name(columns: Iterable[str], values: Iterable[str | None]) -> str:
    """The partition's directory below the table's, such as day=2020-01-05/shop=3."""
    pairs = zip(columns, values, strict=True)
    return "/".join(f"{_escaped(c)}={_escaped(v or DEFAULT_PARTITION)}" for c, v in pairs)


def partition_values(name: str) -> list[str]:
    return [urllib.parse.unquote(part.partition("=")[2]) for part in name.split("/")]


def check_names(columns: Sequence[Field]) -> None:
    names = [column.name for column in columns]
    if twice := next((name for n, name in enumerate(names) if name in names[:n]), None):
        raise HiveError(f"Two columns are called {twice}. Each needs a name of its own.")


def _escaped(text: str) -> str:
    return _NEEDS_ESCAPING.sub(lambda found: f"%{ord(found[0]):02X}", text)
