import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ipulab as ipu
from ipulab import ops
from tests.ops.cases import TYPES, Bench, lengths, seeds, shapes

cases = given(
    st.sampled_from(TYPES), lengths | st.sampled_from([64, 257, 1009]), shapes(0, 2), seeds
)


def set_up(type, length, row, seed):
    """A bench, values, their tensor, an offset, a size, and offsets that are worth trying."""
    bench = Bench(seed)
    values = bench.values(type, (length, *(row if length < 100 else row[:1])))
    size = min(length, int(bench.rng.choice([1, 3, length // 2, bench.rng.integers(length + 2)])))
    offset = bench.tensor(np.zeros((1,) * (seed % 2), "iu"[seed % 3 % 2] + "4"))
    tried = {0, length - size, *bench.rng.integers(0, length - size + 1, 6).tolist()}
    return bench, values, bench.tensor(values, type), offset, size, sorted(tried)


@settings(max_examples=60)
@cases
def test_dynamic_slice_matches_numpy(type, length, row, seed):
    bench, values, t, offset, size, tried = set_up(type, length, row, seed)
    out = bench.maybe_out(type, values[:size].shape)
    result = ops.dynamic_slice(bench.graph, t, offset, size, bench.program, out=out)
    bench.run()
    for at in tried:
        bench.engine.write_tensor(offset, at)
        bench.engine.run()
        bench.check(result, values[at : at + size])


@settings(max_examples=60)
@cases
def test_dynamic_update_matches_numpy(type, length, row, seed):
    bench, values, t, offset, size, tried = set_up(type, length, row, seed)
    new = bench.values(type, values[:size].shape)
    ops.dynamic_update(bench.graph, t, bench.tensor(new, type), offset, bench.program)
    bench.run()
    for at in tried:
        bench.engine.write_tensor(t, values)
        bench.engine.write_tensor(offset, at)
        bench.engine.run()
        bench.check(t, np.concatenate([values[:at], new, values[at + size :]]))


@pytest.mark.parametrize("size", [2, 150])
def test_the_offset_the_update_and_out_may_be_parts_of_the_tensor(size):
    bench, values = Bench(tiles=5), np.arange(300, dtype=np.int32) + 1
    t = bench.graph.add_array(values)
    ops.dynamic_update(bench.graph, t, t[:size], t[0], bench.program)
    ops.dynamic_slice(bench.graph, t, t[0], size, bench.program, out=t[:size][::-1])
    bench.run()
    values[1 : 1 + size] = values[:size].copy()
    values[:size] = values[1 : 1 + size][::-1].copy()
    bench.check(t, values)


@pytest.mark.parametrize("size", [0, 3, 60])
@pytest.mark.parametrize(
    "at", [np.int32(-1), np.int32(101), np.int32(2**31 - 1), np.uint32(2**32 - 1)]
)
def test_a_bad_offset_is_an_error_and_changes_nothing(size, at):
    bench, values = Bench(tiles=3), np.arange(100, dtype=np.float32)
    t, offset = bench.graph.add_array(values, "table"), bench.tensor(at)
    ops.dynamic_update(bench.graph, t, t[::-1][:size], offset, bench.program)
    with pytest.raises(ipu.LookupRangeError, match=f"table.*offset {at} ") as caught:
        bench.run()
    assert f"from 0 to {100 - size}" in str(caught.value)
    assert "test_dynamic.py" in str(caught.value)
    bench.check(t, values)


def test_a_slice_may_not_run_past_the_end():
    bench = Bench()
    t, offset = bench.tensor(np.arange(10, dtype=np.int32)), bench.tensor(np.int32(8))
    ops.dynamic_slice(bench.graph, t, offset, 3, bench.program)
    with pytest.raises(ipu.LookupRangeError, match="size 3 at offset 8"):
        bench.run()


def test_with_whole_columns_on_tiles_only_the_offset_moves():
    bench = Bench(tiles=4)
    t = bench.graph.add_array(np.ones((50, 8)), tiles=np.arange(8) // 2)
    offset = bench.graph.add_array(7, tiles=0)
    rows = ops.dynamic_slice(bench.graph, t, offset, 3, bench.program)
    ops.dynamic_update(bench.graph, t, rows, offset, bench.program)
    profile = bench.run()
    assert profile.bytes_received.tolist() == [0, 8, 8, 8]
    assert profile.bytes_copied.sum() == 0


def test_a_short_slice_costs_the_same_however_much_the_tiles_hold():
    def cost(per_tile):
        bench = Bench(tiles=48)
        t = bench.graph.add_array(np.zeros((48, per_tile)), tiles=np.arange(48)[:, None]).flatten()
        ops.dynamic_slice(bench.graph, t, bench.graph.add_array(5), 3, bench.program)
        profile = bench.run()
        return profile.total_cycles, profile.bytes_received.sum()

    assert cost(10) == cost(10_000)
