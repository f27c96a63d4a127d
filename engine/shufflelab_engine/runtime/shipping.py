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
from types import CodeType
from typing import Any

import cloudpickle

from shufflelab_engine import machines
from shufflelab_engine.errors import ShufflelabError

_ENGINE = str(Path(__file__).parent.parent)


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
        loaded = set(sys.modules)
        try:
            with suppress(OSError):
                os.chdir(os.sep if machines.kernel else self.directory)
            yield pickle.loads(self.payload)
        finally:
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
    except (TypeError, pickle.PicklingError) as error:
        raise ShufflelabError(
            f"The job uses a variable that cannot be sent to the workers: {error}. "
            "Open files and connections inside the function, or in setup()."
        ) from None
    import_path = [os.path.abspath(entry) for entry in sys.path]
    return Parcel(buffer.getvalue(), pickler.sources, import_path, os.getcwd())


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

    def reducer_override(self, value: object) -> Any:
        # cloudpickle's own reducer loses the file name, and with it the traceback's lines.
        if isinstance(value, CodeType):
            if not is_library(value.co_filename):
                self.sources[value.co_filename] = linecache.getlines(value.co_filename)
            return marshal.loads, (marshal.dumps(value),)
        return super().reducer_override(value)


def is_engine(file: str) -> bool:
    return file.startswith(_ENGINE)


@functools.cache
def is_library(file: str) -> bool:
    roots = (_ENGINE, sysconfig.get_path("stdlib"), *site.getsitepackages(), "<frozen")
    return file.startswith(roots) or "site-packages" in file
