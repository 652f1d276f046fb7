"""For each puzzle, answers that must fail: plausible but wrong, and right but wasteful."""

import functools

import ipulab as ipu

MISTAKES = []  # (puzzle, solution, verdict, what the report must say)


def wrong(name, says, verdict="wrong"):
    def note(solution):
        MISTAKES.append((name, solution, verdict, says))
        return solution

    return note


wasteful = functools.partial(wrong, verdict="over budget")


def run(graph, program, vertex, *placed):
    """One compute set, with a vertex for each (tile, fields)."""
    step = graph.add_compute_set()
    for tile, fields in placed:
        graph.add_vertex(step, vertex, fields, tile=tile)
    program.add(ipu.Execute(step))


def on_tile_0(graph, program, tensor):
    copy = graph.add_variable(tensor.element_type, tensor.shape, "gathered", tile=0)
    program.add(ipu.Copy(tensor, copy))
    return copy
