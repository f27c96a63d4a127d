"""FOREACH: its nested block, GENERATE and FLATTEN."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from shufflelab_engine.dataflow import types
from shufflelab_engine.dataflow.expressions import Column, Expr, call, columns_in, is_volatile
from shufflelab_engine.dataflow.plan import Plan, Project, Unnest
from shufflelab_engine.events import Note
from shufflelab_engine.pig import bags
from shufflelab_engine.pig.casts import cast
from shufflelab_engine.pig.errors import PigError, Syntax
from shufflelab_engine.pig.groups import BUILDS_BAG, GroupedBag, Reducer
from shufflelab_engine.pig.operators.step import Step
from shufflelab_engine.pig.printing import cells_of, map_entries
from shufflelab_engine.pig.relations import Relation, prefixed, project, side_by_side
from shufflelab_engine.pig.schema import (
    BYTEARRAY,
    CHARARRAY,
    LONG,
    TEXTS,
    BagType,
    Field,
    MapType,
    PigType,
    TupleType,
    check_unique,
    compact,
    declared_field,
    declared_fields,
)
from shufflelab_engine.pig.scope import SPANS, Scope
from shufflelab_engine.pig.values import Value, list_of, tuple_of

type Output = tuple[Value, bool, Syntax | None]
"""A value, whether it is flattened, and its AS clause."""

_COGROUP = "COGROUP never uses it. GROUP and total each input by itself, then JOIN the totals"
_BAG_KEPT = "the FOREACH also generates a bag, which needs every row. Drop it if totals are enough"


def foreach(step: Step) -> Relation:
    source, (_, *block, generate) = step.input, step.syntax
    reducer = Reducer(source.grouping) if source.grouping else None
    scope = step.scope(reducer.row if reducer else source.row)
    for statement in block:
        name, value = str(statement.children[0]), _nested(statement, scope)
        scope = replace(scope, block={**scope.block, name: value})
        step.alias.nested[name] = TupleType(value.schema or (value.field,))
    outputs = _outputs(generate, scope)
    plan, rows = source.plan, _only_rows(reducer, outputs) if reducer else None
    if reducer:
        combines = _combines(step, reducer, outputs)
        operators = {statement.children[1].data for statement in block}
        only_sorts = "order" in operators and operators.isdisjoint(["limit", "foreach", "distinct"])
        reducer.sorts_bags = only_sorts and not combines
        plan = reducer.rows(rows, step.ties) if rows else reducer.plan(combines)
    pieces = []
    for value, flattened, declared in outputs:
        if rows and value.grouped is rows:
            value = replace(rows.row, name=value.name, present=True)
        elif flattened and isinstance(value.type, BagType | MapType):
            plan, value = _unnest(plan, value)
        elif flattened and isinstance(value.type, TupleType) and not value.present:
            column = Column("tuple", value.expr.type)
            plan = Project(plan, (*((c, c) for c in plan.columns), (column, value.expr)))
            value = replace(value, expr=column)
        pieces.append(_piece(value, flattened, declared))
    return project(plan, _row(pieces, outputs), step.label)


def _outputs(generate: Syntax, scope: Scope) -> list[Output]:
    outputs: list[Output] = []
    for output in generate.children:
        item, declared = output.children
        if item.data not in SPANS:
            outputs.append((scope.value(item), output.data == "flatten", declared))
            continue
        values = scope.values([item])
        if output.data == "flatten" and not declared and scope.row.schema:
            outputs += [(value, True, None) for value in values]
        elif not scope.row.schema and values[0].type == TupleType():
            outputs.append((replace(values[0], present=True), True, declared))
        elif declared:
            outputs.append((tuple_of(values), True, declared))
        else:
            outputs += [(value, False, None) for value in values]
    return outputs


def _only_rows(reducer: Reducer, outputs: Sequence[Output]) -> GroupedBag | None:
    """The sorted bag, if flattening it beside the key is all that is asked of the groups."""
    keys = set(reducer.grouping.keys)
    match [output for output in outputs if not columns_in(output[0].expr) <= keys]:
        case [(Value(grouped=GroupedBag() as bag), True, _)] if bag.order and not bag.distinct:
            is_repeatable = not any(is_volatile(value.expr) for value, _, _ in outputs)
            return bag if is_repeatable and not reducer.grouping.conditions else None
    return None


def _unnest(plan: Plan, value: Value) -> tuple[Plan, Value]:
    """An empty bag drops its row, and a null one keeps it."""
    if isinstance(value.type, MapType):
        entry = TupleType((Field("key", CHARARRAY), Field("value", value.type.value)))
        value = Value(map_entries(value), BagType(entry), value.name)
    items = value.items or value.expr
    if not value.present:
        items = call("coalesce({0}, [NULL])", items.type, items)
    assert isinstance(items.type, types.Array)
    column = Column(value.name or "item", items.type.item)
    if value.items:
        item = tuple_of([Value(column, value.schema[0].type, value.schema[0].name)])
    else:
        item = Value(column, bags.item_type(value), present=value.present)
    return Unnest(plan, ((column, items),)), item.named(value.name)


def _piece(value: Value, flattened: bool, declared: Syntax | None) -> Value:
    """What one output adds to the row, as a tuple."""
    if not (flattened and isinstance(value.type, TupleType)):
        if (
            flattened
            and declared
            and value.type == BYTEARRAY
            and len(declared_fields(declared)) > 1
        ):
            return _piece(cast(value, TupleType()), True, declared)
        return tuple_of([_declared(value, declared) if declared else value])
    piece = prefixed(value, value.name)
    if declared:
        fields = declared_fields(declared)
        if value.schema and len(fields) != len(value.schema):
            raise _incompatible(fields, value.schema).at(declared)
        piece = tuple_of(_as_field(value.at(n), field) for n, field in enumerate(fields))
    if not piece.schema or (value.schema and (value.present or len(value.schema) == 1)):
        return piece
    # Pig writes one null for a null tuple, and as many fields as a tuple really has.
    printed = cells_of(piece if value.schema else value)
    template = "CASE WHEN {0} IS NULL THEN [NULL] ELSE {1} END"
    return replace(piece, cells=call(template, TEXTS, value.expr, printed))


def _row(pieces: Sequence[Value], outputs: Sequence[Output]) -> Value:
    row = side_by_side(pieces)
    check_unique(row.schema)
    # A type after AS makes Pig cast every row, which pads or cuts it to the schema.
    declared = (field for *_, syntax in outputs if syntax for field in declared_fields(syntax))
    return replace(row, cells=None) if any(field.type != BYTEARRAY for field in declared) else row


def _declared(value: Value, syntax: Syntax) -> Value:
    fields = declared_fields(syntax)
    if isinstance(value.type, TupleType) and len(fields) == len(value.schema) > 1:
        return _as_field(value, Field(value.name, TupleType(fields)))
    if len(fields) != 1:
        raise _incompatible(fields, [value.field]).at(syntax)
    return _as_field(value, fields[0] if fields else declared_field(syntax))


def _as_field(value: Value, field: Field) -> Value:
    return cast(value, _completed(field.type, value.field.type)).named(field.name or value.name)


def _completed(declared: PigType, actual: PigType) -> PigType:
    """What AS leaves unsaid stays as it was."""
    match declared, actual:
        case TupleType(), TupleType() if len(declared.fields) == len(actual.fields):
            pairs = zip(declared.fields, actual.fields, strict=True)
            return TupleType(
                tuple(Field(d.name or a.name, _completed(d.type, a.type)) for d, a in pairs)
            )
        case TupleType(()), TupleType():
            return actual
        case BagType(), BagType():
            item = _completed(declared.item, actual.item)
            assert isinstance(item, TupleType)
            return replace(declared, item=item)
        case MapType(), MapType():
            return MapType(_completed(declared.value, actual.value))
    return actual if declared == BYTEARRAY else declared


def _incompatible(declared: Sequence[Field], actual: Sequence[Field]) -> PigError:
    return PigError(
        1031,
        f'Incompatible schema: left is "{compact(declared)}", right is "{compact(actual)}". '
        f"AS names {len(declared)} field(s), and there are {len(actual)}.",
    )


def _nested(statement: Syntax, scope: Scope) -> Value:
    name, operator, *declared = statement.children
    if statement.data == "nested_value":
        value = scope.value(operator).named(str(name))
        return _declared(value, declared[0]) if declared[0] else value
    bag = bags.as_bag(scope.value(operator.children[0]))
    match operator:
        case Syntax("filter", [_, test]):
            bag = bags.filter_bag(bag, lambda row: scope.inside(row).condition(test).expr)
        case Syntax("distinct"):
            bag = bags.distinct_bag(bag)
        case Syntax("order", [_, keys]):
            bag = bags.sort_bag(bag, lambda row: scope.inside(row).sort_keys(keys))
        case Syntax("limit", [_, count]):
            bag = bags.limit_bag(bag, cast(scope.value(count), LONG).expr)
        case Syntax("cross", inputs):
            sides = [(bags.as_bag(scope.value(one)), True, None) for one in inputs]
            bag = _product(sides, [])
        case Syntax("foreach", [_, generate]):
            bag = _nested_foreach(bag, lambda row: _outputs(generate, scope.inside(row)))
    return bag.named(str(name))


def _nested_foreach(bag: Value, generate: Callable[[Value], list[Output]]) -> Value:
    def one_row(row: Value) -> Value:
        outputs = generate(row)
        return _row([_piece(*output) for output in outputs], outputs)

    kind = bags.item_type(bag)
    trial = generate(Value(Column("item", kind.stored), kind))
    if any(flattened and isinstance(value.type, BagType) for value, flattened, _ in trial):
        return bags.flat_map(bag, lambda row: _product(generate(row), []))
    return bags.map_bag(bag, one_row, bags.NESTED_FOREACH)


def _product(outputs: Sequence[Output], pieces: Sequence[Value]) -> Value:
    """A bag with a tuple for each combination of the flattened bags' tuples."""
    if len(pieces) == len(outputs):
        row = _row(pieces, outputs)
        assert isinstance(row.type, TupleType)
        return Value(list_of([row.expr], row.type.stored), BagType(row.type))
    value, flattened, declared = outputs[len(pieces)]

    def with_next(item: Value) -> Value:
        return _product(outputs, [*pieces, _piece(item.named(value.name), flattened, declared)])

    return (
        bags.flat_map(value, with_next)
        if flattened and isinstance(value.type, BagType)
        else with_next(value)
    )


def _combines(step: Step, reducer: Reducer, outputs: Sequence[Output]) -> bool:
    """Whether Pig would use the combiner. If it would not, and could be made to, say how."""
    grouping = reducer.grouping
    used: list[Expr] = [value.expr for value, _, _ in outputs]
    reasons = reducer.obstacles(used)
    obstacles = [grouping.obstacle, *reasons, _COGROUP if grouping.sides[1:] else None]
    if all(obstacle is None for obstacle in obstacles):
        return step.planner.properties.combine
    advice = next((one for one in obstacles if one and one != BUILDS_BAG), None)
    if BUILDS_BAG in reasons:
        whole = [
            v
            for v, flattened, _ in outputs
            if v.grouped and not flattened and not v.grouped.obstacle
        ]
        advice = _BAG_KEPT if whole and None in reasons and not advice else None
    if advice and reasons and "" not in obstacles:
        text = f"{step.alias.name} runs without a combiner, so every row is shuffled: {advice}."
        step.planner.note(Note("missing-combiner", text))
    return False
