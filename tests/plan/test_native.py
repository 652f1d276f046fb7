import importlib.util

import numba
import pytest

from ipulab.plan.native import Entry

SOURCE = "def double(x):\n    return 2 * x\n"


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Imports the same small module afresh, as a new process would."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "doubling.py").write_text(SOURCE)

    def entry():
        spec = importlib.util.spec_from_file_location("doubling", tmp_path / "doubling.py")
        spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
        return Entry(module.double)

    return entry


@pytest.mark.parametrize("ending", ["nbi", "nbc"])
def test_a_damaged_cache_is_compiled_again_and_heals(load, tmp_path, ending):
    assert load()(2) == 4
    (file,) = tmp_path.rglob(f"*.{ending}")
    file.write_bytes(b"damaged")
    assert [load()(3), load()(4)] == [6, 8]
    assert file.read_bytes() != b"damaged"


def test_code_runs_where_numba_has_no_place_for_a_cache():
    names = {}
    exec(SOURCE, names)
    assert Entry(names["double"])(5) == 10
