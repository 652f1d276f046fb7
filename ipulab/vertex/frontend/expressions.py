"""Reads expressions. Each gives a typed `Expr`, a `Static`, or an `Elementwise`."""

from __future__ import annotations

import ast
import enum
import functools
import math
from typing import Any, TypeVar

import numpy as np

from ipulab.errors import GraphError, suggestion
from ipulab.machine.types import BOOL, Type, as_type
from ipulab.vertex import tree
from ipulab.vertex.capture import Method, Missing, Unusable, dotted_name
from ipulab.vertex.frontend import calls, elementwise, functions, numbers, views
from ipulab.vertex.frontend.scope import THE_VERTEX, Scope, Static
from ipulab.vertex.tree import Const, Expr

OPERATORS: dict[type, str] = {
    **{ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%"},
    **{ast.Pow: "**", ast.BitAnd: "&", ast.BitOr: "|", ast.BitXor: "^", ast.MatMult: "@"},
    **{ast.LShift: "<<", ast.RShift: ">>", ast.USub: "-", ast.Invert: "~", ast.UAdd: "+"},
    **{ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="},
    **{ast.Is: "is", ast.IsNot: "is not", ast.In: "in", ast.NotIn: "not in"},
}
_LONGEST_TUPLE = 32  # a global list or tuple of more numbers becomes a constant array
NO_HEAP = "A tile has no heap. Use fields, or a local array such as np.zeros(8, np.float32)."
_REFUSED: dict[type, tuple[str, str]] = {
    ast.Dict: ("a dict", NO_HEAP),
    ast.DictComp: ("a dict", NO_HEAP),
    ast.Set: ("a set", NO_HEAP),
    ast.SetComp: ("a set", NO_HEAP),
    ast.ListComp: ("a list comprehension", NO_HEAP),
    ast.GeneratorExp: ("a generator", "One can only go straight into sum, min, max, any or all."),
    ast.Lambda: ("a lambda", "Define a helper function outside the class."),
    ast.JoinedStr: ("an f-string", "It can only go straight into print, assert or raise."),
    ast.Starred: ("`*` to unpack", "Write the items out."),
    ast.NamedExpr: ("`:=`", "Assign on a line of its own."),
    ast.Yield: ("`yield`", "Store results in an Output field."),
}


def evaluate(scope: Scope, node: ast.expr) -> Any:
    outer, scope.node = scope.node, node
    try:
        if type(node) not in _READERS:
            what, remedy = _REFUSED.get(type(node), ("this kind of expression", ""))
            raise scope.error(f"a vertex cannot use {what}.", remedy)
        return _READERS[type(node)](scope, node)
    finally:
        scope.node = outer


def number(scope: Scope, node: ast.expr, use: str) -> Expr:
    return numbers.number(scope, evaluate(scope, node), use, node)


def condition(scope: Scope, node: ast.expr) -> Expr:
    """An expression's truth, as a bool."""
    if isinstance(node, ast.BoolOp):
        return _bool_op(scope, node, as_condition=True)
    value = evaluate(scope, node)
    if isinstance(value, Static) and isinstance(value.value, str | None):
        return Const(BOOL, bool(value.value))
    return numbers.convert(scope, numbers.number(scope, value, "a condition", node), BOOL)


def runtime_value(scope: Scope, value: Any, node: Any = None) -> Expr:
    """The value, which must be something that a variable can hold."""
    if isinstance(value, elementwise.Elementwise):
        raise scope.error(
            "a whole-vector expression has nowhere to be kept, because a tile has no heap.",
            "Store it straight into a field or a local array, as in `self.out[:] = ...`.",
            node,
        )
    if isinstance(value, Static):
        raise scope.error(
            f"{numbers.describe(value)} cannot be used as a value here.",
            "Values are numbers, vectors and tuples of them.",
            node,
        )
    return value


def host_value(scope: Scope, value: Any, name: str) -> Any:
    """What a captured Python object is inside a vertex."""
    if isinstance(value, TypeVar):
        if value.__name__ not in scope.unit.bindings:
            raise scope.error(
                f"{name} is a template parameter, but {scope.unit.name} does not bind it.",
                f"Add Generic[{name}] to the class's bases, or give your own value another name.",
            )
        value = scope.unit.bindings[value.__name__]
    if isinstance(value, Missing):
        raise scope.error(f"{value.name!r:.80} is not defined.", _remedy_for_missing(scope, value))
    if isinstance(value, Unusable):
        remedy = "A vertex can use numbers, arrays, `math`, a little NumPy and plain functions."
        if "random" in value.what or "random" in name:
            remedy = "Use the tile's own generator: urand32(), urand_f32() or grand_f32()."
        elif value.what in ("a Tensor", "a Graph", "an Engine"):
            remedy = "A vertex sees only its fields. Declare one, and connect the tensor to it."
        raise scope.error(f"{name!r} is {value.what}, so a vertex cannot use it.", remedy)
    if isinstance(value, np.ndarray):
        if value.ndim:
            return views.table(scope, value, f"the constant array {name!r}")
        value = value[()]
    if isinstance(value, tuple):
        if len(shape := _shape(value) or ()) and math.prod(shape) > _LONGEST_TUPLE:
            return views.table(scope, np.array(value), f"the constant array {name!r}", id(value))
        return _pack(scope, [host_value(scope, each, name) for each in value])
    if isinstance(value, bool | np.bool_):
        return Const(BOOL, bool(value))
    if isinstance(value, int | np.int64):
        return numbers.literal(scope, int(value))
    if isinstance(value, np.integer):
        return Const(tree.widened(as_type(value.dtype)), int(value))
    if isinstance(value, float | np.floating):
        return numbers.real(value)
    if isinstance(value, complex | np.complexfloating | bytes) or value is ...:
        raise scope.error(f"`{name}` has no meaning on a tile.", "Use integers, floats and bools.")
    return Static(value)


def _shape(value: Any) -> tuple[int, ...] | None:
    """The shape of a number, or of nested tuples of numbers if they are rectangular."""
    if not isinstance(value, tuple):
        return () if isinstance(value, int | float | np.number) else None
    inner, *others = {_shape(each) for each in value} or {None}
    return None if others or inner is None else (len(value), *inner)


def _remedy_for_missing(scope: Scope, missing: Missing) -> str:
    name = missing.name
    if name == "self":
        return "Make `self` the function's first parameter."
    if name in scope.unit.fields or name in scope.unit.members:
        return f"Write self.{name}."
    if name == "worker_id":
        return "Derive the class from MultiVertex, and define compute(self, worker_id)."
    if name in calls.INTRINSICS:
        return f"Import it: from ipulab.intrinsics import {name}"
    if name in ("np", "math"):
        return "Import it." if name == "math" else "Write `import numpy as np`."
    if hasattr(math, name):
        return f"Write math.{name}."
    offer = suggestion(name, [*scope.assignments, *missing.known])
    return offer if offer.startswith("Did") else "Define it before the vertex is compiled."


def _name(scope: Scope, node: ast.Name) -> Any:
    if node.id in scope.assignments or node.id in scope.known:
        return scope.read(node.id)
    value = scope.routine.values.get(node.id, Missing(node.id, ()))
    return host_value(scope, value, node.id)


def _attribute(scope: Scope, node: ast.Attribute) -> Any:
    path = dotted_name(node) or ""
    if scope.is_global(path):
        return host_value(scope, scope.routine.values[path], path)
    owner = evaluate(scope, node.value)
    if owner is not THE_VERTEX:
        return views.attribute(scope, owner, node.attr)
    if node.attr in scope.unit.fields:
        return views.read_field(scope, scope.unit.fields[node.attr])
    if node.attr not in scope.unit.members:
        raise no_such_field(scope, node.attr)
    member = scope.unit.members[node.attr]
    if isinstance(member, Method) and member.is_property:
        return functions.call(scope, member.routine, [THE_VERTEX], {})
    return host_value(scope, member, f"self.{node.attr}")


def no_such_field(scope: Scope, name: str) -> Exception:
    offer = suggestion(
        name, [n for n in {**scope.unit.fields, **scope.unit.members} if n != "compute"]
    )
    if not offer.startswith("Did"):
        offer += f" Declare a field in the class, as in `{name}: Input[float]`."
    return scope.error(f"there is no field {name!r}.", offer)


def _constant(scope: Scope, node: ast.Constant) -> Any:
    return host_value(scope, node.value, scope.text())


def _tuple(scope: Scope, node: ast.Tuple | ast.List) -> Any:
    if isinstance(node, ast.List) and not node.elts:
        raise scope.error("a vertex cannot grow a list.", NO_HEAP)
    return _pack(scope, [evaluate(scope, each) for each in node.elts])


def _pack(scope: Scope, items: list[Any]) -> Any:
    if any(isinstance(each, Static) for each in items):
        return Static(tuple(items))
    items = [runtime_value(scope, each) for each in items]
    return tree.Pack(tuple(each.type for each in items), items)


def _unary_op(scope: Scope, node: ast.UnaryOp) -> Any:
    if isinstance(node.op, ast.Not):
        return numbers.unary(scope, "not", condition(scope, node.operand))
    op, value = OPERATORS[type(node.op)], evaluate(scope, node.operand)
    on_vector = not numbers.is_number(value)

    def apply(each: Expr) -> Expr:
        if op == "+":
            return each
        # As in NumPy, `~` of a mask is its logical opposite.
        return numbers.unary(
            scope, "not" if on_vector and (op, each.type) == ("~", BOOL) else op, each
        )

    return elementwise.lift(scope, apply, [value], f"the operand of `{op}`")


def _bin_op(scope: Scope, node: ast.BinOp) -> Any:
    # Masks such as `2**64 - 1` pass through a value that no type holds.
    if (exact := _exact_integer(node)) is not None:
        return numbers.literal(scope, exact)
    left, right = evaluate(scope, node.left), evaluate(scope, node.right)
    return operate(scope, OPERATORS[type(node.op)], left, right)


def _exact_integer(node: ast.expr) -> int | None:
    if isinstance(node, ast.Constant):
        return node.value if type(node.value) is int else None
    if not isinstance(node, ast.BinOp) or (b := _exact_integer(node.right)) is None:
        return None
    a, op = _exact_integer(node.left), OPERATORS[type(node.op)]
    if a is None or not (op == "-" or (op in ("**", "<<") and 0 <= b <= 64 and abs(a) < 2**64)):
        return None
    return a - b if op == "-" else a**b if op == "**" else a << b


def operate(scope: Scope, op: str, left: Any, right: Any) -> Any:
    if op == "@":
        return calls.dot(scope, left, right)
    if op == "*" and isinstance(left, tree.Pack) and "[" in scope.text()[:1]:
        raise scope.error("a vertex cannot build a list.", NO_HEAP)
    apply = functools.partial(numbers.binary, scope, op)
    return elementwise.lift(scope, apply, [left, right], f"each side of `{op}`")


def _bool_op(scope: Scope, node: ast.BoolOp, as_condition: bool = False) -> Expr:
    """Python's `and` and `or`, which give one of their operands and skip the rest."""
    is_and = isinstance(node.op, ast.And)

    def rest(operands: list[ast.expr]) -> Expr:
        head = operands[0]
        first = condition(scope, head) if as_condition else number(scope, head, "a condition")
        if len(operands) == 1:
            return first
        if isinstance(first, Const):
            return rest(operands[1:]) if bool(first.value) == is_and else first
        first, again = (
            (first, Const(BOOL, not is_and)) if first.type == BOOL else scope.share(first)
        )
        others = rest(operands[1:])
        return numbers.choose(scope, first, *((others, again) if is_and else (again, others)))

    return rest(node.values)


def _compare(scope: Scope, node: ast.Compare) -> Any:
    def rest(left: Any, position: int) -> Any:
        op = OPERATORS[type(node.ops[position])]
        right = evaluate(scope, node.comparators[position])
        if position == len(node.ops) - 1:
            return _compare_two(scope, op, left, right)
        right, again = scope.share(numbers.number(scope, right, "the middle of a chain"))
        first = numbers.number(scope, _compare_two(scope, op, left, right), "a comparison")
        others = numbers.number(scope, rest(again, position + 1), "a comparison")
        return numbers.choose(scope, first, others, Const(BOOL, False))

    return rest(evaluate(scope, node.left), 0)


def _compare_two(scope: Scope, op: str, left: Any, right: Any) -> Any:
    if op in ("in", "not in"):
        found = _contains(scope, right, left)
        return found if op == "in" else numbers.unary(scope, "not", found)
    if op in ("is", "is not", "==", "!=") and Static in (type(left), type(right)):
        return Const(BOOL, _same(left, right) == (op in ("is", "==")))
    if op.startswith("is"):
        if not (isinstance(left, Const) and isinstance(right, Const)):
            raise scope.error("`is` cannot compare numbers.", "Use == or !=.")
        same = left.type == right.type and left.value == right.value
        return Const(BOOL, bool(same) == (op == "is"))
    apply = functools.partial(numbers.compare, op)
    return elementwise.lift(scope, apply, [left, right], f"each side of `{op}`")


def _same(left: Any, right: Any) -> bool:
    """Whether two things known at compile time are one. `float` is `FLOAT` and `np.float32`."""

    def meaning(value: Any) -> Any:
        if not isinstance(value, Static):
            return value
        if isinstance(value.value, str | enum.Enum | Type | None):
            return value.value
        try:
            return as_type(value.value)
        except GraphError:
            return value.value

    return bool(meaning(left) == meaning(right))


def _contains(scope: Scope, container: Any, value: Any) -> Expr:
    if isinstance(container, Static) and isinstance(container.value, tuple):
        return Const(BOOL, any(_same(each, value) for each in container.value))
    value = numbers.number(scope, value, "the left side of `in`")
    items = container.items if isinstance(container, tree.Pack) else [container]
    if all(isinstance(each, Const) for each in [value, *items]):
        return Const(BOOL, any(vars(each)["value"] == vars(value)["value"] for each in items))
    sequence = elementwise.sequence(scope, container, "the right side of `in`")
    matches = elementwise.lift(
        scope, functools.partial(numbers.compare, "=="), [sequence, value], ""
    )
    return elementwise.reduce(scope, "any", matches)


def _if_exp(scope: Scope, node: ast.IfExp) -> Any:
    test = condition(scope, node.test)
    if isinstance(test, Const):
        return evaluate(scope, node.body if test.value else node.orelse)
    arms = [runtime_value(scope, evaluate(scope, arm), arm) for arm in (node.body, node.orelse)]
    return numbers.choose(scope, test, *arms)


_READERS: dict[type, Any] = {
    ast.Name: _name,
    ast.Attribute: _attribute,
    ast.Constant: _constant,
    ast.Tuple: _tuple,
    ast.List: _tuple,
    ast.UnaryOp: _unary_op,
    ast.BinOp: _bin_op,
    ast.BoolOp: _bool_op,
    ast.Compare: _compare,
    ast.IfExp: _if_exp,
    ast.Subscript: lambda scope, node: views.subscript(scope, node),
    ast.Call: lambda scope, node: calls.call(scope, node),
}
