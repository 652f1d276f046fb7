"""`x.sort()`, written in the vertex language, so that its cycles are counted like any others.

It is a heap sort, which needs neither recursion nor memory. As in NumPy, NaN goes last.
"""

from __future__ import annotations

from typing import Any


def _library_sort(x: Any) -> None:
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
