"""What the element-wise vertices cost.

They stand for PopLibs' hand-written loops, which move 64 bits at a time, so counting the operations
in their Python would make them too slow. docs/operations.md says where each figure comes from.
"""

from __future__ import annotations

from typing import NamedTuple

from ipulab.graph.estimates import VertexIntrospector, VertexPerfEstimate
from ipulab.machine.target import Target
from ipulab.machine.types import FLOAT, HALF, Type
from ipulab.ops.parts import ceil_div


class Loop(NamedTuple):
    """One pass of an inner loop takes `cycles` of a worker, and deals with `elements`."""

    cycles: int
    elements: int


# One worker's cycles outside the loop. Fitted to an add of 10 floats on a Bow.
OVERHEAD_CYCLES = 44

# Published for add and mul. The other operations of one instruction are assumed to be the same.
_SIMPLE = {FLOAT: Loop(3, 2), HALF: Loop(3, 4)}
_SIMPLE_INTEGER = Loop(7, 1)
_PUBLISHED = {
    "div": {FLOAT: Loop(10, 2), HALF: Loop(21, 4)},
    "sqrt": {FLOAT: Loop(10, 2), HALF: Loop(23, 4)},
    "exp": {FLOAT: Loop(6, 2), HALF: Loop(4, 4)},
    "log": {FLOAT: Loop(12, 2), HALF: Loop(4, 4)},
    "tanh": {FLOAT: Loop(12, 2), HALF: Loop(4, 4)},
}
_INTEGER_DIVIDE = {"i": Loop(277, 1), "u": Loop(265, 1)}
_WIDE = 3  # assumed, as for counted vertices: a 64-bit integer takes two registers and a carry
_ARITHMETIC = ("add", "sub", "mul", "minimum", "maximum", *_PUBLISHED)


def inner_loop(operation: str, type: Type) -> Loop:
    if type.dtype.kind == "f":
        return _PUBLISHED.get(operation, _SIMPLE)[HALF if type.is_quarter else type]
    loop = _INTEGER_DIVIDE[type.dtype.kind] if operation == "floor_div" else _SIMPLE_INTEGER
    return Loop(loop.cycles * (_WIDE if type.size == 8 else 1), 1)


def estimate_operation(vertex: VertexIntrospector, target: Target) -> VertexPerfEstimate:
    operation, type = vertex.template_args[:2]
    size = vertex.field("out").size
    flops = size if type.dtype.kind == "f" and operation in _ARITHMETIC else 0
    return VertexPerfEstimate(_cycles(inner_loop(operation, type), size, target), flops)


def estimate_cast(vertex: VertexIntrospector, target: Target) -> int:
    """Assumed: a simple operation on the slower of the two types."""
    loops = [inner_loop("cast", type) for type in vertex.template_args[:2]]
    return max(_cycles(loop, vertex.field("out").size, target) for loop in loops)


def estimate_fill(vertex: VertexIntrospector, target: Target) -> int:
    """Assumed: one 64-bit store a cycle."""
    return _cycles(Loop(1, 8 // vertex.template_args[0].size), vertex.field("out").size, target)


def _cycles(loop: Loop, size: int, target: Target) -> int:
    """The cycles of the busiest worker."""
    passes = ceil_div(size, loop.elements * target.num_worker_contexts)
    return int(OVERHEAD_CYCLES + passes * loop.cycles)
