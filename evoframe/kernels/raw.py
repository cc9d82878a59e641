"""Memory that belongs to no array."""

from typing import Any

from numba import types
from numba.np.arrayobj import populate_array

from evoframe.kernels.compiler import intrinsic


@intrinsic
def peek(_: Any, address: Any, dtype: Any) -> Any:
    """The number at this address, which need not be aligned."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = context.get_data_type(signature.return_type).as_pointer()
        return builder.load(builder.inttoptr(arguments[0], pointer), align=1)

    return dtype.instance_type(types.intp, dtype), emit


@intrinsic
def array_at(_: Any, address: Any, count: Any, dtype: Any) -> Any:
    """A flat view of this many numbers."""
    kind = types.Array(dtype.instance_type, 1, "C")

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        out, number = context.make_array(kind)(context, builder), context.get_data_type(kind.dtype)
        size = context.get_constant(types.intp, context.get_abi_sizeof(number))
        populate_array(out, builder.inttoptr(arguments[0], number.as_pointer()), [arguments[1]], [size], size, None)
        return out._getvalue()

    return kind(types.intp, types.intp, dtype), emit
