"""Strategies for tensors of every type, shape and mapping, and a bench on which to try them."""

import math

import ml_dtypes
import numpy as np
from hypothesis import strategies as st

import ipulab as ipu

INTEGERS = [
    *(ipu.INT, ipu.UNSIGNED_INT, ipu.CHAR, ipu.UNSIGNED_CHAR),
    *(ipu.SHORT, ipu.UNSIGNED_SHORT, ipu.LONGLONG, ipu.UNSIGNED_LONGLONG),
]
FLOATS = [ipu.FLOAT, ipu.HALF, ipu.QUARTER_F143, ipu.QUARTER_F152]
NUMBERS = FLOATS + INTEGERS
TYPES = [*NUMBERS, ipu.BOOL]
EIGHT_BIT = {
    ipu.QUARTER_F143: ml_dtypes.float8_e4m3fnuz,
    ipu.QUARTER_F152: ml_dtypes.float8_e5m2fnuz,
}

lengths = st.sampled_from([2, 3, 5, 1, 7, 4, 13, 0, 17, 37])
seeds = st.integers(0, 2**32 - 1)


def shapes(least=0, most=3):
    listed = st.lists(lengths, min_size=least, max_size=most)
    return listed.filter(lambda shape: math.prod(shape) < 4000).map(tuple)


def rounded(values, type):
    """The result of a computation, as the type holds it. Only a float can be infinite."""
    with np.errstate(all="ignore"):
        narrow = np.asarray(values).astype(EIGHT_BIT.get(type, type.dtype)).astype(type.dtype)
    return narrow if type == ipu.FLOAT else np.where(np.isinf(narrow), np.nan, narrow)


class Bench:
    """A small graph and one Sequence. The seed decides the values, mappings and views."""

    def __init__(self, seed=0, tiles=None, target=None):
        self.rng = np.random.default_rng(seed)
        tiles = tiles or int(self.rng.choice([1, 2, 5, 12, 48]))
        self.graph = ipu.Graph(target or ipu.Target.create_ipu_target("ipu2", tiles_per_ipu=tiles))
        self.program = ipu.Sequence()

    def values(self, type, shape, awkward=True):
        """Awkward values include ties, extremes and NaN. The others are small and exact."""
        rng = self.rng
        if type == ipu.BOOL:
            return np.asarray(rng.random(shape) < 0.5)
        small = np.asarray(rng.integers(0 if type.dtype.kind == "u" else -3, 4, shape))
        if not awkward:
            return small.astype(type.dtype)
        if type.dtype.kind == "f":
            special = [np.nan, -0.0] + ([] if type.is_quarter else [np.inf, -np.inf])
            wide = np.where(rng.random(shape) < 0.1, rng.choice(special), rng.normal(0, 4, shape))
            mixed = np.where(rng.random(shape) < 0.3, small, wide)
            return mixed.astype(EIGHT_BIT.get(type, type.dtype)).astype(type.dtype)
        info = np.iinfo(type.dtype)
        wide = rng.integers(info.min, info.max, shape, type.dtype, endpoint=True)
        wide = np.where(rng.random(shape) < 0.1, type.dtype.type(info.min), wide)
        return np.where(rng.random(shape) < 0.4, small.astype(type.dtype), wide)

    def tensor(self, values, type=None):
        """A view with these values, of a variable with some mapping."""
        values, rng = np.asarray(values), self.rng
        view = rng.choice(["whole", "whole", "transposed", "inner", "reversed"])
        shape = values.shape
        if view == "transposed":
            shape = shape[::-1]
        elif view == "inner":
            shape = tuple(length + 2 for length in shape)
        tensor = self.graph.add_variable(type or values.dtype, shape)
        self.graph.set_tile_mapping(tensor, self._tiles(shape))
        if view == "transposed":
            tensor = tensor.T
        elif view != "whole":
            tensor = tensor[
                (slice(1, -1) if view == "inner" else slice(None, None, -1),) * len(shape)
            ]
        self.graph.set_initial_value(tensor, values)
        return tensor

    def maybe_out(self, type, shape):
        return self.tensor(np.ones(shape), type) if self.rng.random() < 0.3 else None

    def _tiles(self, shape):
        rng, count, size = self.rng, self.graph.target.num_tiles, math.prod(shape)
        match rng.choice(["one", "even", "uneven", "scattered", "columns"]):
            case "one":
                return rng.integers(count)
            case "even":
                return (np.arange(size) * count // max(size, 1)).reshape(shape)
            case "uneven":
                cuts = np.sort(rng.integers(0, size + 1, 6))
                return rng.integers(count, size=7)[np.searchsorted(cuts, np.arange(size))].reshape(
                    shape
                )
            case "scattered":
                return rng.integers(count, size=shape)
        return rng.integers(count, size=shape[1:])

    def run(self, **options):
        self.engine = ipu.Engine(self.graph, self.program, **options)
        return self.engine.run()

    def check(self, tensor, expected, rtol=0.0):
        """After `run`: the tensor has the shape, type and values expected."""
        actual = self.engine.read_tensor(tensor)
        if rtol:
            np.testing.assert_allclose(actual, np.asarray(expected), rtol, strict=True)
        else:
            np.testing.assert_array_equal(actual, np.asarray(expected), strict=True)
