"""One step on an observation as Python holds it. NumPy takes longer to convert a list than a small network to run.

The kernel keeps the GIL and runs no Python code, so the object cannot change while it is read. It reads only exact
lists, tuples and arrays of plain numbers. The caller converts anything else, and words all errors.
"""

from typing import Any

import numpy as np
from numba import typeof, types

from evoframe.kernels.compiler import Array, inline, kernel_with_gil
from evoframe.kernels.forward import advance
from evoframe.kernels.memory import item, put
from evoframe.kernels.programs import Program
from evoframe.kernels.raw import array_at, peek

NOT_FINITE, UNREAD = -1, -2

_LIST, _TUPLE, _ARRAY, _FLOAT64, _FLOAT32, _NUMBERS = range(6)
_KNOWN = list, tuple, np.ndarray, np.dtype(np.float64), np.dtype(np.float32)
# Addresses differ from process to process, so they cannot be compiled in.
PLAIN = np.array([id(each) for each in (*_KNOWN, float, int, np.float64, np.float32, np.int64, bool)], np.intp)

# An object's header ends with its type. The fields of an array follow it, as NumPy's binary interface fixes them.
_WORD = np.dtype(np.intp).itemsize
_TYPE, _DATA, _NDIM, _SHAPE, _STRIDES, _, _DTYPE = (object.__basicsize__ + _WORD * field for field in range(-1, 6))

_size = types.ExternalFunction("PySequence_Size", types.intp(types.intp))
_list_item = types.ExternalFunction("PyList_GetItem", types.intp(types.intp, types.intp))
_tuple_item = types.ExternalFunction("PyTuple_GetItem", types.intp(types.intp, types.intp))
_as_float = types.ExternalFunction("PyFloat_AsDouble", types.float64(types.intp))
_error = types.ExternalFunction("PyErr_Occurred", types.intp())
_clear_error = types.ExternalFunction("PyErr_Clear", types.void())
_allocate = types.ExternalFunction("PyMem_Malloc", types.intp(types.intp))
_free = types.ExternalFunction("PyMem_Free", types.void(types.intp))


@inline
def _read_array(array: int, plain: Array, row: Array) -> bool:
    if peek(array + _NDIM, np.intc) != 1 or peek(peek(array + _SHAPE, np.intp), np.intp) != len(row):
        return False
    first, dtype = peek(array + _DATA, np.intp), peek(array + _DTYPE, np.intp)
    stride = peek(peek(array + _STRIDES, np.intp), np.intp)
    if dtype == item(plain, _FLOAT64):
        for index in range(len(row)):
            put(row, index, peek(first + index * stride, np.float64))
        return True
    if dtype == item(plain, _FLOAT32):
        for index in range(len(row)):
            put(row, index, peek(first + index * stride, np.float32))
        return True
    return False


@inline
def _read(given: int, plain: Array, row: Array) -> bool:
    kind = peek(given + _TYPE, np.intp)
    if kind == item(plain, _ARRAY):
        return _read_array(given, plain, row)
    is_list = kind == item(plain, _LIST)
    if not (is_list or kind == item(plain, _TUPLE)) or _size(given) != len(row):
        return False
    for index in range(len(row)):
        number, known = _list_item(given, index) if is_list else _tuple_item(given, index), _NUMBERS
        while item(plain, known) != peek(number + _TYPE, np.intp):
            known += 1
            if known == len(plain):
                return False
        put(row, index, _as_float(number))
        if item(row, index) == -1 and _error():  # An integer too large for a float.
            _clear_error()
            return False
    return True


@inline
def _largest(values: Array) -> int:
    """As NumPy's `argmax`, to which NaN is the largest."""
    best = 0
    for index in range(1, len(values)):
        if item(values, best) == item(values, best) and not item(values, index) <= item(values, best):
            best = index
    return best


@kernel_with_gil
def _step(
    program: Program, scaling: Array, softmax: bool, state: Array, given: int, plain: Array, out: Array
) -> int:
    """`advance` on the object whose `id` is given. Returns the largest output's index, NOT_FINITE or UNREAD."""
    n_inputs = len(scaling) - len(out)
    memory, outcome = _allocate(8 * n_inputs), UNREAD
    row = array_at(memory, n_inputs, np.float64)
    if memory and _read(given, plain, row):
        outcome = _largest(out) if advance(program, scaling, softmax, state, row, out) else NOT_FINITE
    _free(memory)
    return outcome


class _Direct:
    def step(self, *arguments: Any) -> int:
        """As a `fixed_kernel`, but the compiled code takes this method's place, which saves a call."""
        vars(self)["step"] = _step.compile(tuple(map(typeof, arguments)))
        return self.step(*arguments)


direct = _Direct()
