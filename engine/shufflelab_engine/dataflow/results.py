"""A job's kept rows as a result set, and as lines of text for a writer."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import pyarrow as pa

from shufflelab_engine.dataflow.evaluate import evaluate
from shufflelab_engine.dataflow.expressions import Column, Expr
from shufflelab_engine.formats.lines import join_lines
from shufflelab_engine.runtime.answer import Rows
from shufflelab_engine.runtime.record import JobRun

if TYPE_CHECKING:
    import pandas as pd


def rows_of(
    run: JobRun,
    columns: Sequence[Column],
    names: Sequence[str],
    line: Expr,
    cells: Sequence[Expr],
    values: Sequence[Expr] | None = None,
    finish: Callable[[pa.Table], pa.Table] = lambda table: table,
) -> Rows:
    """Nothing is read or formatted until it is asked for.

    Over the kept `columns`, `line` prints a row, `cells` print each of its values, and `values`
    (by default the columns themselves) fill the DataFrame, after `finish` has adjusted them.
    """

    def text() -> str:
        printed = (evaluate([line], columns, table)[0] for table in run.kept_tables())
        return b"".join(map(join_lines, printed)).decode(errors="replace")

    def frame(limit: int | None) -> pd.DataFrame:
        table = pa.concat_tables(run.kept_first(limit) or [pa.table({})])
        result = to_frame(finish(evaluate(values or columns, columns, table)))
        return result.set_axis(list(names), axis="columns")

    def preview(limit: int) -> tuple[Sequence[str], Sequence[Sequence[str]]]:
        table = pa.concat_tables(run.kept_first(limit) or [pa.table({})])
        shown = (column.to_pylist() for column in evaluate(cells, columns, table).columns)
        return names, [[cell or "" for cell in row] for row in zip(*shown, strict=True)]

    return Rows(run.kept_rows(), text, frame, preview)


def to_frame(table: pa.Table) -> pd.DataFrame:
    """Integers and booleans stay so when some are null, and arrays and maps become Python's."""
    import pandas as pd

    def convert(column: pa.ChunkedArray) -> pd.Series:
        if pa.types.is_nested(column.type):
            return pd.Series(column.to_pylist(maps_as_pydicts="lossy"), dtype=object)
        series: pd.Series = column.to_pandas()
        if column.null_count and (pa.types.is_integer(column.type) or column.type == pa.bool_()):
            return pd.Series(column, dtype=pd.ArrowDtype(column.type)).convert_dtypes()
        return series

    return pd.DataFrame(dict(enumerate(map(convert, table.columns))))
