"""A real Dask cluster and an S3 server, on loopback, that die with the process that starts them."""

import functools
import json
import os
import re
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from unittest import mock

from processes import wait_until
from shufflelab_engine.lifeline import start_tied

KEY, SECRET = "MADEUPKEYFORTESTS", "made/up+secret-for-the-tests"
_LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
_UNSHARE = ["unshare", "--map-root-user", "--mount"]


@functools.cache
def can_mount():
    with suppress(OSError):
        command = [*_UNSHARE, "mount", "-t", "tmpfs", "none", "/mnt"]
        return subprocess.run(command, capture_output=True).returncode == 0
    return False


def with_mounts(directories, command, options="rw"):
    """The command, in a mount namespace where each directory is an empty disk of its own."""
    script = (
        f'while [ "$1" != -- ]; do mount -t tmpfs -o {options} none "$1" || exit; shift; done; '
        'shift; exec "$@"'
    )
    return [*_UNSHARE, "sh", "-c", script, "sh", *map(str, directories), "--", *command]


def stop(process):
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


class Dask:
    """Workers see nothing of the `hidden` directories, or of each other's, where mounts work."""

    def __init__(self, directory, hidden=(), options=()):
        self.directory, self._options, self.workers = directory, list(options), []
        self._disk = directory / "disk"
        self._disk.mkdir()
        self._hidden = [self._disk, *hidden]
        file = directory / "scheduler.json"
        protocol = ["--protocol", "tls"] if options else []
        self._scheduler = self._start(
            self._dask("scheduler", "--port", "0", "--scheduler-file", str(file), *protocol)
        )
        wait_until(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
        self.address = json.loads(file.read_text())["address"]

    def add_workers(self, count):
        for _ in range(count):
            options = ["--no-nanny", "--nthreads", "1", "--local-directory", str(self._disk)]
            command = self._dask("worker", self.address, *options)
            private = with_mounts(self._hidden, command) if can_mount() else command
            self.workers.append(self._start(private))
        wait_until(lambda: self.log().count("Registered to:") >= len(self.workers))

    def log(self):
        return (self.directory / "log").read_text()

    def close(self):
        for process in (*self.workers, self._scheduler):
            stop(process)

    def _dask(self, *arguments):
        return [sys.executable, "-m", "dask", *arguments, *_LOOPBACK, *self._options]

    def _start(self, command):
        with (self.directory / "log").open("ab") as log:
            return start_tied(command, stdout=log, stderr=log, cwd=os.sep)


@contextmanager
def s3_server(directory):
    """While it runs, the environment leads to it and to nothing else, with made-up credentials."""
    log = directory / "moto.log"
    with log.open("wb") as output:
        command = [sys.executable, "-m", "moto.server", "--host", "127.0.0.1", "--port", "0"]
        server = start_tied(command, stdout=output, stderr=output)
    try:
        running = re.compile(r"Running on (http://127\.0\.0\.1:\d+)")
        wait_until(lambda: running.search(log.read_text()))
        kept = {n: v for n, v in os.environ.items() if not n.startswith(("AWS_", "FSSPEC_"))}
        ours = {
            "AWS_ENDPOINT_URL": running.search(log.read_text())[1],
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "BOTO_CONFIG": os.devnull,
            "FSSPEC_CONFIG_DIR": str(directory),
            "no_proxy": "127.0.0.1",
        }
        with (
            mock.patch.dict(os.environ, kept | ours, clear=True),
            mock.patch.dict("fsspec.config.conf", clear=True),
        ):
            yield log
    finally:
        stop(server)
