"""The two vector instructions that llvmlite has no builder for."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils

_INDEX = ir.IntType(32)


def repeat(builder: Any, scalar: Any, lanes: int) -> Any:
    """A vector with `scalar` in every lane."""
    empty = ir.VectorType(scalar.type, lanes)(ir.Undefined)
    first = builder.insert_element(empty, scalar, _INDEX(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(_INDEX, lanes)(None))


def count_bits(builder: Any, vector: Any) -> Any:
    """The number of set bits in each lane."""
    kind = vector.type
    name = f"llvm.ctpop.v{kind.count}i{kind.element.width}"
    function = cgutils.get_or_insert_function(builder.module, ir.FunctionType(kind, [kind]), name)
    return builder.call(function, [vector])
