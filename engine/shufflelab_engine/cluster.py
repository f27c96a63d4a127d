"""The public face of the engine."""

import getpass
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from subprocess import CompletedProcess
from typing import TYPE_CHECKING, Any, Self

from shufflelab_engine.commands.installation import Installation
from shufflelab_engine.commands.table import run_captured
from shufflelab_engine.control.jobs import JobControls
from shufflelab_engine.control.nodes import NodeControls
from shufflelab_engine.control.storage import StorageControls
from shufflelab_engine.errors import ShufflelabError, briefly_interrupted
from shufflelab_engine.events import Note
from shufflelab_engine.hdfs.topology import MAX_NODES
from shufflelab_engine.parts import Parts, Shape
from shufflelab_engine.runtime.pool import Executor, WorkerPool

if TYPE_CHECKING:
    from shufflelab_engine.hive.session import HiveSession
    from shufflelab_engine.java.spark import Spark
    from shufflelab_engine.pig.session import PigSession
    from shufflelab_engine.result import Result
    from shufflelab_engine.runtime.answer import Answer
    from shufflelab_engine.runtime.remote.executor import DaskExecutor
    from shufflelab_engine.webhdfs.server import WebHdfs

type Function = Callable[..., Any] | None


class Inputs(list[object]):
    """Several inputs of one job, like Hadoop's MultipleInputs. `context.input` tells them apart."""

    def __init__(self, *sources: object) -> None:
        super().__init__(sources)


class Cluster(NodeControls, StorageControls, JobControls):
    """A Hadoop cluster in this process, with worker processes for its tasks.

    `home=None` is the user's lasting cluster. A home keeps the nodes and racks it was made with.
    `workers` is a number of processes, or a pool that several clusters share.
    `dask` is a Dask client, or a scheduler's address, whose workers run the tasks instead.
    """

    def __init__(
        self,
        home: str | os.PathLike[str] | None = None,
        nodes: int = 6,
        racks: int = 2,
        block_size: int = 128 * 2**20,
        replication: int = 3,
        workers: int | Executor | None = None,
        dask: Any = None,
        user: str | None = None,
        seed: int = 0,
    ) -> None:
        shape = Shape(nodes, racks, block_size, replication)
        for name, value in vars(shape).items():
            if not isinstance(value, int) or value < 1:
                raise ShufflelabError(f"{name} must be a whole number above 0, not {value!r}.")
        if nodes > MAX_NODES:
            raise ShufflelabError(f"A cluster can have up to {MAX_NODES:,} nodes, not {nodes:,}.")
        user = user or os.environ.get("HADOOP_USER_NAME") or getpass.getuser()
        with ExitStack() as owned:
            executor = _executor(workers, dask)
            if executor is not workers:
                owned.callback(executor.close)
            self.parts = Parts(Path(home or default_home()), shape, user, seed, executor)
            self._owned = owned.pop_all()
        self.hdfs, self.events = self.parts.hdfs, self.parts.events

    def mapreduce(
        self,
        mapper: Function = None,
        reducer: Function = None,
        combiner: Function = None,
        partitioner: Function = None,
        input: object = None,
        output: str | None = None,
        reducers: int | None = None,
        *,
        setup: Function = None,
        cleanup: Function = None,
        group_by: Function = None,
        splits: int | list[list[Any]] | None = None,
        files: Sequence[str | os.PathLike[str]] = (),
        conf: Mapping[str, object] | None = None,
        encoding: str = "utf-8",
        name: str = "mapreduce",
        rerun: bool = False,
    ) -> Result:
        """Run Python functions as one job.

        `input` is paths or globs (separated by commas; `file:` for local ones), a list, a dict,
        a DataFrame, an earlier Result, or `Inputs` of several of those. `rerun` lets the job
        replace an output that a cell wrote.
        """
        self._start_a_worker()
        from shufflelab_engine.mapreduce.python_job import PythonJob, run_python_job
        from shufflelab_engine.result import Result

        roles = {"mapper": mapper, "reducer": reducer, "combiner": combiner}
        roles |= {"partitioner": partitioner, "group_by": group_by}
        roles |= {"setup": setup, "cleanup": cleanup}
        if isinstance(splits, list):
            input, splits = splits, None
        sources = input if isinstance(input, Inputs) else [input]
        job = PythonJob(
            {role: function for role, function in roles.items() if function is not None},
            [one.answer if isinstance(one, Result) else one for one in sources],
            *(output and os.fspath(output), reducers, splits),
            files=[files] if isinstance(files, str) else files,
            conf=conf or {},
            encoding=encoding,
            name=name,
        )
        arguments = {"input": input.call if isinstance(input, Result) else input, **roles}
        arguments |= {"reducers": reducers, "files": files, "conf": job.conf, "encoding": encoding}
        return self._result(
            lambda: run_python_job(self.parts.runtime, job, rerun), "mapreduce", arguments
        )

    def hive(self, script: str, params: Mapping[str, object] | None = None) -> Result:
        """Run HiveQL. USE and SET last between calls; `:name` takes its value from `params`."""
        arguments = {"script": script, "params": params}
        return self._result(lambda: self.hive_session.run(script, params or {}), "hive", arguments)

    def create_table(
        self,
        name: str,
        source: object,
        stored_as: str = "parquet",
        partitioned_by: Sequence[str] = (),
        replace: bool = False,
        **reading: Any,
    ) -> Result:
        """Make a Hive table from a DataFrame, or from a local CSV, JSON, Parquet or ORC file.

        `types={"zip": "string"}` and `columns=[...]` override what is found. A CSV file also takes
        `encoding`, `delimiter`, `decimal`, `date_format`, `header` and `skip_lines`.
        """
        given = name, source, stored_as, partitioned_by, replace
        return self._result(
            lambda: self.hive_session.create_table(*given, reading), "create_table", {"name": name}
        )

    def register_function(
        self, name: str, function: Callable[..., Any], returns: str | None = None
    ) -> None:
        """Make a Python function callable in HiveQL. It gets None for NULL.

        `returns` is a Hive type: by default that of the function's annotation, or else string.
        """
        self.hive_session.register_function(name, function, returns)

    def pig(
        self,
        script: str,
        params: Mapping[str, object] | None = None,
        *,
        functions: Mapping[str, object] | None = None,
        rerun: bool = False,
    ) -> Result:
        """Run Pig Latin. Aliases last between calls, as in Grunt; `functions` serve as UDFs."""
        session = self.pig_session
        arguments = {"script": script, "params": params, "functions": functions}
        return self._result(
            lambda: session.run(script, params or {}, functions or {}, rerun), "pig", arguments
        )

    def java(
        self,
        source: str,
        input: str | Sequence[str],
        output: str | None = None,
        reducers: int | None = None,
        *,
        files: Sequence[str | os.PathLike[str]] = (),
        conf: Mapping[str, object] | None = None,
        rerun: bool = False,
    ) -> Result:
        """Compile Java, and run its main class in Hadoop with each input and then the output."""
        from shufflelab_engine.java.cell import JavaJob, run_java_job

        settings = {name: str(value) for name, value in (conf or {}).items()}
        job = JavaJob(source, _listed(input), output, reducers, _listed(files), settings)
        return self._result(lambda: run_java_job(self.parts, job, rerun), "java", vars(job))

    def spark(self, conf: Mapping[str, object] | None = None) -> Any:
        """A real, local SparkSession on this cluster's HDFS. It stops when the cluster closes."""
        return self._spark.session(conf or {})

    def webhdfs(self) -> WebHdfs:
        """Serve HDFS on loopback until `close`, to clients that have the server's `token`."""
        return self.parts.webhdfs

    def shell(self, line: str) -> CompletedProcess[str]:
        """Run a shell line with hdfs, hadoop, mapred, yarn, hive and pig on its PATH."""
        return self._installation.shell(line)

    def command(self, arguments: Sequence[str]) -> CompletedProcess[str]:
        """Run one of those commands in this process, with no shell."""
        return run_captured(self.parts, arguments)

    def command_environment(self) -> dict[str, str]:
        """The variables that let any process of this user run the commands, until `close`."""
        return self._installation.environment()

    @cached_property
    def hive_session(self) -> HiveSession:
        self._start_a_worker()
        from shufflelab_engine.hive.session import HiveSession

        return HiveSession(self.parts.runtime, self.command)

    @cached_property
    def pig_session(self) -> PigSession:
        self._start_a_worker()
        from shufflelab_engine.pig.session import PigSession

        return PigSession(self.parts.runtime, self.command)

    @cached_property
    def _installation(self) -> Installation:
        return Installation(self.parts)

    @cached_property
    def _spark(self) -> Spark:
        from shufflelab_engine.java.spark import Spark

        return Spark(self.parts)

    def close(self) -> None:
        if installation := vars(self).pop("_installation", None):
            installation.close()
        self.parts.on_close.close()
        self._owned.close()
        self.parts.home.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Cluster of {len(self.parts.topology.nodes())} nodes>"

    def _start_a_worker(self) -> None:
        """It loads its libraries while this process loads a front end."""
        if isinstance(pool := self.parts.executor, WorkerPool):
            pool.warm_up(most=1)

    def _result(
        self, run: Callable[[], Answer], method: str, arguments: Mapping[str, object]
    ) -> Result:
        from shufflelab_engine.insight.job import Job
        from shufflelab_engine.result import Call, Result

        events: list[object] = []
        with self.events.listening(events.append), briefly_interrupted():
            answer = run()
        notes = [event for event in events if isinstance(event, Note)]
        return Result(answer, [Job.of(one) for one in answer.runs], notes, Call(method, arguments))


def _listed(paths: str | Sequence[str | os.PathLike[str]]) -> list[str]:
    return [os.fspath(path) for path in ([paths] if isinstance(paths, str) else paths)]


def _executor(workers: int | Executor | None, dask: object) -> Executor:
    if dask is not None:
        if workers is not None:
            raise ShufflelabError("Give workers= or dask=, not both: Dask has its own workers.")
        return connect_to_dask(dask)
    if workers is None or (isinstance(workers, int) and workers > 0):
        return WorkerPool(workers)
    if isinstance(workers, int) or not hasattr(workers, "submit"):
        raise ShufflelabError(f"workers must be a whole number above 0, not {workers!r}.")
    return workers


def connect_to_dask(dask: object) -> DaskExecutor:
    try:
        from shufflelab_engine.runtime.remote.executor import DaskExecutor
    except ImportError as error:
        raise ShufflelabError(f"{error}. Install Dask: pip install 'shufflelab[dask]'") from None
    return DaskExecutor(dask)


def default_home() -> Path:
    if chosen := os.environ.get("SHUFFLELAB_HOME"):
        return Path(chosen)
    import platformdirs

    return platformdirs.user_data_path("shufflelab")
