"""A progress bar that appears only when something has taken two seconds."""

from __future__ import annotations

import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

DELAY_SECONDS = 2.0


class Progress:
    """Plain text, so that it shows in any front end and leaves nothing in a saved notebook."""

    def __init__(self, title: str, unit: str, total: Callable[[], int | None]) -> None:
        self._title, self._unit, self._total = title, unit, total
        self._start = time.monotonic()
        self._bar: Any = None

    def show(self, done: int) -> None:
        if self._bar is None:
            if time.monotonic() - self._start < DELAY_SECONDS:
                return
            from tqdm import tqdm

            total = self._total()
            count = "{percentage:3.0f}%|{bar}| {n:,}/{total:,} " if total else "{n:,} "
            layout = f"{self._title}: {count}{self._unit}" + (
                " [{remaining} left]" if total else ""
            )
            self._bar = tqdm(total=total, initial=done, leave=False, miniters=0, bar_format=layout)
        self._bar.update(done - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()

    @contextlib.contextmanager
    def following(self, done: Callable[[], int]) -> Iterator[None]:
        """Keep the bar going from another thread, while this one is busy."""
        finished = threading.Event()

        def follow() -> None:
            wait = DELAY_SECONDS
            while not finished.wait(wait):
                self.show(done())
                wait = 0.25

        thread = threading.Thread(target=follow, daemon=True)
        thread.start()
        try:
            yield
        finally:
            finished.set()
            thread.join()
            self.close()
