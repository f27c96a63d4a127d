"""What lasts from one statement of a session to the next."""

import os
import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from subprocess import CompletedProcess

from shufflelab_engine.dataflow.expressions import Expr
from shufflelab_engine.errors import did_you_mean
from shufflelab_engine.events import Note
from shufflelab_engine.formats.files import InputFile
from shufflelab_engine.hive.configuration import Configuration
from shufflelab_engine.hive.errors import HiveError
from shufflelab_engine.hive.functions.registry import Function
from shufflelab_engine.hive.metastore import Metastore
from shufflelab_engine.hive.syntax import TableName
from shufflelab_engine.hive.tables import Store, Table
from shufflelab_engine.runtime.loop import Runtime
from shufflelab_engine.scratch import Scratch

type Command = Callable[[Sequence[str]], CompletedProcess[str]]


class Context:
    """`directory` is where local paths start: by default, wherever this process is at the time."""

    def __init__(
        self, runtime: Runtime, command: Command, directory: Path, environment: Mapping[str, str]
    ) -> None:
        self.runtime, self.command, self.environment = runtime, command, environment
        self.directory = directory
        self.storage, self.committer = runtime.storage, runtime.committer
        self.user = runtime.storage.hdfs.namenode.user
        self.metastore = Metastore(runtime.storage.hdfs.namenode.home)
        self.configuration = Configuration(self.user, environment)
        self.database = "default"
        self.functions: dict[str, Function[Expr]] = {}
        self.added_files: dict[str, str] = {}
        """The URL of each, by the name that tasks know it by."""
        self._shipped: Scratch | None = None

    def find(self, name: TableName, database: str | None = None) -> Table | None:
        return self.metastore.find(name.database or database or self.database, name.name)

    def table(
        self, name: TableName, database: str | None = None, also: Iterable[str] = ()
    ) -> Table:
        """`also` are other names to suggest."""
        database = name.database or database or self.database
        if table := self.find(name, database):
            return table
        self.metastore.database(database, name.at)
        elsewhere = [d for d in self.metastore.databases() if self.metastore.find(d, name.name)]
        hint = did_you_mean(name.name, [*also, *(t.name for t in self.metastore.tables(database))])
        hint = f" Did you mean {elsewhere[0]}.{name.name}?" if elsewhere else hint
        raise HiveError(f"There is no table {name.name} in the database {database}.{hint}", name.at)

    def files(self, store: Store) -> list[InputFile]:
        return self.storage.input_files([store.location], recursive=True, missing_ok=True)

    def location(self, url: str) -> str:
        """An absolute path for HDFS, and a URL for any other file system."""
        if not url:
            raise HiveError("A location cannot be empty.")
        filesystem, path = self.storage.resolve(url)
        return path if filesystem is self.storage.hdfs else self.storage.uri(url)

    def local(self, path: str) -> str:
        """The URL of a path on the host's disk."""
        if not path:
            raise HiveError("A path cannot be empty.")
        plain = Path(path.removeprefix("file://").removeprefix("file:")).expanduser()
        return f"file://{os.path.abspath(self.directory / plain)}"

    def anywhere(self, path: str) -> str:
        """The location of a URL, or of a path on the host's disk."""
        return self.location(path) if "://" in path else self.local(path)

    def read_script(self, path: str) -> str:
        filesystem, plain = self.storage.resolve(self.anywhere(path))
        if not filesystem.isfile(plain):
            raise HiveError(f"There is no script {path}.")
        data = filesystem.cat_file(plain)
        try:
            return str(data, "utf-8-sig")
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            raise HiveError(f"{path}, line {line}: this is not UTF-8. Save it as UTF-8.") from None

    def note(self, kind: str, text: str) -> None:
        self.runtime.events.emit(Note(kind, text))

    def shipped_directory(self) -> str:
        """Copies of the added files as they are now, so that an edited script takes effect."""
        self._shipped = self._shipped or Scratch()
        for stale in self._shipped.path.iterdir():
            shutil.rmtree(stale) if stale.is_dir() else stale.unlink()
        for name, url in self.added_files.items():
            filesystem, path = self.storage.resolve(url)
            filesystem.get(path, str(self._shipped.path / name), recursive=True)
        return str(self._shipped.path)
