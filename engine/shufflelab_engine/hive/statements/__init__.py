"""The statements. Each reads its own words, up to the end, before it changes anything."""

from shufflelab_engine.hive.statements import (  # noqa: F401
    altering,
    commands,
    creating,
    databases,
    describing,
    dropping,
    inserting,
    loading,
    modifying,
    partitions,
    showing,
)
from shufflelab_engine.hive.statements.table import dispatch

__all__ = ["dispatch"]
