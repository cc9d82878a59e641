"""Activation functions and their derivatives, on lanes."""

import math

from evoframe.kernels.compiler import inline
from evoframe.kernels.lanes import Lanes, if_less, low_bits_as_exponent, magnitude, maximum, minimum
from evoframe.kernels.registered import DERIVATIVE, FUNCTION, address_of, call_on_lanes

ACTIVATIONS = ("identity", "sigmoid", "tanh", "relu", "sine", "gaussian", "abs")
N_ACTIVATIONS = len(ACTIVATIONS)
IDENTITY, SIGMOID, TANH, RELU, SINE, GAUSSIAN, ABS = range(N_ACTIVATIONS)

_LOG2_E, _LN_2, _TURNS = 1.4426950408889634, math.log(2), 0.5 / math.pi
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
def _exp_as_ratio(x: Lanes, rate: float) -> tuple[Lanes, Lanes]:
    """A numerator and a denominator of e**(rate * x), which cost less than `exp` where one divides anyway."""
    power = minimum(maximum(x * (rate * _LOG2_E), -60.0), 60.0)
    rounded = power + _ROUNDER
    rest = power - (rounded - _ROUNDER)
    # A minimax Padé form for 2**rest, with a relative error under 5e-7.
    even, odd = 25.03910668 + rest * rest, 8.67783884 * rest
    return low_bits_as_exponent(rounded) * (even + odd), even - odd


@inline
def _log_of_one_plus(small: Lanes) -> Lanes:
    """From 0 to 1, by the series of 2 artanh(u / (2 + u))."""
    ratio = small / (2.0 + small)
    square = ratio * ratio
    tail = 2 / 7 + square * (2 / 9 + square * (2 / 11))
    return ratio * (2.0 + square * (2 / 3 + square * (2 / 5 + square * tail)))


@inline
def softplus(x: Lanes) -> Lanes:
    """log(1 + e**x)."""
    return maximum(x, 0.0) + _log_of_one_plus(exp(0.0 - magnitude(x)))


@inline
def log(x: Lanes) -> Lanes:
    """From 1 to 2**32."""
    x, doublings = _scaled_down(x, x - x, 2.0**16, 16.0)
    x, doublings = _scaled_down(x, doublings, 2.0**8, 8.0)
    x, doublings = _scaled_down(x, doublings, 2.0**4, 4.0)
    x, doublings = _scaled_down(x, doublings, 2.0**2, 2.0)
    x, doublings = _scaled_down(x, doublings, 2.0, 1.0)
    return doublings * _LN_2 + _log_of_one_plus(x - 1.0)


@inline
def _scaled_down(x: Lanes, doublings: Lanes, factor: float, power: float) -> tuple[Lanes, Lanes]:
    return if_less(x, factor, x, x * (1.0 / factor)), if_less(x, factor, doublings, doublings + power)


@inline
def _sine_of_turns(turns: Lanes) -> Lanes:
    """sin(2 pi turns), with an error under 2e-7. From 2**22 turns on, a float32 is too coarse to tell."""
    turns = minimum(maximum(turns, -(2.0**22)), 2.0**22)
    half_turns = 2.0 * (turns - ((turns + 1.5 * 2**23) - 1.5 * 2**23))
    rest = maximum(minimum(half_turns, 1.0 - half_turns), -1.0 - half_turns)  # Folded into -0.5 to 0.5.
    square = rest * rest
    tail = 2.55003116 + square * (-0.59804398 + square * 0.07721795)
    return rest * (3.14159258 + square * (-5.16770686 + square * tail))


@inline
def call_registered(activation: int, column: int, x: Lanes) -> Lanes:
    address = address_of(activation, column)
    return call_on_lanes(address, x) if address else x * math.nan


@inline
def activate(activation: int, x: Lanes) -> Lanes:
    if activation == SIGMOID:
        above, below = _exp_as_ratio(x, -1.0)
        return below / (below + above)
    if activation == TANH:
        above, below = _exp_as_ratio(x, 2.0)
        return (above - below) / (above + below)
    if activation == RELU:
        return maximum(x, 0.0)
    if activation == IDENTITY:
        return x
    if activation == SINE:
        return _sine_of_turns(x * _TURNS)
    if activation == GAUSSIAN:
        return exp(0.0 - x * x)
    if activation == ABS:
        return magnitude(x)
    return call_registered(activation, FUNCTION, x)


@inline
def needs_sum(activation: int) -> bool:
    """Whether its derivative cannot be told from its value."""
    return activation > RELU


@inline
def pull_back(activation: int, x: Lanes, value: Lanes, error: Lanes) -> Lanes:
    """`error` times the activation's derivative at `x`, where it gave `value`. Only `needs_sum` reads `x`."""
    if activation == SIGMOID:
        return error * (value - value * value)
    if activation == TANH:
        return error * (1.0 - value * value)
    if activation == RELU:
        return if_less(0.0, value, error, 0.0)
    if activation == IDENTITY:
        return error
    if activation == SINE:
        return error * _sine_of_turns(x * _TURNS + 0.25)
    if activation == GAUSSIAN:
        return error * (-2.0 * x * value)
    if activation == ABS:
        return if_less(x, 0.0, 0.0 - error, error)
    return error * call_registered(activation, DERIVATIVE, x)
