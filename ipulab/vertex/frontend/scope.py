"""What the front end knows while it reads one function: its variables, and where it is."""

from __future__ import annotations

import ast
import dataclasses
from collections.abc import Hashable, Mapping
from typing import Any

from ipulab.errors import Site, VertexCompileError
from ipulab.machine.types import Type
from ipulab.vertex import tree
from ipulab.vertex.abi import Field
from ipulab.vertex.capture import Routine


@dataclasses.dataclass(frozen=True)
class Static:
    """Something known when compiling that is no value on a tile: a function, a type, a string."""

    value: Any


THE_VERTEX = Static(object())  # `self`


class NotYetTyped(Exception):
    """A variable was read before any assignment to it was seen. A later pass may do better."""

    def __init__(self, error: VertexCompileError) -> None:
        self.error = error


def compile_error(
    name: str, problem: str, remedy: str, site: Site, quoted: str = ""
) -> VertexCompileError:
    """The error for a vertex type. It stays short, whatever the user wrote."""
    shown = f"\n{quoted}" if quoted else ""
    text = f"{name:.80}: {problem:.260}\n  at {site}{shown}\n{remedy:.280}"
    return VertexCompileError(text.rstrip())


class Unit:
    """What all the functions of one vertex type share."""

    def __init__(
        self,
        name: str,
        fields: tuple[Field, ...],
        members: Mapping[str, Any],
        bindings: Mapping[str, Any],
    ) -> None:
        self.name, self.members, self.bindings = name, members, bindings
        self.origins: dict[Hashable, tree.Origin] = {}
        self.fields = {
            each.name: self.origin(
                each.name, "field", f"field {each.name!r}", each.type, field=each
            )
            for each in fields
        }
        self.listing: dict[Site, str] = {}
        self.known_types: dict[Hashable, dict[str, tree.ValueType]] = {}
        self.warned: set[tuple[str, Site]] = set()
        self.num_temporaries = 0
        self.num_calls = 0

    def origin(
        self, key: Hashable, kind: Any, label: str, element: Type, **more: Any
    ) -> tree.Origin:
        """The origin with this key, which is the same object in every pass."""
        if key not in self.origins:
            self.origins[key] = tree.Origin(len(self.origins), kind, label, element, **more)
        return self.origins[key]


class Scope:
    """One pass over one call of a function.

    `types` lasts from pass to pass. Passes repeat until no variable's type has `changed`.
    """

    def __init__(
        self, unit: Unit, routine: Routine, caller: Scope | None, types: dict[str, tree.ValueType]
    ) -> None:
        assert routine.node is not None
        self.unit, self.routine, self.caller, self.types = unit, routine, caller, types
        self.node: Any = routine.node  # the syntax being read
        self.path: tuple[Any, ...] = (*caller.path, caller.node) if caller else ()
        self.is_library = routine.name.startswith("_library")
        self.assignments = routine.assignments
        self.variables: dict[str, tree.Variable] = {}
        self.known: dict[str, Any] = {}  # names that stand for a constant or a `Static`
        self.assigned: set[str] = set()  # on every path to here
        self.overwritten: set[str] = set()  # hold a local array that has since been made anew
        self.reachable = True
        self.loops: list[Any] = []
        self.changed = False
        self.pending: VertexCompileError | None = None

    @property
    def in_loop(self) -> bool:
        return bool(self.loops) or (self.caller is not None and self.caller.in_loop)

    @property
    def place(self) -> tree.Place:
        """Where we are. The library's own helpers, such as the sort, count as the user's line."""
        if self.caller is not None and self.is_library:
            return self.caller.place
        text = self.routine.lines[self.node.lineno - 1].strip()
        outer = self.caller.place if self.caller else None
        callers = (outer.site, *outer.callers) if outer else ()
        return tree.Place(Site(self.routine.filename, self.node.lineno), f"{text:.160}", callers)

    def text(self, node: ast.AST | None = None) -> str:
        """The source of a node, short enough for a message."""
        text = ast.unparse(node or self.node).partition("\n")[0]
        return text if len(text) <= 50 else f"{text[:47]}..."

    def error(self, problem: str, remedy: str = "", node: Any = None) -> VertexCompileError:
        """An error that underlines a node, by default the current one."""
        if self.caller is not None and self.is_library:
            return self.caller.error(problem, remedy)
        node = node or self.node
        line = self.routine.lines[node.lineno - 1].rstrip().encode()
        end = node.end_col_offset if node.end_lineno == node.lineno else len(line)
        before = line[: node.col_offset].decode().lstrip()[-60:]
        marked = line[node.col_offset : end].decode()[:70]
        quoted = f"    {before}{line[node.col_offset :].decode():.70}\n"
        quoted += f"    {' ' * len(before)}{'^' * len(marked)}"
        quoted += "".join(f"\n  called from {site}" for site in self.place.callers[:2])
        site = Site(self.routine.filename, node.lineno)
        return compile_error(self.unit.name, problem, remedy, site, quoted)

    def is_global(self, path: str | None) -> bool:
        """Whether a dotted name was captured, and is not hidden by a generator's variable."""
        return path in self.routine.values and str(path).split(".")[0] not in self.known

    def temporary(self, type: tree.ValueType) -> tree.Variable:
        self.unit.num_temporaries += 1
        return tree.Variable(f"_ipu_{self.unit.num_temporaries}", type)

    def hold(self, value: tree.Expr, body: list[tree.Statement]) -> tree.Expr:
        """Evaluate a value once, at the end of `body`, so that it can be used many times."""
        if isinstance(value, tree.Const | tree.Whole):
            return value
        variable = self.temporary(value.type)
        body.append(tree.Assign(self.place, variable, value))
        return tree.Local(value.type, variable)

    def share(self, value: tree.Expr) -> tuple[tree.Expr, tree.Expr]:
        """Two expressions for one value: the first evaluates it, and the second repeats it."""
        if isinstance(value, tree.Const | tree.Whole):
            return value, value
        variable = self.temporary(value.type)
        return tree.Bind(value.type, variable, value), tree.Local(value.type, variable)

    def variable(self, name: str) -> tree.Variable:
        if name not in self.variables:
            self.variables[name] = tree.Variable(name, self.types[name])
        return self.variables[name]

    def read(self, name: str) -> Any:
        """The value of one of the function's own names."""
        if name in self.known and (name in self.assigned or name not in self.types):
            return self.known[name]
        if name not in self.types or not (name in self.variables or self.loops):
            remedy = f"Assign it first, as in `{name} = 0`."
            if name in self.unit.fields:
                remedy = f"Write self.{name} for the field."
            raise NotYetTyped(self.error(f"{name!r} is read before it is given a value.", remedy))
        if name in self.overwritten:
            raise self.error(
                f"{name!r} may hold a local array from an earlier pass, whose memory is reused.",
                "Make both arrays before the loop, and swap or copy them inside it.",
            )
        unsure = None if name in self.assigned else self.place
        return tree.Local(self.types[name], self.variable(name), unsure)

    def allocated(self, origin: tree.Origin) -> None:
        """Note that a local array is made here. Each pass of a loop makes it in the same memory."""
        if self.in_loop:
            self.overwritten |= {n for n, type in self.types.items() if _reaches(type, origin)}
        if self.caller is not None:
            self.caller.allocated(origin)


def _reaches(type: tree.ValueType, origin: tree.Origin) -> bool:
    if isinstance(type, tuple):
        return any(_reaches(each, origin) for each in type)
    return isinstance(type, tree.ViewType) and origin in type.origins
