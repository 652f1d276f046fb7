"""What `debug=True` adds: its three warnings, and frames that a debugger can use."""

import sys
import traceback
import warnings

import numpy as np
import pytest

import ipulab as ipu
from tests.vertex.harness import define, vertex


def engine_of(kind, *, given=None, debug=True, remote=False, **tensors):
    graph = ipu.Graph(ipu.Target.create_ipu_target("ipu2", tiles_per_ipu=4))
    connected = {
        name: graph.add_variable(type, size, name, tile=1 if remote else 2)
        for name, (type, size) in tensors.items()
    }
    for name, values in (given or {}).items():
        graph.set_initial_value(connected[name], values)
    step = graph.add_compute_set("step")
    graph.add_vertex(step, kind, connected, tile=2)
    return ipu.Engine(graph, ipu.Execute(step), debug=debug)


def warnings_of(engine):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        engine.run()
    assert all(each.category is ipu.IPULabWarning for each in caught)
    return [str(each.message) for each in caught]


@pytest.mark.parametrize("remote", [False, True])
def test_reading_an_input_that_nothing_wrote(remote):
    kind = vertex("x: Input[Vector[float]]; y: Output[float]", "self.y = sum(self.x)")
    tensors = {"x": (float, 3), "y": (float, 1)}
    (text,) = warnings_of(engine_of(kind, remote=remote, **tensors))
    assert "reads element 0 of field 'x', which was never written" in text
    assert "line 4" in text
    assert warnings_of(engine_of(kind, given={"x": 0}, remote=remote, **tensors)) == []


def test_adding_to_an_output_is_reported_even_if_the_tensor_has_values():
    kind = vertex("out: Output[float]", "self.out += 1")
    (text,) = warnings_of(engine_of(kind, given={"out": 1}, out=(float, 1)))
    assert "on tile 2" in text
    assert "reads field 'out', which was never written" in text
    assert "InOut" in text
    assert (
        warnings_of(
            engine_of(vertex("out: Output[float]", "self.out = 0\nself.out += 1"), out=(float, 1))
        )
        == []
    )


def test_reading_an_empty_local_array():
    kind = vertex("y: Output[float]", "t = np.empty(2)\nt[0] = 1\nself.y = t[0] + t[1]")
    (text,) = warnings_of(engine_of(kind, y=(float, 1)))
    assert "element 1 of the local array made at line 4" in text


def test_an_output_left_partly_unwritten():
    kind = vertex("y: Output[Vector[int]]", "self.y[:3] = 1")
    (text,) = warnings_of(engine_of(kind, y=(int, 5)))
    assert "leaves element 3 of field 'y' unwritten (2 of its 5 elements)" in text


DEALT = """
    class V(MultiVertex, Generic[T]):
        y: Output[Vector[T]]
        def compute(self, worker_id):
            self.y[worker_id :: num_workers()] = 1
"""


def test_workers_that_share_a_word():
    (text,) = warnings_of(engine_of(define(DEALT)[ipu.HALF], y=(ipu.HALF, 12)))
    assert "workers 0 and 1 write the same 32-bit word, at element 1 of field 'y'" in text
    assert warnings_of(engine_of(define(DEALT)[float], y=(float, 12))) == []


def test_words_are_counted_from_the_start_of_the_field_not_from_other_tiles_data():
    source = """
        class V(MultiVertex):
            y: Output[Vector[HALF]]
            def compute(self, worker_id):
                self.y[2 * worker_id : 2 * worker_id + 2] = 1
    """
    graph = ipu.Graph(ipu.Target.create_ipu_target("ipu2", tiles_per_ipu=4))
    y, step = graph.add_variable(ipu.HALF, (2, 11)), graph.add_compute_set()
    graph.set_tile_mapping(y, [[0], [1]])
    graph.add_vertices(step, define(source), {"y": y}, tiles=[0, 1])
    assert warnings_of(ipu.Engine(graph, ipu.Execute(step), debug=True)) == []


HELPED = """
    def third(values):
        k = 2
        k += 1
        return values[k]
    class V(Vertex):
        x: Input[Vector[float]]
        def compute(self):
            total = sum(self.x)
            breakpoint()
            total += third(self.x[1:])
"""


def test_breakpoints_and_tracebacks_are_on_the_users_lines(monkeypatch):
    stops = []

    def hook():
        frame = sys._getframe(1)
        stops.append(
            (frame.f_code.co_name, frame.f_lineno, eval("total, self.x", {}, frame.f_locals))
        )

    monkeypatch.setattr(sys, "breakpointhook", hook)
    with pytest.raises(ipu.VertexRuntimeError) as caught:
        engine_of(define(HELPED), given={"x": [1, 2, 3]}, x=(float, 3)).run()
    np.testing.assert_equal(stops, [("compute", 9, (6, [1, 2, 3]))])
    *_, (outer, outer_line), (inner, inner_line) = traceback.walk_tb(caught.tb)
    assert (outer.f_code.co_name, outer_line, inner.f_code.co_name, inner_line) == (
        "compute",
        10,
        "third",
        4,
    )
    assert inner.f_locals["k"] == 3
    assert list(inner.f_locals["values"]) == [2, 3]


def test_a_breakpoint_in_native_code_says_how_to_make_it_work(capsys):
    engine_of(define(HELPED), debug=False, x=(float, 5)).run()
    assert "debug=True" in capsys.readouterr().out
