"""The template parameters of the library's vertices.

They are ordinary `TypeVar`s. But a template also takes numbers and strings, and uses them as
values, which no type checker can follow, so a checker is told nothing about them.
"""

import typing
from typing import Any

Generic: Any = typing.Generic


def _parameters(*names: str) -> list[Any]:
    declare: Any = typing.TypeVar
    return [declare(name) for name in names]


# Element types: of the operands, of the result, and of a condition.
T, R, P = _parameters("T", "R", "P")

# Constants, which each vertex explains.
OP, A, B, C, WIDTH, GRAIN, ALIGNED = _parameters("OP", "A", "B", "C", "WIDTH", "GRAIN", "ALIGNED")
