"""Cannon's algorithm (1969): a matrix product on a torus, whose blocks move one tile a step."""

import numpy as np
import pytest

import ipulab as ipu
from ipulab import Copy, Execute, InOut, Input, MultiVertex, Repeat, Sequence, VectorList, ops
from ipulab.intrinsics import num_workers


class MultiplyAdd(MultiVertex):
    a: Input[VectorList[float]]
    b: Input[VectorList[float]]
    c: InOut[VectorList[float]]

    def compute(self, worker_id):
        for i in range(worker_id, len(self.c), num_workers()):
            for k, factor in enumerate(self.a[i]):
                self.c[i][:] += factor * self.b[k]


def cannon(graph, a, b, c, q):
    """c = a @ b on q x q tiles. The operands are left skewed."""
    for matrix in a, b, c:
        ipu.map_tensor_blocks(graph, matrix, (q, q))
    side = len(a) // q
    a, b, c = (m.reshape(q, side, q, side).transpose(0, 2, 1, 3) for m in (a, b, c))

    program = Sequence()
    ops.fill(graph, c, 0, program)
    for i in range(q):
        program.add(Copy(ipu.roll(a[i], -i, axis=0), a[i]))
        program.add(Copy(ipu.roll(b[:, i], -i, axis=0), b[:, i]))
    multiply = graph.add_compute_set("multiply")
    blocks = {"a": a, "b": b, "c": c}
    fields = {name: m.reshape(q * q, side, side) for name, m in blocks.items()}
    graph.add_vertices(multiply, MultiplyAdd, fields, tiles=range(q * q))
    shift = Sequence(Copy(ipu.roll(a, -1, axis=1), a), Copy(ipu.roll(b, -1, axis=0), b))
    program.add(Execute(multiply))
    program.add(Repeat(q - 1, Sequence(shift, Execute(multiply))))
    return program


@pytest.mark.parametrize(("q", "side"), [(1, 5), (3, 7), (38, 6)])
def test_the_product_and_its_traffic(q, side):
    graph, n = ipu.Graph(), q * side
    left, right = np.random.default_rng(q).integers(-9, 10, (2, n, n)).astype(np.float32)
    a, b = graph.add_array(left, "a"), graph.add_array(right, "b")
    c = graph.add_variable(ipu.FLOAT, (n, n), "c")
    engine = ipu.Engine(graph, cannon(graph, a, b, c, q))
    profile = engine.run()

    np.testing.assert_array_equal(engine.read_tensor(c), left @ right)
    assert profile.flops.sum() == 2 * n**3
    assert profile.num_exchanges == (q if q > 1 else 0)
    # Two blocks reach each tile at every shift, and two more in the skew, bar row and column 0.
    assert profile.bytes_received.sum() == 4 * side**2 * 2 * (q - 1) * (q * q + q)
