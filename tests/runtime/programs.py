"""Random nested control programs, each with a twin in plain Python."""

import numpy as np

import ipulab as ipu
from ipulab import InOut, Input, Output, Vertex
from ipulab.intrinsics import urand32
from tests.worlds import small_graph

CELLS = 5
FEED = np.arange(3, 10, dtype=np.int32)


class Update(Vertex):
    a: InOut[int]
    b: Input[int]
    calls: int = 0

    def compute(self):
        self.calls += 1
        self.a = (3 * self.a + self.b + self.calls) % 5 - 2


class Roll(Vertex):
    a: Output[int]

    def compute(self):
        self.a = urand32() % 3
        print("rolled", self.a)


class CountDown(Vertex):
    left: InOut[int]
    flag: Output[bool]
    while_true: bool

    def compute(self):
        self.left -= 1
        self.flag = (self.left >= 0) == self.while_true


class RandomProgram:
    """`program` is for an engine. Calling `twin` does the same to `cells`, `printed` and `sent`."""

    def __init__(self, rng, with_random_numbers=False):
        self.rng, self.with_random_numbers = rng, with_random_numbers
        self.graph = small_graph()
        self.cells = rng.integers(-2, 3, CELLS).tolist()
        self.tensor = self.graph.add_array(self.cells, "cells", tiles=rng.integers(4, size=CELLS))
        self.feed = self.graph.add_host_to_device_fifo("feed", ipu.INT, 1)
        self.drain = self.graph.add_device_to_host_fifo("drain", ipu.INT, CELLS)
        self.printed, self.sent, self.fed, self.made = [], [], 0, []
        self.program, self.twin = self.sequence(3)

    def sequence(self, depth):
        pairs = [self.any(depth) for _ in range(self.rng.integers(1 if depth == 3 else 0, 4))]
        return ipu.Sequence([program for program, _ in pairs]), lambda: [
            twin() for _, twin in pairs
        ]

    def any(self, depth):
        if self.made and self.rng.integers(8) == 0:
            return self.made[self.rng.integers(len(self.made))]
        i, j = self.rng.choice(CELLS, 2, replace=False).tolist()
        pair = self.nested(depth - 1, i) if depth and self.rng.integers(3) else self.leaf(i, j)
        if depth <= 1:
            self.made.append(pair)
        return pair

    def execute(self, kind, fields):
        work = self.graph.add_compute_set()
        self.graph.add_vertex(work, kind, fields, tile=self.rng.integers(4))
        return ipu.Execute(work)

    def leaf(self, i, j):
        cells, t, calls = self.cells, self.tensor, []

        def update():
            calls.append(1)
            cells[i] = (3 * cells[i] + cells[j] + len(calls)) % 5 - 2

        def feed():
            cells[i], self.fed = int(FEED[self.fed % len(FEED)]), self.fed + 1

        match self.rng.integers(7):
            case 0:
                return ipu.Copy(t[j], t[i]), lambda: cells.__setitem__(i, cells[j])
            case 1:
                return ipu.Copy(ipu.roll(t, 1), t), lambda: cells.insert(0, cells.pop())
            case 2:
                return ipu.PrintTensor("cells", t), lambda: self.printed.append(list(cells))
            case 3:
                return ipu.Copy(self.feed, t[i]), feed
            case 4:
                return ipu.Copy(t, self.drain), lambda: self.sent.append(list(cells))
            case 5 if self.with_random_numbers:
                return self.execute(Roll, {"a": t[i]}), None
        return self.execute(Update, {"a": t[i], "b": t[j]}), update

    def nested(self, depth, i):
        cells, count = self.cells, int(self.rng.integers(4))
        (a, first), (b, second) = self.sequence(depth), self.sequence(depth)
        match self.rng.integers(7):
            case 0:
                return ipu.Repeat(count, a), lambda: [first() for _ in range(count)]
            case 1:
                return ipu.Block("block", a), first
            case 2:
                return ipu.If(self.tensor[i], a, b), lambda: first() if cells[i] else second()
            case 3:
                return ipu.If(self.tensor[i], a), lambda: cells[i] and first()
            case 4:
                twins = {-1: first, 2: second}
                return ipu.Switch(self.tensor[i], {-1: a, 2: b}), lambda: twins.get(
                    cells[i], list
                )()
            case 5:
                return ipu.Switch(
                    self.tensor[i], {0: a}, b
                ), lambda: second() if cells[i] else first()
        while_true = bool(self.rng.integers(2))
        start, left = (self.graph.add_array(count, tiles=tile) for tile in (0, 1))
        flag = self.graph.add_variable(ipu.BOOL, (), tile=2)
        test = self.execute(CountDown, {"left": left, "flag": flag, "while_true": while_true})
        loop = (ipu.RepeatWhileTrue if while_true else ipu.RepeatWhileFalse)(
            ipu.Sequence(a, test), flag, b
        )
        return ipu.Sequence(ipu.Copy(start, left), loop), lambda: (
            first(),
            [(second(), first()) for _ in range(count)],
        )
