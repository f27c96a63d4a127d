"""A browser for HDFS, with preview and upload."""

import posixpath
from typing import Any

import ipywidgets as widgets

from shufflelab.views.markup import Html, dim, join, printable, table, tag, text_table
from shufflelab.views.output import guarded, live, show, wrapping
from shufflelab_engine.cluster import Cluster
from shufflelab_engine.formats.lines import read_stream
from shufflelab_engine.units import counted, format_size

_LISTED = 500
_PREVIEW_BYTES, _PREVIEW_LINES = 8192, 20


def show_browser(cluster: Cluster) -> None:
    hdfs = cluster.hdfs
    start = hdfs.absolute(".") if hdfs.exists(".") else "/"
    rows = [(_name(entry), _size(entry)) for entry in hdfs.ls(start, detail=True)[:_LISTED]]
    header = [start, "size"]
    show(text_table(header, rows), table(header, rows), _Browser(cluster, start).widget, True)


class _Browser:
    def __init__(self, cluster: Cluster, directory: str) -> None:
        self._hdfs, self._directory, self._message = cluster.hdfs, directory, Html()
        self._entries = widgets.Select(rows=12, layout={"width": "24em", "flex": "none"})
        self._upload = widgets.FileUpload(description="Upload here", multiple=True)
        self._heading = live(lambda: tag("b", printable(self._directory)))
        self._preview = live(self._draw_preview)
        self._entries.observe(self._choose, "value")
        self._upload.observe(self._store_uploads, "value")
        self._list()
        body = widgets.HBox([self._entries, self._preview], layout={"grid_gap": "1em"})
        self.widget = widgets.VBox([wrapping(self._upload, self._heading), body])

    def _list(self) -> None:
        while not self._hdfs.isdir(self._directory):
            self._directory = posixpath.dirname(self._directory)
        entries = self._hdfs.ls(self._directory, detail=True)[:_LISTED]
        options = [(f"{_name(entry)}  {_size(entry)}", entry["name"]) for entry in entries]
        up = [("../", posixpath.dirname(self._directory))] * (self._directory != "/")
        self._entries.value = None
        self._entries.options = up + options
        self._heading.redraw()

    def _choose(self, change: Any) -> None:
        self._message = Html()
        if change.new and self._hdfs.isdir(change.new):
            self._directory = change.new
            self._list()
        self._preview.redraw()

    def _draw_preview(self) -> Html:
        path = self._entries.value
        if self._message or not path:
            return self._message or dim("Choose a file to preview it.")
        details = self._hdfs.info(path)
        blocks = counted(-(-details["size"] // details["block_size"]), "block")
        about = dim(f"{_size(details)} in {blocks}, {counted(details['replication'], 'replica')}")
        with self._hdfs.open(path) as file:
            data = b"".join(lines.with_lf() for lines in read_stream(file, limit=_PREVIEW_BYTES))
        if b"\0" in data:
            return join(about, dim("This is not plain text."))
        lines = data.decode(errors="replace").split("\n")[:_PREVIEW_LINES]
        return join(about, tag("pre", "\n".join(printable(line.expandtabs()) for line in lines)))

    def _store_uploads(self, change: Any) -> None:
        if change.new:
            message = join(*(guarded(self._store)(file) for file in change.new))
            self._upload.value = ()
            self._list()
            self._message = message
            self._preview.redraw()

    def _store(self, file: Any) -> Html:
        path = posixpath.join(self._directory, posixpath.basename(file.name))
        with self._hdfs.open(path, "xb") as target:
            target.write(file.content)
        return dim(f"Stored {path}")


def _name(entry: dict[str, Any]) -> str:
    return printable(posixpath.basename(entry["name"])) + (
        "/" if entry["type"] == "directory" else ""
    )


def _size(entry: dict[str, Any]) -> str:
    return "" if entry["type"] == "directory" else format_size(entry["size"])
