"""Functions of text."""

import itertools
import re
from functools import partial
from typing import Any

from shufflelab_engine.dataflow import java_regex
from shufflelab_engine.dataflow.expressions import Call, Expr, Literal, PyCall, call, let
from shufflelab_engine.dataflow.java_format import java_format
from shufflelab_engine.dataflow.types import (
    BIGINT,
    BINARY,
    BOOLEAN,
    DOUBLE,
    INT,
    STRING,
    Array,
    Decimal,
    Map,
)
from shufflelab_engine.hive import types
from shufflelab_engine.hive.casts import cast, each, map_of
from shufflelab_engine.hive.functions.registry import (
    SCALARS,
    Function,
    in_python,
    in_sql,
    python,
    scalar,
    slots,
)

_SOUNDEX = dict(zip("ABCDEFGHIJKLMNOPQRSTUVWXYZ", "0123012-02245501262301-202", strict=True))
_SENTENCE_END = re.compile(r"(?<=[!?])\s*(?![!?\s])|(?<=\.)\s+(?=[^\sa-zß-ÿ\d])")
_WORD = re.compile(r"\d+(?:[.,]\d+)+|[^\W_]+(?:[-'’._][^\W_]+)*")

# The first byte, which Java takes to be signed.
in_sql(
    "ascii", INT, "if({0} = '', 0, xor(CAST('0x' || left(hex({0}), 2) AS INT), 128) - 128)", STRING
)
in_sql("chr", STRING, "if({0} < 0, '', chr(CAST({0} % 256 AS INT)))", BIGINT)
in_sql("instr", INT, "strpos({0}, {1})", STRING, STRING)
in_sql("repeat", STRING, "repeat({0}, {1})", STRING, INT)
in_sql("space", STRING, "repeat(' ', {0})", INT)
in_sql("reverse", STRING, "reverse({0})", STRING)
in_sql("translate", STRING, "translate({0}, {1}, {2})", STRING, STRING, STRING)
in_sql("left", STRING, "left({0}, greatest({1}, 0))", STRING, INT)
in_sql("right", STRING, "right({0}, greatest({1}, 0))", STRING, INT)
in_sql("quote", STRING, r"'''' || replace({0}, '''', '\''') || ''''", STRING)
for _name in ("lpad", "rpad"):
    _padded = f"{_name}({{0}}, {{1}}, if({{2}} = '', ' ', {{2}}))"
    _template = f"if({{1}} < 0 OR {{2}} = '' AND {{1}} > length({{0}}), NULL, {_padded})"
    in_sql(_name, STRING, _template, STRING, INT, STRING)
in_sql(
    *("find_in_set", INT),
    """if({0} IS NULL OR {1} IS NULL, NULL,
        coalesce(list_position(string_split({1}, ','), {0}), 0))""",
    *(STRING, STRING),
)


def _recased(function: str, text: Expr) -> Expr:
    kind = text.type if types.is_text(text.type) else STRING
    argument = "replace({0}, 'ß', 'SS')" if function == "upper" else "{0}"
    return call(f"{function}({argument})", kind, cast(text, kind))


def _trimmed(function: str, text: Expr, characters: Expr | None = None) -> Expr:
    unwanted = cast(characters or types.text(" "), STRING)
    return call(f"{function}({{0}}, {{1}})", STRING, cast(text, STRING), unwanted)


for _name, _function in {
    "lower": "lower",
    "lcase": "lower",
    "upper": "upper",
    "ucase": "upper",
}.items():
    SCALARS[_name] = Function(_name, partial(_recased, _function))
for _name in ("trim", "ltrim", "rtrim"):
    SCALARS[_name] = Function(_name, partial(_trimmed, _name))


@scalar("length character_length char_length")
def _length(text: Expr) -> Expr:
    return (
        _octet_length(text) if text.type == BINARY else call("length({0})", INT, cast(text, STRING))
    )


@scalar("replace")
def _replace(text: Expr, old: Expr, new: Expr) -> Expr:
    text, old, new = (cast(value, STRING) for value in (text, old, new))
    replaced = call("replace({0}, {1}, {2})", STRING, text, old, new)
    if isinstance(old, Literal) and old.value:
        return replaced
    # Java finds the empty text between all characters.
    return call(
        "if({0} = '', {1}, {2})", STRING, old, python(str.replace, STRING, text, old, new), replaced
    )


@scalar("octet_length")
def _octet_length(text: Expr) -> Expr:
    return call("octet_length({0})", INT, as_bytes(text))


def as_bytes(value: Expr) -> Expr:
    return value if value.type == BINARY else cast(cast(value, STRING), BINARY)


@scalar("concat ||")
def _concat(first: Expr, *others: Expr) -> Expr:
    parts = [call("{0}", STRING, p) if p.type == BOOLEAN else p for p in (first, *others)]
    kind = BINARY if all(part.type == BINARY for part in parts) else STRING
    template = " || ".join(f"{{{n}}}" for n in range(len(parts)))
    joined = call(template, kind, *(cast(part, kind) for part in parts))
    length = sum(types.text_length(part.type) or 2**16 for part in parts)
    if length < 256 and all(types.is_char(part.type) for part in parts):
        return cast(joined, types.sized_text("char", length))
    return cast(joined, types.sized_text("varchar", length)) if length < 2**16 else joined


@scalar("concat_ws")
def _concat_ws(separator: Expr, first: Expr, *others: Expr) -> Expr:
    parts, separator = (first, *others), cast(separator, STRING)
    if not any(isinstance(part.type, Array) for part in parts):
        texts = (cast(part, STRING) for part in parts)
        return call(f"concat_ws({slots(len(parts) + 1)})", STRING, separator, *texts)
    lists = [
        cast(part, Array(STRING))
        if isinstance(part.type, Array)
        else call("[{0}]", Array(STRING), cast(part, STRING))
        for part in parts
    ]
    # Hive skips a NULL argument, but spells out a NULL inside an array.
    spelt = (
        f"list_transform({{{n}}}, lambda x: coalesce(x, 'null'))"
        if isinstance(part.type, Array)
        else f"list_filter({{{n}}}, lambda x: x IS NOT NULL)"
        for n, part in enumerate(parts, 1)
    )
    prefixed = f"list_transform(flatten([{', '.join(spelt)}]), lambda x: {{0}} || x)"
    template = f"substr(coalesce(list_aggr({prefixed}, 'string_agg', ''), ''), length({{0}}) + 1)"
    return call(template, STRING, separator, *lists)


@scalar("substr substring")
def _substr(text: Expr, start: Expr, length: Expr | None = None) -> Expr:
    start, length = cast(start, INT), cast(length or types.integer(2**31 - 1), INT)
    if text.type == BINARY:
        return python(_part_of_bytes, BINARY, text, start, length)
    template = (
        "if({2} <= 0 OR {1} < -length({0}), left({0}, 0), substr({0}, if({1} = 0, 1, {1}), {2}))"
    )
    if all(isinstance(n, Literal) and (n.value or 0) > 0 for n in (start, length)):
        template = "substr({0}, {1}, {2})"
    return call(template, STRING, cast(text, STRING), start, length)


def _part_of_bytes(data: bytes, start: int, length: int) -> bytes:
    return b"" if -start > len(data) else data[start - (start > 0) :][: max(length, 0)]


@scalar("locate")
def _locate(wanted: Expr, text: Expr, start: Expr | None = None) -> Expr:
    found = "strpos(substr({1}, {2}), {0})"
    template = f"""CASE WHEN {{0}} IS NULL OR {{1}} IS NULL THEN NULL
        WHEN {{2}} > 0 AND {found} > 0 THEN {found} + {{2}} - 1 ELSE 0 END"""
    first = cast(start or types.integer(1), INT)
    return call(template, INT, cast(wanted, STRING), cast(text, STRING), first)


@scalar("substring_index")
def _substring_index(text: Expr, delimiter: Expr, count: Expr) -> Expr:
    pieces = "string_split({0}, {1})"
    kept = f"if({{2}} > 0, {pieces}[:{{2}}], {pieces}[greatest(len({pieces}) + {{2}} + 1, 1):])"
    prefixed = f"list_aggr(list_transform({kept}, lambda x: {{1}} || x), 'string_agg', '')"
    template = f"""CASE WHEN {{0}} IS NULL OR {{1}} IS NULL OR {{2}} IS NULL THEN NULL
        WHEN {{1}} = '' OR {{2}} = 0 THEN '' ELSE substr({prefixed}, length({{1}}) + 1) END"""
    return call(template, STRING, cast(text, STRING), cast(delimiter, STRING), cast(count, INT))


@scalar("elt")
def _elt(position: Expr, first: Expr, *others: Expr) -> Expr:
    texts = [cast(text, STRING) for text in (first, *others)]
    template = f"if({{0}} > 0, [{slots(len(texts), 1)}][{{0}}], NULL)"
    return call(template, STRING, cast(position, INT), *texts)


@scalar("split")
def _split(text: Expr, pattern: Expr) -> Expr:
    return java_regex.split(cast(text, STRING), cast(pattern, STRING))


@scalar("regexp_replace")
def _regexp_replace(text: Expr, pattern: Expr, replacement: Expr) -> Expr:
    return java_regex.replace_all(*(cast(x, STRING) for x in (text, pattern, replacement)))


@scalar("regexp_extract")
def _regexp_extract(text: Expr, pattern: Expr, group: Expr | None = None) -> Expr:
    group = cast(group or types.integer(1), INT)
    return java_regex.extract(cast(text, STRING), cast(pattern, STRING), group, missing="")


@scalar("str_to_map")
def _str_to_map(text: Expr, between_pairs: Expr | None = None, inside: Expr | None = None) -> Expr:
    pairs = java_regex.split(cast(text, STRING), cast(between_pairs or types.text(","), STRING), 0)
    separator = cast(inside or types.text(":"), STRING)
    if not (
        isinstance(separator, Literal) and re.fullmatch(r"[\w :=#@&,;/-]+", separator.value or "")
    ):
        return python(_pairs_to_map, Map(STRING, STRING), pairs, separator)

    def halves(template: str, items: Expr) -> Expr:
        return each(items, lambda pair: call(template, STRING, pair, separator))

    after = "if(contains({0}, {1}), substr({0}, strpos({0}, {1}) + length({1})), NULL)"
    return let(pairs, lambda p: map_of(halves("split_part({0}, {1}, 1)", p), halves(after, p)))


def _pairs_to_map(pairs: list[str], separator: str) -> list[tuple[str, str | None]]:
    halves = ([*java_regex.split_text(pair, separator, 2), None] for pair in pairs)
    return list({key or "": value for key, value, *_ in halves}.items())


@in_python("initcap", STRING, STRING)
def _initcap(text: str) -> str:
    return re.sub(r"\S+", lambda word: word[0].capitalize(), text)


@scalar("levenshtein")
def _levenshtein(first: Expr, second: Expr) -> Expr:
    def distance(a: Expr, b: Expr) -> Expr:
        # DuckDB counts bytes, so other text goes to Python.
        template = "if(strlen({0} || {1}) = length({0} || {1}), levenshtein({0}, {1}), {2})"
        return call(template, INT, a, b, python(_edit_distance, INT, a, b))

    return let(cast(first, STRING), lambda a: let(cast(second, STRING), lambda b: distance(a, b)))


def _edit_distance(first: str, second: str) -> int:
    row = list(range(len(second) + 1))
    for number, letter in enumerate(first, 1):
        above, row = row, [number]
        for n, other in enumerate(second):
            row.append(min(above[n] + (letter != other), above[n + 1] + 1, row[n] + 1))
    return row[-1]


@in_python("soundex", STRING, STRING)
def _soundex(text: str) -> str | None:
    letters = [letter for letter in text.upper() if letter.isalpha()]
    if not letters or not set(letters) <= _SOUNDEX.keys():
        return None if letters else ""
    codes = [_SOUNDEX[letters[0]], *(_SOUNDEX[c] for c in letters[1:] if c not in "HW")]
    rest = [code for code, _ in itertools.groupby(codes)][1:]
    return (letters[0] + "".join(rest).replace("0", "") + "000")[:4]


@in_python("sentences", Array(Array(STRING)), STRING, STRING, STRING)
def _sentences(text: str, language: str = "", country: str = "") -> list[list[str]]:
    return [_WORD.findall(sentence) for sentence in _SENTENCE_END.split(text) if sentence]


@scalar("printf")
def _printf(template: Expr, *values: Expr) -> Expr:
    values = tuple(cast(v, DOUBLE) if isinstance(v.type, Decimal) else v for v in values)
    given = (v if types.is_number(v.type) or v.type == BOOLEAN else cast(v, STRING) for v in values)
    return PyCall(_format, (cast(template, STRING), *given), STRING)


def _format(template: str | None, *values: Any) -> str | None:
    return None if template is None else java_format(template, *values)


@scalar("uuid")
def _uuid() -> Expr:
    return Call("uuid()", (), STRING, volatile=True)
