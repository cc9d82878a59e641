"""Scoring a population, wherever the run's workers are."""

from functools import partial

import numpy as np

from evoframe.context import RunState
from evoframe.genomes import Genomes
from evoframe.kernels import Array, decode
from evoframe.tasks.base import Scores, Task


def evaluate(run: RunState, genomes: Genomes) -> Scores:
    """The scores of all these genomes."""
    job = partial(_score_share, run.seed_for("evaluate"))
    shares = run.workers.spread(job, genomes, np.arange(len(genomes)), run.task.work(genomes), _no_scores)
    return shares[0] if len(shares) == 1 else Scores(*map(np.concatenate, zip(*shares, strict=True)))


def _score_share(seed: int, task: Task, genomes: Genomes, _: Array) -> Scores:
    return task.score(decode(genomes.genes)[0], seed)


def trials(run: RunState, genome: Genomes, seeds: list[int]) -> Array:
    """One genome's score in a trial for each seed."""
    copies = genome.take([0] * len(seeds))
    return np.concatenate(run.workers.spread(_trials, copies, np.array(seeds), run.task.work(copies), _nans))


def _trials(task: Task, copies: Genomes, seeds: Array) -> Array:
    return task.trials(decode(copies.take([0]).genes)[0], seeds.tolist())


def training_losses(run: RunState, genomes: Genomes) -> Array:
    """What an algorithm without a trainer breeds by, or it would learn from the held-out rows alone."""
    work = run.task.work(genomes, training=True)
    return np.concatenate(run.workers.spread(_training_losses, genomes, np.arange(len(genomes)), work, _nans))


def _training_losses(task: Task, genomes: Genomes, _: Array) -> Array:
    return task.losses(decode(genomes.genes)[0], 0)


def _nans(genomes: Genomes) -> Array:
    return np.full(len(genomes), np.nan)


def _no_scores(genomes: Genomes) -> Scores:
    return Scores.unsolved(_nans(genomes))
