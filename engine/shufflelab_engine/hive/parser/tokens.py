"""One statement's tokens, and a cursor over them."""

import functools
import re
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple, NoReturn

from shufflelab_engine.errors import did_you_mean
from shufflelab_engine.hive.errors import HiveError
from shufflelab_engine.hive.parser.script import COMMENT, QUOTED_NAME, STRING
from shufflelab_engine.hive.syntax import TableName

RESERVED = frozenset(
    """all and as between by case cast create cross distinct else end except exists false fetch for
    from full group having in inner insert intersect into is join lateral left like local not null
    on or order outer over partition regexp right rlike select set table tablesample then true
    union using values when where window with""".split()  # noqa: SIM905
)
KEYWORDS = sorted(
    RESERVED.union(
        """alter analyze asc bucket buckets clustered columns comment cube data database databases
        delete delimited desc describe directory distribute drop explain external fields format
        formatted inpath limit load location matched merge orc overwrite parquet partitioned
        partitions preceding rollup row rows semi serde serdeproperties show sort sorted stored
        tables tblproperties temporary terminated textfile transform truncate unbounded update use
        view""".split()  # noqa: SIM905
    )
)
_CLAUSE_STARTS = frozenset(
    ["limit", "sort", "cluster", "distribute", "minus", "qualify", "map", "reduce"]
)
_TOKEN = re.compile(
    rf"""(?:\s+|{COMMENT})*+(?:(?P<string>{STRING}) | (?P<name>{QUOTED_NAME})
    | (?P<hint>/\*\s*\+.*?\*/)
    | (?P<number>(?:\d+\.?\d*|(?<![\w\]`)])\.\d+)(?:e[+-]?\d+)?(?:bd|[ysldf])?(?!\w))
    | (?P<word>\w+) | (?P<symbol><=>|[<>!=]=|<>|\|\||&&|\$\{{.*?\}}|.) | (?P<end>\Z))""",
    re.VERBOSE | re.DOTALL | re.IGNORECASE,
)
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|([01][0-7]{2})|(.))", re.DOTALL)
_ESCAPED = {"0": "\0", "b": "\b", "n": "\n", "r": "\r", "t": "\t", "Z": "\x1a"}
_KEPT_FOR_LIKE = {"%": r"\%", "_": r"\_"}


class Token(NamedTuple):
    kind: str
    text: str
    at: int
    key: str
    """A word in lower case, or a symbol. Other tokens have none."""


class Tokens:
    """Phrases are lower-case words and symbols with spaces between, as in "order by"."""

    def __init__(self, text: str, params: Mapping[str, object] | None = None) -> None:
        self.text, self.params, self.position = text, params, 0
        self._tokens = _tokenize(text)
        self._tried: list[str] = []
        self._tried_at = 0

    @property
    def token(self) -> Token:
        return self._tokens[self.position]

    @property
    def at(self) -> int:
        return self.token.at

    def ahead(self, count: int) -> Token:
        return self._tokens[min(self.position + count, len(self._tokens) - 1)]

    def take(self) -> Token:
        token = self.token
        self.position += token.kind != "end"
        return token

    def sees(self, *phrases: str) -> str | None:
        """The first of the phrases that comes next."""
        key = self.token.key
        for phrase in phrases:
            words = _words(phrase)
            if words[0] == key and all(self.ahead(n).key == w for n, w in enumerate(words)):
                return phrase
        if self._tried_at != self.position:
            self._tried, self._tried_at = [], self.position
        self._tried += phrases
        return None

    def accept(self, *phrases: str) -> str | None:
        if phrase := self.sees(*phrases):
            self.position += len(_words(phrase))
        return phrase

    def expect(self, *phrases: str) -> str:
        return self.accept(*phrases) or self.fail(" or ".join(p.upper() for p in phrases))

    def end(self) -> None:
        if self.token.kind != "end":
            self.fail("the end of the statement (;)")

    def last[T](self, parsed: T) -> T:
        """What was just parsed, if the statement ends there."""
        self.end()
        return parsed

    def fail(self, expected: str) -> NoReturn:
        token = self.token
        if token.key.startswith("${"):
            name = token.text[2:-1].rpartition(":")[2]
            raise HiveError(f"{token.text} has no value. Try SET hivevar:{name}=...", token.at)
        if token.key in ("'", '"', "`"):
            raise HiveError(f"This {token.key} is never closed.", token.at)
        found = "the end of the statement" if token.kind == "end" else repr(token.text[:40])
        tried = self._tried if self._tried_at == self.position else []
        hint = self._misspelt(token, tried) or self._misspelt(self.ahead(-1), _CLAUSES)
        raise HiveError(f"Expected {expected}, but found {found}.{hint}", token.at)

    def sees_identifier(self) -> bool:
        token = self.token
        return token.kind == "name" or (token.kind == "word" and token.key not in RESERVED)

    def identifier(self, what: str = "a name") -> str:
        """A name where no keyword could stand, so that reserved words will do."""
        if self.token.kind == "name":
            return self.take().text[1:-1].replace("``", "`").lower()
        return self.take().key if self.token.kind == "word" else self.fail(what)

    def alias(self) -> str | None:
        if self.accept("as"):
            return self.identifier("an alias")
        if self.sees_identifier() and self.token.key not in _CLAUSE_STARTS:
            return self.identifier()
        return None

    def table_name(self) -> TableName:
        at, name = self.at, self.identifier("a table name")
        if self.accept("."):
            return TableName(name, self.identifier("a table name"), at)
        database, _, name = name.rpartition(".")
        return TableName(database or None, name, at)

    def string(self) -> str:
        if self.sees(":"):
            return str(self.parameter())
        if self.token.kind != "string":
            self.fail("text in quotes")
        pieces = []
        while self.token.kind == "string":
            pieces.append(_unescape(self.take().text[1:-1]))
        return "".join(pieces)

    def whole_number(self) -> int:
        if self.sees(":"):
            at, value = self.at, str(self.parameter())
            if not value.isdecimal():
                raise HiveError(f"Expected a whole number, but the value is {value!r}.", at)
            return int(value)
        return int(self.take().text) if self.token.text.isdecimal() else self.fail("a whole number")

    def parameter(self) -> object:
        """The value of :name."""
        at = self.take().at
        name = self.take().text if self.token.kind == "word" else self.fail("a variable's name")
        if self.params is None:
            raise HiveError(f":{name} cannot be stored in a view or a default.", at)
        if name not in self.params:
            raise HiveError(f"There is no variable {name}.{did_you_mean(name, self.params)}", at)
        return self.params[name]

    def listed[T](self, item: Callable[[], T]) -> tuple[T, ...]:
        items = [item()]
        while self.accept(","):
            items.append(item())
        return tuple(items)

    def bracketed[T](self, item: Callable[[], T]) -> tuple[T, ...]:
        self.expect("(")
        items = self.listed(item)
        self.expect(")")
        return items

    def properties(self) -> dict[str, str]:
        return dict(
            self.bracketed(lambda: (self.string(), self.string() if self.accept("=") else ""))
        )

    def text_since(self, at: int) -> str:
        last = self._tokens[self.position - 1]
        return self.text[at : last.at + len(last.text)]

    def _misspelt(self, token: Token, phrases: Iterable[str]) -> str:
        if token.kind != "word" or token.key in RESERVED or len(token.key) < 3:
            return ""
        words = {_words(phrase)[0] for phrase in phrases} - {token.key}
        return did_you_mean(
            token.key, (w.upper() for w in words if abs(len(w) - len(token.key)) < 2)
        )


_CLAUSES = ("from", "where", "group", "order", "having", "limit", "join")


@functools.cache
def _words(phrase: str) -> list[str]:
    return phrase.split()


def _tokenize(text: str) -> list[Token]:
    tokens = []
    for found in _TOKEN.finditer(text):
        kind = found.lastgroup or "end"
        key = found[kind].lower() if kind in ("word", "symbol") else ""
        tokens.append(Token(kind, found[kind], found.start(kind), key))
        if kind == "end":
            break
    return tokens


def _unescape(text: str) -> str:
    def character(found: re.Match[str]) -> str:
        code, octal, plain = found.groups()
        if plain is None:
            return chr(int(code, 16) if code else int(octal, 8))
        return _ESCAPED.get(plain) or _KEPT_FOR_LIKE.get(plain) or str(plain)

    if "\\" not in text:
        return text
    # A character past U+FFFF is written as two escapes.
    paired = _ESCAPE.sub(character, text).encode("utf-16", "surrogatepass")
    return paired.decode("utf-16", "replace")
