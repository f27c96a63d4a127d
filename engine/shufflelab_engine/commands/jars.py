"""`hadoop jar` and `yarn jar`. Hadoop's own jars are known by their names, wherever they lie."""

import posixpath
import re

from shufflelab_engine.commands.invocation import Invocation
from shufflelab_engine.commands.table import call_handler
from shufflelab_engine.errors import ShufflelabError

_KNOWN = {
    r".*streaming.*\.jar": "streaming:main",
    r".*(hadoop|mapred).*examples.*\.jar": "examples:main",
}


def main(call: Invocation) -> int:
    if not call.arguments or call.arguments[0].startswith("-"):
        raise ShufflelabError(
            "RunJar jarFile [mainClass] args...\nNo jar is named; is its variable empty? "
            "For Streaming, use $HADOOP_STREAMING_JAR."
        )
    jar, *arguments = call.arguments
    for pattern, handler in _KNOWN.items():
        if re.fullmatch(pattern, posixpath.basename(jar), re.IGNORECASE):
            return call_handler(handler, call.with_arguments(arguments))
    if not call.local(jar).is_file():
        call.warn(f"JAR does not exist or is not a normal file: {call.local(jar)}")
        return 255
    raise ShufflelabError(
        f"{jar} holds Java code, and only Hadoop's Streaming and examples jars run without a JVM."
    )
