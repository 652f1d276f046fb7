"""Plans a JIT Dynamic Lookup. All that is fixed here is who may send, and from what memory."""

from __future__ import annotations

import dataclasses
from typing import NamedTuple

import numpy as np

from ipulab.errors import GraphError, located
from ipulab.graph.lookup import Lookup, LookupParts
from ipulab.graph.runs import Ints, Runs, merge, totals
from ipulab.graph.tensor import WRITES_CONSTANT, Tensor
from ipulab.graph.windows import Windows
from ipulab.machine import timing
from ipulab.plan.exchange import measured, sync_step, traffic_of
from ipulab.plan.execute import plan_compute_set
from ipulab.plan.moves import make_moves
from ipulab.plan.placement import Pieces
from ipulab.plan.steps import Cause, Step
from ipulab.plan.workspace import Op, Workspace


class LookupTable(NamedTuple):
    """With a row for each sender, and a last one for the receiver."""

    parts: LookupParts
    site: str
    plans: Ints  # the address of each plan
    lengths: Ints  # the elements that each tile holds, of the data or the result


def plan_lookup(work: Workspace, program: Lookup) -> list[int]:
    parts, target = program._parts, work.target
    work.placement.check_own(f"Lookup {parts.name!r}", parts.data.graph, program._site)
    data = _one_run_a_tile(work, program, parts.data, "data", parts.senders)
    result = _one_run_a_tile(work, program, parts.result, "result", np.array([parts.receiver]))
    if work.placement.is_constant(result.runs.address).any():
        problem = f"A lookup would write the constant {parts.result}."
        raise GraphError(located(problem, WRITES_CONSTANT, program._site))
    if parts.result.size > data.runs.length.max():
        problem = (
            f"A lookup cannot fill {parts.result}: no tile holds more than "
            f"{data.runs.length.max():,} elements of {parts.data}."
        )
        remedy = "A lookup comes from one tile. Make the result smaller."
        raise GraphError(located(problem, remedy, program._site))

    each = np.zeros_like(data.tile)
    receiving = Pieces(result.runs.take(each), result.tile[each])
    sending = Pieces(data.runs._replace(length=receiving.runs.length), data.tile)
    moves = make_moves(sending, receiving, parts.data._itemsize, 0)
    # The schedule is fixed, so the exchange takes as long whichever sender is heard.
    traffic = timing.Traffic(*map(np.concatenate, zip(*traffic_of(moves)(), strict=True)))
    heard = np.arange(len(moves)) == np.argmax(data.tile != parts.receiver)
    traffic = traffic._replace(bytes=traffic.bytes * heard)
    cause = Cause(f"lookup {parts.name!r}", str(program._site))
    step = Step("exchange", "lookup", f"{parts.name}/lookup", moves=moves, causes=(cause,))
    sent = totals(traffic.source, traffic.sent, target.num_tiles)
    step = measured(step, timing.exchange_cycles(target, traffic), sent=sent)
    step = dataclasses.replace(step, compute_set=parts.patch.name)

    plans = work.placement.locate(Windows.of([parts.plans]).unstack()[0]).runs.address
    lengths = np.append(data.runs.length, parts.result.size)
    table = LookupTable(parts, str(program._site), plans, lengths)
    return [
        *plan_compute_set(work, parts.patch, ("selectors", f"{parts.name}/selectors")),
        work.add(Op.MOVE, sync_step(target, step.name, compute_set=step.compute_set)),
        work.add(Op.LOOKUP, step, subject=table),
        work.add(Op.MOVE, sync_step(target, f"{parts.name}/done", compute_set=step.compute_set)),
    ]


def _one_run_a_tile(
    work: Workspace, program: Lookup, tensor: Tensor, role: str, tiles: Ints
) -> Pieces:
    runs, tile = work.placement.locate(Windows.of([tensor]))
    order = np.argsort(tile, kind="stable")
    runs = Runs(tile, *runs[1:]).take(order)
    runs, _ = merge(runs, np.full_like(tile, tensor._itemsize))
    what = f"The {role} of a lookup, {tensor},"
    if not np.array_equal(np.unique(tile), tiles):
        problem = f"{what} was moved to other tiles after create_programs."
        raise GraphError(located(problem, "Map it first.", program._site))
    scattered = (np.bincount(runs.owner)[runs.owner] > 1) | (runs.stride != tensor._itemsize)
    if scattered.any():
        problem = f"{what} is not one contiguous run on tile {runs.owner[scattered][0]}."
        remedy = "Copy it to a variable of its own (graph.clone keeps the mapping), and use that."
        raise GraphError(located(problem, remedy, program._site))
    return Pieces(runs, runs.owner)
