"""Sizes as people type and read them."""

import re

from shufflelab_engine.errors import ShufflelabError

_PREFIXES = "KMGTPE"
_SIZE = re.compile(rf"\s*(\d+\.?\d*|\.\d+)\s*(?:([{_PREFIXES}])(i?))?(B?)\s*", re.IGNORECASE)


def parse_size(text: str, bare: float = 1, base: int = 1000) -> float:
    """Bytes in "12TB" or "12 TiB". A number alone counts `bare` bytes, and 1 KB is `base`."""
    if not (found := _SIZE.fullmatch(text)):
        raise ShufflelabError(f"{text!r} is not a size. Write it as 12TB, 12 TiB or 500GB.")
    number, prefix, binary, unit = found.groups()
    if not prefix:
        return float(number) * (1 if unit else bare)
    return float(number) * float(1024 if binary else base) ** (_PREFIXES.index(prefix.upper()) + 1)


def format_size(size: float) -> str:
    """As Hadoop counts: 1 KB is 1,024 bytes."""
    if size < 1024:
        return f"{size:,.0f} B"
    power = min((int(size).bit_length() - 1) // 10, len(_PREFIXES))
    return f"{size / 1024**power:,.1f}".removesuffix(".0") + f" {_PREFIXES[power - 1]}B"


def counted(number: float, noun: str) -> str:
    return f"{number:,.0f} {noun}{'' if number == 1 else 's'}"
