"""How a profile shows in a notebook: plain HTML, which takes its text colour from the page."""

from __future__ import annotations

from html import escape
from typing import TYPE_CHECKING

import numpy as np

from ipulab.graph.runs import Ints

if TYPE_CHECKING:
    from ipulab.profile.profile import Profile

# The views' colours, which are chosen to read on a light page and on a dark one.
COLOURS = {
    "compute": "#d55e00",
    "on-tile copy": "#cc79a7",
    "exchange": "#0072b2",
    "sync": "#e6c229",
    "host": "#009e73",
}
_MOST_NAMES = 5
_LONGEST_NAME = 40


def html(profile: Profile) -> str:
    counts = f"{_plural(profile.num_phases, 'phase')}, {_plural(profile.num_exchanges, 'exchange')}"
    if profile.truncated:
        counts += f" (the first {len(profile.phases):,} phases are kept)"
    return (
        '<div style="max-width:56em;line-height:1.5">'
        f"<div><b>{profile.total_cycles:,} cycles</b> ({_duration(profile.seconds)} simulated), "
        f"{counts}</div>"
        f'<div style="opacity:.75">{escape(str(profile.target))}</div>'
        f'{_time_bar(profile)}<div style="display:flex;flex-wrap:wrap;column-gap:2em;'
        f'align-items:flex-start">{_tiles(profile)}{_names(profile)}</div></div>'
    )


def _time_bar(profile: Profile) -> str:
    """The run's length, divided among the kinds of phase."""
    record, spent = profile._record, dict.fromkeys(COLOURS, 0)
    for number, cycles in record.tally[["step", "cycles"]].tolist():
        if number >= 0:
            step = record.steps[number]
            spent[step.role if step.role == "on-tile copy" else step.kind] += cycles
    shares = {kind: cycles / profile.total_cycles for kind, cycles in spent.items() if cycles}
    bar = "".join(
        f'<div style="width:{share:.2%};background-color:{COLOURS[kind]}"></div>'
        for kind, share in shares.items()
    )
    legend = " ".join(
        f'<span style="white-space:nowrap;margin-right:1em"><span style="color:{COLOURS[kind]}">'
        f"&#9632;</span> {kind} {f'{share:.1%}' if share >= 0.001 else '&lt;0.1%'}</span>"
        for kind, share in shares.items()
    )
    return bar and f'<div style="display:flex;height:12px;margin:6px 0 2px">{bar}</div>{legend}'


def _tiles(profile: Profile) -> str:
    """Imbalance: the most on one tile, beside the mean over the tiles that have any."""
    amounts: dict[str, Ints] = {
        "compute cycles": profile.tile_cycles("compute"),
        "bytes sent": profile.bytes_sent,
        "bytes received": profile.bytes_received,
        "bytes copied on tile": profile.bytes_copied,
        "bytes of memory": profile.memory.total,
    }
    rows = [
        [
            name,
            f"{np.count_nonzero(a):,}",
            f"{a[a > 0].mean():,.0f}",
            f"{a.max():,}",
            f"{a.argmax()}",
        ]
        for name, a in amounts.items()
        if a.any()
    ]
    return _table(["Per tile", "Tiles", "Mean", "Most", "On tile"], rows)


def _names(profile: Profile) -> str:
    named = profile.by_name()
    rows = [
        [_shortened(row["name"]), f"{row['executions']:,}", f"{row['cycles']:,}"]
        for row in named[:_MOST_NAMES]
    ]
    rows += [[f"and {len(named) - len(rows):,} more", "", ""]] * (len(named) > len(rows))
    return _table(["Compute set or block", "Runs", "Cycles"], rows)


def _table(headings: list[str], rows: list[list[str]]) -> str:
    def line(tag: str, cells: list[str]) -> str:
        # Notebooks typeset what stands between dollar signs, except in <code>.
        name = (
            f"<code>{escape(cells[0])}</code>"
            if "$" in cells[0] or "\\" in cells[0]
            else escape(cells[0])
        )
        numbers = "".join(f'<{tag} style="text-align:right">{cell}</{tag}>' for cell in cells[1:])
        return f'<tr><{tag} style="text-align:left">{name}</{tag}>{numbers}</tr>'

    body = "".join(line("td", row) for row in rows)
    head = f'<table style="margin:8px 0 0"><thead>{line("th", headings)}</thead>'
    return body and f"{head}<tbody>{body}</tbody></table>"


def _shortened(name: str) -> str:
    """Cut in the middle, since the names of a library's compute sets differ at their ends."""
    half = _LONGEST_NAME // 2
    return name if len(name) <= _LONGEST_NAME else f"{name[: half - 1]}…{name[-half:]}"


def _plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _duration(seconds: float) -> str:
    for unit, size in ("s", 1.0), ("ms", 1e-3), ("µs", 1e-6):
        if seconds >= size:
            return f"{seconds / size:,.2f} {unit}"
    return f"{seconds * 1e9:.0f} ns"
