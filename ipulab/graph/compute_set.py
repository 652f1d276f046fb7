"""Compute sets, and references to the vertices in them."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING, Any

from ipulab.errors import Site
from ipulab.graph.connections import Connection, Signature
from ipulab.graph.estimates import VertexPerfEstimate
from ipulab.graph.runs import Ints
from ipulab.vertex.abi import Field

if TYPE_CHECKING:
    from ipulab.graph.graph import Graph


@dataclasses.dataclass(eq=False, repr=False, slots=True)
class VertexRef:
    """A vertex in a compute set. `vertex["name"]` refers to one of its fields."""

    _signature: Signature
    _number: int  # its place in the order in which the compute set's vertices were added
    _site: Site
    _tile: int
    _connections: dict[str, Connection]
    _estimate: VertexPerfEstimate | None = None

    def __getitem__(self, name: str) -> FieldRef:
        return FieldRef(self, self._signature.field(name))

    def __repr__(self) -> str:
        where = f"on tile {self._tile}" if self._tile >= 0 else "on no tile"
        return f"<Vertex {self._signature.type.name} #{self._number} {where}>"


@dataclasses.dataclass(frozen=True, repr=False)
class FieldRef:
    """One field of one vertex."""

    _vertex: VertexRef
    _field: Field

    def __repr__(self) -> str:
        return f"<Field {self._field.name!r} of {self._vertex!r}>"


@dataclasses.dataclass(eq=False, repr=False, slots=True)
class VertexBatch:
    """The vertices of one call of `add_vertices`. `set_perf_estimate` on it sets them all."""

    _signature: Signature
    _number: int  # that of the first
    _site: Site
    _tiles: Ints
    _each: dict[str, Any]
    _shared: dict[str, Connection]
    _estimate: VertexPerfEstimate | None = None

    def __len__(self) -> int:
        return len(self._tiles)

    def __repr__(self) -> str:
        return f"<{len(self):,} vertices of type {self._signature.type.name}>"


class ComputeSet:
    """Vertices that run at the same time, in one compute phase. `len` counts them."""

    def __init__(self, graph: Graph, name: str) -> None:
        self._graph = graph
        self._name = name
        self._count = 0
        self._singles: dict[Signature, list[VertexRef]] = {}
        self._batches: dict[Signature, list[VertexBatch]] = {}

    @property
    def name(self) -> str:
        return self._name

    def __len__(self) -> int:
        return self._count

    def __bool__(self) -> bool:
        return True

    def __repr__(self) -> str:
        return f"<ComputeSet {self._name!r} with {self._count:,} vertices>"

    def _by_type(self) -> list[tuple[Signature, list[VertexRef], list[VertexBatch]]]:
        return [
            (signature, self._singles.get(signature, []), self._batches.get(signature, []))
            for signature in self._singles | self._batches
        ]
