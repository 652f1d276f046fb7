"""Interrupts and breakpoints, in a real Jupyter kernel."""

import time

import pytest
from jupyter_client.manager import start_new_kernel

from tests.extensions.conftest import SETUP

PATIENCE = 120  # seconds; how soon a vertex stops is not something that a busy machine can test


@pytest.fixture(scope="module")
def kernel():
    manager, client = start_new_kernel(startup_timeout=PATIENCE)
    try:
        assert client.execute(SETUP, reply=True, timeout=PATIENCE)["content"]["status"] == "ok"
        yield manager, client
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def cell(body):
    return (
        f"%%vertex\nclass V(Vertex):\n    out: InOut[int]\n    def compute(self):\n        {body}\n"
    )


def execute(client, code, **hooks):
    printed = []

    def collect(message):
        printed.append(message["content"].get("text", ""))

    reply = client.execute_interactive(code, timeout=PATIENCE, output_hook=collect, **hooks)
    assert reply["content"]["status"] == "ok", reply["content"]
    return "".join(printed)


@pytest.mark.parametrize("debug", [False, True])
@pytest.mark.parametrize("loop", ["while True: pass", "for i in range(2**62): self.out += i % 7"])
def test_an_interrupt_stops_an_endless_vertex_and_names_its_line(kernel, loop, debug):
    manager, client = kernel
    execute(client, cell(loop))
    execute(client, f"run = launch(V, {debug}, out=[0])")
    client.execute("print('started', flush=True); run()")
    while client.get_iopub_msg(timeout=PATIENCE)["msg_type"] != "stream":
        pass
    time.sleep(1)
    manager.interrupt_kernel()
    reply = client.get_shell_msg(timeout=PATIENCE)["content"]
    assert reply["ename"] == "KeyboardInterrupt"
    for words in ("V #0 on tile 5", "line 5", loop):
        assert words in reply["evalue"]
    time.sleep(0.2)  # the kernel drops requests that arrive with the error
    execute(client, cell("self.out += 2"))
    assert execute(client, "print(launch(V, out=[1])())") == "[3]\n"


def test_a_breakpoint_opens_the_debugger_in_the_vertex(kernel):
    _, client = kernel
    execute(client, cell("k = self.out * 2; breakpoint()\n        self.out = k"))
    commands = iter(["p k + self.out", "c"])
    shown = execute(
        client,
        "print(launch(V, True, out=[7])())",
        allow_stdin=True,
        stdin_hook=lambda request: client.input(next(commands)),
    )
    assert "compute" in shown
    assert "21" in shown
    assert shown.endswith("[14]\n")
