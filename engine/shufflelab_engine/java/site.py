"""The settings and the classpath that point a JVM's Hadoop at one cluster."""

from collections.abc import Mapping
from pathlib import Path
from xml.etree import ElementTree

from shufflelab_engine.hdfs.filesystem import URI
from shufflelab_engine.java import toolchain
from shufflelab_engine.parts import Parts

_FILE_SYSTEM = "org.apache.hadoop.hdfs.web.ClusterFileSystem"


def hadoop_settings(parts: Parts, directory: Path, conf: Mapping[str, str]) -> dict[str, str]:
    """`directory` must be private: the token and the jobs' local files go there."""
    webhdfs, namenode = parts.webhdfs, parts.namenode
    if not (token := directory / "token").exists():
        token.write_text(webhdfs.token)
    defaults = {
        "dfs.blocksize": str(namenode.block_size),
        "dfs.replication": str(namenode.replication),
        "mapreduce.client.completion.pollinterval": "50",
        "mapreduce.client.progressmonitor.pollinterval": "50",
        "mapreduce.client.genericoptionsparser.used": "true",
    }
    fixed = {
        "fs.defaultFS": URI,
        "fs.hdfs.impl": _FILE_SYSTEM,
        "fs.AbstractFileSystem.hdfs.impl": f"{_FILE_SYSTEM}$Context",
        "hadoop.tmp.dir": str(directory / "tmp"),
        "mapreduce.framework.name": "local",
        "mapreduce.jobtracker.staging.root.dir": str(directory / "staging"),
        "shufflelab.user": namenode.user,
        "shufflelab.webhdfs.address": f"{webhdfs.host}:{webhdfs.port}",
        "shufflelab.webhdfs.token.file": str(token),
    }
    return {**defaults, **conf, **fixed}


def classpath(parts: Parts, tools: Path, directory: Path, conf: Mapping[str, str]) -> list[Path]:
    """It starts with site files, which this writes in `directory`."""
    libraries = [toolchain.adapter_classes(tools), *toolchain.hadoop_jars()]
    root = ElementTree.Element("configuration")
    for name, value in hadoop_settings(parts, directory, conf).items():
        entry = ElementTree.SubElement(root, "property")
        ElementTree.SubElement(entry, "name").text = name
        ElementTree.SubElement(entry, "value").text = value
    (site := directory / "etc").mkdir(exist_ok=True)
    # Each part of Hadoop loads its own defaults over what the earlier site files said.
    for part in ("core", "hdfs", "mapred", "yarn"):
        ElementTree.ElementTree(root).write(site / f"{part}-site.xml", "utf-8")
    return [site, *libraries]
