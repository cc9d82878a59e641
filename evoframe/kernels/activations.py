"""Activation functions and their derivatives, on lanes."""

from evoframe.kernels.compiler import inline
from evoframe.kernels.lanes import Lanes, if_less, low_bits_as_exponent, magnitude, maximum, minimum

ACTIVATIONS = ("identity", "sigmoid", "tanh", "relu")
N_ACTIVATIONS = len(ACTIVATIONS)
IDENTITY, SIGMOID, TANH, RELU = range(N_ACTIVATIONS)

_LOG2_E = 1.4426950408889634
# Adding 1.5 * 2**23 to a float32 rounds it to an integer, held in the lowest bits. 127 is the exponent's bias.
_ROUNDER = 1.5 * 2**23 + 127


@inline
def exp(x: Lanes) -> Lanes:
    """e**x, saturating at 2**±60 so that products of two results stay clear of slow subnormal numbers."""
    power = minimum(maximum(x * _LOG2_E, -60.0), 60.0)
    rounded = power + _ROUNDER
    rest = power - (rounded - _ROUNDER)
    # A minimax polynomial for 2**rest, with a relative error under 2e-7.
    tail = 0.05550734 + rest * (0.009671513 + rest * 0.001326473)
    return low_bits_as_exponent(rounded) * (1.0 + rest * (0.693147 + rest * (0.24022242 + rest * tail)))


@inline
def softplus(x: Lanes) -> Lanes:
    """log(1 + e**x), by the series of log(1 + u) = 2 artanh(u / (2 + u))."""
    small = exp(0.0 - magnitude(x))
    ratio = small / (2.0 + small)
    square = ratio * ratio
    tail = 2 / 7 + square * (2 / 9 + square * (2 / 11))
    return maximum(x, 0.0) + ratio * (2.0 + square * (2 / 3 + square * (2 / 5 + square * tail)))


@inline
def activate(activation: int, x: Lanes) -> Lanes:
    if activation == SIGMOID:
        return 1.0 / (1.0 + exp(x * -1.0))
    if activation == TANH:
        return 2.0 / (1.0 + exp(x * -2.0)) - 1.0
    if activation == RELU:
        return maximum(x, 0.0)
    return x


@inline
def pull_back(activation: int, value: Lanes, error: Lanes) -> Lanes:
    """`error` times the activation's derivative at the point where it gave `value`."""
    if activation == SIGMOID:
        return error * (value - value * value)
    if activation == TANH:
        return error * (1.0 - value * value)
    if activation == RELU:
        return if_less(0.0, value, error, 0.0)
    return error
