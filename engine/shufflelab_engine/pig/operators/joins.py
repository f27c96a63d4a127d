"""JOIN, by each of Pig's strategies, and CROSS."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from shufflelab_engine.dataflow import types
from shufflelab_engine.dataflow.expressions import (
    Aggregation,
    Call,
    Column,
    Expr,
    Lambda,
    Literal,
    SortKey,
    all_of,
    call,
    equals,
)
from shufflelab_engine.dataflow.plan import (
    Aggregate,
    Columns,
    Filter,
    Join,
    JoinKind,
    Limit,
    Plan,
    Project,
    Sort,
    Unnest,
    extend,
)
from shufflelab_engine.pig.arithmetic import identity
from shufflelab_engine.pig.errors import PigError
from shufflelab_engine.pig.operators.grouping import matched_keys
from shufflelab_engine.pig.operators.step import Step
from shufflelab_engine.pig.ordering import ARRIVAL, in_shuffle_order
from shufflelab_engine.pig.parser import unquote
from shufflelab_engine.pig.relations import Relation, prefixed, project, side_by_side
from shufflelab_engine.pig.schema import DATETIME, LONG
from shufflelab_engine.pig.values import Value, placeholders, sql, tuple_of
from shufflelab_engine.runtime.splits import FileSplit
from shufflelab_engine.runtime.task import Split

_STRATEGIES = {"repl": "replicated", "default": "hash", "merge-sparse": "merge", "bloom": "hash"}
_KINDS: dict[str, JoinKind] = {"LEFT": "left", "RIGHT": "right", "FULL": "full"}
_SAMPLED_ROWS = 10_000
_SALTS = 8
"""Over how many reducers a skewed join spreads a hot key, when the script names no number."""


@dataclass(frozen=True)
class _Input:
    plan: Plan
    row: Value
    keys: Columns


def strategy_of(clause: str | None) -> str:
    name = unquote(clause).lower() if clause else "hash"
    return _STRATEGIES.get(name, name)


def join(step: Step) -> Relation:
    listed, using = step.syntax
    clauses, inputs, strategy = (
        [one.children for one in listed.children],
        step.inputs,
        strategy_of(using),
    )
    kind = _kind(clauses, inputs, strategy)
    keys = matched_keys(
        [
            step.scope(one.row).keys(clause[1])
            for (_, one), clause in zip(inputs, clauses, strict=True)
        ],
        "join",
    )
    sides = [_input(name, one, by) for (name, one), by in zip(inputs, keys, strict=True)]
    is_map_side = strategy in ("replicated", "merge") and kind in ("inner", "left")
    places = []
    if is_map_side and step.is_small:
        for number, side in enumerate(sides):
            numbered, (place,) = extend(side.plan, [ARRIVAL])
            sides[number] = replace(side, plan=numbered)
            places.append(SortKey(place))
    first = sides[0]
    plan = first.plan
    for other in sides[1:]:
        condition = all_of(map(equals, first.keys, other.keys))
        plan = Join(plan, other.plan, kind, condition, "shuffle", step.reducers, label=step.label)
        if strategy == "hash":
            plan = replace(plan, partition=_partitioner(step, keys[0]))
        elif is_map_side:
            pairing = _index(step, first, other) if strategy == "merge" else None
            plan = replace(plan, strategy="broadcast", pairing=pairing)
        elif strategy == "skewed":
            plan = _skewed(step, plan, first, other)
    if places:
        plan = Sort(plan, tuple(places), local=True, incidental=True)
    elif not is_map_side and step.is_small:
        holders = sides if kind in ("right", "full") else sides[:1]
        either = f"coalesce({placeholders(len(holders))})"
        members = [
            sql(
                either,
                LONG if key.type == DATETIME else key.type,
                *(side.keys[n] for side in holders),
            )
            for n, key in enumerate(keys[0])
        ]
        plan = in_shuffle_order(plan, members[0] if len(members) == 1 else tuple_of(members))
    return _joined(plan, sides)


def cross(step: Step) -> Relation:
    sides = [_input(name, relation, []) for name, relation in step.inputs]
    plan = sides[0].plan
    for other in sides[1:]:
        # Each reducer gets a share of the rows so far, and all of the next input.
        reducers, cell = step.reducers or 1, Column("reducer", types.BIGINT)
        if reducers == 1:
            plan = Join(plan, other.plan, strategy="shuffle", label=step.label)
            continue
        left, (share,) = extend(plan, [call(f"{{0}} % {reducers}", types.BIGINT, ARRIVAL)])
        right = Unnest(other.plan, ((cell, call(f"range({reducers})", types.Array(cell.type))),))
        plan = Join(
            left, right, "inner", equals(share, cell), "shuffle", reducers, label=step.label
        )
    return _joined(plan, sides)


def _partitioner(step: Step, keys: Sequence[Value]) -> Lambda | None:
    columns = tuple(Column("key", identity(key).type) for key in keys)
    kinds = (LONG if key.type == DATETIME else key.type for key in keys)
    members = [Value(column, kind) for column, kind in zip(columns, kinds, strict=True)]
    chosen = step.partition(members[0] if len(members) == 1 else tuple_of(members))
    return Lambda(columns, chosen) if chosen else None


def _kind(
    clauses: Sequence[Any], inputs: Sequence[tuple[str, Relation]], strategy: str
) -> JoinKind:
    if strategy not in ("hash", "replicated", "skewed", "merge"):
        raise PigError(
            1200,
            "Only REPL, REPLICATED, HASH, BLOOM, SKEWED, MERGE, and MERGE-SPARSE "
            "are valid JOIN modifiers.",
        )
    if strategy in ("skewed", "merge") and len(inputs) > 2:
        raise PigError(1200, f"{strategy.title()} join can only be applied for 2-way joins.")
    for number, (_, _, side, outer) in enumerate(clauses):
        if (side or outer) and (number or len(inputs) > 2 or not side):
            raise PigError(
                1200,
                f"Syntax error, unexpected symbol at or near '{side or outer}'. "
                "An outer join has two inputs: JOIN a BY key LEFT OUTER, b BY key.",
            ).at(side or outer)
    kind = _KINDS[clauses[0][2].type] if clauses[0][2] else "inner"
    if strategy == "replicated" and kind in ("right", "full"):
        raise PigError(1200, "Replicated join does not support (right|full) outer joins.")
    padded = {"left": inputs[1:], "right": inputs[:1], "full": inputs}.get(kind, [])
    for name, relation in padded:
        if not relation.row.schema:
            raise PigError(
                1109,
                f"Input ({name}) on which outer join is desired should have a valid schema. "
                "Name its fields with AS.",
            )
    return kind


def _input(name: str, relation: Relation, keys: Sequence[Value]) -> _Input:
    """New columns, because both inputs may come from one LOAD."""
    rows = project(relation.plan, prefixed(relation.row, name))
    assert isinstance(rows.plan, Project)
    added = tuple((Column(key.name or "key", identity(key).type), identity(key)) for key in keys)
    held = {expr: column for column, expr in rows.plan.items if isinstance(expr, Column)}
    columns = tuple(held.get(e, c) if isinstance(e, Column) else c for c, e in added)
    return _Input(replace(rows.plan, items=rows.plan.items + added), rows.row, columns)


def _joined(plan: Plan, sides: Sequence[_Input]) -> Relation:
    row = side_by_side([side.row for side in sides])
    return Relation(plan, row) if row.schema else project(plan, row)


def _skewed(step: Step, join: Join, left: _Input, right: _Input) -> Plan:
    """Spread each hot key's left rows over the reducers, and send its right rows to all of them."""
    salts = step.reducers or _SALTS
    hot = Literal(_hot_keys(step, left, salts), types.Array(types.HUGEINT))
    is_hot = call("list_contains({0}, {1})", types.BOOLEAN, hot, _hashed(left.keys))
    spread = Call(f"if({{0}}, floor(random() * {salts}), -1)", (is_hot,), types.INT, volatile=True)
    salted, (salt,) = extend(left.plan, [spread])
    copy = Column("salt", types.INT)
    is_hot = call("list_contains({0}, {1})", types.BOOLEAN, hot, _hashed(right.keys))
    copies = call(f"if({{0}}, range({salts}), [-1])", types.Array(types.INT), is_hot)
    condition = all_of([join.condition, equals(salt, copy)])
    plan = replace(
        join, left=salted, right=Unnest(right.plan, ((copy, copies),)), condition=condition
    )
    # A copy that met no left row is not unmatched: a hot key has left rows under another salt.
    wanted = call("{0} IS NOT NULL OR {1} < 0", types.BOOLEAN, salt, copy)
    return Filter(plan, wanted) if join.kind in ("right", "full") else plan


def _hashed(keys: Columns) -> Expr:
    present = " AND ".join(f"{{{n}}} IS NOT NULL" for n in range(len(keys)))
    return call(
        f"CASE WHEN {present} THEN hash({placeholders(len(keys))}) END", types.HUGEINT, *keys
    )


def _hot_keys(step: Step, left: _Input, reducers: int) -> tuple[int, ...]:
    """Pig's SAMPLER job: the hashes of the keys that fill over half a reducer's fair share."""
    key, spread = Column("key", types.HUGEINT), Column("spread", types.DOUBLE)
    random = Call("random()", (), types.DOUBLE, volatile=True)
    hashed = Project(left.plan, ((key, _hashed(left.keys)), (spread, random)))
    run = step.planner.run(Limit(Sort(hashed, (SortKey(spread),)), _SAMPLED_ROWS), step.alias.name)
    sample = Counter(
        k for table in (run.kept_tables() if run else ()) for k in table[0].to_pylist()
    )
    fair = max(sample.total() / reducers, 2)
    return tuple(int(k) for k, rows in sample.items() if k is not None and rows > fair / 2)


def _index(step: Step, left: _Input, right: _Input) -> Callable[[Split, Split], bool] | None:
    """Pig's INDEXER job: each split's range of keys, so that a map reads only what it can match."""
    ranges: list[dict[str, tuple[Any, Any]]] = []
    for side in (left, right):
        key = side.keys[0]
        ends = tuple(
            (Column(end, key.type), Aggregation(end, (key,), key.type)) for end in ("min", "max")
        )
        run = step.planner.run(Aggregate(side.plan, (), ends, local=True), step.alias.name)
        if not run or run.reducers or not isinstance(key.type, types.Atom):
            return None
        found = (tuple(next(part.tables()).to_pylist()[0].values()) for part in run.kept_splits())
        names = [str(split) for _, split in run.splits]
        from_files = all(isinstance(split, FileSplit) for _, split in run.splits)
        if not from_files or len(set(names)) < len(names):
            return None
        ranges.append(dict(zip(names, found, strict=False)))
    return partial(_overlap, ranges[0], ranges[1])


def _overlap(left: dict[str, Any], right: dict[str, Any], own: Split, other: Split) -> bool:
    if str(own) not in left or str(other) not in right:
        return True
    (low, high), (first, last) = left[str(own)], right[str(other)]
    return low is not None and first is not None and not (high < first or last < low)
