"""Comparisons, boolean operators and choices."""

import functools
import re
from collections.abc import Sequence
from functools import partial

from shufflelab_engine.dataflow import java_regex
from shufflelab_engine.dataflow.evaluate import constant_value
from shufflelab_engine.dataflow.expressions import (
    EQUALS,
    NULL_SAFE_EQUALS,
    Call,
    Expr,
    Literal,
    PyCall,
    all_of,
    call,
    let,
)
from shufflelab_engine.dataflow.types import BOOLEAN, FLOAT, NULL, STRING, Struct
from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.hive import types
from shufflelab_engine.hive.casts import cast, field, to_common
from shufflelab_engine.hive.errors import HiveError
from shufflelab_engine.hive.functions.registry import SCALARS, Function, is_constant, scalar, slots

OR = "{0} OR {1}"
COMPARISONS = {operator: f"{{0}} {operator} {{1}}" for operator in ("<>", "<", "<=", ">", ">=")}
COMPARISONS |= {"=": EQUALS, "<=>": NULL_SAFE_EQUALS}


def condition(value: Expr) -> Expr:
    if value.type not in (BOOLEAN, NULL):
        raise HiveError(f"Expected a condition, but this is of type {types.type_name(value.type)}.")
    return cast(value, BOOLEAN)


def comparable(left: Expr, right: Expr) -> tuple[Expr, Expr]:
    left, right = _read_like(left, right), _read_like(right, left)
    kind = types.comparison_type(left.type, right.type)
    if types.is_text(kind):
        # No cast, so that joins and pruning still see a plain column.
        return (
            (cast(left, kind), cast(right, kind))
            if NULL in (left.type, right.type)
            else (left, right)
        )
    return cast(left, kind), cast(right, kind)


def compare(operator: str, left: Expr, right: Expr) -> Expr:
    return call(COMPARISONS[operator], BOOLEAN, *comparable(left, right))


SCALARS.update({op: Function(op, partial(compare, op)) for op in COMPARISONS})


def _read_like(value: Expr, other: Expr) -> Expr:
    """Hive reads a constant as the type of what it is compared with, where it can."""
    if not isinstance(value, Literal) or isinstance(other, Literal) or value.value is None:
        return value
    if types.is_char(other.type) and value.type == STRING:
        return types.text(value.value.rstrip(" "))
    if other.type == FLOAT and (types.is_number(value.type) or value.type == STRING):
        return cast(value, FLOAT)
    if types.is_integer(other.type) and re.fullmatch(r"-?[0-9]{1,18}", str(value.value)):
        narrowed = cast(value, other.type)
        return narrowed if isinstance(narrowed, Literal) else value
    return value


def any_of(conditions: Sequence[Expr]) -> Expr:
    if len(conditions) < 2:
        return conditions[0] if conditions else Literal(False, BOOLEAN)
    half = len(conditions) // 2
    return call(OR, BOOLEAN, any_of(conditions[:half]), any_of(conditions[half:]))


@scalar("and")
def _and(*conditions: Expr) -> Expr:
    return all_of(map(condition, conditions))


@scalar("or")
def _or(*conditions: Expr) -> Expr:
    return any_of([condition(one) for one in conditions])


@scalar("not")
def negated(value: Expr) -> Expr:
    return call("NOT {0}", BOOLEAN, condition(value))


@scalar("isnull")
def is_null(value: Expr) -> Expr:
    return call("{0} IS NULL", BOOLEAN, value)


@scalar("isnotnull")
def is_not_null(value: Expr) -> Expr:
    return call("{0} IS NOT NULL", BOOLEAN, value)


@scalar("istrue")
def is_true(value: Expr) -> Expr:
    return call("coalesce({0}, false)", BOOLEAN, cast(value, BOOLEAN))


@scalar("isfalse")
def _is_false(value: Expr) -> Expr:
    return is_true(negated(cast(value, BOOLEAN)))


@scalar("isnottrue")
def _is_not_true(value: Expr) -> Expr:
    return negated(is_true(value))


@scalar("isnotfalse")
def _is_not_false(value: Expr) -> Expr:
    return negated(_is_false(value))


@scalar("typeof")
def _typeof(value: Expr) -> Expr:
    return types.text(types.type_name(value.type))


@scalar("<literal>")
def _typed_literal(value: Expr) -> Expr:
    """Unlike a cast, DATE '...' and its like have to be valid."""
    if is_constant(value) and constant_value(value) is None:
        raise HiveError(f"This is not a valid {types.type_name(value.type)}.")
    return value


@scalar("between")
def _between(value: Expr, low: Expr, high: Expr) -> Expr:
    return all_of([compare(">=", value, low), compare("<=", value, high)])


@scalar("in")
def _in(value: Expr, *candidates: Expr) -> Expr:
    if isinstance(value.type, Struct):
        return any_of([_same_row(value, candidate) for candidate in candidates])
    pairs = [comparable(value, candidate) for candidate in candidates]
    if len(pairs) < 2 or any(left.type != pairs[0][0].type for left, _ in pairs):
        return any_of([call(EQUALS, BOOLEAN, *pair) for pair in pairs])
    listed = (right for _, right in pairs)
    return call(f"{{0}} IN ({slots(len(pairs), 1)})", BOOLEAN, pairs[0][0], *listed)


def _same_row(left: Expr, right: Expr) -> Expr:
    ours, theirs = _members(left), _members(right)
    if len(ours) != len(theirs):
        raise HiveError(f"IN compares {len(ours)} values with {len(theirs)}.")
    return all_of(map(partial(compare, "="), ours, theirs))


def _members(row: Expr) -> Sequence[Expr]:
    if isinstance(row, Call) and row.template.startswith("struct_pack("):
        return row.args
    return (
        [field(row, n) for n in range(len(row.type.fields))]
        if isinstance(row.type, Struct)
        else [row]
    )


@scalar("like")
def _like(text: Expr, pattern: Expr, escape: Expr | None = None) -> Expr:
    text, pattern = cast(text, STRING), cast(pattern, STRING)
    if escape:
        return call("{0} LIKE {1} ESCAPE {2}", BOOLEAN, text, pattern, cast(escape, STRING))
    if isinstance(pattern, Literal) and "\\" not in (pattern.value or ""):
        return call("{0} LIKE {1}", BOOLEAN, text, pattern)
    # A backslash escapes only _ and %.
    escaped = r"replace(replace(replace({1}, '\', '\\'), '\\_', '\_'), '\\%', '\%')"
    return call(rf"{{0}} LIKE {escaped} ESCAPE '\'", BOOLEAN, text, pattern)


@scalar("rlike regexp")
def _rlike(text: Expr, pattern: Expr) -> Expr:
    if pattern == types.text(""):
        return call("if({0} IS NULL, NULL, false)", BOOLEAN, text)
    return java_regex.matches(cast(text, STRING), cast(pattern, STRING))


@scalar("case if")
def case(test: Expr, then: Expr, *others: Expr) -> Expr:
    """Tests and results in turn, and last the result if no test holds."""
    if len(others) % 2 == 0:
        raise HiveError("if(test, then, otherwise) takes 3 arguments.")
    args = [test, then, *others]
    *results, otherwise = to_common([*args[1::2], args[-1]])
    args[:-1:2], args[1::2] = map(condition, args[:-1:2]), results
    whens = " ".join(f"WHEN {{{n}}} THEN {{{n + 1}}}" for n in range(0, len(args) - 1, 2))
    return call(f"CASE {whens} ELSE {{{len(args) - 1}}} END", otherwise.type, *args[:-1], otherwise)


@scalar("coalesce nvl ifnull")
def coalesce(first: Expr, *others: Expr) -> Expr:
    values = to_common([first, *others])
    return call(f"coalesce({slots(len(values))})", values[0].type, *values)


@scalar("nullif")
def _nullif(value: Expr, unwanted: Expr) -> Expr:
    return let(value, lambda v: case(compare("=", v, unwanted), types.null(), v))


def _extreme(function: str, first: Expr, second: Expr, *others: Expr) -> Expr:
    kinds = [value.type for value in (first, second, *others)]
    try:
        kind = functools.reduce(types.comparison_type, kinds)
    except HiveError:
        kind = STRING
    values = [cast(value, kind) for value in (first, second, *others)]
    missing = " OR ".join(f"{{{n}}} IS NULL" for n in range(len(values)))
    return call(f"if({missing}, NULL, {function}({slots(len(values))}))", kind, *values)


SCALARS.update({name: Function(name, partial(_extreme, name)) for name in ("greatest", "least")})


@scalar("field")
def _field(value: Expr, first: Expr, *others: Expr) -> Expr:
    def position(v: Expr) -> Expr:
        pairs = enumerate((first, *others), 1)
        return case(
            *(x for n, c in pairs for x in (compare("=", v, c), types.integer(n))), types.integer(0)
        )

    return let(value, position)


@scalar("assert_true")
def _assert_true(test: Expr) -> Expr:
    return PyCall(_assert, (condition(test),), NULL, volatile=True)


def _assert(holds: bool | None) -> None:
    if not holds:
        raise ShufflelabError("ASSERT_TRUE(): assertion failed.")


@scalar("cast")
def _cast(value: Expr, like: Expr) -> Expr:
    return cast(value, like.type)


SCALARS.update(
    {
        name: Function(name, partial(cast, target=kind), 0, ["value"])
        for name, kind in types.NAMED.items()
    }
)
