"""Sending users' code to a worker, and their errors back, with the notebook's own lines."""

import functools
import importlib
import io
import linecache
import marshal
import os
import pickle
import site
import sys
import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import cloudpickle

from shufflelab_engine import machines
from shufflelab_engine.errors import ShufflelabError

_ENGINE = str(Path(__file__).parent.parent)
_shipped_classes: set[str] = set()


@dataclass(frozen=True)
class Parcel:
    payload: bytes
    sources: dict[str, list[str]]
    import_path: list[str]
    directory: str

    @contextmanager
    def opened(self) -> Iterator[Any]:
        """A fresh copy of the contents, in the sender's directory and with its imports.

        A Dask worker has neither, and keeps its own.
        """
        for name, lines in self.sources.items():
            linecache.cache[name] = (0, None, lines, name)
        if sys.path != self.import_path and not machines.kernel:
            sys.path[:] = self.import_path
            importlib.invalidate_caches()
        loaded, own_main = set(sys.modules), sys.modules["__main__"]
        try:
            with suppress(OSError):
                os.chdir(os.sep if machines.kernel else self.directory)
            unpickler = pickle.Unpickler(io.BytesIO(self.payload))
            contents = unpickler.load()
            # Under their own names, the classes' instances pickle as a few bytes each.
            sys.modules["__main__"] = ModuleType("__main__")
            vars(sys.modules["__main__"]).update(unpickler.load())
            yield contents
        finally:
            sys.modules["__main__"] = own_main
            # A worker that stayed would keep the directory from being removed on Windows.
            os.chdir(os.sep)
            # The user may edit a helper module before the next job.
            for name in sys.modules.keys() - loaded:
                file = getattr(sys.modules[name], "__file__", None)
                if file and not is_library(file):
                    del sys.modules[name]


def pack(contents: object) -> Parcel:
    buffer = io.BytesIO()
    pickler = _Pickler(buffer)
    try:
        pickler.dump(contents)
        pickler.dump(dict(pickler.classes))
    except (TypeError, pickle.PicklingError) as error:
        raise ShufflelabError(
            f"The job uses a variable that cannot be sent to the workers: {error}. "
            "Open files and connections inside the function, or in setup()."
        ) from None
    import_path = [os.path.abspath(entry) for entry in sys.path]
    return Parcel(buffer.getvalue(), pickler.sources, import_path, os.getcwd())


def dumps(data: object) -> bytes:
    """For `pickle.loads`. Its classes join `notebook_classes`."""
    _Pickler(buffer := io.BytesIO()).dump(data)
    return buffer.getvalue()


def user_traceback(error: BaseException) -> str:
    """The exception with the frames of the user's code, and none of ours."""
    frames = traceback.TracebackException.from_exception(error).stack
    theirs = [frame for frame in frames if not is_library(frame.filename)]
    lines = []
    for frame in theirs[-6:]:
        is_cell = not os.path.exists(frame.filename)
        where = "Line" if is_cell else f"{os.path.basename(frame.filename)}, line"
        lines.append(f"  {where} {frame.lineno}, in {frame.name}:\n    {frame.line}\n")
    return "".join([*lines, *traceback.format_exception_only(error)]).rstrip()


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.sources: dict[str, list[str]] = {}
        self.classes: dict[str, type] = {}

    def reducer_override(self, value: object) -> Any:
        # cloudpickle's own reducer loses the file name, and with it the traceback's lines.
        if isinstance(value, CodeType):
            if not is_library(value.co_filename):
                self.sources[value.co_filename] = linecache.getlines(value.co_filename)
            return marshal.loads, (marshal.dumps(value),)
        if isinstance(value, type) and _in_notebook(value.__name__) is value:
            self.classes[value.__name__] = value
            _shipped_classes.add(value.__name__)
        return super().reducer_override(value)


def notebook_classes() -> list[object]:
    """Those that earlier jobs have used, of which their results may hold instances."""
    return list(filter(None, map(_in_notebook, sorted(_shipped_classes))))


def _in_notebook(name: str) -> object:
    found = getattr(sys.modules["__main__"], name, None)
    return found if getattr(found, "__module__", None) == "__main__" else None


def is_engine(file: str) -> bool:
    return file.startswith(_ENGINE)


@functools.cache
def is_library(file: str) -> bool:
    roots = (_ENGINE, sysconfig.get_path("stdlib"), *site.getsitepackages(), "<frozen")
    return file.startswith(roots) or "site-packages" in file
