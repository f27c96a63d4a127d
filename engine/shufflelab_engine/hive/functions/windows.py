"""Functions that exist only over a window."""

from functools import partial

from shufflelab_engine.dataflow.expressions import Expr
from shufflelab_engine.dataflow.types import BOOLEAN, DOUBLE, INT, Type
from shufflelab_engine.hive import types
from shufflelab_engine.hive.casts import cast
from shufflelab_engine.hive.errors import HiveError
from shufflelab_engine.hive.functions.registry import WINDOWS, Fold, Function, constant, window

_RANKINGS: dict[str, Type] = dict.fromkeys(["row_number", "rank", "dense_rank"], INT)
_RANKINGS |= dict.fromkeys(["percent_rank", "cume_dist"], DOUBLE)
UNFRAMED = {*_RANKINGS, "ntile", "lag", "lead"}


def _ranking(name: str, fold: Fold, *ignored: Expr) -> Expr:
    return fold(name, _RANKINGS[name])


def _neighbour(
    name: str, fold: Fold, value: Expr, offset: Expr | None = None, default: Expr | None = None
) -> Expr:
    rows = constant(offset, INT, "The offset") if offset else 1
    if rows is None or rows < 0:
        raise HiveError(f"The offset of {name} cannot be negative or NULL.")
    return fold(
        name, value.type, value, types.integer(rows), cast(default or types.null(), value.type)
    )


def _end_of_frame(name: str, fold: Fold, value: Expr, skip_nulls: Expr | None = None) -> Expr:
    skips = skip_nulls and constant(skip_nulls, BOOLEAN, "Whether to skip NULLs")
    return fold(f"{name}({{0}} IGNORE NULLS)" if skips else name, value.type, value)


for _names, _build in (
    (_RANKINGS, _ranking),
    (("lag", "lead"), _neighbour),
    (("first_value", "last_value"), _end_of_frame),
):
    WINDOWS.update({name: Function(name, partial(_build, name), given=1) for name in _names})


@window("ntile")
def _ntile(fold: Fold, tiles: Expr) -> Expr:
    if (count := constant(tiles, INT, "The number of tiles") or 0) < 1:
        raise HiveError("ntile needs at least 1 tile.")
    return fold("ntile", INT, types.integer(count))
