"""What the user should hear about a statement that succeeded."""

from collections.abc import Iterator, Sequence

from shufflelab_engine.dataflow.stages import Stage
from shufflelab_engine.events import Note
from shufflelab_engine.formats.misparsed import Misfit, first_of_each
from shufflelab_engine.hive.storage.source import TableSource
from shufflelab_engine.hive.tables import OPEN_CSV, Table
from shufflelab_engine.runtime.record import JobRun

_PARTITIONS_WORTH_PRUNING = 8


def notes_on(runs: Sequence[JobRun]) -> list[Note]:
    return list(dict.fromkeys(note for run in runs for note in _of_job(run)))


def _of_job(run: JobRun) -> Iterator[Note]:
    stage = run.spec.details
    for side, branch in enumerate(stage.maps if isinstance(stage, Stage) else ()):
        if not isinstance(source := branch.scan.source, TableSource):
            continue
        maps = (run.maps[n] for n, (of, _) in enumerate(run.splits) if of == side)
        for misfit in first_of_each(remark for one in maps for remark in one.output.remarks):
            yield Note("misparsed-input", f"{misfit} {_advice(misfit, source.table)}")
        table, partitions = source.table, len(source.partitions)
        missed = source.conditions and not source.filters_on_partitions and source.only is None
        if missed and partitions >= _PARTITIONS_WORTH_PRUNING:
            columns = " or ".join(table.partition_names)
            yield Note(
                "missed-partition",
                f"All {partitions:,} partitions of {table.name} were read, because WHERE does not "
                f"narrow {columns}. A condition on {columns} skips whole directories.",
            )


def _advice(misfit: Misfit, table: Table) -> str:
    alter, field = f"ALTER TABLE {table.name}", misfit.field
    delimiter = quoted(misfit.delimiter or ",")
    is_csv = "csv" in table.store.serde.lower()
    match misfit.cause:
        case "encoding" if "UTF-16" in misfit.what:
            return "Save it as UTF-8, or make the table with cluster.create_table(name, path)."
        case "encoding":
            clause = "SET SERDEPROPERTIES ('serialization.encoding'='windows-1252')"
            return f"If it is Latin-1: {alter} {clause};"
        case "delimiter" if len(misfit.delimiter or "") > 1:
            return (
                "Declare ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.MultiDelimitSerDe' "
                f"WITH SERDEPROPERTIES ('field.delim'={delimiter})."
            )
        case "delimiter" if is_csv:
            return f"Declare WITH SERDEPROPERTIES ('separatorChar'={delimiter})."
        case "delimiter":
            return f"Declare ROW FORMAT DELIMITED FIELDS TERMINATED BY {delimiter}."
        case "header" | "title":
            lines = misfit.place.line
            return f"Skip it: {alter} SET TBLPROPERTIES ('skip.header.line.count'='{lines}');"
        case "quotes":
            return (
                f"Declare ROW FORMAT SERDE '{OPEN_CSV}' WITH SERDEPROPERTIES "
                f"('separatorChar'={delimiter}), or use cluster.create_table(name, path)."
            )
        case "decimal comma":
            return (
                f"Declare {field} as STRING, and read CAST(replace({field}, ',', '.') AS DOUBLE)."
            )
        case "value":
            return f"Declare {field} as STRING to see it, or add WHERE {field} IS NOT NULL."
        case "blank":
            return f"Delete the line, or add WHERE {table.store.columns[-1].name} IS NOT NULL."
        case "members":
            return "Declare the columns by the names that the file has."
        case "width" if "input.regex" in table.options(table.store):
            return "The line does not match input.regex, which has to cover all of it."
    broken = " Hive cannot read a line break inside quotes; cluster.create_table can." * is_csv
    return f"Check the line against the columns of {table.name}.{broken}"


def quoted(text: str) -> str:
    """As a string in HiveQL."""
    special = {"\t": r"\t", "\n": r"\n", "'": r"\'", "\\": r"\\"}
    return (
        "'" + "".join(special.get(c) or (c if c >= " " else f"\\{ord(c):03o}") for c in text) + "'"
    )
