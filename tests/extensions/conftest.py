import sys

import pytest
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from ipulab.machine.target import default_target, set_default_target

SETUP = """\
%load_ext ipulab
import numpy, ipulab as ipu
def launch(kind, debug=False, **values):
    graph = ipu.Graph(ipu.Target.create_ipu_target("ipu2", tiles_per_ipu=8))
    whole = {k: graph.add_array(numpy.array([*v, 99]), k, tiles=5) for k, v in values.items()}
    step = graph.add_compute_set("step")
    fields = {name: tensor[:-1] for name, tensor in whole.items()}
    graph.add_vertex(step, kind, fields, tile=5)
    engine = ipu.Engine(graph, ipu.Execute(step), debug=debug)
    def run():
        engine.run()
        return engine.read_tensor(fields["out"]).tolist()
    return run
"""


class Notebook:
    """A real IPython shell. Its cell 1 loads the extension and defines `launch`."""

    def __init__(self, shell):
        self.shell, self.names = shell, shell.user_ns
        self.run(SETUP)

    def run(self, cell):
        result = self.shell.run_cell(cell, store_history=True)
        result.raise_error()
        return result.result

    def error(self, cell):
        result = self.shell.run_cell(cell, store_history=True)
        assert not result.success
        return result.error_before_exec or result.error_in_exec


@pytest.fixture
def notebook(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    target = default_target()
    config = Config({"HistoryManager": {"enabled": False}})
    InteractiveShell.clear_instance()
    yield Notebook(InteractiveShell.instance(config=config, colors="nocolor"))
    InteractiveShell.clear_instance()
    set_default_target(target)
