"""Lesson 9: dynamic lookup."""

import ipulab as ipu
from ipulab import Input, Output, Vertex


def lookup(graph, program, table, which, where, out):
    programs = ipu.jdl.create_programs(graph, table, which, where, out)
    program.add(ipu.Sequence(programs.setup, programs.exchange))


class Locate(Vertex):
    row: Input[int]
    which: Output[int]
    where: Output[int]
    per_tile: int
    width: int

    def compute(self):
        self.which = 1 + self.row // self.per_tile
        self.where = self.row % self.per_tile * self.width


def row_programs(graph, table, row, out, per_tile):
    """A program to run once, and one that makes `out = table[row]` each time that it runs."""
    which = graph.add_variable(ipu.INT, (), "which", tile=0)
    where = graph.add_variable(ipu.INT, (), "where", tile=0)
    locate = graph.add_compute_set("locate")
    fields = {"row": row, "which": which, "where": where, "per_tile": per_tile, "width": out.size}
    graph.add_vertex(locate, Locate, fields, tile=0)
    programs = ipu.jdl.create_programs(graph, table, which, where, out)
    return programs.setup, ipu.Sequence(ipu.Execute(locate), programs.exchange)


def fetch_row(graph, program, table, row, out, per_tile):
    program.add(ipu.Sequence(*row_programs(graph, table, row, out, per_tile)))


def pointer_chase(graph, program, links, start, out, per_tile, hops):
    """`out` is both the row to fetch and the place for what is fetched."""
    setup, hop = row_programs(graph, links, out, out, per_tile)
    program.add(ipu.Sequence(setup, ipu.Copy(start, out), ipu.Repeat(hops, hop)))
