"""Tab completion of HiveQL, Pig Latin and HDFS paths."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from IPython.core.completer import CompletionContext, SimpleCompletion, context_matcher

from shufflelab.notebook import Notebook
from shufflelab_engine.errors import ShufflelabError

_LANGUAGE = re.compile(r"%%?(hive|pig)(ql)?\s")
_PATH_CONTEXT = re.compile(r"[%!]hdfs\s+\S+\s.*|%%mapreduce\s.*(-i|-o|--input|--output)\s+\S*")


class Completer:
    def __init__(self, notebook: Notebook) -> None:
        self._notebook = notebook

    @context_matcher(identifier="shufflelab", priority=100)  # type: ignore[untyped-decorator]
    def matcher(self, context: CompletionContext) -> dict[str, Any]:
        before = context.text_until_cursor
        magic = _LANGUAGE.match(context.full_text) or _LANGUAGE.match(before)
        found: list[SimpleCompletion] = []
        fragment = context.token
        with suppress(ShufflelabError, OSError):
            if _PATH_CONTEXT.fullmatch(before) or (magic and before.count("'") % 2):
                fragment = re.split(r"[\s',]", before)[-1]
                found = list(self._paths(fragment))
            elif magic:
                fragment = re.split(r"\W", before)[-1]
                found = list(self._names(magic[1], fragment))
        return {"completions": found, "matched_fragment": fragment, "suppress": bool(found)}

    def _names(self, language: str, start: str) -> Iterator[SimpleCompletion]:
        cluster = self._notebook.cluster
        session = cluster.hive_session if language == "hive" else cluster.pig_session
        for kind, names in session.completions().items():
            for name in names:
                if name.lower().startswith(start.lower()):
                    yield SimpleCompletion(name, type=kind)

    def _paths(self, start: str) -> Iterator[SimpleCompletion]:
        directory, prefix = posixpath.split(start)
        for entry in self._notebook.cluster.hdfs.ls(directory or ".", detail=True):
            name = posixpath.basename(entry["name"]) + "/" * (entry["type"] == "directory")
            if name.startswith(prefix):
                yield SimpleCompletion(posixpath.join(directory, name), type="path")
