"""Lesson 8: sorting and search."""

import ipulab as ipu
from ipulab import InOut, Input, Output, Vector, VectorList, Vertex, course


class MergeSplit(Vertex):
    """Of the pair mine[i] and theirs[m - 1 - i], one is in the low half and one in the high."""

    mine: Input[Vector[int]]
    theirs: Input[Vector[int]]
    out: Output[Vector[int]]
    keep_low: bool

    def compute(self):
        m = len(self.mine)
        for i in range(m):
            a, b = self.mine[i], self.theirs[m - 1 - i]
            self.out[i] = min(a, b) if self.keep_low else max(a, b)
        self.out.sort()


def merge_round(graph, program, x, out, first):
    """Tiles `first` and `first + 1` merge and split, and so do the pairs after them."""
    merge = graph.add_compute_set("merge")
    for tile in range(len(x)):
        keep_low = (tile - first) % 2 == 0
        partner = tile + 1 if keep_low else tile - 1
        if 0 <= partner < len(x):
            fields = {"mine": x[tile], "theirs": x[partner], "out": out[tile], "keep_low": keep_low}
            graph.add_vertex(merge, MergeSplit, fields, tile=tile)
        else:
            program.add(ipu.Copy(x[tile], out[tile]))
    program.add(ipu.Execute(merge))


def merge_split(graph, program, x, out):
    """Both tiles do the merge. Work that is done twice is cheaper than a second exchange."""
    merge_round(graph, program, x, out, 0)


class Sort(Vertex):
    row: InOut[Vector[int]]

    def compute(self):
        self.row.sort()


def sort_tiles(graph, program, x, out):
    """Odd-even transposition sort, with rows in place of single elements."""
    current, spare = graph.clone(x, "current"), graph.clone(x, "spare")
    sort = graph.add_compute_set("sort")
    graph.add_vertices(sort, Sort, {"row": current}, tiles=range(len(x)))
    program.add(ipu.Sequence(ipu.Copy(x, current), ipu.Execute(sort)))
    for round in range(len(x)):
        merge_round(graph, program, current, spare, round % 2)
        current, spare = spare, current
    program.add(ipu.Copy(current, out))


class Expand(Vertex):
    """One level of the search, for the nodes from `first` on."""

    edges: Input[VectorList[int]]
    distance: Input[Vector[int]]
    updated: Output[Vector[int]]
    found: Output[bool]
    first: int

    def compute(self):
        self.found = False
        for i in range(len(self.updated)):
            self.updated[i] = self.distance[self.first + i]
            if self.updated[i] >= 0:
                continue
            # Any reached neighbour is in the latest level, or this node would be reached too.
            for j in range(len(self.distance)):
                if self.edges[i, j] != 0 and self.distance[j] >= 0:
                    self.updated[i] = self.distance[j] + 1
                    self.found = True


class AnyOf(Vertex):
    flags: Input[Vector[bool]]
    result: Output[bool]

    def compute(self):
        self.result = any(self.flags)


def bfs(graph, program, edges, distance):
    """Three exchanges a level: the distances, the flags, and the verdict on going on."""
    graph.set_initial_value(distance, [0] + [-1] * (len(distance) - 1))
    updated = graph.clone(distance, "updated")
    expand, flags = graph.add_compute_set("expand"), []
    for tile, part in course.parts(edges):
        flags.append(graph.add_variable(ipu.BOOL, (), "found", tile=tile))
        fields = {"edges": edges[part], "distance": distance, "first": part.start}
        fields |= {"updated": updated[part], "found": flags[-1]}
        graph.add_vertex(expand, Expand, fields, tile=tile)

    go_on = graph.add_variable(ipu.BOOL, (), "go_on", tile=0)
    vote = graph.add_compute_set("vote")
    graph.add_vertex(vote, AnyOf, {"flags": ipu.stack(flags), "result": go_on}, tile=0)

    level = ipu.Sequence(ipu.Execute(expand), ipu.Execute(vote))
    program.add(ipu.RepeatWhileTrue(level, go_on, ipu.Copy(updated, distance)))
