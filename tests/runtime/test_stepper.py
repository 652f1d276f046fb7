import contextlib
import io

import numpy as np
import pytest
from hypothesis import given, settings

import ipulab as ipu
from ipulab import Copy, Repeat, Sync
from ipulab.runtime import stepper as stepper_module
from tests.runtime.programs import FEED, RandomProgram
from tests.worlds import rngs, small_graph


def connected(case, sent):
    engine, feed = ipu.Engine(case.graph, case.program, seed=3), iter(np.resize(FEED, 10_000))
    engine.connect_stream("feed", lambda: next(feed))
    engine.connect_stream("drain", lambda values: sent.append(values.tolist()))
    return engine


def figures(profile):
    arrays = (
        profile.thread_cycles,
        profile.bytes_sent,
        profile.tile_cycles("compute"),
        profile.spans,
    )
    prints = [each.values.tolist() for each in profile.prints]
    return profile.total_cycles, list(profile.phases), prints, [array.tolist() for array in arrays]


@settings(max_examples=100)
@given(rngs)
def test_any_walk_gives_the_memory_of_a_straight_run_to_that_phase(rng):
    case = RandomProgram(rng, with_random_numbers=True)
    straight_sent, walked_sent = [], []
    with contextlib.redirect_stdout(io.StringIO()) as straight_text:
        whole = connected(case, straight_sent).run()
    engine = connected(case, walked_sent)
    stepper, position = engine.stepper(), 0
    with pytest.MonkeyPatch.context() as patch, contextlib.redirect_stdout(io.StringIO()) as text:
        patch.setattr(stepper_module, "_CHECKPOINT_SECONDS", [0, 1000][rng.integers(2)])
        patch.setattr(stepper_module, "_MOST_CHECKPOINTS", 3)
        for action in rng.integers(4, size=12):
            if action == 0:
                stepper.back()
                position = max(0, position - 1)
            elif action == 1:
                stepper.seek(position := int(rng.integers(whole.num_phases + 1)))
            elif position < whole.num_phases:
                assert stepper.step() == whole.phases[position]
                position += 1
            assert (stepper.position, stepper.done) == (position, position == whole.num_phases)
            if rng.integers(4) == 0:
                fresh = connected(case, [])
                with (
                    contextlib.redirect_stdout(io.StringIO()),
                    contextlib.suppress(ipu.IPULabError),
                ):
                    fresh.run(max_phases=position)
                assert (
                    engine.read_tensor(case.tensor).tolist()
                    == fresh.read_tensor(case.tensor).tolist()
                )
        stepper.seek(10**9)
    assert stepper.step() is None
    assert figures(stepper.profile) == figures(whole)
    assert (walked_sent, text.getvalue()) == (straight_sent, straight_text.getvalue())


@pytest.mark.parametrize("action", ["run", "write_tensor", "stepper"])
def test_an_engine_has_one_live_stepper(action):
    graph = small_graph()
    x = graph.add_array([1])
    engine = ipu.Engine(graph, Sync())
    stepper, forked = engine.stepper(), engine.fork().stepper()
    getattr(engine, action)(*([x, 2] if action == "write_tensor" else []))
    with pytest.raises(ipu.IPULabError, match=f"was ended by.*{action}"):
        stepper.step()
    assert forked.step().kind == "sync"


def test_stepping_goes_on_past_the_phases_that_a_profile_keeps():
    stepper = ipu.Engine(small_graph(), Repeat(2**62, Sync())).stepper()
    stepper.seek(150_000)
    stepper.back()
    phase = stepper.step()
    assert (phase.index, phase.iteration, phase.start) == (149_999, 149_999, 149_999 * phase.cycles)
    assert stepper.profile.truncated


def test_a_stepper_can_retry_or_go_back_after_a_phase_fails():
    graph = small_graph()
    x, fifo = graph.add_array([0]), graph.add_host_to_device_fifo("feed", ipu.INT, 1)
    engine = ipu.Engine(graph, Repeat(3, Copy(fifo, x)))
    answers = iter([1, 2.5, 2, 3])
    engine.connect_stream("feed", lambda: next(answers))
    stepper = engine.stepper()
    with pytest.raises(ipu.IPULabError, match=r"2\.5"):
        stepper.seek(3)
    assert stepper.position == 1
    stepper.step()
    assert engine.read_tensor(x) == 2
    stepper.seek(1)
    assert engine.read_tensor(x) == 1


def test_a_fork_is_independent_of_its_engine():
    case, sent = RandomProgram(np.random.default_rng(0), with_random_numbers=True), []
    parts = [case.leaf(k % 5, (k + 1) % 5)[0] for k in range(40)]
    case.program = ipu.Sequence(parts)
    engine = connected(case, sent)
    engine.run()
    fork, count = engine.fork(), len(sent)
    forked = fork.run()
    assert len(sent) == count > 0
    assert figures(engine.run()) == figures(forked)
    assert engine.read_tensor(case.tensor).tolist() == fork.read_tensor(case.tensor).tolist()


@pytest.mark.parametrize("as_function", [False, True])
def test_streams_go_back_with_the_stepper(as_function):
    graph = small_graph()
    x, output = graph.add_array([0]), np.zeros(6, np.int32)
    feed = graph.add_host_to_device_fifo("feed", ipu.INT, 1)
    drain = graph.add_device_to_host_fifo("drain", ipu.INT, 1)
    engine = ipu.Engine(graph, Repeat(3, ipu.Sequence(Copy(feed, x), Copy(x, drain))))
    engine.connect_stream("feed", iter(range(1, 9)).__next__ if as_function else range(1, 9))
    engine.connect_stream("drain", output)
    stepper = engine.stepper()
    stepper.seek(6)
    stepper.seek(2)
    fork = engine.fork()
    for each in fork, engine:
        each.run()
        assert each.read_tensor(x) == 4
    assert output.tolist() == [1, 2, 3, 4, 0, 0]
