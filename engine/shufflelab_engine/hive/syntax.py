"""The tree of a query. Expressions compare by structure, wherever they were written."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from shufflelab_engine.dataflow.expressions import Expr
from shufflelab_engine.dataflow.types import Type


@dataclass(frozen=True)
class Node:
    at: int = field(default=0, compare=False, kw_only=True)


@dataclass(frozen=True)
class Name(Node):
    """A column, perhaps after its table and before fields of a struct."""

    parts: tuple[str, ...]


@dataclass(frozen=True)
class Star(Node):
    table: str | None = None


@dataclass(frozen=True)
class Bound(Node):
    """A constant, or what the planner has already resolved."""

    expr: Expr


@dataclass(frozen=True)
class Ordering:
    expr: Node
    descending: bool = False
    nulls_first: bool | None = None


@dataclass(frozen=True)
class Frame:
    """Offsets from the current row, negative before it. None is unbounded."""

    rows: bool
    start: int | None
    end: int | None


@dataclass(frozen=True)
class WindowSpec:
    base: str | None = None
    partition: tuple[Node, ...] = ()
    order: tuple[Ordering, ...] = ()
    frame: Frame | None = None


@dataclass(frozen=True)
class Apply(Node):
    """A function or an operator."""

    name: str
    args: tuple[Node, ...]
    distinct: bool = False
    over: WindowSpec | None = None


@dataclass(frozen=True)
class Subquery(Node):
    """`test` is "scalar", "exists", or a comparison that any of the rows may pass with `args`."""

    query: Query
    test: str = "scalar"
    args: tuple[Node, ...] = ()


@dataclass(frozen=True)
class TableName:
    database: str | None
    name: str
    at: int = field(default=0, compare=False)


@dataclass(frozen=True)
class Sample:
    """`unit` is "bucket" (number `amount` of `buckets`), "rows", "percent" or "bytes"."""

    unit: str
    amount: float
    buckets: int = 0
    on: tuple[Node, ...] = ()


@dataclass(frozen=True)
class TableRef:
    table: TableName
    alias: str | None = None
    sample: Sample | None = None


@dataclass(frozen=True)
class Derived:
    query: Query
    alias: str | None
    names: tuple[str, ...] = ()


@dataclass(frozen=True)
class Joined:
    left: From
    right: From
    kind: str
    condition: Node | None = None
    using: tuple[Name, ...] = ()


@dataclass(frozen=True)
class LateralView:
    source: From
    function: Apply
    alias: str
    names: tuple[str, ...]
    outer: bool = False


type From = TableRef | Derived | Joined | LateralView


@dataclass(frozen=True)
class Field:
    name: str
    type: Type
    comment: str | None = None


@dataclass(frozen=True)
class RowFormat:
    serde: str | None = None
    properties: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Script:
    """TRANSFORM's command. With no `fields` its output is a key and the rest of the line."""

    command: str
    fields: tuple[Field, ...]
    input_format: RowFormat
    output_format: RowFormat


@dataclass(frozen=True)
class Item:
    expr: Node
    names: tuple[str, ...] = ()


@dataclass(frozen=True)
class Tail:
    """The clauses that may also follow a UNION."""

    order: tuple[Ordering, ...] = ()
    distribute: tuple[Node, ...] = ()
    sort: tuple[Ordering, ...] = ()
    limit: int | None = None
    offset: int = 0


@dataclass(frozen=True)
class Select:
    items: tuple[Item, ...]
    source: From | None = None
    distinct: bool = False
    where: Node | None = None
    group_by: tuple[Node, ...] = ()
    grouping_sets: tuple[tuple[Node, ...], ...] | None = None
    having: Node | None = None
    windows: Mapping[str, WindowSpec] = field(default_factory=dict)
    qualify: Node | None = None
    tail: Tail = Tail()
    script: Script | None = None
    map_joined: tuple[str, ...] = ()
    """The tables that a MAPJOIN hint names."""


@dataclass(frozen=True)
class SetOperation:
    operator: str
    keeps_duplicates: bool
    left: Query
    right: Query
    at: int = field(default=0, compare=False)


@dataclass(frozen=True)
class Values:
    rows: tuple[tuple[Node, ...], ...]


@dataclass(frozen=True)
class With:
    tables: tuple[Derived, ...]
    body: Query


type Query = Select | SetOperation | Values | With


def rewrite(node: Node, change: Callable[[Node], Node | None]) -> Node:
    """Replace the outermost nodes for which `change` has an answer."""
    if (changed := change(node)) is not None:
        return changed
    return map_operands(node, lambda operand: rewrite(operand, change))


def map_operands(node: Node, change: Callable[[Node], Node]) -> Node:
    if isinstance(node, Apply) and (over := node.over):
        order = tuple(replace(key, expr=change(key.expr)) for key in over.order)
        partition = tuple(map(change, over.partition))
        node = replace(node, over=replace(over, partition=partition, order=order))
    if isinstance(node, Apply | Subquery):
        return replace(node, args=tuple(map(change, node.args)))
    return node


def walk(*nodes: Node) -> Iterator[Node]:
    """Outermost first. It does not enter subqueries."""
    for node in nodes:
        yield node
        if isinstance(node, Apply | Subquery):
            yield from walk(*node.args)
        if isinstance(node, Apply) and node.over:
            yield from walk(*node.over.partition, *(key.expr for key in node.over.order))


def terms(condition: Node | None) -> list[Node]:
    """The operands of AND."""
    if isinstance(condition, Apply) and condition.name == "and":
        return [term for arg in condition.args for term in terms(arg)]
    return [condition] if condition else []
