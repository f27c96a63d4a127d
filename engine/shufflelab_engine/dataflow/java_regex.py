"""Java's regular expressions: in DuckDB's RE2 where it means the same, and in Python otherwise.

Each builder takes string expressions and gives NULL if one of them is NULL.
"""

import functools
import re
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from shufflelab_engine.dataflow.expressions import Expr, Literal, PyCall, call
from shufflelab_engine.dataflow.types import BOOLEAN, INT, STRING, Array, Type
from shufflelab_engine.errors import ShufflelabError

if TYPE_CHECKING:
    import regex

_TOKEN = re.compile(
    r"""\\Q.*?(?:\\E|\Z) | \\[pP](?:\{[^}]*\}|.) | \\u[0-9a-fA-F]{4} | \\x\{[0-9a-fA-F]+\}
    | \\x[0-9a-fA-F]{2} | \\0[0-3]?[0-7]{1,2} | \\c. | \\k<\w+> | \\. | &&
    | \(\?(?:<[A-Za-z]\w*>|<[=!]|[a-zA-Z-]*[:)]|.) | \{\d+(?:,\d*)?\} | \[\^?\]? | .""",
    re.VERBOSE | re.DOTALL,
)
_PUNCTUATION = r"!-/:-@\[-`\{-~"
_CLASSES = {
    "d": "0-9",
    "w": "a-zA-Z0-9_",
    "s": r" \t\n\x0b\f\r",
    "v": r"\n\x0b\f\r",
    "h": " \\t\xa0\u1680\u180e\u2000-\u200a\u202f\u205f\u3000",
    "Lower": "a-z",
    "Upper": "A-Z",
    "ASCII": r"\x00-\x7f",
    "Alpha": "a-zA-Z",
    "Digit": "0-9",
    "Alnum": "a-zA-Z0-9",
    "Punct": _PUNCTUATION,
    "Graph": "!-~",
    "Print": " -~",
    "Blank": r" \t",
    "Cntrl": r"\x00-\x1f\x7f",
    "XDigit": "0-9a-fA-F",
    "Space": r" \t\n\x0b\f\r",
    "javaWhitespace": r"\t-\r\x1c- ",
    "javaLowerCase": r"\p{Ll}",
    "javaUpperCase": r"\p{Lu}",
    "javaLetter": r"\p{L}",
    "javaDigit": r"\p{Nd}",
    "javaLetterOrDigit": r"\p{L}\p{Nd}",
}
_RE2_CATEGORY = re.compile(r"[LMNPSZC][a-z]?")
_RE2_GROUP = re.compile(r"\(\?(?:[ims-]*[:)]|<[A-Za-z]\w*>)")
_RE2_MAX_REPEAT = 1000


@functools.lru_cache(maxsize=512)
def compiled(pattern: str) -> regex.Pattern[str]:
    """The pattern for use in Python."""
    import regex

    translated = "".join(python for python, _ in _translate(pattern))
    try:
        return regex.compile(translated, regex.VERSION1)
    except regex.error as error:
        raise ShufflelabError(f"Invalid regular expression {pattern!r}: {error}.") from None


@functools.lru_cache(maxsize=512)
def to_re2(pattern: str) -> str | None:
    """The pattern for DuckDB and Arrow, or None if RE2 cannot express it."""
    compiled(pattern)
    parts = [re2 for _, re2 in _translate(pattern)]
    return None if None in parts else "".join(part or "" for part in parts)


def matches(text: Expr, pattern: Expr, whole: bool = False) -> Expr:
    """Matcher.find or, with `whole`, Matcher.matches."""
    if re2 := _constant_re2(pattern):
        name = "regexp_full_match" if whole else "regexp_matches"
        return call(f"{name}({{0}}, {{1}})", BOOLEAN, text, re2)
    return _in_python(_matches, BOOLEAN, text, pattern, Literal(whole, BOOLEAN))


def extract(text: Expr, pattern: Expr, group: Expr, missing: str | None = None) -> Expr:
    """A group of the first match: `missing` with no match, and NULL if the group took no part."""
    re2, otherwise = _constant_re2(pattern), Literal(missing, STRING)
    if re2 and isinstance(pattern, Literal) and isinstance(group, Literal):
        # RE2 gives '' for a group that took no part.
        always = group.value == 0 or not re.search(r"\||\)[?*{]", pattern.value)
        if always and group.value in range(min(compiled(pattern.value).groups, 9) + 1):
            found = f"regexp_extract({{0}}, {{1}}, {group.value})"
            if missing == "":
                return call(found, STRING, text, re2)
            template = f"if({{0}} IS NULL OR regexp_matches({{0}}, {{1}}), {found}, {{2}})"
            return call(template, STRING, text, re2, otherwise)
    return _in_python(functools.partial(_extract, missing), STRING, text, pattern, group)


def replace_all(text: Expr, pattern: Expr, replacement: Expr) -> Expr:
    """String.replaceAll: $1 is a group, and a backslash escapes."""
    re2 = _constant_re2(pattern, consuming=True)
    if re2 and isinstance(pattern, Literal) and isinstance(replacement, Literal):
        parts = _replacement(pattern.value, replacement.value or "")
        if replacement.value is not None and all(isinstance(p, str) or p < 10 for p in parts):
            rewrite = (p.replace("\\", r"\\") if isinstance(p, str) else f"\\{p}" for p in parts)
            template = "regexp_replace({0}, {1}, {2}, 'g')"
            return call(template, STRING, text, re2, Literal("".join(rewrite), STRING))
    return _in_python(_replace_all, STRING, text, pattern, replacement)


def split(text: Expr, pattern: Expr, limit: Expr | int = -1) -> Expr:
    """String.split. A limit of -1 keeps trailing empty strings, and 0 drops them."""
    limit = Literal(limit, INT) if isinstance(limit, int) else limit
    if isinstance(pattern, Literal) and isinstance(limit, Literal) and (limit.value or 0) < 0:
        if pattern.value and re.fullmatch(r"(?:[^\\.$|()\[\]{}^?*+]|\\[^\w])+", pattern.value):
            plain = Literal(re.sub(r"\\(.)", r"\1", pattern.value, flags=re.DOTALL), STRING)
            return call("string_split({0}, {1})", Array(STRING), text, plain)
        # DuckDB searches each remainder anew, which moves anchors and word boundaries.
        anchored = re.search(r"(?<!\[)\^|\\[bBA]", pattern.value or "")
        if not anchored and (re2 := _constant_re2(pattern, consuming=True)):
            return call("string_split_regex({0}, {1})", Array(STRING), text, re2)
    return _in_python(split_text, Array(STRING), text, pattern, limit)


def split_text(text: str, pattern: str, limit: int = -1) -> list[str]:
    pieces, start = list[str](), 0
    for found in _find_all(pattern, text):
        if len(pieces) + 1 == limit:
            break
        if found.end():
            pieces.append(text[start : found.start()])
            start = found.end()
    pieces.append(text[start:])
    while limit == 0 and text and pieces and not pieces[-1]:
        pieces.pop()
    return pieces


def _find_all(pattern: str, text: str) -> Iterator[regex.Match[str]]:
    """Unlike Python, Java moves on a character after an empty match."""
    search, position = compiled(pattern).search, 0
    while position <= len(text) and (found := search(text, position)):
        yield found
        position = found.end() + (found.end() == found.start())


def _matches(text: str, pattern: str, whole: bool) -> bool:
    return bool((compiled(pattern).fullmatch if whole else compiled(pattern).search)(text))


def _extract(missing: str | None, text: str, pattern: str, group: int) -> str | None:
    if not (found := compiled(pattern).search(text)):
        return missing
    if not 0 <= group <= found.re.groups:
        raise ShufflelabError(f"The regular expression {pattern!r} has no group {group}.")
    return found[group]


def _replace_all(text: str, pattern: str, replacement: str) -> str:
    pieces, start = list[str](), 0
    for found in _find_all(pattern, text):
        pieces.append(text[start : found.start()])
        parts = _replacement(pattern, replacement)
        pieces += (part if isinstance(part, str) else found[part] or "" for part in parts)
        start = found.end()
    return "".join(pieces) + text[start:]


@functools.lru_cache(maxsize=512)
def _replacement(pattern: str, replacement: str) -> tuple[str | int, ...]:
    """Plain text and group numbers."""
    groups, parts = compiled(pattern), list[str | int]()
    for found in re.finditer(r"\\(.)|\$(\d+)|\$\{(\w+)\}|(.)", replacement, re.DOTALL):
        escaped, digits, name, plain = found.groups()
        if digits and int(digits[0]) <= groups.groups:
            length = max(n for n in range(1, len(digits) + 1) if int(digits[:n]) <= groups.groups)
            parts += [int(digits[:length]), digits[length:]]
        elif name in groups.groupindex:
            parts.append(groups.groupindex[name])
        elif digits or name or plain in ("$", "\\"):
            raise ShufflelabError(
                f"In the replacement {replacement!r}, {found[0]} names no group of {pattern!r}. "
                "A backslash before $ or \\ makes it plain text."
            )
        else:
            parts.append(escaped or plain)
    return tuple(parts)


def _in_python(function: Callable[..., Any], result: Type, *args: Expr) -> Expr:
    return PyCall(lambda *values: None if None in values else function(*values), args, result)


def _constant_re2(pattern: Expr, consuming: bool = False) -> Literal | None:
    """`consuming` refuses patterns that can match nothing, which the engines step past apart."""
    if not isinstance(pattern, Literal) or pattern.value is None:
        return None
    re2 = to_re2(pattern.value)
    if re2 is None or (consuming and (compiled(pattern.value).search("") or r"\b" in re2)):
        return None
    return Literal(re2, STRING)


def _translate(pattern: str) -> Iterator[tuple[str, str | None]]:
    """Each token as Python and as RE2 spell it."""
    depth, repeated = 0, False
    for token in _TOKEN.findall(pattern):
        possessive = repeated and token == "+"
        repeated = not depth and (token in "*+?" or (token[0] == "{" and len(token) > 1))
        if token[0] == "\\" and len(token) > 1:
            yield _escape(token, in_class=depth > 0)
        elif token[0] == "[":
            yield token.replace("]", r"\]"), None if depth else token.replace("]", r"\]")
            depth += 1
        elif depth:
            depth -= token == "]"
            # Doubled, these are set operators in Python but not in Java.
            text = "".join("\\" + c if c in "|~:" else c for c in token)
            yield text, None if token == "&&" else text
        elif token.startswith("(?"):
            python = token if "<" in token else token.replace("U", "").replace("d", "")
            re2 = token.replace("(?<", "(?P<") if _RE2_GROUP.fullmatch(token) else None
            yield "" if python == "(?)" else python, re2
        elif token[0] == "{" and repeated:
            small = all(int(n) <= _RE2_MAX_REPEAT for n in re.findall(r"\d+", token))
            yield token, token if small else None
        else:
            yield token, None if possessive else token


def _escape(token: str, in_class: bool) -> tuple[str, str | None]:
    letter, rest = token[1], token[2:].strip("{}")
    name = rest if letter in "pP" else letter.lower()
    if members := _CLASSES.get(name):
        if letter.isupper():
            return f"[^{members}]", None if in_class else f"[^{members}]"
        return (members, members) if in_class else (f"[{members}]", f"[{members}]")
    match letter:
        case "Q":
            text = "".join(map(_plain, token[2:].removesuffix(r"\E")))
        case "u" | "x" if rest:
            text = _plain(chr(int(rest, 16)))
        case "0" if rest:
            text = _plain(chr(int(rest, 8)))
        case "c" if len(token) == 3:
            text = _plain(chr(ord(token[2]) ^ 64))
        case "e":
            text = r"\x1b"
        case "R":
            text = r"(?:\r\n|[\n\x0b\f\r])"
        case "p" | "P":
            bare = name.removeprefix("Is")
            spelt = f"\\{letter}{{{bare}}}"
            return spelt, spelt if _RE2_CATEGORY.fullmatch(bare) else None
        case "k":
            return f"(?P={token[3:-1]})", None
        case "z":
            return r"\Z", token
        case "Z":
            return r"(?=\r?\n?\Z)", None
        case _ if letter.isascii() and letter.isalnum():
            return token, token if letter in "AbBafnrt" else None
        case _:
            text = _plain(letter)
    return text, text


def _plain(character: str) -> str:
    special = character.isascii() and not character.isalnum()
    return f"\\x{ord(character):02x}" if special else character
