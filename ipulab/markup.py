"""Small pieces of HTML for notebook displays, in which users' text stays text."""

from __future__ import annotations

import html
from collections.abc import Iterable

_MOST_ROWS = 20


def html_table(title: str, header: list[str], rows: list[list[str]]) -> str:
    """With no colours of its own, so that it suits a light page and a dark one."""

    def line(tag: str, cells: Iterable[str]) -> str:
        opening = f'<{tag} style="text-align:left">'
        return "<tr>" + "".join(f"{opening}{html_text(cell)}</{tag}>" for cell in cells) + "</tr>"

    shown = rows[:_MOST_ROWS]
    if len(rows) > len(shown):
        shown.append([f"and {len(rows) - len(shown):,} more"])
    body = "".join(line("td", row) for row in shown)
    return (
        f'<div><b>{html_text(title)}</b><table style="margin-left:0">'
        f"<thead>{line('th', header)}</thead><tbody>{body}</tbody></table></div>"
    )


def html_text(text: str) -> str:
    """Escaped, and with each dollar sign alone in an element, where MathJax cannot pair it."""
    return html.escape(text).replace("$", "<span>$</span>")
