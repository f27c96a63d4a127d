"""A chart as plain data, which is drawn as SVG in a notebook or as a matplotlib Figure."""

import base64
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from shufflelab.views.markup import Html, escape

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, SKY, GREEN, ORANGE, RED, PINK = (
    "#0072B2",
    "#56B4E9",
    "#009E73",
    "#E69F00",
    "#D55E00",
    "#CC79A7",
)
GREY = "#999999"
_INK_FOR_ANY_THEME = "#7a7a7a"


@dataclass(frozen=True)
class Box:
    """A rectangle in data coordinates. `label` is drawn inside if it fits, and `note` beyond it."""

    x: tuple[float, float]
    y: tuple[float, float]
    color: str
    tip: str = ""
    label: str = ""
    note: str = ""
    opacity: float = 1


@dataclass(frozen=True)
class Line:
    points: Sequence[tuple[float, float]]
    color: str
    dashed: bool = False


@dataclass(frozen=True)
class Axis:
    """It runs from `start` at the left or bottom, to `end`."""

    label: str
    start: float
    end: float
    ticks: Sequence[tuple[float, str]]
    grid: bool = False


@dataclass(frozen=True)
class Chart:
    title: str
    alt: str
    x: Axis
    y: Axis
    data: Mapping[str, Sequence[object]]
    boxes: Sequence[Box] = ()
    lines: Sequence[Line] = ()
    legend: Sequence[tuple[str, str]] = ()
    size: tuple[int, int] = (640, 260)

    @property
    def horizontal(self) -> bool:
        """Whether the bars lie on their sides."""
        return self.y.start > self.y.end

    @property
    def df(self) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame(dict(self.data))

    def figure(self) -> Figure:
        from shufflelab.views.figure import draw_figure

        return draw_figure(self)

    def inline(self) -> Html:
        """For a widget: it follows the theme, and has tooltips."""
        from shufflelab.views.svg import draw_svg

        return Html(draw_svg(self, "currentColor", tips=True))

    def image(self) -> Html:
        """For a saved notebook, whose readers strip inline SVG."""
        from shufflelab.views.svg import draw_svg

        data = base64.b64encode(draw_svg(self, _INK_FOR_ANY_THEME, tips=False).encode()).decode()
        return Html(f'<img alt="{escape(self.alt)}" src="data:image/svg+xml;base64,{data}">')

    def _repr_html_(self) -> str:
        return self.image()

    def __repr__(self) -> str:
        return self.alt


def short_number(value: float) -> str:
    for limit, suffix in ((1e9, "G"), (1e6, "M"), (1e4, "k")):
        if abs(value) >= limit:
            return f"{value / (1e3 if suffix == 'k' else limit):.3g}{suffix}"
    return f"{value:,.6g}"


def amounts(
    label: str, largest: float, whole: bool = True, show: Callable[[float], str] = short_number
) -> Axis:
    """An axis from zero, with about four round steps."""
    largest = largest or 1
    magnitude = 10 ** math.floor(math.log10(largest / 4))
    step = next(m * magnitude for m in (1, 2, 5, 10) if largest / (m * magnitude) <= 5)
    step = max(step, 1) if whole else step
    ticks = [(n * step, show(n * step)) for n in range(int(largest / step) + 1)]
    return Axis(label, 0, largest, ticks, grid=True)


def categories(label: str, names: Sequence[object], downward: bool = False) -> Axis:
    """An axis with item n at position n. Of many items, only some are named."""
    step = next(s for s in (1, 2, 5, 10, 20, 50, 100, 500, 10**4, 10**9) if len(names) <= 16 * s)
    ticks = [(float(n), str(names[n])) for n in range(0, len(names), step)]
    ends = (-0.6, len(names) - 0.4)
    return Axis(label, *(ends[::-1] if downward else ends), ticks)
