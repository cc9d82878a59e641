"""The kernel of mini-batch gradient descent."""

import math
from typing import Any, NamedTuple

import numpy as np

from evoframe.kernels import (
    WIDTH,
    WORK_BETWEEN_PAUSES,
    Array,
    Batch,
    Lanes,
    Program,
    Programs,
    Stream,
    Table,
    Tape,
    add_gradient,
    below,
    fixed_kernel,
    if_less,
    inline,
    item,
    lane_buffer,
    load,
    mean_loss,
    new_batch,
    new_stream,
    new_tape,
    part,
    prepare_tape,
    program_at,
    put,
    restart,
    square_root,
    store,
    uniform,
    zeros_like,
)
from evoframe_plugins.trainers.stopping import (
    EVIDENCE,
    FUNCTION,
    NEVER,
    PATIENCE,
    WINDOWS,
    Rule,
    evidence_of,
    windows_agree,
)

_SQUARES_DECAY, _EPSILON = 0.999, 1e-8
# Added to every gradient, so that the running means never decay into slow subnormal numbers.
_TINY = 1e-30

# Input noise is picked from these, a row at a time, because drawing it afresh would cost more than the gradient.
_NORMALS = lane_buffer(256)
_NORMALS[:128] = np.random.default_rng(0).normal(size=(128, WIDTH))
_NORMALS[128:] = -_NORMALS[:128]

DONE, PAUSED, READING = range(3)

# Where training stands. It lives in an array so that the kernel can return to Python, and go on later.
_PROGRESS = np.dtype(
    [
        *((name, "i8") for name in ("child", "evaluations", "n_updates", "last_update", "next_row")),
        *((name, "i8") for name in ("until_reading", "n_readings", "best_reading", "rows_seen")),
        *((name, "f8") for name in ("rate", "l1", "l2", "speed_fade", "square_fade")),
        *((name, "f8") for name in ("error_sum", "error", "evidence", "lowest")),
        ("stream", "u8"),
        ("converged", "?"),
        ("cooling", "?"),
    ],
    True,
)


class Descent(NamedTuple):
    """The settings of `SGD`. A pair is a range to draw from."""

    adam: bool
    learning_rate: tuple[float, float]
    momentum: float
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


class Workspace(NamedTuple):
    progress: Array
    batch: Batch
    tape: Tape
    order: Array
    readings: Array
    normals: Array
    # Lane buffers, each read as one flat vector.
    weights: Array
    speeds: Array
    squares: Array


def new_workspace(programs: Programs, table: Table, descent: Descent) -> Workspace:
    rule, n_jittered = descent.rule, table.inputs.shape[1] if descent.noise else 0
    tape = new_tape(int(programs.spans["n_terms"].max()), programs.n_slots, rule.kind == EVIDENCE, n_jittered)
    batch, order = new_batch(table, programs.n_slots), np.empty_like(table.rows)
    readings, vectors = (
        np.zeros(2 * rule.span * (rule.kind == WINDOWS)),
        [lane_buffer(len(tape.gradient)) for _ in range(3)],
    )
    return Workspace(np.zeros(1, _PROGRESS), batch, tape, order, readings, _NORMALS, *vectors)


@inline
def _update_work(program: Program, table: Table, descent: Descent) -> int:
    """In multiply-adds, or what takes as long: fetching an input costs about as much as two weights do."""
    n_terms = len(program.weights) + 2 * table.inputs.shape[1] + 4 * len(program.units) + WIDTH
    return 3 * n_terms * max(WIDTH, min(descent.batch_size, len(table.rows)))


@inline
def _bounded(weights: Lanes, bound: float) -> Lanes:
    """NaN, from a run that diverged, goes to a bound as well."""
    return if_less(-bound, weights, if_less(weights, bound, weights, bound), -bound)


@inline
def _update(space: Workspace, n_terms: int, descent: Descent) -> None:
    """Step along the gradient on the tape, and clear it."""
    now, gradient, correction = space.progress[0], space.tape.gradient, 1.0
    rate = now.rate * min(1.0, (now.last_update - now.n_updates) / (descent.cooldown * now.last_update))
    if descent.adam:  # `speeds` are sums, not means, and both averages start from zero.
        now.speed_fade = max(now.speed_fade * descent.momentum, _TINY)
        now.square_fade = max(now.square_fade * _SQUARES_DECAY, _TINY)
        correction = math.sqrt(1 - now.square_fade)
        rate *= (1 - descent.momentum) / (1 - now.speed_fade) * correction
    l1, l2 = now.l1, now.l2
    for row in range((n_terms + WIDTH - 1) // WIDTH):
        weights = load(space.weights, row)
        slope = load(gradient, row) + l2 * weights + if_less(weights, 0.0, _TINY - l1, _TINY + l1)
        speed = direction = descent.momentum * load(space.speeds, row) + slope
        if descent.adam:
            square = _SQUARES_DECAY * load(space.squares, row) + (1 - _SQUARES_DECAY) * (slope * slope + _TINY)
            store(space.squares, row, square)
            direction = speed / (square_root(square) + _EPSILON * correction)
        store(space.speeds, row, speed)
        store(space.weights, row, _bounded(weights - rate * direction, descent.bound))
        store(gradient, row, zeros_like(gradient))


@inline
def _shuffle(order: Array, first: int, end: int, stream: Stream) -> None:
    """The next steps of a Fisher-Yates shuffle, so that a short training need not shuffle all the rows."""
    for place in range(first, end):
        drawn, row = place + below(stream, len(order) - place), item(order, place)
        put(order, place, item(order, drawn))
        put(order, drawn, row)


@inline
def _draw_from(ends: tuple[float, float], stream: Stream) -> float:
    return ends[0] if ends[0] == ends[1] else ends[0] * (ends[1] / ends[0]) ** uniform(stream)


@inline
def _copy(source: Array, out: Array) -> None:
    for index in range(len(source)):
        out[index] = source[index]


@inline
def _begin(stored: Program, table: Table, descent: Descent, stream: Stream, space: Workspace) -> None:
    now, n_rows = space.progress[0], len(table.rows)
    for term in range(space.weights.size):
        put(space.weights, term, item(stored.weights, term) if term < len(stored.weights) else 0.0)
        put(space.speeds, term, 0.0)
        put(space.squares, term, 0.0)
    _copy(table.rows, space.order)
    prepare_tape(stored, table, space.tape)
    now.rate = _draw_from(descent.learning_rate, stream)
    now.l1 = _draw_from(descent.l1, stream) / descent.penalty_rows
    now.l2 = _draw_from(descent.l2, stream) / descent.penalty_rows
    now.last_update = min(descent.max_updates, max(1, descent.max_work // _update_work(stored, table, descent)))
    now.next_row, now.until_reading = n_rows, descent.rule.period
    now.n_readings = now.best_reading = now.rows_seen = 0
    now.speed_fade, now.square_fade, now.error_sum, now.lowest = 1.0, 1.0, 0.0, math.inf
    now.converged = now.cooling = False


@inline
def _step(program: Program, table: Table, descent: Descent, stream: Stream, space: Workspace) -> None:
    """One update, on the next batch."""
    now, n_rows = space.progress[0], len(table.rows)
    if now.next_row == n_rows:
        now.next_row = 0
        now.evaluations += 1
    rows = part(space.order, now.next_row, min(now.next_row + descent.batch_size, n_rows))
    if len(rows) < n_rows:
        _shuffle(space.order, now.next_row, now.next_row + len(rows), stream)
    for column in range(len(space.tape.jitter)):
        store(space.tape.jitter, column, descent.noise * load(space.normals, below(stream, len(space.normals))))
    now.error_sum += add_gradient(program, table, rows, space.batch, space.tape)
    if descent.rule.kind == EVIDENCE and len(rows) > 1:
        kept = descent.rule.factor * (now.n_updates > 0)
        now.evidence = kept * now.evidence + (1 - kept) * evidence_of(space.tape, len(program.weights), len(rows))
    _update(space, len(program.weights), descent)
    now.next_row += len(rows)
    now.rows_seen += len(rows)
    now.n_updates += 1
    now.until_reading -= 1


@inline
def _has_converged(rule: Rule, now: Any, readings: Array) -> bool:
    if rule.kind == WINDOWS:
        _copy(part(readings, 1, len(readings)), readings)
        readings[-1] = now.error
        return now.error < rule.floor or (now.n_readings >= len(readings) and windows_agree(readings, rule.factor))
    return rule.kind == EVIDENCE and now.n_readings >= rule.span and now.evidence > 0


@inline
def _keep_if_best(program: Program, stored: Program, held_out: Table, space: Workspace) -> None:
    now, loss = space.progress[0], mean_loss(program, held_out, space.batch)
    now.evaluations += 1
    if loss < now.lowest:
        now.lowest, now.best_reading = loss, now.n_readings
        _copy(program.weights, stored.weights)


@fixed_kernel
def descend(
    programs: Programs, table: Table, held_out: Table, descent: Descent, seeds: Array, space: Workspace
) -> int:
    """Train all programs in place. It is called until it returns DONE.

    It returns PAUSED after some work. Under a rule that is a Python function, it returns READING at each reading,
    and the caller may then set `converged` in the progress.
    """
    stream, now, rule, work = new_stream(), space.progress[0], descent.rule, 0
    stream[0] = now.stream
    while now.child < len(seeds):
        stored = program_at(programs, now.child)
        program = Program(stored.units, stored.sources, part(space.weights, 0, len(stored.weights)))
        if now.n_updates == 0:
            restart(stream, seeds[now.child], 0)
            _begin(stored, table, descent, stream, space)
        while True:
            if rule.kind == PATIENCE and (now.until_reading == rule.period or now.n_updates >= now.last_update):
                _keep_if_best(program, stored, held_out, space)
                work += len(program.weights) * len(held_out.rows)
                now.converged = now.n_readings - now.best_reading >= rule.span
            if now.converged and not now.cooling:
                now.last_update = min(now.last_update, int(now.n_updates / (1 - descent.cooldown)))
                now.cooling = True
            if now.n_updates >= now.last_update:
                break
            _step(program, table, descent, stream, space)
            if now.until_reading == 0 and rule.kind != NEVER and not now.cooling:
                now.error, now.n_readings = now.error_sum / now.rows_seen, now.n_readings + 1
                now.error_sum, now.rows_seen, now.until_reading = 0.0, 0, rule.period
                now.converged = _has_converged(rule, now, space.readings)
                if rule.kind == FUNCTION:
                    now.stream = stream[0]
                    return READING
            work += _update_work(program, table, descent)
            if work >= WORK_BETWEEN_PAUSES:
                now.stream = stream[0]
                return PAUSED
        if rule.kind != PATIENCE:
            _copy(program.weights, stored.weights)
        now.child, now.n_updates = now.child + 1, 0
    return DONE
