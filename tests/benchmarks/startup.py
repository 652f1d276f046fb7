"""From asking for a new kernel to the first result, with empty caches and then with full ones."""

import os
import subprocess
import tempfile
import time

from jupyter_client.manager import start_new_kernel

from tests.benchmarks.cell import CELL

FIRST_RESULT = """
import ipulab as ipu
graph = ipu.Graph()
x, out = graph.add_array([1.0, 2.0, 3.0]), graph.add_variable(ipu.FLOAT, (), tile=1)
work = graph.add_compute_set()
graph.add_vertex(work, Dot, {"a": x, "b": x, "out": out}, tile=1)
engine = ipu.Engine(graph, ipu.Execute(work))
engine.run()
assert engine.read_tensor(out) == 14
"""


def _first_result(cache):
    start = time.perf_counter()
    environment = os.environ | {"IPULAB_CACHE_DIR": cache, "NUMBA_CACHE_DIR": cache}
    manager, client = start_new_kernel(env=environment, stderr=subprocess.DEVNULL)
    try:
        for cell in "%load_ext ipulab", CELL.format(start=0), FIRST_RESULT:
            reply = client.execute_interactive(cell, output_hook=lambda message: None)
            assert reply["content"]["status"] == "ok", reply["content"]
        return time.perf_counter() - start
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def main():
    with tempfile.TemporaryDirectory() as cache:
        cold, *warm = (_first_result(cache) for _ in range(4))
    print(
        f"From a new kernel to the first result: {cold:.1f} s cold, {sorted(warm)[1]:.1f} s warm."
    )
