"""Shows ipulab's errors with the user's frames only. `%xmode verbose` brings the rest back."""

from __future__ import annotations

import os
import types
from typing import Any

import ipulab

_PACKAGE = os.path.dirname(ipulab.__file__) + os.sep


def hide_library_frames(shell: Any) -> None:
    """A shell has room for one such handler, so one that is there already is left alone."""
    if not shell.custom_exceptions:
        shell.set_custom_exc((ipulab.IPULabError,), _show)


def _show(shell: Any, kind: type, error: BaseException, tb: Any, tb_offset: Any = None) -> None:
    if shell.InteractiveTB.mode != "Verbose":
        kept = []
        while tb is not None:
            if not tb.tb_frame.f_code.co_filename.startswith(_PACKAGE):
                kept.append(tb)
            tb = tb.tb_next
        for each in reversed(kept):
            tb = types.TracebackType(tb, each.tb_frame, each.tb_lasti, each.tb_lineno)
    shell.showtraceback((kind, error, tb), tb_offset=tb_offset)
