"""Rates and medians with their intervals, and tests between pairs. SciPy's statistics load only when needed."""

import math
import statistics
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from evoframe.comparing.terms import Run, Terms

CONFIDENCE = 0.95
# With fewer, not even the least and the greatest value hold the median with that confidence.
FEWEST_FOR_AN_INTERVAL = 6
_PERMUTATIONS, _BEYOND_DOUBT = 20_000, 1e-4


class Estimate(NamedTuple):
    """A value and its 95% interval. NaN stands for what there are too few runs to tell."""

    value: float
    low: float
    high: float


class Summary(NamedTuple):
    """One algorithm's runs. All but the counts and `success_rate` are medians.

    Where runs can succeed, `evaluations` and `seconds` are those to success, and infinite for a run without.
    A run that failed has the worst `fitness`, and is left out of the sizes and of what was merely spent.
    """

    runs: int
    successes: int
    errors: int
    success_rate: Estimate | None
    evaluations: Estimate
    seconds: Estimate
    fitness: Estimate
    hidden: Estimate
    links: Estimate


class Pair(NamedTuple):
    """A two-sided Mann-Whitney test. `wins` is the chance that a run of `first` beats one of `second`."""

    first: str
    second: str
    measure: str
    wins: float
    p: float
    corrected_p: float

    @property
    def better(self) -> str | None:
        """None unless the difference is significant at 5%."""
        if self.corrected_p >= 1 - CONFIDENCE:
            return None
        return self.first if self.wins > 0.5 else self.second


def summarize(runs: Sequence[Run], terms: Terms, can_succeed: bool) -> Summary:
    from scipy import stats

    def known(name: str) -> list[float]:
        return [getattr(run, name) for run in runs if run.fitness is not None]

    successes, rate = sum(run.success for run in runs), None
    if can_succeed:
        low, high = stats.binomtest(successes, len(runs)).proportion_ci(CONFIDENCE, "wilson")
        rate = Estimate(successes / len(runs), float(low), float(high))
    costs = (_to_success(runs, name) if can_succeed else known(name) for name in ("evaluations", "seconds"))
    medians = map(_median, (*costs, _fitness(runs, terms), known("hidden"), known("links")))
    return Summary(len(runs), successes, sum(bool(run.error) for run in runs), rate, *medians)


def compare_pairs(groups: dict[str, list[Run]], terms: Terms) -> list[Pair]:
    """Successes rank by their cost, and after them the other runs by fitness. With Holm's correction."""
    cost, pairs = "seconds" if list(terms.budget.limits) == ["seconds"] else "evaluations", []
    for first, second in combinations(groups, 2):
        both = groups[first] + groups[second]
        measure = f"{cost} to success" if any(run.success for run in both) else "final fitness"
        fitness = np.array(_fitness(both, terms)) * (1 if terms.maximize else -1)
        merit = np.column_stack(
            [-np.array(_to_success(both, cost)), np.where([run.success for run in both], 0, fitness)]
        )
        pairs.append(Pair(first, second, measure, *_rank_test(merit, len(groups[first])), math.nan))
    corrected = 0.0
    for rank, index in enumerate(sorted(range(len(pairs)), key=lambda index: pairs[index].p)):
        corrected = min(1.0, max(corrected, (len(pairs) - rank) * pairs[index].p))
        pairs[index] = pairs[index]._replace(corrected_p=corrected)
    return pairs


def _rank_test(merit: np.ndarray, n_first: int) -> tuple[float, float]:
    from scipy import stats

    levels, ranks = np.unique(merit, return_inverse=True, axis=0)
    if len(levels) == 1:
        return 0.5, 1.0
    first, second = np.split(ranks.ravel(), [n_first])
    test = stats.mannwhitneyu(first, second)
    if len(levels) < len(ranks) and test.pvalue > _BEYOND_DOUBT:
        # With ties SciPy uses an approximation, whose p can be several times too small.
        method = stats.PermutationMethod(_PERMUTATIONS, 1000, np.random.default_rng(0))
        test = stats.mannwhitneyu(first, second, method=method if min(len(first), len(second)) > 1 else "exact")
    return float(test.statistic) / (len(first) * len(second)), float(test.pvalue)


def _to_success(runs: Sequence[Run], cost: str) -> list[float]:
    return [getattr(run, cost) if run.success else math.inf for run in runs]


def _fitness(runs: Sequence[Run], terms: Terms) -> list[float]:
    return [terms.worst if run.fitness is None or math.isnan(run.fitness) else run.fitness for run in runs]


def _median(values: list[float]) -> Estimate:
    """The interval is a pair of the values, so it assumes no distribution, and takes infinities."""
    from scipy import stats

    if len(values) < FEWEST_FOR_AN_INTERVAL:
        return Estimate(float(statistics.median(values or [math.nan])), math.nan, math.nan)
    low, high = stats.quantile_test(np.array(values, float)).confidence_interval(CONFIDENCE)
    return Estimate(float(statistics.median(values)), float(low), float(high))
