"""How tensors, graphs and programs appear in a notebook when no view is asked for."""

from __future__ import annotations

import html
import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from ipulab.graph.contents import contents_of
from ipulab.graph.programs import Program, Sequence
from ipulab.graph.runs import Ints, changes, totals
from ipulab.graph.storage import Variable
from ipulab.markup import html_table

if TYPE_CHECKING:
    from ipulab.graph.graph import Graph
    from ipulab.graph.tensor import Tensor

_MOST_LINES = 60


def tile_ranges(tiles: Ints) -> str:
    """Sorted tile numbers in short: "tiles 0-3, 7"."""
    if len(tiles) <= 1:
        return f"tile {tiles[0]}" if len(tiles) else "no tile"
    heads = np.flatnonzero(changes(tiles - np.arange(len(tiles))))
    if len(heads) > 4:
        return f"{len(tiles):,} tiles from {tiles[0]} to {tiles[-1]}"
    groups = np.split(tiles, heads[1:])
    return "tiles " + ", ".join(f"{g[0]}-{g[-1]}" if len(g) > 1 else str(g[0]) for g in groups)


def tensor_html(tensor: Tensor) -> str:
    bounds, tiles = tensor.graph._intervals(tensor)
    counts = totals(tiles + 1, np.diff(bounds), 1)
    used = np.flatnonzero(counts[1:])
    row = [repr(tensor.element_type), str(tensor.shape), f"{tensor.size * tensor._itemsize:,}"]
    row += _placed(used, counts[1:][used], tensor.size)
    source = tensor._source
    whole = isinstance(source, Variable) and (source.shape, source.type) == (
        tensor.shape,
        tensor.element_type,
    )
    header = ["type", "shape", "bytes", "on", "elements per tile"]
    hint = "<small>Its values exist in an engine: <code>engine.read_tensor(tensor)</code>.</small>"
    return html_table(f"{'Tensor' if whole else 'A view of'} {tensor.name}", header, [row]) + hint


def graph_html(graph: Graph) -> str:
    contents = contents_of(graph)
    variables = [
        [v.name, repr(v.type), str(v.shape), *_placed(v.tiles, v.elements, int(np.prod(v.shape)))]
        for v in contents.variables
    ]
    vertices = [
        [v.compute_set, v.vertex_type, f"{v.counts.sum():,}", *_placed(v.tiles, v.counts, 0)]
        for v in contents.vertices
    ]
    title = repr(graph).strip("<>")
    text = html_table(title, ["variable", "type", "shape", "on", "elements per tile"], variables)
    if vertices:
        text += html_table(
            "", ["compute set", "type", "vertices", "on", "vertices per tile"], vertices
        )
    return text


def program_text(program: Program) -> str:
    lines = list(itertools.islice(_lines(program), _MOST_LINES + 1))
    return "\n".join(lines if len(lines) <= _MOST_LINES else [*lines[:-1], "..."])


def program_html(program: Program) -> str:
    return f"<pre>{html.escape(program_text(program))}</pre>"


def _lines(root: Program) -> Iterator[str]:
    stack: list[Iterator[tuple[str, Program]]] = [iter([("", root)])]
    while stack:
        role, program = next(stack[-1], ("", None))
        if program is None:
            stack.pop()
            continue
        yield "  " * (len(stack) - 1) + (f"{role}: " if role else "") + program._label
        branches = program._branches()
        if isinstance(branches, list) and len(branches) == 1:
            role, body = branches[0]
            if not role and isinstance(body, Sequence):
                branches = body._branches()
        stack.append(iter(branches))


def _placed(tiles: Ints, counts: Ints, size: int) -> list[str]:
    where = tile_ranges(tiles)
    if unmapped := max(0, size - int(counts.sum())):
        where += f" ({unmapped:,} unmapped)"
    if len(counts) == 0:
        return [where, ""]
    fewest, most = counts.min(), counts.max()
    return [where, f"{most:,}" if fewest == most else f"{fewest:,} to {most:,}"]
