"""`ipulab grade`: run a class's notebooks, and write down which puzzles each one passes."""

from __future__ import annotations

import contextlib
import csv
import itertools
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

import nbformat
import nbformat.reader

from ipulab.cli.kernel import Kernel, KernelLostError, Limits
from ipulab.errors import IPULabError

# Asked after every cell, so that the marks so far outlive the kernel. It imports nothing.
_MARKS = (
    "(lambda course: course.marks() if hasattr(course, 'marks') else {})"
    "(__import__('sys').modules.get('ipulab.course'))"
)
_PROBLEMS_LISTED = 5


@dataclass
class Result:
    """One notebook's latest mark for each puzzle that it checked, and what went wrong."""

    marks: dict[str, bool] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)


def grade_folder(folder: Path, output: Path | None, limits: Limits) -> None:
    """Write a row for each notebook under `folder`, as soon as that notebook has run."""
    from ipulab.course import puzzle_names

    notebooks = _find_notebooks(folder)
    root = folder if folder.is_dir() else folder.parent
    output = output or _unused_name(root)
    if output.suffix.lower() == ".ipynb":
        raise IPULabError(f"the marks would replace the notebook {output}. Name a .csv file.")
    puzzles = puzzle_names()
    # The byte-order mark makes Excel read accented names as UTF-8.
    with output.open("w", newline="", encoding="utf-8-sig", errors="replace") as file:
        table = csv.writer(file)
        table.writerow(["notebook", "passed", *puzzles, "other_passes", "problems"])
        for number, path in enumerate(notebooks, 1):
            name = path.relative_to(root).as_posix()
            result = grade_notebook(path, limits)
            marks = [int(result.marks[p]) if p in result.marks else "" for p in puzzles]
            total, problems = marks.count(1), _summary(result.problems)
            others = " ".join(
                p for p, passed in result.marks.items() if passed and p not in puzzles
            )
            table.writerow([_as_text(name), total, *marks, _as_text(others), _as_text(problems)])
            file.flush()
            line = f"[{number}/{len(notebooks)}] {name}: {total} passed. {problems}".rstrip()
            print("".join(c if c.isprintable() else "?" for c in line), flush=True)
    print(f"The marks are in {output}")


def grade_notebook(path: Path, limits: Limits) -> Result:
    """Run every cell, whatever became of the cells before it.

    A cell that takes its kernel with it is dropped, and the rest run again in a new kernel,
    since later cells need the names that earlier ones defined.
    """
    result = Result()
    try:
        cells = _code_cells(path)
    except Exception as error:  # nbformat raises many kinds of error for a damaged file
        reason = str(error).partition("\n")[0][:120]
        result.problems.append(f"not a readable notebook, so save it again from Jupyter ({reason})")
        return result
    if not cells:
        result.problems.append("it has no code cells")

    seconds_left = limits.notebook_seconds
    while cells:
        with (
            tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch,
            contextlib.closing(Kernel(Path(scratch), limits.memory_bytes)) as kernel,
        ):
            deadline = time.monotonic() + seconds_left
            if _run_cells(kernel, cells, deadline, limits, result):
                break
            seconds_left = deadline - time.monotonic()
    return result


def _run_cells(
    kernel: Kernel, cells: dict[int, str], deadline: float, limits: Limits, result: Result
) -> bool:
    """Add to `result`, and remove from `cells` those that hang. False if the kernel was lost."""
    for number, code in list(cells.items()):
        start = time.monotonic()
        if start >= deadline:
            limit = f"{limits.notebook_seconds:g} s"
            result.problems.insert(0, f"the limit of {limit} was reached before cell {number}")
            break
        try:
            problem = kernel.run(code, min(limits.cell_seconds, deadline - start))
            if time.monotonic() - start >= limits.cell_seconds:
                del cells[number]
            result.marks.update(kernel.evaluate(_MARKS))
        except KernelLostError as error:
            result.problems.append(f"cell {number} {error}")
            cells.pop(number, None)
            return False
        if problem:
            result.problems.append(f"cell {number} {problem}")
    return True


def _code_cells(path: Path) -> dict[int, str]:
    """Each code cell's source, by its place among all the cells, counting from 1."""
    # Given bytes, the JSON parser accepts a byte-order mark and UTF-16 too.
    notebook = nbformat.convert(nbformat.reader.reads(path.read_bytes()), to_version=4)
    return {
        number: cell.source
        for number, cell in enumerate(notebook.cells, 1)
        if cell.cell_type == "code" and cell.source.strip()
    }


def _find_notebooks(folder: Path) -> list[Path]:
    """Notebooks at any depth, less Jupyter's checkpoints and what macOS adds to an archive."""
    if not folder.exists():
        raise IPULabError(f"there is no folder {folder}")
    if folder.is_file() and folder.suffix.lower() == ".ipynb":
        return [folder]
    notebooks = [
        path
        for path in sorted(folder.rglob("*"))
        if path.suffix.lower() == ".ipynb"
        and not path.is_dir()
        and not any(part.startswith((".", "__MACOSX")) for part in path.relative_to(folder).parts)
    ]
    if not notebooks:
        raise IPULabError(f"there is no .ipynb file in {folder}. Unpack any archives first.")
    return notebooks


def _unused_name(folder: Path) -> Path:
    names = itertools.chain(["marks.csv"], (f"marks-{n}.csv" for n in itertools.count(2)))
    return next(folder / name for name in names if not (folder / name).exists())


def _summary(problems: list[str]) -> str:
    distinct = list(dict.fromkeys(problems))  # a second kernel meets the same errors again
    more = len(distinct) - _PROBLEMS_LISTED
    return " | ".join(distinct[:_PROBLEMS_LISTED] + ([f"and {more} more"] if more > 0 else []))


def _as_text(value: str) -> str:
    """`value`, behind an apostrophe if a spreadsheet would take it for a formula."""
    return f"'{value}" if value.lstrip().startswith(("=", "+", "-", "@")) else value
