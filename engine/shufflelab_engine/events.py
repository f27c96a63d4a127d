"""The engine announces what happens; progress bars and logs subscribe."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

type Listener = Callable[[object], None]


@dataclass(frozen=True)
class Note:
    """Something the user must see although nothing failed, such as a replaced output."""

    kind: str
    text: str


class Events:
    def __init__(self) -> None:
        self._listeners: list[Listener] = []

    def emit(self, event: object) -> None:
        for listener in tuple(self._listeners):
            listener(event)

    @contextmanager
    def listening(self, listener: Listener) -> Iterator[None]:
        self._listeners.append(listener)
        try:
            yield
        finally:
            self._listeners.remove(listener)
