"""Lowers a tree of programs to the flat control program that the native loop runs."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Hashable, Iterator
from typing import Any

import numpy as np

from ipulab.errors import GraphError, located
from ipulab.graph import programs as p
from ipulab.graph.lookup import Lookup
from ipulab.graph.runs import Runs
from ipulab.graph.windows import Windows
from ipulab.plan.code import Fragment, check_length, framed, instruction, instructions, join, under
from ipulab.plan.copies import CopyPlanner, describe, plan_print
from ipulab.plan.exchange import exchange_steps, sync_step
from ipulab.plan.execute import plan_compute_set
from ipulab.plan.lookup import plan_lookup
from ipulab.plan.moves import make_moves
from ipulab.plan.outline import Heading
from ipulab.plan.placement import Pieces
from ipulab.plan.steps import Cause
from ipulab.plan.workspace import Op, Workspace

_DEEPEST = 2000


def innermost_first(roots: list[p.Program]) -> list[p.Program]:
    """Every distinct program, each after those inside it. Refuses cycles and vast programs."""
    sizes: dict[p.Program, int] = {}
    path: dict[p.Program | None, Iterator[p.Program]] = {None: iter(roots)}
    while path:
        parent = next(reversed(path))
        program = next(path[parent], None)
        if program is None:
            del path[parent]
            if parent is not None:
                inside = sum(sizes[child] for _, child in parent._branches())
                sizes[parent] = inside + (not isinstance(parent, p.Sequence))
                check_length(sizes[parent])
        elif program in path:
            problem = "A Sequence contains itself, so it has no end."
            raise GraphError(
                located(problem, "To loop, use Repeat or RepeatWhileTrue.", program._site)
            )
        elif program not in sizes:
            path[program] = (child for _, child in program._branches())
    return list(sizes)


class Lowering:
    def __init__(self, work: Workspace) -> None:
        self.headings: list[Heading] = []
        self._work = work
        self._copies = CopyPlanner(work)
        self._fragments: dict[Hashable, Fragment] = {}
        self._tasks: dict[Hashable, list[int]] = {}

    def add(self, program: p.Program) -> None:
        """Lower a program whose parts have been added. Copies wait to see their neighbours."""
        if isinstance(program, p.Sequence | p.Copy):
            return
        heading = Heading(type(program).__name__, program._label, str(program._site))
        if isinstance(program, p.Block):
            heading = heading._replace(name=program._name)
        self._fragments[program] = fragment = self._under(heading, self._lower(program))
        if fragment.frames > _DEEPEST:
            problem = f"Loops and Blocks are nested more than {_DEEPEST:,} deep."
            raise GraphError(located(problem, "Nest fewer.", program._site))

    def whole(self, program: p.Program) -> Fragment:
        body = join([self._body(program), instruction(Op.END)])
        return self._under(Heading("Program", "Program", str(program._site)), body)

    def _lower(self, program: p.Program) -> Fragment:
        work = self._work
        match program:
            case p.Execute(_compute_set=compute_set):
                what = f"Compute set {compute_set.name!r}"
                work.placement.check_own(what, compute_set._graph, program._site)
                return self._once(compute_set, lambda: plan_compute_set(work, compute_set))
            case Lookup():
                return self._run(plan_lookup(work, program))
            case p.PrintTensor():
                return self._run(plan_print(work, program))
            case p.Sync(_type=type):
                across = type is not p.SyncType.INTERNAL and work.target.num_ipus > 1
                return self._once(
                    across, lambda: work.add_moves([sync_step(work.target, "Sync", across)])
                )
            case p.Block():
                return framed(self._body(program._body), is_loop=False)
            case p.Repeat(_count=count):
                body = self._body(program._body)
                again = instruction(Op.AGAIN, body.frames, count, -len(body))
                skip = [instruction(Op.JUMP, jump=len(body) + 2)] * (count == 0)
                return framed(join([*skip, body, again]), is_loop=True)
            case p.RepeatWhile():
                return self._while(program)
            case p.If():
                then, *otherwise = self._branches(program)
                return self._choose(program, [(Op.JUMP_UNLESS_EQUAL, 0, then)], join(otherwise))
            case p.Switch():
                branches = self._branches(program)
                cases = [
                    (Op.JUMP_IF_EQUAL, v, b) for v, b in zip(program._cases, branches, strict=False)
                ]
                return self._choose(program, cases, join(branches[len(cases) :]))
        raise GraphError(
            located(f"{program._label} is not a program that can run.", "", program._site)
        )

    def _while(self, program: p.RepeatWhile) -> Fragment:
        condition, body = self._branches(program)
        test = join([condition, self._read(program, condition.tiles | body.tiles)])
        op = Op.JUMP_IF_EQUAL if program._goes_on_if else Op.JUMP_UNLESS_EQUAL
        loop = join([test, instruction(op, jump=len(body) + 2), body])
        return framed(
            join([loop, instruction(Op.AGAIN, loop.frames, -1, -len(loop))]), is_loop=True
        )

    def _choose(
        self, program: p.Choice, cases: list[tuple[Op, int, Fragment]], default: Fragment
    ) -> Fragment:
        """The tests, a jump to the default, each case with a jump to the end, the default."""
        sizes = [len(branch) + 1 for _, _, branch in cases]
        starts = list(itertools.accumulate(sizes, initial=len(cases) + 1))
        tests = [(op, 0, _as_int64(value), starts[k] - k) for k, (op, value, _) in enumerate(cases)]
        parts = [instructions([*tests, (Op.JUMP, 0, 0, starts[-1] - len(cases))])]
        for (_, _, branch), following in zip(cases, starts[1:], strict=True):
            parts += branch, instruction(Op.JUMP, jump=starts[-1] + len(default) - following + 1)
        choice = join([*parts, default])
        return join([self._read(program, choice.tiles), choice])

    def _read(self, program: p.Choice, tiles: int) -> Fragment:
        """Send the predicate to the other tiles that must know it, and load it."""
        work, predicate = self._work, program._predicate
        work.placement.check_own(predicate, predicate.graph, program._site)
        home, size = work.placement.locate(Windows.of([predicate])), predicate._itemsize
        tile = int(home.tile[0])
        others = _tile_numbers(tiles & ~(1 << tile))
        each = np.zeros_like(others)
        slots = Runs(each, work.buffers_start + size * np.arange(len(others)), each, each + 1)
        moves = make_moves(
            Pieces(home.runs.take(each), home.tile[each]), Pieces(slots, others), size, 0
        )
        work.reserve(work.buffers_start + size * len(others))
        held = size * np.bincount(others, None, work.target.num_tiles)
        work.ledger.add_buffers(f"for {program._label}", held, np.zeros_like(held))
        causes = (Cause(f"the test of {program._label}", str(program._site)),)
        name = f"{program._label}/predicate"
        steps = exchange_steps(work.target, work.overlap, moves, "predicate", name, causes=causes)
        read = Op.READ, -size if predicate.dtype.kind == "i" else size, home.runs.address[0], 0
        return join([self._run(work.add_moves(steps)), instructions([read], 1 << tile)])

    def _branches(self, program: p.Choice) -> list[Fragment]:
        site = str(program._site)
        return [
            self._under(Heading("Branch", role, site), self._body(b))
            for role, b in program._branches()
        ]

    def _body(self, program: p.Program) -> Fragment:
        """A program with its Sequences flattened, and its adjacent copies grouped."""
        fragments: list[Fragment] = []
        for is_copy, run in itertools.groupby(
            _flattened(program), lambda each: isinstance(each, p.Copy)
        ):
            items: list[Any] = list(run)
            if is_copy:
                items = self._copies.groups(items)
                for group in dict.fromkeys(items):
                    self._add_copies(group)
            fragments += map(self._fragments.__getitem__, items)
        return join(fragments)

    def _add_copies(self, group: tuple[p.Copy, ...]) -> None:
        if group not in self._fragments:
            heading = Heading("Copy", describe(group), str(group[0]._site))
            self._fragments[group] = self._under(heading, self._run(self._copies.tasks(group)))

    def _once(self, key: Hashable, plan: Callable[[], list[int]]) -> Fragment:
        if key not in self._tasks:
            self._tasks[key] = plan()
        return self._run(self._tasks[key])

    def _run(self, tasks: list[int]) -> Fragment:
        used = np.packbits(self._work.tiles_of(tasks), bitorder="little").tobytes()
        rows = [(self._work.tasks[task].op, task, 0, 0) for task in tasks]
        return instructions(rows, int.from_bytes(used, "little"))

    def _under(self, heading: Heading, fragment: Fragment) -> Fragment:
        self.headings.append(heading)
        return under(len(self.headings) - 1, fragment)


def _flattened(root: p.Program) -> list[p.Program]:
    """A Sequence that comes up again is copied from its first appearance, not walked again."""
    flat: list[p.Program] = []
    seen: dict[p.Program | None, slice] = {}
    path: list[tuple[p.Program | None, int, Iterator[p.Program]]] = [(None, 0, iter([root]))]
    while path:
        sequence, start, rest = path[-1]
        for program in rest:
            if not isinstance(program, p.Sequence):
                flat.append(program)
            elif program in seen:
                flat += flat[seen[program]]
            else:
                path.append((program, len(flat), iter(program._programs)))
                break
        else:
            seen[sequence] = slice(start, len(flat))
            path.pop()
    return flat


def _tile_numbers(tiles: int) -> np.ndarray:
    packed = np.frombuffer(tiles.to_bytes(tiles.bit_length() // 8 + 1, "little"), np.uint8)
    return np.flatnonzero(np.unpackbits(packed, bitorder="little"))


def _as_int64(value: int) -> int:
    return value - 2**64 if value >= 2**63 else value
