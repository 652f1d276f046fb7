import numpy as np

import ipulab as ipu
from ipulab import Input, Output, Vector, VectorList, Vertex, course
from solutions import lesson_03 as l3
from solutions import lesson_04 as l4
from solutions import lesson_06 as l6
from solutions import lesson_07 as l7
from solutions import lesson_08 as l8
from solutions import lesson_09 as l9
from solutions import lesson_10 as l10
from tests.course.mistakes import on_tile_0, run, wasteful, wrong


@wrong("smooth", "out[4] is")
def has_no_halo(graph, program, x, out):
    for _, part in course.parts(x):
        l6.smooth(graph, program, x[part], out[part])


@wasteful("smooth", "28 is over the budget of 24")
def fetches_its_zero(graph, program, x, out):
    zero = graph.add_constant(float, [0], tile=0)
    padded = ipu.concat([zero, x, zero])
    placed = [
        (t, {"left": padded[p.start], "x": x[p], "right": padded[p.stop + 1], "out": out[p]})
        for t, p in course.parts(x)
    ]
    run(graph, program, l6.Smooth, *placed)


@wrong("strips", "out[3, 0] is")
def strips_with_no_halo(graph, program, x, out):
    for _, part in course.parts(x):
        l6.strips(graph, program, x[part], out[part])


class Stitched(Vertex):
    padded: Input[Vector[float]]
    out: Output[Vector[float]]
    width: int

    def compute(self):
        w = self.width
        for k in range(len(self.out)):
            left = self.padded[k + w - 1] if k % w > 0 else 0.0
            right = self.padded[k + w + 1] if k % w < w - 1 else 0.0
            self.out[k] = self.padded[k] + self.padded[k + 2 * w] + left + right


@wasteful("strips", "over the budget of 0 for bytes of on-tile copies")
def stitches_a_view(graph, program, x, out):
    placed = []
    for tile, part in course.parts(x):
        above, below = l6.halos(graph, x, tile, part)
        padded = ipu.concat([above[None], x[part], below[None]])
        placed.append((tile, {"padded": padded, "out": out[part], "width": x.shape[1]}))
    run(graph, program, Stitched, *placed)


class Cell(Vertex):
    neighbours: Input[VectorList[float]]
    out: Output[float]

    def compute(self):
        self.out = sum(side[0] for side in self.neighbours)


@wasteful("strips", "bytes of vertex state")
def has_a_vertex_for_every_element(graph, program, x, out):
    placed = []
    for (i, j), tile in np.ndenumerate(graph.get_tile_mapping(x)):
        places = [(i - 1, j), (i + 1, j), (i, j - 1), (i, j + 1)]
        inside = [x[a, b] for a, b in places if 0 <= a < x.shape[0] and 0 <= b < x.shape[1]]
        placed.append((tile, {"neighbours": inside, "out": out[i, j]}))
    run(graph, program, Cell, *placed)


@wrong("square_blocks", "have no tile")
def drops_the_ragged_edge(graph, x):
    l6.square_blocks(graph, x[: len(x) // 2 * 2])


@wasteful("square_blocks", "2,112 is over the budget of 816")
def cuts_strips(graph, x):
    ipu.map_tensor_blocks(graph, x, (graph.target.num_tiles, 1))


@wasteful("square_blocks", "432 is over the budget of 36")
def avoids_exchange_on_one_tile(graph, x):
    graph.set_tile_mapping(x, 0)


@wasteful("square_blocks", "where tiles = 16, rows = 64, columns = 16")
def ignores_the_shape(graph, x):
    tiles = graph.target.num_tiles
    p = max(p for p in range(1, int(tiles**0.5) + 1) if tiles % p == 0)
    ipu.map_tensor_blocks(graph, x, (p, tiles // p))


@wrong("matvec", "out[0] is")
def uses_only_the_first_part(graph, program, a, x, out):
    _, part = course.parts(x)[0]
    l7.matvec(graph, program, a[:, part], x[part], out)


@wasteful("matvec", "bytes received")
def deals_rows_like_cards(graph, program, a, x, out):
    tiles = graph.target.num_tiles
    placed = ((i % tiles, {"row": a[i], "x": x, "out": out[i]}) for i in range(len(a)))
    run(graph, program, l7.RowTimesVector, *placed)


@wrong("matvec_blocks", "out[0] is")
def takes_the_transpose(graph, program, a, x, out, cuts):
    l7.matvec_blocks(graph, program, a.T, x, out, cuts)


@wasteful("matvec_blocks", "480 is over the budget of 192")
def gathers_the_rows(graph, program, a, x, out, cuts):
    l7.matvec(graph, program, a, x, out)


@wrong("sparse_matvec", "should be")
def pairs_the_wrong_columns(graph, program, starts, columns, values, x, out):
    l7.sparse_matvec(graph, program, starts, columns[::-1], values, x, out)


class SparseRow(Vertex):
    row: Input[Vector[float]]
    x: Input[Vector[float]]
    out: Output[float]
    columns: Vector[int]

    def compute(self):
        self.out = sum(self.row[k] * self.x[self.columns[k]] for k in range(len(self.row)))


@wasteful("sparse_matvec", "384 is over the budget of")
def fetches_all_of_x(graph, program, starts, columns, values, x, out):
    rows = [slice(*starts[i : i + 2]) for i in range(len(x))]
    placed = [
        (tile, {"row": values[rows[i]], "x": x, "out": out[i], "columns": columns[rows[i]]})
        for i, tile in enumerate(graph.get_tile_mapping(out))
    ]
    run(graph, program, SparseRow, *placed)


def merge(graph, program, x, out, tiles, lows):
    placed = [
        (tiles[k], {"mine": x[k], "theirs": x[1 - k], "out": out[k], "keep_low": lows[k]})
        for k in range(2)
    ]
    run(graph, program, l8.MergeSplit, *placed)


@wrong("merge_split", "out[1, 0] is")
def both_keep_the_low_half(graph, program, x, out):
    merge(graph, program, x, out, (0, 1), (True, True))


@wasteful("merge_split", "2 is over the budget of 1 for exchanges")
def merges_on_one_tile(graph, program, x, out):
    merge(graph, program, x, out, (0, 0), (True, False))


def rounds_of_merging(graph, program, x, out, rounds):
    current, spare = graph.clone(x), graph.clone(x)
    program.add(ipu.Copy(x, current))
    run(graph, program, l8.Sort, *((t, {"row": current[t]}) for t in range(len(x))))
    for k in range(rounds):
        l8.merge_round(graph, program, current, spare, k % 2)
        current, spare = spare, current
    program.add(ipu.Copy(current, out))


@wrong("sort_tiles", "should be")
def stops_a_round_early(graph, program, x, out):
    rounds_of_merging(graph, program, x, out, len(x) - 1)


@wasteful("sort_tiles", "12 is over the budget of 6 for exchanges")
def goes_twice_to_be_sure(graph, program, x, out):
    rounds_of_merging(graph, program, x, out, 2 * len(x))


@wasteful("sort_tiles", "80 is over the budget of 16")
def sorts_on_tile_0(graph, program, x, out):
    everything = on_tile_0(graph, program, x)
    run(graph, program, l8.Sort, (0, {"row": everything}))
    program.add(ipu.Copy(everything, out))


def search(graph, program, edges, distance, levels, parts):
    graph.set_initial_value(distance, [0] + [-1] * (len(distance) - 1))
    updated, level = graph.clone(distance), ipu.Sequence()
    placed = [
        (
            tile,
            {"edges": edges[part], "distance": distance, "first": part.start}
            | {"updated": updated[part], "found": graph.add_variable(bool, (), tile=tile)},
        )
        for tile, part in parts
    ]
    run(graph, level, l8.Expand, *placed)
    program.add(ipu.Repeat(levels, ipu.Sequence(level, ipu.Copy(updated, distance))))


@wrong("bfs", "shape = path")
def guesses_the_depth(graph, program, edges, distance):
    search(graph, program, edges, distance, min(len(edges), 8), course.parts(edges))


@wasteful("bfs", "for exchanges")
def takes_every_possible_level(graph, program, edges, distance):
    search(graph, program, edges, distance, len(edges), course.parts(edges))


@wasteful("bfs", "most bytes that one tile receives")
def searches_on_tile_0(graph, program, edges, distance):
    local = graph.add_variable(int, distance.shape, tile=0)
    l8.bfs(graph, program, on_tile_0(graph, program, edges), local)
    program.add(ipu.Copy(local, distance))


@wrong("lookup", "out[0] is")
def ignores_the_offset(graph, program, table, which, where, out):
    l9.lookup(graph, program, table, which, graph.clone(where), out)


@wrong("lookup", "setup", "error")
def forgets_the_setup(graph, program, table, which, where, out):
    program.add(ipu.jdl.create_programs(graph, table, which, where, out).exchange)


class Pick(Vertex):
    table: Input[VectorList[int]]
    which: Input[int]
    where: Input[int]
    out: Output[Vector[int]]

    def compute(self):
        self.out[:] = self.table[self.which][self.where : self.where + len(self.out)]


@wasteful("lookup", "240 is over the budget of 40")
def fetches_everything(graph, program, table, which, where, out):
    fields = {"table": table, "which": which, "where": where, "out": out}
    run(graph, program, Pick, (len(table), fields))


class LocateByRows(l9.Locate):
    def compute(self):
        self.which = 1 + self.row // self.per_tile
        self.where = self.row % self.per_tile


@wrong("fetch_row", "out[0] is")
def counts_the_offset_in_rows(graph, program, table, row, out, per_tile):
    which, where = graph.clone(row), graph.clone(row)
    fields = {"row": row, "which": which, "where": where, "per_tile": per_tile, "width": 0}
    run(graph, program, LocateByRows, (0, fields))
    l9.lookup(graph, program, table, which, where, out)


@wasteful("fetch_row", "192 is over the budget of 36")
def fetches_the_table(graph, program, table, row, out, per_tile):
    fields = {"table": table, "which": row, "where": graph.clone(row), "out": out}
    run(graph, program, Pick, (0, fields))


@wrong("pointer_chase", "out is")
def always_hops_from_the_start(graph, program, links, start, out, per_tile, hops):
    setup, hop = l9.row_programs(graph, links, start, out, per_tile)
    program.add(ipu.Sequence(setup, ipu.Repeat(hops, hop)))


@wasteful("pointer_chase", "3 is over the budget of 1 for JDL set-ups")
def sets_up_for_every_hop(graph, program, links, start, out, per_tile, hops):
    setup, hop = l9.row_programs(graph, links, out, out, per_tile)
    program.add(ipu.Sequence(ipu.Copy(start, out), ipu.Repeat(hops, ipu.Sequence(setup, hop))))


@wrong("half_the_bytes", "should be")
def sends_the_top_16_bits(graph, program, x, out):
    graph.set_initial_value(out, 0)
    source, destination = (t.reinterpret(ipu.SHORT)[:, 1::2] for t in (x, out))
    l3.rotate(graph, program, source, destination)


@wasteful("half_the_bytes", "128 is over the budget of 64")
def converts_after_sending(graph, program, x, out):
    halves = graph.add_variable(ipu.HALF, x.shape)
    graph.set_tile_mapping(halves, graph.get_tile_mapping(x))
    tiles = range(len(x))
    run(graph, program, l10.Narrow, *((t, {"x": x[t - 1], "out": halves[t]}) for t in tiles))
    run(graph, program, l10.Widen, *((t, {"x": halves[t], "out": out[t]}) for t in tiles))


@wrong("lean_state", "out[0, 0] is")
def adds_x_to_itself(graph, program, x, y, out):
    l10.lean_state(graph, program, x, x, out)


class PlainAdd(Vertex):
    x: Input[Vector[float]]
    y: Input[Vector[float]]
    out: Output[Vector[float]]

    def compute(self):
        self.out[:] = self.x + self.y


@wasteful("lean_state", "24 is over the budget of 12")
def keeps_three_spans(graph, program, x, y, out):
    placed = ((t, {"x": x[t], "y": y[t], "out": out[t]}) for t in range(len(x)))
    run(graph, program, PlainAdd, *placed)


@wrong("two_chips", "where ipus = 4")
def knows_only_two_ipus(graph, program, x, out):
    near = graph.get_tile_mapping(x) < 2 * graph.target.tiles_per_ipu
    l10.two_chips(graph, program, x[: near.sum()], out)


wasteful("two_chips", "16 is over the budget of 4 for bytes between IPUs")(l4.total)
