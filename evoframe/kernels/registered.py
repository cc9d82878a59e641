"""Activations that users register. Kernels call them through a table of addresses, and so stay cached on disk."""

from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils

from evoframe.kernels.compiler import inline, intrinsic

MOST_REGISTERED = 256
NUMBER, FUNCTION, DERIVATIVE = range(3)
# A row for each activation, and then one of zeros.
TABLE = np.zeros((MOST_REGISTERED + 1, 3), np.int64)
_SYMBOL = "evoframe_registered_activations"
binding.add_symbol(_SYMBOL, TABLE.ctypes.data)


@intrinsic
def _table(_: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.module.globals.get(_SYMBOL) or ir.GlobalVariable(builder.module, ir.IntType(64), _SYMBOL)

    return types.CPointer(types.int64)(), emit


@inline
def address_of(number: int, column: int) -> int:
    """Of a compiled function from float32 to float32, or 0 if nothing has this number."""
    table, row = _table(), 0
    while table[3 * row] != 0 and table[3 * row] != number:
        row += 1
    return table[3 * row + column]


@intrinsic
def call_on_lanes(_: Any, address: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        function = builder.inttoptr(arguments[0], ir.FunctionType(ir.FloatType(), [ir.FloatType()]).as_pointer())
        vector = cgutils.alloca_once_value(builder, arguments[1])
        first = builder.bitcast(vector, ir.FloatType().as_pointer())
        with cgutils.for_range(builder, ir.IntType(64)(lanes.width)) as loop:
            lane = builder.gep(first, [loop.index])
            builder.store(builder.call(function, [builder.load(lane)]), lane)
        return builder.load(vector)

    return lanes(types.int64, lanes), emit
