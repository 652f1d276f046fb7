"""Lesson 9: a lookup patches its exchange, so only the wanted elements are received.

Each lookup is two exchanges. An offset goes to every sender, and the result comes back.
"""

import numpy as np

from ipulab.course.bench import Array, Bench
from ipulab.course.catalogue import puzzle
from ipulab.course.counts import BYTES_RECEIVED, EXCHANGES, JDL_SETUPS
from ipulab.machine.types import INT


@puzzle(
    lesson=9,
    cases=[
        {"tiles": 6, "m": 12, "size": 4},
        {"tiles": 2, "m": 1, "size": 1},
        {"tiles": 4, "m": 7, "size": 7},
        {"tiles": 32, "m": 101, "size": 13},
    ],
    budgets={EXCHANGES: "2", BYTES_RECEIVED: "4 * (size + tiles)"},
    draws=4,
    advice="ipu.jdl.create_programs gives two programs.",
    hints=[
        "`table[which]` cannot work: `which` has no value until the program runs.",
        "The arguments of `ipu.jdl.create_programs` are the graph, the data, the tile selector, "
        "the element selector and the result.",
        "Add its `.setup` to the program, and then its `.exchange`.",
    ],
)
def lookup(bench: Bench, tiles: int, m: int, size: int) -> None:
    """One lookup.

    `table[t]` is a row of `m` integers on tile `t`. The last tile has no row: it holds the two
    integers `which` and `where`, and `out`, of length `size`.
    Make `out = table[which, where : where + size]`.
    """
    last = tiles - 1
    bench.input("table", INT, (last, m), bench.rows[:last])
    bench.input("which", INT, (), last, lambda random: random.integers(last))
    bench.input("where", INT, (), last, lambda random: random.integers(m - size + 1))
    bench.output("out", INT, size, last, lambda table, which, where: table[which, where:][:size])


@puzzle(
    lesson=9,
    cases=[
        {"tiles": 5, "rows": 12, "per_tile": 3, "width": 4},
        {"tiles": 2, "rows": 1, "per_tile": 1, "width": 1},
        {"tiles": 8, "rows": 3, "per_tile": 2, "width": 5},
        {"tiles": 16, "rows": 101, "per_tile": 7, "width": 13},
    ],
    budgets={EXCHANGES: "2", BYTES_RECEIVED: "4 * (width + tiles)"},
    draws=6,
    vertices="""
        class Locate(Vertex):
            row: Input[int]
            which: Output[int]
            where: Output[int]
            per_tile: int
            width: int

            def compute(self):
                pass
        """,
    hints=[
        "Add two variables on tile 0 for the selectors, and let a vertex there work them out.",
        "The tile selector is a tile's own number, and the table starts on tile 1.",
        "The element selector counts elements, not rows, from the start of that tile's part.",
    ],
)
def fetch_row(bench: Bench, tiles: int, rows: int, per_tile: int, width: int) -> None:
    """Work out the selectors.

    `table` has rows of `width` integers. The first `per_tile` rows are on tile 1, the next
    `per_tile` on tile 2, and so on. Tile 0 holds the integer `row`, and `out`.
    Make `out = table[row]`.
    """
    bench.input("table", INT, (rows, width), 1 + np.arange(rows)[:, None] // per_tile)
    bench.input("row", INT, (), 0, lambda random: random.integers(rows))
    bench.output("out", INT, width, 0, lambda table, row: table[row])
    bench.give(per_tile=per_tile)


@puzzle(
    lesson=9,
    cases=[
        {"tiles": 5, "per_tile": 16, "hops": 3},
        {"tiles": 2, "per_tile": 1, "hops": 1},
        {"tiles": 3, "per_tile": 5, "hops": 0},
        {"tiles": 8, "per_tile": 211, "hops": 23},
    ],
    budgets={EXCHANGES: "2 * hops", BYTES_RECEIVED: "4 * (tiles + 1) * hops", JDL_SETUPS: "1"},
    advice="Your Locate may serve again, with rows of one element.",
    hints=[
        "Copy `start` to `out`. Each hop then replaces `out` with `links[out]`.",
        "A lookup's result is a variable like any other, so the next selectors can come from it.",
        "The plans last. Run `.setup` once, and put only the vertex and `.exchange` in a `Repeat`.",
    ],
)
def pointer_chase(bench: Bench, tiles: int, per_tile: int, hops: int) -> None:
    """Follow the links.

    `links[i]` is the node that comes after node `i`. The first `per_tile` links are on tile 1, the
    next on tile 2, and so on. Tile 0 holds the integers `start` and `out`. Follow `hops` links
    from the node `start`, and leave the node that you reach in `out`.
    """
    n = (tiles - 1) * per_tile

    def ring(random: np.random.Generator) -> Array:
        """One cycle through all the nodes, so that a hop too many or too few shows."""
        order = random.permutation(n)
        return np.roll(order, -1)[np.argsort(order)]

    def expected(links: Array, node: Array) -> Array:
        for _ in range(hops):
            node = links[node]
        return node

    bench.input("links", INT, n, 1 + np.arange(n) // per_tile, ring)
    bench.input("start", INT, (), 0, lambda random: random.integers(n))
    bench.output("out", INT, (), 0, expected)
    bench.give(per_tile=per_tile, hops=hops)
