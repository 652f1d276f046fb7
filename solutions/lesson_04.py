"""Lesson 4: reduce and scan."""

import ipulab as ipu
from ipulab import Input, Output, Vector, Vertex, course


class AddUp(Vertex):
    values: Input[Vector[int]]
    total: Output[int]

    def compute(self):
        self.total = sum(self.values)


def partial_sums(graph, program, x):
    """A new tensor with the sum of each part of `x`, on that part's tile."""
    parts = course.parts(x)
    partials = graph.add_variable(ipu.INT, len(parts), "partials")
    local = graph.add_compute_set("partial sums")
    for k, (tile, part) in enumerate(parts):
        graph.set_tile_mapping(partials[k], tile)
        graph.add_vertex(local, AddUp, {"values": x[part], "total": partials[k]}, tile=tile)
    program.add(ipu.Execute(local))
    return partials


def total(graph, program, x, out):
    partials = partial_sums(graph, program, x)
    combine = graph.add_compute_set("combine")
    graph.add_vertex(combine, AddUp, {"values": partials, "total": out}, tile=0)
    program.add(ipu.Execute(combine))


class Largest(Vertex):
    values: Input[Vector[int]]
    largest: Output[int]

    def compute(self):
        self.largest = max(self.values)


def tree_max(graph, program, x, out):
    """Each group of four is reduced on the tile of its first member, so the root is on tile 0."""
    level = x
    while len(level) > 1:
        above = graph.clone(level[::4], f"{len(level[::4])} maxima")
        step = graph.add_compute_set(f"reduce {len(level)}")
        for k, tile in enumerate(graph.get_tile_mapping(above)):
            fields = {"values": level[4 * k : 4 * k + 4], "largest": above[k]}
            graph.add_vertex(step, Largest, fields, tile=tile)
        program.add(ipu.Execute(step))
        level = above
    program.add(ipu.Copy(level, out))


class SumsBefore(Vertex):
    values: Input[Vector[int]]
    before: Output[Vector[int]]

    def compute(self):
        running = 0
        for i in range(len(self.values)):
            self.before[i] = running
            running += self.values[i]


class Scan(Vertex):
    before: Input[int]
    x: Input[Vector[int]]
    out: Output[Vector[int]]

    def compute(self):
        running = self.before
        for i in range(len(self.x)):
            running += self.x[i]
            self.out[i] = running


def prefix_sum(graph, program, x, out):
    """One integer goes from each tile to tile 0, and one comes back."""
    partials = partial_sums(graph, program, x)
    before = graph.clone(partials, "before")
    offsets = graph.add_compute_set("offsets")
    graph.add_vertex(offsets, SumsBefore, {"values": partials, "before": before}, tile=0)

    scan = graph.add_compute_set("scan")
    for k, (tile, part) in enumerate(course.parts(x)):
        fields = {"before": before[k], "x": x[part], "out": out[part]}
        graph.add_vertex(scan, Scan, fields, tile=tile)
    program.add(ipu.Sequence(ipu.Execute(offsets), ipu.Execute(scan)))
