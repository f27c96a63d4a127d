"""Steps that make rows of their own: table functions, and TRANSFORM's scripts."""

from collections.abc import Sequence
from dataclasses import replace

from shufflelab_engine.dataflow.expressions import Column, Expr, call
from shufflelab_engine.dataflow.external import piped
from shufflelab_engine.dataflow.plan import Plan, Unnest
from shufflelab_engine.dataflow.types import STRING, Array
from shufflelab_engine.errors import did_you_mean
from shufflelab_engine.hive import types
from shufflelab_engine.hive.context import Context
from shufflelab_engine.hive.errors import HiveError, located
from shufflelab_engine.hive.functions.registry import GENERATORS
from shufflelab_engine.hive.planner.scope import Entry, Relation
from shufflelab_engine.hive.printing import as_json
from shufflelab_engine.hive.storage.serdes import text_serde
from shufflelab_engine.hive.syntax import Apply, Field, RowFormat, Script
from shufflelab_engine.hive.tables import LAZY_SIMPLE
from shufflelab_engine.runtime import process

_KEY_AND_VALUE = (Field("key", STRING), Field("value", STRING))


def generate(
    plan: Plan, function: Apply, args: Sequence[Expr], names: Sequence[str], outer: bool = False
) -> Relation:
    """Only the new columns have names. With `outer`, a row that gives none is kept with NULLs."""
    with located(function.at):
        if function.name not in GENERATORS:
            hint = did_you_mean(function.name, GENERATORS)
            raise HiveError(f"{function.name} is not a function that makes rows.{hint}")
        made = GENERATORS[function.name](*args)
        if names and len(names) != len(made):
            raise HiveError(f"{function.name}() gives {len(made)} column(s), not {len(names)}.")
    items = []
    for number, (name, array) in enumerate(made):
        assert isinstance(array.type, Array)
        column = Column(names[number] if names else name, array.type.item)
        items.append(
            (column, call("if(len({0}) > 0, {0}, [NULL])", array.type, array) if outer else array)
        )
    return Relation(Unnest(plan, tuple(items)), tuple(Entry(None, c.name, c) for c, _ in items))


def transform(context: Context, plan: Plan, values: Sequence[Expr], script: Script) -> Relation:
    fields = script.fields or _KEY_AND_VALUE
    rest = {} if script.fields else {"serialization.last.column.takes.rest": "true"}
    sent = [value if types.is_primitive(value.type) else as_json(value) for value in values]
    writer = text_serde(*_format(script.input_format, {}), [Field("", v.type) for v in sent])
    reader = text_serde(*_format(script.output_format, rest), fields)
    program = process.Script(
        process.split_command(script.command),
        context.shipped_directory(),
        context.configuration.for_scripts(),
        how_to_ship="ADD FILE {};",
    )
    if context.configuration.flag("hive.transform.escape.input"):
        raise HiveError("hive.transform.escape.input is not supported. Use ESCAPED BY.")
    output = tuple(Column(field.name, field.type) for field in fields)
    step = piped(plan, writer.line(sent), program, output, reader.table)
    return Relation(
        replace(step, label=script.command), tuple(Entry(None, c.name, c) for c in output)
    )


def _format(given: RowFormat, extra: dict[str, str]) -> tuple[str, dict[str, str]]:
    tabs = {} if given.serde or given.properties else {"field.delim": "\t"}
    return given.serde or LAZY_SIMPLE, {**tabs, **extra, **given.properties}
