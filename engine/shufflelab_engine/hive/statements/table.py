"""The statements by their first words."""

import re
from collections.abc import Callable, Mapping

from shufflelab_engine.errors import did_you_mean
from shufflelab_engine.hive.errors import HiveError
from shufflelab_engine.hive.execution import Execution
from shufflelab_engine.hive.parser.queries import Parser

type Handler = Callable[[Execution, Parser], None]
type Verbatim = Callable[[Execution, str], None]

_HANDLERS: dict[str, Handler] = {}
_VERBATIM: dict[str, Verbatim] = {}
_EXPLAINABLE: set[str] = set()
_NO_INDEXES = " Hive 3 dropped indexes: store the table as ORC or Parquet, or partition it."
_UNSUPPORTED = {
    **dict.fromkeys(
        ["create index", "alter index", "drop index", "show index", "show indexes"], _NO_INDEXES
    ),
    **dict.fromkeys(
        ["create materialized view", "alter materialized view"], " Use CREATE TABLE AS."
    ),
    **dict.fromkeys(
        ["export", "import"], " Copy the files with dfs -cp, and see SHOW CREATE TABLE."
    ),
    **dict.fromkeys(
        ["start transaction", "commit", "rollback"], " Each statement commits by itself."
    ),
    **dict.fromkeys(
        ["grant", "revoke", "create role", "drop role", "show grant", "show roles"], ""
    ),
    **dict.fromkeys(["lock", "unlock", "abort", "repl", "kill", "create scheduled"], ""),
}


def statement(*phrases: str, explainable: bool = False) -> Callable[[Handler], Handler]:
    """The handler starts at the statement's first word."""

    def register(handler: Handler) -> Handler:
        _HANDLERS.update(dict.fromkeys(phrases, handler))
        _EXPLAINABLE.update(phrases if explainable else ())
        return handler

    return register


def verbatim(*verbs: str) -> Callable[[Verbatim], Verbatim]:
    """The handler gets the text after its first word, as it was typed."""

    def register(handler: Verbatim) -> Verbatim:
        _VERBATIM.update(dict.fromkeys(verbs, handler))
        return handler

    return register


def dispatch(execution: Execution, text: str, params: Mapping[str, object]) -> None:
    if (verb := re.match(r"!|\w+", text)) and verb[0].lower() in _VERBATIM:
        _VERBATIM[verb[0].lower()](execution, text[verb.end() :].strip())
        return
    parser = Parser(text, params)
    if parser.accept("explain"):
        execution.explaining = True
        if kind := parser.sees(
            "analyze select", "ast", "authorization", "cbo", "dependency", "locks", "vectorization"
        ):
            raise HiveError(f"EXPLAIN {kind.split()[0].upper()} is not supported.", parser.at)
        parser.accept("extended", "formatted", "logical")
    if refused := parser.sees(*_UNSUPPORTED):
        raise HiveError(f"{refused.upper()} is not supported.{_UNSUPPORTED[refused]}", parser.at)
    if not (phrase := parser.sees(*sorted(_HANDLERS, key=len, reverse=True))):
        raise _unknown(parser)
    if execution.explaining and phrase not in _EXPLAINABLE:
        raise HiveError(f"{phrase.upper()} runs no job, so there is nothing to explain.", parser.at)
    _HANDLERS[phrase](execution, parser)


def _unknown(parser: Parser) -> HiveError:
    first = parser.token
    seconds = {p.split()[1].upper() for p in _HANDLERS if p.startswith(f"{first.key} ")}
    if seconds:
        following = parser.ahead(1)
        hint = did_you_mean(following.text, seconds)
        return HiveError(
            f"After {first.key.upper()} comes one of {', '.join(sorted(seconds))}.{hint}",
            following.at,
        )
    hint = did_you_mean(
        first.text, (phrase.split()[0].upper() for phrase in (*_HANDLERS, *_VERBATIM))
    )
    return HiveError(f"No statement starts with {first.text[:40]!r}.{hint}", first.at)
