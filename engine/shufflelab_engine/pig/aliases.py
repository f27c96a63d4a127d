"""What a script has defined. Nothing is read until DUMP, STORE or ILLUSTRATE."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from shufflelab_engine.pig.catalog import Catalog
from shufflelab_engine.pig.errors import PigError, Syntax
from shufflelab_engine.pig.relations import Relation
from shufflelab_engine.pig.schema import TupleType
from shufflelab_engine.pig.script import Statement
from shufflelab_engine.pig.workspace import Workspace
from shufflelab_engine.scratch import Scratch


@dataclass(eq=False)
class Alias:
    """One operator over the aliases that it read, as they were when it was typed."""

    name: str
    operator: Syntax
    inputs: tuple[Alias, ...]
    catalog: Catalog
    workspace: Workspace
    statement: Statement
    visible: Mapping[str, Alias]
    """The aliases that its expressions may read as scalars."""
    parallel: int | None = None
    partitioner: str | None = None
    scalars: dict[str, Alias] = field(default_factory=dict)
    nested: dict[str, TupleType] = field(default_factory=dict)
    """The schemas of its block's aliases, for DESCRIBE."""
    shipped: Scratch | None = None
    """The files of its STREAM command."""
    checked: Relation | None = None
    error: PigError | None = None
    depth: int = 1
    """How many steps lead from a LOAD to it."""

    @property
    def kind(self) -> str:
        return str(self.operator.data)

    @property
    def relation(self) -> Relation:
        """It has the right schema, but null in place of each scalar."""
        if self.error:
            raise self.error
        assert self.checked
        return self.checked

    @property
    def text(self) -> str:
        return " ".join(self.statement.text.split())

    def blame(self, error: PigError) -> PigError:
        return self.statement.blame(error.at(self.operator))

    @property
    def needs(self) -> tuple[Alias, ...]:
        return (*self.inputs, *self.scalars.values())


def lineage(*targets: Alias) -> list[Alias]:
    """The targets and all that they read, each after its inputs."""
    ordered: dict[Alias, None] = {}
    stack: list[tuple[Alias | None, Iterator[Alias]]] = [(None, iter(targets))]
    while stack:
        alias, waiting = stack[-1]
        if following := next((one for one in waiting if one not in ordered), None):
            stack.append((following, iter(following.needs)))
        elif stack.pop() and alias:
            ordered[alias] = None
    return list(ordered)
