import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from ipulab.errors import GraphError
from ipulab.graph.print_format import PrintTensorFmt, format_tensor


@pytest.mark.parametrize(
    ("values", "text"),
    [
        (np.zeros(4, np.float32), "v1-debug: [0.0000000 0.0000000 0.0000000 0.0000000]"),
        (np.float32([7, 6, 4.5, 2.5]), "v2: [7.0000000 6.0000000 4.5000000 2.5000000]"),
        (np.arange(10, 20), "v4-1: [10 11 12 13 14 15 16 17 18 19]"),
        (
            np.float32([[5, 4.5], [4, 3.5]]),
            "v3: [\n  [5.0000000 4.5000000]\n  [4.0000000 3.5000000]\n]",
        ),
        (np.int32([6, 9, 12]), "Add:0/1: [ 6  9 12]"),
        (np.float32([0.4]), "x: [0.4000000]"),
    ],
)
def test_poplars_published_text(values, text):
    assert format_tensor(text.split(": ")[0], values) == text


@pytest.mark.parametrize(
    ("values", "options", "text"),
    [
        (np.array(7), {}, "7"),
        (np.zeros((3, 0)), {}, "[]"),
        (np.array([True, False]), {}, "[ true false]"),
        (np.float32([-1, 12.5, np.nan]), {}, "[-1.000000 12.500000       nan]"),
        (np.float32([1e-9, 1]), {"digits": 3}, "[1.00e-09 1.00e+00]"),
        (np.float32([1e9]), {"digits": 2}, "[1.0e+09]"),
        (np.float32([1e9]), {"float_format": "fixed"}, "[1000000000]"),
        (np.float16([1.5]), {"float_format": 2, "digits": 2}, "[1.5e+00]"),
        (np.float32([0.1, 2]), {"float_format": PrintTensorFmt.FloatFormat.NONE}, "[0.1   2]"),
        (np.arange(1001), {}, "[   0    1    2 ...  998  999 1000]"),
        (np.arange(5), {"summarise_threshold": 4, "edge_items": 1}, "[0 ... 4]"),
        (np.ones((2, 3)), {"summarise_threshold": 4, "edge_items": 0}, "[\n  ...\n]"),
        (np.arange(6), {"max_line_width": 10}, "[0 1 2\n    3 4 5]"),
        (
            np.float32([[5, 4.5], [4, 3.5]]),
            {"digits": 0, "separator": ",", "open_bracket": "{", "close_bracket": "}"},
            "{\n  {5,4.5},\n  {4,3.5}\n}",
        ),
    ],
)
def test_options(values, options, text):
    assert format_tensor("t", values, PrintTensorFmt(**options)) == f"t: {text}"


@settings(derandomize=True, deadline=None)
@given(
    arrays.arrays(
        np.float32,
        arrays.array_shapes(min_dims=0, max_dims=3, max_side=9),
        elements=st.floats(width=32),
    ),
    st.integers(30, 90),
)
def test_the_text_reads_back_and_fits_its_width(values, width):
    text = format_tensor("t", values, PrintTensorFmt(0, max_line_width=width))
    assert max(map(len, text.splitlines())) <= width
    read = np.array(re.findall(r"[^\s\[\]]+", text[3:]), float)
    largest = np.abs(values[np.isfinite(values)]).max(initial=1)
    np.testing.assert_allclose(read, values.ravel(), rtol=0, atol=1e-7 * float(largest))
    np.testing.assert_array_equal(read == 0, values.ravel() == 0)


@pytest.mark.parametrize(
    "option", [{"digits": -1}, {"edge_items": 1.5}, {"separator": ", "}, {"float_format": "hex"}]
)
def test_a_bad_option_is_named(option):
    with pytest.raises(GraphError, match=next(iter(option))):
        PrintTensorFmt(**option)
