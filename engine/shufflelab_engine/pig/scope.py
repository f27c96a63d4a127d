"""Expressions: resolving their names against a row, and lowering them to the plan."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Protocol

from lark import Token

from shufflelab_engine.dataflow import java_regex
from shufflelab_engine.dataflow.expressions import Expr, SortKey, all_of, call, is_volatile
from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.pig import arithmetic, bags, schema
from shufflelab_engine.pig.casts import cast, explicit_cast
from shufflelab_engine.pig.errors import PigError, Syntax
from shufflelab_engine.pig.ordering import sort_keys
from shufflelab_engine.pig.parser import unquote
from shufflelab_engine.pig.schema import BOOLEAN, BYTEARRAY, CHARARRAY, BagType, MapType, TupleType
from shufflelab_engine.pig.values import Value, literal, sql, tuple_of, unless_null
from shufflelab_engine.runtime.record import JobFailedError

SPANS = ("star", "range", "range_to")


class Names(Protocol):
    """What an expression can reach beyond its row."""

    def call(self, name: str, args: Sequence[Value]) -> Value: ...

    def is_alias(self, name: str) -> bool: ...

    def scalar(self, alias: str, pick: Callable[[Value], Value]) -> Value:
        """Something picked from the only row of another relation."""


@dataclass(frozen=True)
class Scope:
    row: Value
    names: Names
    block: Mapping[str, Value] = field(default_factory=dict)
    """The aliases of a nested block."""
    outer: Mapping[str, Value] = field(default_factory=dict)
    """The same, seen from inside one of its bags, whose fields come first."""
    guards: tuple[Expr, ...] = ()
    """What must hold for Pig to get as far as this expression."""

    def inside(self, item: Value) -> Scope:
        return Scope(item, self.names, outer={**self.outer, **self.block})

    def value(self, syntax: Syntax) -> Value:
        with _located(syntax):
            return self._lower(syntax)

    def condition(self, syntax: Syntax) -> Value:
        with _located(syntax):
            return arithmetic.condition(self._lower(syntax))

    def values(self, items: Sequence[Syntax]) -> list[Value]:
        """* and ranges give a value for each field or, with no schema, one tuple."""
        return [value for item in items for value in self._expand(item)]

    def keys(self, syntax: Syntax) -> list[Value]:
        """What follows BY."""
        match syntax:
            case Syntax("parentheses", [Syntax("items", items)]):
                return self.values(items)
        return self.values([syntax])

    def sort_keys(self, syntax: Syntax) -> list[SortKey]:
        return [
            key
            for item, direction in (one.children for one in syntax.children)
            for value in self.values([item])
            for key in sort_keys(value, (direction or "").lower() == "desc")
        ]

    def _expand(self, item: Syntax) -> list[Value]:
        row = self.row
        match item:
            case Syntax("star"):
                return row.fields or [row]
            case Syntax("range", [start, _, end]):
                first, last = self._position(start), end and self._position(end)
            case Syntax("range_to", [_, end]):
                first, last = 0, self._position(end)
            case _:
                return [self.value(item)]
        if last is None and not row.schema:
            return [sql(f"({{0}})[{first + 1}:]", row.type, row)]
        last = max(len(row.schema) - 1, first) if last is None else last
        if not 0 <= last - first < 100_000:
            problem = (
                "start column appears after end column" if first > last else "too many columns"
            )
            raise PigError(1200, f"Invalid range projection: {problem}.").at(item)
        return [row.at(n) for n in range(first, last + 1)]

    def _position(self, column: Syntax) -> int:
        token: Token = column.children[0]
        if token.type == "POSITION":
            return int(token[1:])
        name, fields = _name(token), self.row.schema
        if len(found := schema.positions_of(name, fields)) == 1:
            return found[0]
        hint = schema.field_hint(name, fields)
        if not found and self.names.is_alias(name):
            raise PigError(
                1200,
                f"Invalid scalar projection: {name} : A column needs to be projected from a "
                f"relation for it to be used as a scalar. The fields are {schema.compact(fields)}.",
            ).at(token)
        raise PigError(
            1025,
            f"Invalid field projection. Projected field [{name}] does not exist"
            + (f" in schema: {schema.compact(fields)}.{hint}" if fields else f".{hint}"),
        ).at(token)

    def _column(self, column: Syntax) -> Value:
        name = _name(column.children[0])
        if name in self.block:
            return self.block[name]
        if name in self.outer and not schema.positions_of(name, self.row.schema):
            return self.outer[name]
        return self.row.at(self._position(column))

    def _lower(self, syntax: Syntax) -> Value:
        match syntax:
            case Syntax("column"):
                return self._column(syntax)
            case Syntax("number", [digits]):
                return _number(digits)
            case Syntax("minus", [Syntax("number", [digits])]):
                return _number(f"-{digits}")
            case Syntax("string", [text]):
                return literal(unquote(text), CHARARRAY)
            case Syntax("constant", [word]):
                is_null = word.type == "NULL"
                return (
                    literal(None, schema.NULL) if is_null else literal(word.type == "TRUE", BOOLEAN)
                )
            case Syntax("minus", [operand]):
                return arithmetic.negate(self.value(operand))
            case Syntax("arithmetic", [left, symbol, right]):
                return arithmetic.calculate(str(symbol), self.value(left), self.value(right))
            case Syntax("compare", [left, symbol, right]):
                return arithmetic.compare(str(symbol), self.value(left), self.value(right))
            case Syntax("cast", [kind, operand]):
                return explicit_cast(self.value(operand), schema.declared_type(kind))
            case Syntax("is_null", [operand, negated]):
                test = "{0} IS NOT NULL" if negated else "{0} IS NULL"
                return sql(test, BOOLEAN, self.value(operand))
            case Syntax("in", [operand, _, items]):
                return arithmetic.is_in(self.value(operand), self.values(items.children))
            case Syntax("matches", [text, pattern]):
                return _matches(self.value(text), self.value(pattern))
            case Syntax("not", [operand]):
                return sql("NOT {0}", BOOLEAN, self.condition(operand))
            case Syntax("conjunction", operands):
                tests = self._short_circuit(operands, "{0} IS NOT FALSE")
                return Value(all_of(test.expr for test in tests), BOOLEAN)
            case Syntax("disjunction", operands):
                return arithmetic.any_of(self._short_circuit(operands, "{0} IS NOT TRUE"))
            case Syntax("bincond", [test, yes, no]):
                return self._choose(None, [test, yes], no)
            case Syntax("case", [subject, whens, otherwise]):
                return self._choose(subject and self.value(subject), whens.children, otherwise)
            case Syntax("project", [owner, selection]):
                return self._project(owner, selection.children)
            case Syntax("lookup", [owner, key]):
                return _lookup(self.value(owner), self.value(key))
            case Syntax("call", [name, items]):
                return self._call(str(name), items.children if items else [])
            case Syntax("parentheses", [Syntax("items", [only])]) if only.data not in SPANS:
                return self.value(only)
            case Syntax("brackets", [Syntax("items", items)]) if all(map(_is_entry, items)):
                return self._call("TOMAP", [part for entry in items for part in entry.children])
            case Syntax("parentheses" | "braces" | "brackets", [items]):
                name = {"parentheses": "TOTUPLE", "braces": "TOBAG"}.get(syntax.data, "TOMAP")
                return self._call(name, items.children if items else [])
        raise PigError(1200, "* and ranges stand for several fields, and one is needed here.")

    def _call(self, name: str, items: Sequence[Syntax]) -> Value:
        result = self.names.call(name, self.values(items))
        if not self.guards or not is_volatile(result.expr):
            return result
        # A shared value is computed for every row, so a call that may fail carries its own guard.
        guarded = sql("CASE WHEN {0} THEN {1} END", result.type, all_of(self.guards), result)
        return guarded.named(result.name)

    def _given(self, template: str, test: Value) -> Scope:
        return replace(self, guards=(*self.guards, call(template, BOOLEAN.stored, test.expr)))

    def _short_circuit(self, operands: Sequence[Syntax], goes_on: str) -> list[Value]:
        scope, tests = self, []
        for operand in operands:
            tests.append(scope.condition(operand))
            scope = scope._given(goes_on, tests[-1])
        return tests

    def _choose(self, subject: Value | None, whens: Sequence[Syntax], last: Syntax | None) -> Value:
        if not whens:
            return self.value(last) if last else literal(None, schema.NULL)
        when, then, *rest = whens
        test = (
            arithmetic.compare("==", subject, self.value(when)) if subject else self.condition(when)
        )
        yes = self._given("{0} IS TRUE", test).value(then)
        no = self._given("{0} IS FALSE", test)._choose(subject, rest, last)
        return arithmetic.choose(test, yes, no)

    def _project(self, owner: Syntax, columns: Sequence[Syntax]) -> Value:
        def picked(row: Value) -> list[Value]:
            return [_member(row, column.children[0]) for column in columns]

        def one(row: Value) -> Value:
            return picked(row)[0] if len(columns) == 1 else tuple_of(picked(row))

        if owner.data == "column" and self._is_scalar(name := str(owner.children[0])):
            return self.names.scalar(name, one)
        value = self.value(owner)
        if isinstance(value.type, BagType):
            return bags.map_bag(value, lambda row: tuple_of(picked(row)))
        if value.type == BYTEARRAY:
            return one(cast(value, TupleType()))
        if not isinstance(value.type, TupleType):
            raise PigError(1200, f"Only a tuple or a bag has fields, and this is {value.type}.")
        result = one(value)
        if len(columns) == 1 or value.present:
            return result
        return Value(unless_null(value.expr, result.expr), result.type)

    def _is_scalar(self, name: str) -> bool:
        is_local = name in self.block or name in self.outer
        return not (is_local or schema.positions_of(name, self.row.schema)) and self.names.is_alias(
            name
        )


@contextmanager
def _located(syntax: Syntax) -> Iterator[None]:
    """Give an error its place: also one about a regular expression or a date pattern."""
    try:
        yield
    except PigError as error:
        raise error.at(syntax) from None
    except JobFailedError:
        raise
    except ShufflelabError as error:
        raise PigError(2997, str(error)).at(syntax) from None


def _name(token: Token) -> str:
    return token.lower() if token.type in ("GROUP", "CUBE") else str(token)


def _member(row: Value, token: Token) -> Value:
    if token.type == "POSITION":
        return row.at(int(token[1:]))
    name = _name(token)
    if len(found := schema.positions_of(name, row.schema)) != 1:
        hint = schema.field_hint(name, row.schema)
        raise PigError(1128, f"Cannot find field {name} in {schema.compact(row.schema)}.{hint}").at(
            token
        )
    return row.at(found[0])


def _is_entry(item: Syntax) -> bool:
    return item.data == "lookup" and item.children[0].data == "string"


def _number(text: str) -> Value:
    digits = text.lower().rstrip("lfbid")
    suffix, is_whole = text.lower().removeprefix(digits), digits.lstrip("-").isdigit()
    if suffix in ("bi", "bd"):
        return literal(
            str(Decimal(digits)), schema.BIGINTEGER if suffix == "bi" else schema.BIGDECIMAL
        )
    if suffix == "f" or not is_whole:
        return literal(float(digits), schema.FLOAT if suffix == "f" else schema.DOUBLE)
    kind, bits = (schema.LONG, 63) if suffix else (schema.INT, 31)
    if len(digits) > 30 or not -(2**bits) <= int(digits) < 2**bits:
        wider = f"{digits}BI" if suffix else f"{digits}L"
        raise PigError(
            1200, f'For input string: "{digits}". It is too large for {kind}: write {wider}.'
        )
    return literal(int(digits), kind)


def _matches(text: Value, pattern: Value) -> Value:
    if not {text.type, pattern.type} <= {CHARARRAY, BYTEARRAY, schema.NULL}:
        raise PigError(1037, "Operands of Regex can be CharArray only. Cast with (chararray).")
    return Value(java_regex.matches(text.expr, pattern.expr, whole=True), BOOLEAN)


def _lookup(owner: Value, key: Value) -> Value:
    if owner.type in (BYTEARRAY, schema.NULL):
        owner = cast(owner, MapType(BYTEARRAY))
    if not isinstance(owner.type, MapType):
        raise PigError(1052, f"Cannot cast {owner.type.name} to map: # looks a key up in a map.")
    return sql("map_extract_value({0}, {1})", owner.type.value, owner, cast(key, CHARARRAY))
