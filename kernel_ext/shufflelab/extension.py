"""What `%load_ext shufflelab` sets up."""

import importlib
import threading
from typing import Any

from shufflelab.completion import Completer
from shufflelab.magics.cluster import ClusterMagics
from shufflelab.magics.jobs import JobMagics
from shufflelab.notebook import Notebook

# Each is imported when its first object is shown, which keeps loading fast.
_VIEWS = {
    ("shufflelab_engine.result", "Result"): ("report", "show_result"),
    ("shufflelab_engine.insight.job", "Job"): ("report", "show_job"),
    ("shufflelab_engine.insight.partitions", "Spread"): ("report", "show_spread"),
    ("shufflelab_engine.insight.capacity", "Capacity"): ("capacity_view", "show_capacity"),
}
_NEEDED_BY_THE_FIRST_JOB = (
    "shufflelab_engine.mapreduce.python_job",
    "shufflelab.views.tabs",
    "pandas",
)


def load(shell: Any) -> None:
    notebook = shell.shufflelab = Notebook(shell)
    shell.register_magics(JobMagics(notebook), ClusterMagics(notebook))
    shell.magics_manager.register_alias("hive", "hiveql", "cell")
    shell.magics_manager.register_alias("hive", "hiveql", "line")
    shell.Completer.custom_matchers.append(Completer(notebook).matcher)
    for (module, name), view in _VIEWS.items():
        shell.display_formatter.ipython_display_formatter.for_type_by_name(
            module, name, _View(*view)
        )
    threading.Thread(target=_preload, name="shufflelab-preload").start()


def unload(shell: Any) -> None:
    shell.shufflelab.close()
    matchers = shell.Completer.custom_matchers
    matchers[:] = [one for one in matchers if one.__module__ != Completer.__module__]


class _View:
    def __init__(self, module: str, function: str) -> None:
        self._module, self._function = f"shufflelab.views.{module}", function

    def __call__(self, value: object) -> None:
        getattr(importlib.import_module(self._module), self._function)(value)


def _preload() -> None:
    for module in _NEEDED_BY_THE_FIRST_JOB:
        importlib.import_module(module)
