"""XPath 1.0 over XML text."""

import functools
from functools import partial
from typing import Any

from shufflelab_engine.dataflow.expressions import Expr
from shufflelab_engine.dataflow.types import (
    BIGINT,
    BOOLEAN,
    DOUBLE,
    FLOAT,
    INT,
    SMALLINT,
    STRING,
    Array,
    Type,
)
from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.hive.casts import cast
from shufflelab_engine.hive.functions.registry import SCALARS, Function, python

_CONVERSIONS: dict[Type, str] = {STRING: "string", BOOLEAN: "boolean", DOUBLE: "number"}
_RESULTS: dict[str, Type] = {
    "xpath": Array(STRING),
    "xpath_string": STRING,
    "xpath_boolean": BOOLEAN,
    "xpath_short": SMALLINT,
    "xpath_int": INT,
    "xpath_long": BIGINT,
    "xpath_float": FLOAT,
    "xpath_double": DOUBLE,
    "xpath_number": DOUBLE,
}


def _xpath(result: Type, xml: Expr, path: Expr) -> Expr:
    found = result if result in _CONVERSIONS or isinstance(result, Array) else DOUBLE
    search = partial(_search, _CONVERSIONS.get(found, ""))
    return cast(python(search, found, cast(xml, STRING), cast(path, STRING)), result)


SCALARS.update({name: Function(name, partial(_xpath, kind)) for name, kind in _RESULTS.items()})


def _search(conversion: str, xml: str, path: str) -> Any:
    from xml.etree import ElementTree

    import elementpath

    if not xml or not path:
        return None
    try:
        document = ElementTree.ElementTree(ElementTree.fromstring(xml))
        found = _select(f"{conversion}({path})" if conversion else path, document)
    except ElementTree.ParseError as error:
        raise ShufflelabError(f"{xml[:60]!r} is not XML: {error}.") from None
    except elementpath.ElementPathError:
        raise ShufflelabError(f"{path!r} is not an XPath expression.") from None
    return found if conversion else [node for node in found if isinstance(node, str)]


def _select(path: str, document: Any) -> Any:
    """elementpath's XPath 1.0 never finds a node equal to a number. Its 2.0 does, but refuses
    the loose conversions of 1.0."""
    import elementpath

    try:
        return _selector(path, elementpath.XPath2Parser).select(document)
    except elementpath.ElementPathError:
        return _selector(path, elementpath.XPath1Parser).select(document)


@functools.lru_cache(maxsize=64)
def _selector(path: str, parser: Any) -> Any:
    import elementpath

    if parser is elementpath.XPath2Parser:
        return elementpath.Selector(path, parser=parser, compatibility_mode=True)
    return elementpath.Selector(path, parser=parser)
