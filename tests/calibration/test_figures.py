import re
from pathlib import Path

import pytest

import ipulab as ipu
from ipulab import calibration
from ipulab.calibration import report, workloads
from ipulab.machine.systems import MODELLED

PAGE = Path(__file__).parents[2] / "docs" / "machine-model.md"


def test_tutorial_6s_planner_picks_poplars_split():
    costs = workloads.split_costs(ipu.Target.create_ipu_target("ipu2"))
    assert (min(costs, key=costs.get), min(costs.values())) == (7, 3996)
    assert max(costs.values()) == 53_807
    assert max(workloads.split_costs(ipu.Target.create_ipu_target("ipu1")).values()) == 64_373


@pytest.mark.parametrize(
    ("workload", "published", "tolerance"),
    [
        ("Compute, idle workers left out", 3717.6, 0.02),
        ("Compute, idle workers included", 3801.8, 0.03),
        ("Matrix times vector, counted", 28_300, 0.25),
        ("Pi loop in C++, 1,000 steps", 90_084, 0.25),
        ("Library add, 1,024 floats", 1860, 0.20),
        ("Setup", 1500, 0.15),
        ("Lookup of 3 words", 303, 0.40),
        ("Lookup of 1,000 words", 1300, 0.15),
        ("One word, tile to tile", 213, 0.25),
        ("One word to 16 tiles", 150, 0.25),
        ("One word to 1,216 tiles", 310, 0.25),
        ("One word from each of 1,216 tiles", 1336, 0.25),
    ],
)
def test_the_model_meets_its_tolerances(workload, published, tolerance):
    (row,) = [row for row in calibration.rows() if row.workload == workload]
    assert row.model == pytest.approx(published, rel=tolerance)


@pytest.mark.parametrize("steps", [10, 12_345])
def test_the_pi_loop_at_other_lengths(steps):
    assert workloads.pi_loop(ipu.Target("bow"), steps) == pytest.approx(90 * steps + 84, rel=0.25)


def test_the_command_prints_every_miss(capsys):
    calibration.main()
    misses = sum(abs(row.model / row.published - 1) > 0.25 for row in calibration.rows())
    assert capsys.readouterr().out.count(" miss ") == misses


def test_the_docs_hold_the_current_table(tmp_path):
    text = PAGE.read_text(encoding="utf-8")
    (tmp_path / "page.md").write_text(text, encoding="utf-8")
    report.update(tmp_path / "page.md")
    updated = (tmp_path / "page.md").read_text(encoding="utf-8")
    assert updated == text, "Run: python -m ipulab.calibration docs/machine-model.md"


def test_a_page_without_markers_is_left_alone(tmp_path):
    (tmp_path / "page.md").write_text("notes")
    with pytest.raises(ValueError, match="needs the lines"):
        report.update(tmp_path / "page.md")
    assert (tmp_path / "page.md").read_text() == "notes"


def test_the_docs_hold_the_current_constants():
    text, target = PAGE.read_text(encoding="utf-8"), ipu.Target("ipu2")
    listed = re.findall(
        r"^\| `(\w+)` \| (\S+) \| ([a-z]+) \|", text.partition("### Compute")[0], re.M
    )
    constants = [row for row in listed if row[0] in MODELLED]
    assert len(constants) == 15
    for name, shown, provenance in constants:
        value = getattr(target, name)
        assert (type(value)(shown), provenance) == (value, target.provenance(name))
    assert all(f"`{name}" in text for name in MODELLED if "conv_unit" not in name)
