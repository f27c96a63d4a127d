"""A call as it arrives in a process of a Dask worker, far from the kernel's disk."""

import importlib.abc
import importlib.machinery
import importlib.util
import json
import linecache
import pickle
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from shufflelab_engine import machines
from shufflelab_engine.machines import Machine


@dataclass(frozen=True)
class Posting:
    kernel: Machine
    here: Machine
    directory: Path
    cores: int
    import_path: list[str]


def run_posted(posting: Posting, payload: bytes) -> bytes:
    from shufflelab_engine.runtime.task import Task

    if machines.kernel is None:
        machines.kernel, machines.here = posting.kernel, posting.here
        sys.meta_path.append(_KernelModules(posting.kernel))
    sys.path[:] = posting.import_path
    function, arguments = pickle.loads(payload)
    for task in arguments:
        if isinstance(task, Task):
            task.kernel_scratch, task.scratch = task.scratch, posting.directory / task.scratch.name
            task.scratch.mkdir(exist_ok=True)
            task.threads = min(task.threads, posting.cores)
    return pickle.dumps(function(*arguments))


class _KernelModules(importlib.abc.MetaPathFinder):
    """The user's own modules, such as one beside the notebook, come from the kernel."""

    def __init__(self, kernel: Machine) -> None:
        self._kernel = kernel

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        # Only the packages that came from the kernel have no directory here.
        if path or not (found := json.loads(self._kernel.ask("module", name))):
            return None
        file, is_package, source = found
        spec = importlib.machinery.ModuleSpec(name, _Source(source), origin=file)
        spec.has_location, spec.submodule_search_locations = True, [] if is_package else None
        return spec


class _Source(importlib.abc.Loader):
    def __init__(self, text: str) -> None:
        self._text = text

    def exec_module(self, module: ModuleType) -> None:
        file = str(module.__file__)
        linecache.cache[file] = (0, None, self._text.splitlines(keepends=True), file)
        exec(compile(self._text, file, "exec"), vars(module))
