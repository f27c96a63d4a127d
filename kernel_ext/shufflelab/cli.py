"""The `shufflelab` program: the lessons, a shell, and Hadoop's commands on the lasting cluster."""

import importlib.util
import json
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from shufflelab_engine.cluster import Cluster
from shufflelab_engine.commands import table
from shufflelab_engine.commands.invocation import Invocation
from shufflelab_engine.errors import ShufflelabError, did_you_mean

LESSONS_FOLDER = "shufflelab-lessons"
_USAGE = f"""Usage:
  shufflelab lab [JUPYTER OPTIONS]   copy the lessons to ./{LESSONS_FOLDER} and open JupyterLab
  shufflelab shell [-c LINE]         a shell with hdfs, hadoop, hive, pig, ... on its PATH
  shufflelab COMMAND [ARGUMENTS]     one of {", ".join(table.PROGRAMS)}

The cluster lives in $SHUFFLELAB_HOME, or else in your user data directory."""


def main() -> None:
    try:
        sys.exit(_run(sys.argv[1:]))
    except (ShufflelabError, OSError) as error:
        sys.exit(f"shufflelab: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


def _run(arguments: Sequence[str]) -> int:
    commands = [*table.PROGRAMS, *table.SCRIPTS]
    match arguments:
        case ["lab", *options]:
            return _lab(options)
        case ["shell", *options]:
            return _shell(options)
        case [name, *rest] if name in commands:
            return _command(name, rest)
        case ["--version"]:
            from importlib.metadata import version

            print(f"shufflelab {version('shufflelab')}")
            return 0
        case [] | ["-h" | "--help" | "help"]:
            print(_USAGE)
            return 0
    hint = did_you_mean(arguments[0], ["lab", "shell", *commands])
    raise ShufflelabError(f"There is no command {arguments[0]}.{hint}\n{_USAGE}")


def _lab(options: Sequence[str]) -> int:
    if not importlib.util.find_spec("jupyterlab"):
        raise ShufflelabError("JupyterLab is not installed. Run: pip install jupyterlab")
    folder = Path(LESSONS_FOLDER).absolute()
    for kept in copy_lessons(_lessons(), folder):
        print(f"Kept your {kept}. To get a fresh copy, rename or delete it.", flush=True)
    first = [f"--LabApp.default_url=/lab/tree/{one.name}" for one in sorted(folder.glob("*.ipynb"))]
    start = [sys.executable, "-P", "-m", "jupyterlab", f"--ServerApp.root_dir={folder}"]
    command = [*start, *first[:1], *options]
    if sys.platform == "win32":
        return _wait_for(command)
    os.execv(sys.executable, command)


def _lessons() -> Path:
    package = Path(__file__).parent
    packed = package / "lessons"
    return packed if packed.is_dir() else package.parent.parent / "notebooks"


def copy_lessons(source: Path, folder: Path) -> list[Path]:
    """Copy what the folder lacks, and return its files that differ from the originals."""
    folder.mkdir(exist_ok=True)
    changed = []
    for original in sorted(filter(Path.is_file, source.rglob("*"))):
        name = original.relative_to(source)
        if any(part.startswith((".", "__", "conftest.")) for part in name.parts):
            continue
        fresh = _without_outputs(original) if name.suffix == ".ipynb" else original.read_bytes()
        if not (copy := folder / name).exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(fresh)
        elif copy.read_bytes() != fresh:
            changed.append(name)
    return changed


def _without_outputs(lesson: Path) -> bytes:
    """A lesson asks for predictions, which its stored outputs would give away."""
    notebook = json.loads(lesson.read_bytes())
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code":
            cell.update(outputs=[], execution_count=None)
    return json.dumps(notebook, indent=1).encode()


def _shell(options: Sequence[str]) -> int:
    # A line or a script is written for sh or bash, whatever the user's own shell is.
    shell = (not options and os.environ.get("SHELL")) or shutil.which("bash") or "/bin/sh"
    with Cluster() as cluster:
        environment = os.environ | cluster.command_environment()
        if not options and sys.stdin.isatty():
            print(f"The commands now act on {cluster.parts.home.path}. Leave with exit.")
        return _wait_for([shell, *options], environment)


def _wait_for(command: Sequence[str], environment: dict[str, str] | None = None) -> int:
    # Ctrl-C is meant for the child, which must not lose its cluster by it.
    signal.signal(signal.SIGINT, lambda *_: None)
    status = subprocess.call(command, env=environment)
    return status if status >= 0 else 128 - status


def _command(name: str, arguments: Sequence[str]) -> int:
    with (
        Cluster() as cluster,
        open(1, "wb", buffering=0, closefd=False) as stdout,
        open(2, "wb", buffering=0, closefd=False) as stderr,
    ):
        place, streams = (Path.cwd(), os.environ), (sys.stdin.buffer, stdout, stderr)
        return table.run(
            Invocation(cluster.parts, name, arguments, *place, *streams, sys.stdin.isatty())
        )
