"""Fields and arrays as the interpreter sees them, and as a debugger shows them."""

from __future__ import annotations

import dataclasses
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ipulab.machine.formats import decode
from ipulab.vertex import faults, tree
from ipulab.vertex.faults import Trap


@dataclasses.dataclass(eq=False)
class Storage:
    """One contiguous run of elements, in their stored form.

    `ready` says which may be read, and is None if all may. `offset` is the run's place in the
    engine's memory, if that is where it lies.
    """

    origin: tree.Origin
    values: NDArray[Any]
    ready: NDArray[np.bool_] | None = None
    offset: int | None = None
    row: int = -1
    aligned: int = 0  # an offset, at or before this run's, that begins a word on the tile

    def name(self, position: int) -> str:
        """Like "element 3 of field 'x'"."""
        whole = faults.view_label(self.origin, self.row, False)
        is_scalar = self.origin.field is not None and self.origin.field.rank == 0
        return whole if is_scalar else f"element {position} of {whole}"


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class View:
    """Elements of a `Storage`, or rows from a list of them, at the positions in `span`.

    `inner` is the shape of one row of a local or constant array.
    """

    origin: tree.Origin
    data: Any
    span: range
    inner: tuple[int, ...] = ()
    row_number: int = -1
    is_slice: bool = False

    @classmethod
    def of(cls, storage: Storage, shape: tuple[int, ...] = ()) -> View:
        length, *inner = shape or storage.values.shape
        stride = math.prod(inner) or 1
        span = range(0, length * stride, stride)
        return cls(storage.origin, storage, span, tuple(inner), storage.row)

    @property
    def label(self) -> str:
        return faults.view_label(self.origin, self.row_number, self.is_slice)

    def position(self, index: int, from_end: bool = False) -> int:
        if not -len(self.span) * from_end <= index < len(self.span):
            raise Trap("index", index, len(self.span), self.label)
        return self.span[index]

    def row(self, index: int, from_end: bool = False) -> View:
        start = self.position(index, from_end)
        row = View.of(self.data[start] if isinstance(self.data, list) else self.data, self.inner)
        if self.inner:
            span = range(start, start + row.span.stop, row.span.step)
            row = dataclasses.replace(row, span=span)
        number = self.row_number if self.is_slice else index % len(self.span)
        return dataclasses.replace(row, row_number=number, is_slice=self.is_slice)

    def slice(self, node: tree.Slice, start: int | None, stop: int | None, step: int) -> View:
        def is_literal(syntax: tree.Expr | None) -> bool:
            return isinstance(syntax, tree.Const) and syntax.from_end

        if step <= 0 and not is_literal(node.step):
            raise Trap("slice step", step, self.label)
        for bound, syntax in ((start, node.start), (stop, node.stop)):
            if bound is not None and bound < 0 and not is_literal(syntax):
                raise Trap("bound", bound, self.label)
        return dataclasses.replace(self, span=self.span[start:stop:step], is_slice=True)

    # The rest is for a person at a debugger's prompt, to whom a view should look like an array.

    def contents(self) -> Any:
        if self.inner or isinstance(self.data, list):
            rows = [self.row(index).contents() for index in range(len(self.span))]
            return np.array(rows) if self.inner else rows
        stored = self.data.values[np.array(self.span, np.intp)]
        return decode(stored, self.origin.element, accurate_half=stored.itemsize == 2)

    def __array__(self, dtype: Any = None, copy: Any = None) -> NDArray[Any]:
        return np.asarray(self.contents(), dtype)

    def __len__(self) -> int:
        return len(self.span)

    def __getitem__(self, index: Any) -> Any:
        return self.contents()[index]

    def __repr__(self) -> str:
        return repr(self.contents())


class VertexState:
    """`self`, at a debugger's prompt. Each field gives a copy of its present values."""

    def __init__(self, name: str, views: dict[tree.Origin, View]) -> None:
        vars(self).update(_name=name, _views={o.field.name: v for o, v in views.items() if o.field})

    def __getattr__(self, name: str) -> Any:
        view = vars(self)["_views"].get(name)
        if view is None:
            raise AttributeError(f"{vars(self)['_name']} has no field {name!r}")
        return view.contents() if view.origin.field.rank else view.contents()[0]

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError("Fields can be read at the prompt, but not changed.")

    def __dir__(self) -> list[str]:
        return list(self._views)

    def __repr__(self) -> str:
        return (
            f"{self._name}({', '.join(f'{each}={getattr(self, each)!s}' for each in self._views)})"
        )
