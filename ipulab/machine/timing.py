"""How long syncs, exchanges, on-tile copies and host transfers take, in tile cycles.

Every constant is a figure of the `Target`. More bytes, more messages or a slower machine never
take less time. docs/machine-model.md explains the model and holds it against measurements.

A *message* is a run of bytes that is contiguous at both ends. A tile can send and receive at
once, and any number of tiles can listen to one message.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ipulab.machine.systems import IpuLinkTopology
from ipulab.machine.target import Target

# One worker's cycles for writing a JDL plan. Fitted to the published 1,500 tile cycles.
JDL_SETUP_CYCLES = 250

HOST = -1

Integers = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]


class Traffic(NamedTuple):
    """What one phase moves: equal-length arrays, with a row for each segment."""

    source: Integers  # a tile, or HOST
    destination: Integers
    bytes: Integers  # delivered: 0 if nobody listens
    sent: Integers  # put on the wire for this row: 0 if another row multicasts the same bytes
    source_pieces: Integers  # contiguous pieces: 1 for a block, n for a strided column
    destination_pieces: Integers


def sync_cycles(target: Target, across_ipus: bool) -> int:
    """From the last tile's arrival at a barrier until the last tile leaves it."""
    on_chip = max(target.min_ipu_sync_delay, target.max_ipu_sync_delay)
    return max(on_chip, target.global_sync_cycles) if across_ipus else on_chip


def exchange_cycles(target: Target, traffic: Traffic) -> NDArray[np.int64]:
    """How long each tile is busy in an exchange: a latency, then its sending or its receiving."""
    latency, moving = _exchange_terms(target, traffic)
    return _whole((latency + moving) * (moving > 0))


def exchange_latency(target: Target, traffic: Traffic) -> NDArray[np.int64]:
    """The part of `exchange_cycles` that does not grow with the amount of data."""
    return _whole(_exchange_terms(target, traffic)[0])


def _exchange_terms(target: Target, traffic: Traffic) -> tuple[Floats, Floats]:
    messages = _messages(traffic)
    starting = target.exchange_cycles_per_message * messages * (traffic.sent > 0)
    sending = _wire_cycles(target, traffic.sent, messages) + starting
    receiving = _wire_cycles(target, traffic.bytes, messages)
    receiving = _per_tile(target, traffic.destination, receiving)
    moving = np.maximum(_per_tile(target, traffic.source, sending), receiving)

    # The more tiles listen, the further the words must travel to reach the last of them.
    receivers = np.count_nonzero(receiving.reshape(target.num_ipus, -1), axis=1)
    latency = target.exchange_latency_cycles + target.exchange_cycles_per_receiver * receivers
    latency = np.repeat(latency, target.tiles_per_ipu)
    if target.num_ipus == 1:
        return latency, moving
    hopping, crossing = _link_cycles(target, traffic)
    return latency + hopping, np.maximum(moving, crossing)


def copy_cycles(target: Target, traffic: Traffic) -> NDArray[np.int64]:
    """How long each tile's workers take over copies within its own memory."""
    pieces = _messages(traffic) * (traffic.bytes > 0)
    cycles = traffic.bytes / target.memcpy_bytes_per_cycle + target.memcpy_cycles_per_piece * pieces
    busy = _per_tile(target, traffic.destination, cycles)
    return _whole((busy + target.memcpy_latency_cycles) * (busy > 0))


def host_cycles(target: Target, traffic: Traffic) -> NDArray[np.int64]:
    """How long each tile is busy with the host. All tiles share one link to it."""
    clock = target.tile_clock_frequency
    tiles = np.maximum(traffic.source, traffic.destination)
    own = _per_tile(target, tiles, _wire_cycles(target, traffic.bytes, _messages(traffic)))
    shared = int(traffic.sent.sum(dtype=np.int64)) * clock / target.host_bytes_per_second
    return _whole((target.host_latency_seconds * clock + np.maximum(own, shared)) * (own > 0))


def link_hops(target: Target, source_ipu: Any, destination_ipu: Any) -> Any:
    """The links between two IPUs. IPUs 2k and 2k + 1 are the ends of rung k of a ladder."""
    across = (source_ipu + destination_ipu) % 2
    return np.abs(_climb(target, source_ipu, destination_ipu)) + across


def _climb(target: Target, source_ipu: Any, destination_ipu: Any) -> Any:
    """The rungs up the ladder, or down if negative, on the shortest route."""
    climb, rungs = destination_ipu // 2 - source_ipu // 2, (target.num_ipus + 1) // 2
    if target.ipu_link_topology is IpuLinkTopology.TORUS:
        return np.where(2 * np.abs(climb) > rungs, climb - np.sign(climb) * rungs, climb)
    return climb


def _link_cycles(target: Target, traffic: Traffic) -> tuple[Floats, Floats]:
    """For each tile, its longest route's latency, and the time of the busiest links on a route."""
    hopping, crossing = np.zeros((2, target.num_tiles))
    per_ipu, ipus, clock = target.tiles_per_ipu, target.num_ipus, target.tile_clock_frequency
    rows = (traffic.source // per_ipu != traffic.destination // per_ipu) & (traffic.bytes > 0)
    if not rows.any():
        return hopping, crossing
    source = traffic.source[rows].astype(np.int64)
    destination = traffic.destination[rows].astype(np.int64)

    # A flow is all that one tile sends to another IPU.
    flows, flow_of_row = np.unique(source * ipus + destination // per_ipu, return_inverse=True)
    tile, ipu = np.divmod(flows, ipus)
    delivered = np.bincount(flow_of_row, traffic.bytes[rows])
    load = _link_load(target, tile, ipu, delivered, _per_tile(target, traffic.source, traffic.sent))
    route = link_hops(target, tile // per_ipu, ipu) * target.ipu_link_hop_seconds * clock
    waiting = load * clock / target.ipu_link_bytes_per_second
    for totals, per_flow in ((hopping, route), (crossing, waiting)):
        np.maximum.at(totals, tile, per_flow)
        np.maximum.at(totals, destination, per_flow[flow_of_row])
    return hopping, crossing


def _link_load(
    target: Target, tile: Integers, ipu: Integers, delivered: Floats, sent: Floats
) -> Floats:
    """For each flow from a tile to an IPU, the most bytes that any IPU on its route must carry.

    Multicast words cross a link once, so no link carries more from a tile than that has `sent`.
    """
    home, rungs = tile // target.tiles_per_ipu, (target.num_ipus + 1) // 2
    size = np.minimum(delivered, sent[tile])
    leaving = np.minimum(_per_tile(target, tile, size), sent).reshape(target.num_ipus, -1).sum(1)
    load = np.maximum(leaving[home], np.bincount(ipu, size)[ipu])

    # The two IPUs of a rung share all that reaches it, even if it is only passing through.
    climb = _climb(target, home, ipu)
    for direction in 1, -1:
        passing, legs = np.zeros(rungs), []
        for step in range(1, int((climb * direction).max()) + 1):
            going = climb * direction >= step
            by_tile = np.minimum(_per_tile(target, tile[going], size[going]), sent)
            by_ipu = by_tile.reshape(target.num_ipus, -1).sum(axis=1)
            reached = (np.arange(target.num_ipus) // 2 + direction * step) % rungs
            passing += np.bincount(reached, by_ipu, rungs)
            legs.append((going, reached))
        for going, reached in legs:
            load = np.maximum(load, passing[reached][home] * going / 2)
    return load


def _messages(traffic: Traffic) -> Integers:
    return np.maximum(traffic.source_pieces, traffic.destination_pieces)


def _wire_cycles(target: Target, size: Integers, messages: Integers) -> Floats:
    """Messages do not share a cycle, however short they are."""
    return np.maximum(np.ceil(size / target.exchange_bytes_per_cycle), messages * (size > 0))


def _per_tile(target: Target, tiles: Integers, amounts: NDArray[Any]) -> Floats:
    return np.bincount(tiles, amounts, target.num_tiles).astype(np.float64, copy=False)


def _whole(cycles: Floats) -> NDArray[np.int64]:
    """Round up, forgiving the error of adding up fractions in binary."""
    return np.ceil(cycles - 1e-6).astype(np.int64)
