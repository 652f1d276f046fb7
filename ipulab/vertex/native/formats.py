"""Halves, quarters and random numbers in LLVM IR.

The conversions use integer operations only. LLVM's own `half` needs instructions that some
processors lack, and knows neither the IPU's overflow rule nor stochastic rounding.
"""

from __future__ import annotations

import math

from llvmlite import ir

from ipulab.machine import formats
from ipulab.machine.types import HALF, Type
from ipulab.vertex import tree
from ipulab.vertex.abi import Context
from ipulab.vertex.arithmetic import small_format
from ipulab.vertex.native import numbers
from ipulab.vertex.native.builder import F32, I32, I64, POINTER, Builder


def to_small(b: Builder, value: ir.Value, type: Type, place: tree.Place) -> ir.Value:
    """The bits of the half or quarter that a float rounds to, in an int32."""
    mantissa_bits, bias, largest = small_format(type)
    fp, bits = b.mode.fp, b.bitcast(value, I32)
    exponent = b.add(b.and_(b.lshr(bits, I32(23)), I32(0xFF)), I32(bias - 127))
    normal = b.external("llvm.smax.i32", I32, exponent, I32(1))
    dropped = b.add(b.sub(normal, exponent), I32(23 - mantissa_bits))
    dropped = b.zext(b.external("llvm.umin.i32", I32, dropped, I32(63)), I64)
    significand = b.zext(b.or_(b.and_(bits, I32(2**23 - 1)), I32(2**23)), I64)
    # The value in steps of the format, with 32 bits of fraction.
    steps = b.lshr(b.shl(significand, I64(32)), dropped)
    if fp.esr:
        nudge = b.and_(random_word(b), I64(2**32 - 1))
    else:
        nudge = b.add(b.and_(b.lshr(steps, I64(32)), I64(1)), I64(2**31 - 1))
    steps = b.trunc(b.lshr(b.add(steps, nudge), I64(32)), I32)
    code = b.add(b.shl(b.sub(normal, I32(1)), I32(mantissa_bits)), steps)

    too_large = b.icmp_unsigned(">", code, I32(largest))
    if fp.oflo:
        b.require(b.not_(b.and_(too_large, numbers.is_finite(b, value))), "oflo", place)
    sign = b.shl(b.lshr(bits, I32(31)), I32(8 * type.size - 1))
    if type != HALF:  # a quarter has no negative zero
        sign = b.select(b.icmp_unsigned("==", code, I32(0)), I32(0), sign)
    code = b.or_(b.select(too_large, I32(largest), code), sign)
    nan = I32(formats.HALF_NAN if type == HALF else formats.QUARTER_NAN)
    return b.select(too_large if fp.nanoo else numbers.is_nan(b, value), nan, code)


def from_small(b: Builder, bits: ir.Value, type: Type) -> ir.Value:
    """The float that a half's or a quarter's bits, in an int32, stand for."""
    mantissa_bits, bias, largest = small_format(type)
    sign_bit = 8 * type.size - 1
    code = b.and_(bits, I32(2**sign_bit - 1))
    aligned = b.shl(code, I32(23 - mantissa_bits))
    tiny = b.fmul(b.sitofp(code, F32), F32(2.0 ** (1 - bias - mantissa_bits)))
    is_tiny = b.icmp_unsigned("<", code, I32(2**mantissa_bits))
    result = b.select(is_tiny, b.bitcast(tiny, I32), b.add(aligned, I32((127 - bias) << 23)))
    if type == HALF:
        special = b.or_(aligned, I32(0xFF << 23))
        result = b.select(b.icmp_unsigned(">", code, I32(largest)), special, result)
    value = b.bitcast(b.or_(result, b.shl(b.lshr(bits, I32(sign_bit)), I32(31))), F32)
    if type == HALF:
        return value
    return b.select(b.icmp_unsigned("==", bits, I32(formats.QUARTER_NAN)), F32(math.nan), value)


def random_word(b: Builder) -> ir.Value:
    """The next 64 bits of the vertex's stream: `ipulab.vertex.random.advance`."""

    def rotate(word: ir.Value, bits: int) -> ir.Value:
        return b.external("llvm.fshl.i64", I64, word, word, I64(bits))

    stream = b.read(b.context, Context.RANDOM, POINTER)
    first, second = (b.tagged(b.load(b.offset(stream, i), typ=I64), "random") for i in (0, 1))
    either, both = b.xor(first, second), b.and_(first, second)
    state = b.xor(b.xor(rotate(first, 55), either), b.shl(either, I64(14))), rotate(either, 36)
    for position, word in enumerate(state):
        b.tagged(b.store(word, b.offset(stream, position)), "random")
    return b.xor(either, b.or_(rotate(both, 1), rotate(both, 2)))


def random_number(b: Builder, name: str) -> ir.Value:
    word = random_word(b)
    if name in ("urand32", "urand64"):
        return b.trunc(word, I32 if name == "urand32" else I64)
    if name == "urand_f32":
        steps = b.shl(b.and_(b.trunc(word, I32), I32(2**24 - 1)), I32(1))
        return b.fmul(b.sitofp(b.add(steps, I32(1 - 2**24)), F32), F32(2.0**-25))
    total = I64(-186)
    for shift in range(0, 60, 5):
        total = b.add(total, b.and_(b.lshr(word, I64(shift)), I64(31)))
    return b.fmul(b.sitofp(total, F32), F32(1 / 32))
