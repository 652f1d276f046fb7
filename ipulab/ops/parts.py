"""A tensor's *part* on a tile: its elements that live there, in the tensor's order.

A tile stores its part of a variable contiguously, so a vertex on that tile can be connected to the
whole of it, however scattered it looks, and nothing is copied.
"""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np

from ipulab.graph.graph import Graph
from ipulab.graph.runs import Ints, changes, spread
from ipulab.graph.tensor import Tensor
from ipulab.machine.types import INT, Type
from ipulab.ops.internals import concat_slices


class Parts:
    """How one tensor is shared between `tiles`. `sizes` counts the elements on each.

    The flattened tensor is cut into *runs*, listed tile by tile. Run i is `lengths[i]` elements
    from `starts[i]`, and the k-th tile has the runs `first_runs[k]:first_runs[k + 1]`.
    """

    def __init__(self, graph: Graph, tensor: Tensor) -> None:
        starts, lengths, tiles = runs_of(graph, tensor)
        order = np.argsort(tiles, kind="stable")
        self.starts, self.lengths = starts[order], lengths[order]
        self.first_runs = bounds_where(changes(tiles[order]))
        self.tiles = tiles[order][self.first_runs[:-1]]
        self.bounds = bounds_of(self.lengths)[self.first_runs]
        self.sizes = np.diff(self.bounds)

    def of(self, tensor: Tensor) -> list[Tensor]:
        """Any tensor of the same size, cut up in the same way: a view for each tile."""
        return slices(gather(tensor.flatten(), self.starts, self.lengths), self.bounds)


def runs_of(graph: Graph, tensor: Tensor) -> tuple[Ints, Ints, Ints]:
    """The start, length and tile of each stretch of the flattened tensor that is on one tile.

    This is `get_tile_mapping`, without an entry for every element.
    """
    bounds, tiles = graph._intervals(tensor)
    heads = bounds_where(changes(tiles))
    return bounds[heads[:-1]], np.diff(bounds[heads]), tiles[heads[:-1]]


def add_variable_like(graph: Graph, type: Type, model: Tensor, name: str) -> Tensor:
    """`graph.clone`, with another element type."""
    variable = graph.add_variable(type, model.shape, name)
    graph._map_intervals(variable, *graph._intervals(model))
    return variable


def add_tables(graph: Graph, values: Ints, firsts: Ints, tiles: Ints, name: str) -> list[Tensor]:
    """A constant for each tile: the k-th holds `values[firsts[k]:firsts[k + 1]]`."""
    table = graph.add_constant(INT, values, name)
    graph.set_tile_mapping(table, np.repeat(tiles, np.diff(firsts)))
    return slices(table, firsts)


def add_bounds(graph: Graph, bounds: Ints, firsts: Ints, tiles: Ints, name: str) -> list[Tensor]:
    """Like `add_tables`, but each tile has its closing bound too, and counts from 0."""
    tile, step = spread(np.diff(firsts) + 1)
    own = bounds[firsts[tile] + step] - bounds[firsts[tile]]
    return add_tables(graph, own, firsts + np.arange(len(firsts)), tiles, name)


def usable_tiles(graph: Graph, *tensors: Tensor) -> range:
    """The tiles of the IPUs that hold these tensors. Links to any others are too slow to pay."""
    per_ipu = graph.target.tiles_per_ipu
    ipus = np.concatenate([runs_of(graph, tensor)[2] for tensor in tensors]) // per_ipu
    return range(ipus.min() * per_ipu, (ipus.max() + 1) * per_ipu)


def gather(tensor: Tensor, starts: Ints, lengths: Ints) -> Tensor:
    """A view of `tensor[start:start + length]` for each start and length, end to end."""
    follows = np.append(False, starts[1:] == (starts + lengths)[:-1])
    heads = bounds_where(~follows)
    starts, lengths = starts[heads[:-1]], np.diff(bounds_of(lengths)[heads])
    if len(starts) == 1:
        return tensor[starts[0] : starts[0] + lengths[0]]
    return concat_slices(tensor, starts, lengths)


def slices(tensor: Tensor, bounds: Ints) -> list[Tensor]:
    return [tensor[start:stop] for start, stop in itertools.pairwise(bounds.tolist())]


def bounds_of(lengths: Ints) -> Ints:
    """Where these lengths start when they are laid end to end, and where the last one stops."""
    return np.append(0, np.cumsum(lengths))


def bounds_where(begins: Any) -> Ints:
    """The bounds of the groups of an array, given a flag for each item that begins one."""
    return np.append(np.flatnonzero(begins), len(begins))


def ceil_div(a: Any, b: Any) -> Any:
    return -(-a // b)


def word_grain(type: Type) -> int:
    """The elements in a 32-bit word. Stores are no narrower, so two workers must not share one."""
    return max(1, 4 // type.size)


def worker_share(graph: Graph, count: Any, type: Type) -> Any:
    """How many of `count` elements each worker should write: a whole number of words.

    A tile has no integer divider, so this is worked out on the host and given to vertices as state.
    """
    grain = word_grain(type)
    return ceil_div(count, grain * graph.target.num_worker_contexts) * grain


def my_share(count: int, share: int, worker_id: int) -> tuple[int, int]:
    """In a MultiVertex: the start and stop of this worker's elements."""
    start = min(worker_id * share, count)
    return start, min(start + share, count)
