"""Runs: the form in which elements are handled in bulk.

A *run* is `count` elements at `address`, `address + stride`, and so on. A list of runs describes
many tensors at once: `owner` numbers the tensor, and each tensor's runs are adjacent and in its
own C order. Everything here is vectorised over runs, so no step costs anything per element.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ipulab.graph.arguments import refuse
from ipulab.host import memory_limit

Ints = NDArray[np.int64]

_BYTES_PER_PIECE = 200
_USABLE = 0.75  # The kernel and the data need the rest.


class Runs(NamedTuple):
    """Equal-length columns. No run is empty."""

    owner: Ints
    address: Ints
    stride: Ints
    length: Ints

    def take(self, which: Any) -> Runs:
        return Runs(*(column[which] for column in self))

    def parts(self, which: Ints, skip: Ints, length: Ints) -> Runs:
        """`length` elements of each run in `which`, after the first `skip`."""
        stride = self.stride[which]
        return Runs(self.owner[which], self.address[which] + skip * stride, stride, length)


def join(lists: Sequence[Runs]) -> Runs:
    if len(lists) == 1:
        return lists[0]
    return Runs(*(np.concatenate(columns) for columns in zip(*lists, strict=True)))


def offsets(sizes: Ints) -> Ints:
    """Where each of these sizes starts when they are laid end to end."""
    return np.cumsum(sizes) - sizes


def check_room(pieces: float) -> None:
    """Refuse work that would run this computer out of memory, and so kill the kernel."""
    if pieces > 2**20 and pieces * _BYTES_PER_PIECE > _USABLE * memory_limit():
        raise refuse(
            f"A view or a mapping is in {pieces:,.0f} separate pieces. Each takes about "
            f"{_BYTES_PER_PIECE} bytes to plan, and this computer has {int(memory_limit()):,}.",
            "Map longer stretches of neighbouring elements to each tile (transpose the variable to "
            "turn columns into rows), and look for a broadcast that is larger than you meant.",
        )


def spread(counts: Ints) -> tuple[Ints, Ints]:
    """For counts [2, 3]: which count ([0, 0, 1, 1, 1]) and the place in it ([0, 1, 0, 1, 2])."""
    check_room(counts.sum(dtype=float))
    which = np.repeat(np.arange(len(counts)), counts)
    return which, np.arange(len(which)) - offsets(counts)[which]


def changes(*columns: NDArray[Any]) -> NDArray[np.bool_]:
    """True for the first row, and for each that differs from the one before."""
    changed = np.zeros(len(columns[0]), bool)
    changed[:1] = True
    for column in columns:
        changed[1:] |= column[1:] != column[:-1]
    return changed


def distinct(values: Ints) -> Ints:
    """The values, sorted, each once. Quicker than `np.unique` on nearly sorted input."""
    values = np.sort(values, kind="stable")
    return values[changes(values)]


def totals(keys: NDArray[Any], values: NDArray[Any], length: int) -> Ints:
    """The sum of the values for each key below `length`. Exact up to 2**53."""
    return np.bincount(keys, values, length).astype(np.int64)


def positions(runs: Runs) -> Ints:
    """How many elements of its own tensor come before each run."""
    before = offsets(runs.length)
    return before - np.maximum.accumulate(np.where(changes(runs.owner), before, 0))


def elements(runs: Runs, size: Ints | int) -> Runs:
    """The same elements, with strided runs broken up so that every run is contiguous."""
    whole = (runs.stride == size) | (runs.length == 1)
    if whole.all():
        return runs
    which, skip = spread(np.where(whole, 1, runs.length))
    return runs.parts(which, skip, np.where(whole, runs.length, 1)[which])


def cut(runs: Runs, at: Ints) -> tuple[Runs, Ints]:
    """Break the runs before the elements numbered `at`, counting along the whole list.

    Returns the pieces and the run that each came from.
    """
    starts = offsets(runs.length)
    total = int(runs.length.sum())
    begins = distinct(np.concatenate([starts, at[at < total]]))
    which = np.searchsorted(starts, begins, "right") - 1
    return runs.parts(which, begins - starts[which], np.diff(begins, append=total)), which


def _reach(runs: Runs, starts: Ints) -> tuple[Ints, Ints]:
    """The interval in which each run begins, and how many intervals it stretches over."""
    first = np.searchsorted(starts, runs.address, "right") - 1
    last = np.searchsorted(starts, runs.address + (runs.length - 1) * runs.stride, "right") - 1
    return first, np.abs(last - first) + 1


def count_pieces(runs: Runs, starts: Ints) -> int:
    """The most pieces that `split` could return."""
    return int(np.minimum(_reach(runs, starts)[1], runs.length).sum())


def split(runs: Runs, starts: Ints) -> tuple[Runs, Ints]:
    """Break the runs where their addresses pass from one interval to another.

    Interval k is from `starts[k]` up to the next start. Returns the pieces and their intervals.
    """
    first, reach = _reach(runs, starts)
    if (reach == 1).all():
        return runs, first
    # A run is walked interval by interval, or element by element if that is fewer steps.
    which, step = spread(np.minimum(reach, runs.length))
    skip = step.copy()
    walked = np.flatnonzero((step > 0) & (reach < runs.length)[which])
    run, steps = which[walked], step[walked]
    address, stride = runs.address[run], runs.stride[run]
    edge = starts[first[run] + np.where(stride > 0, steps, 1 - steps)] - (stride < 0)
    skip[walked] = -((address - edge) // stride)
    length = np.diff(offsets(runs.length)[which] + skip, append=runs.length.sum())
    keep = length > 0
    pieces = runs.parts(which[keep], skip[keep], length[keep])
    return pieces, np.searchsorted(starts, pieces.address, "right") - 1


def merge(runs: Runs, size: Ints, *same: NDArray[Any]) -> tuple[Runs, Ints]:
    """Join neighbours of one tensor that are contiguous, and that agree in the `same` columns.

    `size` is each run's element size. Returns the joined runs and the first run in each.
    """
    stride = np.where(runs.length == 1, size, runs.stride)
    dense = stride == size
    begins = changes(runs.owner, *same)
    follows = runs.address[1:] == (runs.address + runs.length * size)[:-1]
    begins[1:] |= ~(follows & dense[1:] & dense[:-1])
    return _joined(runs, stride, begins)


def merge_strided(runs: Runs, *same: NDArray[Any]) -> tuple[Runs, Ints]:
    """Like `merge`, for single elements that are evenly spaced, such as a block's column."""
    single = runs.length == 1
    linked = ~changes(runs.owner, *same)[1:] & single[1:] & single[:-1]
    gap = np.diff(runs.address)
    linked[1:] &= ~linked[:-1] | (gap[1:] == gap[:-1])
    stride, begins = runs.stride.copy(), np.ones(len(single), bool)
    stride[:-1][linked] = gap[linked]
    begins[1:] = ~linked
    return _joined(runs, stride, begins)


def _joined(runs: Runs, stride: Ints, begins: NDArray[np.bool_]) -> tuple[Runs, Ints]:
    heads = np.flatnonzero(begins)
    if len(heads) == len(begins):
        return runs._replace(stride=stride), heads
    length = np.add.reduceat(runs.length, heads)
    return Runs(runs.owner[heads], runs.address[heads], stride[heads], length), heads
