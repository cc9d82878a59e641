"""Mini-batch gradient descent on any acyclic network."""

import math
from typing import Annotated, Literal, NamedTuple, TypeAlias, cast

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
    uniform,
    write_back,
    zeros_like,
)
from evoframe_plugins.choices import NonNegative
from evoframe_plugins.trainers.stopping import Convergence, TwoWindows, has_converged

_SQUARES_DECAY, _EPSILON = 0.999, 1e-8
# Added to every gradient, so that the running means never decay into slow subnormal numbers.
_TINY = 1e-30

_Range: TypeAlias = tuple[ef.Positive, ef.Positive]


class _Descent(NamedTuple):
    adam: bool
    learning_rate: tuple[float, float]
    momentum: float
    bound: float
    batch_size: int
    max_updates: int
    l1: tuple[float, float]
    l2: tuple[float, float]
    cooldown: float


class _Step(NamedTuple):
    rate: float
    epsilon: float
    l1: float
    l2: float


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
    The last `cooldown` of a child's updates lower the learning rate to zero, which settles the noise of the
    batches. They come after the stopping rule is met, and within the limits.

    Weights stay within `bound` of zero. The penalties `l1 * sum(abs(w))` and `l2 * sum(w**2) / 2` are added to the
    loss summed over all rows, so they count most where rows are few. If they or `learning_rate` are a pair
    (low, high), each child draws its own, uniform in the logarithm, and selection finds what suits the task.
    """

    optimizer: Literal["momentum", "adam"] = "momentum"
    learning_rate: ef.Positive | _Range | None = None
    momentum: Annotated[float, ef.Between(0, 0.9999)] = 0.9
    batch_size: ef.Count = 32
    max_epochs: ef.Count = 1000
    max_updates: ef.Count | None = None
    stop: TwoWindows | None = TwoWindows()
    bound: ef.Positive = 30.0
    l1: NonNegative | _Range = 0.0
    l2: NonNegative | _Range = 0.0
    cooldown: Annotated[float, ef.Between(0, 0.9)] = 0.0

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

    def _descent(self, n_rows: int) -> _Descent:
        adam = self.optimizer == "adam"
        settings = self.learning_rate or (0.02 if adam else 0.1), self.l1, self.l2
        rate, l1, l2 = (each if isinstance(each, tuple) else (each, each) for each in settings)
        n_updates = self._max_updates(n_rows)
        return _Descent(adam, rate, self.momentum, self.bound, self.batch_size, n_updates, l1, l2, self.cooldown)

    def _convergence(self, n_rows: int) -> Convergence:
        if (stop := self.stop) is None:
            return Convergence(0.0, 0.0, 0, np.zeros(0))
        period = stop.updates or self._updates_an_epoch(n_rows)
        return Convergence(stop.factor, stop.floor, period, np.zeros(2 * stop.window))

    def _train_share(self, task: ef.Task, genomes: ef.Genomes, seeds: Array) -> ef.Trained:
        table, (programs, origins) = cast(ef.DataTask, task).training, decode(genomes.genes, to_train=True)
        n_rows = len(table.rows)
        tape = new_tape(int(programs.spans["n_terms"].max()), programs.n_slots)
        vectors = (lane_buffer(len(tape.gradient)) for _ in range(3))
        space = _Workspace(new_batch(table, programs.n_slots), tape, np.empty_like(table.rows), *vectors)
        epochs = _train(programs, table, self._descent(n_rows), self._convergence(n_rows), seeds, space)
        write_back(programs.weights, origins, genomes.genes)
        return ef.Trained(genomes, epochs)


@inline
def _bounded(weights: Lanes, bound: float) -> Lanes:
    """NaN, from a run that diverged, goes to a bound as well."""
    return if_less(-bound, weights, if_less(weights, bound, weights, bound), -bound)


@inline
def _update(space: _Workspace, n_terms: int, descent: _Descent, step: _Step) -> None:
    """Step along the gradient on the tape, and clear it."""
    gradient = space.tape.gradient
    for row in range((n_terms + WIDTH - 1) // WIDTH):
        weights = load(space.weights, row)
        slope = load(gradient, row) + step.l2 * weights + if_less(weights, 0.0, _TINY - step.l1, _TINY + step.l1)
        speed = direction = descent.momentum * load(space.speeds, row) + slope
        if descent.adam:
            square = _SQUARES_DECAY * load(space.squares, row) + (1 - _SQUARES_DECAY) * (slope * slope + _TINY)
            store(space.squares, row, square)
            direction = speed / (square_root(square) + step.epsilon)
        store(space.speeds, row, speed)
        store(space.weights, row, _bounded(weights - step.rate * direction, descent.bound))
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
def _descend(
    program: Program, table: Table, descent: _Descent, rule: Convergence, stream: Stream, space: _Workspace
) -> int:
    """Train the weights in the workspace, and return the number of epochs begun."""
    n_rows, n_updates, last = len(table.rows), 0, descent.max_updates
    first, epochs, n_readings, seen, until_reading = n_rows, 0, 0, 0, rule.period
    error, speed_fade, square_fade = 0.0, 1.0, 1.0
    full_rate = _draw_from(descent.learning_rate, stream)
    l1, l2 = _draw_from(descent.l1, stream) / n_rows, _draw_from(descent.l2, stream) / n_rows
    while n_updates < last:
        if first == n_rows:
            first, epochs = 0, epochs + 1
        rows = part(space.order, first, min(first + descent.batch_size, n_rows))
        _shuffle(space.order, first, first + len(rows), stream)
        error += add_gradient(program, table, rows, space.batch, space.tape)
        rate, correction = full_rate * min(1.0, (last - n_updates) / (descent.cooldown * last)), 1.0
        if descent.adam:  # `speeds` are sums, not means, and both averages start from zero.
            speed_fade = max(speed_fade * descent.momentum, _TINY)
            square_fade = max(square_fade * _SQUARES_DECAY, _TINY)
            correction = math.sqrt(1 - square_fade)
            rate *= (1 - descent.momentum) / (1 - speed_fade) * correction
        _update(space, len(program.weights), descent, _Step(rate, _EPSILON * correction, l1, l2))
        first, seen, n_updates, until_reading = (
            first + len(rows),
            seen + len(rows),
            n_updates + 1,
            until_reading - 1,
        )
        if until_reading == 0 and has_converged(rule, n_readings, error / seen):
            last = min(last, int(n_updates / (1 - descent.cooldown)))
        elif until_reading == 0:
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
