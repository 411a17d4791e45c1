"""Sixteen numbers, one for each variant of a scan's block, handled as one inside kernels.

They are LLVM vectors, which compile to whatever the processor has: AVX-512, AVX2, SSE or NEON. In memory
they are the last axis of an array. Floats have the arithmetic operators and words the bitwise ones, with
scalars or with each other.
"""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from evosift.kernels.llvm import repeat

LANES = 16
WORD_BITS = 32

_ALIGNMENT = 64
_WORDS = ir.VectorType(ir.IntType(WORD_BITS), LANES)
_EIGHT = ir.VectorType(ir.IntType(WORD_BITS), 8)
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_SET_BITS_FIRST = np.argsort(~np.arange(256)[:, None] >> np.arange(8) & 1, kind="stable")


class _Vector(types.Type):
    pass


_floats, _words = _Vector("lane_floats"), _Vector("lane_words")
_IN_LLVM = {_floats: _FLOATS, _words: _WORDS}
_OF_LANE = {_floats: types.float32, _words: types.uint32}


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


def _as_vectors(target: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    """Spread any scalar over the lanes of the vector that it meets."""
    [vector] = {kind for kind in signature.args if isinstance(kind, _Vector)}
    return [
        value
        if kind == vector
        else repeat(builder, target.cast(builder, value, kind, _OF_LANE[vector]), LANES)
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
        builder.store(arguments[2], _address(target, builder, signature, arguments, _IN_LLVM[value]), align=4)

    return types.void(array, index, value), generate


@intrinsic
def _zeros(_context: Any) -> Any:
    return _floats(), lambda *_: _FLOATS(None)


@intrinsic
def _no_bits(_context: Any) -> Any:
    return _words(), lambda *_: _WORDS(None)


@intrinsic
def _as_floats(_context: Any, _value: Any) -> Any:
    return _floats(_words), lambda _target, builder, _signature, arguments: builder.sitofp(
        arguments[0], _FLOATS
    )


@intrinsic
def _append_places(_context: Any, array: Any, _count: Any, _word: Any, _base: Any) -> Any:
    # A byte at a time, with no branch: eight places are written, and the next byte overwrites the spare.
    def generate(target: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        data, count, word, base = arguments
        data, base = target.make_array(array)(target, builder, data).data, repeat(builder, base, 8)
        places = [_EIGHT(row.tolist()) for row in _SET_BITS_FIRST]
        table = target.insert_unique_const(builder.module, ".set_bits", ir.Constant.literal_array(places))
        for shift in range(0, WORD_BITS, 8):
            byte = builder.and_(
                builder.lshr(builder.zext(word, count.type), count.type(shift)), count.type(255)
            )
            values = builder.load(builder.gep(table, [count.type(0), byte]))
            values = builder.add(builder.or_(values, _EIGHT(shift)), base)
            builder.store(values, builder.bitcast(builder.gep(data, [count]), _EIGHT.as_pointer()), align=4)
            count = builder.add(count, builder.ctpop(byte))
        return count

    return types.intp(array, types.intp, types.uint32, types.uint32), generate


@intrinsic
def _smaller(_context: Any, left: Any, right: Any) -> Any:
    def generate(target: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        one, other = _as_vectors(target, builder, signature, arguments)
        return builder.select(builder.fcmp_ordered("<", one, other), one, other)

    return _floats(left, right), generate


@intrinsic
def _above(_context: Any, left: Any, right: Any) -> Any:
    def generate(target: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        flags = builder.fcmp_ordered(">", *_as_vectors(target, builder, signature, arguments))
        return builder.bitcast(flags, ir.IntType(LANES))

    return types.uint16(left, right), generate


def _define_operator(function: Any, instruction: str) -> None:
    def generate(target: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        # A multiplication may fuse with an addition. That changes no count, and a score only in its last bit.
        flags = ["contract"] if signature.return_type == _floats else []
        return getattr(builder, instruction)(*_as_vectors(target, builder, signature, arguments), flags=flags)

    def result(left: Any, right: Any) -> Any:
        return next((kind for kind in (left, right) if isinstance(kind, _Vector)), None)

    type_callable(function)(lambda _: result)
    for operands in ((_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector)):
        lower_builtin(function, *operands)(generate)


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")
_define_operator(operator.iadd, "fadd")
_define_operator(operator.isub, "fsub")
_define_operator(operator.and_, "and_")
_define_operator(operator.or_, "or_")
_define_operator(operator.xor, "xor")
_define_operator(operator.lshift, "shl")
_define_operator(operator.rshift, "lshr")

load: Any = _load
"""`load(array, index)`: the float32 or uint32 lanes at a tuple that indexes all axes but the last."""
store: Any = _store
"""`store(array, index, lanes)`."""
zeros: Any = _zeros
no_bits: Any = _no_bits
as_floats: Any = _as_floats
append_places: Any = _append_places
"""`append_places(array, count, word, base)`: write `base` plus the place of each set bit after the first
`count` items, and return the new count. It spoils up to eight items beyond them."""
smaller: Any = _smaller
above: Any = _above
"""`above(left, right)`: a mask with a bit for each lane in which left is the greater."""
