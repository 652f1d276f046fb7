"""Runs the body of a `%%vertex` cell.

The vertex names must be in scope there without entering the notebook, while the notebook's own
globals stay live. So the cell becomes the body of a function whose parameters are the vertex
names, and everything that it assigns is declared `global`.
"""

from __future__ import annotations

import ast
import types
from typing import Any

from ipulab.errors import Site, VertexCompileError
from ipulab.vertex.base import VertexMeta
from ipulab.vertex.names import vertex_names


def run_cell(shell: Any, line: str, cell: str) -> list[Any]:
    """Run the cell in the notebook's namespace. Returns the vertex classes that it defined."""
    # A comment stands for the magic's line, so that line numbers match the editor's.
    source = f"# %%vertex {line}".rstrip() + f"\n{cell}"
    filename = shell.compile.cache(source, _cell_number(shell), raw_code=source)
    try:
        body = _without_annotations(ast.parse(source, filename).body)
        compile(ast.Module(body, []), filename, "exec", dont_inherit=True)
        # Imports that Python allows only at the top of a module are run there first.
        imports = [each for each in body if _is_special_import(each)]
        exec(compile(ast.Module(imports, []), filename, "exec", dont_inherit=True), shell.user_ns)
        body = [each for each in body if each not in imports]
        probe = _function([], [], body, filename)
    except SyntaxError as error:
        text = source.split("\n")[(error.lineno or 1) - 1].strip()
        raise VertexCompileError(
            f"The cell is not valid Python: {error.msg}.\n"
            f"  at {Site(filename, error.lineno or 1)}\n    {text:.160}"
        ) from None
    assigned = [*probe.co_varnames, *probe.co_cellvars]
    names = {name: value for name, value in vertex_names().items() if name not in assigned}
    before = {name: shell.user_ns.get(name) for name in assigned}
    code = _function(list(names), assigned, body, filename)
    types.FunctionType(code, shell.user_ns)(*names.values())
    defined = (
        shell.user_ns.get(name) for name in assigned if shell.user_ns.get(name) is not before[name]
    )
    classes = dict.fromkeys(x for x in defined if isinstance(x, VertexMeta))
    ours = [
        x for x in classes if x._declaration.site.filename == filename or x._declaration.template
    ]
    return sorted(ours, key=lambda each: each._declaration.site.line)


def _cell_number(shell: Any) -> int:
    """The number of the running cell. IPython has counted past it in some versions."""
    result = getattr(shell.displayhook, "exec_result", None)
    return getattr(result, "execution_count", None) or shell.execution_count


def _is_special_import(node: ast.stmt) -> bool:
    if not isinstance(node, ast.ImportFrom):
        return False
    return node.module == "__future__" or node.names[0].name == "*"


def _without_annotations(body: list[ast.stmt]) -> list[ast.stmt]:
    """`N: int = 4` as `N = 4`, because a name that is declared global cannot be annotated."""
    return [
        ast.copy_location(ast.Assign([each.target], each.value), each)
        if isinstance(each, ast.AnnAssign) and each.value
        else each
        for each in body
    ]


def _function(
    parameters: list[str], assigned: list[str], body: list[ast.stmt], filename: str
) -> types.CodeType:
    declaration = f"global {', '.join(assigned)}" if assigned else "pass"
    module: Any = ast.parse(f"def cell({', '.join(parameters)}): {declaration}")
    module.body[0].body += body
    code = compile(module, filename, "exec", dont_inherit=True)
    inner = next(each for each in code.co_consts if isinstance(each, types.CodeType))
    return inner.replace(co_name="<module>")
