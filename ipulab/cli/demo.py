"""`ipulab demo`: one tile makes up requests at run time, and other tiles answer them.

An ordinary exchange is fixed when the program is compiled. A just-in-time dynamic lookup (JDL)
patches its exchange while the program runs, so the receiver can choose what it gets.
"""

import numpy as np

import ipulab as ipu
from ipulab import Execute, Output, PrintTensor, Repeat, Sequence, Vertex
from ipulab.intrinsics import urand32

DATA_TILES = 5
ELEMENTS_PER_TILE = 10
LOOKUP_SIZE = 3
LOOKUPS = 5
RECEIVER = 1286


class RequestGenerator(Vertex):
    """Chooses a tile at random, and an offset that leaves room there for a whole lookup."""

    tile_selector: Output[int]
    element_selector: Output[int]

    def compute(self) -> None:
        self.tile_selector = urand32() % DATA_TILES
        self.element_selector = urand32() % (ELEMENTS_PER_TILE - LOOKUP_SIZE + 1)


def run() -> None:
    """Print the data, and then the selectors and the result of each lookup."""
    graph = ipu.Graph(ipu.Target.create_ipu_target("ipu2"))

    data = graph.add_variable(ipu.INT, (DATA_TILES, ELEMENTS_PER_TILE), "data")
    graph.set_initial_value(data, np.random.default_rng(0).integers(100, size=data.shape))
    for tile in range(DATA_TILES):
        graph.set_tile_mapping(data[tile], tile)

    which = graph.add_variable(ipu.INT, (), "tile_selector", tile=RECEIVER)
    where = graph.add_variable(ipu.INT, (), "element_selector", tile=RECEIVER)
    result = graph.add_variable(ipu.INT, (LOOKUP_SIZE,), "result", tile=RECEIVER)
    lookup = ipu.jdl.create_programs(graph, data, which, where, result)

    request = graph.add_compute_set("request")
    selectors = {"tile_selector": which, "element_selector": where}
    graph.add_vertex(request, RequestGenerator, selectors, tile=RECEIVER)

    ask_and_answer = Sequence(
        Execute(request),
        lookup.exchange,
        PrintTensor("\nTile Selected", which),
        PrintTensor("Element Selected", where),
        PrintTensor("Result", result),
    )
    program = Sequence(PrintTensor("Data", data), lookup.setup, Repeat(LOOKUPS, ask_and_answer))
    ipu.Engine(graph, program).run()
