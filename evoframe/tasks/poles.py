"""Two poles on one cart, as in the program of Stanley and Miikkulainen (2002)."""

import math
from itertools import product
from typing import NamedTuple, TypeAlias

import numpy as np

from evoframe.coding import Coding, no_scaling
from evoframe.genomes import Genomes
from evoframe.kernels import CompiledNetwork, Programs, fixed_kernel, inline, pause, reset, step
from evoframe.network import Network, networks_in
from evoframe.tasks.base import Scores, Task

_GRAVITY, _FRICTION, _MOST_FORCE = -9.8, 2e-6, 10.0
_LONG, _SHORT = (0.1, 0.5), (0.01, 0.05)  # A pole's mass and half its length. The cart's mass is 1.
_TRACK, _MOST_TILT, _TICK = 2.4, 0.628329, 0.01
_SOLVED_STEPS, _DAMPING_STEPS, _DAMPING_WINDOW = 100_000, 1000, 100
_ENOUGH_STARTS = 200
_WORK_OF_A_STEP, _USUAL_STEPS = 500, 200


class State(NamedTuple):
    position: float
    speed: float
    long_angle: float
    long_speed: float
    short_angle: float
    short_speed: float


_Pole: TypeAlias = tuple[float, float]
_START = State(0.0, 0.0, 0.07, 0.0, 0.0, 0.0)
_OTHER_STARTS = [
    State(4.32 * a - 2.16, 2.70 * b - 1.35, 0.12566304 * c - 0.06283152, 0.30019504 * d - 0.15009752, 0.0, 0.0)
    for a, b, c, d in product((0.05, 0.25, 0.5, 0.75, 0.95), repeat=4)
]


class DoublePole(Task):
    """The network sees the state over (4.8, 2, 0.52, 2, 0.52, 2), and pushes with 20 * (output - 0.5) newtons."""

    kind, maximize, output_activation = "rewards", True, "sigmoid"
    patience = 10.0  # Fitness says little about how near a solution is.

    def __init__(self, velocities: bool) -> None:
        self.name = "double-pole" if velocities else "double-pole-no-velocity"
        self.fitness_name = "steps survived" if velocities else "the damping fitness of Gruau"
        self.memory, n_inputs = not velocities, 6 if velocities else 3
        self.coding = Coding(n_inputs, no_scaling(n_inputs + 1))

    def score(self, programs: Programs, seed: int) -> Scores:
        fitness = np.array([self._fitness(network.compiled()) for network in networks_in(programs, self.coding)])
        return Scores.unsolved(fitness) if self.memory else Scores(fitness, fitness == _SOLVED_STEPS)

    def passes_final_test(self, network: Network) -> bool:
        """100,000 steps, and 1,000 steps from 200 of 625 other starts."""
        if not self.memory or balance(compiled := network.compiled(), _START, _SOLVED_STEPS)[0] < _SOLVED_STEPS:
            return False
        survived = (balance(compiled, start, _DAMPING_STEPS)[0] == _DAMPING_STEPS for start in _OTHER_STARTS)
        return sum(survived) >= _ENOUGH_STARTS

    def work(self, genomes: Genomes, training: bool = False) -> float:
        return _USUAL_STEPS * (_WORK_OF_A_STEP * len(genomes) + len(genomes.genes.links))

    def _fitness(self, network: CompiledNetwork) -> float:
        pause()
        if not self.memory:
            return float(balance(network, _START, _SOLVED_STEPS)[0])
        steps, jiggle = balance(network, _START, _DAMPING_STEPS)
        if steps < _DAMPING_STEPS:  # Only now is it known which steps were the last.
            jiggle = balance(network, _START, steps)[1] if steps >= _DAMPING_WINDOW else math.inf
        return 0.1 * steps / _DAMPING_STEPS + 0.9 * 0.75 / jiggle


def double_pole() -> DoublePole:
    """Balance two poles on a cart for 100,000 steps, seeing positions and velocities."""
    return DoublePole(velocities=True)


def double_pole_no_velocity() -> DoublePole:
    """Balance two poles on a cart, seeing only positions, which takes recurrent links.

    Fitness rewards damping, over 1,000 steps (Gruau and others 1996). A generation's best network solves the task
    if it lasts 100,000 steps, and 1,000 steps from 200 of 625 other starts.
    """
    return DoublePole(velocities=False)


@inline
def _pole_terms(pole: _Pole, angle: float, speed: float) -> tuple[float, float, float, float]:
    """Its force on the cart, its effective mass, and the two parts of its own acceleration."""
    (mass, length), sine, cosine = pole, math.sin(angle), math.cos(angle)
    pull = _FRICTION * speed / (mass * length) + _GRAVITY * sine
    force = mass * length * speed**2 * sine + 0.75 * mass * cosine * pull
    return force, mass * (1 - 0.75 * cosine**2), -0.75 * cosine / length, -0.75 * pull / length


@inline
def _slopes(state: State, force: float) -> State:
    long = _pole_terms(_LONG, state.long_angle, state.long_speed)
    short = _pole_terms(_SHORT, state.short_angle, state.short_speed)
    push = (force + long[0] + short[0]) / (1 + long[1] + short[1])
    return State(
        state.speed, push, state.long_speed, push * long[2] + long[3], state.short_speed, push * short[2] + short[3]
    )


@inline
def _moved(state: State, slopes: State, time: float) -> State:
    return State(
        state[0] + time * slopes[0],
        state[1] + time * slopes[1],
        state[2] + time * slopes[2],
        state[3] + time * slopes[3],
        state[4] + time * slopes[4],
        state[5] + time * slopes[5],
    )


@inline
def _runge_kutta(state: State, force: float) -> State:
    after = ahead = state
    for weight, reach in ((1 / 6, 0.5), (1 / 3, 0.5), (1 / 3, 1.0), (1 / 6, 0.0)):
        slopes = _slopes(ahead, force)
        after, ahead = _moved(after, slopes, weight * _TICK), _moved(state, slopes, reach * _TICK)
    return after


@fixed_kernel
def balance(network: CompiledNetwork, state: State, most_steps: int) -> tuple[int, float]:
    """The steps survived, and how much the cart and the long pole moved in the last 100 of `most_steps`."""
    reset(network)
    jiggle = 0.0
    for steps in range(most_steps):
        position, long_angle, short_angle = state.position / 4.8, state.long_angle / 0.52, state.short_angle / 0.52
        if len(network.scaling) == 4:
            step(network, (position, long_angle, short_angle))
        else:
            step(
                network,
                (position, state.speed / 2, long_angle, state.long_speed / 2, short_angle, state.short_speed / 2),
            )
        for _ in range(2):
            state = _runge_kutta(state, 2 * _MOST_FORCE * (network.outputs[0] - 0.5))
        if not (abs(state.position) <= _TRACK and max(abs(state.long_angle), abs(state.short_angle)) <= _MOST_TILT):
            return steps, jiggle
        if steps >= most_steps - _DAMPING_WINDOW:
            jiggle += abs(state.position) + abs(state.speed) + abs(state.long_angle) + abs(state.long_speed)
    return most_steps, jiggle
