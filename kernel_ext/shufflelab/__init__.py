"""A Hadoop cluster inside a notebook. Start with `%load_ext shufflelab`."""

from typing import Any

from shufflelab_engine.cluster import Cluster, Inputs
from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.insight.capacity import capacity

__all__ = ["Cluster", "Inputs", "ShufflelabError", "capacity"]


def load_ipython_extension(shell: Any) -> None:
    from shufflelab.extension import load

    load(shell)


def unload_ipython_extension(shell: Any) -> None:
    from shufflelab.extension import unload

    unload(shell)
