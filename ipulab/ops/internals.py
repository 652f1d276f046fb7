"""The little that needs to look inside a tensor: what views share, and slicing in bulk."""

from __future__ import annotations

import dataclasses

import numpy as np

from ipulab.graph.runs import Ints, elements, merge
from ipulab.graph.storage import Composite, Variable
from ipulab.graph.tensor import Tensor
from ipulab.graph.windows import Windows, resolve


def concat_slices(tensor: Tensor, starts: Ints, lengths: Ints) -> Tensor:
    """`concat([tensor[s:s + n] for s, n in zip(starts, lengths)])`, without the Python loop."""
    windows = Windows.of([tensor]).take(np.zeros_like(starts))
    windows.shape[:, 0] = lengths
    windows = dataclasses.replace(windows, offset=windows.offset + starts * windows.strides[:, 0])
    source = Composite(tensor.graph, tensor.name, tensor._depth + 1, windows)
    return tensor._composed(source, (int(lengths.sum()), *tensor.shape[1:]))


def same_elements(a: Tensor, b: Tensor) -> bool:
    """Whether two views have one shape and type, and the same element at every index."""
    if a.shape != b.shape or a.element_type != b.element_type:
        return False
    if a is b:
        return True
    return _variables(a) == _variables(b) and all(map(np.array_equal, _extents(a), _extents(b)))


def overlap(a: Tensor, b: Tensor) -> bool:
    """Whether two views share a byte."""
    if _variables(a).isdisjoint(_variables(b)):
        return False
    (starts, stops), (b_starts, b_stops) = _extents(a), _extents(b)
    begun = np.searchsorted(np.sort(starts), b_stops, "left")
    ended = np.searchsorted(np.sort(stops), b_starts, "right")
    return bool((begun > ended).any())


def repeats_an_element(tensor: Tensor) -> bool:
    starts, stops = _extents(tensor)
    return bool((np.sort(starts)[1:] < np.sort(stops)[:-1]).any())


def includes_a_constant(tensor: Tensor) -> bool:
    return any(variable.constant for variable in _variables(tensor))


def element_bytes(tensor: Tensor) -> int:
    """The size of an element as stored. A CPU target may keep its halves as floats."""
    return tensor._itemsize


def _variables(tensor: Tensor) -> set[Variable]:
    mapping = tensor.graph._mapping
    runs = resolve(Windows.of([tensor]))
    return {mapping.variables[number] for number in np.unique(mapping._numbers(runs.address))}


def _extents(tensor: Tensor) -> tuple[Ints, Ints]:
    """The first and the past-the-end address of each contiguous stretch, in the tensor's order."""
    size = element_bytes(tensor)
    runs = elements(resolve(Windows.of([tensor])), size)
    runs, _ = merge(runs, np.full_like(runs.length, size))
    return runs.address, runs.address + runs.length * size
