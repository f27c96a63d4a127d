"""The piggybank's functions of XML and of windows."""

import bisect
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any
from xml.etree import ElementTree

from shufflelab_engine.dataflow import types
from shufflelab_engine.dataflow.expressions import Column, Lambda, Literal, call
from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.pig import bags, schema
from shufflelab_engine.pig.functions.table import ANY, BAG, fallible, function, no_match, python
from shufflelab_engine.pig.parser import parse_schema
from shufflelab_engine.pig.python_values import in_python
from shufflelab_engine.pig.relations import side_by_side
from shufflelab_engine.pig.schema import BOOLEAN, CHARARRAY, INT, BagType, TupleType, bag_of
from shufflelab_engine.pig.values import Value

_WINDOW_FUNCTIONS = (
    *("count", "sum", "avg", "min", "max", "row_number", "first_value", "last_value"),
    *("lead", "lag", "rank", "dense_rank", "ntile", "percent_rank", "cume_dist"),
)


@python(
    "evaluation.xml.XPathAll",
    CHARARRAY,
    CHARARRAY,
    BOOLEAN,
    BOOLEAN,
    result=TupleType(),
    optional=2,
    may_fail=True,
)
def xpath_all(xml: str, path: str, *options: bool) -> list[str]:
    """ElementTree's part of XPath, with a last step of @attribute or text()."""
    steps, _, attribute = re.sub(r"/text\(\)$", "", path).partition("/@")
    document = ElementTree.Element("document")
    try:
        document.append(ElementTree.fromstring(xml))
        for element in document.iter():
            element.tag = element.tag.rpartition("}")[2]
        found = document.findall("." * steps.startswith("/") + steps)
    except ElementTree.ParseError as error:
        raise ShufflelabError(f"XPath cannot read {xml[:60]!r}: {error}.") from None
    except SyntaxError, KeyError, TypeError:
        raise ShufflelabError(f"XPath takes a path such as 'a/b[1]/@c', not {path!r}.") from None
    if attribute:
        return [element.attrib[attribute] for element in found if attribute in element.attrib]
    return ["".join(element.itertext()) for element in found]


@python(
    "evaluation.xml.XPath",
    CHARARRAY,
    CHARARRAY,
    BOOLEAN,
    BOOLEAN,
    result=CHARARRAY,
    optional=2,
    may_fail=True,
)
def xpath(xml: str, path: str, *options: bool) -> str:
    return next(iter(xpath_all(xml, path)), "")


@function("evaluation.Stitch", BAG, repeats=True)
def stitch(first: Value, *others: Value) -> Value:
    """Each tuple of the first bag, followed by those in the same place in the others."""
    item, place = Column("item", bags.item_type(first).stored), Column("place", types.BIGINT)
    tuples = [Value(item, bags.item_type(first), present=True)]
    for bag in others:
        kind = bags.item_type(bag)
        tuples.append(Value(call("({0})[{1}]", kind.stored, bag.expr, place), kind))
    row = replace(side_by_side(tuples), cells=None)
    assert isinstance(row.type, TupleType)
    kind_of_bag, change = BagType(row.type), Lambda((item, place), row.expr)
    stitched = call("list_transform({0}, {1})", kind_of_bag.stored, first.expr, change)
    return Value(stitched, kind_of_bag, "stitched")


@function("evaluation.Over", BAG, CHARARRAY, INT, INT, INT, ANY, optional=4, configured=True)
def over(options: Sequence[str], bag: Value, name: Value, *arguments: Value) -> Value:
    """A window function's value for each tuple of a sorted bag."""
    given = name.expr.value if isinstance(name.expr, Literal) else ""
    which = (given or "").lower().partition("(")[0]
    if which not in _WINDOW_FUNCTIONS:
        raise no_match("evaluation.Over", f"Name one of {', '.join(_WINDOW_FUNCTIONS)}.")
    declared = (
        options[0] if options and options[0].lower() not in ("true", "false") else "bytearray"
    )
    field = schema.declared_fields(parse_schema(declared))[0]
    result = bag_of(field.type, field.name or "result")
    return fallible(in_python(partial(_over, which), result, bag, *arguments, sees_nulls=True))


def _over(
    name: str,
    bag: list[Any] | None,
    before: int = -1,
    after: int = 0,
    n: int | None = None,
    default: Any = None,
) -> list[tuple[Any]] | None:
    """A frame's -1 is the bag's end. `n` is an offset, a field or a number of tiles."""
    if bag is None:
        return None
    size, values = len(bag), [row[0] for row in bag]
    if name in ("rank", "dense_rank", "percent_rank", "cume_dist"):
        keys = [row[n or 0] for row in bag]
        starts = [at for at in range(size) if not at or keys[at] != keys[at - 1]] + [size]

    def value(at: int) -> Any:
        match name:
            case "row_number":
                return at + 1
            case "ntile":
                return at * min(n or 1, size) // size + 1
            case "lead" | "lag":
                other = at + (1 if n is None else n) * (1 if name == "lead" else -1)
                return values[other] if 0 <= other < size else default
            case "rank" | "dense_rank" | "percent_rank" | "cume_dist":
                dense = bisect.bisect_right(starts, at)
                ranks = {"rank": starts[dense - 1] + 1, "dense_rank": dense}
                shares = {"percent_rank": starts[dense - 1] / max(size - 1, 1)}
                return (ranks | shares).get(name, starts[dense] / size)
        frame = values[
            max(at - before, 0) if before >= 0 else 0 : at + after + 1 if after >= 0 else None
        ]
        present = [one for one in frame if one is not None]
        if name in ("first_value", "last_value", "count"):
            return len(present) if name == "count" else frame[-(name == "last_value")]
        if name in ("min", "max") or not present:
            return (min if name == "min" else max)(present, default=None)
        total = sum(float(one) if isinstance(one, str) else one for one in present)
        return total if name == "sum" else total / len(present)

    return [(value(at),) for at in range(size)]
