"""Lesson 1: tiles and vertices."""

import ipulab as ipu
from ipulab import Input, Output, Vector, Vertex


class AddTen(Vertex):
    x: Input[Vector[int]]
    out: Output[Vector[int]]

    def compute(self):
        for i in range(len(self.x)):
            self.out[i] = self.x[i] + 10


def add_ten(graph, program, x, out, tile):
    """The vertex goes to the data, so the data need not come to the vertex."""
    add = graph.add_compute_set("add")
    graph.add_vertex(add, AddTen, {"x": x, "out": out}, tile=tile)
    program.add(ipu.Execute(add))


class RowSum(Vertex):
    row: Input[Vector[int]]
    total: Output[int]

    def compute(self):
        self.total = sum(self.row)


def row_sums(graph, program, x, out):
    """One compute set, so that all the tiles work at the same time."""
    sums = graph.add_compute_set("sums")
    for tile in range(len(x)):
        graph.add_vertex(sums, RowSum, {"row": x[tile], "total": out[tile]}, tile=tile)
    program.add(ipu.Execute(sums))
