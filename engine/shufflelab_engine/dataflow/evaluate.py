"""Expressions computed in this process, with no job: for constants, pruning and printing."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from shufflelab_engine.dataflow.duck import run_here
from shufflelab_engine.dataflow.expressions import Column, Expr, Literal
from shufflelab_engine.dataflow.plan import Project, Scan
from shufflelab_engine.dataflow.plan_sql import compile_fragment
from shufflelab_engine.dataflow.sources import InlineRows


def evaluate(exprs: Sequence[Expr], columns: Sequence[Column], table: pa.Table) -> pa.Table:
    """A column for each expression over `table`, whose columns are `columns` by position."""
    items = tuple((Column("value", expr.type), expr) for expr in exprs)
    query = compile_fragment(Project(Scan(InlineRows(table), tuple(columns)), items))
    if len(table):
        return pa.concat_tables(run_here(query, table))
    # One row of nulls gives the types that no rows would not.
    nulls = _row_of_nulls(len(columns))
    return pa.concat_tables(run_here(query, nulls)).slice(0, 0)


def constant_value(expr: Expr) -> Any:
    """The value of an expression that reads no column."""
    if isinstance(expr, Literal):
        return expr.value
    return evaluate([expr], (), _row_of_nulls(0))[0][0].as_py()


def _row_of_nulls(width: int) -> pa.Table:
    return pa.table({f"c{n}": pa.nulls(1) for n in range(max(width, 1))})
