"""An IPython shell in this process, with the extension loaded."""

import os
from contextlib import contextmanager
from unittest import mock

from IPython import InteractiveShell
from IPython.utils.capture import capture_output
from traitlets.config import Config


class Notebook:
    def __init__(self, shell):
        self.shell, self.names = shell, shell.user_ns

    def run(self, cell):
        """What the cell shows, as plain text. `self.html` is the rest."""
        with (
            capture_output(display=False) as printed,
            mock.patch.object(self.shell.display_pub, "publish") as publish,
        ):
            outcome = self.shell.run_cell(cell, store_history=True)
        outcome.raise_error()
        self.bundles = [call.kwargs["data"] for call in publish.call_args_list]
        self.html = "".join(bundle.get("text/html", "") for bundle in self.bundles)
        shown = "".join(bundle["text/plain"] + "\n" for bundle in self.bundles)
        return (printed.stdout + printed.stderr + shown).strip()


@contextmanager
def open_notebook():
    shell = InteractiveShell.instance(config=Config({"HistoryManager": {"enabled": False}}))
    shell.display_formatter.ipython_display_formatter.enabled = True
    notebook = Notebook(shell)
    with mock.patch.dict(os.environ):
        notebook.run("%load_ext shufflelab\n%cluster new")
        try:
            yield notebook
        finally:
            notebook.run("%unload_ext shufflelab")
            InteractiveShell.clear_instance()
