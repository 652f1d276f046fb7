"""How long syncs, exchanges, on-tile copies and host transfers take, in tile cycles.

Every constant is a figure of the `Target`. More bytes, more messages or a slower machine never
take less time. docs/machine-model.md explains the model and holds it against measurements.

A *message* is a run of bytes that is contiguous at both ends. A tile can send and receive at
once, and any number of tiles can listen to one message.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ipulab.machine.links import Floats, Integers, Links
from ipulab.machine.target import Target

# One worker's cycles for writing a JDL plan. Fitted to the published 1,500 tile cycles.
JDL_SETUP_CYCLES = 250

HOST = -1


class Traffic(NamedTuple):
    """What one phase moves: equal-length arrays, with a row for each segment."""

    source: Integers  # a tile, or HOST
    destination: Integers
    bytes: Integers  # delivered: 0 if nobody listens
    sent: Integers  # put on the wire for this row: 0 if another row multicasts the same bytes
    source_pieces: Integers  # contiguous pieces: 1 for a block, n for a strided column
    destination_pieces: Integers


# Millions of rows are better given a part at a time. The parts are read once.
Parts = Traffic | Iterable[Traffic]


def sync_cycles(target: Target, across_ipus: bool) -> int:
    """From the last tile's arrival at a barrier until the last tile leaves it."""
    on_chip = max(target.min_ipu_sync_delay, target.max_ipu_sync_delay)
    return max(on_chip, target.global_sync_cycles) if across_ipus else on_chip


def exchange_cycles(target: Target, traffic: Parts) -> NDArray[np.int64]:
    """How long each tile is busy in an exchange: a latency, then its sending or its receiving."""
    latency, moving = _exchange_terms(target, traffic)
    return _whole((latency + moving) * (moving > 0))


def exchange_latency(target: Target, traffic: Parts) -> NDArray[np.int64]:
    """The part of `exchange_cycles` that does not grow with the amount of data."""
    return _whole(_exchange_terms(target, traffic)[0])


def _exchange_terms(target: Target, traffic: Parts) -> tuple[Floats, Floats]:
    sending, receiving = np.zeros((2, target.num_tiles))
    links = Links(target) if target.num_ipus > 1 else None
    for part in _parts(traffic):
        messages = _messages(part)
        starting = target.exchange_cycles_per_message * messages * (part.sent > 0)
        sends = _wire_cycles(target, part.sent, messages) + starting
        sending += _per_tile(target, part.source, sends)
        receiving += _per_tile(target, part.destination, _wire_cycles(target, part.bytes, messages))
        if links:
            links.add(part.source, part.destination, part.bytes, part.sent)
    moving = np.maximum(sending, receiving)

    # The more tiles listen, the further the words must travel to reach the last of them.
    receivers = np.count_nonzero(receiving.reshape(target.num_ipus, -1), axis=1)
    latency = target.exchange_latency_cycles + target.exchange_cycles_per_receiver * receivers
    latency = np.repeat(latency, target.tiles_per_ipu)
    if not links:
        return latency, moving
    hopping, crossing = links.cycles()
    return latency + hopping, np.maximum(moving, crossing)


def copy_cycles(target: Target, traffic: Parts) -> NDArray[np.int64]:
    """How long each tile's workers take over copies within its own memory."""
    busy = np.zeros(target.num_tiles)
    for part in _parts(traffic):
        starting = target.memcpy_cycles_per_piece * _messages(part) * (part.bytes > 0)
        cycles = starting + part.bytes / target.memcpy_bytes_per_cycle
        busy += _per_tile(target, part.destination, cycles)
    return _whole((busy + target.memcpy_latency_cycles) * (busy > 0))


def host_cycles(target: Target, traffic: Parts) -> NDArray[np.int64]:
    """How long each tile is busy with the host. All tiles share one link to it."""
    own, sent, clock = np.zeros(target.num_tiles), 0, target.tile_clock_frequency
    for part in _parts(traffic):
        tiles = np.maximum(part.source, part.destination)
        own += _per_tile(target, tiles, _wire_cycles(target, part.bytes, _messages(part)))
        sent += int(part.sent.sum(dtype=np.int64))
    shared = sent * clock / target.host_bytes_per_second
    return _whole((target.host_latency_seconds * clock + np.maximum(own, shared)) * (own > 0))


def _parts(traffic: Parts) -> Iterable[Traffic]:
    return [traffic] if isinstance(traffic, Traffic) else traffic


def _messages(traffic: Traffic) -> Integers:
    return np.maximum(traffic.source_pieces, traffic.destination_pieces)


def _wire_cycles(target: Target, size: Integers, messages: Integers) -> Floats:
    """Messages do not share a cycle, however short they are."""
    return np.maximum(np.ceil(size / target.exchange_bytes_per_cycle), messages * (size > 0))


def _per_tile(target: Target, tiles: Integers, amounts: NDArray[Any]) -> Floats:
    return np.bincount(tiles, amounts, target.num_tiles)


def _whole(cycles: Floats) -> NDArray[np.int64]:
    """Round up, forgiving the error of adding up fractions in binary."""
    return np.ceil(cycles - 1e-6).astype(np.int64)
