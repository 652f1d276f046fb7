"""Lesson 7: a matrix times a vector."""

import numpy as np

import ipulab as ipu
from ipulab import Input, Output, Vector, Vertex


class RowTimesVector(Vertex):
    row: Input[Vector[float]]
    x: Input[Vector[float]]
    out: Output[float]

    def compute(self):
        self.out = np.dot(self.row, self.x)


def matvec(graph, program, a, x, out):
    """Only `x` travels, and it reaches each tile once however many rows the tile has."""
    multiply = graph.add_compute_set("multiply")
    tiles = graph.get_tile_mapping(out)
    fields = {"row": a, "out": out}
    graph.add_vertices(multiply, RowTimesVector, fields, tiles=tiles, shared={"x": x})
    program.add(ipu.Execute(multiply))


class AddUp(Vertex):
    values: Input[Vector[float]]
    total: Output[float]

    def compute(self):
        self.total = sum(self.values)


def matvec_blocks(graph, program, a, x, out, cuts):
    """Pieces of `x` go down the columns of the grid, and partial sums come back along its rows."""
    q = len(cuts)
    partials = graph.add_variable(ipu.FLOAT, (len(out), q), "partials")
    multiply = graph.add_compute_set("multiply")
    for r, rows in enumerate(cuts):
        for c, columns in enumerate(cuts):
            tile = r * q + c
            graph.set_tile_mapping(partials[rows, c], tile)
            for i in range(rows.start, rows.stop):
                fields = {"row": a[i, columns], "x": x[columns], "out": partials[i, c]}
                graph.add_vertex(multiply, RowTimesVector, fields, tile=tile)

    add = graph.add_compute_set("add")
    fields = {"values": partials, "total": out}
    graph.add_vertices(add, AddUp, fields, tiles=graph.get_tile_mapping(out))
    program.add(ipu.Sequence(ipu.Execute(multiply), ipu.Execute(add)))


def sparse_matvec(graph, program, starts, columns, values, x, out):
    """The pattern goes into the connections, so the vertex needs no column numbers at all."""
    multiply = graph.add_compute_set("multiply")
    for i, tile in enumerate(graph.get_tile_mapping(out)):
        entries = slice(starts[i], starts[i + 1])
        fields = {"row": values[entries], "x": x[columns[entries]], "out": out[i]}
        graph.add_vertex(multiply, RowTimesVector, fields, tile=tile)
    program.add(ipu.Execute(multiply))
