"""GROUP, COGROUP, CUBE and DISTINCT."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

from shufflelab_engine.dataflow import types
from shufflelab_engine.dataflow.expressions import TRUE, Column, Expr, Literal, call, equals
from shufflelab_engine.dataflow.plan import Aggregate, Plan, Project, Union, Unnest, extend
from shufflelab_engine.pig.arithmetic import any_of, merged_type
from shufflelab_engine.pig.casts import cast
from shufflelab_engine.pig.cubes import groupings, known
from shufflelab_engine.pig.errors import PigError, Syntax
from shufflelab_engine.pig.groups import GroupedBag, Grouping, Reducer, Side
from shufflelab_engine.pig.operators.step import Step
from shufflelab_engine.pig.ordering import in_shuffle_order
from shufflelab_engine.pig.parser import unquote
from shufflelab_engine.pig.relations import Relation, plain, project, row_over
from shufflelab_engine.pig.schema import BOOLEAN, BYTEARRAY, CHARARRAY
from shufflelab_engine.pig.values import Value, literal, sql, tuple_of


def group(step: Step) -> Relation:
    listed, strategy = step.syntax
    if strategy and unquote(strategy).lower() not in ("collected", "merge", "regular"):
        raise PigError(1200, "Only COLLECTED, REGULAR or MERGE are valid GROUP modifiers.").at(
            strategy
        )
    inputs = step.inputs
    clauses = [one.children for one in listed.children]
    keys = matched_keys(
        [
            step.scope(relation.row).keys(by) if isinstance(by, Syntax) else []
            for (_, relation), (_, by, _) in zip(inputs, clauses, strict=True)
        ],
        "group by",
    )
    if len(inputs) == 1:
        ((name, source),) = inputs
        grouping = _grouping(step, source.plan, keys[0], Side(name, source.row))
    else:
        grouping = _cogrouping(step, inputs, keys)
    required = [n for n, clause in enumerate(clauses) if (clause[2] or "").lower() == "inner"]
    for number in required:
        grouping = _with_rows(grouping, grouping.sides[number].condition)
    # An aggregate of no rows is one row in SQL, and none in Pig.
    return (grouping if grouping.keys else _with_rows(grouping, None)).relation()


def matched_keys(keys: Sequence[Sequence[Value]], purpose: str) -> list[list[Value]]:
    """Each input's keys, cast to the types that they share."""
    if len({len(one) for one in keys}) > 1:
        raise PigError(1200, f"The arity of the {purpose} columns do not match.")
    kinds = [merged_type([key.field.type for key in column]) for column in zip(*keys, strict=True)]
    for kind, column in zip(kinds, zip(*keys, strict=True), strict=True):
        if kind is None:
            listed = " and ".join(str(key.type) for key in column)
            raise PigError(
                1107, f"Cannot merge {purpose} keys, incompatible types. Cast one of {listed}."
            )
    return [
        [cast(key, kind or BYTEARRAY) for key, kind in zip(one, kinds, strict=True)] for one in keys
    ]


def _grouping(step: Step, plan: Plan, keys: Sequence[Value], side: Side) -> Grouping:
    plan, columns = extend(plan, [key.expr for key in keys])
    key = _key(columns, keys)
    unique = tuple(dict.fromkeys(columns))
    plan = step.partitioned(plan, unique, key)
    return Grouping(plan, unique, key, (side,), step.label, step.reducers)


def _key(columns: Sequence[Column], like: Sequence[Value]) -> Value:
    members = [Value(c, key.field.type, key.name) for c, key in zip(columns, like, strict=True)]
    if len(members) > 1:
        return tuple_of(members)
    return members[0] if members else literal("all", CHARARRAY)


def _cogrouping(
    step: Step, inputs: Sequence[tuple[str, Relation]], keys: Sequence[Sequence[Value]]
) -> Grouping:
    """One stream of rows, each tagged with its input and null in the others' fields."""
    rows = [plain(relation.row) for _, relation in inputs]
    fields = [row.fields or [row] for row in rows]
    key_columns = tuple(Column(key.name or "group", key.expr.type) for key in keys[0])
    tag, null_tag = Column("input", types.TINYINT), Column("null input", types.TINYINT)
    columns = [tuple(Column(f.name or "row", f.expr.type) for f in one) for one in fields]
    output = (*key_columns, tag, null_tag, *itertools.chain(*columns))
    branches = []
    for number, (_, relation) in enumerate(inputs):
        own = Literal(number, types.TINYINT)
        nulls = [sql("{0} IS NULL", BOOLEAN, key) for key in keys[number]] or [
            literal(False, BOOLEAN)
        ]
        # Null keys from different inputs never meet.
        apart = call("CASE WHEN {0} THEN {1} END", types.TINYINT, any_of(nulls).expr, own)
        exprs: list[Expr] = [*(key.expr for key in keys[number]), own, apart]
        for other, members in enumerate(fields):
            exprs += [f.expr if other == number else Literal(None, f.expr.type) for f in members]
        items = tuple((Column(c.name, c.type), e) for c, e in zip(output, exprs, strict=True))
        branches.append(Project(relation.plan, items))
    sides = tuple(
        Side(name, row_over(own, row), equals(tag, Literal(number, types.TINYINT)))
        for number, ((name, _), own, row) in enumerate(zip(inputs, columns, rows, strict=True))
    )
    key, by = _key(key_columns, keys[0]), (*key_columns, null_tag) if key_columns else ()
    plan = step.partitioned(Union(tuple(branches), output), by, key)
    return Grouping(plan, by, key, sides, step.label, step.reducers)


def _with_rows(grouping: Grouping, side: Expr | None) -> Grouping:
    reducer = Reducer(grouping)
    count = GroupedBag(reducer, grouping.key, side).aggregate("count", TRUE, types.BIGINT)
    return reducer.where(call("{0} > 0", types.BOOLEAN, count))


def cube(step: Step) -> Relation:
    source, clauses = step.input, [clause.children for clause in step.syntax[1:]]
    listed = [(word.type, step.scope(source.row).values(items.children)) for word, items in clauses]
    dimensions = [value for _, values in listed for value in values]
    masks = groupings((word, len(values)) for word, values in listed)
    mask = Column("kept dimensions", types.Array(types.BOOLEAN))
    plan = Unnest(source.plan, ((mask, Literal(tuple(masks), types.Array(mask.type))),))
    keys = [
        sql(f"CASE WHEN {{0}}[{n}] THEN {{1}} END", one.type, mask, known(one)).named(one.name)
        for n, one in enumerate(dimensions, 1)
    ]
    others = [field for field in source.row.fields if not any(field is one for one in dimensions)]
    rows = project(plan, tuple_of([*keys, *others]))
    return _grouping(
        step, rows.plan, rows.row.fields[: len(keys)], Side("cube", rows.row)
    ).relation()


def distinct(step: Step) -> Relation:
    rows = project(step.input.plan, plain(step.input.row))
    keys = rows.plan.columns
    plan = Aggregate(step.partitioned(rows.plan, keys, rows.row), keys, reducers=step.reducers)
    return Relation(in_shuffle_order(replace(plan, label=step.label), rows.row), rows.row)
