"""Lesson 10: number formats, layouts and links each have a price in bytes."""

import numpy as np

from ipulab.course.bench import Array, Bench
from ipulab.course.catalogue import puzzle
from ipulab.course.counts import (
    BYTES_BETWEEN_IPUS,
    BYTES_COPIED,
    BYTES_RECEIVED,
    EXCHANGES,
    NEW_BYTES,
    STATE_BYTES,
)
from ipulab.machine.types import FLOAT, INT


@puzzle(
    lesson=10,
    cases=[
        {"tiles": 4, "m": 8},
        {"tiles": 1, "m": 3},
        {"tiles": 2, "m": 1},
        {"tiles": 3, "m": 0},
        {"tiles": 7, "m": 31},
    ],
    budgets={EXCHANGES: "1", BYTES_RECEIVED: "2 * m * tiles"},
    advice="Write your own vertices, in a %%vertex cell above this one.",
    hints=[
        "A `HALF` takes 2 bytes and keeps 11 bits, which is just over three decimal digits.",
        "A `Copy` never converts. A vertex does, when it stores a float in an "
        "`Output[Vector[HALF]]`.",
        "Convert on the tile that sends, into a variable on that tile. Convert back on the tile "
        "that receives.",
    ],
)
def half_the_bytes(bench: Bench, tiles: int, m: int) -> None:
    """Half the bytes.

    This is `rotate` again, with floats: `x[t]` and `out[t]` are rows of `m` on tile `t`, and
    `out[t]` must become `x[t - 1]`. The values lie between 0.01 and 10,000, and the answer need
    only be right to one part in a thousand.
    """

    def draw(random: np.random.Generator) -> Array:
        return 10 ** random.uniform(-2, 4, (tiles, m))

    bench.input("x", FLOAT, (tiles, m), bench.rows, draw)
    bench.output("out", FLOAT, (tiles, m), bench.rows, lambda x: np.roll(x, 1, 0), tolerance=1e-3)


@puzzle(
    lesson=10,
    cases=[
        {"tiles": 4, "m": 8},
        {"tiles": 1, "m": 1},
        {"tiles": 3, "m": 0},
        {"tiles": 7, "m": 1009},
    ],
    budgets={STATE_BYTES: "12", BYTES_RECEIVED: "0", BYTES_COPIED: "0", NEW_BYTES: "0"},
    vertices="""
        class LeanAdd(Vertex):
            x: Input[Vector[float]]
            y: Input[Vector[float]]
            out: Output[Vector[float]]

            def compute(self):
                pass
        """,
    hints=[
        "Take `--quiet` off the vertex's cell, and its card shows where the bytes go.",
        "The three vectors have one length, so only one of them needs to store it.",
        "`Vector[float, VectorLayout.ONE_PTR]` is a bare pointer, with no `len`. `SHORT_SPAN` "
        "packs a pointer and a short length into 4 bytes.",
    ],
)
def lean_state(bench: Bench, tiles: int, m: int) -> None:
    """A lean vertex.

    `x[t]`, `y[t]` and `out[t]` are rows of at most 2,000 floats on tile `t`. Make `out = x + y`.
    A vertex with three plain vectors has 24 bytes of state. Manage with half of that.
    """
    bench.input("x", FLOAT, (tiles, m), bench.rows)
    bench.input("y", FLOAT, (tiles, m), bench.rows)
    bench.output("out", FLOAT, (tiles, m), bench.rows, np.add)


@puzzle(
    lesson=10,
    cases=[
        {"ipus": 2, "tiles": 8, "n": 64},
        {"ipus": 1, "tiles": 3, "n": 7},
        {"ipus": 4, "tiles": 12, "n": 5},
        {"ipus": 2, "tiles": 4, "n": 0},
        {"ipus": 4, "tiles": 28, "n": 1009},
    ],
    budgets={BYTES_BETWEEN_IPUS: "4 * (ipus - 1)", BYTES_RECEIVED: "8 * tiles", EXCHANGES: "3"},
    advice="Tile t is on IPU t // graph.target.tiles_per_ipu.",
    hints=[
        "Your `total` sends one integer from every tile to tile 0, and many of those cross a link.",
        "Add a stage between the two: one tile of each IPU adds up that IPU's partial sums.",
        "An IPU may hold none of `x`. Its sum is then of nothing, which is 0.",
    ],
)
def two_chips(bench: Bench, tiles: int, ipus: int, n: int) -> None:
    """Spare the links.

    This is `total` again, on several IPUs: put the sum of `x`, whose runs are
    `course.parts(x)`, in `out` on tile 0. The links between IPUs are far slower than the exchange
    within one, so let only one integer leave each IPU.
    """
    bench.input("x", INT, n, bench.blocks(n))
    bench.output("out", INT, (), 0, np.sum)
