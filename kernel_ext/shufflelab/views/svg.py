"""A chart as SVG. It takes about a millisecond, so sliders can redraw as they move."""

import unicodedata

from shufflelab.views.chart import BLUE, RED, Box, Chart
from shufflelab.views.markup import escape

_FONT = 12


def draw_svg(chart: Chart, ink: str, tips: bool) -> str:
    canvas = _Canvas(chart, ink)
    canvas.draw_axes()
    for box in chart.boxes:
        canvas.draw_box(box, tips)
    for line in chart.lines:
        points = " ".join(f"{canvas.x(x):.1f},{canvas.y(y):.1f}" for x, y in line.points)
        stroke = 'stroke-dasharray="4 4"' if line.dashed else 'stroke-width="2"'
        canvas.parts.append(
            f'<polyline points="{points}" fill="none" stroke="{line.color}" {stroke}/>'
        )
    canvas.draw_legend()
    width, height = chart.size
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" role="img" aria-label="{escape(chart.alt)}" '
        f'font-family="system-ui,sans-serif" font-size="{_FONT}" fill="{ink}" '
        f'text-anchor="middle">{"".join(canvas.parts)}</svg>'
    )


class _Canvas:
    def __init__(self, chart: Chart, ink: str) -> None:
        self._chart, self._ink = chart, ink
        self.parts: list[str] = []
        widest_tick = max((_width(text) for _, text in chart.y.ticks), default=0)
        notes = max((_width(box.note) for box in chart.boxes), default=0)
        self._left = widest_tick + (28 if chart.y.label else 10)
        self._right = chart.size[0] - 14 - (notes if chart.horizontal else 0)
        self._top = 26 + 18 * bool(chart.legend) + 12 * bool(notes and not chart.horizontal)
        self._bottom = chart.size[1] - 4 - 16 * bool(chart.x.ticks) - 18 * bool(chart.x.label)

    def x(self, value: float) -> float:
        axis = self._chart.x
        return self._left + (value - axis.start) / (axis.end - axis.start) * (
            self._right - self._left
        )

    def y(self, value: float) -> float:
        axis = self._chart.y
        share = (value - axis.start) / (axis.end - axis.start)
        return self._bottom - share * (self._bottom - self._top)

    def draw_axes(self) -> None:
        chart = self._chart
        self._text(0, 14, chart.title, 'text-anchor="start" font-weight="600" font-size="13"')
        for value, text in chart.x.ticks:
            self._text(self.x(value), self._bottom + 15, text)
            if chart.x.grid:
                self._rule(f"M{self.x(value):.0f} {self._top}V{self._bottom}")
        for value, text in chart.y.ticks:
            self._text(self._left - 6, self.y(value) + 4, text, 'text-anchor="end"')
            if chart.y.grid:
                self._rule(f"M{self._left:.0f} {self.y(value):.0f}H{self._right:.0f}")
        self._text((self._left + self._right) / 2, chart.size[1] - 5, chart.x.label)
        self._text(-(self._top + self._bottom) / 2, 12, chart.y.label, 'transform="rotate(-90)"')

    def draw_box(self, box: Box, tips: bool) -> None:
        (left, right), (top, bottom) = sorted(map(self.x, box.x)), sorted(map(self.y, box.y))
        width, height = right - left, bottom - top
        opacity = f' opacity="{box.opacity:.2f}"' if box.opacity < 1 else ""
        tip = f"<title>{escape(box.tip)}</title>" if tips and box.tip else ""
        self.parts.append(
            f'<rect x="{left:.1f}" y="{top:.1f}" width="{width:.1f}" height="{height:.1f}" '
            f'fill="{box.color}"{opacity}>{tip}</rect>'
        )
        label = box.label
        while len(label) > 4 and _width(label) > width - 4:
            label = label[:-2] + "…"
        middle, centre = (top + bottom) / 2 + 4, (left + right) / 2
        if height >= _FONT and _width(label) <= width - 4:
            contrast = "#fff" if box.color in (BLUE, RED) else "#000"
            self._text(centre, middle, label, f'fill="{contrast}"' if box.opacity == 1 else "")
        if self._chart.horizontal:
            self._text(right + 6, middle, box.note, 'text-anchor="start"')
        elif _width(box.note) <= width * 1.2:
            self._text(centre, top - 4, box.note)

    def draw_legend(self) -> None:
        left = 0.0
        for text, color in self._chart.legend:
            self.parts.append(
                f'<rect x="{left:.0f}" y="23" width="10" height="10" fill="{color}"/>'
            )
            self._text(left + 14, 32, text, 'text-anchor="start"')
            left += _width(text) + 26

    def _rule(self, path: str) -> None:
        self.parts.append(f'<path d="{path}" stroke="{self._ink}" opacity=".2"/>')

    def _text(self, x: float, y: float, text: str, extra: str = "") -> None:
        if text:
            self.parts.append(f'<text x="{x:.0f}" y="{y:.0f}" {extra}>{escape(text)}</text>')


def _width(text: str) -> float:
    return sum(_FONT if unicodedata.east_asian_width(c) in "WF" else 0.6 * _FONT for c in text)
