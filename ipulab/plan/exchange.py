"""Turns moves into steps: who sends, who receives, what is only copied, and how long it takes."""

from __future__ import annotations

import dataclasses
from typing import Any

import numpy as np

from ipulab.graph.runs import Ints, distinct, offsets, totals
from ipulab.machine import timing
from ipulab.machine.target import Target
from ipulab.plan.moves import concatenate, parts_of
from ipulab.plan.overlap import Overlap
from ipulab.plan.steps import Cause, Moves, Step, move_bytes


def separate(moves: Moves, overlap: Overlap) -> tuple[Moves, Moves]:
    """The moves that cross the exchange, and those that are on-tile copies.

    An element arrives on a tile once. If it is wanted in a second place there, that is a copy.
    """
    local = moves["source_tile"] == moves["destination_tile"]
    if local.all():
        return moves[:0], moves
    remote, copies = (moves[~local], moves[local]) if local.any() else (moves, moves[:0])
    if not len(overlap.repeats(remote, "source").row):
        return remote, copies
    again = overlap.repeats(remote, "source", np.argsort(remote["destination_tile"], kind="stable"))
    if not again.whole.any():
        return remote, copies
    row, skip, length = again.row[again.whole], again.skip[again.whole], again.length[again.whole]
    first = offsets(remote["count"].astype(np.int64))
    total = int(first[-1] + remote["count"][-1])
    begins = first[row] + skip
    edges = distinct(np.concatenate([first, begins, begins + length, [total]]))
    row = np.searchsorted(first, edges[:-1], "right") - 1
    parts = parts_of(remote, row, edges[:-1] - first[row], np.diff(edges))
    repeated = np.isin(edges[:-1], begins)
    parts["source_tile"][repeated] = parts["destination_tile"][repeated]
    return parts[~repeated], concatenate([copies, parts[repeated]])


def sync_step(target: Target, name: str, across_ipus: bool = False, **more: Any) -> Step:
    cycles = timing.sync_cycles(target, across_ipus)
    return Step("sync", "sync", name, "global" if across_ipus else "internal", cycles, **more)


def exchange_steps(
    target: Target, overlap: Overlap | None, moves: Moves, role: str, name: str, **more: Any
) -> list[Step]:
    """A sync and an exchange, or nothing. Leave out `overlap` if no element has two receivers."""
    if not len(moves):
        return []
    traffic = traffic_of(moves, overlap)
    per_ipu = target.tiles_per_ipu
    across = bool((traffic.source // per_ipu != traffic.destination // per_ipu).any())
    step = Step("exchange", role, name, "global" if across else "internal", moves=moves, **more)
    step = measured(
        step,
        timing.exchange_cycles(target, traffic),
        sent=totals(traffic.source, traffic.sent, target.num_tiles),
        received=totals(traffic.destination, traffic.bytes, target.num_tiles),
    )
    return [sync_step(target, name, across, compute_set=step.compute_set), step]


def copy_steps(target: Target, moves: Moves, name: str, **more: Any) -> list[Step]:
    """A compute phase in which tiles copy within their own memory, or nothing."""
    if not len(moves):
        return []
    traffic = traffic_of(moves)
    filling = moves["source_stride"] == 0  # One value is loaded once, however often it is stored.
    traffic = traffic._replace(source_pieces=np.where(filling, 1, traffic.source_pieces))
    step = Step("compute", "on-tile copy", name, moves=moves, **more)
    copied = totals(traffic.destination, traffic.bytes, target.num_tiles)
    return [measured(step, timing.copy_cycles(target, traffic), copied=copied)]


def host_step(target: Target, moves: Moves, role: str, name: str, cause: Cause) -> Step:
    step = Step("host", role, name, "host", moves=moves, causes=(cause,))
    return measured(step, timing.host_cycles(target, traffic_of(moves)))


def traffic_of(moves: Moves, overlap: Overlap | None = None) -> timing.Traffic:
    """With `overlap`, an element that goes to several tiles is sent only once."""
    delivered = sent = move_bytes(moves)
    if overlap is not None and len((again := overlap.repeats(moves, "source")).row):
        repeated = totals(again.row, again.length * again.whole, len(moves))
        sent = delivered - repeated * moves["size"]
    source_pieces, destination_pieces = (
        np.where(moves[stride] == moves["size"], 1, moves["count"])
        for stride in ("source_stride", "destination_stride")
    )
    ends = moves["source_tile"], moves["destination_tile"]
    return timing.Traffic(*ends, delivered, sent, source_pieces, destination_pieces)


def measured(step: Step, busy: Ints, **amounts: Ints) -> Step:
    """The step with these figures for all tiles, kept only for the tiles that take part."""
    tiles = np.flatnonzero(busy + sum(amounts.values()))
    none = np.zeros(len(tiles), np.int64)
    figures: dict[str, Any] = {"sent": none, "received": none, "copied": none}
    figures |= {name: amount[tiles] for name, amount in amounts.items()}
    cycles = int(busy.max())
    return dataclasses.replace(step, cycles=cycles, tiles=tiles, busy=busy[tiles], **figures)
