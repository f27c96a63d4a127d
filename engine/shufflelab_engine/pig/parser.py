"""One statement's text to a tree."""

import functools
import re
from contextlib import suppress
from pathlib import Path
from typing import cast

import platformdirs
from lark import Lark, Token, UnexpectedCharacters, UnexpectedToken

from shufflelab_engine.pig.errors import PigError, Syntax

MAX_NESTING = 200
_ESCAPES = {"n": "\n", "t": "\t", "b": "\b", "r": "\r", "f": "\f"}
_FROM_SQL = {
    "where": "Write FILTER alias BY condition.",
    "select": "Choose fields with FOREACH alias GENERATE a, b.",
    "on": "Write JOIN a BY key, b BY key.",
    "having": "FILTER the result of the FOREACH instead.",
    "like": "Use MATCHES with a regular expression, such as '.*text.*'.",
    "not": "Put NOT first, as in NOT (x IN (1, 2)) or NOT (x MATCHES 'a.*').",
    "between": "Write x >= low AND x <= high.",
}
_SQL_TYPES = dict.fromkeys(("string", "varchar", "text", "str", "char"), "chararray")
_SQL_TYPES |= {"integer": "int", "bigint": "long", "decimal": "bigdecimal", "bool": "boolean"}
_SQL_TYPES |= {"date": "datetime", "timestamp": "datetime"}


@functools.cache
def _lark() -> Lark:
    # Building the tables takes a second. The cache is a pickle, so it stays out of shared /tmp.
    cache: str | bool = False
    with suppress(OSError):
        cache = str(platformdirs.user_cache_path("shufflelab", ensure_exists=True) / "pig-grammar")
    grammar = Path(__file__).with_name("grammar.lark").read_text()
    return Lark(
        grammar,
        parser="lalr",
        lexer="basic",
        start=["start", "field"],
        cache=cache,
        tree_class=Syntax,
    )


@functools.cache
def keywords() -> frozenset[str]:
    words = (terminal.pattern.value for terminal in _lark().terminals)
    return frozenset(word for word in words if word.isalpha())


def parse(text: str, line: int = 1, column: int = 1, start: str = "start") -> Syntax:
    """`line` and `column` are where the text stands in its script."""
    padded = "\n" * (line - 1) + " " * (column - 1) + text
    try:
        syntax = cast(Syntax, _lark().parse(padded, start))
    except UnexpectedCharacters as failure:
        error = PigError(1200, _unexpected_character(padded[failure.pos_in_stream :]))
        error.place = failure.line, failure.column
        raise error from None
    except UnexpectedToken as failure:
        raise PigError(1200, _unexpected_token(failure, padded)).at(failure.token) from None
    level = [syntax]
    for _ in range(MAX_NESTING):
        level = [child for tree in level for child in tree.children if isinstance(child, Syntax)]
        if not level:
            return syntax
    raise PigError(
        1200,
        f"A statement nests up to {MAX_NESTING} deep, where each +, ( and call is a level. "
        "Compute a part of it in a FOREACH first.",
    )


def parse_schema(text: str) -> Syntax:
    """A schema given as a string, as to JsonLoader and outputSchema, as one tuple."""
    try:
        return parse(f"({text})", start="field")
    except PigError as error:
        raise PigError(1200, f"Cannot read the schema '{text}'. {error.message}") from None


def unquote(literal: str) -> str:
    def unescape(found: re.Match[str]) -> str:
        return chr(int(found[1][1:], 16)) if len(found[1]) > 1 else _ESCAPES.get(found[1], found[1])

    text = re.sub(r"\\(u[0-9a-fA-F]{4}|.)", unescape, literal[1:-1])
    # Java writes a character beyond the first plane as two escapes.
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _unexpected_character(rest: str) -> str:
    if rest[0] == "'":
        escapes = re.finditer(r"\\(u[0-9a-fA-F]{4}|.)", rest)
        if bad := next((e[1] for e in escapes if e[1] not in "ntbrf\\'" and len(e[1]) == 1), None):
            return f"Unexpected character '{bad}'. Double the backslash in a string: \\\\{bad}"
        return "Unexpected character '''. This string has no closing quote."
    hint = " Pig's strings take plain single quotes." * (rest[0] in '"“”‘’')
    return f"Unexpected character '{rest[0]}'.{hint}"


def _unexpected_token(failure: UnexpectedToken, text: str) -> str:
    token: Token = failure.token
    if token.type == "$END":
        return f"Syntax error, unexpected symbol at or near ';'.{_expected(failure)}"
    before, after = text[: token.start_pos], text[token.end_pos :]
    word = token.lower()
    if word in _FROM_SQL and "NAME" not in failure.expected:
        hint = f" {_FROM_SQL[word]}"
    elif word in _SQL_TYPES and before.rstrip().endswith(":"):
        hint = f" Pig calls this type {_SQL_TYPES[word]}."
    elif job := re.search(r"(?i)=\s*(mapreduce|native)\s*$", before):
        hint = f" {job[1].upper()} runs a Java job, which cannot run here. STREAM through a script."
    elif re.search(r"(?i)\bselect\s*$", before):
        hint = f" {_FROM_SQL['select']}"
    elif before.rstrip(" \t").endswith("\n") and "$END" in (failure.accepts or ()):
        return f"mismatched input '{token}' expecting SEMI_COLON. End the line before it with ;"
    elif word in keywords() and "NAME" in failure.expected:
        hint = f" {token} is a keyword, so it cannot name an alias or a field."
    elif word == "=" and "COMPARE" in failure.expected:
        hint = " Compare with ==."
    elif re.search(r"(?i)\border\b[^;]*\bby\b[^;]*$", before):
        hint = " ORDER takes only fields, with no parentheses: compute a key in a FOREACH first."
    elif word == "." and re.search(r"(?i)\bdistinct\s+\w+$", before):
        hint = " DISTINCT takes a whole relation: choose the field in a FOREACH first."
    elif word == "=" and (earlier := re.search(r"(\w+)\s*$", before)) and after:
        hint = f" Is {earlier[1]} a keyword, or is a ; missing before it?"
    else:
        hint = _expected(failure)
    return f"Syntax error, unexpected symbol at or near '{token}'.{hint}"


def _expected(failure: UnexpectedToken) -> str:
    patterns = {terminal.name: terminal.pattern for terminal in _lark().terminals}
    kinds = {"NAME": "a name", "STRING": "a string in single quotes", "NUMBER": "a number"}
    names = failure.accepts or failure.expected
    words = {kinds[name] for name in names if name in kinds}
    words |= {
        patterns[n].value.upper() for n in names if n in patterns and patterns[n].type == "str"
    }
    return f" Expected {' or '.join(sorted(words))}" if 0 < len(words) <= 6 else ""
