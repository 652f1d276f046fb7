from typing import Generic, TypeVar

import numpy as np
import pytest

import ipulab as ipu
from ipulab import Input, Output, Vector, VectorList, Vertex
from ipulab.graph.estimates import as_estimate

T = TypeVar("T")


class FirstOf(Vertex, Generic[T]):
    x: Input[Vector[T]]
    out: Output[T]

    def compute(self):
        self.out = self.x[0]


class Ragged(Vertex):
    rows: Input[VectorList[float]]
    x: Input[Vector[float, ipu.VectorLayout.SHORT_SPAN]]
    passes: int
    out: Output[int]

    def compute(self):
        self.out = len(self.rows)


def test_a_table_hands_template_arguments_to_its_estimator():
    def estimate(vertex, target, type):
        assert vertex.template_args == (type,)
        return ipu.VertexPerfEstimate(vertex.field("x").size // target.vector_width(type), 7)

    graph = ipu.Graph(ipu.Target.create_ipu_target(tiles_per_ipu=2))
    table = [ipu.perf_estimator_entry(FirstOf, estimate, t) for t in (ipu.FLOAT, ipu.HALF, ipu.INT)]
    assert [name for name, _ in table] == ["FirstOf<float>", "FirstOf<half>", "FirstOf<int>"]
    ipu.register_perf_functions(graph, table)
    compute_set = graph.add_compute_set()
    for tile, type in enumerate([ipu.FLOAT, ipu.HALF]):
        x, out = (graph.add_variable(type, shape, tile=tile) for shape in ((40,), ()))
        graph.add_vertex(compute_set, FirstOf[type], {"x": x, "out": out}, tile=tile)
    profile = ipu.Engine(graph, ipu.Execute(compute_set)).run()
    assert profile.thread_cycles.tolist() == [20, 10]
    assert profile.tile_cycles("compute").tolist() == [120, 60]
    assert profile.flops.tolist() == [7, 7]


def test_an_estimator_sees_rows_layouts_and_state():
    graph, seen = ipu.Graph(ipu.Target.create_ipu_target(tiles_per_ipu=1)), []
    data, out = graph.add_variable(float, (9,), tile=0), graph.add_variable(int, (), tile=0)
    fields = {"rows": [data[:2], data[2:2], data[2:]], "x": data[:4], "passes": 5, "out": out}
    compute_set = graph.add_compute_set()
    graph.add_vertex(compute_set, Ragged, fields, tile=0)
    graph.register_perf_estimator(Ragged, lambda vertex, target: seen.append(vertex) or 1)
    ipu.Engine(graph, ipu.Execute(compute_set))

    rows, x, passes = map(seen[0].field, ("rows", "x", "passes"))
    assert (len(rows), [row.size for row in rows], rows[-1].size) == (3, [2, 0, 7], 7)
    assert (x.size, ipu.unpack_cost(x.layout), passes.initial_value) == (4, 2, 5)
    assert ipu.vector_list_delta_unpack_cost(rows.layout) == 2
    with pytest.raises(ipu.GraphError, match="Did you mean 'rows'"):
        seen[0].field("row")
    with pytest.raises(ipu.GraphError, match="not a VectorList"):
        x[0]
    with pytest.raises(IndexError, match="no row 3"):
        rows[3]


def test_any_real_count_is_an_estimate():
    assert as_estimate(np.int8(3), "v") == (3, 0)
    assert as_estimate((2.5, np.float32(4)), "v") == (3, 4)


@pytest.mark.parametrize("result", [None, -1, np.nan, np.inf, "3", True, (1, -1), 2**70])
def test_nothing_else_is(result):
    with pytest.raises(ipu.GraphError, match="The estimate for Sum #3"):
        as_estimate(result, "Sum #3")
