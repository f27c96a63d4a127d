"""Expressions. An operator becomes the function of the same name."""

import decimal
from abc import ABC, abstractmethod
from dataclasses import replace

from shufflelab_engine.dataflow.expressions import Literal
from shufflelab_engine.dataflow.types import (
    BIGINT,
    BOOLEAN,
    DOUBLE,
    FLOAT,
    INTEGER_BITS,
    SMALLINT,
    TINYINT,
    Array,
)
from shufflelab_engine.hive import types
from shufflelab_engine.hive.errors import HiveError, located
from shufflelab_engine.hive.parser.columns import data_type
from shufflelab_engine.hive.parser.tokens import Tokens
from shufflelab_engine.hive.python_values import literal_of
from shufflelab_engine.hive.syntax import (
    Apply,
    Bound,
    Frame,
    Name,
    Node,
    Ordering,
    Query,
    Star,
    Subquery,
    WindowSpec,
)

_LEVELS: tuple[list[str], ...] = (
    ["or"],
    ["and", "&&"],
    [],  # NOT
    ["is"],
    ["=", "==", "<>", "!=", "<=>"],
    ["<", "<=", ">", ">=", "like", "rlike", "regexp", "between", "in", "not"],
    ["|"],
    ["&"],
    ["||"],
    ["+", "-"],
    ["*", "/", "%", "div"],
    ["^"],
)
_PRECEDENCE = {operator: level for level, all_ in enumerate(_LEVELS) for operator in all_}
_NOT, _OPERAND_OF_COMPARISON = 2, _PRECEDENCE["|"]
_SYNONYMS = {"==": "=", "!=": "<>", "&&": "and", "regexp": "rlike"}
_OPPOSITES = {"=": "<>", "<>": "=", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}
_SUFFIXES = {"y": TINYINT, "s": SMALLINT, "l": BIGINT}
_UNITS = ("year", "month", "week", "day", "hour", "minute", "second")
_PLURAL_UNITS = tuple(unit + "s" for unit in _UNITS)
_WITHOUT_BRACKETS = ("current_date", "current_timestamp", "current_user")
_EXTRACTED = {"week": "weekofyear", "dow": "dayofweek"}


class ExpressionParser(Tokens, ABC):
    @abstractmethod
    def query(self) -> Query: ...

    def sees_subquery(self) -> bool:
        return self.token.key == "(" and self.ahead(1).key in ("select", "with", "from")

    def subquery(self) -> Query:
        return self.bracketed(self.query)[0]

    def expression(self, lowest: int = 0) -> Node:
        at = self.at
        if self.token.key == "not" or (self.token.key == "!" and lowest <= _NOT):
            self.take()
            left: Node = Apply("not", (self.expression(_NOT),), at=at)
        else:
            left = self._prefixed()
        while (level := _PRECEDENCE.get(self.token.key, -1)) >= lowest:
            if self.token.key == "not" and _PRECEDENCE.get(self.ahead(1).key) != level:
                break
            left = self._operation(left, level)
        return left

    def ordering(self) -> Ordering:
        expr, descending = self.expression(), self.accept("asc", "desc") == "desc"
        nulls = self.accept("nulls first", "nulls last")
        return Ordering(expr, descending, nulls == "nulls first" if nulls else None)

    def expressions(self) -> tuple[Node, ...]:
        """A list, which may be in brackets."""
        match self.listed(self.expression):
            case (Apply(name="()", args=items),) | items:
                return items

    def orderings(self) -> tuple[Ordering, ...]:
        if self.sees("("):
            start = self.position
            try:
                if len(keys := self.bracketed(self.ordering)) > 1 or keys[0].descending:
                    return keys
            except HiveError:
                pass
            self.position = start
        return self.listed(self.ordering)

    def window(self) -> WindowSpec:
        if not self.accept("("):
            return WindowSpec(self.identifier("a window"))
        clauses = ("rows", "range", "distribute by", "sort by", "cluster by")
        base = self.identifier() if self.sees_identifier() and not self.sees(*clauses) else None
        clause = self.accept("partition by", "distribute by", "cluster by")
        partition = self.expressions() if clause else ()
        order = self.orderings() if self.accept("order by", "sort by") else ()
        frame = None
        if unit := self.accept("rows", "range"):
            between, start = self.accept("between"), self._frame_bound()
            end = self._frame_bound() if between and self.expect("and") else 0
            frame = Frame(unit == "rows", start, end)
        self.expect(")")
        return WindowSpec(base, partition, order, frame)

    def _frame_bound(self) -> int | None:
        if self.accept("unbounded preceding", "unbounded following"):
            return None
        if self.accept("current row"):
            return 0
        count = self.whole_number()
        return -count if self.expect("preceding", "following") == "preceding" else count

    def _operation(self, left: Node, level: int) -> Node:
        token = self.take()
        name, at = _SYNONYMS.get(token.key, token.key), token.at
        if name == "not":
            return _negated(self._operation(left, level))
        if name == "is":
            negated = self.accept("not")
            what = self.expect("null", "unknown", "true", "false", "distinct from")
            if what == "distinct from":
                test = _negated(Apply("<=>", (left, self.expression(level + 1)), at=at))
            else:
                test = Apply("is" + what.replace("unknown", "null"), (left,), at=at)
            return _negated(test) if negated else test
        if name == "between":
            low, _ = self.expression(_OPERAND_OF_COMPARISON), self.expect("and")
            return Apply(name, (left, low, self.expression(_OPERAND_OF_COMPARISON)), at=at)
        if name == "in" and self.sees_subquery():
            return Subquery(self.subquery(), "=", _row(left), at=at)
        if name == "in":
            return Apply(name, (left, *self._candidates()), at=at)
        if name in (*_OPPOSITES, "like") and (how := self.sees("any (", "some (", "all (")):
            self.take()
            return self._quantified(left, name, how == "all (", at)
        right = self.expression(level + 1)
        if name in ("+", "-") and isinstance(right, Bound) and self.sees(*_UNITS, *_PLURAL_UNITS):
            right = self._interval(right)
        if name == "like" and self.accept("escape"):
            return Apply(name, (left, right, Bound(types.text(self.string()))), at=at)
        if name in ("and", "or") and isinstance(left, Apply) and left.name == name:
            return replace(left, args=(*left.args, right))
        return Apply(name, (left, right), at=at)

    def _candidates(self) -> tuple[Node, ...]:
        if not self.sees(":", "( :"):
            return self.bracketed(self.expression)
        nodes = self.bracketed(self.expression) if self.sees("(") else (self._primary(),)
        match nodes:
            case (Bound(expr=Literal(value=list() as values, type=Array(item=kind))),):
                return tuple(Bound(Literal(value, kind)) for value in values)
        return nodes

    def _quantified(self, left: Node, name: str, for_all: bool, at: int) -> Node:
        if name == "like":
            tests = (Apply(name, (left, one), at=at) for one in self.bracketed(self.expression))
            return Apply("and" if for_all else "or", tuple(tests), at=at)
        if for_all:
            return _negated(Subquery(self.subquery(), _OPPOSITES[name], _row(left), at=at))
        return Subquery(self.subquery(), name, _row(left), at=at)

    def _prefixed(self) -> Node:
        at, sign = self.at, self.token.key
        if sign in ("-", "+", "~", "!"):
            self.take()
            if sign == "-" and self.token.kind == "number":
                return Bound(_number("-" + self.take().text, at), at=at)
            name = {"-": "negative", "+": "positive", "!": "not"}.get(sign, sign)
            return Apply(name, (self._prefixed(),), at=at)
        node = self._primary()
        while self.token.key in ("[", "."):
            at = self.at
            if self.take().key == "[":
                node, _ = Apply("[]", (node, self.expression()), at=at), self.expect("]")
            elif isinstance(node, Name) and self.accept("*"):
                return Star(node.parts[-1], at=node.at)
            elif isinstance(node, Name):
                node = Name((*node.parts, self.identifier()), at=node.at)
            else:
                node = Apply(".", (node, Bound(types.text(self.identifier()))), at=at)
        return node

    def _primary(self) -> Node:
        token, following, at = self.token, self.ahead(1), self.at
        if token.kind == "number":
            return Bound(_number(self.take().text, at), at=at)
        if token.kind == "string":
            return Bound(types.text(self.string()), at=at)
        if self.sees_subquery():
            return Subquery(self.subquery(), at=at)
        match token.key:
            case "(":
                items = self.bracketed(self.expression)
                return items[0] if len(items) == 1 else Apply("()", items, at=at)
            case ":":
                with located(at):
                    return Bound(literal_of(self.parameter()), at=at)
            case "*":
                return Star(at=self.take().at)
            case "null" | "true" | "false":
                truth = Literal(self.take().key == "true", BOOLEAN)
                return Bound(types.null() if token.key == "null" else truth, at=at)
            case "case":
                return self._case()
            case "cast":
                self.expect("cast (")
                value, _, kind = self.expression(), self.expect("as"), data_type(self)
                if self.sees("format"):
                    raise HiveError(
                        "CAST ... FORMAT is not supported. Use date_format or unix_timestamp.",
                        self.at,
                    )
                self.expect(")")
                return Apply("cast", (value, Bound(types.null(kind))), at=at)
            case "exists":
                self.take()
                return Subquery(self.subquery(), "exists", at=at)
            case "date" | "timestamp" if following.kind == "string":
                value = Apply(self.take().key, (Bound(types.text(self.string())),), at=at)
                return Apply("<literal>", (value,), at=at)
            case "interval" if following.kind in ("string", "number") or following.key in (
                "(",
                ":",
            ):
                self.take()
                interval = self._interval(self._primary())
                return (
                    Apply("<literal>", (interval,), at=at)
                    if following.kind == "string"
                    else interval
                )
            case key if key.startswith("_") and following.kind == "string":
                self.take()  # A character set, such as _UTF8.
                return self._primary()
            case key if key in _WITHOUT_BRACKETS and following.key != "(":
                return Apply(self.take().key, (), at=at)
        if following.key == "(" and (self.sees_identifier() or token.key in ("left", "right")):
            return self._call()
        if not self.sees_identifier():
            self.fail("an expression")
        return Name((self.identifier(),), at=at)

    def _interval(self, amount: Node) -> Node:
        unit = self.expect("year to month", "day to second", *_UNITS, *_PLURAL_UNITS)
        return Apply(
            "<interval>", (amount, Bound(types.text(unit.removesuffix("s")))), at=amount.at
        )

    def _case(self) -> Node:
        at = self.take().at
        subject = None if self.sees("when") else self.expression()
        args = list[Node]()
        while self.accept("when") or (not args and self.expect("when")):
            test, _ = self.expression(), self.expect("then")
            args += Apply("=", (subject, test), at=test.at) if subject else test, self.expression()
        args.append(self.expression() if self.accept("else") else Bound(types.null()))
        self.expect("end")
        return Apply("case", tuple(args), at=at)

    def _call(self) -> Node:
        at, name, _ = self.at, self.identifier(), self.take()
        distinct = self.accept("distinct", "all") == "distinct"
        if distinct and self.sees(")"):
            self.fail("an expression")
        name, args = self._arguments(name)
        ignores_nulls = self.accept("ignore nulls", "respect nulls") == "ignore nulls"
        self.expect(")")
        if self.accept("ignore nulls", "respect nulls") == "ignore nulls" or ignores_nulls:
            args = (*args, Bound(Literal(True, BOOLEAN)))
        if self.accept("within group ( order by"):
            key, _ = self.ordering(), self.expect(")")
            args = (key.expr, *args, Bound(Literal(key.descending, BOOLEAN)))
        if self.accept("filter ( where"):
            kept, _ = self.expression(), self.expect(")")
            values = (Bound(types.integer(1)) if isinstance(a, Star) else a for a in args[:1])
            args = (
                *(Apply("if", (kept, v, Bound(types.null())), at=at) for v in values),
                *args[1:],
            )
        return Apply(name, args, distinct, self.window() if self.accept("over") else None, at=at)

    def _arguments(self, name: str) -> tuple[str, tuple[Node, ...]]:
        if self.sees(")"):
            return name, ()
        if name == "extract":
            unit, _ = self.identifier("a field of a date"), self.expect("from")
            return _EXTRACTED.get(unit, unit), (self.expression(),)
        if name == "trim" and (side := self.accept("leading", "trailing", "both")):
            name = {"leading": "ltrim", "trailing": "rtrim"}.get(side, name)
            if self.accept("from"):
                return name, (self.expression(),)
        args = self.listed(self.expression)
        if name.endswith("trim") and self.accept("from"):
            return name, (self.expression(), *args)
        if name == "floor" and self.accept("to"):
            return f"floor_{self.identifier('a unit')}", args
        if name in ("substring", "substr") and self.accept("from"):
            args = (*args, self.expression())
            return name, (*args, self.expression()) if self.accept("for") else args
        return name, args


def _negated(node: Node) -> Apply:
    return Apply("not", (node,), at=node.at)


def _row(node: Node) -> tuple[Node, ...]:
    return node.args if isinstance(node, Apply) and node.name == "()" else (node,)


def _number(text: str, at: int) -> Literal:
    text = text.lower()
    if text.endswith("bd"):
        return types.decimal_literal(decimal.Decimal(text[:-2]))
    if text[-1] in "df" or "e" in text:
        return Literal(float(text.rstrip("df")), FLOAT if text[-1] == "f" else DOUBLE)
    if kind := _SUFFIXES.get(text[-1]):
        if "." in text or not -(half := 2 ** (INTEGER_BITS[kind] - 1)) <= int(text[:-1]) < half:
            raise HiveError(f"{text.upper()} does not fit a {kind.name}.", at)
        return Literal(int(text[:-1]), kind)
    if "." not in text and len(text) < 21 and -(2**63) <= int(text) < 2**63:
        return Literal(int(text), types.integer(abs(int(text))).type)
    exact = types.decimal_literal(decimal.Decimal(text))
    return Literal(float(text), DOUBLE) if exact.value is None else exact
