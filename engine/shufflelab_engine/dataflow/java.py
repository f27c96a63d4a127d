"""Java's numbers, which Hive and Pig both inherit."""

from shufflelab_engine.dataflow.expressions import Expr, call, let
from shufflelab_engine.dataflow.types import BIGINT, FLOAT, INT, INTEGER_BITS, STRING, Type


def floating_to_text(number: Expr) -> Expr:
    """Double.toString or Float.toString: 100.0, 1.0E7, 1.0E-4, NaN, Infinity.

    DuckDB already gives the shortest digits, so only the layout changes. But up to Java 18, a large
    whole number that fits a long keeps more digits: 123456789f is 1.23456792E8.
    """
    bits = 24 if number.type == FLOAT else 53
    whole = "CAST(abs({0}) AS BIGINT)"
    dropped = f"CAST(floor(greatest(length(bin({whole})) - {bits + 2}, 0) * log10(2)) AS INT)"
    longer = f"CAST(round(CAST({whole} AS HUGEINT), -{dropped}) AS VARCHAR)"
    text = "CAST({0} AS VARCHAR)"
    bare = f"ltrim(split_part({text}, 'e', 1), '-')"
    digits = f"trim(replace({bare}, '.', ''), '0')"
    exponent = f"""CASE WHEN contains({text}, 'e') THEN CAST(split_part({text}, 'e', 2) AS INT)
        WHEN abs({{0}}) >= 1 THEN strpos({bare}, '.') - 2 ELSE -4 END"""
    template = f"""CASE
        WHEN abs({{0}}) >= 0.001 AND abs({{0}}) < 1e7 OR {{0}} = 0 OR {{0}} IS NULL THEN {text}
        WHEN isnan({{0}}) THEN 'NaN'
        WHEN isinf({{0}}) THEN if({{0}} > 0, 'Infinity', '-Infinity')
        WHEN abs({{0}}) >= {2.0**bits} AND abs({{0}}) < {2.0**63} THEN if({{0}} < 0, '-', '')
            || left({longer}, 1) || '.'
            || coalesce(nullif(rtrim(substr({longer}, 2), '0'), ''), '0')
            || 'E' || length({longer}) - 1
        ELSE if({{0}} < 0, '-', '') || left({digits}, 1) || '.'
            || coalesce(nullif(substr({digits}, 2), ''), '0') || 'E' || {exponent} END"""
    return call(" ".join(template.split()), STRING, number)


def wrap(wider: Expr, target: Type) -> Expr:
    """Keep an integer's low bits, as Java's overflow and narrowing casts do."""
    half = 2 ** (INTEGER_BITS[target] - 1)
    roomy = "HUGEINT" if target == BIGINT or wider.type not in INTEGER_BITS else "BIGINT"
    low_bits = f"xor(CAST({{0}} AS {roomy}) & {2 * half - 1}, {half}) - {half}"
    return call(f"coalesce(TRY_CAST({{0}} AS {target.sql}), {low_bits})", target, wider)


def floating_to_integer(number: Expr, target: Type) -> Expr:
    """(int) and (long) truncate and saturate, and NaN is 0. Narrower types go through int."""
    if target not in (INT, BIGINT):
        return let(floating_to_integer(number, INT), lambda whole: wrap(whole, target))
    half = 2 ** (INTEGER_BITS[target] - 1)
    return call(
        f"coalesce(TRY_CAST(trunc({{0}}) AS {target.sql}), "
        f"CASE WHEN isnan({{0}}) THEN 0 WHEN {{0}} > 0 THEN {half - 1} WHEN {{0}} < 0 "
        f"THEN {-half} END)",
        target,
        number,
    )
