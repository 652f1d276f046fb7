"""The card that `%%vertex` shows for a class: its fields, their layouts and its state bytes."""

from __future__ import annotations

import dataclasses
import html

from ipulab.machine import layouts
from ipulab.vertex.abi import Field, VertexType

_HEADINGS = ("field", "kind", "type", "layout", "state bytes")
_KINDS = {"input": "Input", "output": "Output", "inout": "InOut", "state": "state"}
_CELL = "padding:2px 14px 2px 0;text-align:left;background:none;border:none"


@dataclasses.dataclass(frozen=True, repr=False)
class Card:
    """A title, a sentence and a table, shown as HTML or as text."""

    title: str
    note: str
    rows: tuple[tuple[str, ...], ...] = ()

    def __repr__(self) -> str:
        table = [_HEADINGS, *self.rows] if self.rows else []
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines = ("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in table)
        return "\n".join([f"{self.title}: {self.note}", *lines])

    def _repr_html_(self) -> str:
        def row(cells: tuple[str, ...], tag: str) -> str:
            first, *others = map(html.escape, cells)
            shown = [f"<code>{first}</code>" if tag == "td" else first, *others]
            inside = "".join(f'<{tag} style="{_CELL}">{each}</{tag}>' for each in shown)
            return f'<tr style="background:none">{inside}</tr>'

        rows = row(_HEADINGS, "th") + "".join(row(each, "td") for each in self.rows)
        table = f'<table style="margin:6px 0 0;table-layout:auto">{rows}</table>' * bool(self.rows)
        return (
            '<div class="ipulab-vertex-card tex2jax_ignore mathjax_ignore" '
            'style="display:inline-block;padding:8px 12px;'
            'border:1px solid var(--jp-border-color2,#ccc);border-radius:6px">'
            f"<b>{html.escape(self.title)}</b>: {html.escape(self.note)}{table}</div>"
        )


def _state_bytes(field: Field) -> int:
    is_value = field.direction == "state" and field.rank == 0
    return field.type.size if is_value else layouts.descriptor_bytes(field.layout)


def _row(field: Field) -> tuple[str, ...]:
    type = ("{}", "Vector[{}]", "VectorList[{}]")[field.rank].format(field.type)
    layout = (
        field.layout.name if field.rank else "value" if field.direction == "state" else "pointer"
    )
    size = str(_state_bytes(field))
    if field.rank == 2:
        size += f" + {layouts.row_bytes(field.layout)} a row"
    return field.name, _KINDS[field.direction], type, layout, size


def card_of(vertex: VertexType) -> Card:
    kind = "MultiVertex" if vertex.multi else "Vertex"
    size = -(-sum(map(_state_bytes, vertex.fields)) // 4) * 4  # state is aligned to 4 bytes
    note = f"{kind}, {size} bytes of state on its tile"
    return Card(vertex.name, note, tuple(map(_row, vertex.fields)))


def template_card(name: str, parameters: list[str]) -> Card:
    example = ", ".join("..." for _ in parameters)
    return Card(
        f"{name}[{', '.join(parameters)}]", f"a template, compiled when {name}[{example}] is used"
    )
