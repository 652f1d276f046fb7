"""The names that a `%%vertex` cell or a codelet file can use without importing them."""

from __future__ import annotations

import math
from typing import Any, Generic, TypeVar

import numpy as np

from ipulab import intrinsics
from ipulab.machine import types
from ipulab.machine.layouts import VectorLayout, VectorListLayout
from ipulab.vertex import base, fields

T = TypeVar("T")


def vertex_names() -> dict[str, Any]:
    return {
        **{name: getattr(base, name) for name in ("Vertex", "MultiVertex")},
        **{n: getattr(fields, n) for n in ("Input", "Output", "InOut", "Vector", "VectorList")},
        **{name: getattr(intrinsics, name) for name in intrinsics.__all__},
        **{name: each for name, each in vars(types).items() if isinstance(each, types.Type)},
        **{"VectorLayout": VectorLayout, "VectorListLayout": VectorListLayout},
        **{"Generic": Generic, "TypeVar": TypeVar, "T": T, "np": np, "math": math},
    }
