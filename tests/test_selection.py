"""Replacement, parent selection and speciation."""

import functools
import random

import numpy as np
import pytest
from deap import tools

import evoframe as ef
import evoframe_plugins as ep
from support import Labels, Spy, bare, drift, endless_xor, told, wild


def parents_for(selection, scores, species=None, generations=1, **task):
    """The pairs that are chosen from a population with these scores, which never changes."""

    class Frozen:
        @ef.hookimpl
        def plan_replacement(self, population):
            return np.arange(len(population)), 3000

        @ef.hookimpl
        def select_survivors(self, size):
            return np.arange(size)

    spy, labels = Spy(), np.zeros(len(scores), int) if species is None else species
    algorithm = bare(spy, Labels(lambda population: np.resize(labels, len(population))), size=len(scores))
    drift(algorithm.swap(selection, Frozen()), told(**task), generations, scores=lambda n: np.resize(scores, n))
    return spy.parents[-1][1]


def test_the_pool_is_the_top_fraction_rounded_down_and_at_least_two():
    pairs = parents_for(ep.TopFraction(0.2), np.arange(16.0))
    assert set(pairs.flat) == {13, 14, 15}
    assert (pairs[:, 0] != pairs[:, 1]).all()
    assert set(parents_for(ep.TopFraction(0.2), np.arange(5.0), maximize=False).flat) == {0, 1}


def test_species_breed_in_proportion_to_their_mean_fitness():
    species, scores = np.repeat([4, 9], [10, 5]), np.array([0, 0, 0, 0, 0, 0, 0, 0, 4, 6, 3, 2, 3, 3, 4.0])
    pairs = parents_for(ep.SharedFitness(between_species=0), scores, species)
    assert set(pairs.flat) == {8, 9, 14}
    assert (species[pairs[:, 0]] == species[pairs[:, 1]]).all()
    assert (species[pairs[:, 0]] == 4).sum() == 3000 / 4


def test_rates_of_crossover_and_of_mating_between_species():
    species = np.arange(400) % 2
    pairs = parents_for(ep.SharedFitness(1, crossover=0.6, between_species=0.5), np.ones(400), species)
    assert np.mean(pairs[:, 0] != pairs[:, 1]) == pytest.approx(0.6, abs=0.04)
    assert np.mean(species[pairs[:, 0]] != species[pairs[:, 1]]) == pytest.approx(0.6 * 0.5 / 2, abs=0.03)


@pytest.mark.parametrize(
    ("scores", "maximize"), [([-5, -3, -1], True), ([9, 2, 1], False), ([np.nan, 1e308, np.inf], True)]
)
def test_other_scores_are_shared_by_rank(scores, maximize):
    pairs = parents_for(ep.SharedFitness(), np.array(scores, float), np.arange(3), maximize=maximize)
    assert np.bincount(pairs[:, 0]).tolist() == [500, 1000, 1500]


def test_stagnant_species_stop_breeding_except_the_best():
    arguments = ep.SharedFitness(stagnation=3, between_species=0), np.array([1.0, 2.0]), np.arange(2)
    assert set(parents_for(*arguments, generations=3).flat) == {0, 1}
    assert set(parents_for(*arguments, generations=4).flat) == {1}


def test_champions_of_large_species_and_the_best_are_kept():
    labels = np.repeat([0, 1, 2], [6, 5, 2])
    run = drift(bare(Labels(lambda _: labels), size=13).swap(ep.KeepChampions()), told(), 0, scores=np.arange)
    run.tell(np.zeros(len(run.ask())))
    assert sorted(run.population.fitness) == [0] * 11 + [5, 12]


def test_the_elite_is_kept():
    run = drift(bare(size=20).swap(ep.KeepElite(0.25)), told(), 0, scores=np.arange)
    run.tell(np.zeros(len(run.ask())))
    assert sorted(run.population.fitness) == [0] * 15 + [15, 16, 17, 18, 19]


def test_in_duels_everyone_fights_once():
    spy, rng = Spy(), np.random.default_rng(0)
    drift(bare(spy, size=4).swap(ep.Duel()), told(), 600, scores=lambda count: rng.random(count))
    ranks = [population.fitness.argsort().argsort()[rows] for population, rows in spy.survivals]
    assert all(len(set(each)) == 4 for each in ranks)
    # One who is better than k of the other 7 meets a weaker opponent k times in 7.
    np.testing.assert_allclose(np.bincount(np.concatenate(ranks)) / 600, np.arange(8) / 7, atol=0.07)
    assert all(7 in each and 0 not in each for each in ranks)


def test_duels_stay_within_species():
    spy = Spy()
    drift(bare(spy, Labels(lambda population: population.fitness.astype(int)), size=8).swap(ep.Duel()), told(), 20)
    for population, rows in spy.survivals:
        assert abs(population.species[rows].sum() - population.species.sum() / 2) <= 0.5


SELECTORS = [
    (tools.selTournament, {"tournsize": 3}),
    (tools.selBest, {}),
    (tools.selRoulette, {}),
    (tools.selStochasticUniversalSampling, {}),
    (tools.selNSGA2, {}),
    (tools.selNSGA3, {}),
    (tools.selSPEA2, {}),
    (tools.selTournamentDCD, {}),
    (tools.selLexicase, {}),
    (lambda individuals, k: tools.selRoulette(individuals, k), {"shares": True}),
    (tools.selEpsilonLexicase, {"epsilon": 3}),
    (tools.selAutomaticEpsilonLexicase, {}),
    (functools.partial(tools.selRoulette), {}),
    (tools.selDoubleTournament, {"fitness_size": 3, "parsimony_size": 1.2, "fitness_first": True}),
]


@pytest.mark.parametrize(("selector", "options"), SELECTORS)
@pytest.mark.parametrize("maximize", [False, True])
def test_deap_selectors_prefer_the_better(selector, options, maximize):
    scores, spy = np.arange(-10.0, 10), Spy()
    chosen = scores[parents_for(ep.SelectParents(selector, **options), scores, maximize=maximize)]
    algorithm = bare(spy, size=20).swap(ep.SelectSurvivors(selector, **options))
    drift(algorithm, told(maximize=maximize), 10, scores=lambda _: scores)
    gains = [population.merit[rows].mean() - population.merit.mean() for population, rows in spy.survivals]
    assert chosen.mean() > 2 if maximize else chosen.mean() < -3
    assert np.mean(gains) > 0.5


def test_deap_selectors_neither_use_nor_disturb_the_global_random_states():
    algorithm, logbooks = ep.neat().swap(ep.SelectParents(tools.selTournament, tournsize=3)), []
    for seed in (1, 2):
        random.seed(seed), np.random.seed(seed)
        logbooks.append(ef.Evolution(algorithm, endless_xor(), seed=0).evolve(5).logbook)
        assert (random.random(), np.random.rand()) == (
            random.Random(seed).random(),
            np.random.RandomState(seed).rand(),
        )
    assert logbooks[0] == logbooks[1]


def test_a_selector_without_its_options_is_refused():
    with pytest.raises(ef.EvoframeError, match=r"selTournament.*tournsize"):
        ep.SelectParents(tools.selTournament)


def test_species_keep_their_numbers_across_generations():
    run = drift(bare(ep.ThresholdSpeciation(1e-6), size=8).swap(ep.Duel()), told(), 0)
    biases = dict(zip(run.population.species, run.population.genomes.genes.nodes["bias"][2::3], strict=True))
    for _ in range(3):
        run.tell(np.zeros(len(run.ask())))
    assert len(biases) == 8
    assert [biases[label] for label in run.population.species] == [
        *run.population.genomes.genes.nodes["bias"][2::3]
    ]


@pytest.mark.parametrize("threshold", [0.05, 50])
def test_the_threshold_is_steered_to_a_target(threshold):
    algorithm = ep.neat(size=100).swap(ep.ThresholdSpeciation(threshold, target=8))
    counts = drift(algorithm, told(), 150).result.logbook.select("species")
    assert max(counts) <= 16
    assert np.mean(counts[80:]) == pytest.approx(8, abs=3)


@pytest.mark.parametrize(("selector", "options"), [*SELECTORS, ("selRandom", {}), ("selWorst", {})])
@pytest.mark.parametrize("size", [2, 9])
def test_deap_selectors_take_tiny_species_and_odd_scores(selector, options, size):
    rng, selection = (
        np.random.default_rng(0),
        (each(selector, **options) for each in (ep.SelectParents, ep.SelectSurvivors)),
    )
    algorithm = wild(size).swap(*selection).add(Labels(lambda population: rng.integers(3, size=len(population))))
    scores = lambda count: np.append(rng.choice([np.nan, 0, 0, -np.inf, np.inf, 1e308, -2], count - 1), 1)  # noqa: E731
    assert len(drift(algorithm, told(), 30, scores=scores).population) == size


def test_k_means_finds_families_and_keeps_their_numbers():
    @ef.mutation
    def jitter(genome, rng):
        genome.weights += rng.normal(0, 0.01, genome.n_links)

    class Families:
        @ef.hookimpl
        def initialize(self, context):
            return drift(bare(size=3, scale=5), context.task, 0).population.genomes.take(np.arange(30) % 3)

    algorithm = bare(jitter(), ep.KMeansSpeciation(3, iterations=5), size=30).swap(Families(), ep.Duel())
    run, pairings = drift(algorithm, told(4, 2), 0), set()
    for _ in range(5):
        families = run.population.genomes.genes.nodes["bias"][4::6]
        pairings |= set(zip(families, run.population.species, strict=True))
        run.tell(np.zeros(len(run.ask())))
    assert len(pairings) == len({label for _, label in pairings}) == len({family for family, _ in pairings}) == 3
