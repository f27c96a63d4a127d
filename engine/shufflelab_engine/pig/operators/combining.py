"""UNION, by position or ONSCHEMA."""

from collections.abc import Sequence
from functools import reduce

from shufflelab_engine.dataflow.expressions import Column
from shufflelab_engine.dataflow.plan import Union
from shufflelab_engine.pig.casts import cast
from shufflelab_engine.pig.errors import PigError
from shufflelab_engine.pig.operators.step import Step
from shufflelab_engine.pig.relations import Relation, plain, project, row_over
from shufflelab_engine.pig.schema import Field, TupleType, common_tuple, common_type
from shufflelab_engine.pig.values import Value, literal, tuple_of


def union(step: Step) -> Relation:
    relations = [relation for _, relation in step.inputs]
    rows = [relation.row for relation in relations]
    rows = _by_name(rows) if step.syntax[0] else _by_position(rows)
    branches = [
        project(one.plan, plain(row)).plan for one, row in zip(relations, rows, strict=True)
    ]
    output = tuple(Column(column.name, column.type) for column in branches[0].columns)
    return Relation(Union(tuple(branches), output, label=step.label), row_over(output, rows[0]))


def _by_position(rows: Sequence[Value]) -> list[Value]:
    kind = reduce(common_tuple, (TupleType(row.schema) for row in rows))
    if not kind.fields:
        return [cast(row, kind) for row in rows]
    return [
        tuple_of(
            cast(row.at(n), field.type).named(field.name) for n, field in enumerate(kind.fields)
        )
        for row in rows
    ]


def _by_name(rows: Sequence[Value]) -> list[Value]:
    merged: list[Field] = []
    placed: list[dict[int, Value]] = []
    for row in rows:
        if not row.schema or not all(field.name for field in row.schema):
            raise PigError(
                1116,
                "UNION ONSCHEMA cannot be used with relations that have null schema. "
                "Name every field with AS.",
            )
        placed.append({})
        for value in row.fields:
            placed[-1][_merge_into(merged, value.field, taken=placed[-1])] = value
    return [
        tuple_of(
            cast(own.get(n) or literal(None, field.type), field.type).named(field.name)
            for n, field in enumerate(merged)
        )
        for own in placed
    ]


def _merge_into(merged: list[Field], field: Field, taken: dict[int, Value]) -> int:
    """The position of the field's column. a::x and x are one column, called x."""
    for position, other in enumerate(merged):
        short, long = sorted([field.name or "", other.name or ""], key=len)
        if position in taken or not (short == long or long.endswith(f"::{short}")):
            continue
        if not (kind := common_type(other.type, field.type)):
            raise PigError(
                1031,
                f"Incompatible types for merging schemas. Field schema: {other} "
                f"Other field schema: {field}. Cast one of them.",
            )
        merged[position] = Field(short, kind)
        return position
    merged.append(field)
    return len(merged) - 1
