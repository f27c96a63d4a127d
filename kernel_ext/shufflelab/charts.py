"""The charts of the reports. Each shows itself in a notebook, and has `.figure()` and `.df`."""

from shufflelab.views.capacity_charts import capacity_fill, capacity_steps
from shufflelab.views.job_charts import combiner, partitions, stages, timeline, transfers

__all__ = [
    "capacity_fill",
    "capacity_steps",
    "combiner",
    "partitions",
    "stages",
    "timeline",
    "transfers",
]
