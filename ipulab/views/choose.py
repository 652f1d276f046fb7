"""The view that suits an object."""

from __future__ import annotations

from typing import Any

from ipulab import views
from ipulab.graph.graph import Graph
from ipulab.graph.programs import Program
from ipulab.graph.tensor import Tensor
from ipulab.machine.target import Target
from ipulab.plan.memory import MemoryReport
from ipulab.profile.phase import Phase
from ipulab.profile.profile import Profile
from ipulab.runtime.engine import Engine
from ipulab.views.arguments import wrong_source


def show(thing: Any) -> Any:
    """The view that suits `thing`. `%ipu_show` displays it.

    A tensor or a graph gives a `TileMap`, an engine a `StepperView`, a profile a `Timeline`, two
    profiles a `Compare`, and a profile with a vertex type a `SourceView`. Whatever has a display
    of its own, such as a target or a program, is returned as it is.
    """
    match thing:
        case Tensor() | Graph():
            return views.TileMap(thing)
        case Engine():
            return views.StepperView(thing)
        case Profile():
            return views.Timeline(thing)
        case [Profile() as first, Profile() as second]:
            return views.Compare(first, second)
        case [Profile() as profile, vertex_type]:
            return views.SourceView(profile, vertex_type)
        case Phase():
            return thing.explain()
        case views.View() | Target() | Program() | MemoryReport():
            return thing
    wanted = "a tensor, graph, engine, profile, two profiles, a target or a program"
    raise wrong_source("%ipu_show", thing, wanted)
