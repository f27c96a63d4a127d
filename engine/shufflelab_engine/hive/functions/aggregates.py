"""Aggregate functions. Each also works over a window."""

from functools import partial

from shufflelab_engine.dataflow import java
from shufflelab_engine.dataflow.evaluate import constant_value
from shufflelab_engine.dataflow.expressions import Expr, Literal, all_of, call, let
from shufflelab_engine.dataflow.types import (
    BIGINT,
    DOUBLE,
    HUGEINT,
    Array,
    Decimal,
    Struct,
)
from shufflelab_engine.hive import types
from shufflelab_engine.hive.casts import cast, each, field, struct_of
from shufflelab_engine.hive.errors import HiveError
from shufflelab_engine.hive.functions.arithmetic import exactly, number
from shufflelab_engine.hive.functions.collections import distinct_items, sort_key
from shufflelab_engine.hive.functions.logic import case, condition, is_not_null
from shufflelab_engine.hive.functions.registry import (
    AGGREGATES,
    Fold,
    Function,
    aggregate,
    constant,
)
from shufflelab_engine.hive.types import MAX_PRECISION

IN_ARRIVAL_ORDER = "list"
"""The planner gives this aggregation its rows in the order that they reach the reducer."""

_SUM = "sum({0})"
_MOMENTS = {"n": "count", "x": "avgx", "y": "avgy", "xx": "sxx", "yy": "syy", "xy": "sxy"}
_STATISTICS = {
    "variance var_pop": "{xx} / {n}",
    "var_samp": "{xx} / nullif({n} - 1, 0)",
    "std stddev stddev_pop": "sqrt({xx} / {n})",
    "stddev_samp": "sqrt({xx} / nullif({n} - 1, 0))",
}
_STATISTICS_OF_PAIRS = {
    "covar_pop": "{xy} / {n}",
    "covar_samp": "{xy} / nullif({n} - 1, 0)",
    "corr": "{xy} / nullif(sqrt({xx}) * sqrt({yy}), 0)",
    "regr_avgx": "{x}",
    "regr_avgy": "{y}",
    "regr_sxx": "{xx}",
    "regr_syy": "{yy}",
    "regr_sxy": "{xy}",
    "regr_slope": "{xy} / nullif({xx}, 0)",
    "regr_intercept": "{y} - {x} * {xy} / nullif({xx}, 0)",
    "regr_r2": "if({xx} = 0, NULL, if({yy} = 0, 1, {xy} * {xy} / {xx} / {yy}))",
}


@aggregate("count")
def count(fold: Fold, *values: Expr) -> Expr:
    if fold.can_combine and all(isinstance(v, Literal) and v.value is not None for v in values):
        values = ()
    if len(values) > 1:
        row = struct_of([f"c{n}" for n in range(len(values))], values)
        values = (case(all_of(map(is_not_null, values)), row, types.null()),)
    # With no partial counts to add up, the count is still 0.
    return fold("count" if values else "count_star", BIGINT, *values, merge="coalesce(sum({0}), 0)")


@aggregate("regr_count")
def _regr_count(fold: Fold, y: Expr, x: Expr) -> Expr:
    return count(fold, y, x)


@aggregate("sum")
def _sum(fold: Fold, value: Expr) -> Expr:
    if types.is_text(value.type):
        # Text that is no number adds nothing, but makes the sum 0 instead of NULL.
        value = let(
            value, lambda v: call("if({0} IS NULL, NULL, coalesce({1}, 0))", DOUBLE, v, number(v))
        )
    value = number(value)
    if isinstance(kind := value.type, Decimal):
        total = fold("sum", Decimal(MAX_PRECISION, kind.scale), value, merge=_SUM)
        return cast(total, Decimal(min(kind.precision + 10, MAX_PRECISION), kind.scale))
    if kind == BIGINT:
        return java.wrap(fold("sum", HUGEINT, value, merge=_SUM), BIGINT)
    return fold("sum", BIGINT if types.is_integer(kind) else DOUBLE, value, merge=_SUM)


@aggregate("avg")
def _avg(fold: Fold, value: Expr) -> Expr:
    value = number(value)
    if isinstance(kind := value.type, Decimal):
        whole = kind.precision - kind.scale
        scale = min(kind.scale + 4, MAX_PRECISION - whole)
        rows = cast(count(fold, value), Decimal(19, 0))
        return exactly("/", _sum(fold, value), rows, Decimal(whole + scale, scale))
    total = fold("sum", DOUBLE, value, merge=_SUM)
    return call("{0} / {1}", DOUBLE, total, count(fold, value))


@aggregate("min")
def _min(fold: Fold, value: Expr) -> Expr:
    return fold("min", value.type, value, merge="min({0})")


@aggregate("bool_and every")
def _every(fold: Fold, test: Expr) -> Expr:
    return _min(fold, condition(test))


@aggregate("bool_or some")
def _some(fold: Fold, test: Expr) -> Expr:
    return _max(fold, condition(test))


@aggregate("max")
def _max(fold: Fold, value: Expr) -> Expr:
    if not isinstance(value.type, Struct):
        return fold("max", value.type, value, merge="max({0})")
    # DuckDB takes a NULL field for the greatest, where Hive passes over it.
    key = sort_key([field(value, n) for n in range(len(value.type.fields))])
    return field(_max_of_pairs(fold, struct_of(["key", "value"], [key, value], like=value)), 1)


def _max_of_pairs(fold: Fold, pair: Expr) -> Expr:
    return fold("max", pair.type, pair, merge="max({0})")


def _statistic(formula: str, fold: Fold, y: Expr, x: Expr) -> Expr:
    x, y = cast(number(x), DOUBLE), cast(number(y), DOUBLE)
    if fold.can_combine:
        kind = Struct(tuple((name, DOUBLE) for name in _MOMENTS))
        pack = ", ".join(f"f{n} := regr_{f}({{0}}, {{1}})" for n, f in enumerate(_MOMENTS.values()))
        packed = fold(f"struct_pack({pack})", kind, y, x, merge=_merged_moments())
        moments = [field(packed, n) for n in range(len(_MOMENTS))]
    else:
        moments = [fold(f"regr_{function}", DOUBLE, y, x) for function in _MOMENTS.values()]
    template = formula.format(**{name: f"{{{n}}}" for n, name in enumerate(_MOMENTS)})
    return call(f"if({{0}} > 0, {template}, NULL)", DOUBLE, *moments)


def _merged_moments() -> str:
    """Chan's formulas, which stay exact where sums of squares would cancel."""
    n, dx, dy = "(a.f0 + b.f0)", "(b.f1 - a.f1)", "(b.f2 - a.f2)"
    means = [f"a.f{f} + {d} * b.f0 / {n}" for f, d in ((1, dx), (2, dy))]
    products = [
        f"a.f{f} + b.f{f} + {d} * {e} * a.f0 * b.f0 / {n}"
        for f, d, e in ((3, dx, dx), (4, dy, dy), (5, dx, dy))
    ]
    fields = ", ".join(f"f{f} := {text}" for f, text in enumerate([n, *means, *products]))
    return f"list_reduce(list({{0}}) FILTER ({{0}}.f0 > 0), lambda a, b: struct_pack({fields}))"


def _spread(formula: str, fold: Fold, value: Expr) -> Expr:
    return _statistic(formula, fold, value, value)


for _formulas, _build in ((_STATISTICS, _spread), (_STATISTICS_OF_PAIRS, _statistic)):
    for _names, _formula in _formulas.items():
        for _name in _names.split():
            AGGREGATES[_name] = Function(_name, partial(_build, _formula), given=1)


@aggregate("percentile")
def _percentile(fold: Fold, value: Expr, fractions: Expr) -> Expr:
    wanted = _fractions(fractions)
    if wanted.value == []:
        return call("if({0} > 0, [], NULL)", wanted.type, count(fold, value))
    return fold("quantile_cont", wanted.type, cast(number(value), DOUBLE), wanted)


@aggregate("percentile_approx")
def _percentile_approx(fold: Fold, value: Expr, fractions: Expr, bins: Expr | None = None) -> Expr:
    """Hive's walk up a histogram, which here has a bin for every distinct value."""
    wanted, values = _fractions(fractions), collect_list(fold, cast(number(value), DOUBLE))

    def at(ordered: Expr, fraction: Expr) -> Expr:
        reached = call(
            "{0}[greatest(CAST(ceil({1} * len({0})) AS BIGINT), 1)]", DOUBLE, ordered, fraction
        )
        below = "(list_position({0}, {2}) - 1)"
        ties = f"(len({{0}}) + 1 - list_position(list_reverse({{0}}), {{2}}) - {below})"
        between = (
            f"{{0}}[{below}] + ({{1}} * len({{0}}) - {below}) * ({{2}} - {{0}}[{below}]) / {ties}"
        )
        return call(f"if({below} = 0, {{2}}, {between})", DOUBLE, ordered, fraction, reached)

    def of(ordered: Expr) -> Expr:
        found = at(ordered, wanted) if wanted.type == DOUBLE else each(wanted, partial(at, ordered))
        return call("if(len({0}) > 0, {1}, NULL)", wanted.type, ordered, found)

    return let(call("list_sort({0})", values.type, values), of)


def _fractions(given: Expr) -> Literal:
    kind = Array(DOUBLE) if isinstance(given.type, Array) else DOUBLE
    wanted = constant(given, kind, "The percentile")
    listed = wanted if isinstance(wanted, list) else [wanted]
    if not all(p is not None and 0 <= p <= 1 for p in listed):
        raise HiveError("A percentile is a fraction from 0 to 1.")
    return Literal(wanted, kind)


def _ordered_percentile(
    function: str, fold: Fold, value: Expr, fraction: Expr, descending: Expr | None = None
) -> Expr:
    sign = "-" if descending and constant_value(descending) else "+"
    share = _fractions(cast(fraction, DOUBLE))
    signed = call(f"{sign}{{0}}", DOUBLE, cast(number(value), DOUBLE))
    return call(f"0 {sign} {{0}}", DOUBLE, fold(function, DOUBLE, signed, share))


for _name in ("cont", "disc"):
    _ordered = partial(_ordered_percentile, f"quantile_{_name}")
    AGGREGATES[f"percentile_{_name}"] = Function(f"percentile_{_name}", _ordered, given=1)


@aggregate("collect_list")
def collect_list(fold: Fold, value: Expr) -> Expr:
    items = fold(IN_ARRIVAL_ORDER, Array(value.type), value)
    return call("coalesce(list_filter({0}, lambda x: x IS NOT NULL), [])", items.type, items)


@aggregate("collect_set")
def _collect_set(fold: Fold, value: Expr) -> Expr:
    return distinct_items(collect_list(fold, value))
