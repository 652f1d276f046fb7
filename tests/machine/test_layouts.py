import pytest

from ipulab.errors import GraphError
from ipulab.machine import layouts
from ipulab.machine.layouts import VectorLayout, VectorListLayout
from ipulab.machine.target import Target
from ipulab.machine.types import CHAR, FLOAT, HALF, LONGLONG


def test_unpack_costs_are_poplibs():
    assert [layouts.unpack_cost(layout) for layout in VectorLayout] == [0, 0, 2, 0, 2, 1, 1]
    lists = [VectorListLayout.DELTAN, VectorListLayout.DELTAN_ELEMENTS]
    assert [layouts.unpack_cost(layout) for layout in lists] == [2, 5]
    assert [layouts.vector_list_delta_unpack_cost(layout) for layout in lists] == [3, 2]


@pytest.mark.parametrize("cost", [layouts.unpack_cost, layouts.vector_list_delta_unpack_cost])
def test_other_layouts_have_poplibs_errors(cost):
    for layout in list(VectorListLayout)[:5]:
        with pytest.raises(GraphError, match="Unknown cost for this layout"):
            cost(layout)
    with pytest.raises(GraphError, match="Unknown layout"):
        cost("SPAN")


def test_sizes_and_limits():
    assert [layouts.descriptor_bytes(layout) for layout in VectorLayout] == [4, 8, 4, 4, 2, 2, 2]
    assert layouts.max_size(VectorLayout.SHORT_SPAN, FLOAT) == 2047
    rows = [
        layouts.max_size(VectorListLayout.DELTAN_ELEMENTS, type)
        for type in (CHAR, HALF, FLOAT, LONGLONG)
    ]
    assert rows == [2047, 4095, 8191, 16383]
    assert not layouts.has_size(VectorLayout.ONE_PTR)


def test_each_chip_has_its_own_layouts():
    mk1, mk2 = Target("ipu1"), Target("ipu2")
    assert layouts.available(VectorLayout.SCALED_PTR32, mk1)
    assert not layouts.available(VectorLayout.SCALED_PTR32, mk2)
    assert not layouts.available(VectorListLayout.DELTAN_ELEMENTS, mk1)
    assert all(layouts.available(layouts.default_list_layout(t), t) for t in (mk1, mk2))
