"""Hadoop's generic options, and the settings that a command runs with."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from shufflelab_engine.commands.invocation import Invocation
from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.hdfs.filesystem import URI

_SITE_FILES = ("core-site.xml", "hdfs-site.xml", "mapred-site.xml", "yarn-site.xml")
_TAKE_A_VALUE = {"-D", "-conf", "-fs", "-jt", "-files", "-archives", "-libjars"}

OLD_NAMES = {
    "dfs.block.size": "dfs.blocksize",
    "fs.default.name": "fs.defaultFS",
    "io.sort.mb": "mapreduce.task.io.sort.mb",
    "key.value.separator.in.input.line": (
        "mapreduce.input.keyvaluelinerecordreader.key.value.separator"
    ),
    "map.output.key.value.fields.spec": "mapreduce.fieldsel.map.output.key.value.fields.spec",
    "reduce.output.key.value.fields.spec": "mapreduce.fieldsel.reduce.output.key.value.fields.spec",
    "mapred.data.field.separator": "mapreduce.fieldsel.data.field.separator",
    "mapred.mapoutput.key.class": "mapreduce.map.output.key.class",
    "map.output.key.field.separator": "mapreduce.map.output.key.field.separator",
    "mapred.input.dir.recursive": "mapreduce.input.fileinputformat.input.dir.recursive",
    "mapred.job.map.memory.mb": "mapreduce.map.memory.mb",
    "mapred.job.name": "mapreduce.job.name",
    "mapred.job.queue.name": "mapreduce.job.queuename",
    "mapred.job.reduce.memory.mb": "mapreduce.reduce.memory.mb",
    "mapred.line.input.format.linespermap": "mapreduce.input.lineinputformat.linespermap",
    "mapred.map.max.attempts": "mapreduce.map.maxattempts",
    "mapred.map.tasks": "mapreduce.job.maps",
    "mapred.map.tasks.speculative.execution": "mapreduce.map.speculative",
    "mapred.max.split.size": "mapreduce.input.fileinputformat.split.maxsize",
    "mapred.min.split.size": "mapreduce.input.fileinputformat.split.minsize",
    "mapred.output.compress": "mapreduce.output.fileoutputformat.compress",
    "mapred.output.compression.codec": "mapreduce.output.fileoutputformat.compress.codec",
    "mapred.output.key.comparator.class": "mapreduce.job.output.key.comparator.class",
    "mapred.reduce.max.attempts": "mapreduce.reduce.maxattempts",
    "mapred.reduce.tasks": "mapreduce.job.reduces",
    "mapred.reduce.tasks.speculative.execution": "mapreduce.reduce.speculative",
    "mapred.task.timeout": "mapreduce.task.timeout",
    "mapred.text.key.comparator.options": "mapreduce.partition.keycomparator.options",
    "mapred.text.key.partitioner.options": "mapreduce.partition.keypartitioner.options",
    "mapred.textoutputformat.separator": "mapreduce.output.textoutputformat.separator",
}


@dataclass
class Generic:
    conf: dict[str, str]
    rest: list[str]
    files: list[str] = field(default_factory=list)
    archives: list[str] = field(default_factory=list)

    def define(self, assignment: str) -> None:
        name, equals, value = assignment.partition("=")
        if equals:
            self.conf[OLD_NAMES.get(name, name)] = value


def parse_generic(call: Invocation) -> Generic:
    """Take the generic options off the front of the arguments."""
    generic = Generic(site_settings(call), list(call.arguments))
    rest, defined = generic.rest, []
    while rest and (rest[0].removeprefix("-") in _TAKE_A_VALUE or is_generic(rest[0])):
        option = "-" + rest.pop(0).lstrip("-")
        if option not in _TAKE_A_VALUE:
            option, value = "-D", option[2:]
        elif rest:
            value = rest.pop(0)
        else:
            raise ShufflelabError(f"Missing argument for option: {option[1:]}")
        match option:
            case "-D":
                defined.append(value)
            case "-conf":
                generic.conf |= _read_xml(call.local(value))
            case "-fs":
                generic.conf["fs.defaultFS"] = value
            case "-files" | "-archives":
                shipped = generic.files if option == "-files" else generic.archives
                shipped += filter(None, map(str.strip, value.split(",")))
    for assignment in defined:
        generic.define(assignment)
    return generic


def is_generic(argument: str) -> bool:
    return argument in _TAKE_A_VALUE or (argument.startswith("-D") and argument[2:3] != "-")


def site_settings(call: Invocation) -> dict[str, str]:
    """What `Cluster.configure` keeps, and then the site files in $HADOOP_CONF_DIR."""
    settings = _renamed(json.loads(call.parts.home.setting("site", "{}")))
    if directory := call.environment.get("HADOOP_CONF_DIR"):
        for file in (call.local(directory) / name for name in _SITE_FILES):
            settings |= _read_xml(file) if file.is_file() else {}
    return settings


def default_settings(call: Invocation) -> dict[str, str]:
    namenode = call.parts.namenode
    return {
        "dfs.blocksize": str(namenode.block_size),
        "dfs.bytes-per-checksum": "512",
        "dfs.datanode.data.dir": namenode.datanodes.directory.as_uri(),
        "dfs.heartbeat.interval": "3",
        "dfs.namenode.checkpoint.period": "3600",
        "dfs.namenode.heartbeat.recheck-interval": "300000",
        "dfs.namenode.name.dir": call.parts.home.path.as_uri(),
        "dfs.permissions.enabled": "true",
        "dfs.permissions.superusergroup": "supergroup",
        "dfs.replication": str(namenode.replication),
        "fs.defaultFS": URI,
        "fs.permissions.umask-mode": "022",
        "fs.trash.interval": "0",
        "mapreduce.framework.name": "yarn",
        "mapreduce.job.maps": "2",
        "mapreduce.job.reduces": "1",
        "mapreduce.task.io.sort.mb": "100",
        "yarn.nodemanager.resource.cpu-vcores": "8",
        "yarn.nodemanager.resource.memory-mb": "8192",
    }


def _renamed(settings: Mapping[str, str]) -> dict[str, str]:
    return {OLD_NAMES.get(name, name): value for name, value in settings.items()}


def _read_xml(file: Path) -> dict[str, str]:
    from xml.etree import ElementTree

    try:
        properties = ElementTree.parse(file).iter("property")
    except ElementTree.ParseError as error:
        raise ShufflelabError(f"{file} is not valid XML: {error}") from None
    return _renamed({p.findtext("name", "").strip(): p.findtext("value", "") for p in properties})
