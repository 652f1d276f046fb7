import numpy as np
import pytest
from hypothesis import given, settings
from numpy.testing import assert_array_equal

import ipulab as ipu
from ipulab import Sequence
from tests.worlds import rngs, small_graph


class Case:
    def __init__(self, tiles=None, size=3, receiver=7, selector_tile=7, type=ipu.INT):
        self.tiles = np.repeat([1, 2, 4], [10, 4, 6]) if tiles is None else tiles
        self.graph = graph = small_graph(8)
        self.values = np.arange(len(self.tiles)).astype(type.dtype) + 1
        self.data = graph.add_variable(type, len(self.tiles), "data")
        graph.set_initial_value(self.data, self.values)
        graph.set_tile_mapping(self.data, self.tiles)
        self.which, self.where = (
            graph.add_variable(ipu.INT, (), tile=selector_tile) for _ in range(2)
        )
        self.result = graph.add_variable(type, size, "result", tile=receiver)

    def create(self, **changed):
        names = {"data": self.data, "tile_selector": self.which, "element_selector": self.where}
        return ipu.jdl.create_programs(self.graph, **(names | {"result": self.result} | changed))

    def engine(self, tile, offset, setup=True):
        engine = ipu.Engine(self.graph, list(self.create()))
        if setup:
            engine.run(0)
        engine.write_tensor(self.which, tile)
        engine.write_tensor(self.where, offset)
        return engine


def test_a_lookup_is_six_phases_and_the_result_arrives_in_the_last_exchange():
    case = Case()
    engine = case.engine(4, 2)
    stepper = engine.stepper(1)
    seen = [
        (p.kind, p.name.split("/")[-1], engine.read_tensor(case.result).any())
        for p in iter(stepper.step, None)
    ]
    assert seen == [
        ("sync", "selectors", False),
        ("exchange", "selectors", False),
        ("compute", "patch", False),
        ("sync", "lookup", False),
        ("exchange", "lookup", True),
        ("sync", "done", True),
    ]
    lookup = stepper.profile.phases[4]
    assert [(t.source, t.destination, t.bytes) for t in lookup.transfers] == [(4, 7, 12)]
    assert lookup.elements(0) == "data[16:19] → result[0:3]"
    assert stepper.profile.bytes_sent.tolist() == [0, 12, 12, 0, 12, 0, 0, 4]
    assert stepper.profile.bytes_received.tolist() == [0, 4, 4, 0, 4, 0, 0, 12]


@settings(max_examples=100)
@given(rngs)
def test_lookups_match_numpy_for_any_parts_receiver_and_selectors(rng):
    tiles = rng.integers(6, size=rng.integers(1, 40))
    size = int(rng.integers(1, np.bincount(tiles).max() + 1))
    type = [ipu.INT, ipu.HALF, ipu.CHAR][rng.integers(3)]
    case = Case(tiles, size, rng.integers(8), rng.integers(8), type)
    tile, offset = int(rng.integers(-1, 7)), int(rng.integers(-1, 5))
    engine, part = case.engine(tile, offset), case.values[tiles == tile]
    if 0 <= offset <= len(part) - size:
        profile = engine.run(1)
        assert_array_equal(engine.read_tensor(case.result), part[offset : offset + size])
        assert_array_equal(profile.traffic().sum(axis=0), profile.bytes_received)
    else:
        with pytest.raises(ipu.LookupRangeError):
            engine.run(1)
        assert not engine.read_tensor(case.result).any()


@pytest.mark.parametrize(
    ("tile", "offset", "words"),
    [
        (3, 0, "tile_selector = 3, but 'data' is on tiles 1-2, 4"),
        (2, 2, "element_selector = 2.* 2:5 of the 4 that tile 2 holds.*from 0 to 1"),
        (1, 2**31 - 1, "element_selector = 2147483647"),
    ],
)
def test_a_selector_out_of_range_is_explained(tile, offset, words):
    with pytest.raises(ipu.LookupRangeError, match=f"(?s){words}") as caught:
        Case().engine(tile, offset).run(1)
    assert "test_jdl.py, line" in str(caught.value)


def test_a_lookup_before_its_setup_is_an_error():
    with pytest.raises(ipu.IPULabError, match="before its setup"):
        Case().engine(1, 0, setup=False).run(1)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda c: {"tile_selector": c.result}, "one INT"),
        (lambda c: {"result": c.data[8:12]}, "is on 2 tiles"),
        (lambda c: {"result": c.result.reinterpret(float)}, "same type"),
        (lambda c: {"data": c.graph.add_variable(ipu.INT, 5)}, "not wholly mapped"),
        (lambda c: {"data": c.data[::2]}, "not one contiguous run on tile 1"),
        (lambda c: {"data": c.data[8:12]}, "no tile holds more than 2"),
    ],
)
def test_mistakes_with_lookups(change, words):
    case = Case()
    with pytest.raises(ipu.GraphError, match=words):
        ipu.Engine(case.graph, Sequence(*case.create(**change(case))))


def test_several_ipus_and_late_remapping_are_refused():
    case = Case()
    programs = case.create()
    case.graph.set_tile_mapping(case.data[0], 0)
    with pytest.raises(ipu.GraphError, match="moved to other tiles"):
        ipu.Engine(case.graph, programs.exchange)
    case.graph = small_graph(num_ipus=2)
    with pytest.raises(ipu.GraphError, match="within one IPU"):
        case.create()
