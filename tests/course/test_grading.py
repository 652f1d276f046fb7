"""`ipulab grade` on a small class that has handed in the real first lesson."""

import csv
import subprocess
import sys
from pathlib import Path

import nbformat

from ipulab import course

ROOT = Path(__file__).parents[2]
LESSON = next((ROOT / "notebooks").glob("01-*.ipynb"))
WORKED = (ROOT / "solutions" / "lesson_01.py").read_text(encoding="utf-8")


def hand_in(path, **answers):
    """The lesson, with these puzzles' starter functions replaced."""
    notebook = nbformat.read(LESSON, as_version=4)
    for name, code in answers.items():
        [cell] = [cell for cell in notebook.cells if cell.source == course.starter(name)[-1]]
        cell.source = f'{code}\ncourse.check("{name}", {name})'
    nbformat.write(notebook, path)


def test_a_class_gets_its_marks(tmp_path):
    endless = "def add_ten(graph, program, x, out, tile):\n    while True:\n        pass"
    hand_in(tmp_path / "both.ipynb", add_ten=WORKED, row_sums=WORKED)
    hand_in(tmp_path / "endless.ipynb", add_ten=endless, row_sums=WORKED)
    hand_in(tmp_path / "wasteful.ipynb", add_ten=WORKED.replace("tile=tile", "tile=0"))

    subprocess.run([sys.executable, "-m", "ipulab", "grade", tmp_path], check=True, timeout=900)

    with (tmp_path / "marks.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    columns = "notebook", "add_ten", "row_sums", "spread", "problems"
    assert [[row[column] for column in columns] for row in rows] == [
        ["both.ipynb", "1", "1", "", ""],
        ["endless.ipynb", "0", "1", "", ""],
        ["wasteful.ipynb", "0", "0", "", ""],
    ]
