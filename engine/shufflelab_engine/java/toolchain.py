"""Finding the JDK and Hadoop's jars, and compiling against them."""

import hashlib
import os
import shutil
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.lifeline import run_tied
from shufflelab_engine.parts import INSTALL_JAVA_EXTRA

ADAPTER_SOURCE = Path(__file__).parent / "adapter"
QUICK_START = ("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData")

_JARS = (
    *("hadoop-client-api", "hadoop-client-runtime", "slf4j-api", "jcl-over-slf4j", "log4j-api"),
    *("log4j-core", "log4j-1.2-api", "log4j-slf4j2-impl", "snappy-java", "lz4-java"),
    # On a real Hadoop's classpath too, and students' jobs import them.
    *("commons-cli", "commons-io", "commons-lang3", "commons-math3", "gson"),
)
_INSTALL_JDK = {
    "darwin": "brew install --cask temurin@21",
    "win32": "winget install EclipseAdoptium.Temurin.21.JDK",
}.get(sys.platform, "sudo apt install default-jdk-headless")
_NEED_JDK = f"a JDK, version 17 or later: {_INSTALL_JDK} (or: conda install -c conda-forge openjdk)"
_PROVIDERS = "META-INF/services/org.apache.hadoop.mapreduce.protocol.ClientProtocolProvider"


def hadoop_jars() -> list[Path]:
    """The pyspark package carries them."""
    spec = find_spec("pyspark")
    if not spec or not spec.origin:
        raise ShufflelabError(INSTALL_JAVA_EXTRA)
    jars = sorted((Path(spec.origin).parent / "jars").iterdir())
    return [jar for name in _JARS for jar in jars if jar.name.rpartition("-")[0] == name]


def jdk(environment: Mapping[str, str]) -> Path:
    """The directory of `java` and `javac`: in $JAVA_HOME, or else on the PATH."""
    home = environment.get("JAVA_HOME")
    javac = shutil.which("javac", path=os.path.join(home, "bin")) if home else None
    if javac := javac or shutil.which("javac", path=environment.get("PATH")):
        return Path(javac).resolve().parent
    raise ShufflelabError(f"javac was not found. Java jobs and Spark need {_NEED_JDK}")


def compile_java(
    tools: Path, sources: Sequence[Path], classpath: Sequence[object], to: Path
) -> str:
    """Returns the compiler's errors, if it failed."""
    done = run_tied(
        [
            str(tools / "javac"),
            *(f"-J{option}" for option in (*QUICK_START, "-Dfile.encoding=UTF-8")),
            *("-proc:none", "-nowarn", "-encoding", "UTF-8", "-d", str(to)),
            *("-cp", os.pathsep.join(map(str, classpath)), *map(str, sources)),
        ],
    )
    return (done.stderr or f"javac exited with {done.returncode}.") if done.returncode else ""


def adapter_classes(tools: Path) -> Path:
    """Our own few classes, compiled once for each JDK and kept in the user's cache."""
    import platformdirs

    jars, sources = hadoop_jars(), sorted(ADAPTER_SOURCE.iterdir())
    identity = [(tools, tools.stat().st_mtime), jars[0].name, *map(Path.read_bytes, sources)]
    cache = platformdirs.user_cache_path("shufflelab", ensure_exists=True)
    classes = cache / f"adapter-{hashlib.sha256(repr(identity).encode()).hexdigest()[:16]}"
    if classes.exists():
        return classes
    with tempfile.TemporaryDirectory(dir=cache) as directory:
        fresh = Path(directory, "classes")
        (fresh / _PROVIDERS).parent.mkdir(parents=True)
        (fresh / _PROVIDERS).write_text("shufflelab.ReportingRunner$Provider\n")
        shutil.copy(ADAPTER_SOURCE / "log4j2.properties", fresh)
        if errors := compile_java(tools, [s for s in sources if s.suffix == ".java"], jars, fresh):
            raise ShufflelabError(
                f"{tools / 'javac'} cannot compile against Hadoop, which needs {_NEED_JDK}\n"
                + "\n".join(errors.splitlines()[:6])
            )
        # Another kernel may have been quicker.
        with suppress(OSError):
            fresh.rename(classes)
    return classes
