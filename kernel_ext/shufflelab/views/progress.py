"""Live progress under a cell, which leaves nothing behind."""

import threading
import time
from typing import Any

from IPython.display import display

from shufflelab.views.markup import Html, escape
from shufflelab_engine.runtime.record import AttemptEnded, JobEnded, JobRun, JobStarted

_NOTHING = {"text/plain": ""}
_SECONDS_BETWEEN_UPDATES = 0.1
_BYTES_WORTH_SHOWING_AT_ONCE = 2**20


class Progress:
    """Listens to the cluster's events. A cell's jobs share one output."""

    def __init__(self) -> None:
        self._handle: Any = None
        self._updated, self._visible = 0.0, False

    def next_cell(self) -> None:
        self._handle = None

    def __call__(self, event: object) -> None:
        # A command's jobs run on another thread, and print their own progress.
        if threading.current_thread() is not threading.main_thread():
            return
        match event:
            case JobStarted(run=run):
                # Always there and empty, so that a notebook's outputs do not depend on timing.
                self._handle = self._handle or display(_NOTHING, raw=True, display_id=True)
                self._updated = time.monotonic()
                if sum(split.size for _, split in run.splits) >= _BYTES_WORTH_SHOWING_AT_ONCE:
                    self._draw(run)
            case AttemptEnded(run=run) if self._handle:
                if time.monotonic() - self._updated >= _SECONDS_BETWEEN_UPDATES:
                    self._draw(run)
            case JobEnded() if self._visible:
                self._handle.update(_NOTHING, raw=True)
                self._visible = False

    def _draw(self, run: JobRun) -> None:
        phases = [
            ("map", len(run.maps), len(run.splits)),
            ("reduce", len(run.reduces), run.reducers),
        ]
        bars = " &emsp; ".join(
            f'{name} <progress value="{done}" max="{total}"></progress> {done}/{total}'
            for name, done, total in phases
            if total
        )
        html = Html(
            f'<div class="mathjax_ignore">{escape(run.spec.name[:60])}: &ensp; {bars}</div>'
        )
        self._handle.update(_NOTHING | {"text/html": html}, raw=True)
        self._updated, self._visible = time.monotonic(), True
