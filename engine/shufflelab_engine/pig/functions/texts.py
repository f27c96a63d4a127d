"""Functions of text. Positions count from 0."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from shufflelab_engine.dataflow import java_regex, types
from shufflelab_engine.dataflow.expressions import TASK_INDEX, Expr, Literal, call
from shufflelab_engine.dataflow.java_format import java_format
from shufflelab_engine.pig.casts import cast
from shufflelab_engine.pig.functions.table import ANY, fallible, function, python, template
from shufflelab_engine.pig.python_values import in_python
from shufflelab_engine.pig.schema import (
    BOOLEAN,
    BYTEARRAY,
    CHARARRAY,
    DOUBLE,
    INT,
    LONG,
    NUMBERS,
    TEXTS,
    TupleType,
    bag_of,
)
from shufflelab_engine.pig.values import Value, bag_from_items, literal, sql

_ONE, _TWO = [CHARARRAY], [CHARARRAY, CHARARRAY]
_CONTROLS = r"[\x00-\x20]"
_TOKEN_DELIMITERS = ' ",()*'


def _both(name: str) -> str:
    return f"{name} evaluation.string.{name}"


template(_both("UPPER"), _ONE, CHARARRAY, "upper(replace({0}, 'ß', 'SS'))")
template(_both("LOWER"), _ONE, CHARARRAY, "lower({0})")
template("UCFIRST evaluation.string.UcFirst", _ONE, CHARARRAY, "upper({0}[1]) || {0}[2:]")
template("LCFIRST evaluation.string.LcFirst", _ONE, CHARARRAY, "lower({0}[1]) || {0}[2:]")
template(
    "TRIM evaluation.string.Trim",
    _ONE,
    CHARARRAY,
    "CASE WHEN ascii({0}) > 32 AND ascii(right({0}, 1)) > 32 THEN {0} "
    f"ELSE regexp_replace({{0}}, '^{_CONTROLS}+|{_CONTROLS}+$', '', 'g') END",
)
template("LTRIM", _ONE, CHARARRAY, "ltrim({0}, ' ')")
template("RTRIM", _ONE, CHARARRAY, "rtrim({0}, ' ')")
template("STARTSWITH", _TWO, BOOLEAN, "starts_with({0}, {1})")
template("ENDSWITH", _TWO, BOOLEAN, "ends_with({0}, {1})")
template("EqualsIgnoreCase", _TWO, BOOLEAN, "lower({0}) = lower({1})")
template("evaluation.string.LENGTH", _ONE, INT, "length({0})")
template("evaluation.string.Reverse", _ONE, CHARARRAY, "reverse({0})")
template(
    _both("SUBSTRING"),
    [CHARARRAY, LONG, LONG],
    CHARARRAY,
    "CASE WHEN {1} >= 0 AND {1} <= least({2}, length({0})) AND {2} IS NOT NULL "
    "THEN substr({0}, {1} + 1, least({2}, length({0})) - {1}) END",
)
template(_both("INDEXOF"), _TWO, INT, "strpos({0}, {1}) - 1")
template(
    _both("INDEXOF"),
    [*_TWO, INT],
    INT,
    "CASE WHEN {0} || {1} IS NOT NULL THEN coalesce(nullif(strpos("
    "substr({0}, greatest({2}, 0)::BIGINT + 1), {1}), 0) + greatest({2}, 0), 0) - 1 END",
)
python("LAST_INDEX_OF evaluation.string.LASTINDEXOF", *_TWO, result=INT)(str.rfind)

for _name, _kind in (("Int", INT), ("Long", LONG)):
    _digits = "regexp_full_match({0}, '[+-]?[0-9]+')"
    _fits = f"TRY_CAST({{0}} AS {_kind.stored.sql}) IS NOT NULL"
    template(f"evaluation.Is{_name}", _ONE, BOOLEAN, f"coalesce({_digits} AND {_fits}, false)")
template(
    "evaluation.IsNumeric",
    _ONE,
    BOOLEAN,
    r"coalesce(regexp_full_match({0}, '-?\d+(\.\d+)?'), false)",
)


@function("evaluation.IsDouble evaluation.IsFloat", CHARARRAY)
def is_decimal(text: Value) -> Value:
    return sql("{0} IS NOT NULL", BOOLEAN, cast(text, DOUBLE))


@function("CONCAT StringConcat", CHARARRAY, CHARARRAY, repeats=True)
@function("CONCAT", BYTEARRAY, BYTEARRAY, repeats=True)
def concat(*texts: Value) -> Value:
    return sql(" || ".join(f"{{{n}}}" for n in range(len(texts))), texts[0].type, *texts)


@function(_both("REPLACE"), CHARARRAY, CHARARRAY, CHARARRAY)
def replace_all(text: Value, pattern: Value, replacement: Value) -> Value:
    return Value(java_regex.replace_all(text.expr, pattern.expr, replacement.expr), CHARARRAY)


@function("REGEX_EXTRACT evaluation.string.RegexExtract", *_TWO, INT, configured=True)
def regex_extract(options: Sequence[str], text: Value, pattern: Value, group: Value) -> Value:
    if isinstance(pattern.expr, Literal) and isinstance(group.expr, Literal) and not options:
        groups = java_regex.compiled(pattern.expr.value or "").groups
        if group.expr.value in range(groups + 1):
            return Value(java_regex.extract(text.expr, pattern.expr, group.expr), CHARARRAY)
    whole = bool(options) and options[0].lower() == "true"
    return in_python(partial(_group, whole), CHARARRAY, text, pattern, group)


@function("REGEX_EXTRACT_ALL evaluation.string.RegexExtractAll", *_TWO, configured=True)
def regex_extract_all(options: Sequence[str], text: Value, pattern: Value) -> Value:
    whole = not options or options[0].lower() == "true"
    in_general = in_python(partial(_groups, whole), TupleType(), text, pattern)
    given = pattern.expr.value if isinstance(pattern.expr, Literal) else None
    re2 = java_regex.to_re2(given) if given and whole else None
    if not (given and re2 and (count := java_regex.compiled(given).groups)):
        return in_general
    members = types.Struct((("group", types.STRING),) * count)
    names, anchored = [f"f{n}" for n in range(count)], literal(f"^(?:{re2})$", CHARARRAY)
    found = call(f"regexp_extract({{0}}, {{1}}, {names})", members, text.expr, anchored.expr)
    groups = call(f"[{', '.join(f'({{0}}).{name}' for name in names)}]", TEXTS, found)
    # RE2 gives '' for a group that is empty, for one that took no part, and with no match.
    template = "CASE WHEN NOT list_contains({0}, '') THEN {0} WHEN {1} THEN {2} END"
    matched = java_regex.matches(text.expr, pattern.expr, whole=True)
    return sql(
        f"CASE WHEN {{3}} IS NOT NULL THEN {template} END",
        TupleType(),
        groups,
        matched,
        in_general,
        text,
    )


@python("REGEX_SEARCH", *_TWO, result=bag_of(CHARARRAY, "match"))
def regex_search(text: str, pattern: str) -> list[tuple[str]] | None:
    compiled = java_regex.compiled(pattern)
    return [(found[min(compiled.groups, 1)],) for found in compiled.finditer(text)] or None


@function("STRSPLIT evaluation.string.Split", *_TWO, INT, optional=2)
def split(text: Value, pattern: Value | None = None, limit: Value | None = None) -> Value:
    separator = (pattern or literal(r"\s", CHARARRAY)).expr
    if limit and limit.expr != Literal(0, INT.stored):
        return Value(java_regex.split(text.expr, separator, limit.expr), TupleType())
    pieces = java_regex.split(text.expr, separator)
    last = "list_max(list_transform({0}, lambda piece, n: if(piece = '', 0, n)))"
    trimmed = f"CASE WHEN {{0}}[-1] <> '' OR {{1}} = '' THEN {{0}} ELSE {{0}}[:{last}] END"
    return sql(trimmed, TupleType(), pieces, text)


@function("STRSPLITTOBAG", *_TWO, INT, optional=2)
def split_to_bag(*args: Value) -> Value:
    return bag_from_items(split(*args).expr, bag_of(CHARARRAY))


@function("TOKENIZE", *_TWO, optional=1)
def tokenize(text: Value, delimiters: Value | None = None) -> Value:
    given = delimiters.expr if delimiters else Literal(_TOKEN_DELIMITERS, CHARARRAY.stored)
    pieces: Expr
    if isinstance(given, Literal) and given.value:
        first, *others = (Literal(one, CHARARRAY.stored) for one in dict.fromkeys(given.value))
        pieces = text.expr
        for other in others:
            pieces = call("replace({0}, {1}, {2})", CHARARRAY.stored, pieces, other, first)
        pieces = call("string_split({0}, {1})", TEXTS, pieces, first)
    else:
        pieces = in_python(_split_at_any, TupleType(), text, Value(given, CHARARRAY)).expr
    tokens = call("list_filter({0}, lambda token: token <> '')", TEXTS, pieces)
    bag = bag_from_items(tokens, bag_of(CHARARRAY, "token", "tuple_of_tokens"))
    return replace(bag, name=f"bag_of_tokenTuples_from_{text.name or 'null'}")


@function("SPRINTF", CHARARRAY, ANY, repeats=True)
def sprintf(*args: Value) -> Value:
    printable = (arg if arg.type in (*NUMBERS, BOOLEAN) else cast(arg, BYTEARRAY) for arg in args)
    return in_python(java_format, CHARARRAY, *printable)


@function("UniqueID")
def unique_id() -> Value:
    return fallible(in_python(_Sequence(), CHARARRAY, Value(TASK_INDEX, INT)))


class _Sequence:
    """Each task gets its own copy."""

    def __init__(self) -> None:
        self._taken = 0

    def __call__(self, task: int) -> str:
        self._taken = (number := self._taken) + 1
        return f"{task}-{number}"


def _groups(whole: bool, text: str, pattern: str) -> tuple[Any, ...] | None:
    compiled = java_regex.compiled(pattern)
    found = compiled.fullmatch(text) if whole else compiled.search(text)
    return found.groups() if found else None


def _group(whole: bool, text: str, pattern: str, group: int) -> str | None:
    compiled = java_regex.compiled(pattern)
    found = compiled.fullmatch(text) if whole else compiled.search(text)
    return found[group] if found and 0 <= group <= compiled.groups else None


def _split_at_any(text: str, delimiters: str) -> list[str]:
    return re.split(f"[{re.escape(delimiters)}]", text) if delimiters else [text]
