"""Operations on packed rows for the rule search, as LLVM vectors that compile to any processor's SIMD.

They take raw addresses, so the calling kernel must keep the arrays alive and padded to whole words.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from evosift.kernels.llvm import count_bits, repeat

PARITY_LANES = 16
_I64 = ir.IntType(64)
_DOUBLES = ir.VectorType(ir.DoubleType(), 64)


def _operation(result: Any, *parameters: Any) -> Callable[[Callable[..., Any]], Any]:
    """Make `emit(builder, *arguments)` callable from kernels, with one tuple of arguments."""

    def wrap(emit: Callable[..., Any]) -> Any:
        def declare(_context: Any, _arguments: Any) -> Any:
            def generate(context: Any, builder: Any, _signature: Any, packed: Any) -> Any:
                value = emit(builder, *cgutils.unpack_tuple(builder, packed[0]))
                return context.get_dummy_value() if value is None else value

            return result(types.Tuple(parameters)), generate

        declare.__name__ = emit.__name__
        return intrinsic(declare)

    return wrap


def _load(builder: Any, address: Any, vector: Any) -> Any:
    return builder.load(builder.inttoptr(address, vector.as_pointer()), align=1, typ=vector)


def _store(builder: Any, address: Any, value: Any) -> None:
    builder.store(value, builder.inttoptr(address, value.type.as_pointer()), align=1)


def _difference_test(relation: str) -> Any:
    def difference_test(builder: Any, left: Any, right: Any, offset: Any) -> Any:
        difference = builder.fsub(_load(builder, left, _DOUBLES), _load(builder, right, _DOUBLES))
        return builder.bitcast(builder.fcmp_ordered(relation, difference, repeat(builder, offset, 64)), _I64)

    return _operation(types.uint64, types.int64, types.int64, types.float64)(difference_test)


exceeds = _difference_test(">")
"""(left, right, offset) -> the word of the 64 rows where left - right > offset. False for NaN."""
differs_by = _difference_test("==")


@_operation(types.uint64, types.int64, types.int64, types.int64)
def in_range(builder: Any, codes: Any, low: Any, high: Any) -> Any:
    """The word of the 64 `uint16` codes that lie from `low` to `high`."""
    short = ir.IntType(16)
    start, span = (repeat(builder, builder.trunc(end, short), 64) for end in (low, builder.sub(high, low)))
    shifted = builder.sub(_load(builder, codes, ir.VectorType(short, 64)), start)
    return builder.bitcast(builder.icmp_unsigned("<=", shifted, span), _I64)


@_operation(types.none, types.int64, types.int64, types.int64)
def add(builder: Any, out: Any, left: Any, right: Any) -> None:
    _store(builder, out, builder.fadd(_load(builder, left, _DOUBLES), _load(builder, right, _DOUBLES)))


@_operation(types.none, types.int64, types.uint64)
def spread(builder: Any, out: Any, word: Any) -> None:
    """Write a word's 64 bits as the numbers 0 and 1."""
    _store(builder, out, builder.uitofp(builder.bitcast(word, ir.VectorType(ir.IntType(1), 64)), _DOUBLES))


@_operation(types.float64, types.int64)
def number_at(builder: Any, address: Any) -> Any:
    return _load(builder, address, ir.DoubleType())


@_operation(types.none, *[types.int64] * 5, types.float32, types.float32)
def weigh_differences(
    builder: Any, out: Any, block: Any, prefix: Any, split: Any, words: Any, early: Any, late: Any
) -> None:
    """For 16 conditions stored word by word, write as float32 how many rows differ from `prefix`.

    A row counts `early` in the words before `split`, and `late` from there.
    """
    vector, narrow, floats = (
        ir.VectorType(kind, PARITY_LANES) for kind in (_I64, ir.IntType(32), ir.FloatType())
    )
    sums = []
    for start, stop, weight in ((_I64(0), split, early), (split, words, late)):
        total = cgutils.alloca_once_value(builder, ir.Constant(vector, None))
        with cgutils.for_range(builder, stop, start) as loop:
            word = _load(builder, builder.add(prefix, builder.mul(loop.index, _I64(8))), _I64)
            others = _load(
                builder, builder.add(block, builder.mul(loop.index, _I64(8 * PARITY_LANES))), vector
            )
            counts = count_bits(builder, builder.xor(others, repeat(builder, word, PARITY_LANES)))
            builder.store(builder.add(builder.load(total), counts), total)
        counted = builder.sitofp(builder.trunc(builder.load(total), narrow), floats)
        sums.append(builder.fmul(counted, repeat(builder, weight, PARITY_LANES)))
    _store(builder, out, builder.fadd(*sums))
