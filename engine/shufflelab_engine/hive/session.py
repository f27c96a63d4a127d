"""One user's Hive session."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.hive.context import Command, Context
from shufflelab_engine.hive.errors import HiveError
from shufflelab_engine.hive.execution import Execution
from shufflelab_engine.hive.parser.queries import Parser
from shufflelab_engine.hive.parser.script import Statement, statements
from shufflelab_engine.hive.parser.tokens import KEYWORDS
from shufflelab_engine.hive.planner.translate import function_names
from shufflelab_engine.hive.statements import dispatch
from shufflelab_engine.hive.statements.dropping import remove_table
from shufflelab_engine.hive.syntax import TableName
from shufflelab_engine.hive.user_functions import user_function
from shufflelab_engine.runtime.answer import Answer
from shufflelab_engine.runtime.loop import Runtime

_MAX_SOURCE_DEPTH = 20


@dataclass(frozen=True)
class Outcome(Answer):
    """One statement's answer. `headings` are Hive's names for its columns, if it has any."""

    text: str = ""
    headings: Sequence[str] = ()


class HiveSession:
    def __init__(
        self,
        runtime: Runtime,
        command: Command,
        directory: Path = Path(),
        environment: Mapping[str, str] = os.environ,
    ) -> None:
        self.context = Context(runtime, command, directory, environment)
        for table in self.context.metastore.abandoned_tables():
            remove_table(self.context, table)

    def run(self, script: str, params: Mapping[str, object]) -> Answer:
        if not isinstance(script, str):
            raise ShufflelabError(f"The script must be text, not a {type(script).__name__}.")
        done = list(self.outcomes(script, params))
        return Answer(
            [o for one in done for o in one.outputs], [r for one in done for r in one.runs]
        )

    def outcomes(
        self, script: str, params: Mapping[str, object], depth: int = 0
    ) -> Iterator[Outcome]:
        """Run the statements one by one. The first that fails raises."""
        for statement in statements(script):
            yield from self.execute(statement, params, depth)

    def execute(
        self, statement: Statement, params: Mapping[str, object], depth: int = 0
    ) -> Iterator[Outcome]:
        configuration = self.context.configuration
        if configuration.flag("hive.variable.substitute"):
            statement = statement.substituted(configuration.substitution)
        verb, *rest = statement.text.split(maxsplit=1) or [""]
        try:
            if verb.lower() == "source":
                yield from self._source("".join(rest).strip("'\""), params, depth)
            elif verb:
                with Execution(self.context, statement.text) as execution:
                    dispatch(execution, statement.text, params)
                yield Outcome(execution.outputs, execution.runs, statement.text, execution.headings)
        except HiveError as error:
            raise ShufflelabError(statement.pointing_at(error.at or 0, str(error))) from None
        except RecursionError:
            raise ShufflelabError(statement.pointing_at(0, "This is nested too deeply.")) from None
        except OSError as error:
            cause = f"{error.strerror}: {error.filename}" if error.filename else str(error)
            raise ShufflelabError(statement.pointing_at(0, cause)) from None

    def register_function(
        self, name: str, function: Callable[..., Any], returns: str | None = None
    ) -> None:
        if not name.isidentifier():
            raise ShufflelabError(f"{name!r} cannot be the name of a function.")
        self.context.functions[name.lower()] = user_function(name.lower(), function, returns)

    def create_table(
        self,
        name: str,
        source: object,
        stored_as: str,
        partitioned_by: Sequence[str],
        replace: bool,
        reading: Mapping[str, Any],
    ) -> Answer:
        from shufflelab_engine.hive.importing.options import Reading
        from shufflelab_engine.hive.importing.tables import create_table

        if unknown := reading.keys() - (known := Reading.__annotations__.keys()):
            option = min(unknown)
            raise ShufflelabError(f"There is no option {option}. There are {', '.join(known)}.")
        keys = [partitioned_by] if isinstance(partitioned_by, str) else partitioned_by
        with Execution(self.context, f"create table {name}") as execution:
            create_table(
                execution, _table_name(name), source, stored_as, keys, replace, Reading(**reading)
            )
        return Answer([], execution.runs)

    def table_location(self, name: str) -> str:
        table = self.context.table(_table_name(name))
        if table.view:
            raise ShufflelabError(f"{table.name} is a view, so it has no files.")
        return table.store.location

    def completions(self) -> dict[str, list[str]]:
        tables = self.context.metastore.tables(self.context.database)
        return {
            "column": sorted({column.name for table in tables for column in table.columns}),
            "table": [table.name for table in tables],
            "function": [name for name in function_names(self.context) if name.isidentifier()],
            "keyword": [word.upper() for word in KEYWORDS],
        }

    def close(self) -> None:
        for table in self.context.metastore.temporary_tables():
            remove_table(self.context, table)

    def _source(self, path: str, params: Mapping[str, object], depth: int) -> Iterator[Outcome]:
        if depth == _MAX_SOURCE_DEPTH:
            raise HiveError(f"source is nested {depth} deep. Does a file source itself?")
        script = self.context.read_script(path)
        try:
            yield from self.outcomes(script, params, depth + 1)
        except ShufflelabError as error:
            raise (
                error if str(error).startswith("In ") else ShufflelabError(f"In {path}: {error}")
            ) from None


def _table_name(text: str) -> TableName:
    parser = Parser(text)
    name = parser.table_name()
    if parser.token.kind != "end":
        raise ShufflelabError(f"{text!r} is no name for a table. Use letters, digits and _.")
    return name
