"""Lesson 5: workers and races."""

import ipulab as ipu
from ipulab import InOut, Input, MultiVertex, Output, Vector, VectorList, Vertex, course

WORKERS = 6


class SumOfSquares(Vertex):
    x: Input[Vector[float]]
    total: Output[float]

    def compute(self):
        self.total = sum(value * value for value in self.x)


class AddRows(Vertex):
    rows: Input[VectorList[float]]
    out: Output[Vector[float]]

    def compute(self):
        self.out[:] = 0
        for row in self.rows:
            self.out[:] = self.out + row


def add_rows(graph, program, rows, out):
    combine = graph.add_compute_set("combine")
    graph.add_vertex(combine, AddRows, {"rows": rows, "out": out}, tile=0)
    program.add(ipu.Execute(combine))


def six_workers(graph, program, x, out):
    """Six vertices of one compute set start together, each on a worker of its own."""
    n = len(x)
    partials = graph.add_variable(ipu.FLOAT, (WORKERS, 1), "partials", tile=0)
    squares = graph.add_compute_set("squares")
    for worker in range(WORKERS):
        share = x[worker * n // WORKERS : (worker + 1) * n // WORKERS]
        graph.add_vertex(squares, SumOfSquares, {"x": share, "total": partials[worker]}, tile=0)
    program.add(ipu.Execute(squares))
    add_rows(graph, program, partials, out)


class AddPrevious(Vertex):
    before: Input[int]
    x: InOut[Vector[int]]

    def compute(self):
        for i in range(len(self.x) - 1, 0, -1):  # backwards, so that x[i - 1] is still old
            self.x[i] += self.x[i - 1]
        self.x[0] += self.before


def in_place(graph, program, x):
    """The element that a neighbour needs is copied to it before anything is written."""
    add = graph.add_compute_set("add")
    for tile, part in course.parts(x):
        before = graph.add_variable(ipu.INT, (), "before", tile=tile)
        if part.start == 0:
            graph.set_initial_value(before, 0)
        else:
            program.add(ipu.Copy(x[part.start - 1], before))  # These share one exchange.
        graph.add_vertex(add, AddPrevious, {"before": before, "x": x[part]}, tile=tile)
    program.add(ipu.Execute(add))


class Tally(MultiVertex):
    keys: Input[Vector[int]]
    weights: Input[Vector[float]]
    totals: Output[VectorList[float]]

    def compute(self, worker_id):
        mine = self.totals[worker_id]
        mine[:] = 0
        for i in range(worker_id, len(self.keys), WORKERS):
            mine[self.keys[i]] += self.weights[i]


def histogram(graph, program, keys, weights, out):
    """No two workers share a bin, and the end of the compute set is where they meet."""
    totals = graph.add_variable(ipu.FLOAT, (WORKERS, len(out)), "totals", tile=0)
    tally = graph.add_compute_set("tally")
    graph.add_vertex(tally, Tally, {"keys": keys, "weights": weights, "totals": totals}, tile=0)
    program.add(ipu.Execute(tally))
    add_rows(graph, program, totals, out)
