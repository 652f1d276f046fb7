"""Lesson 2: mappings, views and memory."""

import numpy as np

import ipulab as ipu


def spread(graph, x):
    """Runs whose lengths differ by at most one."""
    n = len(x)
    graph.set_tile_mapping(x, np.arange(n) * graph.target.num_tiles // max(n, 1))


def transpose(graph, program, x, out):
    """Each element of `out` lives where its value already is."""
    graph.set_tile_mapping(out, graph.get_tile_mapping(x.T))
    program.add(ipu.Copy(x.T, out))


def differences(graph, program, x, out, Subtract):
    """The two inputs are the same memory, seen from starts that are one element apart."""
    subtract = graph.add_compute_set("subtract")
    for tile in range(len(x)):
        fields = {"a": x[tile, 1:], "b": x[tile, :-1], "out": out[tile]}
        graph.add_vertex(subtract, Subtract, fields, tile=tile)
    program.add(ipu.Execute(subtract))
