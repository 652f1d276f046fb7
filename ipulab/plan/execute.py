"""Plans a compute set: fetch the inputs, run the vertices, and send the outputs home."""

from __future__ import annotations

from typing import Any

import numpy as np

from ipulab.graph.compute_set import ComputeSet
from ipulab.graph.runs import Ints, changes, spread, totals
from ipulab.plan.buffers import Buffers, lay_out
from ipulab.plan.cohort import Cohort
from ipulab.plan.estimators import estimates
from ipulab.plan.exchange import copy_steps, exchange_steps, separate
from ipulab.plan.moves import partition
from ipulab.plan.races import check_races
from ipulab.plan.state import check_layouts, state_bytes
from ipulab.plan.steps import Launches, Step
from ipulab.plan.uses import Uses
from ipulab.plan.workspace import LAUNCH, Op, Workspace


def plan_compute_set(
    work: Workspace, compute_set: ComputeSet, fetch: tuple[str, str] | None = None
) -> list[int]:
    """The tasks that `Execute` runs. `fetch` is another role and name for the first exchange."""
    name, target = compute_set.name, work.target
    cohorts = [Cohort(name, table) for table in compute_set._filled_tables()]
    if not cohorts:
        return []
    for cohort in cohorts:
        check_layouts(cohort, target)
    uses = Uses(cohorts, work.placement)
    check_races(uses, work.placement, work.overlap)
    buffers = lay_out(uses, work.buffers_start)
    work.reserve(buffers.end)

    labels: dict[str, Any] = {"causes": tuple(uses.causes), "compute_set": name}
    arriving, gathering = separate(buffers.fetches, work.overlap)
    returns = buffers.returns
    leaving, scattering = partition(returns, returns["source_tile"] != returns["destination_tile"])
    before = exchange_steps(
        target, work.overlap, arriving, *(fetch or ("inputs", f"{name}/inputs")), **labels
    )
    before += copy_steps(target, gathering, f"{name}/pack", **labels)
    after = copy_steps(target, scattering, f"{name}/unpack", **labels)
    after += exchange_steps(target, None, leaving, "outputs", f"{name}/outputs", **labels)
    _count_buffers(work, name, uses, buffers, before)
    compute = _plan_vertices(work, name, cohorts, uses, buffers.address)
    return [*work.add_moves(before), compute, *work.add_moves(after)]


def _count_buffers(
    work: Workspace, name: str, uses: Uses, buffers: Buffers, fetching: list[Step]
) -> None:
    """A buffer's bytes count as an exchange's if they cross it, and else as a copy's."""
    count = work.target.num_tiles
    runs, tile = uses.pieces
    only_sent = ~uses.reads[runs.owner] & (tile != uses.tile[runs.owner])
    use = runs.owner[only_sent]
    exchanged = totals(uses.tile[use], runs.length[only_sent] * uses.itemsize[use], count)
    for step in fetching:
        exchanged[step.tiles] += step.received
    copied = totals(uses.tile, buffers.nbytes, count) - exchanged
    work.ledger.add_buffers(f"for compute set {name!r}", exchanged, copied)


def _plan_vertices(
    work: Workspace, name: str, cohorts: list[Cohort], uses: Uses, addresses: Ints
) -> int:
    tables = []
    for cohort in cohorts:
        table = np.zeros(len(cohort), LAUNCH)
        table["codelet"], codelet = work.codelet(cohort.type)
        edges = {p.field.name: addresses[p.use_of] for p in uses.ports if p.cohort is cohort}
        table["record"] = work.state.add_records(cohort, codelet.record, edges)
        table["cycles"], table["flops"] = estimates(cohort, work.graph).T
        tables.append(table)
        label = cohort.type.name
        work.ledger.add_state(
            f"{label} in {name!r}", cohort.tiles, state_bytes(cohort, work.target)
        )
        work.ledger.add_code(
            id(codelet), label, cohort.tiles, codelet.code_bytes, codelet.stack_bytes
        )

    workers = work.target.num_worker_contexts
    tiles = np.concatenate([cohort.tiles for cohort in cohorts])
    numbers = np.concatenate([cohort.numbers for cohort in cohorts])
    types = np.repeat(np.arange(len(cohorts)), [len(cohort) for cohort in cohorts])
    order = np.argsort(tiles * len(tiles) + numbers, kind="stable")
    heads = np.flatnonzero(changes(tiles[order]))
    place = spread(np.diff(heads, append=len(order)))[1]
    multi = np.array([cohort.type.multi for cohort in cohorts])[types[order]]
    which, worker = spread(np.where(multi, workers, 1))
    order, multi = order[which], multi[which]
    launches = np.concatenate(tables).take(order)
    launches["worker"] = np.where(multi, worker, -1)
    launches["stream"] = np.where(multi, worker, place[which] % workers)
    launches["flops"][worker > 0] = 0  # An estimate's flops are those of the whole vertex.

    bounds = np.append(np.flatnonzero(changes(tiles[order])), len(order))
    active = tiles[order[bounds[:-1]]]
    names = tuple(cohort.type.name for cohort in cohorts)
    none = np.zeros_like(active)
    step = Step(
        "compute",
        "vertices",
        name,
        tiles=active,
        busy=none,
        sent=none,
        received=none,
        copied=none,
        compute_set=name,
        launches=Launches(bounds, numbers[order], types[order], names),
    )
    return work.add(Op.COMPUTE, step, subject=launches, elements=int(uses.size.sum()))
