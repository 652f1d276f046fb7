"""Plans copies, which share an exchange for as long as none depends on another."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import numpy as np

from ipulab.errors import GraphError, Site, located
from ipulab.graph.fifo import Fifo
from ipulab.graph.programs import Copy, PrintTensor
from ipulab.graph.runs import offsets, totals
from ipulab.graph.tensor import WRITES_CONSTANT, WRITES_REPEATS, Tensor
from ipulab.plan.exchange import copy_steps, exchange_steps, host_step, separate
from ipulab.plan.moves import concatenate, copy_moves, host_moves
from ipulab.plan.overlap import Overlap
from ipulab.plan.placement import Placement
from ipulab.plan.steps import Cause, Moves, Step, move_bytes, runs_of
from ipulab.plan.workspace import Op, Workspace

Group = tuple[Copy, ...]


class CopyPlanner:
    def __init__(self, work: Workspace) -> None:
        self._work = work
        self._moves: dict[Copy, Moves] = {}

    def groups(self, copies: Sequence[Copy]) -> list[Group]:
        """Adjacent copies, cut before each one that depends on the group so far."""
        self._work_out([copy for copy in dict.fromkeys(copies) if copy not in self._moves])
        if len(copies) == 1:
            return [tuple(copies)]
        tables = [self._moves[copy] for copy in copies]
        bounds = np.cumsum([0, *map(len, tables)])
        starts, _ = self._work.overlap.conflicts(concatenate(tables), bounds)
        return [tuple(copies[a:b]) for a, b in itertools.pairwise([0, *starts, len(copies)])]

    def tasks(self, group: Group) -> list[int]:
        """Streams from the host, then one exchange and the on-tile copies, then streams to it."""
        inputs = [self._stream(c, c._source) for c in group if isinstance(c._source, Fifo)]
        between = self._between_tiles([copy for copy in group if _tensors(copy)])
        outputs = [
            self._stream(c, c._destination) for c in group if isinstance(c._destination, Fifo)
        ]
        return inputs + between + outputs

    def _work_out(self, copies: list[Copy]) -> None:
        placement = self._work.placement
        for copy in copies:
            for end in copy._source, copy._destination:
                placement.check_own(
                    end, end._graph if isinstance(end, Fifo) else end.graph, copy._site
                )
        pairs = {copy: pair for copy in copies if (pair := _tensors(copy))}
        moves = copy_moves(placement, list(pairs.values()))
        cuts = np.searchsorted(moves["cause"], np.arange(1, len(pairs), dtype=np.int32))
        tables = np.split(moves, cuts)
        self._moves.update(zip(pairs, tables, strict=False))
        for copy in copies:
            source, destination = copy._source, copy._destination
            if copy not in pairs:
                to_host = isinstance(source, Tensor)
                tensor = [end for end in (source, destination) if isinstance(end, Tensor)]
                self._moves[copy] = concatenate(host_moves(placement, tensor, to_host))
            if isinstance(destination, Tensor) and destination._depth:
                check_writes(self._moves[copy], placement, self._work.overlap, "A Copy", copy._site)

    def _stream(self, copy: Copy, fifo: Fifo) -> int:
        cause = Cause(copy._label, str(copy._site))
        step = host_step(self._work.target, self._moves[copy], "stream", fifo.name, cause)
        return self._work.add(Op.STREAM, step, subject=fifo)

    def _between_tiles(self, copies: list[Copy]) -> list[int]:
        if not copies:
            return []
        work, tables = self._work, [self._moves[copy] for copy in copies]
        moves = tables[0] if len(tables) == 1 else concatenate(tables)
        bounds = np.cumsum([0, *map(len, tables)])
        moves["cause"] = np.repeat(range(len(copies)), np.diff(bounds)) if len(copies) > 1 else 0
        overlapping: list[int] = []
        if any(map(_may_overlap, copies)):
            _, overlapping = work.overlap.conflicts(moves, bounds)
        causes = tuple(Cause(copy._label, str(copy._site)) for copy in copies)
        name = describe(copies)
        remote, local = separate(moves, work.overlap)
        steps = exchange_steps(work.target, work.overlap, remote, "copy", name, causes=causes)
        steps += copy_steps(work.target, local, name, causes=causes)
        return self._staged(steps, overlapping) if overlapping else work.add_moves(steps)

    def _staged(self, steps: list[Step], overlapping: list[int]) -> list[int]:
        """A copy that writes its own source goes through a buffer, which is filled beforehand.

        The buffer counts as memory. Filling it is not charged: a real exchange reads in time.
        """
        work, staging, performed = self._work, [], []
        end = work.buffers_start
        for step in steps:
            moves = step.moves.copy()
            rows = np.isin(moves["cause"], overlapping)
            saved, nbytes = moves[rows], move_bytes(moves[rows])
            saved["destination"] = moves["source"][rows] = end + offsets(nbytes)
            saved["destination_stride"] = moves["source_stride"][rows] = saved["size"]
            end += int(nbytes.sum())
            staging.append(saved)
            performed.append(moves)
        work.reserve(end)
        saved = concatenate(staging)
        held = totals(saved["destination_tile"], move_bytes(saved), work.target.num_tiles)
        work.ledger.add_buffers(f"for {steps[0].name}", np.zeros_like(held), held)
        stage = work.add(Op.STAGE, Step("compute", "stage", steps[0].name), saved)
        return [stage, *map(work.add, itertools.repeat(Op.MOVE), steps, performed)]


def plan_print(work: Workspace, program: PrintTensor) -> list[int]:
    tensor = program._tensor
    work.placement.check_own(tensor, tensor.graph, program._site)
    moves = concatenate(host_moves(work.placement, [tensor], to_host=True))
    cause = Cause(program._label, str(program._site))
    step = host_step(work.target, moves, "print", program._label, cause)
    return [work.add(Op.PRINT, step, subject=program)]


def describe(copies: Sequence[Copy]) -> str:
    return copies[0]._label + (f" and {len(copies) - 1:,} more" if len(copies) > 1 else "")


def check_writes(
    moves: Moves, placement: Placement, overlap: Overlap, what: str, site: Site | None = None
) -> None:
    """Refuse moves that write a constant, or an element twice. Only a composite can hide those."""
    written = runs_of(moves, "destination")
    if (constant := placement.is_constant(written.address)).any():
        elements = placement.addresses.describe(written.take(constant))
        raise GraphError(
            located(f"{what} would write the constant {elements}.", WRITES_CONSTANT, site)
        )
    if len((again := overlap.repeats(moves, "destination")).row):
        elements = placement.addresses.describe(written.parts(again.row, again.skip, again.length))
        raise GraphError(located(f"{what} would write {elements} twice.", WRITES_REPEATS, site))


def _tensors(copy: Copy) -> tuple[Tensor, Tensor] | None:
    source, destination = copy._source, copy._destination
    if isinstance(source, Tensor) and isinstance(destination, Tensor):
        return source, destination
    return None


def _may_overlap(copy: Copy) -> bool:
    pair = _tensors(copy)
    return bool(pair and (pair[0]._source is pair[1]._source or pair[0]._depth or pair[1]._depth))
