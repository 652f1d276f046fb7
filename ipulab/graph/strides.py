"""Arithmetic on the shape and strides of one window."""

from __future__ import annotations

Shape = tuple[int, ...]


def contiguous(shape: Shape, unit: int) -> Shape:
    """The strides of C order, where neighbouring elements are `unit` apart."""
    steps = []
    for length in reversed(shape):
        steps.append(unit)
        unit *= length or 1
    return tuple(reversed(steps))


def reshaped(shape: Shape, strides: Shape, wanted: Shape) -> Shape | None:
    """The strides that give the same elements the shape `wanted`, if any do."""
    if 0 in shape:
        return contiguous(wanted, 1)
    # Each evenly spaced group of old axes must be used up exactly by new ones.
    old = [(length, step) for length, step in zip(shape, strides, strict=True) if length > 1]
    left, step = 1, 1
    steps = []
    for length in reversed(wanted):
        if left == 1 and old:
            left, step = old.pop()
            while old and old[-1][1] == left * step:
                left *= old.pop()[0]
        if left % length:
            return None
        steps.append(step)
        left, step = left // length, step * length
    return tuple(reversed(steps))


def broadcast(shape: Shape, strides: Shape, wanted: Shape) -> Shape | None:
    """The strides that repeat the elements to fill `wanted`, if NumPy's rule allows it."""
    added = len(wanted) - len(shape)
    if added < 0:
        return None
    axes = list(zip(shape, wanted[added:], strides, strict=True))
    if any(old not in (1, new) for old, new, _ in axes):
        return None
    return (0,) * added + tuple(step if old == new else 0 for old, new, step in axes)
