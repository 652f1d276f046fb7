"""Whole-vector expressions, such as `x + 2 * y`, and everything else that can be looped over.

None is ever built in memory. Each is a recipe for its k-th item, and becomes a loop where it is
stored, reduced or iterated, so it is checked and counted like any loop that the user writes.
"""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ipulab.errors import VertexRuntimeError
from ipulab.machine.types import BOOL, FLOAT, INT, UNSIGNED_LONGLONG
from ipulab.vertex import tree
from ipulab.vertex.frontend import numbers, views
from ipulab.vertex.frontend.scope import Scope, Static
from ipulab.vertex.tree import Const, Expr, Statement


@dataclasses.dataclass
class Elementwise:
    """After `setup` has run, there are `length` items, and `item(k)` evaluates one.

    `sources` are the views that the items read. A generator's items count only if `keep(k)`,
    which is evaluated first.
    """

    setup: list[Statement]
    length: Expr
    item: Callable[[Expr], Expr]
    sources: list[Expr] = dataclasses.field(default_factory=list)
    keep: Callable[[Expr, list[Statement]], Expr] | None = None


def check(
    scope: Scope, wrong: Expr, parts: Any, values: list[Expr], remedy: str = ""
) -> list[Statement]:
    """Statements that fail the run if `wrong` is true."""
    if isinstance(wrong, Const) and not wrong.value:
        return []
    failure = tree.Fail(scope.place, parts, values, VertexRuntimeError, remedy)
    return [tree.If(scope.place, wrong, [failure], [], free=True)]


def effect(body: list[Statement]) -> Expr:
    """Statements as an expression with no value."""
    return tree.Block(None, body, tree.Pack((), []))


def sequence(scope: Scope, value: Any, use: str) -> Elementwise:
    """The items of a vector, the rows of a list or the items of a tuple."""
    if isinstance(value, Elementwise):
        return value
    if isinstance(value, Static) and isinstance(value.value, range):
        bounds = (value.value.start, value.value.stop, value.value.step)
        return of_range(scope, *(numbers.literal(scope, each) for each in bounds))
    if isinstance(value, Expr) and isinstance(value.type, tuple) and value.type:
        return _of_tuple(scope, value)
    if not views.is_view(value):
        remedy = "Use a vector, a tuple of numbers, or range(n) to count up to n."
        raise scope.error(f"{use} must have items, but it is {numbers.describe(value)}.", remedy)
    setup: list[Statement] = []
    view = scope.hold(value, setup)
    item = functools.partial(views.item, scope, view)
    return Elementwise(setup, views.length(scope, view), item, [value])


def of_range(scope: Scope, start: Expr, stop: Expr, step: Expr) -> Elementwise:
    setup: list[Statement] = []
    type = numbers.promote(*(each.type for each in numbers.adopt(start, stop)))
    if isinstance(start, Const) and start.value < 0 and not tree.is_signed(type):
        type = INT if type.size == 4 else tree.NUMBER_TYPES[3]
    start, stop, step = (scope.hold(each, setup) for each in (start, stop, step))

    def item(k: Expr) -> Expr:
        value = numbers.convert(scope, k, type)
        if views.constants(step) != 1:
            value = numbers.binary(scope, "*", value, numbers.convert(scope, step, type))
        if views.constants(start) != 0:
            value = numbers.binary(scope, "+", numbers.convert(scope, start, type), value)
        return value

    trips = tree.Trips(UNSIGNED_LONGLONG, start, stop, step, scope.place)
    return Elementwise(setup, scope.hold(trips, setup), item)


def _of_tuple(scope: Scope, pack: Expr) -> Elementwise:
    type = functools.reduce(
        lambda a, b: a if a is NotImplemented else numbers.join(a, b), pack.type
    )
    if type is NotImplemented:
        raise scope.error(
            "the items of this tuple are of different kinds.", "Pick them one by one, by constants."
        )
    setup: list[Statement] = []
    size = Const(INT, len(pack.type))
    items = pack.items if isinstance(pack, tree.Pack) else []
    if items and all(isinstance(each, Const) for each in items):
        values = np.array(
            [views.constants(numbers.convert(scope, x, type)) for x in items], type.dtype
        )
        key = ("tuple", type, values.tobytes())
        origin = scope.unit.origin(key, "table", "a tuple", type, shape=values.shape, values=values)
        table = tree.Whole(tree.ViewType(type, values.shape, frozenset([origin])), origin)
        return Elementwise(setup, size, functools.partial(views.item, scope, table))
    held = scope.hold(numbers.coerce(scope, pack, (type,) * len(pack.type)), setup)

    def item(k: Expr, low: int = 0, high: int = len(pack.type)) -> Expr:
        if high - low == 1:
            return tree.Item(type, held, low)
        middle = (low + high) // 2
        is_low = numbers.compare("<", k, Const(INT, middle))
        return numbers.choose(scope, is_low, item(k, low, middle), item(k, middle, high))

    return Elementwise(setup, size, item)


def _require_equal_lengths(scope: Scope, a: Elementwise, b: Elementwise) -> list[Statement]:
    def side(each: Elementwise) -> str:
        return views.label(each.sources[0]) if each.sources else "the other side"

    parts = (f"the lengths differ: {side(a)} gives ", tree.Hole(), f" elements, and {side(b)} ")
    remedy = "Connect tensors of equal sizes, or slice the longer vector."
    differ = numbers.compare("!=", a.length, b.length)
    return check(scope, differ, (*parts, tree.Hole(), "."), [a.length, b.length], remedy)


def _is_vector(scope: Scope, value: Any) -> bool:
    if views.is_view(value) and len(value.type.shape) > 1:
        raise scope.error(
            f"{views.label(value)} has rows, so it cannot be used as one vector.",
            "Loop over the rows: `for row in x:`, or `x[i]` for one of them.",
        )
    return views.is_view(value) or isinstance(value, Elementwise)


def lift(scope: Scope, function: Callable[..., Expr], operands: list[Any], use: str) -> Any:
    """Apply a function of numbers to numbers, or item by item if any operand is a vector."""
    if not any(_is_vector(scope, each) for each in operands):
        return function(*(numbers.number(scope, each, use) for each in operands))
    setup: list[Statement] = []
    parts: list[Any] = []
    for each in operands:
        if _is_vector(scope, each):
            parts.append(sequence(scope, each, use))
            setup += parts[-1].setup
        else:
            parts.append(scope.hold(numbers.number(scope, each, use), setup))
    first, *others = vectors = [each for each in parts if isinstance(each, Elementwise)]
    for other in others:
        setup += _require_equal_lengths(scope, first, other)

    def item(k: Expr) -> Expr:
        values = (each.item(k) if isinstance(each, Elementwise) else each for each in parts)
        return function(*(numbers.number(scope, each, use) for each in values))

    return Elementwise(setup, first.length, item, [s for each in vectors for s in each.sources])


def loop(scope: Scope, length: Expr, body: Callable[[Expr], list[Statement]]) -> Statement:
    """A loop of `length` passes. `body` is given the pass's number."""
    place, index = scope.place, scope.temporary(UNSIGNED_LONGLONG)
    k: Expr = tree.Local(UNSIGNED_LONGLONG, index)
    if length.type != INT:
        return tree.For(place, index, numbers.count(scope, length), body(k))
    narrow = scope.temporary(INT)
    first = tree.Assign(place, narrow, numbers.convert(scope, k, INT), free=True)
    return tree.For(
        place, index, numbers.count(scope, length), [first, *body(tree.Local(INT, narrow))]
    )


def assign(scope: Scope, view: Expr, value: Any) -> list[Statement]:
    """`view[:] = value`. As in NumPy, the right side is read before any of it is overwritten."""
    views.check_writable(scope, view)
    _is_vector(scope, view)
    target = sequence(scope, view, "")
    body = target.setup
    held = tree.Local(view.type, body[0].variable) if body else view  # type: ignore[attr-defined]
    if numbers.is_number(value):
        one = scope.hold(value, body)
        return [*body, loop(scope, target.length, lambda k: [views.store(scope, held, k, one)])]
    _is_vector(scope, value)
    source = sequence(scope, value, "what is stored in a vector")
    body = [*source.setup, *body, *_require_equal_lengths(scope, target, source)]
    if any(
        view.type.origins & each.type.origins and not _same(view, each) for each in source.sources
    ):
        source = _copied(scope, source, view, body)

    def store(k: Expr) -> list[Statement]:
        return [views.store(scope, held, k, source.item(k))]

    return [*body, loop(scope, target.length, store)]


def _same(a: Any, b: Any) -> bool:
    """Whether two expressions are sure to have the same value."""
    if not (isinstance(a, tree.Node) and type(a) is type(b)):
        return bool(a == b)
    if isinstance(a, tree.Call | tree.Intrinsic | tree.Block | tree.Allocate):
        return False
    return all(_same(x, getattr(b, name)) for name, x in vars(a).items() if name != "place")


def _copied(scope: Scope, source: Elementwise, view: Expr, body: list[Statement]) -> Elementwise:
    """The items, first written to scratch memory of the view's element type."""
    element = view.type.element
    origin = scope.unit.origin((scope.path, scope.node, element), "scratch", "a copy", element)
    type = tree.ViewType(element, (None,), frozenset([origin]))
    scratch = scope.hold(tree.Allocate(type, origin, scope.place, length=source.length), body)
    body.append(
        loop(scope, source.length, lambda k: [views.store(scope, scratch, k, source.item(k))])
    )
    return Elementwise([], source.length, functools.partial(views.item, scope, scratch))


def extreme(scope: Scope, name: str, left: Expr, right: Expr) -> Expr:
    """Python's "min" or "max", or NumPy's "minimum" or "maximum", which never lose a NaN."""
    if left.type == right.type == BOOL:
        return numbers.binary(scope, "&" if name.startswith("min") else "|", left, right)
    if name in ("min", "max") or right.type != FLOAT:
        return numbers.binary(scope, name[:3], left, right)
    body: list[Statement] = []
    left, right = scope.hold(left, body), scope.hold(right, body)
    plain = numbers.binary(scope, name[:3], left, right)
    return tree.Block(
        FLOAT, body, numbers.choose(scope, numbers.unary(scope, "isnan", right), right, plain)
    )


def reduce(scope: Scope, name: str, items: Elementwise, start: Expr | None = None) -> Expr:
    """Fold items from left to right with "sum", "prod", "any", "all" or an `extreme`."""
    place, body = scope.place, list(items.setup)
    total, seen = scope.temporary(None), scope.temporary(BOOL)
    is_extreme = name.startswith("m")
    initial = start or numbers.literal(scope, int(name in ("prod", "all")))

    def step(k: Expr) -> list[Statement]:
        before: list[Statement] = []
        keep = items.keep(k, before) if items.keep else Const(BOOL, True)
        value = numbers.number(scope, items.item(k), f"each item of {name}")
        total.type = value.type
        if name in ("any", "all"):
            total.type, value = BOOL, numbers.convert(scope, value, BOOL)
        elif not is_extreme:
            total.type = numbers.promote(INT, *(x.type for x in numbers.adopt(initial, value)))
        so_far = tree.Local(total.type, total)
        update: list[Statement] = []
        if name in ("any", "all"):
            decided = so_far if name == "any" else numbers.unary(scope, "not", so_far)
            update += [
                tree.Assign(place, total, value),
                tree.If(place, decided, [tree.Break(place)], []),
            ]
        elif is_extreme:
            value = scope.hold(value, update)
            best = numbers.choose(
                scope, tree.Local(BOOL, seen), extreme(scope, name, so_far, value), value
            )
            update += [tree.Assign(place, total, best), tree.Assign(place, seen, Const(BOOL, True))]
        else:
            op = "+" if name == "sum" else "*"
            update.append(tree.Assign(place, total, numbers.binary(scope, op, so_far, value)))
        if isinstance(keep, Const) and keep.value:
            return before + update
        return [*before, tree.If(place, keep, update, [])]

    passes = loop(scope, items.length, step)
    body.append(tree.Assign(place, total, numbers.convert(scope, initial, total.type)))
    if is_extreme:
        body += [tree.Assign(place, seen, Const(BOOL, False)), passes]
        empty = numbers.unary(scope, "not", tree.Local(BOOL, seen))
        body += check(
            scope, empty, (f"{name[:3]} of an empty vector.",), [], "Test its length first."
        )
    else:
        body.append(passes)
    return tree.Block(total.type, body, tree.Local(total.type, total))
