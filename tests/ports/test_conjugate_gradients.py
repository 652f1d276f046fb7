"""Conjugate gradients (Hestenes and Stiefel, 1952) for Poisson's equation, with no vertex code."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import cg

import ipulab as ipu
from ipulab import FLOAT, Copy, Sequence, ops

SIDE, GRID, TOLERANCE = 48, (4, 4), 1e-4


def solve(graph, b):
    """The program, the solution and the count of iterations. Zeros surround the grid."""
    padded = graph.add_variable(FLOAT, (SIDE + 2, SIDE + 2), "p")
    graph.set_tile_mapping(padded, np.pad(graph.get_tile_mapping(b), 1, mode="edge"))
    p, r, x = padded[1:-1, 1:-1], graph.clone(b, "r"), graph.clone(b, "x")
    iterations = graph.add_array(0, "iterations")

    def dot(u, v, program):
        return ops.reduce(graph, ops.mul(graph, u, v, program), program)

    start, test, step = Sequence(Copy(b, r), Copy(b, p)), Sequence(), Sequence()
    residual = dot(r, r, start)
    goal = ops.mul(graph, residual, TOLERANCE**2, start)
    goes_on = ops.gt(graph, residual, goal, test)

    q = ops.mul(graph, p, 4, step)
    for neighbour in padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:]:
        ops.sub(graph, q, neighbour, step, out=q)
    alpha = ops.div(graph, residual, dot(p, q, step), step)
    ops.add(graph, x, ops.mul(graph, alpha, p, step), step, out=x)
    ops.sub(graph, r, ops.mul(graph, alpha, q, step), step, out=r)
    new_residual = dot(r, r, step)
    beta = ops.div(graph, new_residual, residual, step)
    ops.add(graph, r, ops.mul(graph, beta, p, step), step, out=p)
    step.add(Copy(new_residual, residual))
    ops.add(graph, iterations, 1, step, out=iterations)
    return Sequence(start, ipu.RepeatWhileTrue(test, goes_on, step)), x, iterations


def test_it_converges_as_scipys_does():
    source = np.random.default_rng(1952).normal(size=(SIDE, SIDE))
    graph = ipu.Graph()
    b = graph.add_array(source, "b")
    ipu.map_tensor_blocks(graph, b, GRID)
    program, x, iterations = solve(graph, b)
    engine = ipu.Engine(graph, program)
    engine.run()

    line, steps = sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (SIDE, SIDE)), []
    expected, _ = cg(
        sparse.kronsum(line, line), source.ravel(), rtol=TOLERANCE, callback=steps.append
    )
    np.testing.assert_allclose(engine.read_tensor(x).ravel(), expected, atol=2e-3)
    assert abs(engine.read_tensor(iterations) - len(steps)) <= 1
