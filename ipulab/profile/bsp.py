"""A run in the terms of the bulk synchronous parallel model: a superstep costs w + g h + l."""

from __future__ import annotations

import functools
import warnings
from typing import TYPE_CHECKING, Any

from ipulab.errors import IPULabWarning
from ipulab.machine import timing
from ipulab.machine.target import Target
from ipulab.plan.exchange import traffic_of
from ipulab.plan.steps import Step

if TYPE_CHECKING:
    from ipulab.profile.profile import Profile

_WORD_BYTES = 4


def bsp_cost(profile: Profile) -> list[dict[str, Any]]:
    """A record for each superstep, in which `cycles == w + g * h + l + host`.

    A superstep is any compute, and then the barrier and the exchange or host transfer that end it.

    w     tile cycles of compute on the slowest tile, on-tile copies included
    h     the most 32-bit words that one tile sends or receives
    g     the cycles that each of those cost: more than the machine's best if the messages are
          short or cross a link
    l     cycles of sync and of the exchange's latency
    host  cycles of a stream or a print
    """
    record, target = profile._record, profile.target
    if profile.truncated:
        kept = f"the first {len(record.log):,} of the run's {profile.num_phases:,} phases"
        warnings.warn(f"bsp_cost covers only {kept}.", IPULabWarning, stacklevel=3)
    exchange_terms = functools.cache(functools.partial(_exchange_terms, target))
    best_g = _WORD_BYTES / target.exchange_bytes_per_cycle

    supersteps: list[dict[str, Any]] = []
    previous = "host"
    for number, start, cycles in record.log[["step", "start", "cycles"]].tolist():
        step = record.steps[number]
        if previous in ("exchange", "host") or (previous == "sync" and step.kind != "exchange"):
            terms = {"w": 0, "h": 0, "g": best_g, "l": 0, "host": 0}
            supersteps.append({"name": step.name, "start": start, "cycles": 0, **terms})
            named = False
        superstep, previous = supersteps[-1], step.kind
        superstep["cycles"] += cycles
        if step.role == "vertices" and not named:
            superstep["name"], named = step.name, True
        if step.kind == "exchange":
            superstep["h"], superstep["g"], latency = exchange_terms(step)
            superstep["l"] += latency
        else:
            superstep[{"compute": "w", "sync": "l", "host": "host"}[step.kind]] += cycles
    return supersteps


def _exchange_terms(target: Target, step: Step) -> tuple[float, float, int]:
    """h, g, and the latency of the tile that finishes last."""
    slowest = step.tiles[step.busy.argmax()]
    latency = int(timing.exchange_latency(target, traffic_of(step.moves)())[slowest])
    most = int(max(step.sent.max(), step.received.max()))
    words = most / _WORD_BYTES if most % _WORD_BYTES else most // _WORD_BYTES
    return words, (step.cycles - latency) / words, latency
