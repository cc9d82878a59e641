"""The kernel of mini-batch gradient descent on a CPU."""

from typing import NamedTuple

import numpy as np

from evoframe.kernels import (
    WIDTH,
    WORK_BETWEEN_PAUSES,
    Array,
    Batch,
    Program,
    Programs,
    Stream,
    Table,
    Tape,
    add_gradient,
    below,
    fixed_kernel,
    inline,
    item,
    lane_buffers,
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
    store,
    zeros_like,
)
from evoframe_plugins.trainers.schedule import (
    NORMALS,
    PROGRESS,
    Descent,
    batch_of,
    begin_child,
    begin_update,
    end_update,
    is_finished,
    note_evidence,
    note_held_out,
    update_work,
    wants_held_out,
)
from evoframe_plugins.trainers.stopping import EVIDENCE, FUNCTION, PATIENCE, evidence_of
from evoframe_plugins.trainers.updates import step_of, update_row

DONE, PAUSED, READING = range(3)


class Workspace(NamedTuple):
    progress: Array
    batch: Batch
    tape: Tape
    order: Array
    draws: Array
    readings: Array
    normals: Array
    # Lane buffers, each read as one flat vector.
    speeds: Array
    squares: Array


def new_workspace(programs: Programs, table: Table, descent: Descent) -> Workspace:
    rule, n_jittered = descent.rule, table.inputs.shape[1] if descent.noise else 0
    tape = new_tape(int(programs.spans["n_terms"].max()), programs.n_slots, rule.kind == EVIDENCE, n_jittered)
    batch, order = new_batch(table, programs.n_slots), np.empty_like(table.rows)
    readings, vectors = np.zeros(descent.n_kept_readings), lane_buffers(len(tape.weights), len(tape.weights))
    draws = np.empty_like(table.rows[: descent.batch_size])
    return Workspace(np.zeros(1, PROGRESS), batch, tape, order, draws, readings, NORMALS, *vectors)


@inline
def _shuffle(order: Array, first: int, end: int, stream: Stream, draws: Array) -> None:
    """The next steps of a Fisher-Yates shuffle, so that a short training need not shuffle all the rows."""
    for place in range(first, end):  # By itself, this loop is vectorised.
        put(draws, place - first, place + below(stream, len(order) - place))
    for place in range(first, end):
        drawn, row = item(draws, place - first), item(order, place)
        put(order, place, item(order, drawn))
        put(order, drawn, row)


@inline
def _copy(source: Array, out: Array) -> None:
    for index in range(len(source)):
        out[index] = source[index]


@inline
def _begin(stored: Program, table: Table, descent: Descent, stream: Stream, space: Workspace) -> None:
    for term in range(space.tape.weights.size):
        put(space.tape.weights, term, item(stored.weights, term) if term < len(stored.weights) else 0.0)
        put(space.speeds, term, 0.0)
        put(space.squares, term, 0.0)
    for column in range(table.inputs.shape[1]):  # Unused lanes keep an earlier child's noise, and can overflow.
        store(space.batch.values, 1 + column, zeros_like(space.batch.values))
    _copy(table.rows, space.order)
    prepare_tape(stored, table, space.tape)
    begin_child(space.progress[0], stored, table, descent, stream)


@inline
def _update(program: Program, table: Table, descent: Descent, stream: Stream, space: Workspace) -> bool:
    """On the next batch. True if it took a reading."""
    now, tape, n_rows, n_terms = space.progress[0], space.tape, len(table.rows), len(program.weights)
    begin_update(now, descent, n_rows)
    first, end = batch_of(now, descent, n_rows)
    if end - first < n_rows:
        _shuffle(space.order, first, end, stream, space.draws)
    for column in range(len(tape.jitter)):
        store(tape.jitter, column, descent.noise * load(space.normals, below(stream, len(space.normals))))
    now.error_sum += add_gradient(program, table, part(space.order, first, end), space.batch, tape)
    if descent.rule.kind == EVIDENCE and end - first > 1:
        note_evidence(now, descent.rule, evidence_of(tape.gradient, tape.squares, n_terms, end - first))
    step = step_of(now, descent)
    for row in range((n_terms + WIDTH - 1) // WIDTH):
        update_row(tape.weights, tape.gradient, space.speeds, space.squares, row, step)
    return end_update(now, descent.rule, end - first, space.readings)


@fixed_kernel
def descend(
    programs: Programs, table: Table, held_out: Table, descent: Descent, seeds: Array, space: Workspace
) -> int:
    """Train the programs in place, from the progress's `child` to the last seed. It is called until DONE.

    It returns PAUSED after some work. Under a rule that is a Python function, it returns READING at each reading,
    and the caller may then set `converged` in the progress.
    """
    stream, now, rule, work = new_stream(), space.progress[0], descent.rule, 0
    stream[0] = now.stream
    while now.child < len(seeds):
        stored = program_at(programs, now.child)
        program = Program(stored.units, stored.sources, part(space.tape.weights, 0, len(stored.weights)))
        if now.n_updates == 0:
            restart(stream, seeds[now.child], 0)
            _begin(stored, table, descent, stream, space)
        while True:
            if wants_held_out(now, rule):
                work += len(program.weights) * len(held_out.rows)
                if note_held_out(now, rule, mean_loss(program, held_out, space.batch)):
                    _copy(program.weights, stored.weights)
            if is_finished(now, descent):
                break
            asks = _update(program, table, descent, stream, space) and rule.kind == FUNCTION
            work += update_work(program, table, descent)
            if asks or work >= WORK_BETWEEN_PAUSES:
                now.stream = stream[0]
                return READING if asks else PAUSED
        if rule.kind != PATIENCE:
            _copy(program.weights, stored.weights)
        now.child, now.n_updates = now.child + 1, 0
    return DONE
