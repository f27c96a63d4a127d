"""LOAD DATA, which copies or moves files without looking at their rows."""

import posixpath
import shutil
import uuid
from collections.abc import Sequence
from dataclasses import replace

from shufflelab_engine.formats.columnar import kind_of
from shufflelab_engine.formats.files import InputFile
from shufflelab_engine.formats.storage import MissingInputError
from shufflelab_engine.hdfs.blocks import StagedFile
from shufflelab_engine.hive.context import Context
from shufflelab_engine.hive.errors import HiveError, located
from shufflelab_engine.hive.execution import Execution
from shufflelab_engine.hive.parser.queries import Parser
from shufflelab_engine.hive.planner.scans import scan
from shufflelab_engine.hive.statements.clauses import partition_spec, table_named, whole_partition
from shufflelab_engine.hive.statements.inserting import static_part
from shufflelab_engine.hive.statements.publishing import Destination, free_names, skips_lines
from shufflelab_engine.hive.statements.table import statement
from shufflelab_engine.hive.tables import Table
from shufflelab_engine.runtime.record import JobRun

_HADOOP_MAGIC = {b"SEQ\x06": "SequenceFile", b"RCF\x01": "RCFile", b"Obj\x01": "Avro file"}


@statement("load data")
def _load(execution: Execution, parser: Parser) -> None:
    parser.expect("load data")
    local, _, at, path = parser.accept("local"), parser.expect("inpath"), parser.at, parser.string()
    overwrite, _ = bool(parser.accept("overwrite")), parser.expect("into table")
    table = table_named(execution, parser)
    with located(parser.at):
        spec = partition_spec(execution, parser, table)
        destination = Destination(execution, table, static_part(execution, table, spec), overwrite)
    parser.end()
    with located(at):
        url, files = _input(execution.context, path, bool(local))
        for file in files:
            _check_format(file, table)
    if destination.dynamic or table.store.buckets:
        _rewrite(destination, url, files)
    elif all(file.located for file in files):
        _move(destination, whole_partition(table, spec), files)
    else:
        copies = [_staged(execution, file) for file in files]
        with execution.metastore.transaction():
            destination.publish({whole_partition(table, spec): copies})


def _input(context: Context, path: str, local: bool) -> tuple[str, list[InputFile]]:
    url = context.local(path) if local else context.location(path)
    try:
        files = context.storage.input_files([url], recursive=True)
    except MissingInputError as error:
        other = context.location(path) if local else context.local(path)
        if not context.storage.input_files([other], recursive=True, missing_ok=True):
            moved = "" if local else " LOAD DATA moves its files, so it can load them only once."
            raise HiveError(f"{error}{moved}") from None
        where = (
            "in HDFS: leave out LOCAL"
            if local
            else "on the local disk: write LOAD DATA LOCAL INPATH"
        )
        raise HiveError(
            f"Input path does not exist: {context.storage.uri(url)}. It is {where}."
        ) from None
    if not files:
        raise HiveError(f"There are no files to load in {path}.")
    return url, files


def _check_format(file: InputFile, table: Table) -> None:
    with file.open() as stream:
        head, _, found = stream.read(4), stream.seek(0), kind_of(stream)
    if head in _HADOOP_MAGIC:
        raise HiveError(
            f"{file.path} is Hadoop's own {_HADOOP_MAGIC[head]}, which is not supported."
        )
    if file.size and found != table.store.bytes_as:
        declared, actual = table.store.file_format.upper(), (found or "textfile").upper()
        raise HiveError(
            f"{file.path} is {actual}, but {table.name} is stored as {declared}, and LOAD does not "
            f"convert. Load it into a table STORED AS {actual}, and INSERT from that."
        )


def _staged(execution: Execution, file: InputFile) -> StagedFile:
    with file.open() as source, execution.staging.create(file.name) as copy:
        shutil.copyfileobj(source, copy, 2**20)
    return copy.staged


def _move(destination: Destination, name: str, files: Sequence[InputFile]) -> None:
    context = destination.execution.context
    namenode = context.storage.hdfs.namenode
    with context.metastore.transaction():
        store = destination.prepared([name])[name]
        filesystem, directory = context.storage.resolve(store.location)
        if filesystem is not context.storage.hdfs:
            destination.publish({name: [_staged(destination.execution, file) for file in files]})
            for file in files:
                namenode.delete(file.path)
            return
        # They step aside first, because they may lie in the directory that is overwritten.
        aside = f"/.loading-{uuid.uuid4().hex}"
        for number, file in enumerate(files):
            namenode.rename(file.path, f"{aside}/{number}")
        destination.publish({name: []})
        for number, new in enumerate(free_names(context, store, (f.name for f in files), False)):
            namenode.rename(f"{aside}/{number}", posixpath.join(directory, new))
        namenode.delete(aside)


def _rewrite(destination: Destination, url: str, files: Sequence[InputFile]) -> None:
    """A job sorts the rows into buckets and partitions, whose values are the last fields."""
    execution, table = destination.execution, destination.table
    store = replace(table.store.emptied(url), columns=destination.columns, buckets=None)
    rows = scan(execution.context, replace(table, store=store, partition_columns=()), None)
    # The new files have no header, but the table would skip their first line as one.
    if skips_lines(table):
        raise HiveError(
            f"LOAD has to rewrite these rows, and {table.name} skips lines of every file, so rows "
            "would be lost. Load a plain table, and INSERT into one that skips no lines."
        )
    work = destination.work(rows.plan, rows.columns)

    def finish(run: JobRun) -> None:
        for file in files:
            if file.located:
                execution.context.committer.remove(file.path)
        work.finish(run)

    execution.perform(replace(work, finish=finish))
