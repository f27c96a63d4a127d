"""`beeline`. Any JDBC URL means this cluster, so nothing is ever connected to."""

import argparse
import re
from collections.abc import Iterator, Sequence

from shufflelab_engine.commands.hive_cli import VERSION, Options, Shell
from shufflelab_engine.commands.invocation import Invocation
from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.hive.session import Outcome
from shufflelab_engine.runtime.answer import Rows

type _Cells = Sequence[Sequence[str]]

_FORMATS = ("table", "vertical", "csv", "tsv", "csv2", "tsv2", "dsv")
_SWITCHES = {"silent": False, "showHeader": True, "force": False, "verbose": False}
_OWN_COMMAND = re.compile(r"^[ \t]*!(\w+)[ \t]*(.*?);?[ \t]*\r?$", re.MULTILINE)
_AS_STATEMENTS = {
    "tables": "SHOW TABLES",
    "describe": "DESCRIBE {}",
    "run": "source {}",
    "sh": "!{}",
    "sql": "{}",
}


class _Beeline(Shell):
    def prompt(self) -> str:
        return f"0: {self.options.u or 'jdbc:hive2://'}"

    def prepared(self, script: str) -> str:
        """Its own commands end with their line, and need no semicolon."""
        return _OWN_COMMAND.sub(self._own_command, script)

    def _own_command(self, found: re.Match[str]) -> str:
        name, rest = found[1].lower(), found[2]
        match name, rest.split():
            case "connect", [url, *_]:
                return f"USE `{database}`;" if (database := _database(url)) else ""
            case ("set", ["outputformat" | "outputFormat", chosen]) | ("outputformat", [chosen]):
                return f"SET beeline.outputformat={chosen};"
            case "set" | "close" | "closeall", _:
                return ""
        return _AS_STATEMENTS.get(name, "!" + name + " {}").format(rest).rstrip() + ";"

    def show(self, outcome: Outcome, seconds: float) -> None:
        results = [output for output in outcome.outputs if isinstance(output, Rows)]
        for text in () if results else outcome.outputs:
            self.call.print(str(text), end="")
        for rows in results:
            self.call.print(
                "".join(f"{line}\n" for line in self._lines(outcome.headings, rows)), end=""
            )
        count = sum(rows.count for rows in results)
        what = f"{count or 'No'} row{'s' * (count != 1)} {'selected' if results else 'affected'}"
        if not self.options.silent:
            self.call.warn(f"{what} ({seconds:.3f} seconds)")

    def fail(self, error: ShufflelabError) -> int:
        self.call.warn(f"Error: {error}")
        return 0 if self.options.force else 2

    def _lines(self, headings: Sequence[str], rows: Rows) -> Iterator[str]:
        options, cells = self.options, rows.preview(rows.count)[1]
        layout = self.context.configuration.get("beeline.outputformat") or options.outputformat
        if layout not in _FORMATS:
            raise ShufflelabError(f"{layout} is no output format. There are {', '.join(_FORMATS)}.")
        if layout == "table":
            return _table(headings, cells, options.showHeader)
        if layout == "vertical":
            return _vertical(headings, cells)
        delimiter = {"csv": ",", "tsv": "\t", "dsv": options.delimiterForDSV}[layout[:3]]
        quote = "'" if layout in ("csv", "tsv") else ""
        lines = [*[headings] * options.showHeader, *cells]
        return (delimiter.join(quote + cell + quote for cell in line) for line in lines)


def main(call: Invocation) -> int:
    parser = Options("beeline")
    parser.add_argument("-u", metavar="URL", help="only the database in it counts")
    for ignored in ("-n", "-p", "-d", "-w"):
        parser.add_argument(ignored, nargs="?", help=argparse.SUPPRESS)
    parser.add_argument("--outputformat", "--outputFormat", choices=_FORMATS, default="table")
    parser.add_argument("--delimiterForDSV", default="|")
    for name, default in _SWITCHES.items():
        parser.add_argument(
            f"--{name}", nargs="?", const=True, default=default, type=_is_true, metavar="true|false"
        )
    options, unknown = parser.parse_known_args(call.arguments)
    # The others, such as --color=true, only dress a terminal.
    if stray := [word for word in unknown if not re.fullmatch(r"--\w+=.*", word)]:
        parser.error(f"{stray[0]} is not an option")
    if options.help or options.version:
        call.print(parser.format_help().rstrip() if options.help else VERSION)
        return 0
    shell = _Beeline(call, options)
    if database := _database(options.u or ""):
        shell.context.database = shell.context.metastore.database(database.lower()).name
    return shell.run()


def _is_true(text: str) -> bool:
    return text.lower() == "true"


def _database(url: str) -> str | None:
    found = re.match(r"""["']?jdbc:\w+://[^/;]*/(\w+)""", url)
    return found[1] if found else None


def _table(headings: Sequence[str], cells: _Cells, with_header: bool) -> Iterator[str]:
    """Each column has a space to spare, as in beeline."""
    widths = [max(map(len, column)) + 1 for column in zip(headings, *cells, strict=True)]
    rule = "+-" + "-+-".join("-" * width for width in widths) + "-+"
    if with_header:
        centred = (f"{name:^{width}}" for name, width in zip(headings, widths, strict=True))
        yield from (rule, f"| {' | '.join(centred)} |")
    yield rule
    yield from (f"| {' | '.join(map(str.ljust, row, widths))} |" for row in cells)
    yield rule


def _vertical(headings: Sequence[str], cells: _Cells) -> Iterator[str]:
    width = max(map(len, headings)) + 2
    for row in cells:
        yield from (name.ljust(width) + cell for name, cell in zip(headings, row, strict=True))
        yield ""
