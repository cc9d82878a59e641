"""Rules that say when gradient descent has done enough."""

import math
from collections.abc import Callable, Sequence
from typing import Annotated, NamedTuple, TypeAlias

import evoframe as ef
from evoframe.kernels import Array, inline, item
from evoframe_plugins.choices import NonNegative

NEVER, WINDOWS, PATIENCE, EVIDENCE, FUNCTION = range(5)
_GOOD_GAIN = 0.1


class Rule(NamedTuple):
    """A stopping rule as kernels take it. It is consulted once in `period` updates."""

    kind: int
    period: int
    span: int = 0  # the readings in a window, to be patient for, or to smooth over
    factor: float = 0.0
    floor: float = 0.0


@ef.settings
class TwoWindows:
    """Stop when the mean errors of two adjacent windows differ by less than `factor` of their mean.

    That is eq. 4 of Moberg (2020). A window is `window` readings of the training error. Each reading is the
    mean over `updates` updates, or with None over an epoch, as in the thesis; on few rows, that stops too early.
    An error that falls towards zero never meets the rule, so training also stops at a reading below `floor`.
    Where one batch holds all rows there is no noise to average out, and `full_batch` can replace `updates`.

    Long training pays only once the search has slowed. For the first children, and whenever `context.gain` is 10%
    or more, `factor` is multiplied by `haste`, and `window` is divided by it and rounded up.
    """

    factor: ef.Probability = 0.01
    window: ef.Count = 10
    updates: ef.Count | None = 32
    floor: NonNegative = 0.001
    full_batch: ef.Count | None = None
    haste: Annotated[float, ef.Between(1, 100)] = 1.0


@ef.settings
class ValidationPatience:
    """Stop after `patience` readings of the loss on the held-out rows without a new best, and keep the best.

    A reading is taken at the start, once in `updates` updates or with None once an epoch, and at the end. Each
    counts as an evaluation.
    """

    patience: ef.Count = 10
    updates: ef.Count | None = 64


@ef.settings
class Evidence:
    """Stop when the gradient can no longer be told from the noise of its batch (Mahsereci and others 2017).

    The evidence is `1 - m * mean(g**2 / S)`, for a batch of m rows with mean gradient g and variance S. Training
    stops when its running mean, which keeps `smoothing` of the old value at each update, is positive. It needs no
    held-out rows. It was derived for plain SGD, and stops the earlier the smaller the batches are.
    """

    smoothing: Annotated[float, ef.Between(0, 0.9999)] = 0.99


# A function gets the mean training error of each epoch so far, and returns True to stop.
StoppingRule: TypeAlias = TwoWindows | ValidationPatience | Evidence | Callable[[Sequence[float]], bool] | None


def compile_rule(stop: StoppingRule, updates_an_epoch: int, gain: float | None) -> Rule:
    if isinstance(stop, TwoWindows):
        updates = stop.full_batch if stop.full_batch and updates_an_epoch == 1 else stop.updates
        haste = stop.haste if gain is None or gain >= _GOOD_GAIN else 1.0
        window = math.ceil(stop.window / haste)
        return Rule(WINDOWS, updates or updates_an_epoch, window, stop.factor * haste, stop.floor)
    if isinstance(stop, ValidationPatience):
        return Rule(PATIENCE, stop.updates or updates_an_epoch, stop.patience)
    if isinstance(stop, Evidence):
        return Rule(EVIDENCE, 1, round(1 / (1 - stop.smoothing)), stop.smoothing)
    return Rule(NEVER if stop is None else FUNCTION, updates_an_epoch)


@inline
def windows_agree(readings: Array, factor: float) -> bool:
    """Eq. 4, on two windows' readings. NaN stops, too."""
    window, earlier, recent = len(readings) // 2, 0.0, 0.0
    for index in range(window):
        earlier += readings[index]
        recent += readings[window + index]
    return not abs(recent - earlier) > factor * (recent + earlier) / 2


@inline
def evidence_of(gradient: Array, squares: Array, n_terms: int, n_rows: int) -> float:
    """The evidence of a batch, over the weights whose gradient varies between its rows."""
    ratios, n_live = 0.0, 0
    for term in range(n_terms):
        mean = float(item(gradient, term))
        spread = n_rows * float(item(squares, term)) - mean * mean  # The variance, times (m - 1) / m.
        if spread > 0:
            ratios, n_live = ratios + mean * mean / spread, n_live + 1
    return 1 - (n_rows - 1) * ratios / max(n_live, 1)
