import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ipulab as ipu
from ipulab import Sequence
from ipulab.views import JDLStepper
from ipulab.views.grids import GAP
from ipulab.views.jdl_state import around
from tests.views.stepped import lookup, ring


def frame_of(view):
    return view._playback.frame(view.position)


def frames_of(view):
    return view._answer("frames", [0, 31])["frames"]


def marks(frame, kind):
    return [mark for mark in frame["scene"]["marks"] if mark["kind"] == kind]


def cells(frame, colour, where):
    """The values in the cells of one colour whose tooltips mention `where`."""
    boxes = [box for box in marks(frame, "box") if box["colour"] == colour and box["tip"]]
    return [box["tip"][0] for box in boxes if box["tip"][-1].endswith(where)]


def texts(values):
    return [str(value) for value in values]


def step_to(view, kind, name):
    while (frame_of(view)["kind"], frame_of(view)["name"]) != (kind, name):
        before = view.position
        view.position += 1
        assert view.position > before
    return frame_of(view)


def test_one_lookup_from_the_request_to_the_result():
    made = lookup(selectors=(3, 2))
    wanted = made.parts[3][2:5]
    start, setup, _, selectors, patch, sync, exchange, done, _ = frames_of(JDLStepper(made.engine))

    def words(frame):
        return [mark["text"] for mark in marks(frame, "text")]

    assert words(start).count("no plan yet") == 6
    assert words(setup).count("blank") == words(selectors).count("blank") == 6
    assert cells(selectors, "accent 0.3", "tile 3") == texts(wanted)
    assert [packet["text"] for packet in marks(selectors, "packet")] == ["2"] * 5
    assert (words(patch).count("blank → 2"), words(patch).count("blank → 3")) == (5, 1)
    assert cells(sync, "paper", "of result") == ["0"] * 3
    assert [packet["text"] for packet in marks(exchange, "packet")] == ["12 B"] * 5
    assert cells(exchange, "exchange 0.28", "tile 1") == texts(made.parts[1][2:5])
    assert cells(exchange, "exchange", "of result") == texts(wanted)
    assert "no part: 1,466 tiles" in words(done)


@settings(max_examples=25)
@given(st.data())
def test_the_result_arrives_in_the_last_exchange_whatever_the_mapping(data):
    lengths = data.draw(st.lists(st.integers(1, 40), min_size=1, max_size=12))
    tile = data.draw(st.integers(0, len(lengths) - 1))
    size = data.draw(st.integers(1, min(4, lengths[tile])))
    offset = data.draw(st.integers(0, lengths[tile] - size))
    receiver, *homes = data.draw(st.tuples(*[st.sampled_from([0, 1, 20])] * 3))
    made = lookup(lengths, size, (tile, offset), receiver=receiver, homes=homes)
    frames = frames_of(JDLStepper(made.engine))
    last = max(frame["position"] for frame in frames if frame["kind"] == "exchange")
    wanted = made.parts[tile][offset : offset + size]
    for frame in frames:
        shown = cells(frame, "paper", "of result") + cells(frame, "exchange", "of result")
        assert shown == texts(wanted * (frame["position"] >= last))
        for box in marks(frame, "box"):
            x, y, width, height = box["at"]
            assert 0 <= x <= x + width <= frame["scene"]["width"]
            assert 0 <= y <= y + height <= frame["scene"]["height"]
    assert cells(frames[last], "exchange", f"tile {tile}") == texts(wanted)


@pytest.mark.parametrize("type", [ipu.INT, ipu.HALF, ipu.BOOL])
def test_a_full_chip_of_long_parts(type):
    made = lookup((300,) * 1471, 100, (700, 150), receiver=1471, type=type)
    view = JDLStepper(made.engine)
    frame = step_to(view, "exchange", "jdl/lookup")
    assert frame["caption"].startswith("All 1,471 senders")
    first = cells(frame, "exchange", "tile 700")[0]
    assert first == ("true" if type == ipu.BOOL else f"{made.parts[700][150]:.4g}")
    assert len(frame["scene"]["marks"]) < 400
    assert len(view._pack(view._first_questions(), 10**9)) < 500_000


def test_chosen_selectors_replace_those_of_the_programs_vertex(capsys):
    made = lookup(selectors=None, lookups=3)
    view = JDLStepper(made.engine)
    own = [frame["result"] for frame in frames_of(view)]
    view.position = 15  # within the second lookup
    view.select(4, 7)
    assert view.position == 10
    assert step_to(view, "exchange", "jdl/lookup")["result"] == str(made.parts[4][7:].tolist())
    chosen = [frame["result"] for frame in frames_of(view)]
    assert chosen[:15] == own[:15]
    assert chosen[23:] == own[23:]
    view.clear_selectors()
    assert [frame["result"] for frame in frames_of(view)] == own
    assert not made.engine.read_tensor(made.result).any()
    assert capsys.readouterr().out == ""


def test_chosen_selectors_survive_a_replay():
    made = lookup(lookups=100)
    view = JDLStepper(made.engine)
    view.select(1, 0)
    for view.position in (700, 300, 6, 650):
        view._playback._frames.clear()
        assert frame_of(view)["result"] == str(made.parts[1][:3].tolist())


def test_the_view_starts_from_the_engine_as_it_was_given():
    made = lookup()
    view = JDLStepper(made.engine)
    made.engine.write_tensor(made.result, 5)
    view.select(0, 0)
    assert frame_of(view)["result"] == "[0, 0, 0]"


@pytest.mark.parametrize(
    ("selectors", "words"),
    [
        ((9, 0), "tile_selector = 9"),
        ((-1, 0), "tile_selector = -1"),
        ((1, 8), "element_selector = 8"),
        ((1, -1), "element_selector = -1"),
        ((1, 2**31 - 1), "element_selector = 2147483647"),
    ],
)
def test_a_bad_selector_shows_its_error_and_can_be_mended(selectors, words):
    made = lookup(selectors=None)
    view = JDLStepper(made.engine)
    view.select(*selectors)
    assert words in repr(view)
    view.position = 99
    assert "LookupRangeError" in repr(view)
    assert frame_of(view)["result"] == "[0, 0, 0]"
    view.select(2, 2)
    view.position = 99
    assert frame_of(view)["result"] == str(made.parts[2][2:5].tolist())


@pytest.mark.parametrize("text", ["", "two", "1.5", "99999999999"])
def test_typed_text_that_is_not_an_int_changes_nothing(text):
    view = JDLStepper(lookup().engine, position=4)
    assert "element_selector cannot be" in view._reply("select", [4, "1", text])["error"]
    assert view.position == 4


def test_the_program_and_the_lookup_can_be_chosen():
    made = lookup()
    parts = made.programs.exchange._parts
    selectors = parts.tile_selector, parts.element_selector
    other = ipu.jdl.create_programs(made.graph, parts.data, *selectors, made.result[:1], "other")
    setup = Sequence(made.programs.setup, other.setup)
    engine = ipu.Engine(made.graph, [setup, Sequence(made.programs.exchange, other.exchange)])
    assert "before its setup" in repr(JDLStepper(engine))
    engine.run(0)
    for wanted in "other", 1:
        arrived = [frame["arrived"] for frame in frames_of(JDLStepper(engine, lookup=wanted))]
        assert np.flatnonzero(arrived).tolist() == [11, 12]
    with pytest.raises(ipu.IPULabError, match="Program 1 has one"):
        JDLStepper(engine, 0)
    with pytest.raises(ipu.IPULabError, match="Did you mean 'other'"):
        JDLStepper(engine, lookup="othr")


def test_a_lookup_that_never_runs_takes_no_selectors():
    made = lookup()
    view = JDLStepper(ipu.Engine(made.graph, ipu.Repeat(0, made.programs.exchange)))
    with pytest.raises(ipu.IPULabError, match="does not start lookup 'jdl'"):
        view.select(0, 0)


def test_an_engine_with_no_lookup_is_refused():
    with pytest.raises(ipu.IPULabError, match=r"(?s)no JDL lookup.*StepperView"):
        JDLStepper(ring().engine)


@given(st.integers(1, 60), st.integers(-5, 70), st.integers(0, 40), st.integers(5, 12))
def test_what_is_left_out_is_always_marked(count, first, more, slots):
    listed = around(count, first, first + more, slots)
    assert len(listed) <= slots
    assert {end for end in (first, first + more) if 0 <= end < count} <= set(listed)
    padded = [-2, *(None if index == GAP else index for index in listed), count]
    for before, after in itertools.pairwise(padded):
        assert None in (before, after) or after == max(before + 1, 0)
