"""Halves and quarters in compiled code, against NumPy and ml_dtypes."""

import os
import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest

import ipulab as ipu
from tests.vertex.harness import attempt, run, vertex

FORMATS = {
    "half": (ipu.HALF, np.float16, 1),
    "f143": (ipu.QUARTER_F143, ml_dtypes.float8_e4m3fnuz, 1),
    "f152": (ipu.QUARTER_F152, ml_dtypes.float8_e5m2fnuz, 1),
    "f143 scaled": (ipu.QUARTER_F143.scaled(log2=31), ml_dtypes.float8_e4m3fnuz, 2.0**31),
    "f152 scaled": (ipu.QUARTER_F152.scaled(log2=-32), ml_dtypes.float8_e5m2fnuz, 2.0**-32),
}


def copier(source, destination):
    fields = "x: Input[Vector[A]]; y: Output[Vector[B]]"
    return vertex(fields, "self.y[:] = self.x", A=source, B=destination)


def every_value(dtype):
    size = np.dtype(dtype).itemsize
    with np.errstate(invalid="ignore"):
        return np.arange(256**size, dtype=f"u{size}").view(dtype).astype(np.float32)


def assert_same(got, expected):
    np.testing.assert_array_equal(got, expected)
    assert (np.signbit(got) == np.signbit(expected))[~np.isnan(expected)].all()


@pytest.mark.parametrize("name", FORMATS)
@np.errstate(all="ignore")
def test_conversion_of_every_code_to_float(name):
    type, dtype, scale = FORMATS[name]
    values = every_value(dtype) * np.float32(scale)
    widened = attempt(copier(type, float), {"x": values, "y": np.zeros(len(values))})
    assert_same(widened["y"], values)


@pytest.mark.parametrize("nanoo", [True, False])
@pytest.mark.parametrize("name", FORMATS)
@np.errstate(all="ignore")
def test_conversion_of_every_value_and_tie_from_float(name, nanoo):
    type, dtype, scale = FORMATS[name]
    finite = np.unique(every_value(dtype)[np.isfinite(every_value(dtype))])
    beyond = 2 * finite[-1] - finite[-2]
    finite = np.concatenate([[-beyond], finite, [beyond]])
    ties = (finite[1:] + finite[:-1]) / 2
    special = np.array([np.inf, -np.inf, np.nan, -0.0, 1e-45, 1e20, -1e20], np.float32)
    near = [np.nextafter(ties, np.float32(side)) for side in (-np.inf, np.inf)]
    x = np.concatenate([finite, ties, *near, special])

    expected = x.astype(dtype).astype(np.float32)
    overflowed = ~np.isfinite(expected) & ~np.isnan(x)
    expected[overflowed] = np.nan if nanoo else np.sign(x[overflowed]) * finite[-2]
    fp, values = (
        ipu.FloatingPointBehaviour(nanoo=nanoo),
        {"x": x * np.float32(scale), "y": np.zeros(len(x))},
    )
    assert_same(attempt(copier(float, type), values, fp=fp)["y"], expected * np.float32(scale))
    if type.is_quarter:
        assert_same(run(copier(float, type), values, fp=fp)["y"], expected * np.float32(scale))


def test_the_same_holds_on_a_processor_with_no_half_instructions():
    command = [sys.executable, "-m", "pytest", "-q", __file__, "-k", "conversion_of_every"]
    environment = {**os.environ, "NUMBA_CPU_NAME": "generic"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize(("type", "spacing"), [(ipu.HALF, 2**-10), (ipu.QUARTER_F143, 2**-3)])
def test_stochastic_rounding_is_unbiased(type, spacing):
    x = np.full(3000, -1 - spacing / 4)
    fp, stream = ipu.FloatingPointBehaviour(esr=True), (0x9E3779B97F4A7C15, 0xD1B54A32D192ED03)
    y = run(copier(float, type), {"x": x, "y": x}, fp=fp, stream=stream)["y"]
    assert set(y.tolist()) == {-1, -1 - spacing}
    assert (y != -1).mean() == pytest.approx(0.25, abs=0.03)


def test_halves_compute_in_float_and_round_when_stored_or_cast():
    fields = "x: InOut[HALF]; exact: Output[float]; cast: Output[float]"
    body = "self.exact = self.x + 1\nself.cast = np.float16(self.x + 1)\nself.x += 1"
    assert list(run(vertex(fields, body), {"x": 2048}).fields.values()) == [2048, 2049, 2048]
    unrounded = run(vertex(fields, body), {"x": 2048}, accurate_half=False)
    assert list(unrounded.fields.values()) == [2049] * 3


def test_copying_and_sorting_keep_an_infinite_half():
    fields = "x: Input[Vector[HALF]]; y: Output[Vector[HALF]]"
    x = np.array([np.inf, np.nan, 1, -np.inf], np.float16)
    y = run(vertex(fields, "self.y[:] = self.x\nself.y.sort()"), {"x": x, "y": x})["y"]
    np.testing.assert_array_equal(y, np.sort(x))
