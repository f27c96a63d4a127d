"""A Hadoop cluster inside a notebook. Start with `%load_ext shufflelab`."""

from shufflelab_engine.cluster import Cluster
from shufflelab_engine.errors import ShufflelabError

__all__ = ["Cluster", "ShufflelabError"]
