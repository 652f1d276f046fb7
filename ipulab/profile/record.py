"""The raw record of a run, as the runtime hands it over."""

from __future__ import annotations

import dataclasses
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ipulab.graph.contents import Contents
from ipulab.graph.runs import Ints
from ipulab.machine.target import Target
from ipulab.plan.addresses import AddressBook
from ipulab.plan.memory import MemoryReport
from ipulab.plan.outline import Outline
from ipulab.plan.steps import Step

MOST_PHASES = 100_000


def words(*names: str) -> np.dtype[Any]:
    """A record of int64 fields."""
    return np.dtype([(name, np.int64) for name in names], align=True)


# One phase. `iteration` is that of the innermost loop, or -1. For vertices, `detail` is the first
# row of their timings, or -1 if there was no room. For a lookup it is the sender that was heard,
# and `offset` is the element selector.
LOG = words("step", "place", "start", "cycles", "iteration", "detail", "offset")
# One call of a codelet, in one worker's cycles from the start of its phase.
TIMING = words("worker", "start", "cycles")
# One passage through a loop or a Block: the phases `first:stop`, from cycle `start` to `end`.
SPAN = words("place", "first", "stop", "start", "end", "iterations")
# The totals of one instruction of the control program. `step` is -1 where a loop or Block begins.
TALLY = words("step", "place", "count", "cycles", "thread_cycles", "flops")


class Print(NamedTuple):
    """What one `PrintTensor` printed. `tiles` has the owner of each value."""

    title: str
    values: NDArray[Any]
    tiles: NDArray[Any]
    place: int  # in the outline
    phase: int
    iteration: int


class SourceLine(NamedTuple):
    file: str  # such as "Cell In[3]"
    line: int
    text: str
    cycles: int


@dataclasses.dataclass(frozen=True, eq=False)
class Record:
    target: Target
    contents: Contents
    memory: MemoryReport
    addresses: AddressBook
    outline: Outline
    steps: tuple[Step, ...]

    num_phases: int
    total_cycles: int
    tally: NDArray[Any]
    vertex_totals: Ints  # [3, tile]: the tile's cycles, its workers' own cycles, and flops
    heard: dict[int, Ints]  # for each lookup step, how often each sender was the chosen one
    source: dict[str, tuple[SourceLine, ...]]  # by vertex type

    log: NDArray[Any]
    timings: NDArray[Any]
    spans: NDArray[Any]
    prints: tuple[Print, ...]
    prints_left_out: int
