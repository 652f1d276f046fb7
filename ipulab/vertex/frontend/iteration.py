"""What a `for` or a generator can loop over: vectors, `range`, `enumerate`, `zip`, `reversed`."""

from __future__ import annotations

import ast
from typing import Any

from ipulab.machine.types import BOOL, INT
from ipulab.vertex import tree
from ipulab.vertex.frontend import elementwise, expressions, numbers
from ipulab.vertex.frontend.scope import Scope
from ipulab.vertex.tree import Const, Expr, Statement


def argument(scope: Scope, node: ast.expr) -> Any:
    """An expression in a place where a generator is welcome too."""
    if isinstance(node, ast.GeneratorExp | ast.ListComp):
        return _generator(scope, node)
    return expressions.evaluate(scope, node)


def range_(
    scope: Scope, first: Any, stop: Any = None, step: Any = None, /
) -> elementwise.Elementwise:
    bounds = [first, stop] if stop else [numbers.literal(scope, 0), first]
    bounds.append(step or numbers.literal(scope, 1))
    checked = [numbers.integer(scope, each, "each argument of range") for each in bounds]
    return elementwise.of_range(scope, *checked)


def enumerate_(scope: Scope, iterable: Any, start: Any = None) -> elementwise.Elementwise:
    items = elementwise.sequence(scope, iterable, "the argument of enumerate")
    setup = list(items.setup)
    first = start and scope.hold(numbers.integer(scope, start, "the start of enumerate"), setup)

    def item(k: Expr) -> Expr:
        number = numbers.convert(scope, k, INT)
        return _pack(
            [numbers.binary(scope, "+", number, first) if first else number, items.item(k)]
        )

    return elementwise.Elementwise(setup, items.length, item, items.sources)


def zip_(scope: Scope, first: Any, *others: Any, strict: Any = None) -> elementwise.Elementwise:
    parts = [elementwise.sequence(scope, each, "each argument of zip") for each in (first, *others)]
    setup = [statement for each in parts for statement in each.setup]
    length = parts[0].length
    for each in parts[1:]:
        if strict is not None:
            differ = numbers.compare("!=", parts[0].length, each.length)
            wrong = numbers.choose(
                scope, numbers.number(scope, strict, "strict"), differ, Const(BOOL, False)
            )
            message = ("zip was given lengths ", tree.Hole(), " and ", tree.Hole(), ".")
            setup += elementwise.check(scope, wrong, message, [parts[0].length, each.length])
        length = numbers.binary(scope, "min", length, each.length)
    sources = [view for each in parts for view in each.sources]
    length = scope.hold(length, setup)
    return elementwise.Elementwise(
        setup, length, lambda k: _pack([each.item(k) for each in parts]), sources
    )


def reversed_(scope: Scope, sequence: Any, /) -> elementwise.Elementwise:
    items = elementwise.sequence(scope, sequence, "the argument of reversed")
    setup = list(items.setup)
    last = scope.hold(numbers.binary(scope, "-", items.length, numbers.literal(scope, 1)), setup)
    # Marked as slices, so that `x[:] = reversed(x)` is seen to overlap itself.
    sources: list[Expr] = [tree.Block(view.type, [], view) for view in items.sources]
    return elementwise.Elementwise(
        setup, items.length, lambda k: items.item(numbers.binary(scope, "-", last, k)), sources
    )


def _pack(items: list[Expr]) -> Expr:
    return tree.Pack(tuple(each.type for each in items), items)


def _generator(scope: Scope, node: ast.GeneratorExp | ast.ListComp) -> elementwise.Elementwise:
    """`(element for target in items if tests)`, whose variables are its own."""
    if len(node.generators) > 1:
        raise scope.error("a generator can have only one `for`.", "Nest two calls, or write loops.")
    clause = node.generators[0]
    items = elementwise.sequence(
        scope, expressions.evaluate(scope, clause.iter), "what follows `in`"
    )
    names: dict[str, Expr] = {}

    def bind(target: ast.expr, value: Expr, body: list[Statement]) -> None:
        if isinstance(target, ast.Name):
            variable = scope.temporary(value.type)
            body.append(tree.Assign(scope.place, variable, value, free=True))
            names[target.id] = tree.Local(value.type, variable)
            return
        size = len(value.type) if isinstance(value.type, tuple) else None
        if not isinstance(target, ast.Tuple) or len(target.elts) != size:
            problem = f"{numbers.describe(value)} cannot be unpacked into `{scope.text(target)}`."
            raise scope.error(problem, "Give one name for each value.", target)
        for part, each in zip(target.elts, numbers.unpack(scope, value), strict=True):
            bind(part, each, body)

    def with_names(read: Any, syntax: ast.expr) -> Expr:
        known, assigned = scope.known, scope.assigned
        scope.known, scope.assigned = known | names, assigned | set(names)
        try:
            return expressions.runtime_value(scope, read(scope, syntax), syntax)
        finally:
            scope.known, scope.assigned = known, assigned

    def keep(k: Expr, body: list[Statement]) -> Expr:
        bind(clause.target, items.item(k), body)
        test: Expr = Const(BOOL, True)
        for each in clause.ifs:
            test = numbers.choose(
                scope, test, with_names(expressions.condition, each), Const(BOOL, False)
            )
        return test

    def item(k: Expr) -> Expr:
        return with_names(expressions.evaluate, node.elt)

    return elementwise.Elementwise(items.setup, items.length, item, keep=keep)
