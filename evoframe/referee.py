"""On a noisy task, a generation's best score is its luckiest. So the result is chosen on fresh trials."""

import math

import numpy as np

from evoframe.context import RunState
from evoframe.kernels import Array
from evoframe.population import Individual
from evoframe.records import Champion, Records
from evoframe.scoring import trials

# A challenger meets the champion's latest trials in rounds that end at these counts, and leaves once it is behind.
_ROUNDS = (2, 4, 8, 16)
PANEL = _ROUNDS[-1]
_TEST_ROUNDS = (10, 30, 100)
# A test is tried many times in a run, so it must be passed by this many standard errors.
_MARGIN = 3
# Workers are lost by chance, but a network that fails more often than this passes no test.
_MOST_NANS = 0.05


class Referee:
    def __init__(self, run: RunState, records: Records) -> None:
        self._run, self._records, self._sign = run, records, 1 if run.task.maximize else -1

    def challenge(self, challenger: Individual) -> None:
        """Each generation the oldest trial makes way for a new one, so that a champion's luck wears off."""
        records, now = self._records, self._run.generation

        def panel(first: int, end: int) -> list[int]:
            return [self._run.seed_at(now - age, "panel") for age in range(first, end)]

        if (champion := records.champion) is None:
            records.champion = self._crowned(challenger, self._counted(challenger, panel(0, PANEL)))
            return
        held = np.append(self._counted(champion.individual, panel(0, 1)), champion.scores[:-1])
        records.champion = self._crowned(champion.individual, held)._replace(report=champion.report)
        if challenger.has_genes_of(champion.individual):
            return
        scores = np.zeros(0)
        for count in _ROUNDS:
            scores = np.append(scores, self._counted(challenger, panel(len(scores), count)))
            mine, theirs = self._standing(scores), self._standing(held[:count])
            if mine < theirs or (mine == theirs and (count == PANEL or (held == held[0]).all())):
                return
        records.champion = self._crowned(challenger, scores)

    def confirms(self, bar: float, generation: int) -> bool:
        """Whether the champion reaches this fitness on 100 fresh trials. If so, their mean is its report."""
        champion = self._records.champion
        if champion is None or not self._would_pass(champion.scores, bar):
            return False
        scores = np.zeros(0)
        for count in _TEST_ROUNDS:
            seeds = [self._run.seed_at(generation, f"test {index}") for index in range(len(scores), count)]
            scores = np.append(scores, self._uncounted(champion.individual, seeds))
            if not self._would_pass(scores, bar):
                return False
        self._records.champion = champion._replace(report=_mean(scores))
        return True

    def report(self) -> None:
        """Measure the champion on trials that had no part in choosing it."""
        if (champion := self._records.champion) is not None and champion.report is None:
            seeds = [self._run.seed_at(0, f"report {index}") for index in range(_TEST_ROUNDS[-1])]
            if not math.isnan(mean := _mean(self._uncounted(champion.individual, seeds))):
                self._records.champion = champion._replace(report=mean)

    def scores_as_before(self, champion: Champion, generation: int) -> bool:
        """Whether its latest trial, made in this generation, still gives the same."""
        (now,) = self._uncounted(champion.individual, [self._run.seed_at(generation, "panel")])
        has_changed = math.isfinite(now) and abs(now - champion.scores[0]) > 1e-6 * abs(now)
        return not has_changed

    def _counted(self, individual: Individual, seeds: list[int]) -> Array:
        self._records.evaluations += len(seeds)
        return trials(self._run, individual.genome, seeds)

    def _uncounted(self, individual: Individual, seeds: list[int]) -> Array:
        try:
            return trials(self._run, individual.genome, seeds)
        finally:
            self._run.workers.take_lost()

    def _crowned(self, individual: Individual, scores: Array) -> Champion:
        mean = _mean(scores)
        return Champion(individual.with_fitness(individual.fitness.values[0] if math.isnan(mean) else mean), scores)

    def _standing(self, scores: Array) -> tuple[int, float]:
        """NaN ranks last."""
        mean = self._sign * _mean(scores)
        return int((scores == scores).sum()), mean if mean == mean else -math.inf

    def _would_pass(self, scores: Array, bar: float) -> bool:
        """If a whole test went on like this."""
        valid = scores[scores == scores]
        if len(valid) < (1 - _MOST_NANS) * len(scores):
            return False
        with np.errstate(all="ignore"):
            error = float(np.std(valid - valid[0])) / math.sqrt(_TEST_ROUNDS[-1])
        return self._sign * _mean(valid) - _MARGIN * (error if error == error else 0) >= self._sign * bar


def _mean(scores: Array) -> float:
    """Of those that are not NaN. That of equal scores is exact."""
    valid = scores[scores == scores]
    with np.errstate(all="ignore"):
        return float(np.clip(np.sum(valid / len(valid)), valid.min(), valid.max())) if len(valid) else math.nan
