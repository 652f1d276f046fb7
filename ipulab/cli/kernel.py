"""A Jupyter kernel for code that may fail, hang, fill the memory or kill its own process."""

from __future__ import annotations

import ast
import contextlib
import queue
import subprocess
import time
from pathlib import Path
from typing import Any, NamedTuple

import psutil
from ipykernel.kernelspec import make_ipkernel_cmd
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import KernelManager

from ipulab.errors import IPULabError

_START_SECONDS = 120.0
_ANSWER_SECONDS = 10.0  # for an interrupt to take effect, or an idle kernel to answer
_POLL_SECONDS = 0.1


class Limits(NamedTuple):
    """What one notebook may use."""

    notebook_seconds: float
    cell_seconds: float
    memory_bytes: float


class KernelLostError(IPULabError):
    """The kernel is of no more use. The message says why, as in "ended its kernel"."""


class _ThisPython(KernelManager):
    """Starts the Python that is running, whichever kernels are registered."""

    @property
    def kernel_spec(self) -> KernelSpec:
        return KernelSpec(argv=make_ipkernel_cmd(extra_arguments=["--HistoryManager.enabled=0"]))


class Kernel:
    """A new kernel working in `folder`. Its output is dropped. Call `close` to end it."""

    def __init__(self, folder: Path, memory_bytes: float) -> None:
        self._memory_bytes = memory_bytes
        self._process: psutil.Process | None = None
        self._manager = _ThisPython()
        self._manager.start_kernel(
            cwd=str(folder), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        # With no subscriber to its output, a cell that prints for ever fills no queue here.
        self._client = self._manager.client()
        self._client.start_channels(iopub=False, stdin=False, hb=False, control=False)
        try:
            pid = self.evaluate("__import__('os').getpid()", _START_SECONDS)
            self._process = psutil.Process(pid)
        except KernelLostError as error:
            self.close()
            raise IPULabError("a Jupyter kernel would not start. Run: ipulab doctor") from error
        except KeyboardInterrupt:
            self.close()
            raise

    def run(self, code: str, seconds: float) -> str:
        """Run a cell, interrupting it after `seconds`. Return what went wrong, or ""."""
        request = self._client.execute(code, allow_stdin=False, stop_on_error=False)
        reply = self._reply(request, seconds)
        if reply is None:
            overrun = f"was stopped after {seconds:.3g} s"
            self._manager.interrupt_kernel()
            if self._reply(request, min(seconds, _ANSWER_SECONDS)) is None:
                raise KernelLostError(overrun)
            return overrun
        if any(item.get("source") == "ask_exit" for item in reply.get("payload", [])):
            raise KernelLostError("ended its kernel")
        return "" if reply["status"] == "ok" else f"raised {_describe(reply)}"

    def evaluate(self, expression: str, seconds: float = _ANSWER_SECONDS) -> Any:
        """The value of `expression`, which must be plain data such as a dict of strings."""
        # IPython would shorten a long container, but it shows a string whole.
        text = {"value": f"({expression}).__repr__()"}
        request = self._client.execute("", silent=True, user_expressions=text)
        reply = self._reply(request, seconds)
        if reply is None:
            raise KernelLostError("left its kernel unable to answer")
        try:
            shown = reply["user_expressions"]["value"]["data"]["text/plain"]
            return ast.literal_eval(ast.literal_eval(shown))
        except (KeyError, SyntaxError, ValueError) as error:
            raise KernelLostError("left its kernel unable to answer") from error

    def close(self) -> None:
        self._client.stop_channels()
        self._manager.shutdown_kernel(now=True)

    def _reply(self, request: str, seconds: float) -> dict[str, Any] | None:
        """The answer to `request`, or None if `seconds` pass first."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            with contextlib.suppress(queue.Empty):
                message = self._client.get_shell_msg(timeout=_POLL_SECONDS)
                if message["parent_header"].get("msg_id") == request:
                    return message["content"]
            if not self._manager.is_alive():
                raise KernelLostError("ended its kernel")
            if self._resident_bytes() > self._memory_bytes:
                raise KernelLostError(f"used over {self._memory_bytes / 1e9:g} GB of memory")
        return None

    def _resident_bytes(self) -> int:
        try:
            return self._process.memory_info().rss if self._process else 0
        except psutil.Error:
            return 0


def _describe(reply: dict[str, Any]) -> str:
    """An exception's name and the start of its message."""
    first_line = reply.get("evalue", "").strip().partition("\n")[0][:120]
    return f"{reply.get('ename', 'an error')}: {first_line}".removesuffix(": ")
