"""Checks on what users give to a view."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from typing import Any

from ipulab.errors import IPULabError, located, suggestion


def choice(what: str, value: Any, choices: Iterable[str]) -> str:
    """`value`, if it is one of `choices`. Otherwise an error that names `what` and offers them."""
    choices = list(choices)
    if not isinstance(value, str) or value not in choices:
        raise IPULabError(located(f"{what} cannot be {value!r}.", suggestion(value, choices)))
    return value


def index(what: str, value: Any, count: int, *, from_end: bool = False) -> int | None:
    """`value` as an int below `count`, or None. With `from_end`, -1 is the last."""
    if value is None:
        return None
    whole = (
        hasattr(value, "__index__")
        and not isinstance(value, bool)
        and not getattr(value, "shape", ())
    )
    if whole and (-count if from_end else 0) <= operator.index(value) < count:
        return operator.index(value) % count
    remedy = f"Give an integer from 0 to {count - 1:,}." if count else "There are none."
    raise IPULabError(located(f"{what} cannot be {value!r}.", remedy))


def wrong_source(view: str, source: Any, wanted: str) -> IPULabError:
    remedy = f"Give it {wanted}."
    if wanted.startswith("a profile"):
        remedy += " engine.run() returns one."
    name = type(source).__name__
    return IPULabError(located(f"{view} cannot show an object of type {name}.", remedy))
