"""DUMP's rows: as Pig prints them, and as a DataFrame."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from shufflelab_engine.dataflow.evaluate import evaluate
from shufflelab_engine.dataflow.results import rows_of, to_frame
from shufflelab_engine.pig.printing import text_of
from shufflelab_engine.pig.python_values import decoder
from shufflelab_engine.pig.relations import Relation, plain, project
from shufflelab_engine.pig.schema import BIG_NUMBERS, DATETIME, PigType, Simple
from shufflelab_engine.runtime.answer import Rows
from shufflelab_engine.runtime.record import JobRun

if TYPE_CHECKING:
    import pandas as pd


def printable(relation: Relation) -> Relation:
    """The relation with just the columns that DUMP needs."""
    return project(relation.plan, replace(plain(relation.row), cells=relation.row.cells))


def dumped(run: JobRun, relation: Relation) -> Rows:
    """`relation` is printable, and `run` kept its rows."""
    row, columns = relation.row, relation.plan.columns
    names = [field.name or f"${n}" for n, field in enumerate(row.schema)]
    rows = rows_of(run, columns, names, text_of(row), [text_of(field) for field in row.fields])

    def first(limit: int | None) -> pa.Table:
        table = pa.concat_tables(run.kept_first(limit) or [pa.table({})])
        return table if len(table) else evaluate(columns, columns, table)

    def ragged(limit: int | None) -> tuple[list[str], list[list[Any]]]:
        lists = first(limit)[0].to_pylist()
        width = max(map(len, lists), default=0)
        return [f"${n}" for n in range(width)], [one + [None] * (width - len(one)) for one in lists]

    def preview(limit: int) -> tuple[Sequence[str], Sequence[Sequence[str]]]:
        headings, lists = ragged(limit)
        return headings, [[cell or "" for cell in one] for one in lists]

    def frame(limit: int | None) -> pd.DataFrame:
        import pandas as pd

        if not row.schema:
            headings, lists = ragged(limit)
            return pd.DataFrame(lists, columns=headings)
        table = first(limit)
        series = {n: _series(table[n], field.type) for n, field in enumerate(row.schema)}
        return pd.DataFrame(series).set_axis(names, axis="columns")

    return replace(rows, frame=frame, preview=rows.preview if row.schema else preview)


def _series(column: pa.ChunkedArray, kind: PigType) -> pd.Series[Any]:
    import pandas as pd

    if kind == DATETIME:
        column = column.flatten()[0].cast(pa.timestamp("ms", "UTC"))
    elif kind in BIG_NUMBERS or not isinstance(kind, Simple):
        return pd.Series(list(map(decoder(kind), column.to_pylist())), dtype=object)
    return to_frame(pa.table({"value": column}))[0]
