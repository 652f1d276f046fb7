"""Jobs that can be made larger, each run in a process of its own under caps on memory and time.

A job takes its scale and returns the bytes of its tensors.
"""

import json
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

import ipulab as ipu
from ipulab import Copy, Execute, InOut, Sequence, Vector, Vertex
from ipulab.runtime import progress

CAP_BYTES = 2**31  # Binder's memory
CAP_SECONDS = 300


class Bump(Vertex):
    x: InOut[Vector[float]]

    def compute(self):
        self.x[:] = self.x + 1


def _bumped(graph, x, work):
    engine = ipu.Engine(graph, Execute(work))
    engine.run()
    assert (engine.read_tensor(x) == 1).all()
    return 4 * x.size


def vertices(count):
    """One call of add_vertex each, with writers interleaved: vertex i has x[i] and x[count + i]."""
    graph = ipu.Graph()
    x, work = graph.add_variable(ipu.FLOAT, 2 * count), graph.add_compute_set()
    tiles = np.arange(count) * 1472 // count
    graph.set_tile_mapping(x.reshape(2, count), tiles)
    for i in range(count):
        graph.add_vertex(work, Bump, {"x": x[i::count]}, tile=i * 1472 // count)
    return _bumped(graph, x, work)


def tensors(megabytes):
    """Two variables, one with initial values, and a copy that moves everything by one tile."""
    graph = ipu.Graph()
    a = graph.add_array(np.broadcast_to(np.float32(3), megabytes * 10**6 // 8))
    b = graph.clone(a)
    engine = ipu.Engine(graph, Copy(ipu.roll(a, a.size // 1472), b))
    engine.run()
    assert engine.read_tensor(b).min() == 3
    return 8 * a.size


def transpose(side):
    """The worst case of a copy: every tile sends a few elements to every other."""
    graph = ipu.Graph()
    a = graph.add_variable(ipu.FLOAT, (side, side))
    ipu.map_tensor_linearly(graph, a)
    graph.set_initial_value(a[:, 1], 1)
    b = graph.clone(a)
    engine = ipu.Engine(graph, Copy(a.T.flatten(), b))
    engine.run()
    # In strips: a host copy of the whole result would be the user's memory, not the engine's.
    total = sum(engine.read_tensor(b[row : row + 128]).sum() for row in range(0, side, 128))
    assert total == engine.read_tensor(b[1]).sum() == side
    return 8 * a.size


def supersteps(count):
    from tests.benchmarks.supersteps import lookups

    assert lookups(count).run().num_exchanges == 2 * count
    return 0


def ipus(count):
    """A vertex on every tile, whose data lives on the next."""
    graph = ipu.Graph(ipu.Target.create_ipu_target("ipu2", num_ipus=count))
    tiles = np.arange(graph.target.num_tiles)
    x, work = graph.add_variable(ipu.FLOAT, (len(tiles), 1000)), graph.add_compute_set()
    graph.set_tile_mapping(x, np.roll(tiles, 1)[:, None])
    graph.add_vertices(work, Bump, {"x": x}, tiles=tiles)
    return _bumped(graph, x, work)


def copies(count):
    """Adjacent Copy programs, each between two variables of its own."""
    graph, program = ipu.Graph(), Sequence()
    for k in range(count):
        a = graph.add_constant(ipu.INT, k, shape=8, tile=k % 1472)
        b = graph.add_variable(ipu.INT, 8, tile=(k + 1) % 1472)
        program.add(Copy(a, b))
    engine = ipu.Engine(graph, program)
    assert engine.run().num_exchanges == 1
    assert (engine.read_tensor(b) == count - 1).all()
    return 64 * count


def too_large(gigabytes):
    graph = ipu.Graph()
    try:
        graph.add_variable(ipu.CHAR, gigabytes * 10**9, "vast", tile=0)
        ipu.Engine(graph, Sequence(), allow_out_of_memory=True)
    except ipu.GraphError as error:
        assert "'vast'" in str(error)
        return 0
    raise AssertionError("not refused")


WARM_UP = {"tensors": 1, "transpose": 64, "ipus": 1, "too_large": 10**4}


class Usage(NamedTuple):
    seconds: float
    own_seconds: float  # of processor time, without the system's for providing memory
    peak_bytes: int  # above what the process held before
    data_bytes: int


def run(job, scale):
    command = [sys.executable, "-m", __spec__.name, job, str(scale)]
    root = Path(__file__).parents[2]
    return Usage(*json.loads(subprocess.check_output(command, timeout=CAP_SECONDS, cwd=root)))


def _status(name):
    (line,) = (x for x in Path("/proc/self/status").read_text().splitlines() if x.startswith(name))
    return int(line.split()[1]) * 1024


def _main(name, scale):
    import resource

    progress.DELAY_SECONDS = CAP_SECONDS
    job = globals()[name]
    job(WARM_UP.get(name, 10))
    resource.setrlimit(resource.RLIMIT_AS, (_status("VmSize") + CAP_BYTES,) * 2)
    before, start = _status("VmRSS"), time.perf_counter()
    own = resource.getrusage(resource.RUSAGE_SELF).ru_utime
    data_bytes = job(int(scale))
    own = resource.getrusage(resource.RUSAGE_SELF).ru_utime - own
    print(json.dumps([time.perf_counter() - start, own, _status("VmHWM") - before, data_bytes]))


if __name__ == "__main__":
    _main(*sys.argv[1:])
