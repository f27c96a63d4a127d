"""`hadoop jar` and `yarn jar`. Hadoop's own jars are known by name, and need no JVM."""

import posixpath
import re
import zipfile
from pathlib import Path

from shufflelab_engine.commands.invocation import Invocation
from shufflelab_engine.commands.table import call_handler
from shufflelab_engine.errors import ShufflelabError

_KNOWN = {
    r".*streaming.*\.jar": "streaming:main",
    r".*(hadoop|mapred).*examples.*\.jar": "examples:main",
}
_HADOOPS_OWN = {
    "org/apache/hadoop/streaming/HadoopStreaming.class",
    "org/apache/hadoop/examples/ExampleDriver.class",
}


def main(call: Invocation) -> int:
    if not call.arguments or call.arguments[0].startswith("-"):
        raise ShufflelabError(
            "RunJar jarFile [mainClass] args...\nNo jar is named; is its variable empty? "
            "For Streaming, use $HADOOP_STREAMING_JAR."
        )
    jar, *arguments = call.arguments
    if not _holds_users_classes(call.local(jar)):
        for pattern, handler in _KNOWN.items():
            if re.fullmatch(pattern, posixpath.basename(jar), re.IGNORECASE):
                return call_handler(handler, call.with_arguments(arguments))
    if not call.local(jar).is_file():
        call.warn(f"JAR does not exist or is not a normal file: {call.local(jar)}")
        return 255
    if not zipfile.is_zipfile(call.local(jar)):
        raise ShufflelabError(f"{jar} is not a jar. Make one with: jar cf NAME.jar *.class")
    run_jar = ["org.apache.hadoop.util.RunJar", *call.arguments]
    return call_handler("java:main_class", call.with_arguments(run_jar))


def _holds_users_classes(jar: Path) -> bool:
    """A textbook's own jar may be named hadoop-examples.jar too."""
    try:
        with zipfile.ZipFile(jar) as archive:
            classes = {name for name in archive.namelist() if name.endswith(".class")}
    except OSError, zipfile.BadZipFile:
        return False
    return bool(classes) and not classes & _HADOOPS_OWN
