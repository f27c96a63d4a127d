"""A chart as a matplotlib Figure, for slides and reports."""

import matplotlib
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle

from shufflelab.views.chart import BLUE, RED, Chart

_PIXELS_PER_INCH = 90
_SHARE_THAT_FITS_A_LABEL = 0.06


def draw_figure(chart: Chart) -> Figure:
    # A key such as $x$ is text, not a formula.
    with matplotlib.rc_context({"text.parse_math": False, "font.size": 9}):
        width, height = (pixels / _PIXELS_PER_INCH for pixels in chart.size)
        figure = Figure((width, height), layout="constrained")
        axes = figure.subplots()
        axes.set_title(chart.title, loc="left")
        axes.spines[["top", "right"]].set_visible(False)
        for ours, theirs in ((chart.x, axes.xaxis), (chart.y, axes.yaxis)):
            theirs.set_ticks([at for at, _ in ours.ticks], [text for _, text in ours.ticks])
            theirs.set_label_text(ours.label)
        axes.set(xlim=(chart.x.start, chart.x.end), ylim=(chart.y.start, chart.y.end))
        for box in chart.boxes:
            (left, right), (low, high) = box.x, box.y
            shape = Rectangle(
                (left, low), right - left, high - low, fc=box.color, alpha=box.opacity
            )
            axes.add_patch(shape)
            centre, middle = (left + right) / 2, (low + high) / 2
            shares = [
                abs(span / (axis.end - axis.start))
                for span, axis in ((right - left, chart.x), (high - low, chart.y))
            ]
            if box.label and min(shares) > _SHARE_THAT_FITS_A_LABEL:
                ink = "white" if box.color in (BLUE, RED) and box.opacity == 1 else "black"
                text = axes.text(centre, middle, box.label, ha="center", va="center", color=ink)
                text.set_clip_path(shape)
            if box.note and chart.horizontal:
                axes.text(right, middle, f" {box.note}", va="center")
        for line in chart.lines:
            axes.plot(*zip(*line.points, strict=True), "--" if line.dashed else "-", c=line.color)
        if chart.legend:
            handles = [Patch(color=color, label=text) for text, color in chart.legend]
            figure.legend(handles=handles, loc="outside lower left", ncols=6, frameon=False)
    return figure
