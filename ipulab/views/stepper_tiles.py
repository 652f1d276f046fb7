"""The tiles during one phase: which of them take part, and what passes between them."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ipulab.machine.target import Target
from ipulab.plan.steps import HOST
from ipulab.profile.phase import Phase
from ipulab.views.grids import compact, quantity, tile_layout
from ipulab.views.scene import Point, Scene

WIDTH = 560
_MOST_CARDS = 16
_MOST_ARROWS = 40
_CARD_WIDTH, _CARD_HEIGHT = 62, 52
_IDLE = ("empty", "takes no part")

Roles = tuple[np.ndarray, list[tuple[str, str]], dict[str, np.ndarray]]


def tile_scene(target: Target, used: np.ndarray, phase: Phase | None) -> dict[str, Any]:
    """If the program has `used` only a few tiles they are cards. Otherwise all tiles are drawn."""
    codes, key, amounts = _roles(target.num_tiles, used, phase)
    routes = _routes(phase)
    scene = Scene(WIDTH)
    if 0 < len(used) <= _MOST_CARDS:
        bottom = _cards(scene, used, (codes, key, amounts), routes)
        others, present = target.num_tiles - len(used), set(codes[used].tolist())
        note = f"The program never uses the other {quantity(others, 'tiles')}." * (others > 0)
    else:
        square, bottom = scene.tiles((0, 4, WIDTH, 200), tile_layout(target), codes, key, amounts)
        _mark_grid(scene, square, codes, routes)
        present = set(np.unique(codes).tolist())
        note = f"{len(routes):,} routes: too many for arrows." * (len(routes) > _MOST_ARROWS)
    counts = np.bincount(codes, minlength=len(key))
    shown = [key[code] for code in sorted(present, key=lambda code: code or len(key))]
    bottom = scene.legend(0, bottom + 6, shown, WIDTH)
    scene.text(0, bottom + 9, note, "muted")
    scene.height = bottom + 20
    label = "; ".join(
        f"{what}: {quantity(count, 'tiles')}" for (_, what), count in zip(key, counts, strict=True)
    )
    return scene.finish(f"Tiles. {label}.")


def _roles(num_tiles: int, used: np.ndarray, phase: Phase | None) -> Roles:
    """For each tile an index into a key of colours, and its amounts by unit."""
    codes = np.zeros(num_tiles, np.uint8)
    if phase is None:
        codes[used] = 1
        return codes, [("empty", "never used"), ("accent 0.35", "used by the program")], {}
    if phase.kind == "sync":
        return codes + 1, [_IDLE, ("sync", "waits for the others")], {}
    if phase.role == "vertices":
        busy = phase.tile_cycles
        busy = np.zeros(num_tiles, np.int64) if busy is None else busy
        top = int(busy.max())
        codes += np.sum([busy > 0, 2 * busy > top, busy >= max(top, 1)], axis=0, dtype=np.uint8)
        shades = ("compute 0.3", "up to half of that"), ("compute 0.6", "over half of that")
        key = [_IDLE, ("compute", f"computes for {quantity(top, 'cycles')}"), *shades[::-1]]
        return np.where(codes, 4 - codes, 0), key, {"cycles": busy}
    if phase.role == "on-tile copy":
        copied = phase.bytes_copied
        return codes + (copied > 0), [_IDLE, ("copy", "copies on the tile")], {"B copied": copied}
    sent, received = phase.bytes_sent, phase.bytes_received
    if phase.kind == "host":
        transfers = phase.transfers
        sent, received = (
            np.bincount(tiles + 1, transfers.bytes, num_tiles + 1)[1:].astype(np.int64)
            for tiles in (transfers.source, transfers.destination)
        )
        key = [_IDLE, ("host", "sends to the host"), ("host", "receives from the host")]
    else:
        key = [_IDLE, ("exchange 0.3", "sends"), ("exchange 0.62", "receives")]
    key.append((phase.kind, "sends and receives"))
    return codes + (sent > 0) + 2 * (received > 0), key, {"B out": sent, "B in": received}


def _routes(phase: Phase | None) -> np.ndarray:
    """The distinct (source, destination) pairs of different tiles."""
    if phase is None or phase.kind != "exchange":
        return np.zeros((0, 2), np.int64)
    source, destination = phase.transfers.source, phase.transfers.destination
    new = np.append(True, (source[1:] != source[:-1]) | (destination[1:] != destination[:-1]))
    wanted = new[: len(source)] & (source != destination) & (source != HOST)
    return np.column_stack([source[wanted], destination[wanted]])


def _cards(scene: Scene, used: np.ndarray, roles: Roles, routes: np.ndarray) -> float:
    """Up to eight tiles stand in a row, and more in two. No arrow then crosses a card."""
    codes, key, amounts = roles
    count, in_row = len(used), len(used) <= 8
    if in_row:
        pitch = min(110, WIDTH / count)
        centres = [(pitch * (k + 0.5), 78.0) for k in range(count)]
    else:
        half = -(-count // 2)
        centres = [
            (WIDTH / half * (k % half + 0.5), 56.0 + 124 * (k // half)) for k in range(count)
        ]
    place = dict(zip(used.tolist(), centres, strict=True))
    for tile, (x, y) in place.items():
        colour, what = key[codes[tile]]
        facts = [(unit, int(values[tile])) for unit, values in amounts.items() if values[tile]]
        tip = [f"tile {tile}", what, *(f"{value:,} {unit}" for unit, value in facts)]
        left, top = x - _CARD_WIDTH / 2, y - _CARD_HEIGHT / 2
        scene.box(left - 2, top, _CARD_WIDTH + 4, _CARD_HEIGHT, colour, radius=5, tip=tip)
        lines = [f"{compact(value)} {unit}" for unit, value in facts]
        if facts and facts[0][0] in ("cycles", "B copied"):
            lines = [compact(facts[0][1]), facts[0][0]]
        style: dict[str, Any] = {"align": "center", "width": _CARD_WIDTH + 4}
        name = f"tile {tile}" if tile < 10_000 else str(tile)
        scene.text(x, y - 7.5 * len(lines), name, f"on {colour}", size=11, bold=True, **style)
        for row, line in enumerate(lines):
            scene.text(
                x, y - 7 * len(lines) + 15 + 13 * row, line, f"on {colour}", size=10, **style
            )
    for source, destination in routes.tolist():
        _join_cards(scene, place[source], place[destination], 1.5 if len(routes) < 24 else 0.8)
    return 150 if in_row else 232


def _join_cards(scene: Scene, start: Point, end: Point, line: float) -> None:
    """Within a row, arrows to the right pass above it and those to the left below."""
    (x0, y0), (x1, y1), reach = start, end, _CARD_HEIGHT / 2 + 2
    if y0 != y1:
        way = math.copysign(1, y1 - y0)
        ends = (x0 + 6 * way, y0 + way * reach), (x1 + 6 * way, y1 - way * reach)
        scene.arc(*ends, "exchange", 0, line)
        return
    way, length = math.copysign(1, x1 - x0), abs(x1 - x0) - 20
    rise = min(12 + length / 10, y0 - reach - 2, 44 if y0 < 100 else 26)
    ends = (x0 + 10 * way, y0 - way * reach), (x1 - 10 * way, y1 - way * reach)
    scene.arc(*ends, "exchange", -2 * rise / length, line)


def _mark_grid(
    scene: Scene,
    square: Callable[[int], tuple[float, float, float]],
    codes: np.ndarray,
    routes: np.ndarray,
) -> None:
    """A few small tiles are easily missed, so they get rings."""
    active = np.flatnonzero(codes)
    for tile in active.tolist() if len(active) <= 4 else ():
        x, y, side = square(tile)
        scene.box(x - side / 2 - 2, y - side / 2 - 2, side + 4, side + 4, None, "ink")
    for source, destination in routes.tolist() if len(routes) <= _MOST_ARROWS else ():
        scene.arc(square(source)[:2], square(destination)[:2], "ink", -0.15, 1)
