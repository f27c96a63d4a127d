"""What a query's conditions rule out before any row is read: partitions, buckets, row groups."""

import itertools
import math
from collections.abc import Sequence

import pyarrow as pa

from shufflelab_engine.dataflow.evaluate import constant_value, evaluate
from shufflelab_engine.dataflow.expressions import (
    AND,
    TRUE,
    Call,
    Column,
    Expr,
    all_of,
    call,
    columns_in,
    is_volatile,
)
from shufflelab_engine.dataflow.types import BOOLEAN, STRING
from shufflelab_engine.formats.columnar import Test
from shufflelab_engine.hive import types
from shufflelab_engine.hive.casts import cast
from shufflelab_engine.hive.functions.hashing import bucket_of
from shufflelab_engine.hive.functions.logic import COMPARISONS, OR
from shufflelab_engine.hive.functions.registry import is_constant
from shufflelab_engine.hive.python_values import arrow_type
from shufflelab_engine.hive.tables import Buckets, Table, partition_values

_OPERATORS = {COMPARISONS[operator]: operator for operator in ("=", "<", "<=", ">", ">=")}
_MIRRORED = str.maketrans("<>", "><")
_MAX_BUCKET_KEYS = 10_000


def typed_values(table: Table, names: Sequence[str]) -> pa.Table:
    """A row for each partition, with the values of its partition columns."""
    rows = [partition_values(name) for name in names]
    texts = [Column(column.name, STRING) for column in table.partition_columns]
    given = pa.table(
        {str(n): pa.array([r[n] for r in rows], pa.string()) for n in range(len(texts))}
    )
    values = [cast(text, c.type) for text, c in zip(texts, table.partition_columns, strict=True)]
    return given if values == texts else evaluate(values, texts, given)


def implied(condition: Expr, known: set[Column]) -> Expr:
    """A condition on the known columns alone, which holds wherever `condition` does."""
    if columns_in(condition) <= known and not is_volatile(condition):
        return condition
    if isinstance(condition, Call) and condition.template in (AND, OR):
        parts = [implied(part, known) for part in condition.args]
        if condition.template == AND:
            return all_of(parts)
        return TRUE if TRUE in parts else call(OR, BOOLEAN, *parts)
    return TRUE


def tests_in(conditions: Sequence[Expr], columns: Sequence[Column]) -> list[Test]:
    """Those that compare a column with constants."""
    found = (_comparison(condition) for condition in conditions)
    return [
        Test(column.name, operator, tuple(map(constant_value, values)))
        for column, operator, values in filter(None, found)
        if column in columns and types.is_primitive(column.type)
    ]


def buckets_for(tests: Sequence[Test], buckets: Buckets, table: Table) -> set[int] | None:
    """The buckets that can hold the rows, if the tests list the values of every bucket column."""
    listed = {test.column: test.values for test in tests if test.operator == "="}
    choices = [listed.get(name, ()) for name in buckets.columns]
    if not 0 < math.prod(map(len, choices)) <= _MAX_BUCKET_KEYS:
        return None
    keys = [Column(name, table.column(name).type) for name in buckets.columns]
    # 0.0 equals -0.0, but their hashes differ.
    if any(types.is_floating(key.type) for key in keys):
        return None
    values = zip(*itertools.product(*choices), strict=True)
    arrays = [pa.array(one, arrow_type(key.type)) for one, key in zip(values, keys, strict=True)]
    rows = pa.Table.from_arrays(arrays, list(buckets.columns))
    return set(
        evaluate([bucket_of(keys, buckets.count, buckets.version)], keys, rows)[0].to_pylist()
    )


def _comparison(condition: Expr) -> tuple[Column, str, Sequence[Expr]] | None:
    if not isinstance(condition, Call):
        return None
    if condition.template == OR:
        left, right = map(_comparison, condition.args)
        alike = left and right and left[:2] == right[:2]
        return (*left[:2], [*left[2], *right[2]]) if left and right and alike else None
    operator = (
        "=" if condition.template.startswith("{0} IN (") else _OPERATORS.get(condition.template)
    )
    if operator is None:
        return None
    first, *others = condition.args
    if len(others) == 1 and is_constant(first):
        first, others, operator = others[0], [first], operator.translate(_MIRRORED)
    if isinstance(first, Column) and all(map(is_constant, others)):
        return first, operator, others
    return None
