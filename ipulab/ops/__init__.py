"""Ready-made operations on tensors, built from ordinary vertices and copies.

Each is called as `ops.f(graph, operands..., program, name="")`. It adds its variables and compute
sets to the graph, appends to the Sequence `program`, and returns a mapped tensor: a new one, or
`out=`. Nothing runs until an Engine runs the program. A call that is refused changes nothing.
"""

from ipulab.ops.elementwise import (
    abs,
    add,
    cast,
    div,
    eq,
    exp,
    fill,
    ge,
    gt,
    le,
    log,
    logical_and,
    logical_not,
    logical_or,
    lt,
    maximum,
    minimum,
    mul,
    ne,
    neg,
    select,
    sqrt,
    sub,
    tanh,
)
from ipulab.ops.reduction import reduce

__all__ = [
    "abs",
    "add",
    "cast",
    "div",
    "eq",
    "exp",
    "fill",
    "ge",
    "gt",
    "le",
    "log",
    "logical_and",
    "logical_not",
    "logical_or",
    "lt",
    "maximum",
    "minimum",
    "mul",
    "ne",
    "neg",
    "reduce",
    "select",
    "sqrt",
    "sub",
    "tanh",
]
