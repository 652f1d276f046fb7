"""Lesson 7: the matrix stays where it is, and as little as possible of the vector travels."""

import itertools
import math

import numpy as np

from ipulab.course.bench import Array, Bench
from ipulab.course.catalogue import puzzle
from ipulab.course.counts import BYTES_RECEIVED, EXCHANGES
from ipulab.machine.types import FLOAT


@puzzle(
    lesson=7,
    cases=[
        {"tiles": 4, "rows": 12, "columns": 8},
        {"tiles": 1, "rows": 3, "columns": 5},
        {"tiles": 8, "rows": 3, "columns": 2},
        {"tiles": 3, "rows": 1, "columns": 1},
        {"tiles": 7, "rows": 53, "columns": 31},
    ],
    budgets={EXCHANGES: "1", BYTES_RECEIVED: "4 * columns * (tiles - 1)"},
    vertices="""
        class RowTimesVector(Vertex):
            row: Input[Vector[float]]
            x: Input[Vector[float]]
            out: Output[float]

            def compute(self):
                pass
        """,
    hints=[
        "`out[i]` is the dot product of `a[i]` with all of `x`.",
        "Put the vertex for row `i` on the tile that holds that row: `course.parts(a)` says which.",
        "However many vertices of a tile read `x`, it arrives there only once.",
    ],
)
def matvec(bench: Bench, tiles: int, rows: int, columns: int) -> None:
    """A matrix times a vector, by rows.

    The matrix `a` is cut into strips of whole rows, `course.parts(a)`, and `out[i]` lives with
    `a[i]`. The vector `x` is spread over the tiles. Make `out = a @ x`.
    """
    bench.input("a", FLOAT, (rows, columns), bench.blocks(rows)[:, None])
    bench.input("x", FLOAT, columns, bench.blocks(columns))
    bench.output("out", FLOAT, rows, bench.blocks(rows), np.matmul)


@puzzle(
    lesson=7,
    cases=[
        {"tiles": 9, "n": 12},
        {"tiles": 1, "n": 3},
        {"tiles": 4, "n": 1},
        {"tiles": 16, "n": 3},
        {"tiles": 25, "n": 53},
    ],
    budgets={EXCHANGES: "2", BYTES_RECEIVED: "8 * n * (q - 1)"},
    advice="q = len(cuts). Your RowTimesVector may serve again.",
    hints=[
        "Tile `r * q + c` needs only `x[cuts[c]]`. With it, it can work out a part of the sum for "
        "each of its rows.",
        "Keep those in a variable of shape `(n, q)`, with each on the tile that works it out.",
        "A second compute set adds up the `q` parts of each row, on the tile where `out` wants it.",
    ],
)
def matvec_blocks(bench: Bench, tiles: int, n: int) -> None:
    """A matrix times a vector, by blocks.

    The tiles form a `q` by `q` grid, and `cuts` is a list of `q` slices, of which some may be
    empty. The block `a[cuts[r], cuts[c]]` of the `n` by `n` matrix is on tile `r * q + c`. The
    pieces `x[cuts[k]]` and `out[cuts[k]]` are on the diagonal, on tile `k * q + k`.

    Make `out = a @ x`. By rows the traffic grew with the number of tiles. Now let it grow with
    their square root.
    """
    q = bench.sizes["q"] = math.isqrt(tiles)
    bounds = [k * n // q for k in range(q + 1)]
    part = np.repeat(np.arange(q), np.diff(bounds))
    bench.input("a", FLOAT, (n, n), part[:, None] * q + part)
    bench.input("x", FLOAT, n, part * (q + 1))
    bench.output("out", FLOAT, n, part * (q + 1), np.matmul)
    bench.give(cuts=[slice(*pair) for pair in itertools.pairwise(bounds)])


@puzzle(
    lesson=7,
    cases=[
        {"tiles": 4, "n": 32},
        {"tiles": 1, "n": 5},
        {"tiles": 8, "n": 3},
        {"tiles": 2, "n": 1},
        {"tiles": 7, "n": 101},
    ],
    budgets={EXCHANGES: "1", BYTES_RECEIVED: "4 * needed"},
    advice="starts and columns are NumPy arrays, so you can look at them here.",
    hints=[
        "Row `i` is `values[starts[i] : starts[i + 1]]`, and it may be empty.",
        "The exchange is planned before the run, and so is the pattern. Fetch only the elements "
        "of `x` that a row uses.",
        "`x[columns[starts[i] : starts[i + 1]]]` is a view of just those, in the right order. "
        "What is left is a dot product.",
    ],
)
def sparse_matvec(bench: Bench, tiles: int, n: int) -> None:
    """Fetch only what is needed.

    A sparse `n` by `n` matrix is stored by rows (CSR). Row `i` has `values[k]` in the column
    `columns[k]`, for each `k` from `starts[i]` up to `starts[i + 1]`. `starts` and `columns` are
    NumPy arrays, and `values` is a tensor. Row `i`, `x[i]` and `out[i]` share a tile: see
    `course.parts(x)`.

    Make `out` the matrix times `x`. In the budget, `needed` counts for each tile the elements of
    `x` that its rows use and that it does not hold.
    """
    index, owners = np.arange(n), bench.blocks(n)
    pattern = abs(index[:, None] - index) <= 1
    pattern[index[::2], (index[::2] * 17 + 5) % n] = True  # a few far from the diagonal
    pattern[3::7] = False
    rows, columns = np.nonzero(pattern)

    def expected(values: Array, x: Array) -> Array:
        return np.bincount(rows, values * x[columns], n)

    bench.give(starts=np.searchsorted(rows, np.arange(n + 1)), columns=columns.copy())
    bench.input("values", FLOAT, len(rows), owners[rows])
    bench.input("x", FLOAT, n, owners)
    bench.output("out", FLOAT, n, owners, expected)
    wanted = {(owners[i], j) for i, j in zip(rows, columns, strict=True) if owners[i] != owners[j]}
    bench.sizes["needed"] = len(wanted)
