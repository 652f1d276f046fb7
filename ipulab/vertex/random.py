"""The IPU's random number generator, xoroshiro128aox, and the seeding of its streams.

Each worker of each tile has a stream, whose state is two 64-bit words.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

_MASK = 2**64 - 1
_WARM_UP = 15  # outputs that PopLibs discards, so that neighbouring streams differ at once


def _rotate(word: Any, bits: int) -> Any:
    return (word << bits) & _MASK | word >> (64 - bits)


def advance(a: Any, b: Any) -> tuple[Any, Any, Any]:
    """One step, on Python integers or uint64 arrays: the output and the two new words."""
    either, both = a ^ b, a & b
    output = either ^ (_rotate(both, 1) | _rotate(both, 2))
    return output, _rotate(a, 55) ^ either ^ (either << 14) & _MASK, _rotate(either, 36)


def seed_streams(seed: int, num_tiles: int, num_workers: int) -> NDArray[np.uint64]:
    """The states, shaped (num_tiles, num_workers, 2), that PopLibs' `setSeed` leaves."""
    tiles = np.arange(num_tiles, dtype=np.uint64)[:, None]
    workers = np.arange(num_workers, dtype=np.uint64)
    b = ((tiles << np.uint64(4)) ^ np.uint64(0x55555555_AAAAAAA0)) | workers
    a = np.full_like(b, int(seed) & _MASK)
    for _ in range(_WARM_UP):
        _, a, b = advance(a, b)
    return np.stack([a, b], axis=-1)
