"""A cluster's components, wired together. Front ends and commands are given these."""

from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.events import Events
from shufflelab_engine.formats.storage import Storage
from shufflelab_engine.hdfs.datanodes import DataNodes
from shufflelab_engine.hdfs.filesystem import HdfsFileSystem
from shufflelab_engine.hdfs.history import History
from shufflelab_engine.hdfs.lifecycle import Lifecycle
from shufflelab_engine.hdfs.namenode import NameNode
from shufflelab_engine.hdfs.topology import Topology
from shufflelab_engine.home import Home
from shufflelab_engine.runtime.commit import Committer
from shufflelab_engine.runtime.pool import Executor
from shufflelab_engine.yarn.service import Yarn

if TYPE_CHECKING:
    from shufflelab_engine.runtime.loop import Runtime
    from shufflelab_engine.webhdfs.server import WebHdfs

INSTALL_JAVA_EXTRA = "Java, Spark and WebHDFS need an extra: pip install 'shufflelab[java]'"


@dataclass(frozen=True)
class Shape:
    nodes: int
    racks: int
    block_size: int
    replication: int


class Parts:
    def __init__(self, home: Path, shape: Shape, user: str, seed: int, executor: Executor) -> None:
        self.seed, self.executor, self.events = seed, executor, Events()
        self.home = Home(home)
        self.on_close = ExitStack()
        """Stops what was started on demand."""
        with self.home.transaction():
            self.topology = Topology(self.home, shape.nodes, shape.racks)
            self.history = History(self.home, self.events)
            datanodes = DataNodes(self.home, self.topology, self.history, seed)
            self.namenode = NameNode(
                self.home, datanodes, user, shape.block_size, shape.replication
            )
            self.lifecycle = Lifecycle(self.namenode, self.topology)
            self.yarn = Yarn(self.home, self.topology, self.lifecycle)
            self.hdfs = HdfsFileSystem(self.namenode, self.topology)
            self.storage = Storage(self.hdfs)
            self.committer = Committer(self.storage, self.events, executor)

    def run_on(self, executor: Executor) -> None:
        """Change where tasks run. The data, the tables and the sessions stay."""
        self.executor = self.committer.executor = self.runtime.executor = executor

    @cached_property
    def runtime(self) -> Runtime:
        # It brings in Arrow and NumPy, which a session that runs no job never needs.
        from shufflelab_engine.runtime.loop import Runtime

        services = self.storage, self.committer, self.topology, self.executor, self.events
        return Runtime(*services, self.seed, self.yarn)

    @cached_property
    def webhdfs(self) -> WebHdfs:
        try:
            from shufflelab_engine.webhdfs.server import WebHdfs
        except ImportError:
            raise ShufflelabError(INSTALL_JAVA_EXTRA) from None
        server = WebHdfs(self.hdfs, self.topology, self.lifecycle)
        self.on_close.callback(server.close)
        return server
