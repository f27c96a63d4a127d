"""Data that works offline: seeded generators of any size, and a few small real tables."""

from shufflelab_datasets.loading import catalog, put, table

__all__ = ["catalog", "put", "table"]
