"""Reads statements: assignments, branches and loops."""

from __future__ import annotations

import ast
import dataclasses
import warnings
from typing import Any

from ipulab.errors import IPULabWarning
from ipulab.machine.types import BOOL, UNSIGNED_INT, UNSIGNED_LONGLONG
from ipulab.vertex import tree
from ipulab.vertex.frontend import elementwise, expressions, functions, messages, numbers, views
from ipulab.vertex.frontend.scope import THE_VERTEX, NotYetTyped, Scope, Static
from ipulab.vertex.tree import Const, Expr, Statement

_OUTSIDE = "Move it outside the class."
_NO_GLOBALS = "A vertex cannot change a global. Keep the value in a state field or an InOut."
_REFUSED: dict[type, tuple[str, str]] = {
    ast.Try: ("`try`", "A tile has no exceptions: test with `if` first."),
    ast.With: ("`with`", "A tile has no files or contexts."),
    ast.Import: ("`import`", _OUTSIDE),
    ast.ImportFrom: ("`import`", _OUTSIDE),
    ast.FunctionDef: ("a nested function", "Make it a method, or move it outside the class."),
    ast.ClassDef: ("a nested class", _OUTSIDE),
    ast.Global: ("`global`", _NO_GLOBALS),
    ast.Nonlocal: ("`nonlocal`", _NO_GLOBALS),
    ast.Delete: ("`del`", "Variables last until the function returns."),
    ast.Match: ("`match`", "Use `if` and `elif`."),
}


@dataclasses.dataclass
class _Loop:
    broke: tree.Variable | None  # set by `break`, if the loop has an `else`
    has_break: bool = False


def block(scope: Scope, nodes: list[ast.stmt]) -> list[Statement]:
    body: list[Statement] = []
    outer = scope.node
    for node in nodes:
        if not scope.reachable:
            break
        scope.node = node
        if type(node) not in _READERS:
            what, remedy = _REFUSED.get(type(node), ("this kind of statement", ""))
            raise scope.error(f"a vertex cannot use {what}.", remedy)
        try:
            body += _READERS[type(node)](scope, node)
        except NotYetTyped as unknown:
            scope.pending = scope.pending or unknown.error
    scope.node = outer
    return body


def bind(scope: Scope, name: str, value: Any) -> Expr | None:
    """Note an assignment to a variable. Returns what to store, if there is anything."""
    once = scope.assignments[name] == 1
    if isinstance(value, Static) and once:
        scope.known[name] = value
        return None
    value = expressions.runtime_value(scope, value)
    if value.type is None:
        raise scope.error(
            "this gives no value to assign.", "A function with no `return` gives None."
        )
    type = numbers.join(scope.types.get(name, value.type), value.type)
    if type is NotImplemented:
        remedy = "A variable keeps one type throughout its function: use another name."
        if isinstance(value.type, tuple) or isinstance(scope.types[name], tuple):
            remedy = f"Is there a stray comma? {remedy}"
        raise scope.error(
            f"{name!r} is given {numbers.describe(value)} here, and "
            f"{numbers.describe_type(scope.types[name])} elsewhere.",
            remedy,
        )
    scope.changed |= scope.types.get(name, type) != type
    scope.types[name] = type
    scope.variable(name).type = type
    scope.assigned.add(name)
    scope.overwritten.discard(name)
    if type in (UNSIGNED_INT, UNSIGNED_LONGLONG):
        _warn_if_negative(scope, name, value)
    value = numbers.coerce(scope, value, type)
    if once and views.constants(value) is not None:
        scope.known[name] = value
    return value


def _warn_if_negative(scope: Scope, name: str, value: Expr) -> None:
    """For `best = -1`, or a count from -2, in a local that is unsigned because of another line."""
    first = value.left if isinstance(value, tree.Binary) and value.op == "+" else value
    site = scope.place.site
    negative = isinstance(first, Const) and first.value < 0 and tree.is_signed(value.type)
    if isinstance(first, Const) and negative and (name, site) not in scope.unit.warned:
        scope.unit.warned.add((name, site))
        warnings.warn_explicit(
            f"{scope.unit.name}: {name!r} is unsigned, because an unsigned number is assigned "
            f"to it elsewhere in this function, so {first.value} wraps round at {site}. "
            "Convert that other number with int(...), or use two names.",
            IPULabWarning,
            *site,
        )


def _assign_to(scope: Scope, target: ast.expr, value: Any, free: bool = False) -> list[Statement]:
    if isinstance(target, ast.Name):
        _refuse_shadowing(scope, target)
        stored = bind(scope, target.id, value)
        return [tree.Assign(scope.place, scope.variable(target.id), stored, free)] if stored else []
    if isinstance(target, ast.Tuple | ast.List):
        return _unpack(scope, target, value, free)
    view, at = _destination(scope, target)
    if at is not ...:
        return [views.store(scope, view, at, value)]
    if isinstance(target, ast.Attribute):
        views.check_writable(scope, view)
        raise scope.error(
            f"{views.label(view)} is {numbers.describe(view)}, which cannot be replaced.",
            f"Write to its elements, as in `{scope.text(target)}[:] = ...` or with an index.",
            target,
        )
    return elementwise.assign(scope, view, value)


def _refuse_shadowing(scope: Scope, target: ast.Name) -> None:
    """`total = ...`, where `self.total = ...` was meant, would silently write nothing."""
    field = target.id in scope.unit.fields and scope.unit.fields[target.id].field
    if not field or field.direction == "input" or scope.caller is not None:
        return
    routines = [getattr(each, "routine", None) for each in scope.unit.members.values()]
    syntax = (part for each in routines if each and each.node for part in ast.walk(each.node))
    if not any(isinstance(part, ast.Attribute) and part.attr == target.id for part in syntax):
        raise scope.error(
            f"this assigns a local {target.id!r}, and the field of that name is never used.",
            f"Write self.{target.id} for the field.",
            target,
        )


def _destination(scope: Scope, target: ast.expr) -> tuple[Expr, Any]:
    """The view that a target lies in, and its index: None for a scalar field, `...` for all."""
    outer, scope.node = scope.node, target
    try:
        if (
            isinstance(target, ast.Attribute)
            and expressions.evaluate(scope, target.value) is THE_VERTEX
        ):
            if target.attr in scope.unit.members.keys() - scope.unit.fields.keys():
                raise scope.error(
                    f"self.{target.attr} is not a field, so it cannot be assigned.",
                    f"Annotate it to make it state, as in `{target.attr}: int = 0`.",
                )
            if target.attr not in scope.unit.fields:
                raise expressions.no_such_field(scope, target.attr)
            origin = scope.unit.fields[target.attr]
            return views.whole_field(origin), (... if origin.field and origin.field.rank else None)
        if not isinstance(target, ast.Subscript):
            raise scope.error(
                "this cannot be assigned.", "Assign a variable, a field or an element."
            )
        view, last = views.subscripts(scope, target)
        if not views.is_view(view):
            remedy = expressions.NO_HEAP
            if numbers.is_number(view):
                remedy = "Assign it without brackets, or declare the field as a Vector."
            raise scope.error(f"{numbers.describe(view)} has no elements to assign.", remedy)
        if isinstance(last, ast.Slice) or len(view.type.shape) > 1:
            return views.select(scope, view, last), ...
        return view, views.index(scope, last, view)
    finally:
        scope.node = outer


def _unpack(scope: Scope, target: Any, value: Any, free: bool) -> list[Statement]:
    body: list[Statement] = []
    size = len(target.elts)

    def hold(each: Expr) -> Expr:
        held = scope.hold(each, body)
        if body and isinstance(body[-1], tree.Assign):
            body[-1].free = free
        return held

    items: list[Any] = []
    if isinstance(value, Static) and isinstance(value.value, tuple):
        items = [each if isinstance(each, Static) else hold(each) for each in value.value]
    elif isinstance(value, Expr) and isinstance(value.type, tuple):
        items = [hold(each) for each in numbers.unpack(scope, value)]
    elif views.is_view(value):
        view = hold(value)
        length = views.length(scope, view)
        parts = (tree.Hole(), f" elements cannot be unpacked into {size} names.")
        wrong = numbers.compare("!=", length, numbers.literal(scope, size))
        body += elementwise.check(scope, wrong, parts, [length])
        items = [hold(views.item(scope, view, numbers.literal(scope, i))) for i in range(size)]
    if any(isinstance(each, ast.Starred) for each in target.elts):
        raise scope.error("a vertex cannot use `*` to unpack.", "Name every item.", target)
    if len(items) != size:
        raise scope.error(
            f"{numbers.describe(value)} cannot be unpacked into {size} name{'s' * (size != 1)}.",
            "Is there a stray comma? For an index and an element, use enumerate.",
            target,
        )
    for part, each in zip(target.elts, items, strict=True):
        body += _assign_to(scope, part, each)
    return body


def _assign(scope: Scope, node: ast.Assign) -> list[Statement]:
    value = expressions.evaluate(scope, node.value)
    body: list[Statement] = []
    if len(node.targets) > 1:
        value = scope.hold(expressions.runtime_value(scope, value), body)
    return body + [each for target in node.targets for each in _assign_to(scope, target, value)]


def _annotated(scope: Scope, node: ast.AnnAssign) -> list[Statement]:
    """As in Python, the annotation of a local has no effect."""
    if node.value is None:
        return []
    return _assign_to(scope, node.target, expressions.evaluate(scope, node.value))


def _augmented(scope: Scope, node: ast.AugAssign) -> list[Statement]:
    body: list[Statement] = []
    view: Any
    if isinstance(node.target, ast.Name):
        view, at = expressions.evaluate(scope, node.target), ...
    else:
        view, at = _destination(scope, node.target)
    if isinstance(node.target, ast.Name) and not views.is_view(view):
        return _assign_to(scope, node.target, _updated(scope, node, view))
    view = scope.hold(view, body)
    if at is ...:
        return body + elementwise.assign(scope, view, _updated(scope, node, view))
    at = at and scope.hold(at, body)
    old = tree.Load(tree.widened(view.type.element), view, at, scope.place)
    return [*body, views.store(scope, view, at, _updated(scope, node, old))]


def _updated(scope: Scope, node: ast.AugAssign, old: Any) -> Any:
    operand = expressions.evaluate(scope, node.value)
    return expressions.operate(scope, expressions.OPERATORS[type(node.op)], old, operand)


def _expression(scope: Scope, node: ast.Expr) -> list[Statement]:
    if isinstance(node.value, ast.Constant):
        return []
    value = expressions.evaluate(scope, node.value)
    if not isinstance(node.value, ast.Call | ast.Tuple | ast.IfExp | ast.BoolOp) and not (
        isinstance(value, Expr) and isinstance(node.value, ast.Subscript | ast.Attribute)
    ):
        remedy = "To assign, write `=`." if isinstance(node.value, ast.Compare) else ""
        if numbers.describe(value) == "a function":
            remedy = "Call it, with parentheses."
        if remedy:
            raise scope.error("this line has no effect.", remedy)
    if isinstance(value, tree.Block) and value.type is None:
        return value.body
    return [tree.Evaluate(scope.place, value)] if isinstance(value, Expr) else []


def _test(scope: Scope, node: ast.expr) -> Expr:
    """A condition. If it must wait for a later pass, what it guards may supply the types."""
    try:
        return expressions.condition(scope, node)
    except NotYetTyped as unknown:
        scope.pending = scope.pending or unknown.error
        return tree.Local(BOOL, scope.temporary(BOOL))


def _if(scope: Scope, node: ast.If) -> list[Statement]:
    place, test = scope.place, _test(scope, node.test)
    if isinstance(test, Const):
        return block(scope, node.body if test.value else node.orelse)
    before, overwritten = scope.assigned, scope.overwritten
    arms, ends = [], []
    for nodes in (node.body, node.orelse):
        scope.assigned, scope.overwritten, scope.reachable = set(before), set(overwritten), True
        arms.append(block(scope, nodes))
        if scope.reachable:
            ends.append((scope.assigned, scope.overwritten))
    scope.reachable = bool(ends)
    if ends:
        scope.assigned, scope.overwritten = ends[0][0] & ends[-1][0], ends[0][1] | ends[-1][1]
    return [tree.If(place, test, arms[0], arms[1])]


def _loop(scope: Scope, node: ast.For | ast.While) -> list[Statement]:
    place, before = scope.place, set(scope.assigned)
    loop = _Loop(scope.temporary(BOOL) if node.orelse else None)
    body: list[Statement] = []
    endless = False
    if isinstance(node, ast.For):
        items = elementwise.sequence(
            scope, expressions.evaluate(scope, node.iter), "what a loop runs over"
        )

        if items.sources:
            _refuse_lost_write(scope, node, items.sources[0])

        def one_pass(k: Expr) -> list[Statement]:
            return _assign_to(scope, node.target, items.item(k), free=True) + block(
                scope, node.body
            )

    scope.loops.append(loop)
    try:
        if isinstance(node, ast.For):
            body += [*items.setup, elementwise.loop(scope, items.length, one_pass)]
        else:
            test = _test(scope, node.test)
            endless = isinstance(test, Const) and bool(test.value)
            leave: list[Statement] = (
                [] if endless else [tree.If(place, test, [], [tree.Break(place)])]
            )
            body.append(tree.Loop(place, leave + block(scope, node.body)))
    finally:
        scope.loops.pop()
    scope.assigned, scope.reachable = set(before), not endless or loop.has_break
    if loop.broke is not None:
        body.insert(0, tree.Assign(place, loop.broke, Const(BOOL, False)))
        body.append(tree.If(place, tree.Local(BOOL, loop.broke), [], block(scope, node.orelse)))
        scope.assigned, scope.reachable = before, scope.reachable or loop.has_break
    return body


def _refuse_lost_write(scope: Scope, node: ast.For, view: Expr) -> None:
    """`for v in x: v *= 2` would silently leave x as it was."""
    if not isinstance(node.target, ast.Name) or len(view.type.shape) > 1:
        return
    name, function = node.target.id, scope.routine.node or node
    uses = [each for each in ast.walk(function) if getattr(each, "id", None) == name]
    writes = [each for part in node.body for each in ast.walk(part) if each in uses]
    if writes and not any(isinstance(getattr(each, "ctx", None), ast.Load) for each in uses):
        raise scope.error(
            f"{name!r} is a copy of an element, so assigning to it changes nothing.",
            "Loop over the indices, with `for i in range(len(x)):`, and assign to x[i].",
            writes[0],
        )


def _jump(scope: Scope, node: ast.Break | ast.Continue) -> list[Statement]:
    scope.reachable = False
    if isinstance(node, ast.Continue):
        return [tree.Continue(scope.place)]
    loop = scope.loops[-1]
    loop.has_break = True
    note = [tree.Assign(scope.place, loop.broke, Const(BOOL, True))] if loop.broke else []
    return [*note, tree.Break(scope.place)]


_READERS: dict[type, Any] = {
    ast.Assign: _assign,
    ast.AnnAssign: _annotated,
    ast.AugAssign: _augmented,
    ast.Expr: _expression,
    ast.If: _if,
    ast.For: _loop,
    ast.While: _loop,
    ast.Break: _jump,
    ast.Continue: _jump,
    ast.Pass: lambda scope, node: [],
    ast.Return: lambda scope, node: functions.return_(scope, node),
    ast.Assert: lambda scope, node: messages.assert_(scope, node),
    ast.Raise: lambda scope, node: messages.raise_(scope, node),
}
