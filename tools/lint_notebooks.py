"""Run `ruff check` and `ruff format` on notebooks, `%%vertex` cells included.

Ruff passes over a cell that starts with a magic that it does not know, and then calls the imports
that only such cells use unused. So it is given each notebook with that line commented out.
"""

import argparse
import json
import re
import subprocess
import sys
from pathlib import Path

from ipulab.vertex.names import vertex_names

ROOT = Path(__file__).resolve().parents[1]

# In a notebook's JSON, the magic is what a cell's source starts with.
MAGIC = re.compile(r'("source":\s*\[?\s*"(?:\\n)*)(%%vertex)')
HIDDEN_MAGIC = re.compile(r'("source":\s*\[?\s*"(?:\\n)*)# (%%vertex)')


def ruff(path: Path, text: str, *arguments: str) -> subprocess.CompletedProcess[str]:
    in_scope = f"builtins = {json.dumps(list(vertex_names()))}"
    command = [sys.executable, "-m", "ruff", *arguments, "--quiet", "--config", in_scope]
    return subprocess.run(
        [*command, "--stdin-filename", str(path)],
        input=text,
        stdout=subprocess.PIPE,
        encoding="utf-8",
        cwd=ROOT,
    )


def lint(path: Path, fix: bool) -> bool:
    """Print what ruff finds in one notebook, and return whether it is clean."""
    text = original = MAGIC.sub(r"\1# \2", path.read_text(encoding="utf-8"))
    if fix:
        text = ruff(path, text, "check", "--fix-only").stdout or text
        text = ruff(path, text, "format").stdout or text
        if text != original:
            path.write_text(HIDDEN_MAGIC.sub(r"\1\2", text), encoding="utf-8")
    results = [ruff(path, text, "check"), ruff(path, text, "format", "--diff")]
    print("".join(result.stdout for result in results), end="")
    return not any(result.returncode for result in results)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("notebooks", nargs="*", type=Path, help="default: all in the project")
    parser.add_argument("--fix", action="store_true", help="mend and format them in place")
    options = parser.parse_args()
    notebooks = options.notebooks or [
        path
        for folder in ("notebooks", "solutions", "docs", "tests")
        for path in sorted((ROOT / folder).rglob("*.ipynb"))
        if ".ipynb_checkpoints" not in path.parts
    ]
    failed = [path for path in notebooks if not lint(path.resolve(), options.fix)]
    print(f"{len(notebooks) - len(failed)} of {len(notebooks)} notebooks are clean")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
