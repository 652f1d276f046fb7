"""Every fenced `python` block of the manual runs, in order, in one IPython shell for each page."""

import json
import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
FENCE = re.compile(r"^( *)```python *\n(.*?)^\1``` *$", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\((?![a-z]+:)([^)#\s]+)")

SHELL = """
import json, sys
from IPython import InteractiveShell

shell = InteractiveShell.instance(colors="nocolor")
for line, code in json.load(sys.stdin):
    if not shell.run_cell(code, store_history=True).success:
        sys.exit(f"The block at line {line} failed.")
"""


def blocks(text):
    """Each block's first line number and its code."""
    return [
        (text.count("\n", 0, match.start(2)) + 1, textwrap.dedent(match[2]))
        for match in FENCE.finditer(text)
    ]


def run_blocks(text, folder):
    return subprocess.run(
        [sys.executable, "-c", SHELL],
        input=json.dumps(blocks(text)),
        cwd=folder,
        env={**os.environ, "IPYTHONDIR": str(folder / ".ipython"), "MPLBACKEND": "agg"},
        capture_output=True,
        encoding="utf-8",
        timeout=900,
    )


def read(page):
    return page.read_text(encoding="utf-8")


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(read(p))], ids=lambda p: p.name)
def test_the_examples_run(page, tmp_path):
    done = run_blocks(read(page), tmp_path)
    assert done.returncode == 0, done.stdout[-4000:] + done.stderr[-2000:]


def test_a_broken_example_is_noticed(tmp_path):
    done = run_blocks("```python\nx = 0\n```\n- A list\n  ```python\n  1 / x\n  ```\n", tmp_path)
    assert "ZeroDivisionError" in done.stdout
    assert "The block at line 6 failed." in done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_to_files(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", read(page), flags=re.DOTALL)
    assert [link for link in LINK.findall(prose) if not (page.parent / link).exists()] == []
