"""Lesson 8: the data decide what is computed, but the exchanges are fixed in advance."""

import numpy as np

from ipulab.course.bench import Array, Bench
from ipulab.course.catalogue import puzzle
from ipulab.course.counts import BUSIEST_RECEIVER, BYTES_RECEIVED, EXCHANGES, NEW_BYTES
from ipulab.machine.types import INT


def _sorted(x: Array) -> Array:
    return np.sort(x, axis=None)


@puzzle(
    lesson=8,
    cases=[{"tiles": 2, "m": m} for m in (6, 1, 0, 2, 101)],
    budgets={EXCHANGES: "1", BYTES_RECEIVED: "8 * m"},
    draws=6,
    vertices="""
        class MergeSplit(Vertex):
            mine: Input[Vector[int]]
            theirs: Input[Vector[int]]
            out: Output[Vector[int]]
            keep_low: bool

            def compute(self):
                pass
        """,
    hints=[
        "Merging on one tile and sending half back takes two exchanges. Let both tiles merge.",
        "Tile 0 merges from the front, and stops after `m` elements. Tile 1 does so from the back.",
        "Or pair `mine[i]` with `theirs[m - 1 - i]`: the smaller of each pair belongs to the low "
        "half. Then `self.out.sort()`.",
    ],
)
def merge_split(bench: Bench, tiles: int, m: int) -> None:
    """Merge and split.

    Tiles 0 and 1 each hold a sorted row of `m` integers, `x[0]` and `x[1]`. Put the smallest `m`
    of them all in `out[0]`, on tile 0, and the largest `m` in `out[1]`, on tile 1, both sorted.
    """
    bench.input("x", INT, (2, m), bench.rows, lambda r: np.sort(r.integers(-50, 51, (2, m))))
    bench.output("out", INT, (2, m), bench.rows, _sorted)


@puzzle(
    lesson=8,
    cases=[
        {"tiles": 6, "m": 4, "order": "random"},
        {"tiles": 1, "m": 5, "order": "random"},
        {"tiles": 2, "m": 1, "order": "descending"},
        {"tiles": 3, "m": 0, "order": "random"},
        {"tiles": 7, "m": 3, "order": "descending"},
        {"tiles": 12, "m": 13, "order": "descending"},
    ],
    budgets={EXCHANGES: "tiles", BUSIEST_RECEIVER: "4 * m", NEW_BYTES: "16 * m"},
    advice="Your MergeSplit does most of the work.",
    hints=[
        "Sort each row on its own tile. Then let neighbours merge and split, again and again.",
        "Pair tiles (0, 1), (2, 3), ... in even rounds and (1, 2), (3, 4), ... in odd ones. "
        "`tiles` rounds are enough for any input, and fewer are not.",
        "A round cannot write the rows that it reads. Go back and forth between two variables, "
        "and do not forget a tile that has no partner.",
    ],
)
def sort_tiles(bench: Bench, tiles: int, m: int, order: str) -> None:
    """Sort across the tiles.

    `x[t]` and `out[t]` are rows of `m` integers on tile `t`. Sort all of `x` into `out`, so that
    `out.flatten()` ascends. A tile may receive only one row at a time, and has room for few.
    """

    def draw(random: np.random.Generator) -> Array:
        values = random.integers(-99, 100, tiles * m)
        return np.sort(values)[::-1] if order == "descending" else values

    bench.input("x", INT, (tiles, m), bench.rows, draw)
    bench.output("out", INT, (tiles, m), bench.rows, _sorted)


def _distances(edges: Array) -> Array:
    distance = np.where(np.arange(len(edges)) == 0, 0, -1)
    for level in range(len(edges)):
        distance[(distance < 0) & edges[distance == level].any(axis=0)] = level + 1
    return distance


@puzzle(
    lesson=8,
    cases=[
        {"tiles": 4, "n": 16, "shape": "random"},
        {"tiles": 1, "n": 5, "shape": "path"},
        {"tiles": 3, "n": 1, "shape": "path"},
        {"tiles": 8, "n": 3, "shape": "path"},
        {"tiles": 5, "n": 61, "shape": "path"},
        {"tiles": 5, "n": 61, "shape": "random"},
    ],
    budgets={EXCHANGES: "4 * (depth + 2)", BUSIEST_RECEIVER: "4 * (n + tiles)"},
    advice="Use ipu.RepeatWhileTrue(condition_program, predicate, body).",
    hints=[
        "In one level, each tile reads everyone's distances, and gives each of its unreached nodes "
        "that has a reached neighbour that neighbour's distance plus 1.",
        "Reading all of `distance` while others write it is a race. Write into a clone, and copy "
        "that back. Set the first distances with `graph.set_initial_value`.",
        "Let each tile also write a flag: did it reach anything new? One vertex combines the flags "
        "into the predicate. All of this can be the condition program, with an empty body.",
    ],
)
def bfs(bench: Bench, tiles: int, n: int, shape: str) -> None:
    """Search until done.

    `edges` is the symmetric `n` by `n` matrix of a graph: `edges[i, j]` is 1 if nodes `i` and `j`
    are joined, and otherwise 0. Row `i` and `distance[i]` share a tile: see `course.parts(edges)`.

    Make `distance[i]` the fewest edges from node 0 to node `i`, or -1 if there is no way. The
    budget depends on `depth`, the greatest distance, which only the running program can find out.
    """

    def draw(random: np.random.Generator) -> Array:
        edges = np.triu(random.random((n, n)) < 4 / n, 1)
        if shape == "path":
            nodes = np.append(0, 1 + random.permutation(n - 1))
            edges[:] = False
            edges[nodes[:-1], nodes[1:]] = True
        else:
            edges[0, 1] = True
            lonely = random.integers(2, n)
            edges[lonely] = edges[:, lonely] = False
        return (edges | edges.T).astype(np.int32)

    bench.input("edges", INT, (n, n), bench.blocks(n)[:, None], draw)
    bench.output("distance", INT, n, bench.blocks(n), _distances)
    bench.derive(depth=lambda edges: int(_distances(edges).max()))
