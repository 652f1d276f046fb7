"""Uses: every distinct tensor that the vertices of a compute set have on each tile."""

from __future__ import annotations

import dataclasses

import numpy as np
from numpy.typing import NDArray

from ipulab.graph.runs import Ints, Runs, changes, offsets
from ipulab.graph.windows import Windows, resolve
from ipulab.plan.cohort import Cohort
from ipulab.plan.placement import Pieces, Placement
from ipulab.plan.steps import Cause
from ipulab.vertex.abi import Field


@dataclasses.dataclass(frozen=True)
class Port:
    """One field of one cohort. Its k-th edge is the use `use_of[k]`."""

    cohort: Cohort
    field: Field
    use_of: Ints


class Uses:
    """Arrays with an entry for each use. Equal inputs of one field on one tile are one use."""

    def __init__(self, cohorts: list[Cohort], placement: Placement) -> None:
        self.ports: list[Port] = []
        self.causes: list[Cause] = []
        batches, columns = [Windows.of([])], [np.zeros((4, 0), np.int64)]
        count = 0
        for cohort in cohorts:
            for field in cohort.type.fields:
                if field.direction == "state":
                    continue
                windows, vertex = cohort.edges[field.name]
                use_of = np.arange(len(vertex))
                if field.direction == "input":
                    first, use_of = _distinct(windows, cohort.tiles[vertex])
                    if len(first) < len(vertex):
                        windows, vertex = windows.take(first), vertex[first]
                port = np.full_like(vertex, len(self.ports))
                cause = len(self.causes) + cohort.site_of[vertex]
                columns.append(np.stack([port, vertex, cohort.tiles[vertex], cause]))
                batches.append(windows)
                self.ports.append(Port(cohort, field, count + use_of))
                what = f"{field.direction} {field.name!r} of {cohort.type.name}"
                self.causes += [Cause(what, str(site)) for site in cohort.sites]
                count += len(vertex)
        self.port, self.vertex, self.tile, self.cause = np.concatenate(columns, axis=1)
        self.itemsize = np.concatenate([batch.itemsize for batch in batches])
        self.size = np.concatenate([batch.sizes for batch in batches])
        self.reads, self.writes = self._not("output"), self._not("input")
        firsts = offsets(np.array([len(batch) for batch in batches]))
        resolved = [resolve(batch) for batch in batches]
        shifted = [r._replace(owner=r.owner + k) for r, k in zip(resolved, firsts, strict=True)]
        self.logical = Runs(*map(np.concatenate, zip(*shifted, strict=True)))
        self.pieces: Pieces = placement.locate_runs(self.logical, self.itemsize)

    def __len__(self) -> int:
        return len(self.tile)

    def _not(self, direction: str) -> NDArray[np.bool_]:
        return np.array([port.field.direction != direction for port in self.ports], bool)[self.port]


def _distinct(windows: Windows, tiles: Ints) -> tuple[Ints, Ints]:
    """The first of each group of equal windows on one tile, and the group of every window."""
    columns = [tiles, windows.offset, windows.source, *windows.shape.T, *windows.strides.T]
    heads = changes(*columns)
    first, group = np.flatnonzero(heads), np.cumsum(heads) - 1
    if not (np.diff(windows.offset[first]) > 0).all():
        order = np.lexsort([column[first] for column in columns])
        heads = changes(*(column[first[order]] for column in columns))
        leader = np.empty_like(order)
        leader[order] = order[heads][np.cumsum(heads) - 1]
        leads = leader == np.arange(len(leader))
        first, group = first[leads], (np.cumsum(leads) - 1)[leader][group]
    return first, group
