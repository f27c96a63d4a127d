"""What the caller can say about a file."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Reading:
    """None leaves a matter to be worked out from the file."""

    types: Mapping[str, str] = field(default_factory=dict)
    columns: Sequence[str] | None = None
    header: bool | None = None
    delimiter: str | None = None
    decimal: str | None = None
    date_format: str | None = None
    skip_lines: int | None = None
    encoding: str = "utf-8"


def column_names(headings: Sequence[str]) -> list[str]:
    """As names that need no backticks: "Unit Price" is unit_price."""
    names = (re.sub(r"\W+", "_", heading.lower()).strip("_") for heading in headings)
    return [name or f"_c{n}" for n, name in enumerate(names)]
