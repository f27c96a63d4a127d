"""Hive's built-in functions. Importing a module here declares its functions."""

from shufflelab_engine.hive.functions import (  # noqa: F401
    aggregates,
    arithmetic,
    collections,
    dates,
    documents,
    encodings,
    generators,
    hashing,
    logic,
    masks,
    mathematics,
    sketches,
    strings,
    windows,
    xpath,
)
