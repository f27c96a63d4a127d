"""Driving real JupyterLab in Chromium."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager

import nbformat
from playwright.sync_api import expect, sync_playwright

from processes import wait_until

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
_FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync"),
]
_TIMEOUT_MS = 80_000


class Lab:
    def __init__(self, page, url, token, directory):
        self.page, self._url, self._token, self.directory = page, url, token, directory

    def write(self, name, *cells):
        notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(c) for c in cells])
        notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
        nbformat.write(notebook, self.directory / name)

    def open(self, name):
        self.page.goto(f"{self._url}/lab/tree/{name}?token={self._token}&reset")
        kernel = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel"
        self.page.wait_for_function(f"() => {kernel}?.status === 'idle'")

    def command(self, name, **arguments):
        script = "async ([name, args]) => { await jupyterapp.commands.execute(name, args) }"
        self.page.evaluate(script, [name, arguments])

    def run_all(self):
        """Without waiting for them, since a test may mean to interrupt one."""
        self.page.evaluate("() => { jupyterapp.commands.execute('notebook:run-all-cells') }")

    def cell(self, number):
        return self.page.locator(".jp-Notebook:visible .jp-CodeCell").nth(number)


@contextmanager
def jupyterlab(root):
    """`shufflelab lab`, started in `root` with settings and a cluster home of its own."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    token, settings = secrets.token_hex(), root / "settings/@jupyterlab"
    for plugin, text in (
        ("notebook-extension/tracker", '{"windowingMode": "none"}'),
        ("apputils-extension/notification", '{"fetchNews": "false", "checkForUpdates": false}'),
    ):
        (settings / plugin).parent.mkdir(parents=True)
        (settings / f"{plugin}.jupyterlab-settings").write_text(text)
    folders = ("SHUFFLELAB_HOME", "JUPYTER_DATA_DIR", "JUPYTERLAB_WORKSPACES_DIR", "IPYTHONDIR")
    environment = os.environ | {name: str(root / name.lower()) for name in folders}
    environment["JUPYTERLAB_SETTINGS_DIR"] = str(settings.parent)
    command = [
        *(sys.executable, "-c", "from shufflelab.cli import main; main()", "lab"),
        *("--no-browser", "--allow-root", "--expose-app-in-browser", "--ip=127.0.0.1"),
        *(f"--port={port}", f"--IdentityProvider.token={token}", "--LabApp.news_url="),
        "--LabApp.extension_manager=readonly",
    ]

    def listening():
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    with (
        subprocess.Popen(command, cwd=root, env=environment) as server,
        sync_playwright() as driver,
    ):
        try:
            wait_until(listening)
            browser = driver.chromium.launch(executable_path=CHROMIUM, args=_FLAGS)
            page = browser.new_page(viewport={"width": 1400, "height": 1100})
            page.set_default_timeout(_TIMEOUT_MS)
            expect.set_options(timeout=_TIMEOUT_MS / 4)
            yield Lab(page, f"http://127.0.0.1:{port}", token, root / "shufflelab-lessons")
        finally:
            server.terminate()
