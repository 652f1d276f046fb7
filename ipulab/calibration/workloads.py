"""The published workloads as ordinary programs. Nothing in the simulator knows of them."""

from __future__ import annotations

from typing import Any

import numpy as np

import ipulab as ipu
from ipulab import FLOAT, INT, Copy, Engine, Execute, Graph, Profile, Sequence, Target, jdl
from ipulab.calibration.vertices import PiIntegral, RowProduct, RowRotation, RowSum

ROWS, COLUMNS = 10_000, 1_000  # the matrix of Graphcore's tutorial 6


def split_costs(target: Target) -> dict[int, int]:
    """What tutorial 6's planner expects to pay for each way of splitting the columns."""
    tiles, workers = target.num_tiles, target.num_worker_contexts

    def up(amount: float, parts: float) -> int:
        return int(-(-amount // parts))

    def cost(split: int) -> int:
        vertices, columns, rows = up(ROWS * split, tiles), up(COLUMNS, split), up(ROWS, tiles)
        products = up(vertices, workers) * workers * (5 + up(columns, 2))
        sums = up(rows, workers) * workers * (5 + up(split, 2))
        words = up(vertices, ROWS) * columns + rows * split
        return products + sums + up(4 * words, target.exchange_bytes_per_cycle)

    return {split: cost(split) for split in range(1, COLUMNS)}


def matrix_times_vector(target: Target, split: int, *, estimated: bool) -> Profile:
    """Tutorial 6: products of row segments, then their sums, all streamed from the host."""
    graph, tiles, row = Graph(target), target.num_tiles, np.arange(ROWS)
    matrix = graph.add_variable(FLOAT, (ROWS, COLUMNS), "matrix")
    vector = graph.add_variable(FLOAT, (COLUMNS,), "vector")
    partials = graph.add_variable(FLOAT, (ROWS, split), "partials")
    result = graph.add_variable(FLOAT, (ROWS,), "result")
    graph.set_tile_mapping(vector, np.arange(COLUMNS) * tiles // COLUMNS)
    graph.set_tile_mapping(result, row * tiles // ROWS)

    products, sums = graph.add_compute_set("products"), graph.add_compute_set("sums")
    for i in range(split):
        columns = slice(i * COLUMNS // split, (i + 1) * COLUMNS // split)
        homes = (i * ROWS + row) * tiles // (split * ROWS)
        graph.set_tile_mapping(matrix[:, columns], homes[:, None])
        graph.set_tile_mapping(partials[:, i], homes)
        fields = {"a": matrix[:, columns], "out": partials[:, i]}
        graph.add_vertices(products, RowProduct, fields, tiles=homes, shared={"b": vector[columns]})
    graph.add_vertices(sums, RowSum, {"a": partials, "out": result}, tiles=row * tiles // ROWS)
    for vertex_type in (RowProduct, RowSum) if estimated else ():
        graph.register_perf_estimator(vertex_type, lambda v, _: 5 + (v.field("a").size + 1) // 2)

    program = Sequence(
        Copy(graph.add_host_to_device_fifo("matrix", FLOAT, matrix.size), matrix),
        Copy(graph.add_host_to_device_fifo("vector", FLOAT, vector.size), vector),
        Execute(products),
        Execute(sums),
        Copy(result, graph.add_device_to_host_fifo("result", FLOAT, result.size)),
    )
    engine = Engine(graph, program)
    for name, tensor in (("matrix", matrix), ("vector", vector), ("result", result)):
        engine.connect_stream(name, np.ones(tensor.size, np.float32))
    return engine.run()


def _compute_cycles(graph: Graph, program: Any) -> int:
    return int(Engine(graph, program).run().tile_cycles("compute").max())


def _one_vertex(graph: Graph, vertex_type: Any, fields: dict[str, Any]) -> int:
    compute_set = graph.add_compute_set()
    graph.add_vertex(compute_set, vertex_type, fields, tile=0)
    return _compute_cycles(graph, Execute(compute_set))


def pi_loop(target: Target, steps: int) -> int:
    graph = Graph(target)
    out = graph.add_variable(FLOAT, (), tile=0)
    return _one_vertex(graph, PiIntegral, {"steps": steps, "width": 1 / steps, "out": out})


def rotation(target: Target, size: int) -> int:
    graph = Graph(target)
    names = ("x", "y", "new_x", "new_y")
    fields = {name: graph.add_variable(FLOAT, (size,), name, tile=0) for name in names}
    return _one_vertex(graph, RowRotation, {**fields, "cosine": 0.6, "sine": 0.8})


def library_add(target: Target, size: int) -> int:
    graph, program = Graph(target), Sequence()
    a, b = (graph.add_variable(FLOAT, (size,), name, tile=0) for name in "ab")
    ipu.ops.add(graph, a, b, program)
    return _compute_cycles(graph, program)


def library_matmul(target: Target, rows: int) -> int:
    """Half [rows, 16] by [16, 16], on a machine of one tile."""
    graph, program = Graph(target.create_virtual_target(1, 1)), Sequence()
    a, b = (graph.add_variable(ipu.HALF, (n, 16), tile=0) for n in (rows, 16))
    ipu.ops.matmul(graph, a, b, program)
    return _compute_cycles(graph, program)


def move_words(target: Target, sources: Any, destinations: Any) -> Profile:
    """Copy one word to each destination: from its own source, or all from a single one."""
    graph = Graph(target)
    ends = []
    for tiles in map(np.atleast_1d, (sources, destinations)):
        ends.append(graph.add_variable(INT, tiles.shape))
        graph.set_tile_mapping(ends[-1], tiles)
    return Engine(graph, Copy(ends[0].broadcast_to(ends[1].shape), ends[1])).run()


def word_from_host(target: Target) -> int:
    graph = Graph(target)
    word = graph.add_variable(INT, (1,), tile=0)
    engine = Engine(graph, Copy(graph.add_host_to_device_fifo("word", INT, 1), word))
    engine.connect_stream("word", np.zeros(1, np.int32))
    return engine.run().total_cycles


def lookup(target: Target, size: int) -> tuple[int, int]:
    """The cycles of JDL's setup and of one lookup, on the tiles of its published example."""
    graph = Graph(target)
    data = graph.add_variable(INT, (5, size + 7), "data")
    graph.set_tile_mapping(data, np.arange(5)[:, None])
    which, where, result = (graph.add_variable(INT, s, tile=1286) for s in ((), (), (size,)))
    programs = jdl.create_programs(graph, data, which, where, result)
    engine = Engine(graph, [programs.setup, programs.exchange])
    return engine.run(0).total_cycles, engine.run(1).total_cycles
