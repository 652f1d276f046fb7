"""Functions such as `x.sort()`, written in the vertex language so that their cycles are counted.

The front end knows them by the prefix of their names, and charges them to the line that calls them.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np


def _library_sort(x: Any) -> None:
    """A heap sort, which needs neither recursion nor memory. As in NumPy, NaN goes last."""
    start, end = len(x) // 2, len(x)
    while end > 1:
        if start > 0:
            start -= 1  # still building the heap
        else:
            end -= 1
            _library_swap(x, 0, end)
        parent = start
        while 2 * parent + 1 < end:
            child = 2 * parent + 1
            if child + 1 < end and _library_precedes(x[child], x[child + 1]):
                child += 1
            if not _library_precedes(x[parent], x[child]):
                break
            _library_swap(x, parent, child)
            parent = child


def _library_precedes(a: Any, b: Any) -> bool:
    return a < b or (b != b and a == a)


def _library_swap(x: Any, i: int, j: int) -> None:
    """The front end puts its own swap here, which moves a float's bits without rounding them."""
    x[i], x[j] = x[j], x[i]


def _library_argmax(x: Any) -> int:
    best = 0
    for i in range(1, len(x)):
        if _library_precedes(x[best], x[i]):
            best = i
    assert len(x) > 0, "an empty vector has no largest element."
    return best


def _library_argmin(x: Any) -> int:
    best = 0
    for i in range(1, len(x)):
        if x[best] == x[best] and not x[best] <= x[i]:  # as in NumPy, the first NaN wins
            best = i
    assert len(x) > 0, "an empty vector has no smallest element."
    return best


def _library_gcd(a: int, b: int) -> int:
    a, b = abs(a), abs(b)
    while b:
        a, b = b, a % b
    return a


def _library_isqrt(n: int) -> int:
    assert n >= 0, f"isqrt of the negative number {n}."
    root = n * 0
    for shift in range(31, -1, -1):
        trial = np.uint64(root) | np.uint64(1) << shift
        if trial * trial <= n:
            root |= (n * 0 + 1) << shift
    return root


def _library_factorial(n: int) -> int:
    assert n >= 0, f"factorial of the negative number {n}."
    product = n * 0 + 1
    for factor in range(2, n + 1):
        product *= factor
    return product


def _library_isclose(a: float, b: float, *, rel_tol: float = 1e-9, abs_tol: float = 0.0) -> bool:
    gap = abs(float(a) - float(b))
    return a == b or (gap < math.inf and gap <= max(rel_tol * max(abs(a), abs(b)), abs_tol))


# What a vertex calls, the function that stands in for it, and what its arguments must be.
STAND_INS: dict[Any, tuple[Any, str]] = {
    np.argmax: (_library_argmax, "vector"),
    np.argmin: (_library_argmin, "vector"),
    math.gcd: (_library_gcd, "integer"),
    math.isqrt: (_library_isqrt, "integer"),
    math.factorial: (_library_factorial, "integer"),
    math.isclose: (_library_isclose, "number"),
}
