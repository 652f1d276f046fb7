"""Lesson 10: under the bonnet."""

import ipulab as ipu
from ipulab import HALF, Input, Output, Vector, VectorLayout, Vertex, course


class Narrow(Vertex):
    x: Input[Vector[float]]
    out: Output[Vector[HALF]]

    def compute(self):
        self.out[:] = self.x


class Widen(Vertex):
    x: Input[Vector[HALF]]
    out: Output[Vector[float]]

    def compute(self):
        self.out[:] = self.x


def half_the_bytes(graph, program, x, out):
    """The halves are made where the floats are, and only they cross to the next tile."""
    tiles = range(len(x))
    halves = graph.add_variable(HALF, x.shape, "halves")
    graph.set_tile_mapping(halves, graph.get_tile_mapping(x))
    narrow, widen = graph.add_compute_set("narrow"), graph.add_compute_set("widen")
    graph.add_vertices(narrow, Narrow, {"x": x, "out": halves}, tiles=tiles)
    graph.add_vertices(widen, Widen, {"x": ipu.roll(halves, 1, axis=0), "out": out}, tiles=tiles)
    program.add(ipu.Sequence(ipu.Execute(narrow), ipu.Execute(widen)))


class LeanAdd(Vertex):
    x: Input[Vector[float, VectorLayout.ONE_PTR]]
    y: Input[Vector[float, VectorLayout.ONE_PTR]]
    out: Output[Vector[float, VectorLayout.SHORT_SPAN]]

    def compute(self):
        for i in range(len(self.out)):
            self.out[i] = self.x[i] + self.y[i]


def lean_state(graph, program, x, y, out):
    """Two bare pointers, and one with the length packed in beside it: 4 bytes each."""
    add = graph.add_compute_set("add")
    graph.add_vertices(add, LeanAdd, {"x": x, "y": y, "out": out}, tiles=range(len(x)))
    program.add(ipu.Execute(add))


class AddUp(Vertex):
    values: Input[Vector[int]]
    total: Output[int]

    def compute(self):
        self.total = sum(self.values)


def two_chips(graph, program, x, out):
    """A tree whose shape follows the machine's: tiles, then IPUs, then the whole."""
    target = graph.target
    tile_sums = graph.add_variable(ipu.INT, target.num_tiles, "tile sums")
    graph.set_tile_mapping(tile_sums, range(target.num_tiles))
    graph.set_initial_value(tile_sums, 0)  # for the tiles that hold none of x
    tiles = graph.add_compute_set("tiles")
    for tile, part in course.parts(x):
        graph.add_vertex(tiles, AddUp, {"values": x[part], "total": tile_sums[tile]}, tile=tile)

    by_ipu = tile_sums.reshape(target.num_ipus, target.tiles_per_ipu)
    ipu_sums = graph.clone(by_ipu[:, 0], "IPU sums")
    chips = graph.add_compute_set("IPUs")
    fields = {"values": by_ipu, "total": ipu_sums}
    graph.add_vertices(chips, AddUp, fields, tiles=graph.get_tile_mapping(ipu_sums))

    whole = graph.add_compute_set("whole")
    graph.add_vertex(whole, AddUp, {"values": ipu_sums, "total": out}, tile=0)
    program.add(ipu.Sequence(ipu.Execute(tiles), ipu.Execute(chips), ipu.Execute(whole)))
