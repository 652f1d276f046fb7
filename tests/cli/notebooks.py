"""Small notebooks for the tests, and a way to run them."""

import nbformat
from nbclient import NotebookClient


def notebook(*sources):
    return nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(s) for s in sources])


def write_notebook(path, *sources):
    path.parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(notebook(*sources), path)
    return path


def run_in_kernel(folder, *sources):
    """Run the cells in a real kernel. A cell that raises fails the test."""
    resources = {"metadata": {"path": str(folder)}}
    NotebookClient(notebook(*sources), timeout=600, resources=resources).execute()
