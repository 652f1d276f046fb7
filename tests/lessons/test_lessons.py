import re

import nbformat
import pytest
from nbformat.v4 import new_code_cell

from ipulab import course
from tools import lessons

EACH = pytest.mark.parametrize("path", lessons.LESSONS, ids=lambda path: path.stem)
NUMBERED = pytest.mark.parametrize("path", lessons.LESSONS[1:], ids=lambda path: path.stem)

CHECK_CLAIMS = """
import runpy, types
runpy.run_path({file!r})["lesson_{number}"](types.SimpleNamespace(**globals()))
"""


def read(path):
    return nbformat.read(path, as_version=4)


def prose(path):
    return "\n".join(cell.source for cell in read(path).cells if cell.cell_type == "markdown")


def test_there_is_an_index_and_ten_lessons():
    assert [int(path.name[:2]) for path in lessons.LESSONS] == list(range(11))
    assert all(f"({path.name})" in prose(lessons.LESSONS[0]) for path in lessons.LESSONS[1:])


@EACH
def test_runs_in_a_kernel_and_bears_out_its_text(path):
    notebook = read(path)
    ids = [cell.id for cell in notebook.cells]
    file = str(lessons.ROOT / "tests/lessons/claims.py")
    check = new_code_cell(CHECK_CLAIMS.format(file=file, number=path.name[:2]))
    notebook.cells.insert(ids.index("puzzles") if "puzzles" in ids else len(ids), check)

    usage = lessons.execute(notebook)
    lessons.tidy(notebook)

    assert list(lessons.faults(notebook)) == []
    assert usage.peak_bytes < lessons.MOST_MEMORY_BYTES
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []
    assert not re.search(r"Agrees with NumPy: (?!True)", "".join(map(str, outputs)))


@EACH
def test_is_stored_executed_and_clean(path):
    notebook = read(path)
    nbformat.validate(notebook)
    assert list(lessons.faults(notebook)) == []
    assert path.stat().st_size < lessons.MOST_FILE_BYTES


@EACH
def test_links_lead_to_lessons(path):
    links = set(re.findall(r"\]\(([^)]+)\)", prose(path)))
    following = lessons.LESSONS[(lessons.LESSONS.index(path) + 1) % len(lessons.LESSONS)]
    assert following.name in links
    assert links <= {lesson.name for lesson in lessons.LESSONS}


@NUMBERED
def test_states_its_idea_and_asks_for_a_prediction(path):
    assert "**The idea:" in read(path).cells[0].source
    assert "**Predict.**" in prose(path)


def test_every_puzzle_belongs_to_a_lesson():
    assert course.puzzle_names() == [n for k in range(1, 11) for n in course.puzzle_names(k)]


@NUMBERED
def test_ends_with_its_puzzles_as_the_course_words_them(path):
    names = course.puzzle_names(int(path.name[:2]))
    expected = [text for n in names for text in (course.statement(n), *course.starter(n))]
    sources = [cell.source for cell in read(path).cells]
    assert names
    assert sources[-1 - len(expected) : -1] == expected, "run `make lessons`"
