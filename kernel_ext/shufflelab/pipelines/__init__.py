"""Lazy collections and keyed tables, in the manner of Apache Crunch, over `cluster.mapreduce`."""

from shufflelab.pipelines.collections import Collection, Pipeline, Table

__all__ = ["Collection", "Pipeline", "Table"]
