"""What the parts of the planner share while they work, and the tables that they fill."""

from __future__ import annotations

import enum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ipulab.graph.contents import contents_of
from ipulab.graph.graph import Graph
from ipulab.plan.memory import Ledger
from ipulab.plan.overlap import Overlap
from ipulab.plan.placement import Placement
from ipulab.plan.state import StateImage
from ipulab.plan.steps import Moves, Step
from ipulab.vertex.abi import Codelet, Mode, VertexType

# One call of a codelet.
LAUNCH = np.dtype(
    [
        ("codelet", np.int64),
        ("record", np.int64),  # its offset in the state image
        ("cycles", np.int64),  # the estimate, or -1 to count
        ("flops", np.int64),
        ("worker", np.int32),  # that of a MultiVertex, or -1 for the next that is free
        ("stream", np.int32),  # which of the tile's random streams it draws from
    ]
)


class Op(enum.IntEnum):
    """The instructions of the control program. Those up to PRINT are phases, and name a step."""

    MOVE = 0  # a sync, an exchange or an on-tile copy
    COMPUTE = 1
    LOOKUP = 2
    STREAM = 3
    PRINT = 4
    STAGE = 5  # moves that take no time: see `copies`
    ENTER = 6  # open the frame `index`, for a loop or a Block
    AGAIN = 7  # count an iteration, and jump unless that makes `operand`
    LEAVE = 8
    READ = 9  # load the predicate at `operand`: `index` bytes, negated if it has a sign
    JUMP_IF_EQUAL = 10  # if the predicate is `operand`
    JUMP_UNLESS_EQUAL = 11
    JUMP = 12
    END = 13


class Task(NamedTuple):
    """A step, with what the runtime needs to carry it out."""

    op: Op
    step: Step
    moves: Moves  # to perform: the step's own, unless they are staged
    subject: Any = None  # the LAUNCH table, the Fifo, the PrintTensor or the `LookupTable`
    elements: int = 0  # in all the vertices' fields: a first guess at their work


class Workspace:
    def __init__(self, graph: Graph, mode: Mode) -> None:
        self.graph = graph
        self.target = graph.target
        self.placement = Placement(graph)
        self.contents = contents_of(graph)
        self.overlap = Overlap(self.placement.size)
        self.ledger = Ledger(self.target, self.contents)
        self.state = StateImage()
        self.tasks: list[Task] = []
        self.codelets: list[tuple[VertexType, Codelet]] = []
        # The buffers follow the variables in memory. Every program lays its own out afresh.
        self.buffers_start = self.buffers_end = self.placement.size
        self._mode = mode

    def add(self, op: Op, step: Step, moves: Moves | None = None, **more: Any) -> int:
        self.ledger.add_step(step)
        self.tasks.append(Task(op, step, step.moves if moves is None else moves, **more))
        return len(self.tasks) - 1

    def add_moves(self, steps: list[Step]) -> list[int]:
        return [self.add(Op.MOVE, step) for step in steps]

    def reserve(self, end: int) -> None:
        self.buffers_end = max(self.buffers_end, end)

    def codelet(self, vertex_type: VertexType) -> tuple[int, Codelet]:
        for number, (known, codelet) in enumerate(self.codelets):
            if known is vertex_type:
                return number, codelet
        self.codelets.append((vertex_type, vertex_type.compile(self._mode)))
        return len(self.codelets) - 1, self.codelets[-1][1]

    def tiles_of(self, tasks: list[int]) -> NDArray[np.bool_]:
        used = np.zeros(self.target.num_tiles, bool)
        for number in tasks:
            used[self.tasks[number].step.tiles] = True
        return used
