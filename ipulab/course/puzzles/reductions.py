"""Lesson 4: reduce where the data are, and send only the summaries."""

import numpy as np

from ipulab.course.bench import Bench
from ipulab.course.catalogue import puzzle
from ipulab.course.counts import BUSIEST_RECEIVER, BYTES_RECEIVED, BYTES_SENT, EXCHANGES
from ipulab.machine.types import INT

_VECTORS = [
    {"tiles": 6, "n": 48},
    {"tiles": 1, "n": 5},
    {"tiles": 8, "n": 3},
    {"tiles": 4, "n": 1},
    {"tiles": 3, "n": 0},
    {"tiles": 13, "n": 1009},
]


@puzzle(
    lesson=4,
    cases=_VECTORS,
    budgets={EXCHANGES: "1", BYTES_RECEIVED: "4 * (tiles - 1)"},
    vertices="""
        class AddUp(Vertex):
            values: Input[Vector[int]]
            total: Output[int]

            def compute(self):
                pass
        """,
    advice="for tile, part in course.parts(x): ... x[part] lives on that tile.",
    hints=[
        "Each tile may send one integer. Let it add up its own part first.",
        "Add a variable of partial sums, with each element mapped to the tile that works it out.",
        "A second compute set has one vertex, on tile 0, which adds up the partial sums. The "
        "same vertex type does for both.",
    ],
)
def total(bench: Bench, tiles: int, n: int) -> None:
    """Add up a long vector.

    The `n` integers of `x` are spread over the tiles in runs, which `course.parts(x)` lists. If
    `n` is small, some tiles hold none. Put their sum in `out`, one integer on tile 0.
    """
    bench.input("x", INT, n, bench.blocks(n))
    bench.output("out", INT, (), 0, np.sum)


@puzzle(
    lesson=4,
    cases=[{"tiles": tiles} for tiles in (16, 1, 2, 5, 6, 67, 256)],
    draws=8,
    budgets={BUSIEST_RECEIVER: "12", EXCHANGES: "ceil(log2(tiles) / 2)"},
    vertices="""
        class Largest(Vertex):
            values: Input[Vector[int]]
            largest: Output[int]

            def compute(self):
                pass
        """,
    hints=[
        "A tile that holds one value and receives three can reduce four to one. Each round "
        "then leaves a quarter as many.",
        "In the first round tiles 0, 4, 8, ... do the work, in the second 0, 16, 32, ... Each "
        "round is a compute set, with a new variable for its results.",
        "Keep a tensor `level`, at first `x`, and shrink it `while len(level) > 1`. The last "
        "group may be short, and the values may all be negative.",
    ],
)
def tree_max(bench: Bench, tiles: int) -> None:
    """A tree of maxima.

    `x[t]` is one integer on tile `t`. Put the largest in `out`, on tile 0. No tile may receive
    more than three integers in one exchange.
    """

    def draw(random: np.random.Generator) -> np.ndarray:
        values = random.integers(-999, -200, tiles)
        # Often the largest is the last, which a careless tree leaves out.
        values[-1 if random.random() < 0.5 else random.integers(tiles)] = -100 - random.integers(99)
        return values

    bench.input("x", INT, tiles, bench.blocks(tiles), draw)
    bench.output("out", INT, (), 0, np.max)


@puzzle(
    lesson=4,
    cases=_VECTORS,
    budgets={EXCHANGES: "2", BYTES_SENT: "8 * (tiles - 1)"},
    vertices="""
        class Scan(Vertex):
            before: Input[int]  # the sum of everything on earlier tiles
            x: Input[Vector[int]]
            out: Output[Vector[int]]

            def compute(self):
                pass
        """,
    hints=[
        "A tile can finish alone once it knows one number: the sum of all the earlier parts.",
        "Handing that number from tile to tile takes an exchange for each. Instead, let every "
        "tile add up its part at once, as in `total`.",
        "Three compute sets: each tile's sum; on one tile, the sum of the sums before each; then "
        "`Scan` on every tile.",
    ],
)
def prefix_sum(bench: Bench, tiles: int, n: int) -> None:
    """Running totals.

    `x` and `out` are spread over the tiles in the same runs, `course.parts(x)`.
    Make `out[i] = x[0] + ... + x[i]`, as `np.cumsum` does.
    """
    bench.input("x", INT, n, bench.blocks(n))
    bench.output("out", INT, n, bench.blocks(n), np.cumsum)
