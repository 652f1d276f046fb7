"""The published figures, each beside what the simulator gives for the same workload.

A row is "fitted" if a constant of the model was chosen with that figure in view, and otherwise
"predicted". docs/machine-model.md lists the sources.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ipulab import Target
from ipulab.calibration import workloads

FITTED, PREDICTED = "fitted", "predicted"


class Row(NamedTuple):
    """One comparison, in tile cycles."""

    group: str
    source: str
    workload: str
    chip: str
    kind: str
    published: float
    model: float

    @property
    def error(self) -> float:
        return self.model / self.published - 1


@functools.cache
def rows() -> tuple[Row, ...]:
    """Run every workload."""
    return (*_estimates(), *_compute(), *_exchange(), *_lookup(), *_off_chip())


@functools.cache
def _tutorial(*, estimated: bool) -> dict[str, float]:
    """Tutorial 6's cycles on the average tile, at the split that its planner picks."""
    target = Target("ipu2")
    costs = workloads.split_costs(target)
    split = min(costs, key=costs.__getitem__)
    profile = workloads.matrix_times_vector(target, split, estimated=estimated)
    means = {kind: float(profile.tile_cycles(kind).mean()) for kind in ("compute", "host")}
    return means | {"threads": float(profile.thread_cycles.mean()), "total": profile.total_cycles}


def _estimates() -> Iterator[Row]:
    row = functools.partial(Row, "Poplar's own simulator, on a matrix times a vector", "Tutorial 6")
    mk1, mk2 = (workloads.split_costs(Target(system)).values() for system in ("ipu1", "ipu2"))
    run = _tutorial(estimated=True)
    yield row("Planner's best cost", "ipu2", PREDICTED, 3996, min(mk2))
    yield row("Planner's worst cost", "ipu2", PREDICTED, 53_807, max(mk2))
    yield row("Planner's worst cost", "ipu1", PREDICTED, 64_373, max(mk1))
    yield row("Compute, idle workers left out", "ipu2", PREDICTED, 3717.6, run["threads"])
    yield row("Compute, idle workers included", "ipu2", PREDICTED, 3801.8, run["compute"])
    yield row("40 MB from the host", "ipu2", FITTED, 6_663_550.8, run["host"])


def _compute() -> Iterator[Row]:
    row = functools.partial(Row, "Compute on hardware")
    bow, mk2, n = Target("bow"), Target("ipu2"), 2_917_776
    counted = _tutorial(estimated=False)["compute"]
    short, long = workloads.pi_loop(bow, 1000), workloads.pi_loop(bow, n)
    yield row("Tutorial 6", "Matrix times vector, counted", "ipu2", FITTED, 28_300.3, counted)
    yield row("pi_examples", "Pi loop in C++, 1,000 steps", "bow", FITTED, 90_084, short)
    yield row("pi_examples", f"Pi loop in Julia, {n:,} steps", "bow", PREDICTED, 245_093_526, long)
    yield row("pi_examples", "The same, unrolled 12 times", "bow", PREDICTED, 138_594_708, long)

    row = functools.partial(row, "TessellateIPU")
    yield row("Library add, 1,024 floats", "bow", FITTED, 1860, workloads.library_add(bow, 1024))
    yield row("Library add, 10 floats", "bow", FITTED, 330, workloads.library_add(bow, 10))
    rotation, product = workloads.rotation(mk2, 512), workloads.library_matmul(bow, 256)
    yield row("Hand-tuned rotation, 2 x 512 floats", "ipu2", PREDICTED, 1436, rotation)
    yield row("Matrix unit, half 256 x 16 x 16", "bow", FITTED, 1352, product)


def _exchange() -> Iterator[Row]:
    group, mk1, tiles = "Exchange on hardware, sync included", Target("ipu1"), np.arange(1216)
    for workload, kind, published, sources, destinations in [
        ("One word, tile to tile", FITTED, 213, 0, 1),
        ("One word to 16 tiles", FITTED, 150, 0, tiles[1:17]),
        ("One word to 1,216 tiles", FITTED, 310, 0, tiles),
        ("One word from each of 1,216 tiles", FITTED, 1336, tiles, 0 * tiles),
        ("Every tile sends a word", PREDICTED, 264, tiles, np.roll(tiles, 608)),
        ("One word, a tile to itself", FITTED, 19, 0, 0),
    ]:
        cycles = workloads.move_words(mk1, sources, destinations).total_cycles
        yield Row(group, "Jia et al.", workload, "ipu1", kind, published, cycles)

    row = functools.partial(Row, "Exchange and copies on hardware, sync left out")
    alone = int(workloads.move_words(mk1, 0, 1).tile_cycles("exchange").max())
    copy = workloads.move_words(Target("ipu21"), 0, 0).total_cycles
    yield row("Jia et al.", "One word, the slowest pair", "ipu1", PREDICTED, 157, alone)
    yield row("Jia et al.", "One word, the nearest pair", "ipu1", PREDICTED, 59, alone)
    yield row("ipu-stack", "Starting a six-worker copy", "ipu21", PREDICTED, 288, copy)


def _lookup() -> Iterator[Row]:
    row = functools.partial(Row, "Just-in-time dynamic lookup on hardware", "JDL")
    runs = {size: workloads.lookup(Target("ipu2"), size) for size in (3, 1000)}
    yield row("Setup", "ipu2", FITTED, 1500, runs[3][0])
    for size, (_, cycles) in runs.items():
        yield row(f"Lookup of {size:,} words", "ipu2", FITTED, 300 + size, cycles)


def _off_chip() -> Iterator[Row]:
    row = functools.partial(Row, "Between IPUs, and to the host, on hardware")
    server = Target("ipu1", num_ipus=16)
    tiles, per_ipu = np.arange(server.num_tiles), server.tiles_per_ipu
    partners = tiles.reshape(8, 2, per_ipu)[:, ::-1].ravel()

    def cycles(microseconds: float) -> int:
        return round(microseconds * 1e-6 * server.tile_clock_frequency)

    for workload, microseconds, sources, destinations in [
        ("One word over one link", 0.524, 0, 2 * per_ipu),
        ("One word to the same board's other IPU", 0.633, 0, per_ipu),
        ("One word over two links", 0.779, 0, 3 * per_ipu),
        ("One word, the slowest pair of 16 IPUs", 1.76, 0, 15 * per_ipu),
        ("One word to every tile of 16 IPUs", 1.92, 0, tiles),
        ("Every tile sends a word over one link", 2.52, tiles, partners),
    ]:
        model = workloads.move_words(server, sources, destinations).total_cycles
        # The model's cost of a hop is the slope through the single-word figures.
        kind = FITTED if isinstance(destinations, int) else PREDICTED
        yield row("Jia et al.", workload, "ipu1", kind, cycles(microseconds), model)
    word, total = workloads.word_from_host(Target("ipu1")), _tutorial(estimated=False)["total"]
    yield row("Jia et al.", "One word from the host", "ipu1", FITTED, cycles(8.81), word)
    yield row(
        "Tutorial 6", "The whole run, host's waits included", "ipu2", PREDICTED, 25_444_984, total
    )
