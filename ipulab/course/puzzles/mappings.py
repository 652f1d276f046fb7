"""Lesson 2: a mapping says where elements live, and a view costs nothing."""

import numpy as np

from ipulab.course.bench import Bench
from ipulab.course.catalogue import puzzle
from ipulab.course.counts import BYTES_COPIED, BYTES_RECEIVED, FULLEST_TILE, NEW_BYTES
from ipulab.machine.types import INT
from ipulab.vertex.base import Vertex
from ipulab.vertex.fields import Input, Output, Vector


@puzzle(
    lesson=2,
    cases=[
        {"tiles": 8, "n": 29},
        {"tiles": 4, "n": 64},
        {"tiles": 7, "n": 3},
        {"tiles": 1, "n": 5},
        {"tiles": 5, "n": 0},
        {"tiles": 1472, "n": 10_007},
    ],
    budgets={FULLEST_TILE: "ceil(n / tiles)"},
    mapping_only=True,
    advice="There are graph.target.num_tiles tiles. Use graph.set_tile_mapping.",
    hints=[
        "`n // tiles` elements each leaves some over. Giving them all to one tile overfills it.",
        "`set_tile_mapping` also takes an array with a tile for each element.",
        "Element `i` can go to tile `i * tiles // n`. `np.arange(n)` does that for all at once.",
    ],
)
def spread(bench: Bench, tiles: int, n: int) -> None:
    """A fair share.

    `x` has `n` elements, and no mapping yet. Map it so that the fullest tile holds as few
    elements as it can. `n` need not be a multiple of the number of tiles, and may be less.
    """
    bench.input("x", INT, n, None)


@puzzle(
    lesson=2,
    cases=[
        {"tiles": 4, "rows": 4, "columns": 6},
        {"tiles": 5, "rows": 7, "columns": 7},
        {"tiles": 8, "rows": 1, "columns": 3},
        {"tiles": 3, "rows": 13, "columns": 2},
    ],
    budgets={BYTES_RECEIVED: "0"},
    advice="Map out, and then add a Copy to program.",
    hints=[
        "`x.T` is a view, so `ipu.Copy(x.T, out)` gives the right answer with no vertex.",
        "Nothing travels if `out[j, i]` lives on the same tile as `x[i, j]`.",
        "`graph.get_tile_mapping` works on any view, and `set_tile_mapping` takes what it returns.",
    ],
)
def transpose(bench: Bench, tiles: int, rows: int, columns: int) -> None:
    """A transpose that goes nowhere.

    The elements of the matrix `x` are scattered over the tiles in no pattern. `out` has the
    transposed shape, and no mapping yet. Map it, and make it equal to `x.T`.
    """
    scattered = np.random.default_rng(0).integers(tiles, size=(rows, columns))
    bench.input("x", INT, (rows, columns), scattered)
    bench.output("out", INT, (columns, rows), None, lambda x: x.T)


class Subtract(Vertex):
    a: Input[Vector[int]]
    b: Input[Vector[int]]
    out: Output[Vector[int]]

    def compute(self) -> None:
        self.out[:] = self.a - self.b


@puzzle(
    lesson=2,
    cases=[
        {"tiles": 4, "m": 6},
        {"tiles": 1, "m": 2},
        {"tiles": 3, "m": 1},
        {"tiles": 7, "m": 101},
    ],
    budgets={BYTES_RECEIVED: "0", NEW_BYTES: "0", BYTES_COPIED: "0"},
    own_vertices=False,
    advice="Subtract has the fields a, b and out. Connect them to views.",
    hints=[
        "In NumPy, one row's differences are `row[1:] - row[:-1]`. Tensors slice in the same way.",
        "Two views of one variable may overlap, as long as they are only read.",
        "On tile `t`, connect `a` to `x[t, 1:]` and `b` to `x[t, :-1]`.",
    ],
)
def differences(bench: Bench, tiles: int, m: int) -> None:
    """Two views of one row.

    `x[t]`, of length `m`, and `out[t]`, of length `m - 1`, live on tile `t`.
    Make `out[t, i] = x[t, i + 1] - x[t, i]`, using no more memory.

    Write no vertex: use the given `Subtract`, which sets `out[:] = a - b` for three vectors.
    """
    bench.input("x", INT, (tiles, m), bench.rows)
    bench.output("out", INT, (tiles, m - 1), bench.rows, np.diff)
    bench.give(Subtract=Subtract)
