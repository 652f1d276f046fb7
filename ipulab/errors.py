"""The exceptions, and the means to name the user's line in them."""

from __future__ import annotations

import difflib
import os
import sys
from collections.abc import Iterable
from typing import NamedTuple

_PACKAGE = os.path.dirname(__file__) + os.sep


class IPULabError(Exception):
    """The base of every error that ipulab raises."""


class GraphError(IPULabError):
    """A graph or a program breaks a rule. Nothing has run."""


class DataRaceError(GraphError):
    """One field of a compute set writes an element that another field uses."""


class OutOfMemoryError(GraphError):
    """A tile needs more memory than it has."""


class TensorIndexError(GraphError, IndexError):
    """An index does not fit a tensor."""


class VertexCompileError(IPULabError):
    """A vertex type cannot be compiled."""


class VertexRuntimeError(IPULabError):
    """A vertex failed while it ran."""


class LookupRangeError(IPULabError):
    """A JDL selector or a dynamic offset is out of range."""


class IPULabWarning(UserWarning):
    """Something legal that is probably a mistake."""


class Site(NamedTuple):
    """A line of the user's code. `str` gives "Cell In[5], line 9" or "model.py, line 9"."""

    filename: str
    line: int

    @property
    def file(self) -> str:
        ipython = sys.modules.get("IPython")
        shell = ipython.get_ipython() if ipython else None
        label = shell.compile.format_code_name(self.filename) if shell else None
        return " ".join(label) if label else os.path.basename(self.filename)

    def __str__(self) -> str:
        return f"{self.file}, line {self.line}"


def user_site(skip: int = 1) -> Site:
    """The innermost line on the call stack that is not ipulab's own, `skip` or more calls up."""
    frame = sys._getframe(skip)
    while frame.f_code.co_filename.startswith(_PACKAGE) and frame.f_back is not None:
        frame = frame.f_back
    return tuple.__new__(Site, (frame.f_code.co_filename, frame.f_lineno))


def located(problem: str, remedy: str = "", site: Site | None = None) -> str:
    """An error's text: the problem, the user's line (by default the current one), the remedy."""
    return f"{problem}\n  at {site or user_site()}\n{remedy}".rstrip()


def suggestion(name: object, known: Iterable[str]) -> str:
    """A sentence that offers the closest known name, or else lists them."""
    names = list(known)
    close = difflib.get_close_matches(str(name), names, n=1)
    if close:
        return f"Did you mean {close[0]!r}?"
    listed = ", ".join(map(repr, names[:12])) + (", ..." if len(names) > 12 else "")
    return f"The choices are {listed}." if names else "There are none to choose from."
