import ipulab as ipu
from ipulab import Repeat, Sequence, Sync
from ipulab.runtime import progress
from tests.worlds import small_graph


def test_only_a_long_run_shows_a_bar_and_it_knows_the_total(capsys, monkeypatch):
    graph = small_graph()
    body = Sequence(Repeat(40, Sync()), Repeat(0, Sync()), ipu.PrintTensor("x", graph.add_array(1)))
    engine = ipu.Engine(graph, Repeat(3, ipu.Block("b", body)))
    engine.run()
    assert capsys.readouterr().err == ""
    monkeypatch.setattr(progress, "DELAY_SECONDS", 0)
    engine.run()
    assert "/123 " in capsys.readouterr().err
