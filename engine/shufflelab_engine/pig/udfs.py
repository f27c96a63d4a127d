"""Python functions as UDFs: from a registered file, or from the notebook."""

import ast
import builtins
import inspect
import sys
from collections.abc import Callable, Sequence
from datetime import datetime
from decimal import Decimal
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from shufflelab_engine.pig import jython, schema
from shufflelab_engine.pig.errors import PigError
from shufflelab_engine.pig.functions.table import fallible
from shufflelab_engine.pig.parser import parse_schema
from shufflelab_engine.pig.python_values import in_python
from shufflelab_engine.pig.schema import BYTEARRAY, Field, PigType, TupleType
from shufflelab_engine.pig.values import Value, tuple_of
from shufflelab_engine.runtime.shipping import user_traceback

type Udf = Callable[..., Any]

_ANNOTATIONS: dict[object, PigType] = {
    bool: schema.BOOLEAN,
    int: schema.LONG,
    float: schema.DOUBLE,
    str: schema.CHARARRAY,
    datetime: schema.DATETIME,
    Decimal: schema.BIGDECIMAL,
    tuple: TupleType(),
    list: schema.BagType(),
    dict: schema.MapType(BYTEARRAY),
}


def _marker(attribute: str) -> Callable[[str], Callable[[Udf], Udf]]:
    def decorator(value: str) -> Callable[[Udf], Udf]:
        def mark(function: Udf) -> Udf:
            setattr(function, attribute, value)
            return function

        return mark

    return decorator


_DECORATORS = {n: _marker(n) for n in ("outputSchema", "outputSchemaFunction", "schemaFunction")}


def load_udfs(source: bytes, path: Path, is_jython: bool) -> dict[str, Udf]:
    def with_pig_util(name: str, *args: Any, **options: Any) -> Any:
        if name == "pig_util":
            return SimpleNamespace(**_DECORATORS)
        return builtins.__import__(name, *args, **options)

    # It may import the modules beside it, here and in the workers, which get this path.
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    namespace: dict[str, Any] = {"__name__": "pig_udfs", "__file__": str(path)}
    namespace |= {"__builtins__": vars(builtins) | {"__import__": with_pig_util}}
    namespace |= _DECORATORS
    try:
        module = ast.parse(source, str(path))
        namespace |= jython.NAMES if is_jython else {}
        given = dict(namespace)
        exec(compile(jython.as_python_3(module) if is_jython else module, path, "exec"), namespace)
    except (Exception, SystemExit) as error:
        hint = (
            "\nUDFs run in Python 3: print needs parentheses, and Java is out of reach."
            * isinstance(error, SyntaxError | ImportError)
        )
        raise PigError(1121, f"Python Error in {path}.\n{user_traceback(error)}{hint}") from None
    return {n: f for n, f in namespace.items() if inspect.isfunction(f) and f is not given.get(n)}


def call_udf(name: str, function: Udf, args: Sequence[Value]) -> Value:
    spread = len(args) == 1 and args[0].type == TupleType() and args[0].present
    if not spread:
        _check_arguments(name, function, len(args))
    result = _result(function, args)
    run = (lambda row: function(*row)) if spread else function
    return fallible(in_python(run, result.type, *args, sees_nulls=True)).named(result.name)


def _check_arguments(name: str, function: Udf, count: int) -> None:
    try:
        signature = inspect.signature(function)
    except ValueError, NameError:
        return
    try:
        signature.bind(*range(count))
    except TypeError:
        raise PigError(1121, f"{name}{signature} cannot take {count} argument(s).") from None


def _result(function: Udf, args: Sequence[Value]) -> Field:
    declared = getattr(function, "outputSchema", None)
    if chooser := getattr(function, "outputSchemaFunction", None):
        declared = _chosen_schema(function, chooser, args)
    if declared is None and inspect.isfunction(function):
        declared = inspect.get_annotations(function).get("return")
    if isinstance(declared, str):
        declared = schema.declared_fields(parse_schema(declared))
    if isinstance(declared, tuple) and declared:
        return declared[0] if len(declared) == 1 else Field(None, TupleType(declared))
    plain = (
        getattr(one, "__origin__", one) for one in (declared, *getattr(declared, "__args__", ()))
    )
    return Field(None, next((_ANNOTATIONS[one] for one in plain if one in _ANNOTATIONS), BYTEARRAY))


def _chosen_schema(function: Udf, name: str, args: Sequence[Value]) -> Any:
    """A schema function gets the arguments' fields, and returns them or a schema as text."""
    candidates = function.__globals__.values()
    chooser = next((f for f in candidates if getattr(f, "schemaFunction", None) == name), None)
    if chooser is None:
        raise PigError(1121, f'No function is marked @schemaFunction("{name}").')
    try:
        return chooser(tuple(Field(None, field.type) for field in tuple_of(args).schema))
    except Exception as error:
        raise PigError(1121, f"Python Error in {name}.\n{user_traceback(error)}") from None
