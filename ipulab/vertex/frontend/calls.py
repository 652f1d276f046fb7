"""Calls: of helpers, casts, intrinsics, `math`, and the builtins and NumPy that a tile can do."""

from __future__ import annotations

import ast
import functools
import inspect
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ipulab import intrinsics
from ipulab.machine.types import BOOL, FLOAT, INT, UNSIGNED_INT, UNSIGNED_LONGLONG, Type
from ipulab.vertex import tree
from ipulab.vertex.arithmetic import NUMPY_NAMES
from ipulab.vertex.capture import Method, Routine, capture_function, dotted_name
from ipulab.vertex.frontend import (
    elementwise,
    expressions,
    functions,
    iteration,
    library,
    messages,
    numbers,
    views,
)
from ipulab.vertex.frontend.scope import THE_VERTEX, Scope, Static
from ipulab.vertex.tree import Expr

INTRINSICS = {
    "tile_id": INT,
    "num_workers": INT,
    "cycle_count": UNSIGNED_INT,
    "urand32": UNSIGNED_INT,
    "urand64": UNSIGNED_LONGLONG,
    "urand_f32": FLOAT,
    "grand_f32": FLOAT,
}
METHODS = ("sum", "min", "max", "dot", "mean", "any", "all", "argmin", "argmax", "fill", "sort")
_OF_ONE = (
    *("sqrt", "cbrt", "exp", "exp2", "expm1", "log2", "log10", "log1p", "fabs", "erf", "erfc"),
    *("sin", "cos", "tan", "asin", "acos", "atan"),
    *("sinh", "cosh", "tanh", "asinh", "acosh", "atanh"),
)
_OF_TWO = ("pow", "atan2", "hypot", "fmod", "copysign", "remainder")
_TAKE_GENERATORS = (sum, min, max, any, all, math.prod)


def call(scope: Scope, node: ast.Call) -> Any:
    callee, arguments = _callee(scope, node.func)
    if callee is print:
        return messages.print_(scope, node)
    read = iteration.argument if callee in _TAKE_GENERATORS else expressions.evaluate
    arguments += [read(scope, each) for each in node.args]
    if any(each.arg is None for each in node.keywords):
        raise scope.error("a vertex cannot use `**` to unpack.", "Write the arguments out.")
    keywords = {str(each.arg): expressions.evaluate(scope, each.value) for each in node.keywords}

    if isinstance(callee, Method):
        receiver = [THE_VERTEX] if callee.takes_self else []
        return functions.call(scope, callee.routine, receiver + arguments, keywords)
    if isinstance(callee, Routine):
        return functions.call(scope, callee, arguments, keywords)
    if callee in library.STAND_INS:
        return _stand_in(scope, callee, arguments, keywords)
    handler = _handlers().get(callee)
    if handler is None and _is_element_type(callee):
        handler = functools.partial(_cast, views.element_type(scope, Static(callee)))
    if handler is None:
        raise _not_available(scope, scope.text(node.func), callee)
    try:
        _signature(handler).bind(scope, *arguments, **keywords)
    except TypeError as error:
        takes = ", ".join(list(_signature(handler).parameters)[1:])
        problem = f"{scope.text(node.func)} cannot be called like this: {error}."
        raise scope.error(problem, f"In a vertex it takes ({takes}).") from None
    return handler(scope, *arguments, **keywords)


_signature = functools.lru_cache(maxsize=256)(inspect.signature)


def _is_element_type(value: Any) -> bool:
    if isinstance(value, type):
        return value in (int, float, bool) or issubclass(value, np.generic)
    return isinstance(value, Type)


def _callee(scope: Scope, node: ast.expr) -> tuple[Any, list[Any]]:
    """What is called, and the vector that it is a method of, if any."""
    is_method = isinstance(node, ast.Attribute) and node.attr in METHODS
    if isinstance(node, ast.Attribute) and is_method and not scope.is_global(dotted_name(node)):
        owner = expressions.evaluate(scope, node.value)
        if views.is_view(owner) or isinstance(owner, elementwise.Elementwise):
            return {"fill": _fill, "sort": _sort}.get(node.attr) or getattr(np, node.attr), [owner]
    callee = expressions.evaluate(scope, node)
    if not isinstance(callee, Static) or callee is THE_VERTEX or isinstance(callee.value, tuple):
        remedy = "Index it with square brackets." if views.is_view(callee) else "Is a `*` missing?"
        if isinstance(node, ast.Attribute) and not views.is_view(callee):
            remedy = "Leave out the parentheses."
        raise scope.error(f"{numbers.describe(callee)} cannot be called.", remedy, node)
    if isinstance(callee.value, Routine) and callee.value.name == library._library_swap.__name__:
        return views.swap, []
    return callee.value, []


def _not_available(scope: Scope, name: str, callee: Any) -> Exception:
    remedy = "Write it as a loop. A vertex has `math`, casts, len, abs, sum, min, max and np.dot."
    if callee in (list, dict, set, tuple, np.array, np.arange, np.ones, np.full, np.zeros_like):
        remedy = expressions.NO_HEAP
    elif callee in (sorted, np.sort):
        remedy = "Copy the values to an Output or a local array, and call its .sort()."
    elif callee in (str, repr, format):
        remedy = numbers.ONLY_F_STRINGS
    elif callee in (isinstance, type):
        remedy = "Types are fixed. To branch on a template's type, write `if T == FLOAT:`."
    elif callee is super:
        remedy = "Give the base class's method another name, and call it through self."
    return scope.error(f"{name} is not available in a vertex.", remedy, scope.node.func)


def _each(function: Callable[..., Expr], arity: int = 1) -> Callable[..., Any]:
    """A handler that applies a function of (scope, numbers) to numbers or whole vectors."""

    def apply(scope: Scope, *operands: Any) -> Any:
        use = f"each argument of {scope.text(scope.node.func)}"
        return elementwise.lift(scope, functools.partial(function, scope), list(operands), use)

    by_arity: list[Callable[..., Any]] = [
        lambda scope, x, /: apply(scope, x),
        lambda scope, x, y, /: apply(scope, x, y),
        lambda scope, x, y, z, /: apply(scope, x, y, z),
    ]
    return by_arity[arity - 1]


def _cast(to: Type, scope: Scope, x: Any, /) -> Any:
    if to == FLOAT and isinstance(x, Static) and isinstance(x.value, str):
        try:
            return numbers.real(float(x.value))
        except ValueError:
            raise scope.error(f"{x.value!r} is not a number.", 'Try "inf" or "nan".') from None
    return _each(lambda scope, value: numbers.convert(scope, value, to))(scope, x)


def _library(name: str, scope: Scope, *values: Expr) -> Expr:
    return numbers.library_function(scope, name, list(values))


def _rounded(name: str, to_int: bool, scope: Scope, value: Expr) -> Expr:
    if value.type != FLOAT:
        return value
    value = _library(name, scope, value)
    return numbers.convert(scope, value, INT) if to_int else value


def _log(scope: Scope, x: Any, base: Any = None, /) -> Any:
    log = _each(functools.partial(_library, "log"))
    if base is None:
        return log(scope, x)
    return expressions.operate(scope, "/", log(scope, x), log(scope, base))


def _scaled(factor: float, scope: Scope, value: Expr) -> Expr:
    return numbers.binary(scope, "*", value, numbers.real(factor))


def _reduction(name: str) -> Callable[..., Expr]:
    def handler(scope: Scope, x: Any, /) -> Expr:
        return elementwise.reduce(
            scope, name, elementwise.sequence(scope, x, f"the argument of {name[:3]}")
        )

    return handler


def _sum(scope: Scope, x: Any, /, start: Any = None) -> Expr:
    items = elementwise.sequence(scope, x, "the argument of sum")
    return elementwise.reduce(scope, "sum", items, start and numbers.number(scope, start, "start"))


def _extreme(name: str, scope: Scope, first: Any, /, *others: Any) -> Expr:
    if not others:
        return _reduction(name)(scope, first)
    values = [numbers.number(scope, each, f"each argument of {name}") for each in (first, *others)]
    return functools.reduce(functools.partial(elementwise.extreme, scope, name), values)


def _clip(scope: Scope, x: Expr, low: Expr, high: Expr) -> Expr:
    return elementwise.extreme(
        scope, "minimum", elementwise.extreme(scope, "maximum", x, low), high
    )


def dot(scope: Scope, x: Any, y: Any, /) -> Expr:
    vectors = [elementwise.sequence(scope, each, "each side of a dot product") for each in (x, y)]
    return elementwise.reduce(scope, "sum", expressions.operate(scope, "*", *vectors))


def _mean(scope: Scope, x: Any, /) -> Expr:
    items = elementwise.sequence(scope, x, "the argument of mean")
    body, items.setup = items.setup, []
    total = elementwise.reduce(scope, "sum", items, numbers.real(0))
    return tree.Block(FLOAT, body, numbers.binary(scope, "/", total, items.length))


def _divmod(scope: Scope, x: Any, y: Any, /) -> Expr:
    (a, a_again), (b, b_again) = (scope.share(numbers.number(scope, v, "divmod")) for v in (x, y))
    items = [numbers.binary(scope, "//", a, b), numbers.binary(scope, "%", a_again, b_again)]
    return tree.Pack((items[0].type, items[1].type), items)


def _fill(scope: Scope, x: Any, value: Any, /) -> Expr:
    value = numbers.number(scope, value, "the argument of fill")
    return elementwise.effect(elementwise.assign(scope, expressions.runtime_value(scope, x), value))


def _sort(scope: Scope, x: Any, /) -> Expr:
    views.check_writable(scope, expressions.runtime_value(scope, x))
    if len(x.type.shape) > 1:
        raise scope.error(
            f"{views.label(x)} has rows.", "Sort each row: `for row in x: row.sort()`."
        )
    return functions.call(scope, _routine(library._library_sort), [x], {})


_routine = functools.cache(capture_function)


def _stand_in(scope: Scope, callee: Any, arguments: list[Any], keywords: dict[str, Any]) -> Expr:
    function, kind = library.STAND_INS[callee]
    use = f"each argument of {callee.__name__}"
    for each in arguments:
        if kind != "vector":
            getattr(numbers, kind)(scope, each, use)
        elif not (views.is_view(each) and len(each.type.shape) == 1):
            problem = f"{callee.__name__} needs a vector, not {numbers.describe(each)}."
            raise scope.error(problem, "Give it a field, a row, a slice or a local array.")
    return functions.call(scope, _routine(function), arguments, keywords)


def _limits(kind: Any, scope: Scope, dtype: Any, /) -> Static:
    type = views.element_type(scope, dtype)
    if type.is_quarter or type.dtype.kind not in ("f" if kind is np.finfo else "iu"):
        remedy = "np.iinfo describes an integer type, and np.finfo a float or a half."
        raise scope.error(f"np.{kind.__name__} does not describe {type}.", remedy)
    return Static(kind(type.dtype))


def _intrinsic(name: str, scope: Scope) -> Expr:
    return tree.Intrinsic(INTRINSICS[name], name)


def _unary(op: str, scope: Scope, value: Expr) -> Expr:
    return numbers.unary(scope, op, value)


def _binary(op: str, scope: Scope, left: Expr, right: Expr) -> Expr:
    if op.endswith("imum"):
        return elementwise.extreme(scope, op, left, right)
    if op in ("&", "|"):
        left, right = numbers.convert(scope, left, BOOL), numbers.convert(scope, right, BOOL)
    return numbers.binary(scope, op, left, right)


@functools.cache
def _handlers() -> dict[Any, Callable[..., Any]]:
    """For each function that a vertex can call, what reads the call."""
    partial = functools.partial
    table: dict[Any, Callable[..., Any]] = {
        len: lambda scope, x, /: views.length(scope, x),
        range: iteration.range_,
        enumerate: iteration.enumerate_,
        zip: iteration.zip_,
        reversed: iteration.reversed_,
        sum: _sum,
        min: partial(_extreme, "min"),
        max: partial(_extreme, "max"),
        divmod: _divmod,
        round: _each(partial(_rounded, "rint", True)),
        breakpoint: lambda scope: elementwise.effect([tree.Breakpoint(scope.place)]),
        math.log: _log,
        math.gamma: _each(partial(_library, "tgamma")),
        math.degrees: _each(partial(_scaled, 180 / math.pi)),
        math.radians: _each(partial(_scaled, math.pi / 180)),
        np.log: _each(partial(_library, "log")),
        np.rint: _each(partial(_rounded, "rint", False)),
        np.square: _each(
            lambda scope, x: numbers.binary(scope, "**", x, numbers.literal(scope, 2))
        ),
        np.where: _each(numbers.choose, 3),
        np.clip: _each(_clip, 3),
        np.finfo: partial(_limits, np.finfo),
        np.iinfo: partial(_limits, np.iinfo),
        np.dot: dot,
        np.mean: _mean,
        np.zeros: partial(views.local_array, True),
        np.empty: partial(views.local_array, False),
        **{each: each for each in (_fill, _sort, views.swap)},
    }
    for name in INTRINSICS:
        table[getattr(intrinsics, name)] = partial(_intrinsic, name)
    for name in _OF_ONE + _OF_TWO:
        handler = _each(partial(_library, name), 1 + (name in _OF_TWO))
        table[getattr(math, name)] = handler
        if name != "remainder" and hasattr(np, NUMPY_NAMES.get(name, name)):
            table[getattr(np, NUMPY_NAMES.get(name, name))] = handler
    for name in ("floor", "ceil", "trunc"):
        table[getattr(math, name)] = _each(partial(_rounded, name, True))
        table[getattr(np, name)] = _each(partial(_rounded, name, False))
    for name in ("isnan", "isinf", "isfinite"):
        table[getattr(math, name)] = table[getattr(np, name)] = _each(partial(_unary, name))
    table[abs] = table[np.abs] = _each(partial(_unary, "abs"))
    table[np.logical_not] = _each(partial(_unary, "not"))
    function: Any
    for function, op in {
        pow: "**",
        np.power: "**",
        np.logical_and: "&",
        np.logical_or: "|",
        np.minimum: "minimum",
        np.maximum: "maximum",
    }.items():
        table[function] = _each(partial(_binary, op), 2)
    reductions: dict[Any, str] = {
        np.sum: "sum",
        np.min: "minimum",
        np.max: "maximum",
        **dict.fromkeys([np.prod, math.prod], "prod"),
        **dict.fromkeys([any, np.any], "any"),
        **dict.fromkeys([all, np.all], "all"),
    }
    for function, name in reductions.items():
        table[function] = _reduction(name)
    return table
