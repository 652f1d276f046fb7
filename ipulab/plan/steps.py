"""Steps: the phases that a program can go through, worked out before it runs.

A loop runs the same steps again and again. They are plain data, which a profile keeps.
"""

from __future__ import annotations

import dataclasses
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ipulab.graph.runs import Ints, Runs

Kind = Literal["sync", "exchange", "compute", "host"]
KINDS: tuple[Kind, ...] = ("compute", "exchange", "sync", "host")
HOST = -1

# `count` elements of `size` bytes. Addresses count bytes from the start of the engine's memory or,
# on the tile HOST, of the host's array. Packed, since a transpose has millions of rows.
MOVE = np.dtype(
    [
        ("source", np.int64),
        ("destination", np.int64),
        ("source_stride", np.int32),
        ("destination_stride", np.int32),
        ("count", np.int32),
        ("source_tile", np.int32),
        ("destination_tile", np.int32),
        ("cause", np.int32),
        ("size", np.uint8),
    ]
)
Moves = NDArray[Any]

MOST_ROWS = 2**15  # worked on at once, since a row takes some hundred bytes of temporaries
NO_MOVES = np.zeros(0, MOVE)
_NONE = np.zeros(0, np.int64)


def move_bytes(moves: Moves) -> Ints:
    return moves["count"].astype(np.int64) * moves["size"]


def runs_of(moves: Moves, end: str) -> Runs:
    """The "source" or the "destination" of some moves, with their causes as owners."""
    columns = "cause", end, f"{end}_stride", "count"
    return Runs(*(moves[column].astype(np.int64) for column in columns))


def owners(moves: Moves) -> NDArray[np.int32]:
    """The tile of each element that some moves send to the host, in order."""
    return np.repeat(moves["source_tile"], moves["count"])


class Cause(NamedTuple):
    """Why something moves: "input 'north' of Stencil", "Cell In[5], line 9"."""

    what: str
    site: str


class Launches(NamedTuple):
    """A compute phase's calls, by tile and then in starting order.

    Those on the step's k-th tile are `bounds[k]:bounds[k + 1]`. A MultiVertex has one a worker.
    """

    bounds: Ints
    numbers: Ints  # each vertex's number in its compute set
    types: Ints  # indices into `type_names`
    type_names: tuple[str, ...]


@dataclasses.dataclass(frozen=True, eq=False)
class Step:
    """`role` says what the step is for:

    sync      "sync"
    exchange  "inputs" or "outputs" of a compute set, "copy", "predicate", "selectors", "lookup"
    compute   "vertices", or "on-tile copy"
    host      "stream" or "print"

    `busy`, `sent`, `received` and `copied` have an entry for each of `tiles`. Vertices' cycles are
    known only when they have run. A lookup's `moves` have a row for each sender, of which one is
    heard, and what that delivers is not in `received`.
    """

    kind: Kind
    role: str
    name: str
    scope: Literal["internal", "global", "host"] = "internal"
    cycles: int = 0
    tiles: Ints = dataclasses.field(default_factory=_NONE.view)
    busy: Ints = dataclasses.field(default_factory=_NONE.view)
    sent: Ints = dataclasses.field(default_factory=_NONE.view)
    received: Ints = dataclasses.field(default_factory=_NONE.view)
    copied: Ints = dataclasses.field(default_factory=_NONE.view)
    moves: Moves = dataclasses.field(default_factory=NO_MOVES.view)
    causes: tuple[Cause, ...] = ()
    compute_set: str | None = None  # the name of the one that this step serves
    launches: Launches | None = None
