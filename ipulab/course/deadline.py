"""Stops a solution that does not end, in the way that the user's own interrupt would."""

from __future__ import annotations

import ctypes
import threading
import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

_POLL_SECONDS = 0.25


class TooLong(Exception):
    """Its `__cause__` is the interrupt, which says where the code was."""


def within(seconds: float, work: Callable[[], T]) -> T:
    """`work()`, unless it takes more processor time than `seconds`.

    Processor time, so that a busy computer does not change a mark.
    """
    thread, end = ctypes.c_ulong(threading.get_ident()), time.process_time() + seconds
    finished, late = threading.Event(), threading.Event()

    def watch() -> None:
        while not finished.wait(_POLL_SECONDS):
            if time.process_time() > end:
                late.set()
                interrupt = ctypes.py_object(KeyboardInterrupt)
                ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, interrupt)
                finished.wait(4 * _POLL_SECONDS)  # time to unwind, before it is interrupted again

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        try:
            return work()
        finally:
            finished.set()
            watcher.join()
    except KeyboardInterrupt as interrupt:
        finished.set()
        if late.is_set():
            raise TooLong(f"It was stopped after {seconds:g} s.") from interrupt
        raise
