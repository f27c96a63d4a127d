"""The data sets: all of them as a list, and one that was just put in HDFS."""

from shufflelab.views.markup import dim, join, table, tag, text_table
from shufflelab.views.output import show
from shufflelab_datasets import catalog
from shufflelab_engine.cluster import Cluster
from shufflelab_engine.units import counted, format_size

_PREVIEW_BYTES, _PREVIEW_LINES = 1024, 3


def show_catalog() -> None:
    header, rows = ["name", "what it holds", "source"], catalog()[["about", "source"]]
    show(text_table(header, rows.itertuples()), table(header, rows.itertuples()))


def show_dataset(cluster: Cluster, name: str, path: str) -> None:
    entry, files = catalog().loc[name], cluster.hdfs.find(path)
    size = format_size(cluster.hdfs.du(path))
    about = f"{path}: {size} in {counted(len(files), 'file')}. {entry.about} ({entry.source})."
    start = cluster.hdfs.head(files[0], _PREVIEW_BYTES) if files else b""
    lines = start.decode(errors="replace").splitlines()[:_PREVIEW_LINES]
    if "," in entry["columns"]:
        about += f" Columns: {', '.join(one.split()[0] for one in entry['columns'].split(','))}."
    show("\n".join([about, *lines]), join(dim(about), tag("pre", "\n".join(lines))))
