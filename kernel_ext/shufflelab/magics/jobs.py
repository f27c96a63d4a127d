"""%%mapreduce, %%hiveql and %%pig."""

import ast
import re
import symtable
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from IPython.core.magic import Magics, cell_magic, line_cell_magic, magics_class, no_var_expand

from shufflelab.magics.options import Options, setting, variable
from shufflelab.notebook import Notebook
from shufflelab_engine.errors import ShufflelabError, did_you_mean

if TYPE_CHECKING:
    from shufflelab_engine.result import Result

ROLES = ("mapper", "combiner", "reducer", "partitioner", "group_by", "setup", "cleanup")
_NBGRADER_STUB = re.compile(r"# YOUR CODE HERE\s+raise NotImplementedError")

_MAPREDUCE, _HIVEQL, _PIG = Options("%%mapreduce"), Options("%%hiveql"), Options("%%pig")
_MAPREDUCE.add_argument("-i", "--input", action="append", required=True)
_MAPREDUCE.add_argument("-o", "--output")
_MAPREDUCE.add_argument("-r", "--reducers", type=int)
_MAPREDUCE.add_argument("-s", "--splits", type=int)
_MAPREDUCE.add_argument("--files", action="extend", type=lambda text: text.split(","), default=[])
_MAPREDUCE.add_argument("-D", "--conf", action="append", type=setting, default=[])
_MAPREDUCE.add_argument("--encoding", default="utf-8")
_MAPREDUCE.add_argument("--name", default="mapreduce")
_MAPREDUCE.add_argument("--java", action="store_true")
_PIG.add_argument("-p", "-param", "--param", action="append", type=setting, default=[])
for _options in (_MAPREDUCE, _HIVEQL, _PIG):
    _options.add_argument("--var", type=variable)


@magics_class
class JobMagics(Magics):
    def __init__(self, notebook: Notebook) -> None:
        super().__init__(notebook.shell)
        self._notebook, self._shell = notebook, notebook.shell

    @cell_magic
    def mapreduce(self, line: str, cell: str) -> Result:
        """Run the cell's Python functions as a MapReduce job.

            %%mapreduce -i books -o counts -r 3
            def mapper(offset, line):
                for word in line.split():
                    yield word, 1

            def reducer(word, counts):
                yield word, sum(counts)

            combiner = reducer

        The cell may also define partitioner(key, reducers), group_by(key), setup() and cleanup().
        A last parameter, context, gives input_file, conf and count(name).

        -i, --input     HDFS paths or globs, file:PATH, or the name of a list, DataFrame or result
        -o, --output    a directory for the part files; running the cell again replaces it
        -r, --reducers  how many (1 by default; 0 for a map-only job)
        -s, --splits    how many map tasks
        --files A,B     side files, which tasks open by their plain names
        -D NAME=VALUE   a job setting
        --encoding      of the input (utf-8 by default)
        --name          for the history
        --java          the cell is Java, whose main method is given each -i and then -o
        --var NAME      also keep the result in this variable
        """
        _refuse_stub(cell)
        options = vars(_MAPREDUCE.read(line))
        name, options["conf"] = options.pop("var"), dict(options["conf"])
        if options.pop("java"):
            return self._bind(name, self._java(cell, options))
        source = self._input(options.pop("input"))
        functions = self._define(cell)
        result = self._notebook.cluster.mapreduce(input=source, rerun=True, **functions, **options)
        return self._bind(name, result)

    @no_var_expand
    @line_cell_magic
    def hiveql(self, line: str, cell: str | None = None) -> Result:
        """Run HiveQL statements, separated by semicolons.

            %%hiveql --var top
            SELECT region, sum(amount) FROM sales WHERE amount > :least GROUP BY region;

        :name is the value of a notebook variable, bound as a parameter and never pasted in as text.
        USE and SET last from cell to cell. `%hiveql SHOW TABLES` runs one line.

        --var NAME      also keep the result in this variable; NAME.df is a DataFrame
        """
        _refuse_stub(cell)
        options = _HIVEQL.read("" if cell is None else line)
        script = line if cell is None else cell
        return self._bind(options.var, self._notebook.cluster.hive(script, self._shell.user_ns))

    @no_var_expand
    @line_cell_magic
    def pig(self, line: str, cell: str | None = None) -> Result:
        """Run Pig Latin. Aliases last from cell to cell, and the notebook's functions are UDFs.

            %%pig -p LEAST=40
            sales = LOAD 'sales.csv' USING PigStorage(',') AS (region:chararray, amount:int);
            big = FILTER sales BY amount > $LEAST;
            DUMP big;

        Running a cell again replaces what its STORE wrote. `%pig DESCRIBE big` runs one line.

        -p NAME=VALUE   a parameter; {x} in this first line is the notebook's variable x
        --var NAME      also keep the result in this variable; NAME.df is a DataFrame
        """
        _refuse_stub(cell)
        options = _PIG.read("" if cell is None else self._shell.var_expand(line))
        script = line.rstrip("; ") + ";" if cell is None else cell
        result = self._notebook.cluster.pig(
            script, dict(options.param), functions=self._shell.user_ns, rerun=True
        )
        return self._bind(options.var, result)

    def _java(self, cell: str, options: dict[str, Any]) -> Result:
        for option in ("splits", "encoding"):
            if options.pop(option) != _MAPREDUCE.get_default(option):
                raise ShufflelabError(
                    f"--{option} is for Python. In Java, the InputFormat decides."
                )
        options["conf"].setdefault("mapreduce.job.name", options.pop("name"))
        # The magic's own line is line 1.
        return self._notebook.cluster.java("\n" + cell, rerun=True, **options)

    def _input(self, names: list[str]) -> object:
        """A name is a notebook variable if it holds data, and otherwise a path."""
        from shufflelab_engine.result import Result

        name = ",".join(names)
        value = self._shell.user_ns.get(name.removeprefix("@"))
        if name.startswith("@"):
            if value is None:
                hint = did_you_mean(name[1:], self._shell.user_ns)
                raise ShufflelabError(f"The notebook has no variable {name[1:]}.{hint}")
            return value
        if isinstance(value, str) or not isinstance(value, Iterable | Result):
            return name
        if self._notebook.cluster.hdfs.exists(name):
            raise ShufflelabError(
                f"{name} is both a variable and a path in HDFS. Write -i @{name} for the "
                f"variable, or -i ./{name} for the path."
            )
        return value

    def _define(self, cell: str) -> Mapping[str, Any]:
        """Run the cell, and return the roles that it binds: not those left by an earlier cell."""
        __tracebackhide__ = True
        source = "\n" + cell  # The magic's own line is line 1.
        filename = self._shell.compile.cache(source, self._shell.execution_count)
        try:
            code = compile(source, filename, "exec")
        except SyntaxError as error:
            raise ShufflelabError(
                f"Line {error.lineno}: {error.msg}\n    {(error.text or '').strip()}"
            ) from None
        exec(code, self._shell.user_ns)
        symbols = symtable.symtable(source, filename, "exec").get_symbols()
        bound = [s.get_name() for s in symbols if s.is_assigned() or s.is_imported()]
        names = (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Name))
        used = {name.id for name in names if isinstance(name.ctx, ast.Load)}
        for name in bound:
            if name not in (*ROLES, *used) and callable(self._shell.user_ns.get(name)):
                missing = [role for role in ROLES if role not in bound]
                if hint := did_you_mean(name, missing, cutoff=0.75):
                    raise ShufflelabError(f"The cell defines {name}, which nothing calls.{hint}")
        return {role: self._shell.user_ns.get(role) for role in ROLES if role in bound}

    def _bind(self, name: str | None, result: Result) -> Result:
        if name:
            self._shell.user_ns[name] = result
        return result


def _refuse_stub(cell: str | None) -> None:
    if cell and _NBGRADER_STUB.search(cell):
        raise ShufflelabError("Replace YOUR CODE HERE, and the line after it, with your answer.")
