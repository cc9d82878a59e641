"""`evoframe.testing`: the built-in plugins pass it, and plugins that break a contract do not."""

import functools
import random
import threading

import numpy as np
import pytest

import evoframe as ef
import evoframe_plugins as ep
from evoframe import registry
from evoframe.testing import check_plugin

QUICK = {
    "sgd": {"max_epochs": 20},
    "lbfgs": {"max_iterations": 3},
    "cma": {"generations": 2},
    "genetic": {"generations": 1},
    "focused-cma": {"evaluations": 16},
    "start-from": {"networks": ef.Evolution("neat", ef.Objective(n_inputs=1, n_outputs=1), seed=0).ask()[:2]},
}


@pytest.mark.parametrize("name", [each.name for each in registry.installed("plugin") if each.module == ep.__name__])
def test_built_in_plugins_keep_the_contracts(name):
    if name == "cuda-sgd":
        pytest.skip("tests/test_cuda.py does this where there is a GPU")
    check_plugin(ef.plugin(name, **QUICK.get(name, {})))


@pytest.mark.parametrize(
    "plugin",
    [
        ep.AddNode(0.5, layered=True),
        ep.AddNode(0.5, gentle=True),
        ep.ThresholdSpeciation(target=2),
        ep.MutateWeights(scale=ef.Trait(1.0)),
        ep.SGD(learning_rate=ef.Trait(0.01), max_epochs=9, stop=ep.Evidence()),
        ep.SGD(max_epochs=9, stop=ep.ValidationPatience(updates=2)),
        ef.trainer(lambda child, rng: child.weights - 0.01 * child.loss_and_gradient(child.weights)[1])(),
        ep.SelectParents("selRandom"),
        ef.observer(lambda logbook: None),
        ef.stop_rule(lambda population: False),
    ],
    ids=lambda plugin: type(plugin).__name__,
)
def test_other_forms_keep_them_too(plugin):
    check_plugin(plugin)


def plugin_with(**hooks):
    return type("Faulty", (), {name: ef.hookimpl(hook) for name, hook in hooks.items()})()


def nudge_all(self, offspring):
    offspring.genes.links["weight"] += 1
    return offspring


def nudge_parents(self, population, offspring):
    population.genomes.genes.links["weight"] += 1
    return np.ones(len(offspring), int)


def seeded_by_share(self, offspring, context):
    def job(task, genomes, seeds):
        genomes.genes.links["weight"] += 1e-3 * np.random.default_rng(seeds[0]).random(len(genomes.genes.links))
        return ef.Trained(genomes, 1)

    return ef.Trained.join(context.spread(job, offspring))


def reshaping(self, offspring):
    return ef.Trained(offspring.take(np.roll(np.arange(len(offspring)), 1)), 1)


CALLS, LOCK = [], threading.Lock()


@pytest.mark.parametrize(
    ("plugin", "message"),
    [
        (plugin_with(mutate=nudge_all), "had no edits"),
        (plugin_with(count_edits=nudge_parents), "read-only"),
        (plugin_with(train=seeded_by_share), "how the work is shared out"),
        (plugin_with(train=reshaping), "changed the topology"),
        (plugin_with(speciate=lambda self, population: np.arange(len(population))), "equal genomes"),
        (plugin_with(speciate=lambda self, population: [0]), "Faulty.speciate returned"),
        (plugin_with(speciate=ef.trusted(lambda self: [0])), "Faulty.speciate returned"),
        (plugin_with(count_edits=ef.trusted(lambda self: [0])), "Faulty.count_edits returned"),
        (plugin_with(initialize=ef.trusted(lambda self: None)), "Faulty.initialize returned"),
        (
            plugin_with(cross_over=lambda self, population: population.genomes.take(range(len(population)))),
            "neither parent",
        ),
        (plugin_with(check_setup=lambda self: ep.neat(size=0)), "runs on no task"),
        (
            plugin_with(
                select_parents=lambda self, population, count: np.full((count, 2), population.fitness.argmin())
            ),
            "maximised",
        ),
        (plugin_with(weigh=lambda self, population: -population.merit), "worse"),
        (
            plugin_with(plan_replacement=lambda self, population: (population.ranking[-1:], len(population) - 1)),
            "worse",
        ),
        (ef.stop_rule(lambda: CALLS.append(1) or f"after {len(CALLS)}"), "same seed"),
        (ef.mutation(lambda genome, rng: genome.weights.fill(np.inf), rate=1e-9)(), "infinite"),
        (ep.SelectParents("selWorst"), "worse more often"),
        (ef.trainer(lambda child, rng: child.weights)(), "counted no evaluations"),
        (ef.trainer(lambda child, rng: max(child.weights + np.eye(len(child.weights)), key=child.loss))(), "worse"),
        (ef.mutation(lambda genome, rng: genome.weights.fill(random.random()))(), "global random state"),
        (ef.mutation(lambda genome, rng: CALLS.append(1) or genome.weights.fill(len(CALLS)))(), "same seed"),
        (ef.mutation(lambda genome, rng, lock=LOCK: None)(), "cannot be sent to a worker"),
        (ef.mutation(lambda genome, rng: genome.weights.fill(np.nan))(), "NaN"),
    ],
)
def test_a_broken_contract_is_named(plugin, message):
    with pytest.raises(AssertionError, match=message):
        check_plugin(plugin)


@pytest.mark.parametrize("name", ["neat", "neat_2002", "controlled_neat"])
def test_trusted_hooks_give_the_same_run_as_checked_ones(name):
    def through(self):
        return (yield)

    hooks = ("plan_replacement", "select_parents", "cross_over", "mutate", "weigh", "speciate")
    checking = type("Checking", (), dict.fromkeys(hooks, ef.hookimpl(through, wrapper=True)))()
    algorithm = getattr(ep, name)()
    bare, checked = (
        ef.Evolution(each, "spirals", seed=1).evolve(15) for each in (algorithm, algorithm.add(checking))
    )
    assert bare.logbook == checked.logbook


def test_trust_is_not_passed_on_by_wraps():
    class Mine(ep.AddNode):
        @functools.wraps(ep.AddNode.mutate)
        def mutate(self, offspring, edits, context):
            return offspring.take([0])

    with pytest.raises(ef.EvoframeError, match=r"Mine\.mutate returned"):
        ef.Evolution(ep.neat().add(Mine()), "spirals").evolve(1)


@pytest.mark.parametrize("after", [(), (ep.ChangeActivation(),)])
def test_trusted_mutations_that_overflow_are_refused(after):
    algorithm = ep.neat().swap(ep.AddLink(rate=1, scale=1e300)).add(*after)
    with pytest.raises(ef.EvoframeError, match="mutations made a genome"):
        ef.Evolution(algorithm, "spirals", seed=1).evolve(30)
