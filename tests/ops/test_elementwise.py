import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ipulab as ipu
from ipulab import ops
from tests.ops.cases import FLOATS, NUMBERS, TYPES, Bench, rounded, seeds, shapes


def divide(a, b):
    return a / b if a.dtype.kind == "f" else a // b


BINARY = {
    "add": (np.add, TYPES),
    "sub": (np.subtract, NUMBERS),
    "mul": (np.multiply, TYPES),
    "div": (divide, NUMBERS),
    "minimum": (np.minimum, TYPES),
    "maximum": (np.maximum, TYPES),
    "eq": (np.equal, TYPES),
    "ne": (np.not_equal, TYPES),
    "lt": (np.less, TYPES),
    "le": (np.less_equal, TYPES),
    "gt": (np.greater, TYPES),
    "ge": (np.greater_equal, TYPES),
    "logical_and": (np.logical_and, TYPES),
    "logical_or": (np.logical_or, TYPES),
}
UNARY = {
    "neg": (np.negative, NUMBERS),
    "abs": (np.abs, TYPES),
    "sqrt": (np.sqrt, FLOATS),
    "exp": (np.exp, FLOATS),
    "log": (np.log, FLOATS),
    "tanh": (np.tanh, FLOATS),
    "logical_not": (np.logical_not, TYPES),
}


def oracle(function, type, *operands):
    """The type and values of a result. Floats of every size are computed as float32."""
    is_float = type.dtype.kind == "f"
    with np.errstate(all="ignore"):
        exact = function(*(np.asarray(x, np.float64 if is_float else None) for x in operands))
    if exact.dtype == bool:
        return ipu.BOOL, exact
    return type, rounded(rounded(exact, ipu.FLOAT), type) if is_float else exact


def broadcastable(bench, shape):
    if bench.rng.random() < 0.6:
        return shape
    return tuple(n if bench.rng.random() < 0.5 else 1 for n in shape)[bench.rng.integers(2) :]


@pytest.mark.parametrize("name", BINARY)
@settings(max_examples=12)
@given(st.data(), shapes(), seeds)
def test_binary_operations_match_numpy(name, data, shape, seed):
    (function, types), bench = BINARY[name], Bench(seed)
    type = data.draw(st.sampled_from(types))
    a, b = (bench.values(type, broadcastable(bench, shape)) for _ in "ab")
    if name == "div" and type.dtype.kind != "f":
        b = np.where(b == 0, type.dtype.type(1), b)
    operands = [bench.tensor(a, type), bench.tensor(b, type)]
    for k, values in enumerate((a, b)):
        if values.ndim == 0 and bench.rng.random() < 0.7:
            operands[k] = values.item()
            break
    result_type, expected = oracle(function, type, a, b)
    out = bench.maybe_out(result_type, expected.shape)
    result = getattr(ops, name)(bench.graph, *operands, bench.program, out=out)
    assert result is out or out is None
    bench.run()
    bench.check(result, expected)


@pytest.mark.parametrize("name", UNARY)
@settings(max_examples=10)
@given(st.data(), shapes(), seeds)
def test_unary_operations_match_numpy(name, data, shape, seed):
    (function, types), bench = UNARY[name], Bench(seed)
    type = data.draw(st.sampled_from(types))
    values = bench.values(type, shape)
    a = bench.tensor(values, type)
    result_type, expected = oracle(function, type, values)
    out = a if result_type == type and seed % 3 == 0 else bench.maybe_out(result_type, shape)
    result = getattr(ops, name)(bench.graph, a, bench.program, out=out)
    bench.run()
    bench.check(result, expected)


@settings(max_examples=30)
@given(st.sampled_from(TYPES), st.sampled_from([ipu.BOOL, ipu.INT, ipu.FLOAT]), shapes(), seeds)
def test_select_is_where(type, condition_type, shape, seed):
    bench = Bench(seed)
    types = condition_type, type, type
    values = [bench.values(each, broadcastable(bench, shape)) for each in types]
    expected, tensors = np.where(*values), list(map(bench.tensor, values, types))
    fitting = [t for t in tensors if (t.element_type, t.shape) == (type, expected.shape)]
    out = [None, *fitting][seed % (len(fitting) + 1)]
    result = ops.select(bench.graph, *tensors, bench.program, out=out)
    bench.run()
    bench.check(result, expected)


@pytest.mark.parametrize(("a", "b", "dtype"), [(1, 0, "i4"), (1, 0.5, "f4"), (False, True, "?")])
def test_select_between_two_numbers_takes_their_type(a, b, dtype):
    bench, condition = Bench(), np.array([True, False, True])
    result = ops.select(bench.graph, bench.tensor(condition), a, b, bench.program)
    bench.run()
    bench.check(result, np.where(condition, a, b).astype(dtype))


@settings(max_examples=50)
@given(st.sampled_from(TYPES), st.sampled_from(TYPES), shapes(), seeds)
def test_cast_converts_as_c_does_and_saturates(source, type, shape, seed):
    bench = Bench(seed)
    values = bench.values(source, shape)
    if type == source:
        expected = values
    elif type.dtype.kind == "f":
        expected = rounded(values.astype(np.float32), type)
    elif source.dtype.kind == "f" and type != ipu.BOOL:
        info = np.iinfo(type.dtype)
        listed = [
            int(min(max(v, info.min), info.max)) if v == v else 0 for v in values.ravel().tolist()
        ]
        expected = np.array(listed, type.dtype).reshape(shape)
    else:
        expected = values.astype(type.dtype)
    out = bench.maybe_out(type, shape)
    result = ops.cast(bench.graph, bench.tensor(values, source), type, bench.program, out=out)
    bench.run()
    bench.check(result, expected)


@settings(max_examples=25)
@given(st.sampled_from(TYPES), shapes(1), seeds)
def test_fill_sets_the_view_and_nothing_else(type, shape, seed):
    bench = Bench(seed)
    values, value = bench.values(type, shape), bench.values(type, ())
    t = bench.tensor(values, type)
    ops.fill(bench.graph, t[::2], bench.tensor(value, type) if seed % 2 else value, bench.program)
    values[::2] = value
    bench.run()
    bench.check(t, values)


VIEWS = [
    lambda t: t[:4, :4],
    lambda t: t[:4, :4].T,
    lambda t: t[1:5, :4],
    lambda t: t[4:, 4:],
    lambda t: t[::2, 1::2],
    lambda t: t[3::-1, :4],
    lambda t: t[[0, 1, 2, 3]][:, :4],
]


@settings(max_examples=40)
@given(*[st.sampled_from(VIEWS)] * 2, st.sampled_from([*VIEWS, lambda t: t[0, 0]]), seeds)
def test_out_may_overlap_the_operands_in_any_way(out, a, b, seed):
    bench, values = Bench(seed), np.arange(64, dtype=np.int32).reshape(8, 8) ** 2
    t = bench.tensor(values)
    ops.sub(bench.graph, a(t), b(t), bench.program, out=out(t))
    values.flat[out(np.arange(64).reshape(8, 8))] = a(values) - b(values)
    bench.run()
    bench.check(t, values)


@pytest.mark.parametrize("length", [1, 9])
def test_fill_with_one_of_its_own_elements(length):
    bench = Bench(tiles=4)
    t = bench.tensor(np.arange(length, dtype=np.int32) + 5)
    ops.fill(bench.graph, t, t[-1], bench.program)
    bench.run()
    bench.check(t, np.full(length, length + 4, np.int32))


def test_a_result_is_mapped_like_the_first_operand_of_full_shape():
    bench = Bench(tiles=6)
    graph, tiles = bench.graph, np.arange(12).reshape(3, 4) % 5
    row, a = graph.add_array(np.ones(4), tiles=5), graph.add_array(np.ones((3, 4)), tiles=tiles)
    for result in ops.add(graph, row, a, bench.program), ops.lt(graph, 0, a, bench.program):
        np.testing.assert_array_equal(graph.get_tile_mapping(result), tiles)


def test_operands_mapped_alike_are_neither_sent_nor_copied():
    bench = Bench(tiles=6)
    graph = bench.graph
    a = graph.add_variable(ipu.FLOAT, (37, 41), "a")
    ipu.map_tensor_blocks(graph, a, (2, 3))
    b = ops.add(graph, a, 1.5, bench.program)
    ops.mul(graph, b, ops.exp(graph, a, bench.program), bench.program, out=b)
    profile = bench.run()
    assert [phase.name for phase in profile.phases] == ["add", "exp", "mul"]
    bench.check(b, np.full((37, 41), 1.5, np.float32))


@pytest.mark.parametrize(("size", "measured"), [(10, 330), (1024, 1860)])
def test_a_float_add_costs_what_was_measured_on_a_bow(size, measured):
    bench = Bench(target=ipu.Target.create_ipu_target("bow"))
    a, b = (bench.graph.add_array(np.ones(size), tiles=0) for _ in "ab")
    ops.add(bench.graph, a, b, bench.program)
    profile = bench.run()
    assert profile.total_cycles == pytest.approx(measured, rel=0.2)
    assert profile.flops.sum() == size


def test_integer_division_by_zero_fails_the_run():
    bench = Bench()
    ops.div(bench.graph, 1, bench.tensor(np.array([1, 0], np.int32)), bench.program)
    with pytest.raises(ipu.VertexRuntimeError, match="zero"):
        bench.run()


def test_quarters_keep_their_scale():
    bench, type = Bench(), ipu.QUARTER_F143.scaled(log2=6)
    values = np.array([512, -1024, 4096], np.float32)  # too large for the plain type
    doubled = ops.mul(bench.graph, bench.tensor(values, type), 2, bench.program)
    total = ops.reduce(bench.graph, doubled, bench.program)
    bench.run()
    assert total.element_type == type
    bench.check(doubled, 2 * values)
    bench.check(total, 2 * values.sum())


def test_moving_a_half_keeps_an_infinity():
    bench, values = Bench(tiles=2), np.array([1, np.inf, -1], np.float16)
    graph, program, t = bench.graph, bench.program, bench.tensor(values)
    filled = graph.clone(t)
    ops.fill(graph, filled, -np.inf, program)
    masked = ops.select(graph, ops.gt(graph, t, 0, program), t, filled, program)
    ordered = ops.sort(graph, masked, program)
    bench.run()
    bench.check(ordered, np.array([-np.inf, 1, np.inf], np.float16))
