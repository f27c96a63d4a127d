"""Pig's types, how the plan stores each, and how DESCRIBE prints them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from shufflelab_engine.dataflow import types
from shufflelab_engine.errors import did_you_mean
from shufflelab_engine.pig.errors import PigError, Syntax


@dataclass(frozen=True)
class Simple:
    name: str
    stored: types.Type

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Field:
    name: str | None
    type: PigType

    def __str__(self) -> str:
        return f"{self.name}: {self.type}" if self.name else str(self.type)


@dataclass(frozen=True)
class TupleType:
    """With no fields the schema is unknown, and the tuple is a list of bytearrays."""

    fields: tuple[Field, ...] = ()
    name = "tuple"

    @cached_property
    def stored(self) -> types.Type:
        members = tuple((field.name or "", field.type.stored) for field in self.fields)
        return types.Struct(members) if members else TEXTS

    @property
    def inside(self) -> str:
        return ",".join(map(str, self.fields))

    def __str__(self) -> str:
        return f"({self.inside})"


@dataclass(frozen=True)
class BagType:
    item: TupleType = TupleType()
    item_name: str | None = None
    name = "bag"

    @property
    def stored(self) -> types.Type:
        return types.Array(self.item.stored)

    def __str__(self) -> str:
        return f"{{{Field(self.item_name, self.item)}}}"


@dataclass(frozen=True)
class MapType:
    value: PigType
    name = "map"

    @property
    def stored(self) -> types.Type:
        return types.Map(types.STRING, self.value.stored)

    def __str__(self) -> str:
        return f"map[{'' if self.value == BYTEARRAY else self.value}]"


type PigType = Simple | TupleType | BagType | MapType

TEXTS = types.Array(types.STRING)

NULL = Simple("NULL", types.STRING)
BOOLEAN = Simple("boolean", types.BOOLEAN)
INT = Simple("int", types.INT)
LONG = Simple("long", types.BIGINT)
FLOAT = Simple("float", types.FLOAT)
DOUBLE = Simple("double", types.DOUBLE)
CHARARRAY = Simple("chararray", types.STRING)
BYTEARRAY = Simple("bytearray", types.STRING)
# These have no limit on their digits, and each value has its own scale, so they are kept as text.
BIGINTEGER = Simple("biginteger", types.STRING)
BIGDECIMAL = Simple("bigdecimal", types.STRING)
DATETIME = Simple("datetime", types.Struct((("millis", types.BIGINT), ("offset", types.BIGINT))))

BIG_NUMBERS = (BIGINTEGER, BIGDECIMAL)
PLAIN_NUMBERS = (INT, LONG, FLOAT, DOUBLE)
NUMBERS = (*PLAIN_NUMBERS, *BIG_NUMBERS)
"""Each widens to those after it."""
SIMPLE = {kind.name: kind for kind in (*NUMBERS, BOOLEAN, CHARARRAY, BYTEARRAY, DATETIME)}


def bag_of(kind: PigType, name: str | None = None, item_name: str | None = None) -> BagType:
    """A bag of tuples of one field."""
    return BagType(TupleType((Field(name, kind),)), item_name)


def declared_field(syntax: Syntax) -> Field:
    if syntax.data == "unnamed_field":
        return Field(None, declared_type(syntax.children[0]))
    name, kind = syntax.children
    return Field(str(name), declared_type(kind) if kind else BYTEARRAY)


def declared_fields(syntax: Syntax) -> tuple[Field, ...]:
    """The fields after AS: a list in parentheses, or one alone."""
    field = declared_field(syntax)
    return field.type.fields if isinstance(field.type, TupleType) and not field.name else (field,)


def declared_type(syntax: Syntax) -> PigType:
    match syntax:
        case Syntax("simple_type", [word]):
            return SIMPLE[word.lower()]
        case Syntax("tuple_type", members):
            return TupleType(check_unique(map(declared_field, members)))
        case Syntax("map_type", [value]):
            return MapType(declared_field(value).type if value else BYTEARRAY)
        case Syntax("bag_type", [Syntax() as inside]):
            item = declared_field(inside)
            if isinstance(item.type, TupleType):
                return BagType(item.type, item.name)
            return BagType(TupleType((item,)))
    return BagType()


def check_unique(fields: Iterable[Field]) -> tuple[Field, ...]:
    checked, seen = tuple(fields), set[str]()
    for name in filter(None, (field.name for field in checked)):
        if name in seen and not name.startswith("null::"):
            raise PigError(1108, f"Duplicate schema alias: {name}. Rename one of them with AS.")
        seen.add(name)
    return checked


def positions_of(name: str, fields: Sequence[Field]) -> list[int]:
    """The field of that name or, failing that, those whose name ends in ::name."""
    names = [field.name or "" for field in fields]
    exact = [n for n, candidate in enumerate(names) if candidate == name]
    return exact or [n for n, candidate in enumerate(names) if candidate.endswith(f"::{name}")]


def field_hint(name: str, fields: Sequence[Field]) -> str:
    """What to type instead of a name that does not resolve."""
    if matches := positions_of(name, fields):
        return f" It is ambiguous: write {' or '.join(str(fields[n].name) for n in matches)}."
    if not fields:
        return " There is no schema: use $0, $1, ..., or name the fields with AS."
    for field in fields:
        inner = field.type.item if isinstance(field.type, BagType) else field.type
        if isinstance(inner, TupleType) and field.name and positions_of(name, inner.fields):
            key = " After GROUP, the key is called group." * (fields[0].name == "group")
            return f" It is inside {field.name}: write {field.name}.{name}.{key}"
    return did_you_mean(name, (field.name.split("::")[-1] for field in fields if field.name))


def compact(fields: Iterable[Field]) -> str:
    """A schema as Pig's errors print it."""
    return ",".join(map(str, fields)).replace(": ", ":")


def common_type(a: PigType, b: PigType) -> PigType | None:
    """The type that both convert to without being asked, if there is one."""
    if a == b or b == NULL:
        return a
    if a in (NULL, BYTEARRAY) or b == BYTEARRAY:
        return a if b == BYTEARRAY and a != NULL else b
    match a, b:
        case Simple(), Simple() if a in NUMBERS and b in NUMBERS:
            wider = max(a, b, key=NUMBERS.index)
            return BIGDECIMAL if wider == BIGINTEGER and {a, b} & {FLOAT, DOUBLE} else wider
        case TupleType(), TupleType():
            return common_tuple(a, b)
        case BagType(), BagType():
            return BagType(common_tuple(a.item, b.item), a.item_name)
        case MapType(), MapType():
            return MapType(common_type(a.value, b.value) or BYTEARRAY)
    return None


def common_tuple(a: TupleType, b: TupleType) -> TupleType:
    if len(a.fields) != len(b.fields):
        return TupleType()
    pairs = zip(a.fields, b.fields, strict=True)
    return TupleType(
        tuple(Field(x.name or y.name, common_type(x.type, y.type) or BYTEARRAY) for x, y in pairs)
    )
