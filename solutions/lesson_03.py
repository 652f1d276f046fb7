"""Lesson 3: supersteps."""

import ipulab as ipu
from ipulab import Input, Output, Vector, VectorList, Vertex


def rotate(graph, program, x, out):
    """Every tile sends and receives one row, all at once: h is m, however many tiles there are."""
    program.add(ipu.Copy(ipu.roll(x, 1, axis=0), out))


class AddRows(Vertex):
    left: Input[Vector[int]]
    right: Input[Vector[int]]
    out: Output[Vector[int]]

    def compute(self):
        self.out[:] = self.left + self.right


def ring_sum(graph, program, x, out):
    """Both rows arrive in the one exchange before the compute set. The result is already home."""
    add = graph.add_compute_set("add")
    tiles = len(x)
    for tile in range(tiles):
        fields = {"left": x[tile - 1], "right": x[(tile + 1) % tiles], "out": out[tile]}
        graph.add_vertex(add, AddRows, fields, tile=tile)
    program.add(ipu.Execute(add))


class ColumnSums(Vertex):
    rows: Input[VectorList[int]]
    out: Output[Vector[int]]

    def compute(self):
        self.out[:] = 0
        for row in self.rows:
            self.out[:] = self.out + row


def column_sums(graph, program, x, out):
    """A second sync is the price of cutting h from (tiles - 1) * m to about m."""
    tiles, m = x.shape
    add = graph.add_compute_set("add")
    for tile in range(tiles):
        columns = slice(tile * m // tiles, (tile + 1) * m // tiles)
        graph.add_vertex(add, ColumnSums, {"rows": x[:, columns], "out": out[columns]}, tile=tile)
    program.add(ipu.Execute(add))
