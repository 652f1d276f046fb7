"""One phase of a run."""

from __future__ import annotations

import dataclasses
import functools
import operator
import weakref
from collections.abc import Sequence
from typing import Any, NamedTuple, overload

import numpy as np
from numpy.typing import NDArray

from ipulab.graph.runs import Ints, changes
from ipulab.graph.values import tile_number
from ipulab.machine.target import Target
from ipulab.plan.addresses import AddressBook
from ipulab.plan.memory import Text
from ipulab.plan.steps import HOST, Cause, Kind, Moves, Step, move_bytes, runs_of
from ipulab.profile.record import Record

TRANSFER = np.dtype(
    [("source", np.int32), ("destination", np.int32), ("bytes", np.int64), ("cause", np.int32)]
)
_transfers_of: weakref.WeakKeyDictionary[Step, np.recarray] = weakref.WeakKeyDictionary()


class VertexRun(NamedTuple):
    """One vertex on one worker. Times are in tile cycles from the start of the phase."""

    worker: int
    start: int
    cycles: int
    vertex_type: str
    number: int


@dataclasses.dataclass(frozen=True, repr=False)
class Phase:
    """A stretch of time in which all tiles do one kind of thing. It lasts as long as the slowest.

    `role` tells phases of one kind apart: "vertices" and "on-tile copy" are compute; "inputs",
    "outputs", "copy", "predicate", "selectors" and "lookup" are exchanges; "stream" and "print" are
    host phases. `place` is a node of the profile's outline, and `iteration` is that of the
    innermost loop, or -1. In `transfers`, tile -1 is the host.
    """

    index: int
    kind: Kind
    name: str
    role: str
    scope: str
    start: int
    cycles: int
    place: int
    iteration: int
    _step: Step = dataclasses.field(compare=False)
    _timings: NDArray[Any] | None = dataclasses.field(compare=False)
    _target: Target = dataclasses.field(compare=False)
    _addresses: AddressBook = dataclasses.field(compare=False)
    _heard: tuple[int, int]  # a lookup's sender and offset

    @classmethod
    def _from_log(cls, index: int, row: Any, step: Step, *context: Any) -> Phase:
        _, place, start, cycles, iteration, *heard = row.item()
        labels = step.kind, step.name, step.role, step.scope
        timings, target, addresses = context
        sender, offset = heard if step.role == "lookup" else (0, 0)
        times = start, cycles, place, iteration
        return cls(index, *labels, *times, step, timings, target, addresses, (sender, offset))

    @property
    def causes(self) -> tuple[Cause, ...]:
        """The connection or `Copy`, and its line, for each value of `transfers.cause`."""
        return self._step.causes

    @property
    def transfers(self) -> np.recarray:
        """The bytes delivered, with a row for each source, destination and cause."""
        if self.role == "lookup":
            return _transfers(self._moves)
        if self._step not in _transfers_of:
            _transfers_of[self._step] = _transfers(self._moves)
        return _transfers_of[self._step]

    @property
    def tile_cycles(self) -> Ints | None:
        """How long each tile is busy. None if a very long run had no room to keep that."""
        step = self._step
        if self.kind == "sync":
            return np.full(self._target.num_tiles, self.cycles)
        if step.launches is None:
            return self._dense(step.busy)
        if self._timings is None:
            return None
        ends = self._timings["start"] + self._timings["cycles"]
        last = np.maximum.reduceat(ends, step.launches.bounds[:-1])
        return self._dense(last * self._target.num_worker_contexts)

    @property
    def bytes_sent(self) -> Ints:
        return self._dense(self._step.sent)

    @property
    def bytes_received(self) -> Ints:
        return self._dense(self._step.received) + self._looked_up(local=False)

    @property
    def bytes_copied(self) -> Ints:
        return self._dense(self._step.copied) + self._looked_up(local=True)

    def workers(self, tile: int) -> list[VertexRun]:
        """The vertices that a tile ran, in starting order."""
        target, launches = self._target, self._step.launches
        slots = np.flatnonzero(self._step.tiles == tile_number(tile, "workers", target.num_tiles))
        if launches is None or self._timings is None or not len(slots):
            return []
        rows = slice(*launches.bounds[slots[0] : slots[0] + 2])
        scale = target.num_worker_contexts
        columns = self._timings[rows], launches.types[rows], launches.numbers[rows]
        return [
            VertexRun(worker, start * scale, cycles * scale, launches.type_names[type], number)
            for (worker, start, cycles), type, number in zip(
                *(c.tolist() for c in columns), strict=True
            )
        ]

    def elements(self, transfer: int) -> str:
        """The elements that one row of `transfers` carries, such as "grid[3, 0:4]"."""
        source, destination, _, cause = self.transfers[transfer].item()
        moves = self._moves
        between = (moves["source_tile"] == source) & (moves["destination_tile"] == destination)
        return self._elements(moves[between & (moves["cause"] == cause)])

    def explain(self, most: int = 8) -> str:
        """What happened, and for each movement its cause. Lists up to `most` of each."""
        lines = [f"Phase {self.index}: {self.kind} {self.name!r}, {self.cycles:,} cycles."]
        lines += self._explain_tiles()
        transfers = self.transfers
        by_cause = np.bincount(transfers.cause, transfers.bytes)
        causes = [int(k) for k in np.argsort(-by_cause, kind="stable") if by_cause[k]]
        for cause in causes[:most]:
            what, site = self.causes[cause]
            rows = np.flatnonzero(transfers.cause == cause)
            lines.append(f"{int(by_cause[cause]):,} bytes for {what}, at {site}:")
            for row in rows[:most].tolist():
                source, destination, nbytes, _ = transfers[row].item()
                route = f"{_tile(source)} → {_tile(destination)}"
                route = f"within {_tile(source)}" if source == destination else route
                lines.append(f"  {route}: {nbytes:,} bytes, {self.elements(row)}")
            lines += [f"  and {len(rows) - most:,} more transfers"] * (len(rows) > most)
        lines += [f"and {len(causes) - most:,} more causes."] * (len(causes) > most)
        return Text("\n".join(lines))

    def __repr__(self) -> str:
        return f"<Phase {self.index}: {self.kind} {self.name!r}, {self.cycles:,} cycles>"

    def _explain_tiles(self) -> list[str]:
        if self.kind == "sync":
            return ["The tiles wait until all of them have arrived."]
        if self.role == "lookup":
            return [f"{len(self._step.moves):,} tiles send, and the receiver listens to one."]
        busy = self.tile_cycles
        if busy is None or not len(self._step.tiles):
            return []
        count, mean = len(self._step.tiles), busy[self._step.tiles].mean()
        if count == 1:
            return [f"Only tile {self._step.tiles[0]} takes part."]
        slowest = f"the slowest is tile {busy.argmax()}"
        return [f"{count:,} tiles take part, for {mean:,.0f} cycles on average; {slowest}."]

    @functools.cached_property
    def _moves(self) -> Moves:
        if self.role != "lookup":
            return self._step.moves
        sender, offset = self._heard
        heard = self._step.moves[[sender]]
        heard["source"] += offset * heard["source_stride"].astype(np.int64)
        return heard

    def _dense(self, amounts: Ints) -> Ints:
        dense = np.zeros(self._target.num_tiles, np.int64)
        dense[self._step.tiles] = amounts
        return dense

    def _looked_up(self, local: bool) -> Ints:
        dense = np.zeros(self._target.num_tiles, np.int64)
        if self.role == "lookup":
            source, destination, nbytes, _ = self.transfers[0].item()
            dense[destination] = nbytes * ((source == destination) == local)
        return dense

    def _elements(self, moves: Moves) -> str:
        """Both ends, less one that is the host or a buffer."""
        book, ends = self._addresses, []
        for end in "source", "destination":
            if moves[f"{end}_tile"][0] != HOST and moves[end][0] < book.end:
                ends.append(book.describe(runs_of(moves, end)))
        return " → ".join(ends)


def _tile(tile: int) -> str:
    return "the host" if tile == HOST else f"tile {tile}"


def _transfers(moves: Moves) -> np.recarray:
    keys = [moves[name] for name in ("source_tile", "destination_tile", "cause")]
    order = np.lexsort(keys[::-1])
    heads = np.flatnonzero(changes(*(key[order] for key in keys)))
    transfers = np.zeros(len(heads), TRANSFER)
    transfers["source"], transfers["destination"], transfers["cause"] = (
        k[order[heads]] for k in keys
    )
    if len(heads):
        transfers["bytes"] = np.add.reduceat(move_bytes(moves)[order], heads)
    transfers.flags.writeable = False
    return transfers.view(np.recarray)


class Phases(Sequence[Phase]):
    """A run's phases. Each is made when it is asked for."""

    def __init__(self, record: Record) -> None:
        self._record = record

    def __len__(self) -> int:
        return len(self._record.log)

    @overload
    def __getitem__(self, index: int) -> Phase: ...
    @overload
    def __getitem__(self, index: slice) -> list[Phase]: ...
    def __getitem__(self, index: int | slice) -> Phase | list[Phase]:
        if isinstance(index, slice):
            return [self[k] for k in range(len(self))[index]]
        if not -len(self) <= operator.index(index) < len(self):
            raise IndexError(f"There is no phase {index}: the profile keeps {len(self):,}.")
        record, row = self._record, self._record.log[index]
        step, timings = record.steps[row["step"]], None
        if step.launches is not None and row["detail"] >= 0:
            timings = record.timings[row["detail"] :][: step.launches.bounds[-1]]
        return Phase._from_log(
            int(index) % len(self), row, step, timings, record.target, record.addresses
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and len(other) == len(self) and list(self) == list(other)

    def __repr__(self) -> str:
        more = [f"... and {len(self) - 30:,} more"] * (len(self) > 30)
        return "[" + ",\n ".join([*map(repr, self[:30]), *more]) + "]"
