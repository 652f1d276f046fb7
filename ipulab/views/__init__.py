"""Live pictures of graphs and runs. Each is a widget, a matplotlib figure and an HTML file."""

from ipulab.views.base import View, use

__all__ = ["View", "use"]
