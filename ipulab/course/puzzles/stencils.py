"""Lesson 6: a stencil needs only a halo, and should copy nothing else."""

import numpy as np

from ipulab.course.bench import Array, Bench
from ipulab.course.catalogue import puzzle
from ipulab.course.counts import (
    BYTES_COPIED,
    BYTES_RECEIVED,
    EXCHANGES,
    FULLEST_TILE,
    NEW_BYTES,
    STATE_BYTES,
)
from ipulab.graph.programs import Execute
from ipulab.machine.types import FLOAT
from ipulab.vertex.base import Vertex
from ipulab.vertex.fields import Input, Output, Vector, VectorList


@puzzle(
    lesson=6,
    cases=[
        {"tiles": 4, "n": 20},
        {"tiles": 1, "n": 5},
        {"tiles": 8, "n": 3},
        {"tiles": 3, "n": 1},
        {"tiles": 3, "n": 0},
        {"tiles": 7, "n": 101},
    ],
    budgets={EXCHANGES: "1", BYTES_RECEIVED: "8 * (tiles - 1)"},
    vertices="""
        class Smooth(Vertex):
            left: Input[float]
            x: Input[Vector[float]]
            right: Input[float]
            out: Output[Vector[float]]

            def compute(self):
                pass
        """,
    hints=[
        "A part's halo is two elements: `x[part.start - 1]` and `x[part.stop]`.",
        "At the ends, connect a zero instead: `graph.add_constant(ipu.FLOAT, 0, tile=tile)`. A "
        "zero that lived on another tile would have to be sent.",
        "A part may be a single element, whose neighbours are `left` and `right`.",
    ],
)
def smooth(bench: Bench, tiles: int, n: int) -> None:
    """A halo in one dimension.

    The floats `x` and `out` are spread over the tiles in the same runs, `course.parts(x)`.
    Make `out[i] = x[i - 1] + x[i] + x[i + 1]`, where anything beyond the ends counts as zero.
    """

    def expected(x: Array) -> Array:
        padded = np.pad(x, 1)
        return padded[:-2] + x + padded[2:]

    bench.input("x", FLOAT, n, bench.blocks(n))
    bench.output("out", FLOAT, n, bench.blocks(n), expected)


@puzzle(
    lesson=6,
    cases=[
        {"tiles": 4, "rows": 16, "columns": 6},
        {"tiles": 1, "rows": 3, "columns": 4},
        {"tiles": 8, "rows": 3, "columns": 5},
        {"tiles": 3, "rows": 7, "columns": 1},
        {"tiles": 2, "rows": 1, "columns": 1},
        {"tiles": 7, "rows": 53, "columns": 31},
    ],
    budgets={
        EXCHANGES: "1",
        BYTES_RECEIVED: "8 * columns * (tiles - 1)",
        BYTES_COPIED: "0",
        NEW_BYTES: "12 * columns",
        STATE_BYTES: "64 * ceil(rows / tiles)",
    },
    advice="Write your own vertex, in a %%vertex cell above this one.",
    hints=[
        "One field for the strip together with its halo is not contiguous on the tile, so all "
        "of the strip is copied into a buffer before every sweep.",
        "Give the vertex three inputs: the row above, its own strip, and the row below. The "
        "first and last strips need a row of zeros on their own tile.",
        "As a `VectorList`, the strip is `self.x[i][j]`. Take the value above from the halo if "
        "`i == 0`, and from `self.x[i - 1][j]` otherwise.",
    ],
)
def strips(bench: Bench, tiles: int, rows: int, columns: int) -> None:
    """No hidden copies.

    The matrices `x` and `out` are cut into the same strips of whole rows, `course.parts(x)`. Make
    each element of `out` the sum of the four neighbours of that place in `x`: above, below, left
    and right. Anything outside counts as zero. Nothing may be copied within a tile, and there is
    no room for a vertex for every element.
    """

    def expected(x: Array) -> Array:
        padded = np.pad(x, 1)
        return padded[:-2, 1:-1] + padded[2:, 1:-1] + padded[1:-1, :-2] + padded[1:-1, 2:]

    owners = bench.blocks(rows)[:, None]
    bench.input("x", FLOAT, (rows, columns), owners)
    bench.output("out", FLOAT, (rows, columns), owners, expected)


class ScatteredStencil(Vertex):
    """Works on any set of cells. Row k of `neighbours` has each cell's neighbour on side k."""

    neighbours: Input[VectorList[float]]
    out: Output[Vector[float]]

    def compute(self) -> None:
        self.out[:] = 0
        for side in self.neighbours:
            self.out[:] = self.out + side


@puzzle(
    lesson=6,
    cases=[
        {"tiles": 12, "rows": 18, "columns": 24},
        {"tiles": 16, "rows": 32, "columns": 32},
        {"tiles": 16, "rows": 64, "columns": 16},
        {"tiles": 7, "rows": 13, "columns": 29},
        {"tiles": 1, "rows": 5, "columns": 5},
        {"tiles": 4, "rows": 1, "columns": 1},
        {"tiles": 30, "rows": 23, "columns": 79},
    ],
    budgets={
        FULLEST_TILE: "ceil(rows / p) * ceil(columns / q)",
        BYTES_RECEIVED: "8 * ((p - 1) * columns + (q - 1) * rows)",
    },
    mapping_only=True,
    advice="There are graph.target.num_tiles tiles. Map x.",
    hints=[
        "Work goes with a block's area, and the halo with its edge. Squares have the least edge.",
        "`ipu.map_tensor_blocks(graph, x, (p, q))` makes `p - 1` cuts across and `q - 1` down.",
        "Try every `p` that divides the number of tiles, and keep the one whose cuts are "
        "shortest. The matrix need not be square.",
    ],
)
def square_blocks(bench: Bench, tiles: int, rows: int, columns: int) -> None:
    """Choose the cuts.

    Map the matrix `x`. The checker then runs the stencil of `strips` on your mapping, with each
    element worked out on its own tile. Be as well balanced, and exchange as little, as the best
    grid of `p` by `q` blocks with `p * q == tiles`. Finding `p` and `q` is up to you.
    """
    x = bench.input("x", FLOAT, (rows, columns), None)
    grids = [(p, tiles // p) for p in range(1, tiles + 1) if tiles % p == 0]
    p, q = min(grids, key=lambda grid: (grid[0] - 1) * columns + (grid[1] - 1) * rows)
    bench.sizes.update(p=p, q=q)

    def sweep() -> None:
        graph = bench.graph
        # At an edge a cell stands in for its missing neighbour, which moves no bytes either.
        cells = np.pad(np.arange(x.size).reshape(x.shape), 1, mode="edge")
        sides = [cells[:-2, 1:-1], cells[2:, 1:-1], cells[1:-1, :-2], cells[1:-1, 2:]]
        owners, out = graph.get_tile_mapping(x), graph.clone(x, "out").flatten()
        stencil = graph.add_compute_set("stencil")
        for tile in np.unique(owners):
            fields = {
                "neighbours": [x.flatten()[side[owners == tile]] for side in sides],
                "out": out[np.flatnonzero(owners == tile)],
            }
            graph.add_vertex(stencil, ScatteredStencil, fields, tile=tile)
        bench.program.add(Execute(stencil))

    bench.afterwards = sweep
