"""An engine that counts each worker's flops. A profile has them only by tile."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ipulab.runtime.engine import Engine
from ipulab.vertex.abi import Context
from ipulab.vertex.debug import Debugger


class _CountingDebugger(Debugger):
    most_flops = 0

    def run(self, codelet: Any, record_address: int, context: NDArray[np.int64], who: str) -> None:
        super().run(codelet, record_address, context, who)
        self.most_flops = max(self.most_flops, int(context[Context.FLOPS]))


class CountingEngine(Engine):
    """Needs `debug=True`. `worker_flops` is the most in one call of `compute`, in the last run."""

    @property
    def worker_flops(self) -> int:
        return self._counter.most_flops

    def _start(self, *arguments: Any) -> Any:
        run = super()._start(*arguments)
        assert self._device.written is not None
        self._counter = _CountingDebugger(self._device.memory, self._device.written)
        run.crew.debugger = self._counter
        return run
