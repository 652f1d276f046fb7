"""Copies what a run has counted so far into a profile."""

from __future__ import annotations

import numpy as np

from ipulab.errors import Site
from ipulab.plan.workspace import Op
from ipulab.profile.phase import Phase
from ipulab.profile.profile import Profile
from ipulab.profile.record import MOST_PHASES, Record, SourceLine
from ipulab.runtime.run import Run


def profile_of(run: Run) -> Profile:
    plan, tables, r = run.device.plan, run.tables, run.registers
    counted = np.flatnonzero(tables.tally["count"])
    tally, code = tables.tally[counted], tables.code[counted]
    tally["step"], tally["place"] = (
        np.where(code["op"] == Op.ENTER, -1, code["index"]),
        code["place"],
    )

    vertex_totals = np.zeros((3, plan.target.num_tiles), np.int64)
    for totals, name in zip(vertex_totals, ("all_longest", "all_cycles", "all_flops"), strict=True):
        np.add.at(totals, tables.slots["tile"], tables.slots[name])
    vertex_totals[0] *= plan.target.num_worker_contexts

    spans = tables.spans[: r["spans_used"]].copy()
    for iteration, span, _ in tables.frames[tables.frames["span"] >= 0].tolist():
        row = spans[span]
        row["stop"], row["end"], row["iterations"] = r["phases"], r["cycles"], iteration

    heard = {
        number: tables.senders["heard"][row["first"] : row["stop"] - 1].copy()
        for number, (task, row) in enumerate(zip(plan.tasks, tables.tasks, strict=True))
        if task.op == Op.LOOKUP
    }
    record = Record(
        plan.target,
        plan.contents,
        plan.memory,
        plan.placement.addresses,
        run.program.outline,
        tuple(task.step for task in plan.tasks),
        run.position,
        int(r["cycles"]),
        tally,
        vertex_totals,
        heard,
        _source(run),
        tables.log[: min(run.position, MOST_PHASES)].copy(),
        tables.timings[: r["timings_used"]].copy(),
        spans[spans["stop"] > spans["first"]],
        tuple(run.printer.prints),
        run.count_prints() - len(run.printer.prints),
    )
    return Profile(record)


def latest_phase(run: Run) -> Phase:
    """The phase after which a run has paused. Its cost does not grow with the run's length."""
    plan, index = run.device.plan, run.position - 1
    row = run.tables.log[min(index, MOST_PHASES)]
    step = plan.tasks[row["step"]].step
    timings = None if step.launches is None else run.latest_timings(row["step"])
    return Phase._from_log(index, row, step, timings, plan.target, plan.placement.addresses)


def _source(run: Run) -> dict[str, tuple[SourceLine, ...]]:
    counters = np.split(run.crew.counters.sum(axis=0), run.device.loaded.counter_bounds[1:])
    source: dict[str, tuple[SourceLine, ...]] = {}
    for (vertex_type, codelet), own in zip(run.device.plan.codelets, counters, strict=False):
        lines = codelet.line_cycles(own)
        files = {name: Site(name, 0).file for name in {line[0] for line in lines}}
        # Two definitions with one name are listed one after the other.
        listed = tuple(SourceLine(files[line[0]], *line[1:]) for line in lines)
        source[vertex_type.name] = source.get(vertex_type.name, ()) + listed
    return source
