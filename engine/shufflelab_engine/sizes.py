"""Byte counts as Hadoop reads and writes them."""

import re

from shufflelab_engine.errors import ShufflelabError

_PREFIXES = "KMGTPE"


def format_size(size: int, unit: str = "", places: int = 1) -> str:
    """1536 is "1.5 K", or "1.50 KB" with a unit of "B" and two places."""
    if size < 0:
        return "-" + format_size(-size, unit, places)
    if size < 1024:
        return f"{size} {unit}".rstrip()
    power = min((size.bit_length() - 1) // 10, len(_PREFIXES))
    scale = 1024**power
    if size % scale == 0:
        return f"{size // scale} {_PREFIXES[power - 1]}{unit}"
    rounded = (size * 10**places + scale // 2) // scale / 10**places
    if rounded >= 1024 and power < len(_PREFIXES):
        rounded, power = rounded / 1024, power + 1
    return f"{rounded:.{places}f} {_PREFIXES[power - 1]}{unit}"


def describe_size(size: int) -> str:
    return format_size(size, "B", 2)


def parse_size(text: str) -> int:
    if found := re.fullmatch(rf"([0-9]{{1,19}})([{_PREFIXES}]?)", text.strip().upper()):
        size: int = int(found[1]) << 10 * (_PREFIXES.index(found[2]) + 1 if found[2] else 0)
        if size < 2**63:
            return size
    raise ShufflelabError(f"{text!r} is not a size. Write bytes, or a number with k, m, g or t.")
