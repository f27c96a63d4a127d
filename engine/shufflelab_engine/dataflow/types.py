"""The plan's types. `sql` is how DuckDB stores each; a front end may declare atoms of its own."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Atom:
    name: str
    sql: str


@dataclass(frozen=True)
class Decimal:
    precision: int
    scale: int

    @property
    def sql(self) -> str:
        return f"DECIMAL({self.precision},{self.scale})"


@dataclass(frozen=True)
class Array:
    item: Type

    @property
    def sql(self) -> str:
        return f"{self.item.sql}[]"


@dataclass(frozen=True)
class Map:
    key: Type
    value: Type

    @property
    def sql(self) -> str:
        return f"MAP({self.key.sql}, {self.value.sql})"


@dataclass(frozen=True)
class Struct:
    """DuckDB knows the fields as f0, f1, ..., because it cannot tell `a` from `A`."""

    fields: tuple[tuple[str, Type], ...]

    @property
    def sql(self) -> str:
        return f"STRUCT({', '.join(f'f{n} {t.sql}' for n, (_, t) in enumerate(self.fields))})"


type Type = Atom | Decimal | Array | Map | Struct

NULL = Atom("void", "INTEGER")
BOOLEAN = Atom("boolean", "BOOLEAN")
TINYINT = Atom("tinyint", "TINYINT")
SMALLINT = Atom("smallint", "SMALLINT")
INT = Atom("int", "INTEGER")
BIGINT = Atom("bigint", "BIGINT")
HUGEINT = Atom("hugeint", "HUGEINT")
FLOAT = Atom("float", "FLOAT")
DOUBLE = Atom("double", "DOUBLE")
STRING = Atom("string", "VARCHAR")
BINARY = Atom("binary", "BLOB")
DATE = Atom("date", "DATE")

INTEGER_BITS: dict[Type, int] = {TINYINT: 8, SMALLINT: 16, INT: 32, BIGINT: 64}
