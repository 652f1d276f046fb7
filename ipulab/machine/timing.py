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
    rungs = np.abs(source_ipu // 2 - destination_ipu // 2)
    if target.ipu_link_topology is IpuLinkTopology.TORUS:
        rungs = np.minimum(rungs, (target.num_ipus + 1) // 2 - rungs)
    return rungs + (source_ipu + destination_ipu) % 2


def _link_cycles(target: Target, traffic: Traffic) -> tuple[Floats, Floats]:
    """For each tile, its longest route's latency, and the time that its IPU's links are busy."""
    hopping, crossing = np.zeros((2, target.num_tiles))
    per_ipu, ipus, clock = target.tiles_per_ipu, target.num_ipus, target.tile_clock_frequency
    rows = (traffic.source // per_ipu != traffic.destination // per_ipu) & (traffic.bytes > 0)
    if not rows.any():
        return hopping, crossing
    source = traffic.source[rows].astype(np.int64)
    destination = traffic.destination[rows].astype(np.int64)

    # A flow is all that one tile sends to another IPU. Multicast words cross to it only once.
    flows, flow_of_row = np.unique(source * ipus + destination // per_ipu, return_inverse=True)
    flow_tile, flow_ipu = np.divmod(flows, ipus)
    flow_bytes = np.minimum(
        np.bincount(flow_of_row, traffic.bytes[rows]),
        _per_tile(target, traffic.source, traffic.sent)[flow_tile],
    )
    cycles_per_byte = clock / target.ipu_link_bytes_per_second
    leaving = np.bincount(flow_tile // per_ipu, flow_bytes, ipus) * cycles_per_byte
    entering = np.bincount(flow_ipu, flow_bytes, ipus) * cycles_per_byte

    route = link_hops(target, flow_tile // per_ipu, flow_ipu) * target.ipu_link_hop_seconds * clock
    narrowest = np.maximum(leaving[flow_tile // per_ipu], entering[flow_ipu])
    for totals, per_flow in ((hopping, route), (crossing, narrowest)):
        np.maximum.at(totals, flow_tile, per_flow)
        np.maximum.at(totals, destination, per_flow[flow_of_row])
    return hopping, crossing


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
