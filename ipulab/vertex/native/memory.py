"""Views of fields and arrays in LLVM IR: finding an element, checking it, loading and storing."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir

from ipulab.machine.formats import storage_dtype
from ipulab.machine.types import BOOL, FLOAT, LONGLONG, Type
from ipulab.vertex import faults, tree
from ipulab.vertex.native import formats, numbers
from ipulab.vertex.native.builder import F32, I8, I32, I64, POINTER, Builder, number_type

_DESCRIPTOR = ir.ArrayType(I64, 2)  # of a row: its address and its length
_NAN_BITS = I32(0x7FC00000)
_SLICED = 1 << 23  # in a tag, above the origin's number; above it is the row's number plus 1


class View(NamedTuple):
    """`stride` counts elements, or a list's descriptors. `tag` names the view in messages."""

    address: Any
    length: Any
    stride: Any
    tag: Any


VIEW_TYPES = View(POINTER, I64, I64, I64)


def describe_tag(tag: int, origins: list[tree.Origin]) -> str:
    return faults.view_label(origins[tag % _SLICED], tag // (2 * _SLICED) - 1, bool(tag & _SLICED))


class Memory:
    """All the memory that one codelet can reach."""

    def __init__(self, b: Builder, record: np.dtype[Any]) -> None:
        self.b, self.record = b, record
        self.wholes: dict[tree.Origin, View] = {}
        self.scratch: dict[tree.Origin, ir.Value] = {}

    def _bytes(self, element: Type) -> int:
        return storage_dtype(element, self.b.mode.accurate_half).itemsize

    def _stored(self, element: Type) -> ir.Type:
        size = self._bytes(element)
        return F32 if tree.widened(element) == FLOAT and size == 4 else ir.IntType(8 * size)

    def is_small(self, element: Type) -> bool:
        """Whether this is a float that is really kept in fewer than 32 bits."""
        return tree.widened(element) == FLOAT and self._bytes(element) < 4

    def whole(self, origin: tree.Origin) -> View:
        """A field, a table or a local array. Each is found once, on entry."""
        if origin not in self.wholes:
            if origin.field is not None:
                address, length = self._field(origin.field)
            else:
                address, length = self._array(origin), I64(origin.shape[0])
            stride = I64(math.prod(origin.shape[1:]))
            self.wholes[origin] = View(address, length, stride, I64(origin.number))
        return self.wholes[origin]

    def _field(self, field: Any) -> tuple[ir.Value, ir.Value]:
        entry = self.b.entry

        def member(name: str) -> ir.Value:
            offsets: Any = self.record.fields
            return entry.gep(self.b.record, [I64(offsets[name][1])], True, source_etype=I8)

        if field.direction == "state" and field.rank == 0:
            return member(field.name), I64(1)
        address = entry.load(member(field.name), field.name, typ=POINTER)
        if field.rank == 0:
            return address, I64(1)
        return address, entry.load(member(f"{field.name}.size"), f"{field.name}.size", typ=I64)

    def _array(self, origin: tree.Origin) -> ir.Value:
        if origin.values is None:
            size = math.prod(origin.shape) * self._bytes(origin.element)
            array = self.b.entry.alloca(ir.ArrayType(I8, size))
        else:
            data = bytearray(origin.values.tobytes())
            type = ir.ArrayType(I8, len(data))
            array = ir.GlobalVariable(self.b.module, type, f"table.{origin.number}")
            array.initializer, array.global_constant, array.linkage = type(data), True, "private"
        array.align = 8
        return self.b.entry.bitcast(array, POINTER)

    def allocate(self, node: tree.Allocate, length: ir.Value | None) -> View:
        b, origin = self.b, node.origin
        if length is None:
            view = self.whole(origin)
            size = I64(math.prod(origin.shape) * self._bytes(origin.element))
            b.external(
                "llvm.memset.p0.i64", ir.VoidType(), view.address, I8(0), size, number_type(BOOL)(0)
            )
            return view
        if origin not in self.scratch:
            self.scratch[origin] = b.slot(POINTER, POINTER(None))
        length = b.resize(length, I64, False)
        size = b.mul(b.add(length, I64(1)), I64(self._bytes(origin.element)))
        address = b.external("realloc", POINTER, b.load(self.scratch[origin]), size)
        b.require(
            b.icmp_unsigned("!=", address, POINTER(None)), "scratch", node.place, (length, LONGLONG)
        )
        b.store(address, self.scratch[origin])
        return View(address, length, I64(1), I64(origin.number))

    def release(self) -> None:
        for slot in self.scratch.values():
            self.b.external("free", ir.VoidType(), self.b.load(slot))

    def position(
        self, view: View, index: tree.Expr, value: ir.Value, place: tree.Place
    ) -> ir.Value:
        """An index as an int64, checked. Unsigned, a negative one compares as too large."""
        b = self.b
        position = b.resize(value, I64, tree.is_signed(index.type))
        if isinstance(index, tree.Const) and index.from_end:
            position = b.add(position, view.length)
        within = b.icmp_unsigned("<", position, view.length)
        b.require(
            within, "index", place, (value, index.type), (view.length, LONGLONG), (view.tag, "view")
        )
        return position

    def address(self, view: View, type: tree.ViewType, position: ir.Value) -> ir.Value:
        unit = _DESCRIPTOR if type.jagged else self._stored(type.element)
        return self.b.offset(view.address, self.b.mul(position, view.stride), unit)

    def row(self, view: View, type: tree.ViewType, position: ir.Value) -> View:
        b, address = self.b, self.address(view, type, position)
        number = b.mul(b.add(position, I64(1)), I64(2 * _SLICED))
        # A row of a slice goes unnumbered, since its number in the field is another.
        is_slice = b.icmp_unsigned("!=", b.and_(view.tag, I64(_SLICED)), I64(0))
        tag = b.select(is_slice, view.tag, b.or_(b.and_(view.tag, I64(_SLICED - 1)), number))
        if type.jagged:
            return View(b.read(address, 0, POINTER), b.read(address, 1), I64(1), tag)
        shape: Any = type.shape
        return View(address, I64(shape[1]), I64(math.prod(shape[2:])), tag)

    def slice(self, node: tree.Slice, view: View, start: Any, stop: Any, step: ir.Value) -> View:
        """Python's slice, except that only a literal may be negative."""
        b, tag = self.b, (view.tag, "view")
        backwards = isinstance(node.step, tree.Const) and node.step.from_end
        if not backwards:
            is_positive = b.icmp_signed if tree.is_signed(node.step.type) else b.icmp_unsigned
            b.require(
                is_positive(">", step, step.type(0)),
                "slice step",
                node.place,
                (step, node.step.type),
                tag,
            )
        low = I64(-backwards)
        high = b.add(view.length, low)

        def bound(syntax: tree.Expr | None, value: ir.Value, default: ir.Value) -> ir.Value:
            if syntax is None:
                return default
            wide = b.resize(value, I64, tree.is_signed(syntax.type))
            if isinstance(syntax, tree.Const) and syntax.from_end:
                return b.external("llvm.smax.i64", I64, b.add(wide, view.length), low)
            if not tree.is_signed(syntax.type):
                wide = b.external("llvm.umin.i64", I64, wide, I64(2**62))
            b.require(
                b.icmp_signed(">=", wide, I64(0)), "bound", node.place, (value, syntax.type), tag
            )
            return b.external("llvm.smin.i64", I64, wide, high)

        first = bound(node.start, start, high if backwards else low)
        end = bound(node.stop, stop, low if backwards else high)
        span = b.sub(first, end) if backwards else b.sub(end, first)
        step = b.resize(step, I64, tree.is_signed(node.step.type))
        length = b.add(b.udiv(b.sub(span, I64(1)), b.neg(step) if backwards else step), I64(1))
        length = b.select(b.icmp_signed(">", span, I64(0)), length, I64(0))
        address = self.address(view, node.view.type, first)
        return View(address, length, b.mul(view.stride, step), b.or_(view.tag, I64(_SLICED)))

    @staticmethod
    def _region(type: tree.ViewType) -> str | None:
        (first, *others) = type.origins
        return None if others else f"origin {first.number}"

    def load(self, address: ir.Value, type: tree.ViewType, raw: bool) -> ir.Value:
        b, element = self.b, type.element
        stored = self._stored(element)
        value = b.tagged(
            b.load(address, typ=I32 if raw and stored == F32 else stored), self._region(type)
        )
        if element == BOOL:
            return b.icmp_unsigned("!=", value, I8(0))
        if value.type == F32:
            return value
        value = b.resize(value, I64 if element.size == 8 else I32, tree.is_signed(element))
        return (
            formats.from_small(b, value, element) if self.is_small(element) and not raw else value
        )

    def store(self, address: ir.Value, value: ir.Value, node: tree.Store) -> None:
        b, type = self.b, node.view.type
        if value.type == F32 and self.is_small(type.element):
            value = formats.to_small(b, value, type.element, node.place)
        if value.type == F32:
            # A NaN's sign and payload vary with the host and the optimiser. Results must not.
            # The choice is made between integers, since LLVM takes any NaN for any other.
            value = b.select(numbers.is_nan(b, value), _NAN_BITS, b.bitcast(value, I32))
        else:
            value = b.resize(value, ir.IntType(8 * self._bytes(type.element)), False)
        b.tagged(b.store(value, address), self._region(type))
