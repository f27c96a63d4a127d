"""HTML in one style. Every function here escapes the text that it is given."""

import html
import re
from collections.abc import Iterable, Sequence

_NUMBER = re.compile(r"[-+]?[\d,]*\.?\d+([eE][-+]?\d+)?( [KMGT]?B| s|%)?|NULL|")
MAX_CELL_CHARACTERS = 160

STYLE = """
.sl{font-size:var(--jp-ui-font-size1,13px);line-height:1.45;color:var(--jp-content-font-color1)}
.sl table{margin:4px 0 8px!important;border-collapse:collapse;table-layout:auto!important;
font-size:inherit!important}
.sl td,.sl th{padding:2px 10px!important;text-align:left!important;white-space:pre-wrap;
max-width:none!important;font-variant-numeric:tabular-nums}
.sl th{border-bottom:1px solid #8888}
.sl .n{text-align:right!important}
.sl pre{margin:4px 0!important;max-height:30em;overflow:auto;line-height:1.3}
.sl p{margin:4px 0!important}
.sl img,.sl svg{max-width:100%;height:auto}
[data-jp-theme-light=false] .sl img{filter:brightness(1.3)}
.sl-row{display:flex;flex-wrap:wrap;gap:4px 24px;align-items:flex-start}
.sl-dim{opacity:.72}
.sl-box{border-left:4px solid #E69F00;background:#E69F0018;padding:4px 10px;margin:6px 0;
max-width:56em}
.sl-bad{border-color:#D55E00;background:#D55E0020}
.sl-card{border:1px solid #8886;border-radius:4px;padding:4px 8px;margin:4px 0}
.sl-chip{display:inline-block;border-radius:3px;padding:0 5px;margin:1px;white-space:pre-wrap;
font-family:var(--jp-code-font-family,monospace);background:#8882}
.jp-OutputArea-child:has(.sl-fallback):has(+.jp-OutputArea-child .sl-live){display:none}
.jp-OutputArea-child:has(.sl-before-widget)+
.jp-OutputArea-child:has(>.jupyter-widgets):not(:has(.sl-live)){display:none}
""".replace("\n", "")


class Html(str):
    """Markup that is already safe."""


def printable(value: object, limit: int = MAX_CELL_CHARACTERS) -> str:
    """Short text in which control characters can be seen."""
    text = str(value)
    text = text if len(text) <= limit else text[: limit - 1] + "…"
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def escape(content: object) -> Html:
    return content if isinstance(content, Html) else Html(html.escape(str(content)))


def join(*parts: object) -> Html:
    return Html("".join(map(escape, parts)))


def tag(name: str, *content: object, css: str = "", style: str = "") -> Html:
    attributes = (f' class="{css}"' if css else "") + (f' style="{style}"' if style else "")
    return Html(f"<{name}{attributes}>{join(*content)}</{name}>")


def page(*content: object, css: str = "") -> Html:
    """The root of an output. MathJax is told to leave users' dollar signs alone."""
    return tag("div", *content, css=f"sl mathjax_ignore tex2jax_ignore {css}".strip())


def row(*content: object) -> Html:
    return tag("div", *(tag("div", one) for one in content), css="sl-row")


def dim(*content: object) -> Html:
    return tag("p", *content, css="sl-dim")


def with_code(text: str) -> Html:
    """Text whose `quoted` parts are code."""
    return join(*(tag("code", part) if n % 2 else part for n, part in enumerate(text.split("`"))))


def table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> Html:
    cells = [[_cell(value) for value in one] for one in rows]
    align = ["n" if numeric else "" for numeric in _numeric_columns(len(header), cells)]

    def line(kind: str, values: Sequence[object]) -> Html:
        return tag("tr", *(tag(kind, v, css=css) for v, css in zip(values, align, strict=True)))

    head = tag("thead", line("th", header))
    return tag("table", head, tag("tbody", *(line("td", one) for one in cells)))


def text_table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    cells = [[_cell(value) for value in one] for one in rows]
    numeric = _numeric_columns(len(header), cells)
    lines = [list(map(str, header)), *cells]
    widths = [max(len(line[n]) for line in lines) for n in range(len(header))]
    return "\n".join(
        "  ".join(
            cell.rjust(width) if right else cell.ljust(width)
            for cell, width, right in zip(line, widths, numeric, strict=True)
        ).rstrip()
        for line in lines
    )


def _cell(value: object) -> str:
    if isinstance(value, Html):
        return value
    return f"{value:,}" if type(value) is int else printable(value)


def _numeric_columns(width: int, cells: Sequence[Sequence[str]]) -> list[bool]:
    return [all(_NUMBER.fullmatch(one[n]) for one in cells) for n in range(width)]
