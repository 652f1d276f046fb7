"""The profile: what a run did, and what it cost."""

from __future__ import annotations

import dataclasses
import functools
import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from ipulab.errors import IPULabError, located, suggestion
from ipulab.graph.contents import Contents
from ipulab.graph.runs import Ints
from ipulab.machine.target import Target
from ipulab.plan.memory import MemoryReport, Text
from ipulab.plan.outline import Outline
from ipulab.plan.steps import KINDS
from ipulab.profile import totals
from ipulab.profile.phase import Phase, Phases
from ipulab.profile.record import Print, Record, SourceLine
from ipulab.vertex.registry import type_name


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Profile:
    """An immutable record of one run. Bytes and counts are exact, and cycles are estimates.

    Arrays have an entry for each tile. Totals cover the whole run even if `phases` is `truncated`.
    """

    _record: Record

    @property
    def target(self) -> Target:
        return self._record.target

    @property
    def memory(self) -> MemoryReport:
        return self._record.memory

    @property
    def contents(self) -> Contents:
        return self._record.contents

    @property
    def outline(self) -> Outline:
        return self._record.outline

    @property
    def total_cycles(self) -> int:
        return self._record.total_cycles

    @property
    def seconds(self) -> float:
        """How long the run would take on the target."""
        return self.total_cycles / self.target.tile_clock_frequency

    @property
    def num_phases(self) -> int:
        return self._record.num_phases

    @property
    def num_exchanges(self) -> int:
        return sum(n for _, step, n in totals.steps_run(self._record) if step.kind == "exchange")

    @property
    def phases(self) -> Sequence[Phase]:
        """The phases in order: all of them, or the first 100,000."""
        return Phases(self._record)

    @property
    def truncated(self) -> bool:
        return self.num_phases > len(self._record.log)

    @property
    def spans(self) -> np.recarray:
        """Each passage through a loop or Block, outer ones first, as far as phases are kept.

        Its `place` in the outline, its phases `first` up to `stop`, its cycles `start` up to `end`,
        and a loop's completed `iterations`.
        """
        return self._record.spans.copy().view(np.recarray)

    @property
    def prints(self) -> list[Print]:
        """What `PrintTensor` printed: up to 10,000 prints, or 64 MB."""
        return list(self._record.prints)

    @property
    def prints_left_out(self) -> int:
        return self._record.prints_left_out

    def tile_cycles(self, kind: str) -> Ints:
        """Cycles spent on "compute", "exchange", "host" or "sync", which includes all waiting."""
        if kind not in KINDS:
            raise IPULabError(located(f"{kind!r} is not a kind of phase.", suggestion(kind, KINDS)))
        return self._totals[kind].copy()

    @property
    def thread_cycles(self) -> Ints:
        """The sum of the vertices' own cycles, without idle workers or on-tile copies."""
        return self._record.vertex_totals[1].copy()

    @property
    def flops(self) -> Ints:
        return self._record.vertex_totals[2].copy()

    @property
    def bytes_sent(self) -> Ints:
        """To other tiles. An element that several tiles receive counts once."""
        return self._totals["sent"].copy()

    @property
    def bytes_received(self) -> Ints:
        """From other tiles."""
        return self._totals["received"].copy()

    @property
    def bytes_copied(self) -> Ints:
        """Within the tile."""
        return self._totals["copied"].copy()

    def traffic(self) -> Ints:
        """The bytes delivered from each tile (the row) to each other tile (the column)."""
        return totals.traffic(self._record)

    def by_name(self) -> list[dict[str, Any]]:
        """Totals for each compute set and `Block`, as records for `pandas.DataFrame`."""
        return totals.by_name(self._record)

    def line_cycles(self, vertex_type: Any) -> dict[Any, int]:
        """One worker's counted cycles on each line of a vertex type, summed over all its runs.

        The key is the line's number or, for a helper in another cell or file, its place in words.
        """
        lines = self._source(vertex_type)
        cycles: dict[Any, int] = {}
        for file, line, _, spent in lines:
            if spent:
                key = line if file == lines[0].file else f"{file}, line {line}"
                cycles[key] = cycles.get(key, 0) + spent
        return cycles

    def summary(self) -> str:
        """The profile in the form of Poplar's `printProfileSummary`."""
        from ipulab.profile.summary import summary

        return Text(summary(self))

    def bsp_cost(self) -> Any:
        """w, h, g and l for each superstep."""
        from ipulab.profile.bsp import bsp_cost

        return bsp_cost(self)

    def export_trace(self, path: str | os.PathLike[str]) -> None:
        """Write the phases as Chrome trace JSON, which Perfetto opens."""
        from ipulab.profile.trace import export_trace

        export_trace(self, path)

    def __repr__(self) -> str:
        return (
            f"<Profile: {self.total_cycles:,} cycles, {self.num_phases:,} phases, "
            f"{self.num_exchanges:,} exchanges, {self.bytes_received.sum():,} bytes received>"
        )

    def _repr_html_(self) -> str:
        from ipulab.profile.display import html

        return html(self)

    def _source(self, vertex_type: Any) -> tuple[SourceLine, ...]:
        name, source = type_name(vertex_type), self._record.source
        if name not in source:
            problem = f"The program has no vertex of type {name!r}."
            raise IPULabError(located(problem, suggestion(name, source)))
        return source[name]

    @functools.cached_property
    def _totals(self) -> dict[str, Ints]:
        return totals.tile_totals(self._record)
