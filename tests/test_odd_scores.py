"""Scores at the edges of what a float holds, and populations of the smallest sizes."""

import numpy as np
import pytest
from deap import tools

import evoframe as ef
import evoframe_plugins as ep
from support import ALGORITHMS, Spy, bare, drift, told

HUGE = 1.7e308
PALETTES = [
    [0.0],
    [-7.0],
    [np.inf],
    [-np.inf],
    [HUGE],
    [-1.0, -2.0, -3.0],
    [HUGE, -HUGE, 1e299, -1e299, 0.0],
    [5e-324, 1e-300, 1e300, 0.0],
    [np.inf, -np.inf, np.nan, 1.0],
    [-np.inf, np.nan],
    [np.inf, np.nan],
]
PARTS = {
    "k-means": ep.KMeansSpeciation(),
    "tournament": ep.SelectParents(tools.selTournament, tournsize=2),
    "roulette": ep.SelectParents(tools.selRoulette),
    "universal": ep.SelectSurvivors(tools.selStochasticUniversalSampling),
    "pareto": ep.ParetoSurvivors(),
    "duel": ep.Duel(),
    "elite": ep.KeepElite(),
    "top": ep.TopFraction(),
    "control": ep.MutationControl(),
    "one-fifth": ep.OneFifthRule(),
    "phases": ep.PhasedGrowth(patience=1),
    "leaps": ep.AdaptiveGrowth(limit=3, leap=0.5),
}


def algorithm_of(name, size):
    if name in ALGORITHMS:
        return getattr(ep, name.replace("-", "_"))(size=size)
    adds = name in ("control", "one-fifth", "phases", "leaps")
    return (ep.neat(size).add if adds else ep.neat(size).swap)(PARTS[name])


@pytest.mark.parametrize("name", [*ALGORITHMS, *PARTS])
@pytest.mark.parametrize("maximize", [False, True])
def test_any_scores_keep_the_size_and_the_best(name, maximize):
    """pytest turns NumPy's warnings into errors."""
    rng, pick = np.random.default_rng(0), np.nanmax if maximize else np.nanmin
    for number, palette in enumerate(PALETTES):
        size, seen = 2 + (number + 5 * maximize) % 11, []
        run = ef.Evolution(algorithm_of(name, size), told(maximize=maximize), seed=number)
        for colours in [palette] * 4 + [PALETTES[each] for each in rng.integers(len(PALETTES), size=4)]:
            scores = rng.choice(colours, len(run.ask()))
            scores[0] = colours[0] if np.isnan(scores).all() else scores[0]
            run.tell(scores)
            seen += list(scores)
            population = run.population
            assert len(population) == size
            assert run.result.fitness == pick(seen)
            assert (np.diff(np.isnan(population.fitness[population.ranking]).astype(int)) >= 0).all()


class TwoHalves:
    @ef.hookimpl
    def speciate(self, population):
        return (population.fitness < 1).astype(int)


@pytest.mark.parametrize("stage", [ep.SelectParents, ep.SelectSurvivors])
@pytest.mark.parametrize("selector", [tools.selRoulette, tools.selStochasticUniversalSampling])
@pytest.mark.parametrize("least", [0.0, 5e-324])
def test_a_species_that_scores_nothing_is_selected_from_evenly(stage, selector, least):
    spy = Spy()
    run = ef.Evolution(bare(TwoHalves(), spy, size=200).swap(stage(selector)), told(), seed=0)
    for _ in range(3):
        run.tell(np.resize([1.0, least], len(run.ask())))
    assert len(run.population) == 200
    population, pairs = spy.parents[-1]
    assert len(set(pairs[population.fitness[pairs] < 1])) > 30
    assert len(np.unique(population.genomes.genes.links["weight"].reshape(200, 2)[population.fitness < 1, 0])) > 20


@pytest.mark.parametrize("maximize", [False, True])
def test_the_cost_of_size_takes_the_lowest_score(maximize):
    sign, rng = 1 if maximize else -1, np.random.default_rng(0)
    run = drift(ep.neat(), told(maximize=maximize), 5, scores=np.zeros)
    run.tell(sign * rng.choice([1e299, -np.inf], len(run.ask())))
    assert run.result.fitness == sign * 1e299
    assert (run.population.merit > -np.inf).all()


@pytest.mark.parametrize("maximize", [False, True])
def test_nan_loses_a_duel_even_to_the_worst_score(maximize):
    spy, worst = Spy(), -np.inf if maximize else np.inf
    algorithm = ep.cheat(size=2).add(spy)
    run = drift(algorithm, told(maximize=maximize), 0, scores=lambda count: np.full(count, worst))
    for _ in range(7):
        run.tell(np.full(len(run.ask()), np.nan))
        assert run.population.fitness[run.population.ranking[0]] == run.result.fitness == worst
    assert len(spy.survivals) == 7


@pytest.mark.parametrize(("size", "n_tolerated"), [(2, 7), (16, 0)])
def test_valid_parents_do_not_hide_a_function_that_gives_only_nan(size, n_tolerated):
    run = drift(ep.cheat(size), told(), 2)
    for _ in range(n_tolerated):
        run.tell(np.full(len(run.ask()), np.nan))
    with pytest.raises(ef.EvoframeError, match=f"generation {3 + n_tolerated} has no valid score"):
        run.tell(np.full(len(run.ask()), np.nan))
    run.tell(np.ones(size))
    assert run.result.generations == 3 + n_tolerated


@pytest.mark.parametrize("size", [*range(2, 13), 19, 20, 50])
def test_species_of_neat_never_hold_one_genome_each(size):
    counts = drift(ep.neat(size), told(12, 3), 60, seed=size).result.logbook.select("species")
    assert max(counts) <= size // 2


@pytest.mark.parametrize("score", [0.0, -3.0])
def test_constant_scores_let_cheat_grow_but_not_without_end(score):
    run = drift(ep.cheat().swap(ep.ConstantGrowth(3)), told(), 400, scores=lambda count: np.full(count, score))
    assert 100 < run.population.genomes.sizes.mean() < 250


def test_nans_in_a_row_are_counted_across_a_checkpoint(tmp_path):
    def generations_until_refused(resuming):
        run, count = drift(ep.neat(3), told(), 1), 0
        try:
            while count < 50:
                run.tell(np.full(len(run.ask()), np.nan))
                count += 1
                if resuming:
                    run.save(tmp_path / "run")
                    run = ef.Evolution.resume(tmp_path / "run", ep.neat(3), told())
        except ef.EvoframeError:
            return count

    assert generations_until_refused(True) == generations_until_refused(False) > 1
