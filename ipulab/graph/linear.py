"""Ready-made mappings: even runs of a flattened tensor, and rectangular blocks."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ipulab.errors import GraphError, located

if TYPE_CHECKING:
    from ipulab.graph.graph import Graph
    from ipulab.graph.tensor import Tensor

_MIN_BYTES_PER_TILE = 128  # Poplar's default: less is not worth a tile's overhead


def linear_bounds(n: int, num_tiles: int, grain: int, minimum: int) -> NDArray[np.int64]:
    """Poplar's linear mapping: tile i takes elements `bounds[i]:bounds[i + 1]`.

    Cuts fall between grains, on the fewest tiles that leave the fullest as empty as it can be.
    """
    if n == 0:
        return np.zeros(1, np.int64)
    grain = min(grain, n)
    grains = -(-n // grain)
    fullest = -(-grains // num_tiles)
    if minimum > 0:
        usable = max(1, grains // -(-minimum // grain))
        fullest = max(fullest, -(-grains // usable))
    used = -(-grains // fullest)
    return np.minimum(np.arange(used + 1, dtype=np.int64) * grains // used * grain, n)


def map_tensor_linearly(
    graph: Graph,
    tensor: Tensor,
    min_elements_per_tile: int | None = None,
    grain_size: int | None = None,
) -> None:
    """Spread the flattened tensor evenly over the tiles, from tile 0, as Poplar does.

    By default a grain is one vector of the data path, and a tile takes at least 128 bytes.
    """
    _check_operands("map_tensor_linearly", graph, tensor)
    target, type = graph.target, tensor.element_type
    if min_elements_per_tile is None:
        min_elements_per_tile = -(-_MIN_BYTES_PER_TILE // target.type_size(type))
    if grain_size is None:
        grain_size = target.vector_width(type)
    minimum = _count("min_elements_per_tile", min_elements_per_tile, 0)
    grain = _count("grain_size", grain_size, 1)
    bounds = linear_bounds(tensor.size, target.num_tiles, grain, minimum)
    graph._map_intervals(tensor, bounds, np.arange(len(bounds) - 1))


def map_tensor_blocks(graph: Graph, tensor: Tensor, grid: Sequence[int]) -> list[tuple[slice, ...]]:
    """Cut each axis into `grid[axis]` parts, and give the blocks to tiles in row-major order.

    Returns each tile's slices: `tensor[blocks[tile]]` is the block on that tile.
    """
    _check_operands("map_tensor_blocks", graph, tensor)
    counts = [_count("each part of grid", n, 1) for n in (grid if np.iterable(grid) else [grid])]
    if len(counts) != tensor.ndim:
        problem = f"The grid {tuple(counts)} does not fit {tensor.name!r}, of shape {tensor.shape}."
        raise GraphError(located(problem, "Give a count for each axis: 1 leaves an axis whole."))
    if math.prod(counts) > graph.target.num_tiles:
        problem = (
            f"The grid {tuple(counts)} needs {math.prod(counts):,} tiles, "
            f"but the target has {graph.target.num_tiles:,}."
        )
        raise GraphError(located(problem, "Use a coarser grid, or a larger target."))
    cuts = [
        [slice(i * n // parts, (i + 1) * n // parts) for i in range(parts)]
        for n, parts in zip(tensor.shape, counts, strict=True)
    ]
    blocks = list(itertools.product(*cuts))
    for tile, block in enumerate(blocks):
        graph.set_tile_mapping(tensor[block], tile)
    return blocks


def _check_operands(function: str, graph: Any, tensor: Any) -> None:
    if not hasattr(graph, "set_tile_mapping") or not hasattr(tensor, "element_type"):
        given = f"{type(graph).__name__} and {type(tensor).__name__}"
        problem = f"{function} takes a Graph and a Tensor, not {given}."
        raise GraphError(located(problem, "graph.add_array(values) makes a tensor of an array."))


def _count(name: str, value: Any, least: int) -> int:
    if not isinstance(value, int | np.integer) or isinstance(value, bool) or value < least:
        raise GraphError(located(f"{name} cannot be {value!r:.80}.", f"Use an integer >= {least}."))
    return int(value)
