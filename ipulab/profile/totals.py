"""Exact totals of a run: each step's figures, times how often it ran."""

from __future__ import annotations

import contextlib
import mmap
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from ipulab.graph.runs import Ints
from ipulab.plan.steps import KINDS, Step, move_bytes
from ipulab.profile.record import Record


def steps_run(record: Record) -> Iterator[tuple[int, Step, int]]:
    """Each step that ran: its number, itself, and how many times."""
    phases = record.tally[record.tally["step"] >= 0]
    counts = np.zeros(len(record.steps), np.int64)
    np.add.at(counts, phases["step"], phases["count"])
    return ((k, record.steps[k], int(counts[k])) for k in np.flatnonzero(counts).tolist())


def deliveries(record: Record, number: int, count: int) -> tuple[Ints, Ints, Ints]:
    """The source, destination and bytes of an exchange step's moves, over `count` runs of it."""
    moves = record.steps[number].moves
    times = record.heard.get(number, count)
    return moves["source_tile"], moves["destination_tile"], move_bytes(moves) * times


def tile_totals(record: Record) -> dict[str, Ints]:
    """Per tile: the cycles of each kind, and the bytes "sent", "received" and "copied"."""
    names = *KINDS, "sent", "received", "copied"
    sums = {name: np.zeros(record.target.num_tiles, np.int64) for name in names}
    sums["compute"] += record.vertex_totals[0]
    for number, step, count in steps_run(record):
        amounts = {"sent": step.sent, "received": step.received, "copied": step.copied}
        for name, amount in (amounts | {step.kind: step.busy}).items():
            sums[name][step.tiles] += count * amount
        if step.role == "lookup":
            source, destination, nbytes = deliveries(record, number, count)
            sums["received"][destination[0]] += nbytes[source != destination].sum()
            sums["copied"][destination[0]] += nbytes[source == destination].sum()
    sums["sync"] = record.total_cycles - sums["compute"] - sums["exchange"] - sums["host"]
    return sums


def traffic(record: Record) -> Ints:
    matrix = _sparse_zeros(record.target.num_tiles)
    for number, step, count in steps_run(record):
        if step.kind == "exchange":
            source, destination, nbytes = deliveries(record, number, count)
            np.add.at(matrix, (source, destination), nbytes * (source != destination))
    return matrix


def _sparse_zeros(side: int) -> Ints:
    """A square matrix that takes memory only where it is written. For 16 IPUs it spans 4 GB."""
    if sys.platform != "linux" or side < 4096:
        return np.zeros((side, side), np.int64)
    pages = mmap.mmap(-1, 8 * side**2, mmap.MAP_PRIVATE)
    with contextlib.suppress(OSError):
        pages.madvise(mmap.MADV_NOHUGEPAGE)  # NumPy would ask for pages of 2 MB.
    return np.frombuffer(pages, np.int64).reshape(side, side)


def by_name(record: Record) -> list[dict[str, Any]]:
    """A row for each name of a compute set or a Block, the costliest first."""
    rows: dict[tuple[str, str], dict[str, Any]] = {}
    figures = "executions", "cycles", *(f"{kind}_cycles" for kind in KINDS), "thread_cycles"

    def row(kind: str, name: str) -> dict[str, Any]:
        empty = dict.fromkeys((*figures, "flops", "bytes_sent"), 0)
        return rows.setdefault((kind, name), {"name": name, "kind": kind, **empty})

    for number, place, count, cycles, thread_cycles, flops in record.tally.tolist():
        path = record.outline.path(place)
        if number < 0:
            if path[-1].kind == "Block":
                row("block", path[-1].name)["executions"] += count
            continue
        step = record.steps[number]
        blocks = dict.fromkeys(each.name for each in path if each.kind == "Block")
        owners = [row("block", name) for name in blocks]
        if step.compute_set is not None:
            owners.append(row("compute set", step.compute_set))
            owners[-1]["executions"] += count * (step.role == "vertices")
        for owner in owners:
            owner["cycles"] += cycles
            owner[f"{step.kind}_cycles"] += cycles
            owner["thread_cycles"] += thread_cycles
            owner["flops"] += flops
            owner["bytes_sent"] += count * int(step.sent.sum())
    return sorted(rows.values(), key=lambda each: -each["cycles"])
