"""SELECT and its clauses."""

import itertools
import re
from dataclasses import replace

from shufflelab_engine.dataflow.types import STRING
from shufflelab_engine.hive.errors import HiveError
from shufflelab_engine.hive.parser.columns import data_type, row_format
from shufflelab_engine.hive.parser.expressions import ExpressionParser
from shufflelab_engine.hive.syntax import (
    Apply,
    Derived,
    Field,
    From,
    Item,
    Joined,
    LateralView,
    Name,
    Node,
    Ordering,
    Query,
    Sample,
    Script,
    Select,
    SetOperation,
    Star,
    TableRef,
    Tail,
    Values,
    WindowSpec,
    With,
)

_JOINS = {
    **dict.fromkeys(["join", "inner join", "cross join", ","], "inner"),
    **{f"{side} join": side for side in ("left", "right", "full")},
    **{f"{side} outer join": side for side in ("left", "right", "full")},
    "left semi join": "semi",
    "left anti join": "anti",
}
_SET_OPERATORS = ("union", "intersect", "except", "minus")
_MAX_CUBE_KEYS = 12


class Parser(ExpressionParser):
    def query(self) -> Query:
        tables = self.common_tables()
        query = self.set_operations(self._term())
        return With(tables, query) if tables else query

    def common_tables(self) -> tuple[Derived, ...]:
        if self.sees("with recursive"):
            raise HiveError("Hive has no WITH RECURSIVE.", self.at)
        return self.listed(self._common_table) if self.accept("with") else ()

    def set_operations(self, query: Query) -> Query:
        """What follows a query's first term. The last ORDER BY and LIMIT cover the whole."""
        tail = Tail()
        while operator := self.sees(*_SET_OPERATORS):
            at, keeps_duplicates = self.take().at, self.accept("all", "distinct") == "all"
            bracketed, right = self.sees("("), self._term()
            if isinstance(right, Select) and not bracketed and not self.sees(*_SET_OPERATORS):
                right, tail = replace(right, tail=Tail()), right.tail
            operator = operator.replace("minus", "except")
            query = SetOperation(operator, keeps_duplicates, query, right, at)
        tail = self._tail() if tail == Tail() else tail
        return query if tail == Tail() else Select((Item(Star()),), Derived(query, None), tail=tail)

    def select(self, source: From | None = None) -> Select:
        """From SELECT on. With a `source`, FROM came first."""
        verb = self.expect("select", "map", "reduce")
        hint = self.take().text if self.token.kind == "hint" else ""
        hinted = " ".join(re.findall(r"mapjoin\s*\(([^)]*)\)", hint.lower()))
        distinct, script = self.accept("distinct", "all") == "distinct", None
        if verb != "select" or self.accept("transform ("):
            items = self.listed(lambda: Item(self.expression()))
            if verb == "select":
                self.expect(")")
            script = self._script()
        else:
            items = self.listed(self._item)
        if source:
            source = self._lateral_views(source)
        elif self.accept("from"):
            source = self.source()
        where = self.expression() if self.accept("where") else None
        group_by, sets = self._grouping() if self.accept("group by") else ((), None)
        having = self.expression() if self.accept("having") else None
        windows = dict(self.listed(self._named_window)) if self.accept("window") else {}
        qualify = self.expression() if self.accept("qualify") else None
        tail = self._tail()
        if not windows and self.accept("window"):
            windows = dict(self.listed(self._named_window))
        return Select(
            *(items, source, distinct, where, group_by, sets, having, windows, qualify, tail),
            script=script,
            map_joined=tuple(re.findall(r"\w+", hinted)),
        )

    def source(self) -> From:
        source = self._lateral_views(self._table())
        while phrase := self.accept(*_JOINS):
            joined = Joined(source, self._lateral_views(self._table()), _JOINS[phrase])
            if self.accept("on"):
                joined = replace(joined, condition=self.expression())
            elif self.accept("using"):
                joined = replace(joined, using=self.bracketed(self._column_name))
            source = self._lateral_views(joined)
        return source

    def _common_table(self) -> Derived:
        name = self.identifier()
        names = self.bracketed(self.identifier) if self.sees("(") else ()
        self.expect("as")
        return Derived(self.subquery(), name, names)

    def _term(self) -> Query:
        if self.sees("("):
            return self.subquery()
        if self.accept("values"):
            return Values(self.listed(self.row))
        return self.select(self.source() if self.accept("from") else None)

    def row(self) -> tuple[Node, ...]:
        return self.bracketed(self.expression)

    def _item(self) -> Item:
        expr = self.expression()
        if self.sees("as ("):
            self.take()
            return Item(expr, self.bracketed(self.identifier))
        alias = self.alias()
        return Item(expr, (alias,) if alias else ())

    def _script(self) -> Script:
        input_format = row_format(self)
        if self.accept("recordwriter"):
            self.string()
        self.expect("using")
        command, fields = self.string(), tuple[Field, ...]()
        if self.accept("as"):
            fields = (self.bracketed if self.sees("(") else self.listed)(self._script_field)
        output_format = row_format(self)
        if self.accept("recordreader"):
            self.string()
        return Script(command, fields, input_format, output_format)

    def _script_field(self) -> Field:
        name, key = self.identifier(), self.token.key
        typed = self.sees_identifier() and key not in (
            "row",
            "cluster",
            "distribute",
            "sort",
            "limit",
        )
        return Field(name, data_type(self) if typed else STRING)

    def _named_window(self) -> tuple[str, WindowSpec]:
        name, _ = self.identifier(), self.expect("as")
        return name, self.window()

    def _column_name(self) -> Name:
        at = self.at
        return Name((self.identifier(),), at=at)

    def _grouping(self) -> tuple[tuple[Node, ...], tuple[tuple[Node, ...], ...] | None]:
        at = self.at
        if self.accept("( )"):
            return (), ((),)
        if self.sees("rollup (", "cube ("):
            shape, keys = self.take().key, self.bracketed(self.expression)
        else:
            keys = () if self.sees("grouping sets") else self.expressions()
            shape = (self.accept("with rollup", "with cube") or "").removeprefix("with ")
        if shape == "rollup":
            return keys, tuple(keys[:n] for n in range(len(keys), -1, -1))
        if shape == "cube":
            if len(keys) > _MAX_CUBE_KEYS:
                raise HiveError(f"A CUBE can have up to {_MAX_CUBE_KEYS} keys.", at)
            sizes = range(len(keys), -1, -1)
            return keys, tuple(one for n in sizes for one in itertools.combinations(keys, n))
        return keys, self.bracketed(self._grouping_set) if self.accept("grouping sets") else None

    def _grouping_set(self) -> tuple[Node, ...]:
        if self.accept("( )"):
            return ()
        node = self.expression()
        return node.args if isinstance(node, Apply) and node.name == "()" else (node,)

    def _tail(self) -> Tail:
        order = self.orderings() if self.accept("order by") else ()
        if self.accept("cluster by"):
            distribute = self.expressions()
            sort = tuple(map(Ordering, distribute))
        else:
            distribute = self.expressions() if self.accept("distribute by") else ()
            sort = self.orderings() if self.accept("sort by") else ()
        limit, offset = self.whole_number() if self.accept("limit") else None, 0
        if limit is not None and self.accept(","):
            offset, limit = limit, self.whole_number()
        elif limit is not None and self.accept("offset"):
            offset = self.whole_number()
        return Tail(order, distribute, sort, limit, offset)

    def _table(self) -> From:
        if self.sees("table ("):
            self.take()
        if self.sees("("):
            if not self._brackets_hold_a_query():
                self.take()
                source, _ = self.source(), self.expect(")")
                return source
            query, alias = self.subquery(), self.alias()
            return Derived(query, alias, self.bracketed(self.identifier) if self.sees("(") else ())
        if not self.sees_identifier():
            self.fail("a table name")
        name = self.table_name()
        if self.sees("("):
            if self.ahead(1).kind != "string":
                raise HiveError(f"The table function {name.name} is not supported.", name.at)
            self.properties()
        sample, alias = self._sample(), self.alias()
        return TableRef(name, alias, sample or self._sample())

    def _brackets_hold_a_query(self) -> bool:
        """Tell ((SELECT ...) UNION ...) from ((SELECT ...) a JOIN ...)."""
        if self.ahead(1).key != "(":
            return self.ahead(1).key in ("select", "from", "with", "values", "map", "reduce")
        start = self.position
        self.take()
        is_query, depth = self._brackets_hold_a_query(), 0
        while depth := depth + {"(": 1, ")": -1}.get(self.token.key, 0):
            if self.take().kind == "end":
                break
        follows, self.position = self.ahead(1).key, start
        return is_query and follows in (*_SET_OPERATORS, ")", "order", "limit", "sort")

    def _lateral_views(self, source: From) -> From:
        while self.accept("lateral view"):
            outer, function = bool(self.accept("outer")), self.expression()
            if not isinstance(function, Apply):
                raise HiveError("LATERAL VIEW needs a function such as explode().", function.at)
            alias = (
                self.identifier() if self.sees_identifier() else self.fail("a name for the view")
            )
            names = self.listed(self.identifier) if self.accept("as") else ()
            source = LateralView(source, function, alias, names, outer)
        return source

    def _sample(self) -> Sample | None:
        if not self.accept("tablesample ("):
            return None
        at = self.at
        if self.accept("bucket"):
            number, _, buckets = self.whole_number(), self.expect("out of"), self.whole_number()
            if not 1 <= number <= buckets:
                raise HiveError(f"Buckets are numbered from 1 to {buckets} here.", at)
            on = self.listed(self.expression) if self.accept("on") else ()
            sample = Sample("bucket", number, buckets, on)
        elif size := re.fullmatch(r"(\d+)([bkmg])", self.token.key):
            sample = Sample("bytes", int(size[1]) * 1024 ** "bkmg".index(size[2]))
            self.take()
        elif re.fullmatch(r"[\d.]+", self.token.text):
            amount = float(self.take().text)
            sample = Sample(self.expect("rows", "percent"), amount)
        else:
            self.fail("BUCKET, a number of ROWS, a PERCENT or a size such as 10M")
        self.expect(")")
        return sample
