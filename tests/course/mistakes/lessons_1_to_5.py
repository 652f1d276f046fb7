import functools

import numpy as np

import ipulab as ipu
from ipulab import InOut, Input, MultiVertex, Output, Vector, Vertex, course
from solutions import lesson_01 as l1
from solutions import lesson_02 as l2
from solutions import lesson_03 as l3
from solutions import lesson_04 as l4
from solutions import lesson_05 as l5
from tests.course.mistakes import on_tile_0, run, wasteful, wrong


@wrong("add_ten", "nothing was written there")
def misses_the_last(graph, program, x, out, tile):
    l1.add_ten(graph, program, x[:-1], out[:-1], tile)


@wasteful("add_ten", "64 is over the budget of 0 for bytes received")
def vertex_on_tile_0(graph, program, x, out, tile):
    l1.add_ten(graph, program, x, out, 0)


class Accumulate(Vertex):
    row: Input[Vector[int]]
    total: InOut[int]

    def compute(self):
        for value in self.row:
            self.total += value


@wrong("row_sums", "you have added to that")
def trusts_out_to_start_at_zero(graph, program, x, out):
    run(graph, program, Accumulate, *((t, {"row": x[t], "total": out[t]}) for t in range(len(x))))


@wasteful("row_sums", "72 is over the budget of 0")
def all_on_tile_0(graph, program, x, out):
    run(graph, program, l1.RowSum, *((0, {"row": x[t], "total": out[t]}) for t in range(len(x))))


@wrong("spread", "5 of the 29 elements of x have no tile, such as x[24]")
def forgets_the_remainder(graph, x):
    share = len(x) // graph.target.num_tiles
    for tile in range(graph.target.num_tiles):
        graph.set_tile_mapping(x[tile * share : (tile + 1) * share], tile)


@wasteful("spread", "8 is over the budget of 4")
def remainder_on_the_last(graph, x):
    graph.set_tile_mapping(x, graph.target.num_tiles - 1)
    forgets_the_remainder(graph, x)


wasteful("spread", "29 is over the budget of 4")(lambda graph, x: ipu.map_tensor_linearly(graph, x))


@wrong("transpose", "out[0, 1] is")
def copies_in_order(graph, program, x, out):
    graph.set_tile_mapping(out, graph.get_tile_mapping(x).reshape(out.shape))
    program.add(ipu.Copy(x, out))


@wasteful("transpose", "bytes received")
def maps_linearly(graph, program, x, out):
    ipu.map_tensor_linearly(graph, out)
    program.add(ipu.Copy(x.T, out))


@wrong("differences", "out[0, 0] is")
def subtracts_backwards(graph, program, x, out, Subtract):
    placed = ((t, {"a": x[t, :-1], "b": x[t, 1:], "out": out[t]}) for t in range(len(x)))
    run(graph, program, Subtract, *placed)


@wasteful("differences", "24 is over the budget of 0 for most bytes of new variables")
def works_on_a_copy(graph, program, x, out, Subtract):
    copy = graph.clone(x)
    program.add(ipu.Copy(x, copy))
    l2.differences(graph, program, copy, out, Subtract)


@wrong("differences", "AddRows is not a vertex type that this puzzle gives", "against the rules")
def brings_its_own_vertex(graph, program, x, out, Subtract):
    run(graph, program, l3.AddRows, (0, {"left": x[0, 1:], "right": x[0, 1:], "out": out[0]}))


@wrong("rotate", "out[0, 0] is")
def forgets_the_axis(graph, program, x, out):
    program.add(ipu.Copy(ipu.roll(x, 1), out))


@wasteful("rotate", "2 is over the budget of 1 for exchanges")
def goes_through_tile_0(graph, program, x, out):
    l3.rotate(graph, program, on_tile_0(graph, program, x), out)


@wrong("ring_sum", "out[5, 0] is")
def does_not_wrap(graph, program, x, out):
    rows = [(t, x[t - 1], x[min(t + 1, len(x) - 1)]) for t in range(len(x))]
    placed = ((t, {"left": a, "right": b, "out": out[t]}) for t, a, b in rows)
    run(graph, program, l3.AddRows, *placed)


@wasteful("ring_sum", "2 is over the budget of 1 for exchanges")
def one_side_at_a_time(graph, program, x, out):
    left = graph.clone(x)
    l3.rotate(graph, program, x, left)
    rows = [(t, left[t], x[(t + 1) % len(x)]) for t in range(len(x))]
    placed = ((t, {"left": a, "right": b, "out": out[t]}) for t, a, b in rows)
    run(graph, program, l3.AddRows, *placed)


@wrong("column_sums", "where tiles = 7, m = 3")
def leaves_odd_columns(graph, program, x, out):
    whole = len(out) // len(x) * len(x)
    l3.column_sums(graph, program, x[:, :whole], out[:whole])


@wasteful("column_sums", "480 is over the budget of 96 for most bytes that one tile receives")
def tile_0_adds_every_row(graph, program, x, out):
    run(graph, program, l3.ColumnSums, (0, {"rows": x, "out": out}))


@wrong("total", "out is")
def drops_the_first_partial(graph, program, x, out):
    partials = l4.partial_sums(graph, program, x)
    run(graph, program, l4.AddUp, (0, {"values": partials[1:], "total": out}))


@wasteful("total", "160 is over the budget of 20")
def one_vertex_adds_it_all(graph, program, x, out):
    run(graph, program, l4.AddUp, (0, {"values": x, "total": out}))


@wrong("tree_max", "where tiles = 5")
def drops_a_short_group(graph, program, x, out):
    l4.tree_max(graph, program, x[: len(x) // 4 * 4 or len(x)], out)


@wasteful("tree_max", "60 is over the budget of 12")
def has_no_tree(graph, program, x, out):
    run(graph, program, l4.Largest, (0, {"values": x, "largest": out}))


@wasteful("tree_max", "4 is over the budget of 2 for exchanges")
def takes_pairs(graph, program, x, out):
    while len(x) > 1:
        above = graph.clone(x[::2])
        tiles = enumerate(graph.get_tile_mapping(above))
        placed = ((t, {"values": x[2 * k : 2 * k + 2], "largest": above[k]}) for k, t in tiles)
        run(graph, program, l4.Largest, *placed)
        x = above
    program.add(ipu.Copy(x, out))


def scan_part(graph, program, x, out, tile, part, before=None):
    before = graph.add_constant(int, 0, tile=tile) if before is None else before
    run(graph, program, l4.Scan, (tile, {"before": before, "x": x[part], "out": out[part]}))


@wrong("prefix_sum", "out[8] is")
def scans_each_part_alone(graph, program, x, out):
    for tile, part in course.parts(x):
        scan_part(graph, program, x, out, tile, part)


@wasteful("prefix_sum", "5 is over the budget of 2 for exchanges")
def hands_the_sum_along(graph, program, x, out):
    for tile, part in course.parts(x):
        scan_part(graph, program, x, out, tile, part, out[part.start - 1] if part.start else None)


@wasteful("prefix_sum", "320 is over the budget of 40 for bytes sent")
def scans_on_one_tile(graph, program, x, out):
    scan_part(graph, program, x, out, 0, slice(None))


@wrong("six_workers", "DataRaceError", "error")
def all_write_out(graph, program, x, out):
    run(graph, program, l5.SumOfSquares, *((0, {"x": x[w::6], "total": out}) for w in range(6)))


class SharedTotal(MultiVertex):
    x: Input[Vector[float]]
    total: InOut[float]

    def compute(self, worker_id):
        for i in range(worker_id, len(self.x), 6):
            self.total += self.x[i] * self.x[i]


@wrong("six_workers", "write the same 32-bit word")
def workers_share_the_total(graph, program, x, out):
    graph.set_initial_value(out, 0)
    run(graph, program, SharedTotal, (0, {"x": x, "total": out}))


@wasteful("six_workers", "240 is over the budget of 52 for most flops")
def one_worker_with_a_low_estimate(graph, program, x, out):
    graph.register_perf_estimator(l5.SumOfSquares, lambda vertex, target: 1)
    run(graph, program, l5.SumOfSquares, (0, {"x": x, "total": out}))


class FirstWorkerOnly(MultiVertex):
    x: Input[Vector[float]]
    total: Output[float]

    def compute(self, worker_id):
        if worker_id == 0:
            self.total = np.dot(self.x, self.x)


@wasteful("six_workers", "over the budget of 52 for most flops")
def a_multivertex_in_name_only(graph, program, x, out):
    run(graph, program, FirstWorkerOnly, (0, {"x": x, "total": out}))


def add_previous(graph, program, x, old):
    zero = graph.add_constant(int, 0, tile=0)
    placed = [
        (t, {"before": old[p.start - 1] if p.start else zero, "x": x[p]})
        for t, p in course.parts(x)
    ]
    run(graph, program, l5.AddPrevious, *placed)


@wrong("in_place", "DataRaceError", "error")
def reads_the_neighbour_directly(graph, program, x):
    add_previous(graph, program, x, x)


@wrong("in_place", "x[4] is")
def ignores_the_boundaries(graph, program, x):
    add_previous(graph, program, x, graph.clone(x))


@wasteful("in_place", "20 is over the budget of 8")
def keeps_a_whole_copy(graph, program, x):
    old = graph.clone(x)
    program.add(ipu.Copy(x, old))
    add_previous(graph, program, x, old)


class TallyInto(MultiVertex):
    keys: Input[Vector[int]]
    weights: Input[Vector[float]]
    out: InOut[Vector[float]]
    by_bin: bool

    def compute(self, worker_id):
        for i in range(len(self.keys)):
            if (self.keys[i] if self.by_bin else i) % 6 == worker_id:
                self.out[self.keys[i]] += self.weights[i]


def tally_into(by_bin, graph, program, keys, weights, out):
    graph.set_initial_value(out, 0)
    fields = {"keys": keys, "weights": weights, "out": out, "by_bin": by_bin}
    run(graph, program, TallyInto, (0, fields))


wrong("histogram", "write the same 32-bit word")(functools.partial(tally_into, False))
wasteful("histogram", "most flops")(functools.partial(tally_into, True))
