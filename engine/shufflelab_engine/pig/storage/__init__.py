"""LOAD's and STORE's functions, by the names that scripts call them."""

import inspect
import posixpath
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from shufflelab_engine.dataflow.plan import Scan
from shufflelab_engine.dataflow.sources import Reader, Source, read_in_pieces
from shufflelab_engine.formats.files import InputFile
from shufflelab_engine.formats.storage import MissingInputError, split_path_list
from shufflelab_engine.pig.aliases import Alias
from shufflelab_engine.pig.catalog import FunctionSpec, unresolved
from shufflelab_engine.pig.errors import PigError
from shufflelab_engine.pig.parser import unquote
from shufflelab_engine.pig.relations import Relation
from shufflelab_engine.pig.schema import declared_fields
from shufflelab_engine.pig.storage import columnar, json_lines, patterns, quoted, text
from shufflelab_engine.pig.storage.base import Loader, Location, Storer
from shufflelab_engine.pig.storage.records import Layout
from shufflelab_engine.pig.workspace import Workspace
from shufflelab_engine.runtime.job import Tables
from shufflelab_engine.runtime.splits import FileSplit, file_splits
from shufflelab_engine.runtime.task import Split, Task

_BOTH = {
    "PigStorage": text.PigStorage,
    "BinStorage": columnar.BinStorage,
    "OrcStorage": columnar.OrcStorage,
    "storage.CSVExcelStorage": quoted.CsvExcelStorage,
}
_PARQUET_PACKAGES = ("", "parquet.pig.", "org.apache.parquet.pig.")
LOADERS: dict[str, Callable[..., Loader]] = {
    **_BOTH,
    "TextLoader": text.TextLoader,
    "JsonLoader": json_lines.JsonLoader,
    "com.twitter.elephantbird.pig.load.JsonLoader": json_lines.JsonMapLoader,
    "storage.CSVLoader": lambda delimiter=",": quoted.CsvExcelStorage(),
    "storage.XMLLoader": patterns.XmlLoader,
    "storage.MyRegExLoader": patterns.RegexLoader,
    "storage.FixedWidthLoader": patterns.FixedWidthLoader,
    "storage.apachelog.CommonLogLoader": lambda: patterns.RegexLoader(patterns.COMMON_LOG + "$"),
    "storage.apachelog.CombinedLogLoader": lambda: patterns.RegexLoader(patterns.COMBINED_LOG),
    **{f"{package}ParquetLoader": columnar.ParquetStorage for package in _PARQUET_PACKAGES},
}
STORERS: dict[str, Callable[..., Storer]] = {
    **_BOTH,
    "JsonStorage": json_lines.JsonStorage,
    "storage.MultiStorage": text.MultiStorage,
    **{f"{package}ParquetStorer": columnar.ParquetStorage for package in _PARQUET_PACKAGES},
}


def instantiate[T](spec: FunctionSpec, known: Mapping[str, Callable[..., T]]) -> T:
    if spec.name not in known:
        raise unresolved(spec.name, known)
    try:
        inspect.signature(known[spec.name]).bind(*spec.options)
    except TypeError as error:
        raise PigError(
            1200,
            f"could not instantiate '{spec.name}' with arguments {list(spec.options)}: {error}.",
        ) from None
    return known[spec.name](*spec.options)


def load(alias: Alias, split_bytes: int | None, must_exist: bool) -> Relation:
    path, using, declared = alias.operator.children
    loader = instantiate(alias.catalog.spec(using), LOADERS)
    location = Paths(alias.workspace, unquote(path))
    layout = loader.layout(declared_fields(declared) if declared else (), location)
    return layout.relation(
        Scan(Files(location, loader, layout, split_bytes, must_exist), layout.columns)
    )


@dataclass(frozen=True)
class Paths(Location):
    workspace: Workspace
    text: str

    @property
    def urls(self) -> list[str]:
        if not (paths := split_path_list(self.text)):
            raise PigError(2118, "Can not create a Path from an empty string.")
        return [self.workspace.url(path.strip()) for path in paths]

    def files(self, missing_ok: bool = False) -> list[InputFile]:
        try:
            return self.workspace.storage.input_files(self.urls, True, missing_ok)
        except MissingInputError as error:
            raise PigError(2118, str(error)) from None

    def side_file(self, name: str) -> bytes | None:
        filesystem, path = self.workspace.storage.resolve(self.urls[0])
        for directory in (path, posixpath.dirname(path)):
            if filesystem.isfile(side := posixpath.join(directory, name)):
                return bytes(filesystem.cat_file(side))
            if filesystem.isdir(directory):
                break
        return None


@dataclass(frozen=True, eq=False)
class Files(Source):
    paths: Paths
    loader: Loader
    layout: Layout
    split_bytes: int | None
    must_exist: bool

    @cached_property
    def _splits(self) -> list[FileSplit]:
        def size(file: InputFile) -> int:
            most = min(file.block_size, self.split_bytes or file.block_size)
            return most if self.loader.splittable else file.size

        return file_splits(self.paths.files(missing_ok=not self.must_exist), size)

    def splits(self) -> Sequence[Split]:
        return self._splits

    def reader(self, wanted: Sequence[int]) -> Reader:
        read = partial(_read, self.loader, self.layout, wanted)
        return partial(read_in_pieces, read) if self.loader.splittable else read

    def describe(self) -> str:
        return self.paths.text


def _read(loader: Loader, layout: Layout, wanted: Sequence[int], task: Task) -> Tables:
    assert isinstance(task.split, FileSplit)
    return loader.read(task.split, layout, wanted, task)
