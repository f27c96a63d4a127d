"""A table's column definitions, with their constraints."""

from shufflelab_engine.hive.parser.columns import comment, data_type
from shufflelab_engine.hive.parser.queries import Parser
from shufflelab_engine.hive.syntax import Field
from shufflelab_engine.hive.types import in_backticks

_OF_THE_TABLE = ("primary key (", "foreign key (", "unique (", "check (")
_OF_A_COLUMN = ("not null", "default", "check (", "primary key", "unique", "references", "null")
_STATES = (
    "enable",
    "disable",
    "not enforced",
    "enforced",
    "novalidate",
    "validate",
    "rely",
    "norely",
)


class Definitions:
    """As in Hive, NOT NULL, CHECK and DEFAULT take effect, and keys are never enforced."""

    def __init__(self, parser: Parser) -> None:
        self._parser = parser
        self.defaults: dict[str, str] = {}
        self.checks: list[str] = []

    def columns(self) -> tuple[Field, ...]:
        return tuple(filter(None, self._parser.bracketed(self._definition)))

    def column(self) -> Field:
        parser = self._parser
        name, kind, remark = parser.identifier("a column name"), data_type(parser), comment(parser)
        while self.constraint(name):
            pass
        return Field(name, kind, remark or comment(parser))

    def constraint(self, column: str | None = None) -> bool:
        parser = self._parser
        if parser.accept("constraint"):
            parser.identifier()
        phrase, check = parser.accept(*(_OF_A_COLUMN if column else _OF_THE_TABLE)), None
        if phrase == "not null":
            check = f"{in_backticks(column or '')} IS NOT NULL"
        elif phrase == "default":
            self.defaults[column or ""] = self._expression()
        elif phrase == "check (":
            check, _ = self._expression(), parser.expect(")")
        elif phrase and phrase.endswith("("):
            parser.listed(parser.identifier)
            parser.expect(")")
        if phrase == "references" or (phrase == "foreign key (" and parser.expect("references")):
            parser.table_name()
            parser.bracketed(parser.identifier)
        states = set(iter(lambda: phrase and parser.accept(*_STATES), None))
        if check and not states & {"disable", "not enforced"}:
            self.checks.append(check)
        return phrase is not None

    def _definition(self) -> Field | None:
        if self._parser.sees("constraint", *_OF_THE_TABLE):
            self.constraint()
            return None
        return self.column()

    def _expression(self) -> str:
        parser = self._parser
        at, params, parser.params = parser.at, parser.params, None
        parser.expression()
        parser.params = params
        return parser.text_since(at)


def skewed_by(parser: Parser) -> None:
    """An optional SKEWED BY. It changes no answer, and here not the layout of the files either."""
    if parser.accept("skewed by"):
        parser.bracketed(parser.identifier)
        parser.expect("on")
        parser.row()
        parser.accept("stored as directories")
