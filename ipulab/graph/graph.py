"""The graph: variables, their tile mappings, and the vertices that compute on them."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ipulab.errors import Site, user_site
from ipulab.graph import arguments, strides
from ipulab.graph.arguments import refuse, shown
from ipulab.graph.compute_set import TILE, ComputeSet, FieldRef, VertexBatch, VertexRef, VertexTable
from ipulab.graph.connections import Signature
from ipulab.graph.estimates import Estimator, as_estimate
from ipulab.graph.fifo import Fifo
from ipulab.graph.linear import map_tensor_linearly
from ipulab.graph.mapping import TileMapping
from ipulab.graph.runs import Ints, offsets
from ipulab.graph.storage import UNMAPPED, Variable
from ipulab.graph.tensor import OTHER_GRAPH, Shape, Tensor, check_writable, tensor_argument
from ipulab.graph.values import (
    host_array,
    stored_values,
    tile_intervals,
    tile_number,
    tile_numbers,
    type_of,
)
from ipulab.graph.windows import Windows, resolve
from ipulab.host import memory_limit
from ipulab.machine.formats import storage_dtype
from ipulab.machine.target import Target, default_target
from ipulab.machine.types import Type, as_type
from ipulab.vertex.codelet_files import CodeletLibrary
from ipulab.vertex.registry import type_name

_LARGEST_VARIABLE = 2**40


class InitialValue(NamedTuple):
    tensor: Tensor
    stored: NDArray[Any]  # flat: a value for each element, or one for all
    site: Site


class Graph:
    """A description of data and work, placed on the tiles of a target. An `Engine` runs it."""

    def __init__(self, target: Target | None = None) -> None:
        if target is not None and not isinstance(target, Target):
            raise refuse(
                f"A Graph needs a Target, not {shown(target)}.",
                'Make one with Target.create_ipu_target("ipu2").',
            )
        self._target = default_target() if target is None else target
        self._num_tiles = self._target.num_tiles
        self._mapping = TileMapping()
        self._initial_values: dict[tuple[Any, ...], InitialValue] = {}
        self._compute_sets: list[ComputeSet] = []
        self._fifos: dict[str, Fifo] = {}
        self._codelets = CodeletLibrary()
        self._signatures: dict[int, Signature] = {}
        self._estimators: dict[str, Estimator] = {}

    @property
    def target(self) -> Target:
        return self._target

    def add_variable(
        self, type: Any, shape: Any, name: str = "", *, tile: int | None = None
    ) -> Tensor:
        """A new variable, which starts at zero. Without `tile`, map it before making an engine."""
        name = self._variable_name(name, "variable")
        lengths = arguments.integers(shape, f"The shape of {name!r}", 0)
        return self._allocate(as_type(type), lengths, name, self._tile(tile, repr(name)))

    def add_constant(
        self, type: Any, values: Any, name: str = "", *, shape: Any = None, tile: int | None = None
    ) -> Tensor:
        """A tensor that holds `values` and cannot be written. It needs a mapping too."""
        name = self._variable_name(name, "constant")
        where = self._tile(tile, repr(name))
        return self._allocate_with(values, as_type(type), shape, name, where, constant=True)

    def add_array(self, values: Any, name: str = "", *, tiles: Any = None) -> Tensor:
        """A variable that starts with `values`, 64-bit ones narrowed. It is mapped linearly
        unless `tiles` is given.
        """
        name = self._variable_name(name, "variable")
        array = host_array(values, f"add_array for {name!r}")
        what = f"{name!r} (shape {array.shape})"
        where = (
            UNMAPPED if tiles is None else tile_intervals(tiles, array.shape, what, self._num_tiles)
        )
        tensor = self._allocate_with(array, type_of(array), None, name, UNMAPPED, constant=False)
        if tiles is None:
            map_tensor_linearly(self, tensor)
        else:
            self._mapping.assign(tensor, where)
        return tensor

    def clone(self, tensor: Tensor, name: str = "") -> Tensor:
        """A new variable with the type, shape and mapping of `tensor`, but not its values."""
        tensor_argument(tensor, "The tensor to clone", self)
        name = self._variable_name(name or f"clone of {tensor.name}", "variable")
        copy = self._allocate(tensor.element_type, tensor.shape, name, UNMAPPED)
        self._map_intervals(copy, *self._intervals(tensor))
        return copy

    def set_initial_value(self, tensor: Tensor | FieldRef, values: Any) -> None:
        """Set what a tensor holds when an engine starts, or the value of a vertex's state field."""
        if isinstance(tensor, FieldRef):
            self.connect(tensor, values)
            return
        tensor_argument(tensor, "The first argument of set_initial_value", self)
        check_writable(tensor, "set_initial_value")
        stored = self._stored(values, tensor.element_type, tensor.shape, str(tensor))
        self._start_with(tensor, stored)

    def set_tile_mapping(self, tensor: Tensor | VertexRef, tiles: Any) -> None:
        """Put a vertex on a tile, or a tensor on one tile or on an array of them."""
        if type(tensor) is not Tensor or tensor._source.graph is not self:
            if isinstance(tensor, VertexRef):
                name = self._own(tensor, VertexRef, "set_tile_mapping")
                tensor._table.set(tensor._row, TILE, tile_number(tiles, name, self._num_tiles))
                return
            tensor_argument(tensor, "The first argument of set_tile_mapping", self)
        if type(tiles) is not int and isinstance(tiles, np.integer):
            tiles = int(tiles)
        if type(tiles) is not int or not 0 <= tiles < self._num_tiles:
            tiles = tile_intervals(tiles, tensor.shape, str(tensor), self._num_tiles)
        self._mapping.assign(tensor, tiles)

    def get_tile_mapping(self, tensor: Tensor) -> Ints:
        """The tile of each element, as an array of the tensor's shape. -1 means unmapped."""
        tensor_argument(tensor, "The argument of get_tile_mapping", self)
        bounds, tiles = self._intervals(tensor)
        return np.repeat(tiles, np.diff(bounds)).reshape(tensor.shape)

    def add_compute_set(self, name: str = "") -> ComputeSet:
        name = arguments.text(name, "The name of a compute set")
        self._compute_sets.append(
            ComputeSet(self, name or f"compute set {len(self._compute_sets)}")
        )
        return self._compute_sets[-1]

    def add_vertex(
        self,
        compute_set: ComputeSet,
        vertex_type: Any,
        connections: Mapping[str, Any] | None = None,
        *,
        tile: int | None = None,
    ) -> VertexRef:
        """Add one vertex. `connections` gives a tensor for each edge, and values for its state."""
        table = self._table(compute_set, vertex_type)
        if type(tile) is not int or not 0 <= tile < self._num_tiles:
            tile = self._tile(tile, table.signature.type.name)
        row = table.add(compute_set._count, tile, user_site(2), connections)
        compute_set._count += 1
        return VertexRef(table, row)

    def add_vertices(
        self,
        compute_set: ComputeSet,
        vertex_type: Any,
        connections: Mapping[str, Any] | None = None,
        *,
        tiles: Any,
        shared: Mapping[str, Any] | None = None,
    ) -> VertexBatch:
        """Add a vertex on each of `tiles`. Vertex i gets item i of every connection.

        A scalar state value, and everything in `shared`, goes whole to all of them.
        """
        table = self._table(compute_set, vertex_type)
        signature, name = table.signature, table.signature.type.name
        where = tile_numbers(tiles, name, self._num_tiles).astype(np.int64)
        if where.ndim != 1:
            raise refuse(
                f"The tiles of {name} have shape {where.shape}.",
                "Give a flat list or array, with one tile for each vertex.",
            )
        each, whole = signature.check_each(connections, len(where)), signature.check_all(shared)
        for field in each.keys() & whole.keys():
            problem = f"Field {field!r} of {name} is in both connections and shared."
            raise refuse(problem, "Keep it in one of them.")
        site = table.sites.setdefault(user_site(), len(table.sites))
        batch = VertexBatch(table, compute_set._count, site, where, each, whole)
        if len(batch):
            table.batches.append(batch)
            compute_set._count += len(batch)
        return batch

    def connect(self, field: FieldRef, tensor: Any) -> None:
        """Connect `vertex["name"]` to a tensor, in place of any earlier one."""
        if not isinstance(field, FieldRef):
            raise refuse(f"connect got {shown(field)}.", 'Give it a field: vertex["name"].')
        vertex = field._vertex
        self._own(vertex, VertexRef, "connect")
        vertex._table.connect(vertex._row, field._field, tensor)

    def set_perf_estimate(
        self, vertex: VertexRef | VertexBatch, cycles: Any, flops: int = 0
    ) -> None:
        """Charge a vertex this many of one worker's cycles, instead of counting them."""
        name = self._own(vertex, (VertexRef, VertexBatch), "set_perf_estimate")
        estimate = as_estimate(cycles if isinstance(cycles, tuple) else (cycles, flops), name)
        if isinstance(vertex, VertexBatch):
            vertex._estimate = estimate
        else:
            vertex._table.estimates[vertex._row] = estimate

    def register_perf_estimator(self, vertex_type: Any, estimator: Estimator) -> None:
        """Have `estimator(vertex, target)` give the cycles of every vertex of a type."""
        if not callable(estimator):
            raise refuse(
                f"The estimator for {type_name(vertex_type)} is {shown(estimator)}.",
                "Give a function of (vertex, target) that returns cycles.",
            )
        self._estimators[type_name(vertex_type)] = estimator

    def add_codelets(self, path: str | os.PathLike[str]) -> None:
        """Make the vertices of a `.py` file, or of a `.ll` file of LLVM IR, known by name."""
        self._codelets.add_file(path)

    def add_codelet_placeholder(self, name: str, fields: Mapping[str, Any]) -> None:
        """Declare the fields, in state order, of a vertex that is written in LLVM IR."""
        self._codelets.add_placeholder(name, fields)

    def add_host_to_device_fifo(self, name: str, type: Any, size: int) -> Fifo:
        """A source for `Copy`. `engine.connect_stream(name, ...)` supplies its values."""
        return self._add_fifo(name, type, size, to_device=True)

    def add_device_to_host_fifo(self, name: str, type: Any, size: int) -> Fifo:
        """A destination for `Copy`. `engine.connect_stream(name, ...)` receives its values."""
        return self._add_fifo(name, type, size, to_device=False)

    def __repr__(self) -> str:
        vertices = sum(map(len, self._compute_sets))
        return (
            f"<Graph on {self._num_tiles:,} tiles: {len(self._mapping.variables):,} variables, "
            f"{vertices:,} vertices in {len(self._compute_sets):,} compute sets>"
        )

    def _repr_html_(self) -> str:
        from ipulab.graph.display import graph_html

        return graph_html(self)

    def _itemsize(self, type: Type) -> int:
        return storage_dtype(type, self._target.accurate_half).itemsize

    def _intervals(self, tensor: Tensor) -> tuple[Ints, Ints]:
        """(bounds, tiles): the flat elements `bounds[i]:bounds[i + 1]` are on `tiles[i]`."""
        pieces, tiles = self._mapping.locate(resolve(Windows.of([tensor])))
        return np.append(offsets(pieces.length), tensor.size), tiles

    def _map_intervals(self, tensor: Tensor, bounds: Any, tiles: Any) -> None:
        """The inverse of `_intervals`. The bounds run from 0 to the tensor's size."""
        if tensor.size:
            table = np.array(bounds[:-1], np.int64), np.array(tiles, np.int64)
            self._mapping.assign(tensor, table)

    def _variable_name(self, name: Any, kind: str) -> str:
        remedy = "Give a string."
        if kind == "constant":
            remedy = "The order is (type, values, name): unlike Poplar's, it has shape= by keyword."
        name = arguments.text(name, f"The name of a {kind}", remedy)
        return name or f"{kind} {len(self._mapping.variables)}"

    def _tile(self, tile: Any, what: str) -> int:
        return UNMAPPED if tile is None else tile_number(tile, what, self._num_tiles)

    def _allocate(
        self, type: Type, shape: Shape, name: str, tile: int, constant: bool = False
    ) -> Tensor:
        itemsize = self._itemsize(type)
        nbytes = math.prod(shape) * itemsize
        limit = min(_LARGEST_VARIABLE, memory_limit())
        if nbytes > limit or math.prod(filter(None, shape)) > _LARGEST_VARIABLE:
            raise refuse(
                f"Variable {name!r} of shape {shape} would take {nbytes:,} bytes, and this "
                f"computer can hold {int(limit):,}.",
                f"Make it smaller. The whole target has {self._target.memory_bytes:,} bytes.",
            )
        address = self._mapping.address_for(nbytes)
        variable = Variable(
            self, name, type, shape, itemsize, address, nbytes, constant, user_site(), tile
        )
        self._mapping.add(variable)
        return Tensor(variable, type, itemsize, address, shape, strides.contiguous(shape, itemsize))

    def _allocate_with(
        self, given: Any, type: Type, shape: Any, name: str, tile: int, constant: bool
    ) -> Tensor:
        """Check the values first, so that a refusal leaves no variable behind."""
        if shape is None:
            shape = host_array(given, repr(name)).shape
        lengths = arguments.integers(shape, f"The shape of {name!r}", 0)
        stored = self._stored(given, type, lengths, f"{name!r} ({type!r}, shape {lengths})")
        tensor = self._allocate(type, lengths, name, tile, constant)
        self._start_with(tensor, stored)
        return tensor

    def _stored(self, given: Any, type: Type, shape: Shape, what: str) -> NDArray[Any]:
        """A private copy, so that the caller may go on to change their array."""
        stored = stored_values(given, type, shape, what, self._target)
        is_new = isinstance(given, np.ndarray) and not np.may_share_memory(stored, given)
        return stored if is_new else stored.copy()

    def _start_with(self, tensor: Tensor, stored: NDArray[Any]) -> None:
        key = tensor._source, tensor._itemsize, tensor._offset, tensor._shape, tensor._strides
        self._initial_values.pop(key, None)  # The new values go last, and the old ones are freed.
        self._initial_values[key] = InitialValue(tensor, stored, user_site())

    def _table(self, compute_set: ComputeSet, vertex_type: Any) -> VertexTable:
        if type(compute_set) is not ComputeSet:
            raise refuse(
                f"A vertex goes in a compute set, not in {shown(compute_set)}.",
                "Make one with graph.add_compute_set(), and give it first.",
            )
        if compute_set._graph is not self:
            raise refuse(f"Compute set {compute_set.name!r} belongs to another graph.", OTHER_GRAPH)
        resolved = self._codelets.resolve(vertex_type)
        signature = self._signatures.get(id(resolved))
        if signature is None:
            signature = self._signatures[id(resolved)] = Signature(self, resolved)
        if signature not in compute_set._tables:
            compute_set._tables[signature] = VertexTable(signature)
        return compute_set._tables[signature]

    def _own(self, vertex: Any, kinds: Any, action: str) -> str:
        """Check a reference to vertices of this graph, and return the name of their type."""
        if not isinstance(vertex, kinds):
            raise refuse(f"{action} got {shown(vertex)}.", "Give it what add_vertex returned.")
        if vertex._table.signature.graph is not self:
            raise refuse(f"{action} got {vertex!r}, which belongs to another graph.", OTHER_GRAPH)
        return vertex._table.signature.type.name

    def _add_fifo(self, name: str, type: Any, size: int, to_device: bool) -> Fifo:
        name = arguments.text(name, "The name of a FIFO")
        if name in self._fifos:
            raise refuse(f"The graph already has the {self._fifos[name]}.", "Choose another name.")
        size = arguments.integer(size, f"The size of FIFO {name!r}", 0)
        self._fifos[name] = Fifo(self, name, as_type(type), size, to_device)
        return self._fifos[name]
