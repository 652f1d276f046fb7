"""Binder's set-up, as far as it can be checked without Docker."""

import os
import subprocess
import sys
import tomllib
from pathlib import Path

from packaging.requirements import Requirement

ROOT = Path(__file__).resolve().parents[2]


def test_the_dockerfile_installs_the_project_and_then_warms_it(tmp_path):
    # repo2docker exits with 0 on a broken set-up too, so the text is what counts.
    command = [sys.executable, "-m", "repo2docker", "--no-build", "--user-id=1000"]
    done = subprocess.run(
        [*command, "--user-name=jovyan", ROOT],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    dockerfile = done.stdout
    assert "environment-2epy-2d3-2e11" in dockerfile  # environment.py-3.11, escaped
    steps = [
        "src/ ${REPO_DIR}/",
        'pip install --no-cache-dir -r "binder/requirements.txt"',
        "RUN ./binder/postBuild",
        'R2D_ENTRYPOINT="${REPO_DIR}/binder/start"',
    ]
    places = [dockerfile.index(step) for step in steps]
    assert places == sorted(places)


def test_the_pins_meet_the_projects_own_bounds():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    bounds = {r.name: r.specifier for r in map(Requirement, project["dependencies"])}
    lines = (ROOT / "binder/requirements.txt").read_text().splitlines()
    pins = dict(line.split("==") for line in lines if line and line[0] not in "#-")
    assert {"anywidget", "ipywidgets", "jupyterlab", "matplotlib", "numba", "numpy"} <= set(pins)
    assert all(version in bounds[name] for name, version in pins.items())


def test_the_scripts_can_run_and_the_index_exists():
    assert all(os.access(ROOT / "binder" / name, os.X_OK) for name in ("postBuild", "start"))
    assert "/lab/tree/notebooks/00-index.ipynb" in (ROOT / "binder/postBuild").read_text()
    assert (ROOT / "notebooks/00-index.ipynb").is_file()
