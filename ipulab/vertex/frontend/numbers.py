"""The types of operations on numbers: promotion, literals, conversions and constant folding."""

from __future__ import annotations

import dataclasses
from typing import Any

import numpy as np

from ipulab.machine.formats import FloatingPointBehaviour
from ipulab.machine.types import BOOL, FLOAT, INT, UNSIGNED_LONGLONG, Type
from ipulab.vertex import arithmetic, tree
from ipulab.vertex.faults import Trap
from ipulab.vertex.frontend.scope import THE_VERTEX, Scope, Static
from ipulab.vertex.tree import Const, Expr

ONLY_F_STRINGS = 'Text can only go straight into print, assert or raise, as in print(f"x is {x}").'
_INTEGERS = tree.NUMBER_TYPES[1:-1]
_BITWISE = ("&", "|", "^")
_SHIFTS = ("<<", ">>")
# Folding stops at anything that some floating-point mode would trap.
_STRICT = FloatingPointBehaviour(inv=True, div0=True, oflo=True)


def describe(value: Any) -> str:
    """What a value is, for a message: "a float", "a vector of int"."""
    if isinstance(value, Static):
        if value is THE_VERTEX:
            return "the vertex itself"
        kind = "a type" if isinstance(value.value, type | Type | np.dtype) else "a function"
        return {str: "a string", type(None): "None", tuple: "a tuple", range: "a range"}.get(
            type(value.value), kind
        )
    return describe_type(value.type) if isinstance(value, Expr) else "a whole-vector expression"


def describe_type(type: tree.ValueType) -> str:
    if isinstance(type, tree.ViewType):
        return f"{'a vector' if len(type.shape) == 1 else 'a list of rows'} of {type.element}"
    if isinstance(type, tuple):
        return f"a tuple of {len(type)}"
    return "None" if type is None else f"{'an' if str(type)[0] in 'iu' else 'a'} {type}"


def is_number(value: Any) -> bool:
    return isinstance(value, Expr) and isinstance(value.type, Type)


def number(scope: Scope, value: Any, use: str, node: Any = None) -> Expr:
    """The value, which must be one number. `use` is like "the condition"."""
    if is_number(value):
        return value
    remedy = "Use a number."
    if isinstance(value, Static):
        if describe(value) == "a function":
            remedy = "Call it, with parentheses."
        elif describe(value) == "a string":
            remedy = ONLY_F_STRINGS
        elif describe(value) == "a tuple":
            remedy = "Is there a stray comma, or a pair of parentheses too many?"
    elif not isinstance(value, Expr) or isinstance(value.type, tree.ViewType):
        remedy = "Pick one element with [i], or reduce it with sum, min, max, any or all."
    elif isinstance(value.type, tuple):
        remedy = "Is there a stray comma? A comma makes a tuple."
    else:
        remedy = "A function with no `return` gives None."
    raise scope.error(f"{use} must be a number, but it is {describe(value)}.", remedy, node)


def integer(scope: Scope, value: Any, use: str, node: Any = None) -> Expr:
    """The value, which must be one integer. A bool becomes an int."""
    if "vector" in describe(value):
        remedy = "Loop over its elements, or use len(x) for its length."
        raise scope.error(f"{use} must be one integer, but it is {describe(value)}.", remedy, node)
    if number(scope, value, use, node).type == FLOAT:
        remedy = "`/` always gives a float: divide with `//`, or convert with int(...)."
        if isinstance(value, tree.Local):
            remedy += f" {value.variable.name!r} is a float wherever it is used, because a float"
            remedy += " is assigned to it somewhere in this function."
        raise scope.error(f"{use} must be an integer, but it is a float.", remedy, node)
    return convert(scope, value, INT) if value.type == BOOL else value


def fits(value: int, type: Type) -> bool:
    if type == FLOAT:
        return float(np.float32(value)) == value
    return arithmetic.wrap(value, type) == value


def literal(scope: Scope, value: int) -> Const:
    """An integer literal, in the first type that holds it."""
    for type in _INTEGERS:
        if fits(value, type):
            return Const(type, value, literal=True)
    raise scope.error(
        "this integer does not fit in 64 bits.", "Use a float, or mask it with & first."
    )


def real(value: Any) -> Const:
    with np.errstate(over="ignore"):
        return Const(FLOAT, np.float32(value))


def promote(*types: Type) -> Type:
    return max(types, key=tree.NUMBER_TYPES.index)


def adopt(left: Expr, right: Expr) -> tuple[Expr, Expr]:
    """Give a literal the type of the other operand, if it fits."""

    def adopted(value: Expr, other: Expr) -> Expr:
        if _is_literal(value) and not _is_literal(other) and other.type != BOOL:
            assert isinstance(value, Const)
            if fits(value.value, other.type):
                return real(value.value) if other.type == FLOAT else Const(other.type, value.value)
        return value

    return adopted(left, right), adopted(right, left)


def _is_literal(value: Expr) -> bool:
    return isinstance(value, Const) and value.literal


def join(left: tree.ValueType, right: tree.ValueType) -> tree.ValueType:
    """The type that holds values of both types, or `NotImplemented` if there is none."""
    if left == right:
        return left
    if isinstance(left, Type) and isinstance(right, Type):
        return promote(left, right)
    if isinstance(left, tuple) and isinstance(right, tuple) and len(left) == len(right):
        items = tuple(map(join, left, right))
        return NotImplemented if any(each is NotImplemented for each in items) else items
    if isinstance(left, tree.ViewType) and isinstance(right, tree.ViewType):
        a, b = left, right
        if (a.element, a.shape[1:], a.jagged) == (b.element, b.shape[1:], b.jagged):
            length = a.shape[0] if a.shape == b.shape else None
            shape, origins = (length, *a.shape[1:]), a.origins | b.origins
            return dataclasses.replace(a, shape=shape, origins=origins, sized=a.sized and b.sized)
    return NotImplemented


def coerce(scope: Scope, value: Expr, type: tree.ValueType) -> Expr:
    """A value as one of a type that `join` has found for it."""
    if isinstance(type, Type):
        return convert(scope, value, type)
    if not isinstance(type, tuple) or value.type == type:
        return value
    items = unpack(scope, value)
    return tree.Pack(type, [coerce(scope, *pair) for pair in zip(items, type, strict=True)])


def unpack(scope: Scope, value: Expr) -> list[Expr]:
    """A tuple's items, to be evaluated once each and in order."""
    if isinstance(value, tree.Pack):
        return value.items
    first, again = scope.share(value)
    return [tree.Item(type, again if i else first, i) for i, type in enumerate(value.type)]


def _folded(node: Expr, function: Any, *arguments: Any) -> Expr:
    """The node as a constant, if its operands are constants and it cannot fail."""
    if not all(isinstance(each, Const) for each in node.children()):
        return node
    try:
        with np.errstate(all="ignore"):
            values = (each.value if isinstance(each, Const) else each for each in arguments)
            return Const(node.type, function(*values))
    except Trap:
        return node


def convert(scope: Scope, value: Expr, to: Type) -> Expr:
    if value.type == to:
        return Const(to, value.value) if isinstance(value, Const) else value
    if tree.widened(to) == FLOAT and to != FLOAT:
        return tree.Convert(FLOAT, to, convert(scope, value, FLOAT), scope.place)
    node = tree.Convert(tree.widened(to), to, value, scope.place)
    return _folded(node, arithmetic.convert, value, to, _STRICT)


def unary(scope: Scope, op: str, value: Expr) -> Expr:
    if op == "not":
        value = convert(scope, value, BOOL)
    elif op.startswith("is"):
        value = convert(scope, value, FLOAT)
    elif isinstance(value, Const) and value.literal:
        return literal(scope, {"-": -value.value, "~": ~value.value}.get(op, abs(value.value)))
    elif op == "~" and value.type == FLOAT:
        raise scope.error("`~` needs an integer, but this is a float.", "Convert it with int(...).")
    else:
        value = convert(scope, value, promote(value.type, INT))
    type = BOOL if op == "not" or op.startswith("is") else value.type
    return _folded(tree.Unary(type, op, value), arithmetic.unary, op, type, value)


def compare(op: str, left: Expr, right: Expr) -> Expr:
    left, right = adopt(left, right)
    return _folded(tree.Compare(BOOL, op, left, right), arithmetic.compare, op, left, right)


def binary(scope: Scope, op: str, left: Expr, right: Expr) -> Expr:
    if (exact := _of_literals(scope, op, left, right)) is not None:
        return exact
    exponent = right.value if op == "**" and isinstance(right, Const) else None
    left, right = adopt(left, right)
    type = promote(left.type, right.type)
    if type == FLOAT and op in _BITWISE + _SHIFTS:
        remedy = "For a power, write `**`." if op == "^" else "Convert it with int(...)."
        raise scope.error(f"`{op}` needs integers, but one side is a float.", remedy)
    if op == "/" or (exponent is not None and exponent < 0):
        type = FLOAT
    elif op in _SHIFTS:
        type = promote(left.type, INT)
    elif op not in _BITWISE:
        type = promote(type, INT)

    if exponent == 2:
        first, again = scope.share(convert(scope, left, type))
        return binary(scope, "*", first, again)
    if type == FLOAT and op == "**":
        return library_function(scope, "pow", [left, right])
    if type == FLOAT or op in ("+", "-", "*", *_BITWISE):
        left, right = convert(scope, left, type), convert(scope, right, type)
    else:
        left, right = (convert(scope, x, promote(x.type, INT)) for x in (left, right))
    node = tree.Binary(type, op, left, right, scope.place)
    return _folded(node, arithmetic.binary, op, type, left, right, _STRICT)


def _of_literals(scope: Scope, op: str, left: Any, right: Any) -> Const | None:
    """Arithmetic on literals is exact and gives a literal, so `2**32 - 1` means what it says."""
    if not (_is_literal(left) and _is_literal(right)) or op == "/":
        return None
    a, b = left.value, right.value
    if (op in ("//", "%") and b == 0) or (op in ("**", *_SHIFTS) and not 0 <= b <= 128):
        return None
    return literal(scope, arithmetic.OPERATORS[op](a, b))


def library_function(scope: Scope, name: str, arguments: list[Expr]) -> Expr:
    def fold(*values: Any) -> Any:
        return arithmetic.library_function(name, values, _STRICT)

    return _folded(tree.Math(FLOAT, name, arguments, scope.place), fold, *arguments)


def choose(scope: Scope, condition: Expr, then: Expr, otherwise: Expr) -> Expr:
    """`then if condition else otherwise`."""
    if is_number(then) and is_number(otherwise):
        then, otherwise = adopt(then, otherwise)
    type = join(then.type, otherwise.type)
    if type is NotImplemented:
        raise scope.error(
            f"one alternative is {describe(then)} and the other {describe(otherwise)}.",
            "Both must be numbers, or vectors of one element type.",
        )
    then, otherwise = coerce(scope, then, type), coerce(scope, otherwise, type)
    condition = convert(scope, condition, BOOL)
    if isinstance(condition, Const):
        return then if condition.value else otherwise
    return tree.Choice(type, condition, then, otherwise)


def count(scope: Scope, value: Expr) -> Expr:
    """A length as the number of passes of a loop."""
    return convert(scope, value, UNSIGNED_LONGLONG)
