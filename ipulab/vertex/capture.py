"""Freezes a vertex class: the source of its methods and helpers, and the globals that they use.

The result is plain data. Later changes to the notebook do not reach it, and it can be pickled.
"""

from __future__ import annotations

import ast
import builtins
import collections
import dataclasses
import enum
import functools
import inspect
import linecache
import sys
import types
from collections.abc import Iterator
from typing import Any, Generic, TypeVar

import numpy as np

from ipulab.machine.types import Type

Files = dict[str, list[str]]
# Their functions are refused where they are called, not for some line deep inside them.
_HOST_LIBRARIES = {"numpy", "pandas", "scipy", "matplotlib", "torch", *sys.stdlib_module_names}


@dataclasses.dataclass(frozen=True)
class Unusable:
    """Stands for a value that has no meaning on a tile. `what` is like "a dict"."""

    what: str


@dataclasses.dataclass(frozen=True)
class Missing:
    """Stands for a name or attribute that does not exist. `known` are some that do."""

    name: str
    known: tuple[str, ...]


@dataclasses.dataclass(eq=False)
class Routine:
    """A Python function. `values` holds what its dotted names, such as "np.pi", referred to."""

    name: str
    filename: str
    node: ast.FunctionDef | None  # None if the source cannot be found
    lines: list[str]
    values: dict[str, Any] = dataclasses.field(default_factory=dict)
    assignments: dict[str, int] = dataclasses.field(default_factory=dict)  # for each variable
    signature: inspect.Signature = dataclasses.field(default_factory=inspect.Signature)


@dataclasses.dataclass(frozen=True)
class Method:
    """A function in a class's body."""

    routine: Routine
    takes_self: bool = True
    is_property: bool = False


@dataclasses.dataclass(frozen=True)
class Capture:
    """A class's methods, constants and defaults by name."""

    members: dict[str, Any]
    defaults: dict[str, Any]


def capture_class(cls: type, files: Files) -> Capture:
    """Freeze a vertex class. `files` holds source text that is already known."""
    freezer = _Freezer({name: lines for name, lines in files.items() if lines})
    members: dict[str, Any] = {}
    defaults: dict[str, Any] = {}
    for base in reversed(cls.__mro__):
        if base in (object, Generic) or base.__module__ == "ipulab.vertex.base":
            continue
        for name, value in vars(base).items():
            if name.startswith("__") or name == "_declaration":
                continue
            members[name] = freezer.member(value)
            defaults[name] = value.copy() if isinstance(value, list | np.ndarray) else value
    return Capture(members, defaults)


def capture_function(function: Any) -> Routine:
    """Freeze one function."""
    return _Freezer({}).routine(function)


def dotted_name(node: ast.AST) -> str | None:
    """The text of a name or a chain of attributes, such as "np.pi"; else None."""
    if isinstance(node, ast.Attribute):
        owner = dotted_name(node.value)
        return owner and f"{owner}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else None


class _Freezer:
    def __init__(self, files: Files) -> None:
        self.files = files
        self.routines: dict[types.FunctionType, Routine] = {}

    def member(self, value: Any) -> Any:
        if isinstance(value, staticmethod) and inspect.isfunction(value.__func__):
            return Method(self.routine(value.__func__), takes_self=False)
        if isinstance(value, property) and inspect.isfunction(value.fget):
            return Method(self.routine(value.fget), is_property=True)
        return Method(self.routine(value)) if inspect.isfunction(value) else self.value(value)

    def value(self, value: Any) -> Any:
        if value is None or isinstance(value, enum.Enum | Type | TypeVar | np.dtype | Missing):
            return value
        if isinstance(value, int | float | str | range | np.number | np.bool_):
            return value
        if isinstance(value, np.ndarray):
            return np.array(value)
        if isinstance(value, list | tuple):
            return tuple(map(self.value, value))
        if isinstance(value, types.ModuleType):
            return Unusable("a module")
        value = getattr(value, "py_func", value)  # a helper that is also compiled with @njit
        module = str(getattr(value, "__module__", None) or "")
        if inspect.isfunction(value) and module.split(".")[0] not in _HOST_LIBRARIES:
            return value if module == "ipulab.intrinsics" else self.routine(value)
        if isinstance(value, np.ufunc) or (isinstance(value, type) and _is_usable_class(value)):
            return value
        if callable(value) and module in ("math", "builtins", "numpy"):
            return value
        if callable(value):
            owner = (module or type(getattr(value, "__self__", value)).__module__).split(".")[0]
            if owner in _HOST_LIBRARIES:
                return Unusable(f"host code from {owner.lstrip('_')}")
            return Unusable("a class" if isinstance(value, type) else "not a plain function")
        kind = type(value).__name__
        return Unusable(f"{'an' if kind[0] in 'AEIOUaeiou' else 'a'} {kind}")

    def routine(self, function: types.FunctionType) -> Routine:
        if function in self.routines:
            return self.routines[function]
        code = function.__code__
        if code.co_filename not in self.files:
            linecache.checkcache(code.co_filename)
            self.files[code.co_filename] = linecache.getlines(
                code.co_filename, function.__globals__
            )
        lines = self.files[code.co_filename]
        routine = Routine(code.co_name, code.co_filename, _find(code, "".join(lines)), lines)
        self.routines[function] = routine
        if routine.node is not None:
            routine.signature = self._signature(function)
            routine.assignments = _assignments(routine.node)
            for path in _dotted_names(routine.node.body):
                if path.split(".")[0] not in routine.assignments:
                    self._look_up(function, path, routine.values)
        return routine

    def _signature(self, function: types.FunctionType) -> inspect.Signature:
        parameters = inspect.signature(function, follow_wrapped=False).parameters.values()
        return inspect.Signature(
            [
                each.replace(
                    annotation=each.empty,
                    default=each.empty if each.default is each.empty else self.value(each.default),
                )
                for each in parameters
            ]
        )

    def _look_up(self, function: types.FunctionType, path: str, values: dict[str, Any]) -> None:
        """Follow a dotted name until it ends, or reaches an array, whose attributes are ours."""
        reached, *attributes = path.split(".")
        value = _global(function, reached)
        for attribute in attributes:
            if isinstance(value, np.ndarray | Missing | TypeVar):
                break
            reached += f".{attribute}"
            try:
                value = getattr(value, attribute)
            except Exception:
                value = Missing(
                    reached, tuple(f"{reached[: -len(attribute)]}{n}" for n in dir(value))
                )
        if reached not in values:
            values[reached] = self.value(value)


def _is_usable_class(cls: type) -> bool:
    return cls.__module__ == "builtins" or issubclass(cls, np.generic | BaseException)


def _global(function: types.FunctionType, name: str) -> Any:
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
    scopes = (function.__globals__, vars(builtins))
    if name in cells:
        try:
            return cells[name].cell_contents
        except ValueError:  # the enclosing function has not assigned it yet
            return Missing(name, ())
    for scope in scopes:
        if name in scope:
            return scope[name]
    return Missing(name, tuple(each for scope in scopes for each in scope if each[:1] != "_"))


def _assignments(definition: ast.FunctionDef) -> collections.Counter[str]:
    """How many places assign each of a function's variables."""
    names: collections.Counter[str] = collections.Counter()
    pending: list[ast.AST] = [definition.args, *definition.body]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.arg):
            names[node.arg] += 1
        elif isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            names[node.id] += 1
        elif not isinstance(node, ast.comprehension):
            pending.extend(ast.iter_child_nodes(node))
    return names


def _dotted_names(nodes: list[Any]) -> Iterator[str]:
    pending = list(nodes)
    while pending:
        node = pending.pop()
        if path := dotted_name(node):
            yield path
        else:
            pending.extend(ast.iter_child_nodes(node))


@functools.lru_cache(maxsize=32)
def definitions_in(text: str) -> list[Any]:
    """Every function, lambda and class in a file's text."""
    try:
        module = ast.parse(text)
    except (SyntaxError, ValueError):
        return []
    kinds = ast.FunctionDef | ast.Lambda | ast.ClassDef
    return [node for node in ast.walk(module) if isinstance(node, kinds)]


def _find(code: types.CodeType, text: str) -> ast.FunctionDef | None:
    """The definition that a code object was compiled from. A lambda is rewritten as a `def`."""
    lambdas = []
    for node in definitions_in(text):
        if isinstance(node, ast.FunctionDef) and node.name == code.co_name:
            first = node.decorator_list[0] if node.decorator_list else node
            if first.lineno == code.co_firstlineno:
                return node
        elif isinstance(node, ast.Lambda) and node.lineno == code.co_firstlineno:
            lambdas.append(node)
    if len(lambdas) > 1:
        spans = {(line, start, end) for line, _, start, end in code.co_positions()}
        lambdas = [
            each
            for each in lambdas
            if any(
                (part.lineno, part.col_offset, part.end_col_offset) in spans
                for part in ast.walk(each.body)
                if isinstance(part, ast.expr)
            )
        ]
    if code.co_name != "<lambda>" or len(lambdas) != 1:
        return None
    definition: Any = ast.parse("def function(): pass").body[0]
    definition.args = lambdas[0].args
    definition.body = [ast.copy_location(ast.Return(lambdas[0].body), lambdas[0].body)]
    return ast.copy_location(definition, lambdas[0])
