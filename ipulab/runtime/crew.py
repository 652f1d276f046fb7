"""The host threads of one run, each with its own context, counters and buffer for prints."""

from __future__ import annotations

import ctypes
from collections.abc import Iterator
from concurrent.futures import wait
from typing import Any

import numpy as np

from ipulab.graph.runs import Ints
from ipulab.plan.steps import Moves
from ipulab.plan.workspace import Task
from ipulab.runtime.device import Device
from ipulab.runtime.phases import run_share, vertex_runner
from ipulab.runtime.tables import COUNTERS_BASE, WORKER_CLOCKS, Tables, moving_work
from ipulab.runtime.threads import pool, shares
from ipulab.vertex.abi import Codelet, Context, Status
from ipulab.vertex.debug import Debugger

_NATIVE = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_void_p, ctypes.c_void_p)
_PRINT_WORDS = 2**17
_CACHE_LINE = 16  # words; threads that write the same line slow each other down


class Crew:
    """Thread 0 also runs the native loop. A shared phase is split by tile, in order."""

    def __init__(self, device: Device, tables: Tables, threads: int) -> None:
        self._device, self._tables = device, tables
        workers = device.plan.target.num_worker_contexts
        self.contexts = np.zeros((threads, WORKER_CLOCKS + workers + _CACHE_LINE), np.int64)
        self.counters = np.zeros(
            (threads, device.loaded.counter_bounds[-1] + _CACHE_LINE), np.int64
        )
        self.stop = np.zeros((threads, 1), np.int64)
        self._printed = np.empty((threads, _PRINT_WORDS), np.int64)
        self.debugger = None if device.written is None else Debugger(device.memory, device.written)
        self._move_shares: dict[int, list[slice]] = {}
        self.contexts[:, Context.NUM_WORKERS] = workers
        self.contexts[:, Context.STOP] = _row_addresses(self.stop)
        self.contexts[:, COUNTERS_BASE] = _row_addresses(self.counters)
        self.clear_prints()

    @property
    def has_printed(self) -> bool:
        return bool(self.contexts[:, Context.PRINTED].any())

    def run_vertices(self, first: int, stop: int) -> int | None:
        """Run some slots on all threads. Returns the first thread whose vertex did not finish."""
        tables = self._tables
        slots = tables.slots[first:stop]

        def work(thread: int, share: slice) -> int:
            arguments = tables.calls, tables.latest, self.contexts[thread], self.stop[thread]
            status = run_share(tables.registers, slots[share], *arguments)
            if status == Status.FAILED:
                self.stop[thread + 1 :] = 1  # Lower tiles go on: one of them may fail too.
            return status

        load = slots["cycles"] + slots["stop"] - slots["first"]
        statuses = _together(work, shares(load, len(self.stop)))
        return next((thread for thread, status in enumerate(statuses) if status), None)

    def run_moves(self, task: int, moves: Moves) -> None:
        if task not in self._move_shares:
            work, group = moving_work(moves)
            parts = shares(work, len(self.stop))
            self._move_shares[task] = [slice(p.start * group, p.stop * group) for p in parts]
        _together(lambda _, share: self._device.move(moves[share]), self._move_shares[task])

    def interpret(self, task: Task, first: int, stop: int) -> None:
        """Run some slots in the debug interpreter, on this thread."""
        tables, context, device = self._tables, self.contexts[0], self._device
        debugger, written = self.debugger, device.written
        assert debugger is not None and written is not None

        def call(entry: int, record: int, address: int) -> int:
            number, who = self.vertex(task, first, context[Context.VERTEX])
            vertex_type, codelet = device.plan.codelets[number]
            if vertex_type.counts_cycles:
                debugger.run(codelet, int(record), context, who)
                return Status.OK
            written[:] = 1  # What LLVM IR writes cannot be seen.
            return _NATIVE(int(entry))(int(record), address)

        arguments = tables.calls, tables.latest, context, self.stop[0]
        if vertex_runner(call)(tables.registers[0], tables.slots[first:stop], *arguments):
            raise self.failure(task, first, 0) or KeyboardInterrupt()

    def vertex(self, task: Task, first_slot: int, call: int) -> tuple[int, str]:
        """The codelet's number for one call, and who it is: "Sum #2 on tile 5 in 'add'"."""
        step, row = task.step, call - self._tables.slots["first"][first_slot]
        assert step.launches is not None
        bounds, numbers, types, names = step.launches
        tile = step.tiles[np.searchsorted(bounds, row, "right") - 1]
        worker = task.subject["worker"][row]
        who = f"{names[types[row]]} #{numbers[row]} on tile {tile}"
        who += f" (worker {worker})" if worker >= 0 else ""
        return task.subject["codelet"][row], f"{who} in compute set {step.name!r}"

    def failure(self, task: Task, first_slot: int, thread: int) -> BaseException | None:
        """What a thread's vertex stopped with. None if it was stopped between two vertices."""
        context = self.contexts[thread]
        if context[Context.VERTEX] < 0:
            return None
        number, who = self.vertex(task, first_slot, context[Context.VERTEX])
        return self._codelet(number).failure(context, who)

    def prints(self, task: Task, first_slot: int) -> Iterator[str]:
        """What the vertices of the latest phase printed, in the order of their tiles."""
        step, first_call = task.step, self._tables.slots["first"][first_slot]
        assert step.launches is not None
        for context, words in zip(self.contexts, self._printed, strict=True):
            at, end = 0, (context[Context.PRINT_NEXT] - words.ctypes.data) // 8
            while at < end:
                length, row = words[at], words[at + 1] - first_call
                tile = step.tiles[np.searchsorted(step.launches.bounds, row, "right") - 1]
                text = self._codelet(task.subject["codelet"][row]).printed(
                    words[at + 2 : at + length]
                )
                yield f"[tile {tile}] {text}"
                at += length
            if context[Context.PRINT_END] == 0:
                return

    def clear_prints(self) -> int:
        """Empty the buffers, and return how many prints there have been since the last time."""
        count = int(self.contexts[:, Context.PRINTED].sum())
        self.contexts[:, Context.PRINTED] = 0
        self.contexts[:, Context.PRINT_NEXT] = starts = _row_addresses(self._printed)
        self.contexts[:, Context.PRINT_END] = starts + 8 * _PRINT_WORDS
        return count

    def _codelet(self, number: int) -> Codelet:
        return self._device.plan.codelets[number][1]


def _together(work: Any, parts: list[slice]) -> list[Any]:
    """`work(k, parts[k])` for every k at once, the first on this thread."""
    others = [pool().submit(work, k, part) for k, part in enumerate(parts) if k]
    try:
        first = work(0, parts[0])
    finally:
        wait(others)
    return [first, *(other.result() for other in others)]


def _row_addresses(table: Ints) -> Ints:
    return table.ctypes.data + table.strides[0] * np.arange(len(table))
