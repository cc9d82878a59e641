"""The course of one child's gradient descent: its batches, its readings and its end. Both processors follow it.

`now` is a record of PROGRESS. Before each update, a trainer reads the held-out loss if it `wants_held_out`, and
asks whether it `is_finished`. The update then stands between `begin_update` and `end_update`.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from evoframe.kernels import WIDTH, Array, Program, Stream, Table, inline, lane_buffer, uniform
from evoframe_plugins.trainers.stopping import EVIDENCE, NEVER, PATIENCE, WINDOWS, Rule, windows_agree

# Added to every gradient, so that the running means never decay into slow subnormal numbers.
TINY = 1e-30

# Input noise is picked from these, a row at a time, because drawing it afresh would cost more than the gradient.
NORMALS = lane_buffer(256)
NORMALS[:128] = np.random.default_rng(0).normal(size=(128, WIDTH))
NORMALS[128:] = -NORMALS[:128]

# Where training stands. It lives in an array so that a kernel can return to Python, and go on later.
PROGRESS = np.dtype(
    [
        *((name, "i8") for name in ("child", "evaluations", "n_updates", "last_update", "next_row")),
        *((name, "i8") for name in ("until_reading", "n_readings", "best_reading", "rows_seen")),
        *((name, "f8") for name in ("rate", "l1", "l2", "speed_fade", "square_fade")),
        *((name, "f8") for name in ("error_sum", "error", "evidence", "lowest")),
        ("stream", "u8"),
        *((name, "?") for name in ("converged", "cooling", "finished")),
    ],
    True,
)


class Descent(NamedTuple):
    """The settings of `SGD`. A pair is a range to draw from."""

    adam: bool
    learning_rate: tuple[float, float]
    momentum: float
    squares_decay: float
    bound: float
    batch_size: int
    max_updates: int
    max_work: int
    l1: tuple[float, float]
    l2: tuple[float, float]
    penalty_rows: int
    noise: float
    cooldown: float
    rule: Rule

    @property
    def n_kept_readings(self) -> int:
        return 2 * self.rule.span * (self.rule.kind == WINDOWS)


@inline
def update_work(program: Program, table: Table, descent: Descent) -> int:
    """In multiply-adds, or what takes as long: fetching an input costs about as much as two weights do."""
    n_terms = len(program.weights) + 2 * table.inputs.shape[1] + 4 * len(program.units) + WIDTH
    return 3 * n_terms * max(WIDTH, min(descent.batch_size, len(table.rows)))


@inline
def _draw_from(ends: tuple[float, float], stream: Stream) -> float:
    return ends[0] if ends[0] == ends[1] else ends[0] * (ends[1] / ends[0]) ** uniform(stream)


@inline
def begin_child(now: Any, program: Program, table: Table, descent: Descent, stream: Stream) -> None:
    now.rate = _draw_from(descent.learning_rate, stream)
    now.l1 = _draw_from(descent.l1, stream) / descent.penalty_rows
    now.l2 = _draw_from(descent.l2, stream) / descent.penalty_rows
    now.last_update = min(descent.max_updates, max(1, descent.max_work // update_work(program, table, descent)))
    now.next_row, now.until_reading = len(table.rows), descent.rule.period
    now.n_readings = now.best_reading = now.rows_seen = 0
    now.speed_fade, now.square_fade, now.error_sum, now.lowest = 1.0, 1.0, 0.0, math.inf
    now.converged = now.cooling = False


@inline
def wants_held_out(now: Any, rule: Rule) -> bool:
    return rule.kind == PATIENCE and (now.until_reading == rule.period or now.n_updates >= now.last_update)


@inline
def note_held_out(now: Any, rule: Rule, loss: float) -> bool:
    """True if these weights are the best so far."""
    is_best = loss < now.lowest
    if is_best:
        now.lowest, now.best_reading = loss, now.n_readings
    now.evaluations += 1
    now.converged = now.n_readings - now.best_reading >= rule.span
    return is_best


@inline
def is_finished(now: Any, descent: Descent) -> bool:
    """Once the stopping rule is met, the cooldown is still to come."""
    if now.converged and not now.cooling:
        now.last_update = min(now.last_update, int(now.n_updates / (1 - descent.cooldown)))
        now.cooling = True
    return now.n_updates >= now.last_update


@inline
def begin_update(now: Any, descent: Descent, n_rows: int) -> None:
    if now.next_row == n_rows:
        now.next_row = 0
        now.evaluations += 1
    if descent.adam:
        now.speed_fade = max(now.speed_fade * descent.momentum, TINY)
        now.square_fade = max(now.square_fade * descent.squares_decay, TINY)


@inline
def batch_of(now: Any, descent: Descent, n_rows: int) -> tuple[int, int]:
    """Its first place in the shuffled order of the rows, and its end."""
    return now.next_row, min(now.next_row + descent.batch_size, n_rows)


@inline
def note_evidence(now: Any, rule: Rule, evidence: float) -> None:
    kept = rule.factor * (now.n_updates > 0)
    now.evidence = kept * now.evidence + (1 - kept) * evidence


@inline
def end_update(now: Any, rule: Rule, batch_size: int, readings: Array) -> bool:
    """True if it took a reading of the training error."""
    now.next_row += batch_size
    now.rows_seen += batch_size
    now.n_updates += 1
    now.until_reading -= 1
    if now.until_reading != 0 or rule.kind == NEVER or now.cooling:
        return False
    now.error, now.n_readings = now.error_sum / now.rows_seen, now.n_readings + 1
    now.error_sum, now.rows_seen, now.until_reading = 0.0, 0, rule.period
    now.converged = _has_converged(now, rule, readings)
    return True


@inline
def _has_converged(now: Any, rule: Rule, readings: Array) -> bool:
    if rule.kind == WINDOWS:
        for index in range(1, len(readings)):
            readings[index - 1] = readings[index]
        readings[-1] = now.error
        return now.error < rule.floor or (now.n_readings >= len(readings) and windows_agree(readings, rule.factor))
    return rule.kind == EVIDENCE and now.n_readings >= rule.span and now.evidence > 0
