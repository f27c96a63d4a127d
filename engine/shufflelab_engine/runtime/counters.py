"""Hadoop's counters, by group and name."""

from collections import Counter
from typing import NamedTuple


class CounterName(NamedTuple):
    group: str
    name: str


type Counters = Counter[CounterName]

# Hadoop's own names end in a space where these do.
FILE_SYSTEM = "File System Counters"
JOB = "Job Counters "
FRAMEWORK = "Map-Reduce Framework"

HDFS_BYTES_READ = CounterName(FILE_SYSTEM, "HDFS: Number of bytes read")
HDFS_BYTES_WRITTEN = CounterName(FILE_SYSTEM, "HDFS: Number of bytes written")

FAILED_MAPS = CounterName(JOB, "Failed map tasks")
FAILED_REDUCES = CounterName(JOB, "Failed reduce tasks")
KILLED_MAPS = CounterName(JOB, "Killed map tasks")
KILLED_REDUCES = CounterName(JOB, "Killed reduce tasks")
LAUNCHED_MAPS = CounterName(JOB, "Launched map tasks")
LAUNCHED_REDUCES = CounterName(JOB, "Launched reduce tasks")
OTHER_LOCAL_MAPS = CounterName(JOB, "Other local map tasks")
DATA_LOCAL_MAPS = CounterName(JOB, "Data-local map tasks")
RACK_LOCAL_MAPS = CounterName(JOB, "Rack-local map tasks")
MAP_MILLISECONDS = CounterName(JOB, "Total time spent by all map tasks (ms)")
REDUCE_MILLISECONDS = CounterName(JOB, "Total time spent by all reduce tasks (ms)")

MAP_INPUT_RECORDS = CounterName(FRAMEWORK, "Map input records")
MAP_OUTPUT_RECORDS = CounterName(FRAMEWORK, "Map output records")
MAP_OUTPUT_BYTES = CounterName(FRAMEWORK, "Map output bytes")
MAP_MATERIALIZED_BYTES = CounterName(FRAMEWORK, "Map output materialized bytes")
COMBINE_INPUT_RECORDS = CounterName(FRAMEWORK, "Combine input records")
COMBINE_OUTPUT_RECORDS = CounterName(FRAMEWORK, "Combine output records")
REDUCE_INPUT_GROUPS = CounterName(FRAMEWORK, "Reduce input groups")
REDUCE_SHUFFLE_BYTES = CounterName(FRAMEWORK, "Reduce shuffle bytes")
REDUCE_INPUT_RECORDS = CounterName(FRAMEWORK, "Reduce input records")
REDUCE_OUTPUT_RECORDS = CounterName(FRAMEWORK, "Reduce output records")
SPILLED_RECORDS = CounterName(FRAMEWORK, "Spilled Records")
SHUFFLED_MAPS = CounterName(FRAMEWORK, "Shuffled Maps ")
FAILED_SHUFFLES = CounterName(FRAMEWORK, "Failed Shuffles")
MERGED_MAP_OUTPUTS = CounterName(FRAMEWORK, "Merged Map outputs")

BYTES_READ = CounterName("File Input Format Counters ", "Bytes Read")
BYTES_WRITTEN = CounterName("File Output Format Counters ", "Bytes Written")

# These are reported even when they are zero.
OF_EVERY_JOB = (MAP_INPUT_RECORDS, MAP_OUTPUT_RECORDS, SPILLED_RECORDS, BYTES_READ, BYTES_WRITTEN)
OF_A_SHUFFLE = (
    *(MAP_OUTPUT_BYTES, MAP_MATERIALIZED_BYTES, COMBINE_INPUT_RECORDS, COMBINE_OUTPUT_RECORDS),
    *(REDUCE_SHUFFLE_BYTES, REDUCE_INPUT_RECORDS, REDUCE_OUTPUT_RECORDS),
    *(SHUFFLED_MAPS, FAILED_SHUFFLES, MERGED_MAP_OUTPUTS),
)

_REPORT_ORDER = [name for name in list(globals().values()) if isinstance(name, CounterName)]


def listed(counters: Counters) -> list[tuple[str, str, int]]:
    """Group, name and amount: Hadoop's own in the order above, then the user's."""
    names = [name for name in _REPORT_ORDER if name in counters]
    return [(*name, counters[name]) for name in dict.fromkeys([*names, *counters])]
