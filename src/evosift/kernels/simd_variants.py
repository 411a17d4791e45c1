"""Sixteen numbers, one for each variant of a scan's block, handled as one inside kernels.

They are LLVM vectors, which compile to whatever the processor has: AVX-512, AVX2, SSE or NEON. In memory
they are the last axis of an array. Floats have the arithmetic operators, with scalars or with each other.
"""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from evosift.kernels.llvm import count_bits, repeat

LANES = 16
WORD_BITS = 32
LONGEST_RUN = 31
"""A tally counts in bytes, which overflow after this many words."""

_ALIGNMENT = 64
_WORDS = ir.VectorType(ir.IntType(WORD_BITS), LANES)
_BYTES = ir.VectorType(ir.IntType(8), LANES * WORD_BITS // 8)
_FLOATS = ir.VectorType(ir.FloatType(), LANES)


class _Vector(types.Type):
    pass


_floats, _words, _tally = _Vector("lane_floats"), _Vector("lane_words"), _Vector("lane_tally")
_IN_LLVM = {_floats: _FLOATS, _words: _WORDS, _tally: _BYTES}


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Vector) -> None:
        super().__init__(manager, kind, _IN_LLVM[kind])


def empty_lanes(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    """An array of `shape` plus an axis of lanes, placed so that no vector straddles a cache line."""
    size = int(np.prod(shape)) * LANES * 4
    memory = np.empty(size + _ALIGNMENT, np.uint8)
    start = -memory.ctypes.data % _ALIGNMENT
    return memory[start : start + size].view(dtype).reshape(*shape, LANES)


def _address(target: Any, builder: Any, signature: Any, arguments: Any, vector: Any) -> Any:
    array_type, index_type = signature.args[:2]
    array = target.make_array(array_type)(target, builder, arguments[0])
    index = [
        target.cast(builder, value, kind, types.intp)
        for value, kind in zip(cgutils.unpack_tuple(builder, arguments[1]), index_type, strict=True)
    ]
    # Knowing the last axis saves a multiplication at every access.
    shape = [*cgutils.unpack_tuple(builder, array.shape)[:-1], cgutils.intp_t(LANES)]
    item = cgutils.get_item_pointer2(
        target,
        builder,
        array.data,
        shape,
        None,
        "C",
        [*index, cgutils.intp_t(0)],
        False,
        target.enable_boundscheck,
    )
    return builder.bitcast(item, vector.as_pointer())


def _as_floats(target: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    return [
        value if kind == _floats else repeat(builder, target.cast(builder, value, kind, types.float32), LANES)
        for value, kind in zip(arguments, signature.args, strict=True)
    ]


@intrinsic
def _load(_context: Any, array: Any, index: Any) -> Any:
    kind = _floats if array.dtype == types.float32 else _words

    def generate(target: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(target, builder, signature, arguments, _IN_LLVM[kind]), align=4)

    return kind(array, index), generate


@intrinsic
def _store(_context: Any, array: Any, index: Any, value: Any) -> Any:
    def generate(target: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(target, builder, signature, arguments, _FLOATS), align=4)

    return types.void(array, index, _floats), generate


@intrinsic
def _zeros(_context: Any) -> Any:
    return _floats(), lambda *_: _FLOATS(None)


@intrinsic
def _new_tally(_context: Any) -> Any:
    return _tally(), lambda *_: _BYTES(None)


@intrinsic
def _add_shared_bits(_context: Any, _count: Any, _lanes: Any, _word: Any) -> Any:
    # Counting by bytes is one instruction on AVX-512 and NEON, and one table look-up on SSSE3 and AVX2.
    def generate(_target: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        tally, lanes, word = arguments
        shared = builder.bitcast(builder.and_(lanes, repeat(builder, word, LANES)), _BYTES)
        return builder.add(tally, count_bits(builder, shared))

    return _tally(_tally, _words, types.uint32), generate


@intrinsic
def _total(_context: Any, _count: Any) -> Any:
    def generate(_target: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        sums = builder.bitcast(arguments[0], _WORDS)
        for shift, mask in ((8, 0x00FF00FF), (16, 0x0000FFFF)):
            upper = builder.and_(builder.lshr(sums, _WORDS(shift)), _WORDS(mask))
            sums = builder.add(builder.and_(sums, _WORDS(mask)), upper)
        return builder.sitofp(sums, _FLOATS)

    return _floats(_tally), generate


@intrinsic
def _smaller(_context: Any, left: Any, right: Any) -> Any:
    def generate(target: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        one, other = _as_floats(target, builder, signature, arguments)
        return builder.select(builder.fcmp_ordered("<", one, other), one, other)

    return _floats(left, right), generate


@intrinsic
def _above(_context: Any, left: Any, right: Any) -> Any:
    def generate(target: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        flags = builder.fcmp_ordered(">", *_as_floats(target, builder, signature, arguments))
        return builder.bitcast(flags, ir.IntType(LANES))

    return types.uint16(left, right), generate


def _define_operator(function: Any, instruction: str) -> None:
    def generate(target: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(*_as_floats(target, builder, signature, arguments))

    type_callable(function)(lambda _: lambda left, right: _floats if _floats in (left, right) else None)
    for operands in ((_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector)):
        lower_builtin(function, *operands)(generate)


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")
_define_operator(operator.iadd, "fadd")
_define_operator(operator.isub, "fsub")

load: Any = _load
"""`load(array, index)`: the float32 or uint32 lanes at a tuple that indexes all axes but the last."""
store: Any = _store
"""`store(array, index, floats)`."""
zeros: Any = _zeros
new_tally: Any = _new_tally
add_shared_bits: Any = _add_shared_bits
"""`add_shared_bits(tally, words, word)`: count, in each lane, the bits that are also set in one word."""
total: Any = _total
"""A tally as floats."""
smaller: Any = _smaller
above: Any = _above
"""`above(left, right)`: a mask with a bit for each lane in which left is the greater."""
