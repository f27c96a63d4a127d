"""A fragment of a plan as one DuckDB query. Within a fragment, every operator is local."""

from collections.abc import Iterable, Sequence
from functools import partial

from shufflelab_engine.dataflow.duck import Feed, Query
from shufflelab_engine.dataflow.expression_sql import PythonFunction, SelectScope, column_name
from shufflelab_engine.dataflow.expressions import (
    Call,
    Column,
    Expr,
    Lambda,
    all_of,
    columns_in,
    conjuncts,
)
from shufflelab_engine.dataflow.feeds import (
    from_broadcast,
    from_shuffle,
    from_split,
    from_transform,
)
from shufflelab_engine.dataflow.plan import (
    Aggregate,
    Filter,
    Join,
    Limit,
    Plan,
    Project,
    Scan,
    Sort,
    Transform,
    Unnest,
    Window,
    extend,
)
from shufflelab_engine.dataflow.stages import Broadcast, Shuffled


def compile_fragment(plan: Plan, names: Sequence[str] | None = None) -> Query:
    """`names` are those of the result's columns: c0, c1, ... unless given."""
    compiler = _Compiler()
    sql = compiler.sql(plan)
    names = names or [f"c{n}" for n in range(len(plan.columns))]
    return Query(sql, tuple(names) or ("#nothing",), compiler.feeds, compiler.functions)


class _Compiler:
    def __init__(self) -> None:
        self.feeds: dict[str, tuple[Feed, int]] = {}
        self.functions: dict[PythonFunction, str] = {}

    def sql(self, plan: Plan) -> str:
        scope = SelectScope(self.functions)
        match plan:
            case Scan() | Shuffled() | Broadcast() | Transform():
                return self._read(plan)
            case Join():
                return self._join(plan)
            case Project() if _passes_everything(plan):
                return self.sql(plan.child)
            case Project():
                head, tail = _named((c, scope.sql(expr)) for c, expr in plan.items), ""
            case Filter():
                head, tail = _names(plan.columns), f"WHERE {scope.sql(plan.condition)}"
            case Unnest():
                added = _named((c, f"unnest({scope.sql(expr)})") for c, expr in plan.items)
                head, tail = _names(plan.child.columns) + added, ""
            case Aggregate():
                keys = _names(plan.keys)
                head = keys + _named((c, scope.aggregation(item)) for c, item in plan.items)
                tail = f"GROUP BY {', '.join(keys) or '()'}"
            case Window():
                added = _named((c, scope.window(item, plan.keys)) for c, item in plan.items)
                head, tail = _names(plan.child.columns) + added, ""
            case Sort():
                head, tail = _names(plan.columns), scope.order_by(plan.keys)
            case Limit():
                head, tail = _names(plan.columns), f"LIMIT {plan.count} OFFSET {plan.offset}"
            case _:
                raise AssertionError(plan)
        return f"{_select(head)} {scope.source(self.sql(plan.child))} {tail}"

    def _read(self, plan: Scan | Shuffled | Broadcast | Transform) -> str:
        name = f"feed{len(self.feeds)}"
        self.feeds[name] = _feed(plan), len(plan.columns)
        casts = ((c, f"CAST(f{n} AS {c.type.sql})") for n, c in enumerate(plan.columns))
        return f"{_select(_named(casts))} FROM {name}"

    def _join(self, join: Join) -> str:
        """Each side computes its own half of a comparison, which leaves DuckDB plain columns."""
        sides, terms = [join.left, join.right], list[Expr]()
        for term in conjuncts(join.condition):
            if isinstance(term, Call):
                args = tuple(_computed_by_a_side(arg, sides) for arg in term.args)
                term = Call(term.template, args, term.type, term.volatile)
            terms.append(term)
        condition = SelectScope(self.functions, share=False).sql(all_of(terms))
        left, right = map(self.sql, sides)
        joined = f"({left}) {join.kind.upper()} JOIN ({right}) ON {condition}"
        return f"{_select(_names(join.columns))} FROM {joined}"


def _computed_by_a_side(expr: Expr, sides: list[Plan]) -> Expr:
    used = columns_in(expr)
    for number, side in enumerate(sides):
        if used and used <= set(side.columns) and not isinstance(expr, Lambda):
            sides[number], (column,) = extend(side, [expr])
            return column
    return expr


def _feed(plan: Scan | Shuffled | Broadcast | Transform) -> Feed:
    match plan:
        case Scan():
            wanted = range(len(plan.schema)) if plan.wanted is None else plan.wanted
            return partial(from_split, plan.source.reader(tuple(wanted)))
        case Shuffled():
            return partial(from_shuffle, plan.side)
        case Broadcast():
            run = plan.stage.finished
            origins = [split for _, split in run.splits] if plan.pairing else []
            return partial(from_broadcast, run.kept_splits(), origins, plan.pairing)
        case Transform():
            return partial(from_transform, compile_fragment(plan.child), plan.function)


def _passes_everything(plan: Project) -> bool:
    return plan.columns == plan.child.columns and all(c is expr for c, expr in plan.items)


def _names(columns: Iterable[Column]) -> list[str]:
    return [column_name(column) for column in columns]


def _named(items: Iterable[tuple[Column, str]]) -> list[str]:
    return [f"{text} AS {column_name(column)}" for column, text in items]


def _select(items: Sequence[str]) -> str:
    return f"SELECT {', '.join(items) or 'true AS no_columns'}"
