import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ipulab as ipu
from ipulab import ops
from ipulab.ops.sorting import merge_exchange
from tests.ops.cases import TYPES, Bench, lengths, seeds


@settings(max_examples=50)
@given(st.sampled_from(TYPES), lengths | st.sampled_from([211, 1009, 4099]), seeds)
def test_sort_matches_numpy(type, length, seed):
    bench = Bench(seed)
    values = bench.values(type, (length,))
    t = bench.tensor(values, type)
    out = t if seed % 4 == 1 else bench.maybe_out(type, t.shape)
    result = ops.sort(bench.graph, t, bench.program, out=out)
    bench.run()
    bench.check(result, np.sort(values))
    if out is not t:
        bench.check(t, values)


@pytest.mark.parametrize("count", range(1, 14))
def test_the_network_sorts_every_list_of_zeros_and_ones(count):
    """By the zero-one principle, it then sorts anything."""
    lists = np.array(list(itertools.product([0, 1], repeat=count)))
    expected = np.sort(lists)
    for lower, upper in merge_exchange(count):
        assert len({*lower, *upper}) == 2 * len(lower)
        a, b = lists[:, lower], lists[:, upper]
        lists[:, lower], lists[:, upper] = np.minimum(a, b), np.maximum(a, b)
    np.testing.assert_array_equal(lists, expected)


def test_more_than_one_tile_could_hold():
    bench = Bench(target=ipu.Target.create_ipu_target("ipu2"))
    values = bench.values(ipu.FLOAT, (300_007,))
    result = ops.sort(bench.graph, bench.graph.add_array(values), bench.program)
    assert np.count_nonzero(bench.run().thread_cycles) > 500
    bench.check(result, np.sort(values))
