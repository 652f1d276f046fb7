"""`add_codelets`, with files of Python and of LLVM IR."""

import numpy as np
import pytest

import ipulab as ipu
from ipulab import InOut, Input, Vector

PYTHON = """\
# Größe
FACTOR = 3

class FromFile(Vertex, Generic[T]):
    x: InOut[Vector[T]]

    def compute(self):
        self.x[:] = self.x * FACTOR + self.x[3]
"""

IR = """\
target datalayout = "e-m:e-p:32:32-i1:8:32-i8:8:32-i16:16:32-i64:32-f64:32-a:0:32-n32"
target triple = "colossus-graphcore-unknown-elf"

%State = type { float*, i64, float*, i8, float }

declare i8* @llvm.colossus.get.vertex.base()
declare float @llvm.fabs.f32(float)
declare float @sqrtf(float)

define dso_local colossus_vertex i32 @__runCodelet_Scale() #0 {
  %1 = tail call i8* @llvm.colossus.get.vertex.base() #0
  %state = bitcast i8* %1 to %State*
  %fields = load %State, %State* %state
  %x = extractvalue %State %fields, 0
  %size = extractvalue %State %fields, 1
  %bias = extractvalue %State %fields, 2
  %verdict = extractvalue %State %fields, 3
  %factor = extractvalue %State %fields, 4
  br label %loop
loop:
  %i = phi i64 [ 0, %0 ], [ %next, %loop ]
  %at = getelementptr float, float* %x, i64 %i
  %value = load float, float* %at
  %positive = call float @llvm.fabs.f32(float %value)
  %root = call float @sqrtf(float %positive)
  %scaled = fmul float %root, %factor
  %offset = load float, float* %bias
  %sum = fadd float %scaled, %offset
  store float %sum, float* %at
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %size
  br i1 %more, label %loop, label %done
done:
  %result = zext i8 %verdict to i32
  ret i32 %result
}

attributes #0 = { nounwind "target-cpu"="ipu2" "target-features"="+ipu2,+worker" }
"""
FIELDS = {
    "x": InOut[Vector[float]],
    "bias": Input[Vector[float, ipu.VectorLayout.ONE_PTR]],
    "ok": bool,
    "factor": float,
}


def graph_with(path, text, encoding="utf-8", newline="\n"):
    path.write_text(text, encoding, newline=newline)
    graph = ipu.Graph(ipu.Target.create_ipu_target("ipu2", tiles_per_ipu=4))
    graph.add_codelets(path)
    return graph


def result(graph, name, values, estimate=None, debug=False, **more):
    x = graph.add_array(np.array(values, np.float32), "x", tiles=0)
    step = graph.add_compute_set("step")
    added = graph.add_vertex(step, name, {"x": x, **more}, tile=1)
    if estimate:
        graph.set_perf_estimate(added, estimate)
    engine = ipu.Engine(graph, ipu.Execute(step), debug=debug)
    engine.run()
    return engine.read_tensor(x).tolist()


def scale(graph, ok=True, estimate=10, debug=False):
    graph.add_codelet_placeholder("Scale", FIELDS)
    bias = graph.add_constant(float, [0.5], tile=0)
    return result(graph, "Scale", [1, -4, 9], estimate, debug, bias=bias, ok=ok, factor=2)


SAVED = [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-8", "\r")]


@pytest.mark.parametrize(("encoding", "newline"), SAVED)
def test_a_python_file_however_it_was_saved(tmp_path, encoding, newline):
    graph = graph_with(tmp_path / "codelets.py", PYTHON, encoding, newline)
    assert result(graph, "FromFile<float>", [1, 2, 3, 4]) == [7, 10, 13, 16]
    with pytest.raises(ipu.VertexRuntimeError, match=r"codelets.py, line 8\n    self.x\[:\] = "):
        result(graph, "FromFile<float>", [1])


def test_a_files_vertices_belong_to_its_graph_and_are_read_afresh(tmp_path):
    first = graph_with(tmp_path / "codelets.py", PYTHON)
    second = graph_with(tmp_path / "codelets.py", PYTHON.replace("3\n", "5\n"))
    assert result(first, "FromFile<float>", [1, 0, 0, 0])[0] == 3
    assert result(second, "FromFile<float>", [1, 0, 0, 0])[0] == 5
    with pytest.raises(ipu.GraphError, match="Unknown vertex type 'FromFile<float>'"):
        result(ipu.Graph(), "FromFile<float>", [1])


@pytest.mark.parametrize(("encoding", "newline"), SAVED)
@pytest.mark.parametrize("debug", [False, True])
def test_a_vertex_written_only_in_llvm_ir(tmp_path, encoding, newline, debug):
    graph = graph_with(tmp_path / "scale.ll", IR, encoding, newline)
    assert scale(graph, debug=debug) == [2.5, 4.5, 6.5]


def test_ir_needs_a_placeholder_and_an_estimate_and_may_fail(tmp_path):
    with pytest.raises(ipu.GraphError, match=r"(?s)placeholder is needed.*add_codelet_placeholder"):
        result(graph_with(tmp_path / "scale.ll", IR), "Scale", [1])
    with pytest.raises(ipu.GraphError, match="estimat"):
        scale(graph_with(tmp_path / "scale.ll", IR), estimate=None)
    with pytest.raises(ipu.VertexRuntimeError, match="returned 0"):
        scale(graph_with(tmp_path / "scale.ll", IR), ok=False)
    with pytest.raises(ipu.GraphError, match="no code defines __runCodelet_Scale"):
        scale(ipu.Graph())


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        (
            "a.ll",
            IR.replace("fmul", "fmull"),
            r"not valid LLVM IR.*\n  at a.ll, line 26\n +%scaled",
        ),
        ("a.ll", IR.replace("ret i32 %result", "ret i32 %nothing"), "not valid LLVM IR"),
        ("a.ll", IR.replace("[ 0, %0 ]", "[ 0, %done ]"), "not valid LLVM IR"),
        ("a.ll", IR.replace("sqrtf", "no_such_function"), "uses no_such_function"),
        (
            "a.ll",
            IR.replace("llvm.fabs.f32", "llvm.colossus.f32sqrt"),
            "uses llvm.colossus.f32sqrt",
        ),
        ("a.ll", IR.replace("llvm.fabs.f32", "llvm.made.up"), "uses llvm.made.up"),
        ("a.ll", IR.replace("Scale()", "Scale(i32 %n)"), "no parameters"),
        ("a.ll", "", "defines no vertex"),
        ("a.py", "class A(Vertex:\n", r"not valid Python.*\n  at a.py, line 1"),
        ("a.py", "x = 1\n", "defines no vertex class"),
        ("a.cpp", "", r"takes a .py or a .ll file"),
    ],
    ids=range(11),
)
def test_a_bad_file_gets_a_clear_error(tmp_path, name, text, message):
    with pytest.raises(ipu.IPULabError, match=message):
        scale(graph_with(tmp_path / name, text))


@pytest.mark.parametrize("name", ["a.py", "a.ll"])
def test_a_file_that_cannot_be_read(tmp_path, name):
    with pytest.raises(ipu.GraphError, match="No such file"):
        ipu.Graph().add_codelets(tmp_path / name)
    with pytest.raises(ipu.GraphError, match="not UTF-8"):
        graph_with(tmp_path / name, PYTHON, "utf-16")
