"""When gradient descent has converged."""

from typing import NamedTuple

import evoframe as ef
from evoframe.kernels import Array, inline
from evoframe_plugins.choices import NonNegative


@ef.settings
class TwoWindows:
    """Stop when the mean errors of two adjacent windows differ by less than `factor` of their mean.

    That is eq. 4 of Moberg (2020). A window is `window` readings of the training error. Each reading is the
    mean over `updates` updates, or with None over an epoch, as in the thesis; on few rows, that stops too early.
    An error that falls towards zero never meets the rule, so training also stops at a reading below `floor`.
    """

    factor: ef.Probability = 0.01
    window: ef.Count = 10
    updates: ef.Count | None = 32
    floor: NonNegative = 0.001


class Convergence(NamedTuple):
    """A stopping rule as kernels take it. A `period` of 0 never stops."""

    factor: float
    floor: float
    period: int
    readings: Array  # the last two windows, as a ring


@inline
def has_converged(rule: Convergence, count: int, error: float) -> bool:
    """Note the reading that follows `count` earlier ones."""
    readings, window = rule.readings, len(rule.readings) // 2
    readings[count % len(readings)] = error
    if error < rule.floor or count + 1 < len(readings):
        return error < rule.floor
    recent = earlier = 0.0
    for age in range(window):
        recent += readings[(count - age) % len(readings)]
        earlier += readings[(count - age - window) % len(readings)]
    return not abs(recent - earlier) > rule.factor * (recent + earlier) / 2  # NaN stops, too.
