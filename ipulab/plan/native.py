"""Compiling the simulator's own inner loops with numba, once, to a cache on disk."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable
from typing import Any

import numba

# These loops allocate nothing, so they can do without numba's reference counting.
_OPTIONS = {"nogil": True, "_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def inner(function: Callable[..., Any]) -> Any:
    """A function that only compiled code calls."""
    return numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function)


class Entry:
    """A function that Python calls, always with the same types of arguments.

    A cache that is read-only or damaged costs a compilation and nothing else.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._compiled: Any = None
        self._lock = threading.Lock()

    def __call__(self, *arguments: Any) -> Any:
        return (self._compiled or self.prepare(*arguments))(*arguments)

    def prepare(self, *arguments: Any) -> Any:
        """Compile for arguments like these, or load the result of doing so."""
        with self._lock:
            if self._compiled is None:
                self._compiled = self._load(tuple(map(numba.typeof, arguments)))
        return self._compiled

    def _load(self, signature: tuple[Any, ...]) -> Any:
        cached = None
        try:
            cached = numba.njit(cache=True, **_OPTIONS)(self._function)
            return cached.compile(signature)
        except Exception:  # Unpickling a damaged file can raise anything.
            if cached is not None:
                with contextlib.suppress(Exception):
                    cached.recompile()  # This empties the cache, so that the next process heals it.
            return numba.njit(**_OPTIONS)(self._function).compile(signature)
