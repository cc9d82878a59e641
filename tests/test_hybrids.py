"""Every pair of built-in choices from two stages either runs, or is refused before it starts."""

import re
from itertools import combinations, product

import pytest
from deap import tools

import evoframe as ef
import evoframe_plugins as ep
import reference
from evoframe import registry
from evoframe.algorithm import name_of
from support import data_task, told, xor_score

DATA = data_task((3, "cross-entropy"), rows=20, validation=0.3)
QUICK = {"max_epochs": 3, "batch_size": 4}
# The first choice of each stage is the one that stands while others vary.
CHOICES = {
    "task": [
        [DATA],
        [data_task("regression", rows=6)],
        [ef.Objective(xor_score, n_inputs=2, n_outputs=1, memory=True, noisy=True)],
        [told()],
    ],
    "initialisation": [
        [ep.InitialTopology(memory_nodes=2, biases=False)],
        [ep.InitialTopology(hidden=(3, 2), link_probability=0.4)],
        [ep.WideStart((3,))],
    ],
    "replacement": [
        [ep.Duel()],
        [ep.KeepChampions(1)],
        [ep.KeepElite()],
        [ep.SelectSurvivors(tools.selTournament, tournsize=2)],
        [ep.ParetoSurvivors()],
    ],
    "parents": [[ep.TopFraction()], [ep.SharedFitness()], [ep.SelectParents(tools.selRoulette)]],
    "crossover": [[ep.AlignedCrossover()], []],
    "intensity": [[], [ep.ConstantIntensity(2)], [ep.MutationControl(initial=3)], [ep.OneFifthRule()]],
    "growth": [[], [ep.ConstantGrowth(2)], [ep.AdaptiveGrowth(0.2)], [ep.PhasedGrowth(margin=0, patience=1)]],
    "mutation": [
        [ep.AddNode(0.5), ep.AddLink(0.5), ep.RemoveLink(0.3), ep.RemoveNode(0.3)],
        [ep.AddNode(0.5, layered=True, depth=0.5), ep.ChangeWeight(), ep.ChangeActivation(0.5)],
        [ep.AddNode(0.5, gentle=True), ep.PruneLinks(), ep.PruneNodes()],
        [ep.AddLink(0.9, recurrent=True), ep.PruneLinks()],
        [ep.MutateWeights(rate=ef.Trait(0.5), scale=ef.Trait(1.0))],
    ],
    "trainer": [
        [],
        [ep.SGD(**QUICK)],
        [ep.SGD("adam", ef.Trait(0.01), **QUICK, stop=ep.Evidence(0.5))],
        [ep.SGD(**QUICK, stop=ep.ValidationPatience(1, 2))],
        [ep.LBFGS(max_iterations=2)],
        [ep.GeneticTrainer(size=2, generations=1), ep.Baldwinian()],
        [ep.CMA(generations=1)],
        [ep.FocusedCMA(evaluations=ef.Trait(8), patience=0.1)],
    ],
    "observer": [[], [ep.RecordStatistics()]],
    "merit": [[], [ep.SizeCost()], [ep.SampleSizeCost()]],
    "speciation": [[], [ep.ThresholdSpeciation(1)], [ep.ThresholdSpeciation(target=2)], [ep.KMeansSpeciation(3)]],
}


def test_the_choices_cover_every_built_in_plugin():
    chosen = {type(part) for choices in CHOICES.values() for choice in choices for part in choice}
    chosen.add(ep.StartFrom)  # Its networks fit only one task, so it has tests of its own.
    chosen.add(ep.CudaSGD)  # It needs a GPU, and is held to the results of SGD.
    assert {getattr(ep, each.attr) for each in registry.installed("plugin") if each.module == ep.__name__} <= chosen


@pytest.mark.parametrize(("first", "second"), list(combinations(CHOICES, 2)))
def test_each_pair_runs_or_is_refused_with_a_way_out(first, second):
    for seed, pair in enumerate(product(CHOICES[first], CHOICES[second])):
        parts = {stage: choices[0] for stage, choices in CHOICES.items()} | {first: pair[0], second: pair[1]}
        (task,), *plugins = parts.values()
        try:
            run = ef.Evolution(ef.Algorithm(*sum(plugins, []), size=7), task, seed=seed, workers=1)  # noqa: RUF017
        except ef.EvoframeError as error:
            refusal = str(error)
        else:
            for _ in range(4):
                run.tell([xor_score(each) for each in run.ask()]) if task.kind == "told" else run.evolve(1)
                reference.assert_valid(run.population.genomes)
                assert len(run.population) == 7
            continue
        names = [[part.name if isinstance(part, ef.Task) else name_of(part) for part in choice] for choice in pair]
        assert all(any(name in refusal for name in choice) for choice in names), refusal
        assert re.search(r"Swap in|use algorithm\.without|Give the task", refusal), refusal
