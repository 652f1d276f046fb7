"""Lesson 5: work that runs at the same time must not share what it writes."""

import numpy as np

from ipulab.course.bench import Array, Bench
from ipulab.course.catalogue import puzzle
from ipulab.course.counts import BYTES_RECEIVED, COMPUTE_SETS, EXCHANGES, NEW_BYTES, WORKER_FLOPS
from ipulab.machine.types import FLOAT, INT


@puzzle(
    lesson=5,
    cases=[{"tiles": 1, "n": n} for n in (120, 0, 1, 5, 251)],
    budgets={WORKER_FLOPS: "2 * ceil(n / 6) + 12", COMPUTE_SETS: "2"},
    vertices="""
        class SumOfSquares(Vertex):
            x: Input[Vector[float]]
            total: Output[float]

            def compute(self):
                pass
        """,
    hints=[
        "A vertex runs on one worker. To keep six busy, add six vertices, or one `MultiVertex`.",
        "Six vertices cannot all write `out`. Give each its own element of a new variable.",
        "Vertex `w` takes `x[w * n // 6 : (w + 1) * n // 6]`. A second compute set adds up the six "
        "results, without squaring them again.",
    ],
)
def six_workers(bench: Bench, tiles: int, n: int) -> None:
    """Six workers on one tile.

    `x`, of `n` floats, and `out`, one float, are on tile 0. Make `out` the sum of the squares of
    `x`. That takes two flops an element: share them among the tile's six workers.

    This puzzle is marked with `debug=True`, and a warning fails it.
    """
    bench.input("x", FLOAT, n, 0)
    bench.output("out", FLOAT, (), 0, lambda x: x @ x)


@puzzle(
    lesson=5,
    cases=[
        {"tiles": 4, "n": 16},
        {"tiles": 1, "n": 5},
        {"tiles": 8, "n": 3},
        {"tiles": 3, "n": 1},
        {"tiles": 3, "n": 0},
        {"tiles": 7, "n": 101},
    ],
    budgets={EXCHANGES: "1", BYTES_RECEIVED: "4 * (tiles - 1)", NEW_BYTES: "8"},
    vertices="""
        class AddPrevious(Vertex):
            before: Input[int]  # the element to the left of this part
            x: InOut[Vector[int]]

            def compute(self):
                pass
        """,
    hints=[
        "Connecting `before` straight to the neighbour's last element is a race: the neighbour "
        "writes it in the same compute set.",
        "Copy those elements first, into a variable with one element on each tile. The first "
        "part needs a zero.",
        "Within a part, go from right to left, or you will add values that have already changed.",
    ],
)
def in_place(bench: Bench, tiles: int, n: int) -> None:
    """In place, without a race.

    `x` is spread over the tiles in runs, `course.parts(x)`. Add to every element the *old* value
    of the one before it, and leave `x[0]` alone: `[1, 2, 3, 4]` becomes `[1, 3, 5, 7]`. There is
    no room for a second copy of `x`.
    """
    bench.input("x", INT, n, bench.blocks(n))
    bench.in_place("x", lambda x: np.concatenate([x[:1], x[1:] + x[:-1]]))


@puzzle(
    lesson=5,
    cases=[
        {"tiles": 1, "n": 240, "bins": 4},
        {"tiles": 1, "n": 0, "bins": 3},
        {"tiles": 1, "n": 5, "bins": 7},
        {"tiles": 1, "n": 211, "bins": 1},
    ],
    budgets={WORKER_FLOPS: "ceil(n / 6) + 6 * bins", COMPUTE_SETS: "2"},
    vertices="""
        class Tally(MultiVertex):
            keys: Input[Vector[int]]
            weights: Input[Vector[float]]
            totals: Output[VectorList[float]]

            def compute(self, worker_id):
                pass
        """,
    hints=[
        "Worker `w` can take the items `range(w, len(self.keys), 6)`. But if two workers add to "
        "one bin at once, one of the additions is lost.",
        "Give every worker its own row of bins, in a new variable of shape `(6, len(out))`.",
        "Each worker sets its row to zero first. A second compute set adds up the rows.",
    ],
)
def histogram(bench: Bench, tiles: int, n: int, bins: int) -> None:
    """A histogram on six workers.

    Item `i` belongs in the bin `keys[i]`, and weighs `weights[i]`. Make `out[b]` the total weight
    in bin `b`. Everything is on tile 0. Some bins are far more popular than others, so share out
    the `n` items and not the `bins`.

    This puzzle is marked with `debug=True`, and a warning fails it.
    """

    def skewed(random: np.random.Generator) -> Array:
        return np.where(
            random.random(n) < 0.6, random.integers(bins), random.integers(bins, size=n)
        )

    bench.input("keys", INT, n, 0, skewed)
    bench.input("weights", FLOAT, n, 0)
    bench.output("out", FLOAT, bins, 0, lambda keys, weights: np.bincount(keys, weights, bins))
