"""The switches that SET can reach."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Settings:
    reducers: int | None = None
    """For shuffles that name no number. None takes it from the input's size."""
    most_reducers: int = 999
    bytes_per_reducer: int = 256_000_000
    map_join_bytes: int = 25_000_000
    push_filters: bool = True
    prune_columns: bool = True
    conf: Mapping[str, str] = field(default_factory=dict)
    """Job properties, which tasks see as `task.conf`."""
