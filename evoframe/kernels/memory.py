"""Array access for inner loops, without numba's handling of negative indices and open slices."""

from typing import Any

from numba import types
from numba.np.arrayobj import populate_array

from evoframe.kernels.compiler import intrinsic


def address(context: Any, builder: Any, signature: Any, arguments: Any, stride: int = 1) -> Any:
    """Emit the address of element `stride * index`, for an intrinsic that takes (array, index, ...)."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.gep(array.data, [builder.mul(arguments[1], arguments[1].type(stride))])


@intrinsic
def item(_: Any, array: Any, index: Any) -> Any:
    """`array.flat[index]` of a contiguous array of numbers."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(address(context, builder, signature, arguments))

    return array.dtype(array, types.intp), emit


@intrinsic
def put(_: Any, array: Any, index: Any, value: Any) -> Any:
    """`array.flat[index] = value` for a contiguous array of numbers."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], address(context, builder, signature, arguments))

    return types.void(array, types.intp, array.dtype), emit


def view(context: Any, builder: Any, kind: Any, array: Any, start: Any, stop: Any) -> Any:
    """Emit a flat view of an array of this numba type."""
    whole, flat = context.make_array(kind)(context, builder, array), context.make_array(kind.copy(ndim=1))
    out, data = flat(context, builder), builder.gep(whole.data, [start])
    populate_array(out, data, [builder.sub(stop, start)], [whole.itemsize], whole.itemsize, meminfo=None)
    return out._getvalue()


@intrinsic
def part(_: Any, array: Any, start: Any, stop: Any) -> Any:
    """`array.flat[start:stop]` of a contiguous array, as a view."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return view(context, builder, array, *arguments)

    return array.copy(ndim=1)(array, types.intp, types.intp), emit
