"""Parts of JSON documents and URLs."""

import functools
import json
import re
from typing import Any

from shufflelab_engine.dataflow.expressions import Expr, Literal, call, let
from shufflelab_engine.dataflow.types import STRING
from shufflelab_engine.hive.casts import cast
from shufflelab_engine.hive.functions.registry import in_python, python, scalar

_STEP = re.compile(r"([\w:\- ]*)((?:\[(?:\d+|\*)\])*)")
_URL = re.compile(
    r"""(?P<PROTOCOL>(?i:https?|ftp|file|jar|mailto)):
    (?://(?P<AUTHORITY>(?:(?P<USERINFO>[^/?\#@]*)@)?(?P<HOST>\[[^\]]*\]|[^/?\#:]*)(?::\d*)?))?
    (?P<FILE>(?P<PATH>(?:/[^?\#]*)?)(?:\?(?P<QUERY>[^\#]*))?)(?:\#(?P<REF>.*))?""",
    re.VERBOSE | re.DOTALL,
)


@scalar("get_json_object")
def _get_json_object(document: Expr, path: Expr) -> Expr:
    path = cast(path, STRING)

    def extract(text: Expr) -> Expr:
        slow = python(_at_path, STRING, text, path)
        if not (
            isinstance(path, Literal) and re.fullmatch(r"\$(\.\w+(\[\d+\])*)+", path.value or "")
        ):
            return slow
        # Only in a document with an array can Hive find what DuckDB does not.
        template = "coalesce(TRY(json_extract_string({0}, {1})), if(contains({0}, '['), {2}, NULL))"
        return call(template, STRING, text, path, slow)

    return let(cast(document, STRING), extract)


def json_member(document: Expr, name: Expr) -> Expr:
    pointer = "'/' || replace(replace({1}, '~', '~0'), '/', '~1')"
    template = f"TRY(json_extract_string({{0}}, {pointer}))"
    return call(template, STRING, cast(document, STRING), cast(name, STRING))


def _at_path(document: str, path: str) -> str | None:
    try:
        value = json.JSONDecoder(strict=False).raw_decode(document.lstrip())[0]
    except ValueError, RecursionError:
        return None
    if not re.match(r"\$($|[.\[])", path) or not isinstance(value, dict | list):
        return None
    for step in path[1:].split("."):
        if not (parts := _STEP.fullmatch(step)):
            return None
        value = _member(value, parts[1]) if parts[1] else value
        if parts[2]:
            value = _items(value, re.findall(r"\d+|\*", parts[2]))
    if value is None or isinstance(value, str):
        return value
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def _member(value: Any, name: str) -> Any:
    """A name picks from each object of an array."""
    if not isinstance(value, list):
        return value.get(name) if isinstance(value, dict) else None
    found = [_member(item, name) for item in value]
    flat = [
        x for one in found if one is not None for x in (one if isinstance(one, list) else [one])
    ]
    return flat or None


def _items(value: Any, indexes: list[str]) -> Any:
    found = [value]
    for index in indexes:
        arrays = [one for one in found if isinstance(one, list)]
        found = [x for a in arrays for x in (a if index == "*" else a[int(index) : int(index) + 1])]
    return found if len(found) > 1 else next(iter(found), None)


@in_python("parse_url", STRING, STRING, STRING, STRING)
def url_part(url: str, part: str, key: str | None = None) -> str | None:
    if (
        not (parts := _parsed_url(url))
        or part not in parts
        or (key is not None and part != "QUERY")
    ):
        return None
    if key is None:
        return (parts[part] or "").lower() if part == "PROTOCOL" else parts[part]
    found = re.search(f"(?:^|&){re.escape(key)}=([^&]*)", parts["QUERY"] or "")
    return found[1] if found else None


@functools.lru_cache(maxsize=4096)
def _parsed_url(url: str) -> dict[str, str | None]:
    found = _URL.fullmatch(url.strip())
    return found.groupdict() if found else {}
