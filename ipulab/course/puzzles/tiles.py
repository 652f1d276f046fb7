"""Lesson 1: a vertex runs on one tile, and is cheapest where its data are."""

from ipulab.course.bench import Bench
from ipulab.course.catalogue import puzzle
from ipulab.course.counts import BYTES_RECEIVED
from ipulab.machine.types import INT


@puzzle(
    lesson=1,
    cases=[
        {"tiles": 4, "tile": 2, "n": 8},
        {"tiles": 4, "tile": 0, "n": 1},
        {"tiles": 7, "tile": 6, "n": 13},
        {"tiles": 2, "tile": 1, "n": 0},
    ],
    budgets={BYTES_RECEIVED: "0"},
    vertices="""
        class AddTen(Vertex):
            x: Input[Vector[int]]
            out: Output[Vector[int]]

            def compute(self):
                pass  # Fill in self.out.
        """,
    advice="""
        1. Make a compute set: graph.add_compute_set("add").
        2. Put an AddTen in it: graph.add_vertex(...).
        3. Run it: program.add(ipu.Execute(...)).
        """,
    hints=[
        "In `compute`, loop over `range(len(self.x))` and set `self.out[i]`. Run the vertex's "
        "cell again after you change it.",
        'The connections are `{"x": x, "out": out}`: from the name of a field to a tensor.',
        "A vertex on any other tile must have `x` sent to it. Give `add_vertex` `tile=tile`.",
    ],
)
def add_ten(bench: Bench, tiles: int, tile: int, n: int) -> None:
    """A first vertex.

    `x` and `out` are vectors of integers, and both live on the tile numbered `tile`.
    Make `out[i] = x[i] + 10`, with no byte travelling between tiles.
    """
    bench.input("x", INT, n, tile)
    bench.output("out", INT, n, tile, lambda x: x + 10)
    bench.give(tile=tile)


@puzzle(
    lesson=1,
    cases=[
        {"tiles": 4, "m": 5},
        {"tiles": 1, "m": 3},
        {"tiles": 7, "m": 1},
        {"tiles": 3, "m": 0},
        {"tiles": 31, "m": 17},
    ],
    budgets={BYTES_RECEIVED: "0"},
    vertices="""
        class RowSum(Vertex):
            row: Input[Vector[int]]
            total: Output[int]

            def compute(self):
                pass  # Set self.total.
        """,
    advice="There are len(x) tiles. Give each a vertex.",
    hints=[
        "A vertex sees one row. Loop `for tile in range(len(x))`, and add a vertex each time.",
        "Connect `x[tile]` and `out[tile]`, and put the vertex on that same tile.",
        "An `Output` starts as junk, so `self.total += ...` is wrong. Add up in a local variable, "
        "or use `sum(self.row)`.",
    ],
)
def row_sums(bench: Bench, tiles: int, m: int) -> None:
    """Every tile at once.

    `x` has a row of `m` integers for each tile: `x[t]` lives on tile `t`, and so does `out[t]`.
    Make `out[t]` the sum of `x[t]`.
    """
    bench.input("x", INT, (tiles, m), bench.rows)
    bench.output("out", INT, tiles, bench.blocks(tiles), lambda x: x.sum(axis=1))
