"""From a graph and its programs to a plan: all that the runtime needs, checked and flat."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable
from typing import Any

from numpy.typing import NDArray

from ipulab.graph.contents import Contents
from ipulab.graph.graph import Graph
from ipulab.graph.programs import Program
from ipulab.machine.target import Target
from ipulab.plan.control import Lowering, innermost_first
from ipulab.plan.memory import MemoryReport
from ipulab.plan.outline import Outline
from ipulab.plan.placement import Placement
from ipulab.plan.state import StateImage
from ipulab.plan.workspace import Task, Workspace
from ipulab.vertex.abi import Codelet, Mode, VertexType


@dataclasses.dataclass(frozen=True, eq=False)
class ControlProgram:
    code: NDArray[Any]  # of INSTRUCTION
    frames: int
    outline: Outline


@dataclasses.dataclass(frozen=True, eq=False)
class Plan:
    """Memory holds the variables, the buffers, and from `state_start` on the vertex state."""

    target: Target
    placement: Placement
    contents: Contents
    memory: MemoryReport
    tasks: tuple[Task, ...]
    programs: tuple[ControlProgram, ...]
    codelets: tuple[tuple[VertexType, Codelet], ...]
    state: StateImage
    state_start: int


def make_plan(
    graph: Graph,
    programs: list[Program],
    mode: Mode,
    watch: Callable[[list[Program]], Iterable[Program]] = iter,
) -> Plan:
    """`watch` is given the programs to plan, and hands them back one by one, to show progress."""
    parts = innermost_first(programs)
    work = Workspace(graph, mode)
    lowering = Lowering(work)
    for part in watch(parts):
        lowering.add(part)
    wholes = [lowering.whole(program) for program in programs]
    headings = tuple(lowering.headings)
    lowered = tuple(
        ControlProgram(f.code, f.frames, Outline(f.places["parent"], f.places["heading"], headings))
        for f in wholes
    )
    return Plan(
        graph.target,
        work.placement,
        work.contents,
        work.ledger.report(),
        tuple(work.tasks),
        lowered,
        tuple(work.codelets),
        work.state,
        -(-work.buffers_end // 64) * 64,
    )
