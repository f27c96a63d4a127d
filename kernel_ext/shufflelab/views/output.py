"""Putting a view under a cell.

A saved widget cannot be reopened, so each view is static HTML first, with its figures in plain
text for checks, and only then a widget.
"""

import functools
from collections.abc import Callable
from typing import Any

from IPython.display import display

from shufflelab.views.markup import STYLE, Html, page, tag, with_code
from shufflelab_engine.errors import ShufflelabError

_WIDGET = "application/vnd.jupyter.widget-view+json"


def show(text: str, static: Html, widget: Any = None, replaces: bool = False) -> None:
    """With `replaces`, the static view is hidden for as long as the widget lives."""
    # The second class hides the "model not found" that a dead widget leaves.
    css = "sl-fallback " * replaces + "sl-before-widget" * (widget is not None)
    html = f"<style>{STYLE}</style>{page(static, css=css)}"
    display({"text/plain": text, "text/html": html}, raw=True)
    if widget is not None:
        widget.add_class("sl-live")
        display({"text/plain": "", _WIDGET: widget._repr_mimebundle_()[_WIDGET]}, raw=True)


def live(draw: Callable[[], Html], *controls: Any) -> Any:
    """An HTML widget that is drawn again whenever a control changes, or on `.redraw()`."""
    from ipywidgets import HTML

    widget = HTML()

    def redraw(*_: object) -> None:
        widget.value = page(guarded(draw)())

    widget.redraw = redraw
    for control in controls:
        control.observe(redraw, "value")
    redraw()
    return widget


def guarded[**P, T](action: Callable[P, T]) -> Callable[P, T | Html]:
    """An error in a widget's callback would vanish into the log, so it becomes a message."""

    @functools.wraps(action)
    def attempt(*args: P.args, **kwargs: P.kwargs) -> T | Html:
        try:
            return action(*args, **kwargs)
        except (ShufflelabError, OSError) as error:
            return tag("div", with_code(str(error)), css="sl-box sl-bad")

    return attempt


def wrapping(*children: Any) -> Any:
    from ipywidgets import HBox

    return HBox(children, layout={"flex_flow": "row wrap", "align_items": "center"})
