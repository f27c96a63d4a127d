"""A Hadoop cluster inside a notebook. Start with `%load_ext shufflelab`."""

from shufflelab_engine.cluster import Cluster
from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.insight.capacity import capacity

__all__ = ["Cluster", "ShufflelabError", "capacity"]
