"""Which elements views have in common. Only this module looks inside a tensor."""

from __future__ import annotations

import numpy as np

from ipulab.graph.runs import Ints, elements, merge
from ipulab.graph.tensor import Tensor
from ipulab.graph.windows import Windows, resolve


def same_elements(a: Tensor, b: Tensor) -> bool:
    """Whether two views have one shape and type, and the same element at every index."""
    if a.shape != b.shape or a.element_type != b.element_type:
        return False
    return a is b or all(map(np.array_equal, _extents(a), _extents(b)))


def overlap(a: Tensor, b: Tensor) -> bool:
    """Whether two views share a byte. `a` must not repeat an element."""
    (starts, stops), (b_starts, b_stops) = _extents(a), _extents(b)
    begun = np.searchsorted(np.sort(starts), b_stops, "left")
    ended = np.searchsorted(np.sort(stops), b_starts, "right")
    return bool((begun > ended).any())


def repeats_an_element(tensor: Tensor) -> bool:
    starts, stops = _extents(tensor)
    return bool((np.sort(starts)[1:] < np.sort(stops)[:-1]).any())


def includes_a_constant(tensor: Tensor) -> bool:
    mapping = tensor.graph._mapping
    used = np.unique(mapping._numbers(_extents(tensor)[0]))
    return any(mapping.variables[number].constant for number in used)


def element_bytes(tensor: Tensor) -> int:
    """The size of an element as stored. A CPU target may keep its halves as floats."""
    return tensor._itemsize


def _extents(tensor: Tensor) -> tuple[Ints, Ints]:
    """The first and the past-the-end address of each contiguous stretch, in the tensor's order."""
    size = element_bytes(tensor)
    runs = elements(resolve(Windows.of([tensor])), size)
    runs, _ = merge(runs, np.full_like(runs.length, size))
    return runs.address, runs.address + runs.length * size
