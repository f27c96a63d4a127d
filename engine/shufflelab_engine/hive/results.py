"""Result sets: a query's rows, and the listings of SHOW and DESCRIBE."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import pyarrow as pa

from shufflelab_engine.dataflow.expressions import Column, Expr
from shufflelab_engine.dataflow.results import rows_of
from shufflelab_engine.hive import printing, types
from shufflelab_engine.hive.casts import cast
from shufflelab_engine.hive.planner.scope import Entry, Relation
from shufflelab_engine.hive.python_values import arrow_type, with_type
from shufflelab_engine.runtime.answer import Rows
from shufflelab_engine.runtime.record import JobRun

if TYPE_CHECKING:
    import pandas as pd


def heading(entry: Entry) -> str:
    return f"{entry.table}.{entry.name}" if entry.table else entry.name


def query_rows(run: JobRun, relation: Relation) -> Rows:
    """A column keeps its table's name only where two would be called alike."""
    names = [e.name if relation.names.count(e.name) == 1 else heading(e) for e in relation.entries]
    cells = [printing.cell(column) for column in relation.columns]
    values = [_for_python(column) for column in relation.columns]

    def with_field_names(table: pa.Table) -> pa.Table:
        pairs = zip(table.columns, values, strict=True)
        arrays = [
            array if types.is_primitive(v.type) else with_type(array, arrow_type(v.type))
            for array, v in pairs
        ]
        return pa.Table.from_arrays(arrays, table.column_names)

    return rows_of(
        run, relation.columns, names, printing.line(cells, "\t"), cells, values, with_field_names
    )


def listing(names: Sequence[str], rows: Sequence[Sequence[str]], width: int = 0) -> Rows:
    def text() -> str:
        return "".join("\t".join(cell.ljust(width) for cell in row) + "\n" for row in rows)

    def frame(limit: int | None) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame(trimmed(limit), columns=list(names), dtype=str)

    def trimmed(limit: int | None) -> list[list[str]]:
        return [[cell.rstrip() for cell in row] for row in rows[:limit]]

    return Rows(len(rows), text, frame, lambda limit: (names, trimmed(limit)))


def _for_python(column: Column) -> Expr:
    kind = types.replaced(column.type, types.TIMESTAMP, types.MICROSECONDS)
    for interval in (types.DAY_TIME, types.YEAR_MONTH):
        kind = types.replaced(kind, interval, types.text("").type)
    return cast(column, kind)
