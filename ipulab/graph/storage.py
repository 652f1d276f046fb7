"""What a tensor is a view of.

Every variable has a range in its graph's *logical* address space, counted in bytes, in which its
elements lie in C order whatever their tiles. A tensor is a strided window on either that space or
a `Composite`, a sequence of elements that no single window can describe.
"""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING

from ipulab.errors import Site
from ipulab.graph.runs import Ints, Runs
from ipulab.machine.types import Type

if TYPE_CHECKING:
    from ipulab.graph.graph import Graph
    from ipulab.graph.tensor import Tensor
    from ipulab.graph.windows import Windows

UNMAPPED = -1


@dataclasses.dataclass(eq=False, slots=True)
class Variable:
    """A variable or a constant.

    `mapping` is one tile for all of it, or (starts, tiles): the elements from the logical address
    `starts[k]` up to the next start live on `tiles[k]`.
    """

    graph: Graph
    name: str
    type: Type
    shape: tuple[int, ...]
    itemsize: int
    address: int
    nbytes: int
    constant: bool
    site: Site
    mapping: int | tuple[Ints, Ints] = UNMAPPED


@dataclasses.dataclass(eq=False, slots=True)
class Composite:
    """The elements of `parts`, one part after another. Windows on it count in elements.

    With `rows` above 1, every part is cut into that many rows, and the parts take turns row by
    row: that is a concatenation along an inner axis. `windows.resolve` works out `runs` when they
    are first needed, and then lets go of the parts.
    """

    graph: Graph
    name: str
    depth: int  # 1 more than that of the deepest composite among the parts
    parts: tuple[Tensor, ...] | Windows
    rows: int = 1
    runs: Runs | None = None
