"""Pig's built-in functions and the piggybank's. Each module adds its own to the table."""

from shufflelab_engine.pig.functions import (
    aggregates,
    collections,
    dates,
    numbers,
    piggybank,
    texts,
)
from shufflelab_engine.pig.functions.table import FUNCTIONS, call_builtin

__all__ = [
    "FUNCTIONS",
    "aggregates",
    "call_builtin",
    "collections",
    "dates",
    "numbers",
    "piggybank",
    "texts",
]
