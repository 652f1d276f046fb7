import nbformat

from tests.cli.notebooks import write_notebook
from tools.lint_notebooks import lint

VERTEX = """%%vertex --quiet
class Scale(Vertex):
    x: InOut[float]

    def compute(self):
        self.x *= tau"""


def test_an_import_that_only_a_vertex_cell_uses_is_used(tmp_path):
    assert lint(write_notebook(tmp_path / "a.ipynb", "from math import tau", VERTEX), fix=False)


def test_a_mistake_in_a_vertex_cell_is_found(tmp_path, capsys):
    assert not lint(write_notebook(tmp_path / "a.ipynb", VERTEX), fix=False)
    assert "Undefined name `tau`" in capsys.readouterr().out


def test_a_vertex_cell_is_formatted_and_keeps_its_magic(tmp_path):
    path = write_notebook(
        tmp_path / "a.ipynb", "from math import tau", VERTEX.replace(" *= ", "*=")
    )
    assert not lint(path, fix=False)
    assert lint(path, fix=True)
    assert nbformat.read(path, as_version=4).cells[1].source == VERTEX
