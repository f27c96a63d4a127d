"""One user's Pig session, in which aliases last from script to script."""

import os
import sys
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from shufflelab_engine.pig.definitions import Definitions
from shufflelab_engine.pig.execution import Log
from shufflelab_engine.pig.functions import FUNCTIONS
from shufflelab_engine.pig.interpreter import Command, Interpreter
from shufflelab_engine.pig.parser import keywords
from shufflelab_engine.pig.script import COMMANDS
from shufflelab_engine.pig.storage import LOADERS, STORERS
from shufflelab_engine.pig.workspace import Workspace
from shufflelab_engine.runtime.answer import Answer, Rows
from shufflelab_engine.runtime.loop import Runtime

_FRAMES = 20_000
"""Enough for the longest pipeline and the deepest expression that a script may have."""


class PigSession:
    """`command` runs `hadoop fs`. With no `workspace`, the process's directory serves."""

    def __init__(
        self, runtime: Runtime, command: Command, workspace: Workspace | None = None
    ) -> None:
        self._runtime, self._command, self._follows_process = runtime, command, workspace is None
        self.definitions = Definitions(workspace or Workspace(runtime.storage, Path.cwd()))
        sys.setrecursionlimit(max(sys.getrecursionlimit(), _FRAMES))

    def run(
        self,
        script: str,
        params: Mapping[str, object],
        functions: Mapping[str, object],
        rerun: bool,
    ) -> Answer:
        outputs: list[str | Rows] = []
        self.definitions.catalog = replace(self.definitions.catalog, notebook=functions)
        interpreter = self.interpreter(outputs.append, rerun)
        interpreter.parameters = interpreter.parameters.within(
            {k: str(v) for k, v in params.items()}
        )
        interpreter.run(script)
        return Answer([output for output in outputs if output], interpreter.execution.runs)

    def interpreter(
        self, show: Callable[[str | Rows], None], rerun: bool = False, log: Log | None = None
    ) -> Interpreter:
        if self._follows_process:
            workspace = self.definitions.workspace
            self.definitions.workspace = replace(
                workspace, directory=Path.cwd(), environment=os.environ
            )
        return Interpreter(self.definitions, self._runtime, self._command, show, rerun, log)

    def completions(self) -> dict[str, list[str]]:
        aliases, catalog = self.definitions.aliases, self.definitions.catalog
        rows = (alias.checked.row for alias in aliases.values() if alias.checked)
        fields = {f.name.rpartition("::")[2] for row in rows for f in row.schema if f.name}
        built_in = {name for name in (*FUNCTIONS, *LOADERS, *STORERS) if "." not in name}
        return {
            "keyword": sorted(word.upper() for word in keywords() | COMMANDS if word.isalpha()),
            "function": sorted({*built_in, *catalog.defined, *catalog.registered}),
            "alias": [name for name in aliases if not name.startswith(("macro_", "____"))],
            "field": sorted(fields),
        }
