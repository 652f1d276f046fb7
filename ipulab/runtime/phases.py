"""The work of each kind of phase, in compiled code: moving bytes, calling vertices, looking up."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ipulab.graph.lookup import Action, PlanWord
from ipulab.graph.runs import Ints
from ipulab.plan.native import Entry, inner
from ipulab.plan.steps import MOVE, Moves
from ipulab.runtime.pointers import call_codelet, copy_bytes, keep_scalar, rows_of
from ipulab.runtime.tables import COUNTERS_BASE, WORKER_CLOCKS, Table
from ipulab.vertex.abi import Context, Status

_TILE, _WORKER, _CLOCK, _RANDOM, _COUNTERS, _CYCLES, _FLOPS, _VERTEX = (
    Context[name].value
    for name in ("TILE", "WORKER", "CLOCK", "RANDOM", "COUNTERS", "CYCLES", "FLOPS", "VERTEX")
)
_SEND, _RECEIVE = Action.SEND.value, Action.RECEIVE.value
_OK, _STOPPED = Status.OK.value, Status.STOPPED.value
_STREAM_BYTES = 16


_move_at = rows_of(MOVE)
_plan_at = rows_of(np.dtype([(word.name.lower(), np.int32) for word in PlanWord]))


@inner
def move_all(moves: int, num_moves: int, source_base: int, destination_base: int) -> None:
    for row in range(num_moves):
        move = _move_at(moves, row)
        source, destination = source_base + move.source, destination_base + move.destination
        size, count = np.int64(move.size), np.int64(move.count)
        reading, writing = np.int64(move.source_stride), np.int64(move.destination_stride)
        if size == 4 and count == 1:
            copy_bytes(destination, source, 4)
        elif size == 4 and (reading != size or writing != size):
            for k in range(count):
                keep_scalar()
                copy_bytes(destination + k * writing, source + k * reading, 4)
        elif reading == size and writing == size:
            copy_bytes(destination, source, count * size)
        else:
            for k in range(count):
                copy_bytes(destination + k * writing, source + k * reading, size)


@Entry
def perform(moves: Moves, source_base: int, destination_base: int) -> None:
    move_all(moves.ctypes.data, len(moves), source_base, destination_base)


def vertex_runner(call_vertex: Callable[[int, int, int], int]) -> Callable[..., int]:
    """The tiles' supervisors. Compiled, they call codelets; uncompiled, the debug interpreter."""

    def run_tiles(
        registers: Any, slots: Table, calls: Table, latest: Table, context: Ints, stop: Ints
    ) -> int:
        workers, clock, random = registers["workers"], registers["cycles"], registers["random"]
        counters = context[COUNTERS_BASE]
        for k in range(len(slots)):
            slot = slots[k]
            if stop[0]:
                context[_VERTEX] = -1
                return _STOPPED
            context[_TILE] = tile = slot["tile"]
            first, longest, all_cycles, all_flops, barrier = slot["first"], 0, 0, 0, 0
            unused = 0  # Workers from this one on have run nothing since the barrier.
            for number in range(first, slot["stop"]):
                call = calls[np.uint64(number)]
                worker = call["worker"]
                if worker == 0:  # A MultiVertex waits for all the workers.
                    barrier = longest
                start = barrier
                if worker < 0 and unused < workers:
                    worker, unused = unused, unused + 1
                elif worker < 0:
                    worker = 0
                    for other in range(1, workers):
                        if context[WORKER_CLOCKS + other] < context[WORKER_CLOCKS + worker]:
                            worker = other
                    start = context[WORKER_CLOCKS + worker]
                context[_WORKER], context[_VERTEX] = worker, number
                context[_CLOCK] = clock + workers * start
                stream = tile * workers + call["stream"]
                context[_RANDOM] = random + stream * _STREAM_BYTES
                context[_COUNTERS] = counters + call["counters"]
                status = call_vertex(call["entry"], call["record"], context.ctypes.data)
                if status != _OK:
                    return status
                cycles, flops = call["cycles"], call["flops"]
                if cycles < 0:
                    cycles, flops = context[_CYCLES], context[_FLOPS]
                timing = latest[np.uint64(number)]
                timing["worker"], timing["start"], timing["cycles"] = worker, start, cycles
                context[np.uint64(WORKER_CLOCKS + worker)] = start + cycles
                longest = max(longest, start + cycles)
                all_cycles, all_flops = all_cycles + cycles, all_flops + flops
                if call["worker"] == workers - 1:  # And all the workers wait for a MultiVertex.
                    barrier, unused = longest, 0
            slot["longest"], slot["cycles"], slot["flops"] = longest, all_cycles, all_flops
        return _OK

    return run_tiles


run_tiles = inner(vertex_runner(call_codelet))


@inner
def look_up(registers: Any, task: Any, tiles: Table) -> bool:
    """Let every tile follow its plan. Returns False if the receiver hears nothing that it can use.

    `tiles` has the senders and then the receiver. Each sender puts the words at its patched offset
    on its own wire, wanted or not. What nobody listens to has no effect, so only the wire that the
    receiver selects is read from memory.
    """
    receiver = tiles[len(tiles) - 1]
    listening = _plan_at(registers.memory + receiver.plan, 0)
    if listening.action != _RECEIVE:
        return False
    for row in range(len(tiles) - 1):
        sender = tiles[row]
        sending = _plan_at(registers.memory + sender.plan, 0)
        if sender.tile != listening.peer or sending.action != _SEND:
            continue
        offset, count = np.int64(sending.offset), np.int64(sending.count)
        if offset < 0 or offset + count > sender.length or count != receiver.length:
            return False
        wire = _move_at(task.moves, row)
        source, nbytes = wire.source + offset * wire.size, count * wire.size
        copy_bytes(registers.memory + wire.destination, registers.memory + source, nbytes)
        if registers.written:
            copy_bytes(registers.written + wire.destination, registers.written + source, nbytes)
        sender.heard += 1
        registers.detail, registers.offset = row, offset
        return True
    return False
