"""Settings that genomes carry, and fitness without inherited weights."""

import numpy as np
import pytest

import evoframe as ef
import evoframe_plugins as ep
from support import XOR_LABELS, XOR_ROWS, Spy, bare, drift, endless_xor, told, xor_objective, xor_score


@ef.mutation
def stamp(genome, rng, value=1.0):
    genome.weights = value


def test_each_child_is_handled_with_the_value_that_it_inherits_and_mutates():
    spy = Spy()
    run = drift(bare(stamp(value=ef.Trait(1.0, step=3, low=0.2, high=30)), spy, size=1000), told(1, 1), 12)
    (parents, pairs), values = spy.parents[-1], run.population.traits["stamp.value"]
    children, inherited = values[-len(pairs) :], parents.traits["stamp.value"][pairs]
    np.testing.assert_allclose(run.population.genomes.genes.links["weight"][-len(pairs) :], children, rtol=1e-6)
    assert sorted(set(values)) == pytest.approx([1 / 3, 1, 3, 9, 27])
    fitter = np.where(parents.merit[pairs[:, 0]] >= parents.merit[pairs[:, 1]], *inherited.T)
    steps = np.rint(np.log(children / fitter) / np.log(3))[(fitter > 0.5) & (fitter < 20)].astype(int)
    np.testing.assert_allclose(np.bincount(steps + 1) / len(steps), [0.25, 0.5, 0.25], atol=0.06)
    assert run.result.logbook[-1]["stamp.value"] == np.median(values)


def test_traits_stay_within_what_the_setting_allows():
    trainer = ep.GeneticTrainer(size=ef.Trait(3, rate=1), each=ef.Trait(0.4, rate=1), generations=1)
    run = ef.Evolution(bare(trainer, size=60), endless_xor(), seed=0)
    run.evolve(4)
    sizes, shares = run.population.traits.values()
    assert (sizes.dtype.kind, sizes.min(), shares.max()) == ("i", 2, 0.8)


def test_a_rate_can_be_a_trait():
    run = drift(bare(stamp(rate=ef.Trait(0.3, step=3, rate=1), value=7), size=3000), told(1, 1), 1)
    stamped, rates = run.population.genomes.genes.links["weight"] == 7, run.population.traits["stamp.rate"]
    assert [stamped[np.isclose(rates, rate)].mean() for rate in (0.1, 0.9)] == pytest.approx([0.1, 0.9], abs=0.04)


def test_a_bad_learning_rate_repairs_itself():
    def run(rate):
        algorithm = ep.cheat().swap(ep.SGD("adam", rate, max_epochs=30, stop=None))
        return [ef.Evolution(algorithm, "spirals", seed=seed).evolve(25) for seed in range(11)]

    fixed, adapted = run(2e-5), run(ef.Trait(2e-5))  # One run in five takes longer.
    assert np.median([each.logbook[-1]["SGD.learning_rate"] for each in adapted]) > 2e-3
    assert np.median([each.fitness for each in adapted]) < min(each.fitness for each in fixed) / 3


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ep.SizeCost(ef.Trait(0.1)), "only for trainers and mutations"),
        (lambda: ep.TwoWindows(ef.Trait(0.1)), "only for trainers and mutations"),
        (lambda: ep.AddNode(rate=ef.Trait(2)), "AddNode's rate must be"),
        (lambda: ep.SGD(optimizer=ef.Trait(2)), "SGD's optimizer must be"),
        (lambda: ef.Trait(0), "initial must be a number above 0"),
        (lambda: ef.Trait(1, high=0.5), "initial must be"),
    ],
)
def test_a_misplaced_trait_is_refused(make, message):
    with pytest.raises(ef.EvoframeError, match=message):
        make()


@pytest.mark.parametrize("baldwinian", [False, True])
@pytest.mark.parametrize("noisy", [False, True])
def test_trained_weights_are_inherited_unless_baldwinian(baldwinian, noisy):
    algorithm = bare(ep.CMA(sigma=2, generations=30), *[ep.Baldwinian()] * baldwinian, hidden=(3,)).swap(ep.Duel())
    run = ef.Evolution(algorithm, xor_objective(noisy=noisy), seed=0)
    run.evolve(0)
    first = set(run.population.genomes.genes.links["weight"])
    result = run.evolve(2)
    assert (set(run.population.genomes.genes.links["weight"]) <= first) == baldwinian
    assert result.network.predict(XOR_ROWS).round().ravel().tolist() == XOR_LABELS.tolist()
    assert [xor_score(each.network) for each in run.population.individuals()] == run.population.fitness.tolist()
    assert all(xor_score(network) == fitness for network, fitness in result.front)


@ef.settings
class Forgetful:
    value: float = 1.0
    rows_lost: int = 0

    @ef.hookimpl
    def train(self, offspring):
        trained = offspring.take(range(self.rows_lost, len(offspring)))
        trained.genes.links["weight"] = self.value
        return ef.Trained(trained, 1, inherited=offspring)


def test_a_trait_changes_nothing_in_a_trainers_contract():
    run = ef.Evolution(bare(Forgetful(ef.Trait(8.0))), endless_xor(), seed=0)
    run.evolve(1)
    genomes, trained, traits = run.population.members
    assert (trained.genes.links["weight"][2::2] == traits["Forgetful.value"][1:]).all()
    assert abs(genomes.genes.links["weight"]).max() < 4
    with pytest.raises(ef.EvoframeError, match=r"Forgetful\.train returned"):
        ef.Evolution(bare(Forgetful(ef.Trait(8.0), rows_lost=1)), endless_xor()).evolve(1)


@ef.trainer
def fill(child, rng, value=1.0):
    return np.full_like(child.weights, value)


@pytest.mark.parametrize("workers", [1, 2])
def test_each_child_is_trained_with_its_own_value(workers):
    with ef.Evolution(bare(fill(value=ef.Trait(1.0)), size=20), endless_xor(), seed=0, workers=workers) as run:
        run.evolve(1)
    values = run.population.traits["fill.value"][2:]
    assert len(set(values)) == 3
    assert (run.population.genomes.genes.links["weight"][4::2] == values).all()


def test_a_trait_that_never_moves_trains_as_the_plain_setting_does():
    runs = [
        ef.Evolution(ep.cheat().set(ep.SGD, learning_rate=rate, max_epochs=9), "spirals", seed=0, workers=workers)
        for rate, workers in ((0.03, 1), (ef.Trait(0.03, rate=0), None))
    ]
    plain, adapting = (run.evolve(3).logbook.select("mean", "evaluations") for run in runs)
    assert plain == adapting


def test_children_with_different_traits_are_shared_out_together():
    run, calls = ef.Evolution(bare(fill(value=ef.Trait(1.0)), size=20), endless_xor(), seed=0), []
    run.evolve(0)
    run.toolbox.decorate("map", lambda inner: lambda job, shares: calls.append(job) or inner(job, shares))
    run.evolve(1)
    assert len(calls) == 2  # To train, and to score.


def test_a_subclass_with_a_trait_keeps_its_own_training():
    class Idle(ep.SGD):
        @ef.hookimpl
        def train(self, offspring):
            return ef.Trained(offspring, 1000 * len(offspring))

    result = ef.Evolution(bare(Idle(learning_rate=ef.Trait(0.1)), size=2), endless_xor(), seed=0).evolve(1)
    assert result.evaluations == 2 + 1000 + 1
