"""Lesson 3: a superstep costs w + gh + l, so have few of them, and keep h small."""

import numpy as np

from ipulab.course.bench import Bench
from ipulab.course.catalogue import puzzle
from ipulab.course.counts import BUSIEST_RECEIVER, BYTES_RECEIVED, EXCHANGES
from ipulab.machine.types import INT

_RINGS = [
    {"tiles": 6, "m": 4},
    {"tiles": 1, "m": 3},
    {"tiles": 2, "m": 1},
    {"tiles": 3, "m": 0},
    {"tiles": 13, "m": 29},
]


@puzzle(
    lesson=3,
    cases=_RINGS,
    budgets={EXCHANGES: "1", BYTES_RECEIVED: "4 * m * tiles"},
    advice="This needs no vertex.",
    hints=[
        "`ipu.Copy(source, destination)` between tiles is an exchange.",
        "Copies that stand next to each other share one exchange, if none needs another's result.",
        "Or one copy does it all: `ipu.roll` is NumPy's `roll`, as a view. Mind the axis.",
    ],
)
def rotate(bench: Bench, tiles: int, m: int) -> None:
    """Pass it on.

    `x[t]` and `out[t]` are rows of `m` integers on tile `t`. Every tile passes its row to the
    next, and the last to the first: `out[t] = x[t - 1]`. Pay for one sync only.
    """
    bench.input("x", INT, (tiles, m), bench.rows)
    bench.output("out", INT, (tiles, m), bench.rows, lambda x: np.roll(x, 1, axis=0))


@puzzle(
    lesson=3,
    cases=_RINGS,
    budgets={EXCHANGES: "1", BYTES_RECEIVED: "8 * m * tiles"},
    vertices="""
        class AddRows(Vertex):
            left: Input[Vector[int]]
            right: Input[Vector[int]]
            out: Output[Vector[int]]

            def compute(self):
                pass
        """,
    hints=[
        "A vertex may be connected to rows on other tiles. `Execute` fetches them first.",
        "All the inputs of one compute set arrive in one exchange. An output that lives on "
        "another tile costs a second.",
        "Put the vertex for `out[t]` on tile `t`, with `x[t - 1]` and `x[(t + 1) % len(x)]`.",
    ],
)
def ring_sum(bench: Bench, tiles: int, m: int) -> None:
    """Both neighbours in one superstep.

    The tiles form a ring, and `x[t]` and `out[t]` are rows of `m` integers on tile `t`. Make
    `out[t]` the sum of its neighbours' rows, `x[t - 1] + x[t + 1]`, wrapping round at the ends.
    """
    bench.input("x", INT, (tiles, m), bench.rows)
    bench.output("out", INT, (tiles, m), bench.rows, lambda x: np.roll(x, 1, 0) + np.roll(x, -1, 0))


@puzzle(
    lesson=3,
    cases=[
        {"tiles": 6, "m": 24},
        {"tiles": 1, "m": 5},
        {"tiles": 7, "m": 3},
        {"tiles": 4, "m": 0},
        {"tiles": 13, "m": 101},
    ],
    budgets={EXCHANGES: "2", BUSIEST_RECEIVER: "4 * tiles * ceil(m / tiles)"},
    vertices="""
        class ColumnSums(Vertex):
            rows: Input[VectorList[int]]  # a matrix: self.rows[i][j]
            out: Output[Vector[int]]

            def compute(self):
                pass
        """,
    hints=[
        "If tile 0 adds up everything, it receives `tiles - 1` whole rows while the others idle.",
        "Share out the columns. Each tile then receives a short piece of every row.",
        "Tile `t` takes the columns from `t * m // tiles` up to `(t + 1) * m // tiles`. Connect "
        "those of `x` and of `out`: the second exchange takes the sums home.",
    ],
)
def column_sums(bench: Bench, tiles: int, m: int) -> None:
    """Keep h small.

    `x[t]` is a row of `m` integers on tile `t`, and all of `out` is on tile 0. Make `out` the sum
    of the rows. An exchange lasts as long as its busiest tile, so let no tile receive much more
    than one row's worth at a time.
    """
    bench.input("x", INT, (tiles, m), bench.rows)
    bench.output("out", INT, m, 0, lambda x: x.sum(axis=0))
