"""Three ways to exchange halos, after the University of Bristol's IPU HPC cookbook.

Tiles form a grid of 8 x 2, and each holds a block of 8 x 8. A sweep takes the 3 x 3 mean.
"""

import numpy as np
import pytest
from scipy.ndimage import uniform_filter

import ipulab as ipu
from ipulab import FLOAT, Copy, Execute, Input, Output, Repeat, Sequence, Vector, Vertex

ROWS, COLUMNS, B, SWEEPS = 8, 2, 8, 20
TILES = np.arange(ROWS * COLUMNS).reshape(ROWS, COLUMNS)
START = np.kron(TILES + 1.0, np.ones((B, B)))
SIDES = [(down, right) for down in (-1, 0, 1) for right in (-1, 0, 1) if down or right]

# By the direction of a neighbour: its edge that faces us, and where that goes in a padded block.
EDGE = {-1: slice(B - 1, B), 0: slice(0, B), 1: slice(0, 1)}
HALO = {-1: slice(0, 1), 0: slice(1, B + 1), 1: slice(B + 1, B + 2)}


class Mean(Vertex):
    padded: Input[Vector[float]]
    out: Output[ipu.VectorList[float]]

    def compute(self):
        for y in range(B):
            for x in range(B):
                total = 0
                for dy in range(3):
                    for dx in range(3):
                        total += self.padded[(y + dy) * (B + 2) + x + dx]
                self.out[y, x] = total / 9


def on_grid(r, c):
    return 0 <= r < ROWS and 0 <= c < COLUMNS


def add_blocks(graph, side, name):
    blocks = graph.add_variable(FLOAT, (ROWS, COLUMNS, side, side), name)
    graph.set_tile_mapping(blocks, TILES[:, :, None, None])
    return blocks


def stitched(graph):
    """Each vertex reads a view made of nine slices, and the planner works out the exchange."""
    zeros = [graph.add_constant(FLOAT, 0, "zeros", shape=(B, B), tile=t) for t in TILES.flat]

    def sweep(old, new):
        compute_set = graph.add_compute_set("sweep")
        for (r, c), tile in np.ndenumerate(TILES):
            rows = []
            for down in -1, 0, 1:
                row = []
                for right in -1, 0, 1:
                    block = (
                        old[r + down, c + right] if on_grid(r + down, c + right) else zeros[tile]
                    )
                    row.append(block[EDGE[down], EDGE[right]])
                rows.append(ipu.concat(row, axis=1))
            fields = {"padded": ipu.concat(rows), "out": new[r, c]}
            graph.add_vertex(compute_set, Mean, fields, tile=tile)
        return Execute(compute_set)

    a, b = add_blocks(graph, B, "a"), add_blocks(graph, B, "b")
    return a, Sequence(sweep(a, b), sweep(b, a))


def in_one_wave(blocks):
    """Every edge and corner comes straight from the tile that owns it."""
    inner = blocks[:, :, 1:-1, 1:-1]
    return Sequence(
        Copy(
            inner[r + down, c + right, EDGE[down], EDGE[right]],
            blocks[r, c, HALO[down], HALO[right]],
        )
        for r, c in np.ndindex(ROWS, COLUMNS)
        for down, right in SIDES
        if on_grid(r + down, c + right)
    )


def in_two_waves(blocks):
    """Rows go up and down. Then columns go sideways, and carry the corners that have just come."""
    return Sequence(
        Copy(blocks[:-1, :, -2, 1:-1], blocks[1:, :, 0, 1:-1]),
        Copy(blocks[1:, :, 1, 1:-1], blocks[:-1, :, -1, 1:-1]),
        Copy(blocks[:, :-1, :, -2], blocks[:, 1:, :, 0]),
        Copy(blocks[:, 1:, :, 1], blocks[:, :-1, :, -1]),
    )


def padded(graph, fill_halos):
    """Each tile keeps a border around its block, and copies fill it before each sweep."""

    def sweep(old, new):
        compute_set = graph.add_compute_set("sweep")
        for (r, c), tile in np.ndenumerate(TILES):
            fields = {"padded": old[r, c], "out": new[r, c, 1:-1, 1:-1]}
            graph.add_vertex(compute_set, Mean, fields, tile=tile)
        return Sequence(fill_halos(old), Execute(compute_set))

    a, b = add_blocks(graph, B + 2, "a"), add_blocks(graph, B + 2, "b")
    return a[:, :, 1:-1, 1:-1], Sequence(sweep(a, b), sweep(b, a))


VARIANTS = {
    "stitched": stitched,
    "padded": lambda graph: padded(graph, in_one_wave),
    "two waves": lambda graph: padded(graph, in_two_waves),
}


def run(variant):
    graph = ipu.Graph()
    blocks, two_sweeps = VARIANTS[variant](graph)
    grid = blocks.transpose(0, 2, 1, 3).reshape(START.shape)
    graph.set_initial_value(grid, START)
    engine = ipu.Engine(graph, Repeat(SWEEPS // 2, two_sweeps))
    profile = engine.run()
    return engine.read_tensor(grid), profile


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_variant_gives_scipys_answer(variant):
    expected = START
    for _ in range(SWEEPS):
        expected = uniform_filter(expected, 3, mode="constant")
    grid, _ = run(variant)
    np.testing.assert_allclose(grid, expected, rtol=1e-5)
    figures = [grid.sum(dtype=np.float64), grid[0, 0], grid[32, 8]]
    assert figures == pytest.approx([5565.75187, 0.0548928, 8.313025], rel=1e-5)


@pytest.mark.parametrize("variant", ["stitched", "padded"])
def test_a_sweep_delivers_just_the_halos(variant):
    _, profile = run(variant)
    assert profile.num_exchanges == SWEEPS
    assert profile.bytes_received.sum() == 1520 * SWEEPS
    assert profile.bytes_received.max() == 104 * SWEEPS


def test_two_waves_take_twice_the_exchanges_but_no_diagonal_ones():
    _, profile = run("two waves")
    assert profile.num_exchanges == 2 * SWEEPS
    traffic = profile.traffic()
    assert traffic[TILES[1, 0], TILES[1, 1]] == 4 * (B + 2) * SWEEPS
    assert traffic[TILES[1, 0], TILES[2, 1]] == 0


def test_only_stitching_copies_the_blocks_on_their_tiles():
    assert run("stitched")[1].bytes_copied[: TILES.size].min() >= 4 * B * B * SWEEPS
    assert run("padded")[1].bytes_copied.sum() == 0
