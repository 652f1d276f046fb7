"""Reads whole functions, inferring the type of each variable.

A variable's type is the promotion of everything assigned to it. Types only ever rise, so reading
the function again until none changes soon ends.
"""

from __future__ import annotations

import ast
import inspect
from collections.abc import Mapping
from typing import Any

from ipulab.errors import Site, VertexRuntimeError
from ipulab.machine.types import BOOL, INT
from ipulab.vertex import tree
from ipulab.vertex.abi import Field
from ipulab.vertex.capture import Routine
from ipulab.vertex.frontend import elementwise, expressions, numbers, statements, views
from ipulab.vertex.frontend.scope import THE_VERTEX, NotYetTyped, Scope, Static, Unit
from ipulab.vertex.tree import Const, Expr, Statement

NO_SOURCE = (
    "Define it in a notebook cell or a .py file. Code from exec, `python -c`, the plain prompt, "
    "another cell magic or the inside of a pickled function has no source."
)
_RESULT = "return"  # the name under which the result's type is inferred
_MOST_CALLS = 2000


def translate(
    name: str,
    fields: tuple[Field, ...],
    multi: bool,
    compute: Routine,
    members: Mapping[str, Any],
    bindings: Mapping[str, Any],
) -> tree.Program:
    """The typed tree of a vertex type."""
    unit = Unit(name, fields, members, bindings)
    parameters = list(compute.signature.parameters)
    entry = Scope(unit, compute, None, {})
    if len(parameters) != 1 + multi or not _is_plain(compute):
        wanted = "compute(self, worker_id)" if multi else "compute(self)"
        remedy = "Data comes in through fields, not parameters."
        if len(parameters) == 2 and not multi:
            remedy = "Derive the class from MultiVertex to get a worker_id."
        elif len(parameters) < 1 + multi:
            remedy = f"Write `def {wanted}:`."
        kind = "MultiVertex" if multi else "Vertex"
        raise entry.error(f"a {kind} needs {wanted}, not compute({', '.join(parameters)}).", remedy)
    given = [THE_VERTEX, tree.Intrinsic(INT, "worker_id")]
    try:
        call = _read(unit, compute, None, dict(zip(parameters, given, strict=False)))
    except RecursionError:
        raise entry.error(
            "it is nested too deeply to compile.", "Split the longest expression."
        ) from None
    return tree.Program(
        name, fields, multi, list(unit.origins.values()), call.function, unit.listing
    )


def _is_plain(routine: Routine) -> bool:
    starred = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
    return all(each.kind not in starred for each in routine.signature.parameters.values())


def call(scope: Scope, routine: Routine, arguments: list[Any], keywords: dict[str, Any]) -> Expr:
    """A call of a method or a helper, which is read afresh for these arguments."""
    name = routine.name.removeprefix("_library_")
    if routine.node is None:
        raise scope.error(f"the source of {name} cannot be found.", NO_SOURCE)
    if not _is_plain(routine):
        raise scope.error(
            f"{name} takes *args or **kwargs, so a vertex cannot call it.",
            "A helper is a plain, undecorated function with named parameters.",
        )
    caller: Scope | None = scope
    while caller is not None:
        if caller.routine is routine:
            raise scope.error(
                f"{name} calls itself, and a worker's stack is too small for recursion.",
                "Write it as a loop.",
            )
        caller = caller.caller
    try:
        bound = routine.signature.bind(*arguments, **keywords).arguments
    except TypeError as error:
        remedy = f"It is defined as {name}({', '.join(routine.signature.parameters)})."
        if arguments[:1] == [THE_VERTEX] and "self" not in routine.signature.parameters:
            remedy += " A method needs `self` as its first parameter."
        raise scope.error(f"{name} cannot be called like this: {error}.", remedy) from None
    # Arguments are evaluated in the order in which they were written.
    values = {each: bound[each] for each in [*(n for n in bound if n not in keywords), *keywords]}
    for each, parameter in routine.signature.parameters.items():
        if each not in values:
            values[each] = expressions.host_value(scope, parameter.default, each)
        elif not isinstance(values[each], Static):
            expressions.runtime_value(scope, values[each])
    scope.unit.num_calls += 1
    if scope.unit.num_calls > _MOST_CALLS:
        raise scope.error(
            "its helpers expand into more code than a tile could hold.",
            "Every call is compiled in place: call helpers from loops, not from many lines.",
        )
    return _read(scope.unit, routine, scope, values)


def _read(unit: Unit, routine: Routine, caller: Scope | None, values: dict[str, Any]) -> tree.Call:
    definition = routine.node
    assert definition is not None
    key = (routine, *((*caller.path, caller.node) if caller else ()), *map(_kind, values.values()))
    types = unit.known_types.setdefault(key, {})
    num_calls = unit.num_calls
    while True:
        unit.num_calls, num_typed = num_calls, len(types)
        scope = Scope(unit, routine, caller, types)
        passed = {name: statements.bind(scope, name, value) for name, value in values.items()}
        body = statements.block(scope, definition.body)
        if scope.pending is not None and not scope.changed and len(types) == num_typed:
            raise scope.pending
        if scope.pending is None and not scope.changed:
            break

    if scope.reachable and types.get(_RESULT) is not None:
        problem = (f"{routine.name} ended without returning a value.",)
        body.append(
            tree.Fail(scope.place, problem, [], VertexRuntimeError, "Return on every path.")
        )
    if not scope.is_library:
        for line in range(definition.lineno, (definition.end_lineno or 0) + 1):
            unit.listing[Site(routine.filename, line)] = routine.lines[line - 1].rstrip()
    arguments = {name: value for name, value in passed.items() if value is not None}
    function = tree.Function(
        "<library>" if scope.is_library else routine.name,
        scope.place,
        [scope.variable(name) for name in arguments],
        body,
        types.get(_RESULT),
        next((name for name, value in values.items() if value is THE_VERTEX), None),
        {name: value for name, value in routine.values.items() if name.isidentifier()},
    )
    return tree.Call(function.result, list(arguments.values()), function)


def _kind(value: Any) -> Any:
    """All about an argument that the types inside the function can depend on."""
    if isinstance(value, Static):
        return repr(value.value) if isinstance(value.value, tuple) else value
    return value.type, repr(views.constants(value))


def return_(scope: Scope, node: ast.Return) -> list[Statement]:
    place = scope.place
    try:
        value: Any = expressions.evaluate(scope, node.value) if node.value else Static(None)
    except NotYetTyped:
        scope.reachable = False
        raise
    scope.reachable = False
    body: list[Statement] = []
    if isinstance(value, Expr) and value.type is None:
        body.append(tree.Evaluate(place, value))
        value = Static(None)
    is_none = isinstance(value, Static) and value.value is None
    if scope.caller is None:
        return [*body, *([] if is_none else _verdict(scope, value)), tree.Return(place, None)]

    type = None if is_none else expressions.runtime_value(scope, value).type
    joined = numbers.join(scope.types.get(_RESULT, type), type)
    if joined is NotImplemented:
        raise scope.error(
            f"{scope.routine.name} returns {numbers.describe(value)} here, and "
            f"{numbers.describe_type(scope.types[_RESULT])} elsewhere.",
            "Return the same kind of value on every path.",
        )
    scope.changed |= scope.types.get(_RESULT, joined) != joined
    scope.types[_RESULT] = joined
    return [*body, tree.Return(place, None if is_none else numbers.coerce(scope, value, joined))]


def _verdict(scope: Scope, value: Any) -> list[Statement]:
    """What `compute` returns says only whether it succeeded."""
    if not (isinstance(value, Expr) and value.type == BOOL):
        raise scope.error(
            f"compute returns {numbers.describe(value)}, but it can only return True or False.",
            "A vertex gives its results by writing them to Output fields.",
        )
    failed = (
        Const(BOOL, not value.value)
        if isinstance(value, Const)
        else numbers.unary(scope, "not", value)
    )
    remedy = "False means that the vertex failed. Return True, or nothing, when it succeeds."
    return elementwise.check(scope, failed, ("compute returned False.",), [], remedy)
