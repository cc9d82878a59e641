"""Mini-batch gradient descent on any acyclic network."""

import math
from typing import Annotated, Literal, NamedTuple, cast

import numpy as np

import evoframe as ef
from evoframe.kernels import (
    WIDTH,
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
    decode,
    if_less,
    inline,
    item,
    kernel,
    lane_buffer,
    load,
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
    write_back,
    zeros_like,
)
from evoframe_plugins.trainers.stopping import Convergence, TwoWindows, has_converged

_SQUARES_DECAY, _EPSILON = 0.999, 1e-8
# Added to every gradient, so that the running means never decay into slow subnormal numbers.
_TINY = 1e-30


class _Descent(NamedTuple):
    adam: bool
    learning_rate: float
    momentum: float
    bound: float
    batch_size: int
    max_updates: int


class _Workspace(NamedTuple):
    batch: Batch
    tape: Tape
    order: Array
    # Lane buffers, each read as one flat vector.
    weights: Array
    speeds: Array
    squares: Array


@ef.settings
class SGD:
    """Train by mini-batch gradient descent, with momentum or Adam (Kingma and Ba 2015).

    Gradients are means over a batch. `learning_rate` is 0.1 for momentum and 0.02 for Adam, unless given.
    Training ends after `max_epochs` or `max_updates`, or by the rule `stop`; None means no early stop.
    Weights stay within `bound` of zero.
    """

    optimizer: Literal["momentum", "adam"] = "momentum"
    learning_rate: ef.Positive | None = None
    momentum: Annotated[float, ef.Between(0, 0.9999)] = 0.9
    batch_size: ef.Count = 32
    max_epochs: ef.Count = 1000
    max_updates: ef.Count | None = None
    stop: TwoWindows | None = TwoWindows()
    bound: ef.Positive = 30.0

    @ef.hookimpl
    def check_setup(self, algorithm: ef.Algorithm, task: ef.Task) -> None:
        way_out = "Swap in a gradient-free trainer, such as genetic"
        if not isinstance(task, ef.DataTask):
            raise ef.EvoframeError(f"SGD needs gradients, and the task {task.name} gives only rewards. {way_out}.")
        for plugin in algorithm:
            if getattr(plugin, "recurrent", False):
                raise ef.EvoframeError(
                    f"SGD cannot train the recurrent links of {type(plugin).__name__}. {way_out}, "
                    "or set recurrent=False."
                )

    @ef.hookimpl
    def train(self, offspring: ef.Genomes, context: ef.Context) -> ef.Trained:
        n_rows = len(cast(ef.DataTask, context.task).training.rows)
        n_weights = len(offspring.genes.nodes) + len(offspring.genes.links)
        work = 3 * n_weights * max(WIDTH, min(self.batch_size, n_rows)) * self._max_updates(n_rows)
        return ef.Trained.join(context.spread(self._train_share, offspring, work))

    def _updates_an_epoch(self, n_rows: int) -> int:
        return math.ceil(n_rows / self.batch_size)

    def _max_updates(self, n_rows: int) -> int:
        return min(self.max_epochs * self._updates_an_epoch(n_rows), self.max_updates or 2**62)

    def _convergence(self, n_rows: int) -> Convergence:
        if (stop := self.stop) is None:
            return Convergence(0.0, 0.0, 0, np.zeros(0))
        period = stop.updates or self._updates_an_epoch(n_rows)
        return Convergence(stop.factor, stop.floor, period, np.zeros(2 * stop.window))

    def _train_share(self, task: ef.Task, genomes: ef.Genomes, seeds: Array) -> ef.Trained:
        table, (programs, origins) = cast(ef.DataTask, task).training, decode(genomes.genes)
        n_rows, adam = len(table.rows), self.optimizer == "adam"
        rate = self.learning_rate or (0.02 if adam else 0.1)
        descent = _Descent(adam, rate, self.momentum, self.bound, self.batch_size, self._max_updates(n_rows))
        tape = new_tape(int(programs.spans["n_terms"].max()), programs.n_slots)
        vectors = (lane_buffer(len(tape.gradient)) for _ in range(3))
        space = _Workspace(new_batch(table, programs.n_slots), tape, np.empty_like(table.rows), *vectors)
        epochs = _train(programs, table, descent, self._convergence(n_rows), seeds, space)
        write_back(programs.weights, origins, genomes.genes)
        return ef.Trained(genomes, epochs)


@inline
def _bounded(weights: Lanes, bound: float) -> Lanes:
    """NaN, from a run that diverged, goes to a bound as well."""
    return if_less(-bound, weights, if_less(weights, bound, weights, bound), -bound)


@inline
def _update(space: _Workspace, n_terms: int, descent: _Descent, rate: float, epsilon: float) -> None:
    """Step along the gradient on the tape, and clear it."""
    gradient = space.tape.gradient
    for row in range((n_terms + WIDTH - 1) // WIDTH):
        slope = load(gradient, row) + _TINY
        speed = step = descent.momentum * load(space.speeds, row) + slope
        if descent.adam:
            square = _SQUARES_DECAY * load(space.squares, row) + (1 - _SQUARES_DECAY) * (slope * slope + _TINY)
            store(space.squares, row, square)
            step = speed / (square_root(square) + epsilon)
        store(space.speeds, row, speed)
        store(space.weights, row, _bounded(load(space.weights, row) - rate * step, descent.bound))
        store(gradient, row, zeros_like(gradient))


@inline
def _shuffle(order: Array, first: int, end: int, stream: Stream) -> None:
    """The next steps of a Fisher-Yates shuffle, so that a short training need not shuffle all the rows."""
    for place in range(first, end):
        drawn, row = place + below(stream, len(order) - place), item(order, place)
        put(order, place, item(order, drawn))
        put(order, drawn, row)


@inline
def _descend(
    program: Program, table: Table, descent: _Descent, rule: Convergence, stream: Stream, space: _Workspace
) -> int:
    """Train the weights in the workspace, and return the number of epochs begun."""
    n_rows = len(table.rows)
    first, epochs, n_readings, seen, until_reading = n_rows, 0, 0, 0, rule.period
    error, speed_fade, square_fade = 0.0, 1.0, 1.0
    for _ in range(descent.max_updates):
        if first == n_rows:
            first, epochs = 0, epochs + 1
        rows = part(space.order, first, min(first + descent.batch_size, n_rows))
        _shuffle(space.order, first, first + len(rows), stream)
        error += add_gradient(program, table, rows, space.batch, space.tape)
        rate, correction = descent.learning_rate, 1.0
        if descent.adam:  # `speeds` are sums, not means, and both averages start from zero.
            speed_fade = max(speed_fade * descent.momentum, _TINY)
            square_fade = max(square_fade * _SQUARES_DECAY, _TINY)
            correction = math.sqrt(1 - square_fade)
            rate *= (1 - descent.momentum) / (1 - speed_fade) * correction
        _update(space, len(program.weights), descent, rate, _EPSILON * correction)
        first, seen, until_reading = first + len(rows), seen + len(rows), until_reading - 1
        if until_reading == 0:
            if has_converged(rule, n_readings, error / seen):
                break
            n_readings, seen, error, until_reading = n_readings + 1, 0, 0.0, rule.period
    return epochs


@kernel
def _train(
    programs: Programs, table: Table, descent: _Descent, rule: Convergence, seeds: Array, space: _Workspace
) -> int:
    stream, epochs = new_stream(), 0
    for child in range(len(seeds)):
        units, sources, weights = program_at(programs, child)
        program = Program(units, sources, part(space.weights, 0, len(weights)))
        for term in range(space.weights.size):
            put(space.weights, term, item(weights, term) if term < len(weights) else 0.0)
            put(space.speeds, term, 0.0)
            put(space.squares, term, 0.0)
        for place in range(len(table.rows)):
            space.order[place] = table.rows[place]
        prepare_tape(program, table, space.tape)
        restart(stream, seeds[child], 0)
        epochs += _descend(program, table, descent, rule, stream, space)
        for term in range(len(weights)):
            weights[term] = program.weights[term]
    return epochs
