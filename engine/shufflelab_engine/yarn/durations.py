"""How long an attempt takes in simulated time, so that a lesson is the same on every machine.

The rates are slow enough for a classroom's data to show in a timeline.
"""

from shufflelab_engine.yarn.scheduler import Locality

STARTUP_SECONDS = 1.0
BYTES_PER_SECOND = 2e6
RECORDS_PER_SECOND = 2e4
_READ_COST = {Locality.NODE: 1.0, Locality.RACK: 1.2, Locality.REMOTE: 1.5}


def map_seconds(size: int, locality: Locality, speed: float = 1.0) -> float:
    return (STARTUP_SECONDS + _READ_COST[locality] * size / BYTES_PER_SECOND) / speed


def reduce_seconds(records: int, size: int, speed: float = 1.0) -> float:
    return (STARTUP_SECONDS + records / RECORDS_PER_SECOND + size / BYTES_PER_SECOND) / speed
