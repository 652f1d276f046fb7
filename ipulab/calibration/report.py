"""The table of model against published figure, as Markdown that also reads in a terminal."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from pathlib import Path

from ipulab.calibration.figures import Row, rows

MISS = 0.25  # a larger relative error is flagged

_BEGIN, _END = "<!-- calibration table -->\n", "<!-- end of calibration table -->"
_HEADINGS = ("Workload", "Chip", "Published", "Model", "Error", "Kind", "Source")
_IS_NUMBER = (False, False, True, True, True, False, False)


def table(results: Sequence[Row]) -> str:
    """A table for each group of rows, and a count of the misses."""
    parts = [
        f"**{group}**\n\n{_markdown([_cells(row) for row in members])}"
        for group, members in itertools.groupby(results, lambda row: row.group)
    ]
    counts = []
    for kind in ("fitted", "predicted"):
        errors = [abs(row.error) for row in results if row.kind == kind]
        counts.append(f"{sum(error <= MISS for error in errors)} of {len(errors)} {kind} rows")
    return "\n\n".join([*parts, f"Within {MISS:.0%}: {' and '.join(counts)}."]) + "\n"


def main() -> None:
    """Run every workload, and print the table."""
    print("Figures are tile cycles. Constants were chosen to meet the fitted rows only.\n")
    print(table(rows()), end="")


def update(page: Path) -> None:
    """Replace the table between the two markers of a Markdown page."""
    before, _, rest = page.read_text(encoding="utf-8").partition(_BEGIN)
    _, end, after = rest.partition(_END)
    if not end:
        raise ValueError(f"{page} needs the lines {_BEGIN.strip()} and {_END}")
    page.write_text(f"{before}{_BEGIN}\n{table(rows())}\n{_END}{after}", encoding="utf-8")


def _cells(row: Row) -> tuple[str, ...]:
    decimals = 0 if isinstance(row.published, int) else 1
    published, model = (f"{number:,.{decimals}f}" for number in (row.published, row.model))
    error = f"{'miss ' * (abs(row.error) > MISS)}{row.error:+z.1%}"
    return row.workload, row.chip, published, model, error, row.kind, row.source


def _markdown(body: list[tuple[str, ...]]) -> str:
    widths = [max(map(len, column)) for column in zip(_HEADINGS, *body, strict=True)]
    columns = list(zip(widths, _IS_NUMBER, strict=True))
    rule = tuple("-" * (width - 1) + (":" if right else "-") for width, right in columns)
    padded = (
        [
            cell.rjust(width) if right else cell.ljust(width)
            for cell, (width, right) in zip(line, columns, strict=True)
        ]
        for line in (_HEADINGS, rule, *body)
    )
    return "\n".join(f"| {' | '.join(line)} |" for line in padded)
