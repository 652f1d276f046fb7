"""Fields, constant arrays and local arrays: indexing them, slicing them and storing into them."""

from __future__ import annotations

import ast
import dataclasses
import math
from typing import Any

import numpy as np

from ipulab.errors import GraphError
from ipulab.machine.layouts import has_size
from ipulab.machine.types import FLOAT, INT, UNSIGNED_INT, Type, as_type
from ipulab.vertex import tree
from ipulab.vertex.frontend import calls, elementwise, expressions, numbers
from ipulab.vertex.frontend.scope import Scope, Static
from ipulab.vertex.tree import Const, Expr, ViewType

LOCAL_ARRAY_BYTES = 4096
_ALL_LOCAL_ARRAYS_BYTES = 64 * 1024
_TABLE_BYTES = 2**22  # several times a tile's memory, so that the graph's own report comes first
_LIMITS = ("min", "max", "bits", "eps", "tiny")


def is_view(value: Any) -> bool:
    return isinstance(value, Expr) and isinstance(value.type, ViewType)


def label(view: Expr) -> str:
    return " or ".join(sorted(origin.label for origin in view.type.origins))


def whole_field(origin: tree.Origin) -> Expr:
    field = origin.field
    assert field is not None
    shape = [(1,), (None,), (None, None)][field.rank]
    sized = has_size(field.layout)
    return tree.Whole(
        ViewType(field.type, shape, frozenset([origin]), field.rank == 2, sized), origin
    )


def read_field(scope: Scope, origin: tree.Origin) -> Expr:
    view = whole_field(origin)
    if origin.field is not None and origin.field.rank:
        return view
    return tree.Load(tree.widened(origin.element), view, None, scope.place)


def table(scope: Scope, values: Any, name: str, key: Any = None) -> Expr:
    """A constant array. 64-bit values are narrowed, unless that would change an integer."""
    key = ("table", key or id(values))
    if key not in scope.unit.origins:
        if values.dtype.kind not in "biuf":
            problem = f"{name} holds {values.dtype.name}, so a vertex cannot use it."
            raise scope.error(problem, "Use an array of integers, floats or bools.")
        if values.size * min(values.itemsize, 4) > _TABLE_BYTES:
            raise scope.error(
                f"{name} has {values.size:,} elements, and every tile would hold a copy.",
                "Make it a tensor, and connect to each vertex only the part that it needs.",
            )
        choices = [values.dtype.newbyteorder("=")]
        if values.dtype.kind == "f":
            choices = [np.dtype(np.float32)]
        elif values.itemsize == 8:
            choices[:0] = [np.dtype(f"{values.dtype.kind}4"), np.dtype(np.uint32)]
        with np.errstate(all="ignore"):
            narrowed = (np.ascontiguousarray(values, dtype) for dtype in choices)
            kept = next(x for x in narrowed if x.dtype.kind == "f" or np.array_equal(x, values))
        scope.unit.origin(key, "table", name, as_type(kept.dtype), shape=kept.shape, values=kept)
    origin = scope.unit.origins[key]
    return tree.Whole(ViewType(origin.element, origin.shape, frozenset([origin])), origin)


def element_type(scope: Scope, value: Any) -> Type:
    spec = value.value if isinstance(value, Static) else None
    try:
        return as_type(np.dtype(spec) if isinstance(spec, str) else spec)
    except (GraphError, TypeError):
        problem = f"{numbers.describe(value)} is not an element type."
        if spec in (np.float64, "float64"):
            problem = "a tile has no float64."
        raise scope.error(
            problem, "Use np.float32, np.int32 or another of a tile's types."
        ) from None


def local_array(zeroed: bool, scope: Scope, shape: Any, dtype: Any = None) -> Expr:
    """`np.zeros` or `np.empty`."""
    lengths: list[Any] = shape.items if isinstance(shape, tree.Pack) else [shape]
    if not lengths or not all(isinstance(n, Const) and n.type != FLOAT for n in lengths):
        raise scope.error(
            "the size of a local array must be a constant integer, because a tile has no heap.",
            "Use a literal, a global or a template parameter. For more room, add an Output field.",
        )
    element, sizes = (
        element_type(scope, dtype or Static(float)),
        tuple(int(n.value) for n in lengths),
    )
    size = math.prod(sizes) * element.size
    if min(sizes) < 0 or max(size, *sizes) > LOCAL_ARRAY_BYTES:
        raise scope.error(
            f"a local array of shape {sizes} takes {size:,} bytes, and it may take from 0 to "
            f"{LOCAL_ARRAY_BYTES:,}.",
            "A worker's stack is small. For more room, connect a tensor to an Output field.",
        )
    name = f"the local array made at line {scope.place.site.line}"
    key = (scope.path, scope.node, element, sizes)
    origin = scope.unit.origin(key, "local", name, element, shape=sizes)
    arrays = [each for each in scope.unit.origins.values() if each.kind == "local"]
    if sum(math.prod(each.shape) * each.element.size for each in arrays) > _ALL_LOCAL_ARRAYS_BYTES:
        raise scope.error(
            f"the local arrays take more than {_ALL_LOCAL_ARRAYS_BYTES:,} bytes in all.",
            "Reuse one, or connect a scratch tensor to an Output field.",
        )
    scope.allocated(origin)
    return tree.Allocate(ViewType(element, sizes, frozenset([origin])), origin, scope.place, zeroed)


def length(scope: Scope, value: Any) -> Expr:
    if isinstance(value, Expr) and isinstance(value.type, tuple):
        return numbers.literal(scope, len(value.type))
    if isinstance(value, elementwise.Elementwise):
        return tree.Block(INT, value.setup, numbers.convert(scope, value.length, INT))
    if isinstance(value, Static) and isinstance(value.value, tuple | range):
        return numbers.literal(scope, len(value.value))
    if not is_view(value):
        raise scope.error(
            f"{numbers.describe(value)} has no length.",
            "Only a vector has one. Declare a field as Input[Vector[...]] to get many elements.",
        )
    if not value.type.sized:
        raise scope.error(
            f"{label(value)} has no len, because its layout stores no size.",
            "Pass the size in a state field and index up to it, or use SPAN or SHORT_SPAN.",
        )
    if value.type.shape[0] is not None and isinstance(value, tree.Whole | tree.Local):
        return Const(INT, value.type.shape[0])
    return tree.Length(INT, value)


def attribute(scope: Scope, owner: Any, name: str) -> Any:
    """`x.size`, `x.shape` and `x.dtype`. Methods are found where they are called."""
    limits = owner.value if isinstance(owner, Static) else None
    if isinstance(limits, np.finfo | np.iinfo) and name in _LIMITS and hasattr(limits, name):
        return expressions.host_value(scope, getattr(limits, name), name)
    if is_view(owner):
        shape = owner.type.shape
        if name == "dtype":
            return Static(owner.type.element)
        if name in ("size", "shape") and not owner.type.jagged:
            lengths = [length(scope, owner), *(Const(INT, n) for n in shape[1:])]
            if name == "shape":
                return tree.Pack((INT,) * len(shape), lengths)
            rest = Const(INT, math.prod(shape[1:]))
            return lengths[0] if len(shape) == 1 else numbers.binary(scope, "*", lengths[0], rest)
    remedy = ""
    if is_view(owner):
        remedy = f"A vector has len(x), x[i], slices and the methods {', '.join(calls.METHODS)}."
        if owner.type.jagged:
            remedy = "Rows may differ in length: use len(x) and len(x[i])."
        elif name in calls.METHODS:
            raise scope.error(f"{name} is a method.", "Call it, with parentheses.")
        elif name == "reshape":
            remedy = "A vector is flat: write x[i * n + j], or declare a VectorList for x[i, j]."
    elif isinstance(owner, Expr) and isinstance(owner.type, tuple):
        remedy = expressions.NO_HEAP
    elif isinstance(owner, Static) and isinstance(owner.value, str):
        remedy = numbers.ONLY_F_STRINGS
    raise scope.error(f"{numbers.describe(owner)} has no attribute {name!r} here.", remedy)


def subscripts(scope: Scope, node: ast.Subscript) -> tuple[Any, ast.expr]:
    """For `x[i, j]`: the value of `x[i]` and the syntax of `j`."""
    value = expressions.evaluate(scope, node.value)
    indices = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
    if isinstance(node.slice, ast.Constant) and node.slice.value is ...:
        indices = [ast.Slice()]
    if not indices:
        raise scope.error("there is no index between the brackets.", "Write x[i].")
    if is_view(value) and len(indices) > len(value.type.shape):
        raise scope.error(
            f"{label(value)} is {numbers.describe(value)}: it cannot take {len(indices)} indices.",
            "A Vector is flat: write x[i * n + j], or declare a VectorList for x[i, j].",
        )
    for each in indices[:-1]:
        if isinstance(each, ast.Slice):
            raise scope.error("only the last index can be a slice.", "Loop over the rows.")
        value = select(scope, value, each)
    return value, indices[-1]


def subscript(scope: Scope, node: ast.Subscript) -> Any:
    return select(scope, *subscripts(scope, node))


def select(scope: Scope, value: Any, node: ast.expr) -> Any:
    """`value[node]`."""
    if isinstance(value, Static) and isinstance(value.value, tuple):
        return value.value[_position(scope, index(scope, node), len(value.value))]
    if isinstance(value, Expr) and isinstance(value.type, tuple):
        return _tuple_item(scope, value, index(scope, node))
    if not is_view(value):
        remedy = "Only a vector or a tuple can."
        if numbers.is_number(value):
            remedy = "Use it without brackets, or declare the field as a Vector."
        raise scope.error(f"{numbers.describe(value)} cannot be indexed.", remedy)
    if isinstance(node, ast.Slice):
        return _slice(scope, value, node)
    return item(scope, value, index(scope, node, value))


def index(scope: Scope, node: ast.expr, view: Any = None, use: str = "an index") -> Expr:
    if isinstance(node, ast.Slice):
        raise scope.error("a tuple cannot be sliced.", "Pick its items one by one.")
    value = numbers.integer(scope, expressions.evaluate(scope, node), use, node)
    if not isinstance(value, Const):
        return value
    is_written_out = isinstance(node, ast.UnaryOp) and isinstance(node.operand, ast.Constant)
    from_end = is_written_out and value.value < 0
    if from_end and view is not None:
        length(scope, view)  # a layout with no size has no end to count from
    return Const(value.type, value.value, from_end=from_end)


def item(scope: Scope, view: Expr, at: Expr) -> Expr:
    """An element of a vector, or a row of a list."""
    type = view.type
    if len(type.shape) > 1:
        row = dataclasses.replace(type, shape=type.shape[1:], jagged=False)
        return tree.Row(row, view, at, scope.place)
    values = view.origin.values if isinstance(view, tree.Whole) else None
    if values is not None and isinstance(at, Const) and 0 <= at.value < len(values):
        value = values[at.value]
        return Const(tree.widened(type.element), value if type.element == FLOAT else value.item())
    return tree.Load(tree.widened(type.element), view, at, scope.place)


def _slice(scope: Scope, view: Expr, node: ast.Slice) -> Expr:
    start, stop, step = (
        index(scope, part, view, "a slice's bound") if part else None
        for part in (node.lower, node.upper, node.step)
    )
    if not (start or stop or step):
        return view
    shape = (None, *view.type.shape[1:])
    type = dataclasses.replace(view.type, shape=shape, sized=view.type.sized or stop is not None)
    return tree.Slice(type, view, start, stop, step or Const(INT, 1), scope.place)


def _position(scope: Scope, at: Expr, size: int) -> int:
    if not isinstance(at, Const) or not -size * at.from_end <= at.value < size:
        raise scope.error(
            f"this index does not fit a tuple of {size}.", f"Use a constant from 0 to {size - 1}."
        )
    return at.value % size


def _tuple_item(scope: Scope, pack: Expr, at: Expr) -> Expr:
    if isinstance(at, Const) and (at.from_end or 0 <= at.value < len(pack.type)):
        position = _position(scope, at, len(pack.type))
        if isinstance(pack, tree.Pack) and constants(pack) is not None:
            return pack.items[position]
        return tree.Item(pack.type[position], pack, position)
    items = elementwise.sequence(scope, pack, "a tuple")
    body = items.setup
    at = scope.hold(at, body)
    for op, limit in (("<", 0), (">=", len(pack.type))):
        parts = ("index ", tree.Hole(), f" is out of range for a tuple of {len(pack.type)}.")
        body += elementwise.check(scope, numbers.compare(op, at, Const(INT, limit)), parts, [at])
    result = items.item(at)
    return tree.Block(result.type, body, result)


def constants(value: Expr) -> Any:
    """The numbers in nested tuples of constants; else None."""
    if isinstance(value, tree.Pack):
        items = [constants(each) for each in value.items]
        return None if any(each is None for each in items) else tuple(items)
    return value.value if isinstance(value, Const) else None


def check_writable(scope: Scope, view: Expr) -> None:
    for origin in view.type.origins:
        if origin.kind == "table":
            raise scope.error(
                f"{origin.label} cannot be written.",
                "A vertex has its own frozen copy of a global. Write to an Output field.",
            )
        if origin.field is not None and origin.field.direction == "input":
            if len(view.type.origins) > 1:
                raise scope.error(
                    f"this name also stands for {origin.label}, which is an Input, so it cannot be "
                    "written.",
                    "A local has one type throughout. Give what you write a name of its own.",
                )
            raise scope.error(
                f"{origin.label} is an Input, so it cannot be written.",
                "Declare it as InOut to update it, or write to an Output.",
            )


def store(scope: Scope, view: Expr, at: Expr | None, value: Any) -> tree.Statement:
    """Store one number. A copy between floats of one format moves the bits untouched."""
    check_writable(scope, view)
    value = numbers.number(
        scope, value, f"the value for {'an element of ' * bool(at)}{label(view)}"
    )
    element = view.type.element
    if tree.widened(element) != FLOAT:
        return tree.Store(scope.place, numbers.convert(scope, value, element), view, at)
    if isinstance(value, tree.Load) and value.view.type.element == element:
        bits = dataclasses.replace(value, type=UNSIGNED_INT, raw=True)
        return tree.Store(scope.place, bits, view, at, raw=True)
    return tree.Store(scope.place, numbers.convert(scope, value, FLOAT), view, at)


def swap(scope: Scope, view: Expr, i: Expr, j: Expr) -> Expr:
    """Exchange two elements, bit for bit. The operands are plain variables."""
    raw = tree.widened(view.type.element) == FLOAT
    type = UNSIGNED_INT if raw else tree.widened(view.type.element)
    body: list[tree.Statement] = []
    a, b = (scope.hold(tree.Load(type, view, at, scope.place, raw), body) for at in (i, j))
    body += [tree.Store(scope.place, b, view, i, raw), tree.Store(scope.place, a, view, j, raw)]
    return elementwise.effect(body)
