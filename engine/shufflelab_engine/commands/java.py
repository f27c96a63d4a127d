"""`hadoop classpath`, `hadoop CLASSNAME` and users' jars: the commands that need a JVM."""

import os

from shufflelab_engine.commands import submission
from shufflelab_engine.commands.invocation import Invocation
from shufflelab_engine.commands.options import site_settings
from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.java import site, toolchain
from shufflelab_engine.java.history import LogRecord
from shufflelab_engine.java.jvm import Console, Program, run_program


def classpath(call: Invocation) -> None:
    try:
        tools, directory = toolchain.jdk(call.environment), call.parts.home.session.path / "java"
        directory.mkdir(mode=0o700, exist_ok=True)
        entries = list(map(str, site.classpath(call.parts, tools, directory, site_settings(call))))
    except ShufflelabError as error:
        # Set-up scripts export the classpath in labs that have no Java, too.
        call.warn(f"Note: Hadoop's jars are left out. {error}")
        entries = [call.environment.get("HADOOP_CONF_DIR", "")]
    call.print(os.pathsep.join(entries))


def main_class(call: Invocation) -> int:
    def log(record: LogRecord) -> None:
        text = f"{record.message}\n{record.exception}".rstrip("\n")
        call.log(".".join(record.logger.split(".")[-2:]), text, record.level)

    program = Program(call.arguments, call.directory, call.environment, site_settings(call))
    with submission.monitoring(call):
        status, _ = run_program(
            call.parts, program, Console(call.stdout.write, call.stderr.write, log)
        )
    return status if status >= 0 else 128 - status
