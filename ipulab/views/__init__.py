"""Live pictures of graphs and runs. Each is a widget, a matplotlib figure and an HTML file."""

from ipulab.views.base import View, use
from ipulab.views.choose import show
from ipulab.views.compare import Compare
from ipulab.views.exchange_trace import ExchangeTrace
from ipulab.views.jdl_stepper import JDLStepper
from ipulab.views.print_view import PrintView
from ipulab.views.source_view import SourceView
from ipulab.views.stepper import StepperView
from ipulab.views.tile_map import TileMap
from ipulab.views.timeline import Timeline

__all__ = [
    "Compare",
    "ExchangeTrace",
    "JDLStepper",
    "PrintView",
    "SourceView",
    "StepperView",
    "TileMap",
    "Timeline",
    "View",
    "show",
    "use",
]
