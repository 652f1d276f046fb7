"""A sparse matrix times a vector, and breadth-first search, after Yoeori's thesis code.

Tile `r * q + c` of a q x q grid holds block (r, c) of the matrix, in CSR form.
"""

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.csgraph import shortest_path

import ipulab as ipu
from ipulab import (
    FLOAT,
    INT,
    Execute,
    InOut,
    Input,
    MultiVertex,
    Output,
    Sequence,
    Vector,
    Vertex,
    ops,
)
from ipulab.intrinsics import num_workers

SIDE, Q = 32, 4
N = SIDE * SIDE
X = np.arange(N) % 7
REORDERED = 389 * np.arange(N) % N

_LINE = sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (SIDE, SIDE))
LAPLACIAN = sparse.csr_array(sparse.kronsum(_LINE, _LINE))


class BlockProduct(MultiVertex):
    values: Input[Vector[float]]
    columns: Input[Vector[int]]
    row_starts: Input[Vector[int]]
    x: Input[Vector[float]]
    partial: Output[Vector[float]]

    def compute(self, worker_id):
        for row in range(worker_id, len(self.partial), num_workers()):
            total = 0
            for k in range(self.row_starts[row], self.row_starts[row + 1]):
                total += self.values[k] * self.x[self.columns[k]]
            self.partial[row] = total


class Visit(Vertex):
    """Nodes that the frontier reached for the first time become the next frontier."""

    reached: Input[Vector[float]]
    distance: InOut[Vector[int]]
    frontier: Output[Vector[float]]
    found: Output[bool]
    level: int = 0

    def compute(self):
        self.level += 1
        self.found = False
        for i in range(len(self.reached)):
            is_new = self.reached[i] != 0 and self.distance[i] < 0
            self.frontier[i] = is_new
            if is_new:
                self.distance[i] = self.level
                self.found = True


def add_vector(graph, values, name):
    return graph.add_array(values, name, tiles=np.arange(N) * Q * Q // N)


def multiply(graph, matrix, x, program):
    size = N // Q
    partials = graph.add_variable(FLOAT, (Q, Q, size), "partials")
    compute_set = graph.add_compute_set("blocks")
    for r, c in np.ndindex(Q, Q):
        tile, block = r * Q + c, matrix[r * size : (r + 1) * size, c * size : (c + 1) * size]
        graph.set_tile_mapping(partials[r, c], tile)
        fields = {
            "values": graph.add_constant(FLOAT, block.data, "values", tile=tile),
            "columns": graph.add_constant(INT, block.indices, "columns", tile=tile),
            "row_starts": graph.add_constant(INT, block.indptr, "row starts", tile=tile),
            "x": x[c * size : (c + 1) * size],
            "partial": partials[r, c],
        }
        graph.add_vertex(compute_set, BlockProduct, fields, tile=tile)
    program.add(Execute(compute_set))
    y = graph.clone(x, "y")
    ops.reduce(graph, partials, program, axis=1, out=y.reshape(Q, size))
    return y


def product(matrix, x):
    graph, program = ipu.Graph(), Sequence()
    y = multiply(graph, matrix, add_vector(graph, x.astype(float), "x"), program)
    engine = ipu.Engine(graph, program)
    (blocks,) = (phase for phase in engine.run().phases if phase.name == "blocks")
    return engine.read_tensor(y), blocks


def fullest_block(matrix):
    rows, columns = matrix.nonzero()
    return np.bincount(rows * Q // N * Q + columns * Q // N).max()


def test_the_product():
    y, _ = product(LAPLACIAN, X)
    np.testing.assert_array_equal(y, LAPLACIAN @ X)
    assert (y[:4].tolist(), y.sum(), y @ y) == ([-5, -3, -2, 6], 372, 86_908)


def test_reordering_balances_the_tiles_and_the_profile_shows_it():
    reordered = LAPLACIAN[REORDERED][:, REORDERED]
    assert (fullest_block(LAPLACIAN), fullest_block(reordered)) == (1200, 404)
    y, balanced = product(reordered, X[REORDERED])
    np.testing.assert_array_equal(y, (LAPLACIAN @ X)[REORDERED])

    _, banded = product(LAPLACIAN, X)
    # A row costs something even if it is empty, so the gain is less than 1,200 / 404.
    assert 1.5 < banded.cycles / balanced.cycles < 1200 / 404


@pytest.mark.parametrize("order", [np.arange(N), REORDERED], ids=["banded", "reordered"])
def test_breadth_first_search(order):
    links, is_source = abs(LAPLACIAN[order][:, order]), order == 0
    graph, step, test = ipu.Graph(), Sequence(), Sequence()
    frontier = add_vector(graph, is_source.astype(float), "frontier")
    distance = add_vector(graph, np.where(is_source, 0, -1), "distance")
    found = graph.add_array(np.ones(Q * Q, bool), "found", tiles=np.arange(Q * Q))

    reached = multiply(graph, links, frontier, step)
    visit = graph.add_compute_set("visit")
    vectors = {"reached": reached, "distance": distance, "frontier": frontier}
    fields = {name: vector.reshape(Q * Q, -1) for name, vector in vectors.items()}
    graph.add_vertices(visit, Visit, {**fields, "found": found}, tiles=range(Q * Q))
    step.add(Execute(visit))
    any_found = ops.reduce(graph, found, test, "or")
    engine = ipu.Engine(graph, ipu.RepeatWhileTrue(test, any_found, step))
    profile = engine.run()

    distances = engine.read_tensor(distance)
    expected = shortest_path(links, unweighted=True, indices=int(is_source.argmax()))
    np.testing.assert_array_equal(distances, expected)
    assert distances.sum() == 31_744
    assert sum(phase.name == "visit" for phase in profile.phases) == expected.max() + 1
