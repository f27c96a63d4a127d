"""%hdfs, %cluster, %dataset and %capacity."""

import annotationlib
import ast
import inspect
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from IPython.core.magic import Magics, line_magic, magics_class

from shufflelab.magics.options import Options, setting, variable, words
from shufflelab.notebook import Notebook
from shufflelab_engine.errors import ShufflelabError, did_you_mean
from shufflelab_engine.insight.capacity import Capacity, capacity
from shufflelab_engine.units import parse_size

_HDFS_TOOLS = ("dfs", "fsck", "dfsadmin", "getconf", "namenode", "haadmin", "version")
_NOT_VERBS = ("mapreduce", "hive", "pig", "shell", "command", "command_environment", "close")


def size(text: str) -> int:
    return int(parse_size(text, base=1024))


def share(text: str) -> float:
    return float(text.removesuffix("%")) / 100 if text.endswith("%") else float(text)


def addition(text: str) -> tuple[int, int]:
    month, nodes = setting(text)
    return int(month), int(nodes)


_NEW, _CAPACITY, _DATASET = Options("%cluster new"), Options("%capacity"), Options("%dataset")
_DATASET.add_argument("name")
_DATASET.add_argument("path", nargs="?")
_DATASET.add_argument("--table", action="store_true")
_DATASET.add_argument("--size", type=size)
_DATASET.add_argument("--rows", type=int)
_DATASET.add_argument("--skew", type=float)
_DATASET.add_argument("--seed", type=int, default=0)
for _name in ("--nodes", "--racks", "--replication", "--seed"):
    _NEW.add_argument(_name, type=int)
_NEW.add_argument("--block-size", type=size)
_NEW.add_argument("--user")
for _name in ("--nodes", "--replication", "--files"):
    _CAPACITY.add_argument(_name, type=int)
for _name in ("disk", "growth", "held"):
    _CAPACITY.add_argument(f"--{_name}-tb", f"--{_name}", metavar="SIZE")
for _name in ("--reserve", "--growth-rate"):
    _CAPACITY.add_argument(_name, type=share, metavar="SHARE")
_CAPACITY.add_argument("--compression", type=float)
_CAPACITY.add_argument("--erasure-coding", metavar="POLICY")
_CAPACITY.add_argument("--add", action="append", type=addition, default=[], metavar="MONTH=NODES")
_CAPACITY.add_argument("--var", type=variable)


@magics_class
class ClusterMagics(Magics):
    def __init__(self, notebook: Notebook) -> None:
        super().__init__(notebook.shell)
        self._notebook = notebook

    @line_magic
    def hdfs(self, line: str) -> None:
        """Run an `hdfs dfs` command, with or without its dash. Alone, it opens a file browser.

        %hdfs put sales.csv data/
        %hdfs ls data
        %hdfs cat counts/part-* | sort -k2 -nr | head
        %hdfs fsck / -files -blocks
        """
        cluster, line = self._notebook.cluster, line.strip()
        if not line:
            from shufflelab.views.browser import show_browser

            show_browser(cluster)
            return
        tool = line if line.split()[0] in _HDFS_TOOLS else "dfs -" + line.removeprefix("-")
        with suppress(OSError):
            cluster.hdfs.makedirs(".", exist_ok=True)
        if sys.platform == "win32":
            done = cluster.command(["hdfs", *words(tool)])
        else:
            done = cluster.shell(f"hdfs {tool}")
        print(done.stdout, end="")
        if done.returncode:
            raise ShufflelabError(done.stderr.strip() or f"hdfs exited with {done.returncode}.")
        print(done.stderr, end="", file=sys.stderr)

    @line_magic
    def cluster(self, line: str) -> object:
        """Show the cluster, or act on it.

        %cluster                     racks, nodes and replicas
        %cluster show PATH           the same, with one file's blocks lit up
        %cluster new                 swap in an empty, throw-away cluster; it takes --nodes,
                                     --racks, --block-size 1KB, --replication, --user and --seed
        %cluster home                go back to your lasting cluster
        %cluster connect ADDRESS     run tasks on Dask: a scheduler's address, or the name of a
                                     variable that holds a Client; `disconnect` comes back
        %cluster table NAME          a Hive table's partitions and buckets
        %cluster history             past jobs; `job N` reopens one, `compare N M` shows two
        %cluster events              all that has happened to the nodes and the blocks
        %cluster kill node2          any method of `cluster` is a verb: start, advance 630, ...
        """
        verb, *arguments = words(line) or ["show"]
        if verb == "new":
            self._notebook.open_throw_away(**_given(vars(_NEW.read(line.strip()[len(verb) :]))))
            verb, arguments = "_describe", []
        verbs = self._verbs()
        action = verbs.get(verb.replace("-", "_"))
        if action is None:
            known = ["new", *(name for name in verbs if not name.startswith("_"))]
            hint = did_you_mean(verb, known) or f" There are: {', '.join(known)}."
            raise ShufflelabError(f"%cluster has no verb {verb}.{hint}")
        return _call(verb, action, arguments)

    @line_magic
    def dataset(self, line: str) -> None:
        """Put a data set in HDFS. Alone, it lists them.

            %dataset books --size 10MB --skew 1.2
            %dataset sales --rows 100000 --table

        PATH           a directory other than the data set's name
        --table        also declare a Hive table over it
        --rows N       or --size 10MB: how much of a generated one
        --skew S       from 0, for keys that are all alike, up
        --seed N       for other data of the same kind
        """
        import shufflelab_datasets as datasets
        from shufflelab.views import dataset_view

        if not line.strip():
            dataset_view.show_catalog()
            return
        options, cluster = vars(_DATASET.read(line)), self._notebook.cluster
        path = (datasets.table if options.pop("table") else datasets.put)(cluster, **options)
        dataset_view.show_dataset(cluster, options["name"], path)

    @line_magic
    def capacity(self, line: str) -> Capacity:
        """Plan a cluster's size, with sliders.

            %capacity --nodes 20 --disk 12TB --replication 3 --reserve 25% --growth 2TB

        --held SIZE            data already stored
        --growth-rate 5%       compound growth each month
        --compression 3        how many times smaller the data is on disk
        --erasure-coding NAME  such as RS-6-3, in place of replication
        --add MONTH=NODES      a planned purchase
        --files N              for the NameNode's memory
        --var NAME             also keep the plan in this variable
        """
        options = vars(_CAPACITY.read(line))
        name, additions = options.pop("var"), dict(options.pop("add"))
        plan = capacity(additions=additions, **_given(options))
        if name:
            self._notebook.shell.user_ns[name] = plan
        return plan

    def _verbs(self) -> dict[str, Callable[..., object]]:
        from shufflelab.views import cluster_view, history_view, table_view

        notebook, cluster = self._notebook, self._notebook.cluster

        def compare(first: int = -2, second: int = -1) -> None:
            history_view.show_comparison(notebook.job(first), notebook.job(second))

        def connect(address: str) -> None:
            print(notebook.connect(notebook.shell.user_ns.get(address, address)))

        methods = inspect.getmembers(type(cluster), inspect.isfunction)
        return {
            name: getattr(cluster, name)
            for name, _ in methods
            if not name.startswith("_") and name not in _NOT_VERBS
        } | {
            "show": lambda path=None: cluster_view.show_cluster(cluster, path and str(path)),
            "_describe": lambda: print(cluster_view.describe(cluster)),
            "home": lambda: notebook.open_lasting(),
            "connect": connect,
            "disconnect": lambda: print(notebook.disconnect()),
            "table": lambda name: table_view.show_table(cluster, str(name)),
            "history": lambda: history_view.show_history(notebook.history),
            "events": cluster.history,
            "job": lambda number=-1: notebook.job(number),
            "compare": compare,
        }


def _given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _call(verb: str, action: Callable[..., object], arguments: list[str]) -> object:
    """Words become arguments, and `--name value` or `name=value` keyword arguments."""
    # As text, because some annotations name modules that are not imported yet.
    signature = inspect.signature(action, annotation_format=annotationlib.Format.STRING)
    positional, named = list[str](), dict[str, str]()
    while arguments:
        word = arguments.pop(0)
        name, equals, value = word.removeprefix("--").partition("=")
        name = name.replace("-", "_")
        if equals and name.isidentifier() and (name in signature.parameters or verb == "scheduler"):
            named[name] = value
        elif word.startswith("--"):
            has_value = arguments and not arguments[0].startswith("--")
            named[name] = arguments.pop(0) if has_value else "True"
        else:
            positional.append(word)
    try:
        bound = signature.bind(*positional, **named)
    except TypeError as error:
        usage = " ".join(name.upper() for name in signature.parameters)
        raise ShufflelabError(f"%cluster {verb} {usage}: {error}.") from None
    for name, given in bound.arguments.items():
        if isinstance(given, dict):
            bound.arguments[name] = {key: _literal(value) for key, value in given.items()}
        elif isinstance(given, str) and signature.parameters[name].annotation != "str":
            bound.arguments[name] = _literal(given)
    try:
        return action(*bound.args, **bound.kwargs)
    except OSError as error:
        raise ShufflelabError(str(error)) from None


def _literal(word: str) -> object:
    try:
        return ast.literal_eval(word)
    except ValueError, SyntaxError:
        return word
