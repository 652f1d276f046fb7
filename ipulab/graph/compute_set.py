"""Compute sets, and references to the vertices in them."""

from __future__ import annotations

import array
import dataclasses
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from ipulab.errors import Site
from ipulab.graph.connections import Connection, Signature
from ipulab.graph.estimates import VertexPerfEstimate
from ipulab.graph.runs import Ints
from ipulab.graph.tensor import Tensor
from ipulab.vertex.abi import Field

if TYPE_CHECKING:
    from ipulab.graph.graph import Graph


NUMBER, TILE, SITE = range(3)


class VertexTable:
    """The vertices of one type in one compute set.

    Each that was added alone is a row of integers: its NUMBER in the compute set, its TILE, its
    SITE, and from `columns[name]` on, an edge's (address, length, stride). A length of -1 means
    that the edge is not there: it is in `others[name]`, as all state and lists are, or unconnected.
    """

    def __init__(self, signature: Signature) -> None:
        self.signature = signature
        edges = [f.name for f in signature.type.fields if f.direction != "state" and f.rank < 2]
        self.columns = {name: 3 + 3 * k for k, name in enumerate(edges)}
        self.others: dict[str, dict[int, Connection]] = {name: {} for name in signature.fields}
        self.estimates: dict[int, VertexPerfEstimate] = {}
        self.sites: dict[Site, int] = {}
        self.batches: list[VertexBatch] = []
        self.count = 0
        self._width = 3 + 3 * len(edges)
        self._words = array.array("q")

    @property
    def rows(self) -> Ints:
        return np.array(self._words).reshape(-1, self._width)

    @property
    def tiles(self) -> Ints:
        """Of the vertices added alone, and then of each batch."""
        return np.concatenate([self.rows[:, TILE], *(batch._tiles for batch in self.batches)])

    def __len__(self) -> int:
        return self.count + sum(map(len, self.batches))

    def add(self, number: int, tile: int, site: Site, connections: Mapping[str, Any] | None) -> int:
        """Check a vertex's connections, and only then add it. Returns its row."""
        signature, sites = self.signature, self.sites
        row, others = [-1] * self._width, []
        for name, value in signature.items(connections):
            column = self.columns.get(name)
            line = value._as_line() if column and type(value) is Tensor else None
            if column and line and signature.plainly_fits(name, value, line):
                row[column : column + 3] = line
            else:
                others.append((name, signature.check(signature.field(name), value)))
        row[:3] = number, tile, sites.setdefault(site, len(sites))
        self._words.fromlist(row)
        for name, connection in others:
            self.others[name][self.count] = connection
        self.count += 1
        return self.count - 1

    def connect(self, row: int, field: Field, value: Any) -> None:
        connection = self.signature.check(field, value)
        if field.name in self.columns and isinstance(connection, Tensor):
            line = connection._as_line()
            at = row * self._width + self.columns[field.name]
            self._words[at : at + 3] = array.array("q", line or (-1, -1, -1))
            if line:
                self.others[field.name].pop(row, None)
                return
        self.others[field.name][row] = connection

    def get(self, row: int, column: int) -> int:
        return self._words[row * self._width + column]

    def set(self, row: int, column: int, value: int) -> None:
        self._words[row * self._width + column] = value


@dataclasses.dataclass(eq=False, repr=False, slots=True)
class VertexRef:
    """A vertex in a compute set. `vertex["name"]` refers to one of its fields."""

    _table: VertexTable
    _row: int

    def __getitem__(self, name: str) -> FieldRef:
        return FieldRef(self, self._table.signature.field(name))

    def __repr__(self) -> str:
        number, tile = (self._table.get(self._row, column) for column in (NUMBER, TILE))
        where = f"on tile {tile}" if tile >= 0 else "on no tile"
        return f"<Vertex {self._table.signature.type.name} #{number} {where}>"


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

    _table: VertexTable
    _number: int  # that of the first
    _site: int  # an index into the table's sites
    _tiles: Ints
    _each: dict[str, Any]
    _shared: dict[str, Connection]
    _estimate: VertexPerfEstimate | None = None

    def __len__(self) -> int:
        return len(self._tiles)

    def __repr__(self) -> str:
        return f"<{len(self):,} vertices of type {self._table.signature.type.name}>"


class ComputeSet:
    """Vertices that run at the same time, in one compute phase. `len` counts them."""

    def __init__(self, graph: Graph, name: str) -> None:
        self._graph = graph
        self._name = name
        self._count = 0
        self._tables: dict[Signature, VertexTable] = {}

    @property
    def name(self) -> str:
        return self._name

    def __len__(self) -> int:
        return self._count

    def __bool__(self) -> bool:
        return True

    def __repr__(self) -> str:
        return f"<ComputeSet {self._name!r} with {self._count:,} vertices>"

    def _filled_tables(self) -> list[VertexTable]:
        return [table for table in self._tables.values() if len(table)]
