"""One CMA-ES search at a time, which lasts for many generations."""

import math
from collections.abc import Generator
from functools import partial
from typing import Any, ClassVar

import numpy as np
from deap import cma

import evoframe as ef
from evoframe.kernels import Array, decode, write_back
from evoframe_plugins.trainers.cma import draw_samples, learn

# A search that sets a record is charged this part of its evaluations, so that its kind gets more turns.
_RECORD_DISCOUNT, _RECORD_GAIN = 0.3, 0.02
# A warm search's step is about this part of the weights' size, and its network up to this many genes larger.
_WARM_STEP, _WARM_GROWTH = 0.3, 30
_FINE_STEP, _LEAST_GAIN = 0.03, 0.01
_KEPT = ("sigma", "centroid", "C", "pc", "ps", "update_count")


@ef.settings
class FocusedCMA:
    """Spend all evaluations on one network at a time, by DEAP's CMA-ES, for as long as it makes progress.

    Each generation the search goes on for about `evaluations`, and the children become its latest networks. It ends
    when two windows of its scores differ by under 1%; `patience` lengthens them. The next search is one of two
    kinds, which share the evaluations, with more for the one that sets records:

    - A warm one takes a child that has grown a little, and trains all its weights from where they are.
    - A cold one starts again from zero with the step `sigma`, on the first search's topology, and without biases.
      Many control tasks are symmetric, and are then solved many times sooner.

    The first search is of the best genome, and leaves biases of zero as they are. If the run began with copies of
    saved networks, it refines that genome in small steps instead. A round tries at least as many vectors as there
    are children, side by side on the run's workers. Of more than `max_weights`, only that many are trained in one
    search, drawn at random.
    """

    evaluations: ef.Count = 96
    sigma: ef.Positive = 1.0
    patience: ef.Positive = 1.0
    max_weights: ef.Count = 128
    bound: ef.Positive = 30.0
    replaces_children: ClassVar[bool] = True

    @ef.hookimpl(wrapper=True)
    def initialize(self, context: ef.Context) -> Generator[None, Any, Any]:
        genomes = yield
        if isinstance(genomes, ef.Genomes):
            weights = np.split(genomes.genes.links["weight"], genomes.genes.link_start[1:-1])
            n_distinct = len({each.tobytes() for each in weights if each.any()})
            context.state["copies"] = 0 < n_distinct < len(weights)
        return genomes

    @ef.hookimpl(wrapper=True)
    def select_parents(self, population: ef.Population, context: ef.Context) -> Generator[None, Any, Any]:
        if "search" not in context.state:
            context.state["leader"] = population.genomes.take(population.ranking[:1])
        return (yield)

    @ef.hookimpl
    def train(self, offspring: ef.Genomes, context: ef.Context) -> ef.Trained:
        state, rng = context.state, context.rng
        search = state["search"] = state.get("search") or self._begin(offspring, state, rng)
        strategy, spent = _strategy_of(search, len(offspring)), 0
        best, lowest, variants = strategy.centroid, math.inf, _Variants(search, self.bound)
        while spent < self.evaluations and "search" in state:
            samples = draw_samples(strategy, rng)
            losses = _losses(variants(samples), context.part(spent))
            spent += len(samples)
            if losses.min() == math.inf:  # None is valid, so it has strayed too far.
                strategy.sigma /= 3
                continue
            if context.task.noisy or losses.min() <= lowest:  # Rounds meet different noise.
                best, lowest = samples[losses.argmin()], losses.min()
            if not self._learn(search, strategy, samples, losses, context.task.noisy):
                _end(state)
        if lowest == math.inf:
            search.update(level=math.inf, spent=search["spent"] + spent)
            _end(state)
            return ef.Trained(offspring, spent)
        search.update({name: getattr(strategy, name) for name in _KEPT})
        near = (strategy.centroid + draw_samples(strategy, rng)) / 2
        children = np.vstack([best, strategy.centroid, near])[: len(offspring)]
        return ef.Trained(variants(np.nan_to_num(children)), spent)

    def _begin(self, children: ef.Genomes, state: dict[str, Any], rng: np.random.Generator) -> dict[str, Any]:
        charged, is_first = state.setdefault("charged", {"cold": 0.0, "warm": 0.0}), "first" not in state
        kind, genome = min(charged, key=charged.get), state.setdefault("first", state["leader"])
        refines = is_first and state.get("copies", True)  # Without a first population, the run was resumed.
        if kind == "warm":
            size = state["leader"].sizes[0]
            excess = np.log(children.sizes / (size + rng.random() * max(size / 2, _WARM_GROWTH)))
            genome = children.take([np.maximum(excess, -3 * excess).argmin()])
        programs, origins = decode(genome.genes, to_train=True)
        weights, is_link, sigma = programs.weights.astype(np.float64), origins >= 0, self.sigma
        magnitude = math.sqrt(np.mean(weights**2))
        if kind == "warm":
            sigma = _WARM_STEP * max(magnitude, self.sigma) * 2 ** rng.uniform(-3, 1)
        elif refines:
            kind, sigma = "warm", _FINE_STEP * (magnitude or self.sigma)
        elif not is_first:
            weights[:] = 0
        free = np.flatnonzero(is_link | (weights != 0) | (kind == "warm") | (not is_link.any()))
        free = np.sort(rng.permutation(free)[: self.max_weights])
        strategy = cma.Strategy(np.clip(weights[free], -self.bound, self.bound), sigma)
        search = {"kind": kind, "genome": genome, "weights": weights, "free": free, "levels": [], "spent": 0}
        return search | {name: getattr(strategy, name) for name in _KEPT}

    def _learn(self, search: dict[str, Any], strategy: Any, samples: Array, losses: Array, noisy: bool) -> bool:
        """False when the search has nothing more to give."""
        healthy, levels = learn(strategy, samples, losses), search["levels"]
        if losses.min() == losses.max():  # On a plateau, look further.
            strategy.sigma *= 1.5
        window = math.ceil(self.patience * (1 + noisy) * (5 + 10 * strategy.dim / strategy.lambda_))
        with np.errstate(all="ignore"):
            levels.append(float(np.sort(losses)[: len(losses) // 2].mean()))
            del levels[1 : -2 * window]
            earlier, recent = float(np.mean(levels[:-window][-window:] or levels)), float(np.mean(levels[-window:]))
        search.update(level=recent, spent=search["spent"] + len(losses))
        # As a part of the level, but at most of all that was gained, so that an offset does not matter.
        bar = _LEAST_GAIN * min(abs(recent), abs(levels[0] - recent))
        progress = len(levels) < 2 * window or earlier - recent > bar
        return healthy and progress and 1e-6 < strategy.sigma * strategy.diagD[-1] < self.bound


class _Variants:
    """Makes a search's genome with each of some samples as its free weights."""

    def __init__(self, search: dict[str, Any], bound: float) -> None:
        self._genome, self._bound = search["genome"].copy(), bound
        programs, origins = decode(self._genome.genes, to_train=True)
        programs.weights[:] = search["weights"]
        write_back(programs.weights, origins, self._genome.genes)
        self._origins = origins[search["free"]]
        # From one copy to the next. A node's index has its bits inverted, and so falls.
        self._steps = np.where(self._origins >= 0, len(self._genome.genes.links), -len(self._genome.genes.nodes))

    def __call__(self, samples: Array) -> ef.Genomes:
        genomes = self._genome.take(np.zeros(len(samples), np.int64))
        origins = self._origins + np.arange(len(samples))[:, np.newaxis] * self._steps
        weights = np.clip(samples, -self._bound, self._bound).astype(np.float32).reshape(origins.shape)
        write_back(weights.ravel(), origins.ravel(), genomes.genes)
        return genomes


def _strategy_of(search: dict[str, Any], n_children: int) -> Any:
    size = max(n_children, 2 * round(2 + 1.5 * math.log(len(search["free"]))))
    strategy = cma.Strategy(search["centroid"], search["sigma"], lambda_=size, cmatrix=search["C"])
    vars(strategy).update({name: search[name] for name in ("pc", "ps", "update_count")})
    return strategy


def _end(state: dict[str, Any]) -> None:
    search, record = state.pop("search"), state.get("record", math.inf)
    is_record = search["level"] < record - _RECORD_GAIN * abs(record)  # Never the first: that gives NaN.
    state["charged"][search["kind"]] += search["spent"] * (_RECORD_DISCOUNT if is_record else 1)
    state["record"] = min(record, search["level"])


def _losses(genomes: ef.Genomes, context: ef.Context) -> Array:
    work = context.task.work(genomes, training=True)
    shares = context.spread(
        partial(_share_losses, context.seed), genomes, work, instead=lambda _: np.full(1, np.inf)
    )
    return np.fmin(np.concatenate(shares), np.inf)


def _share_losses(seed: int, task: ef.Task, genomes: ef.Genomes, _: Array) -> Array:
    return task.losses(decode(genomes.genes)[0], seed)
