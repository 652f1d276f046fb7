"""Lesson 6: stencils and hidden copies."""

import ipulab as ipu
from ipulab import Input, Output, Vector, VectorList, Vertex, course


def halos(graph, x, tile, part):
    """What lies just before and just after a part. Beyond the ends, zeros on the part's tile."""
    zero = graph.add_constant(ipu.FLOAT, 0, "zero", shape=x.shape[1:], tile=tile)
    before = x[part.start - 1] if part.start > 0 else zero
    after = x[part.stop] if part.stop < len(x) else zero
    return before, after


class Smooth(Vertex):
    left: Input[float]
    x: Input[Vector[float]]
    right: Input[float]
    out: Output[Vector[float]]

    def compute(self):
        last = len(self.x) - 1
        for i in range(last + 1):
            left = self.x[i - 1] if i > 0 else self.left
            right = self.x[i + 1] if i < last else self.right
            self.out[i] = left + self.x[i] + right


def smooth(graph, program, x, out):
    sweep = graph.add_compute_set("sweep")
    for tile, part in course.parts(x):
        left, right = halos(graph, x, tile, part)
        fields = {"left": left, "x": x[part], "right": right, "out": out[part]}
        graph.add_vertex(sweep, Smooth, fields, tile=tile)
    program.add(ipu.Execute(sweep))


class Strip(Vertex):
    above: Input[Vector[float]]
    x: Input[VectorList[float]]
    below: Input[Vector[float]]
    out: Output[VectorList[float]]

    def compute(self):
        rows, columns = len(self.x), len(self.above)
        for i in range(rows):
            for j in range(columns):
                up = self.x[i - 1, j] if i > 0 else self.above[j]
                down = self.x[i + 1, j] if i + 1 < rows else self.below[j]
                left = self.x[i, j - 1] if j > 0 else 0.0
                right = self.x[i, j + 1] if j + 1 < columns else 0.0
                self.out[i, j] = up + down + left + right


def strips(graph, program, x, out):
    """The halos have fields of their own, so the strip is used where it lies."""
    sweep = graph.add_compute_set("sweep")
    for tile, part in course.parts(x):
        above, below = halos(graph, x, tile, part)
        fields = {"above": above, "x": x[part], "below": below, "out": out[part]}
        graph.add_vertex(sweep, Strip, fields, tile=tile)
    program.add(ipu.Execute(sweep))


def square_blocks(graph, x):
    """One float crosses each way for every unit of cut, so choose the shortest cuts."""
    tiles, (rows, columns) = graph.target.num_tiles, x.shape

    def length_of_cuts(p):
        return (p - 1) * columns + (tiles // p - 1) * rows

    p = min((p for p in range(1, tiles + 1) if tiles % p == 0), key=length_of_cuts)
    ipu.map_tensor_blocks(graph, x, (p, tiles // p))
