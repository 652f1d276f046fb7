import tracemalloc

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ipulab.errors import GraphError
from ipulab.machine import formats, types
from ipulab.machine.formats import decode, encode, to_half_bits, to_quarter_bits
from ipulab.machine.target import Target
from ipulab.machine.types import BOOL, FLOAT, HALF, INT, QUARTER_F143, QUARTER_F152

HALF_BITS = np.arange(2**16, dtype=np.uint16)
HALVES = HALF_BITS.view(np.float16)
QUARTERS = [(QUARTER_F143, ml_dtypes.float8_e4m3fnuz), (QUARTER_F152, ml_dtypes.float8_e5m2fnuz)]
INTEGERS = [t for t in vars(types).values() if isinstance(t, types.Type) and t.dtype.kind in "iu"]


def around_ties(values):
    """The finite values, the midpoints between them, and the floats next to each midpoint."""
    values = np.unique(values[np.isfinite(values)].astype(np.float32))
    ties = (values[:-1] + values[1:]) / 2
    return np.concatenate([values, ties, np.nextafter(ties, 1e9), np.nextafter(ties, -1e9)])


def test_every_half_survives_the_host_conversions():
    target, is_number = Target(), ~np.isnan(HALVES)
    for read, write in [
        (formats.copy_device_half_to_float, formats.copy_float_to_device_half),
        (formats.copy_device_half_to_double, formats.copy_double_to_device_half),
    ]:
        values = read(target, HALF_BITS)
        np.testing.assert_array_equal(values[is_number], HALVES[is_number])
        assert np.isnan(values[~is_number]).all()
        assert (write(target, values).view(np.uint16) == HALF_BITS)[is_number].all()


def test_halves_round_as_numpy_does():
    values = around_ties(HALVES)
    expected = values.astype(np.float16).view(np.uint16)
    np.testing.assert_array_equal(to_half_bits(values, nanoo=True), expected)
    np.testing.assert_array_equal(encode(values, HALF, "x"), expected)


def test_half_overflow_is_nan_or_the_largest_value():
    values = np.float32([65519, 65520, -1e9, np.inf, np.nan])
    np.testing.assert_array_equal(
        decode(to_half_bits(values, nanoo=False), HALF), [65504, 65504, -65504, 65504, np.nan]
    )
    np.testing.assert_array_equal(
        decode(to_half_bits(values, nanoo=True), HALF), [65504] + [np.nan] * 4
    )
    assert np.isnan(formats.copy_float_to_device_half(Target(), 1e9))


def test_a_double_is_rounded_only_once():
    just_over_a_tie = 1 + 2**-11 + 2**-40
    assert formats.copy_double_to_device_half(Target(), just_over_a_tie) == 1 + 2**-10
    assert formats.copy_float_to_device_half(Target(), just_over_a_tie) == 1


def test_inaccurate_halves_stay_float32():
    halves = formats.copy_float_to_device_half(Target.create_cpu_target(), [0.1, 1e9])
    np.testing.assert_array_equal(halves, np.float32([0.1, 1e9]))
    assert decode(encode(0.1, HALF, "x", False), HALF, False) == np.float32(0.1)


@pytest.mark.parametrize(("type", "oracle"), QUARTERS)
@pytest.mark.parametrize("log2", [0, -32, 31])
def test_quarters_agree_with_ml_dtypes(type, oracle, log2):
    type, scale = type.scaled(log2=log2), np.float32(2.0**log2)
    codes = np.arange(256, dtype=np.uint8)
    unscaled = codes.view(oracle).astype(np.float32)
    np.testing.assert_array_equal(decode(codes, type), unscaled * scale)
    np.testing.assert_array_equal(encode(unscaled * scale, type, "x"), codes)

    values = np.concatenate([around_ties(unscaled), HALVES[~np.isnan(HALVES)].astype(np.float32)])
    largest = np.nanmax(unscaled)
    for nanoo, seen in [(True, values), (False, values.clip(-largest, largest))]:
        expected = seen.astype(oracle).view(np.uint8)
        np.testing.assert_array_equal(to_quarter_bits(values * scale, type, nanoo), expected)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.sampled_from(INTEGERS),
    st.lists(
        st.builds(
            lambda sign, bits, step, kind: kind(sign * 2**bits + step),
            st.sampled_from([1, -1]),
            st.sampled_from([0, 7, 8, 15, 16, 31, 32, 63, 64, 70]),
            st.integers(-1, 1),
            st.sampled_from([int, float]),
        ),
        max_size=3,
    ),
)
def test_integers_are_kept_exactly_or_refused(type, values):
    limits = np.iinfo(type.dtype)
    if all(limits.min <= value <= limits.max for value in values):
        assert encode(values, type, "x").tolist() == values
    else:
        with pytest.raises(GraphError, match="cannot hold"):
            encode(values, type, "x")


@pytest.mark.parametrize(
    ("values", "type", "message"),
    [
        ([[1, 2], [3, 2.5]], INT, r"2\.5 at \[1, 1\], which INT cannot hold"),
        (np.float32(2**31), INT, "2.1474836e\\+09|2147483648"),
        ([np.nan], INT, "nan"),
        ([np.inf, 2**70], types.LONGLONG, "inf"),
        ([0, 2], BOOL, "BOOL cannot hold"),
        (1e39, FLOAT, "FLOAT cannot hold"),
        pytest.param(10**5000, FLOAT, "an integer of", id="huge"),
        (70000, HALF, "-65504 to 65504"),
        (np.inf, QUARTER_F143, "-240 to 240"),
        ([1j], FLOAT, "no real number"),
        ("12", INT, "'12'"),
        ([1, None], FLOAT, "None"),
        ([[1], [1, 2]], INT, "do not form an array"),
        (np.ma.array([1, 2], mask=[0, 1]), INT, "masked"),
    ],
)
def test_a_value_that_does_not_fit_is_named(values, type, message):
    with pytest.raises(GraphError, match=message) as error:
        encode(values, type, "'grid'")
    assert "'grid'" in str(error.value) and "test_formats.py" in str(error.value)


@pytest.mark.parametrize("dtype", ["<f4", ">f4", "f8", "f2", "i8", "u1", "?", ml_dtypes.bfloat16])
@pytest.mark.parametrize("type", [FLOAT, HALF, INT, BOOL, QUARTER_F152])
def test_any_dtype_and_order_is_accepted(dtype, type):
    values = (np.arange(24).reshape(4, 6) % 5 % 2).astype(dtype)
    for view in (values, values.T, values[::-1, ::2], values[0, 1], values[:0]):
        stored = encode(view, type, "x")
        assert stored.flags.c_contiguous and stored.shape == view.shape
        assert stored.dtype == formats.storage_dtype(type)
        np.testing.assert_array_equal(decode(stored, type), view.astype(np.float32))


def test_large_arrays_need_no_large_temporaries():
    ready = np.zeros(10, np.float32)
    assert np.shares_memory(encode(ready, FLOAT, "x"), ready)
    values = np.ones((2000, 2000)).T
    tracemalloc.start()
    stored = encode(values, INT, "x")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.25 * stored.nbytes


def test_floating_point_flags_are_bools():
    assert formats.FloatingPointBehaviour(esr=1) == formats.FloatingPointBehaviour(esr=True)
    with pytest.raises(GraphError, match="nanoo='off'"):
        formats.FloatingPointBehaviour(nanoo="off")
