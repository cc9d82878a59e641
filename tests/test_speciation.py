"""ThresholdSpeciation skips most comparisons, and must give what making them all would."""

from types import SimpleNamespace

import numpy as np
import pytest

import evoframe_plugins as ep
import reference
from support import bare, drift, told, wild


def expected_species(genomes, representatives, room, threshold, metric):
    founders, homes = reference.unpack(representatives), []
    for plain in reference.unpack(genomes):
        distances = [reference.distance(plain, founder, **metric) for founder in founders]
        home = [*(distance < threshold for distance in distances), True].index(True)
        homes.append(distances.index(min(distances)) if home == room else home)
        founders += [plain] * (homes[-1] == len(founders))
    return homes


def slowly_drifting(n_inputs):
    mutations = ep.AddNode(0.2), ep.AddLink(0.4), ep.RemoveLink(0.4), ep.MutateWeights()
    return bare(*mutations, size=60, link_probability=0.6), told(n_inputs, 2)


@pytest.mark.parametrize(
    ("algorithm", "task", "threshold", "changes"),
    [
        (wild(size=60).without(ep.AlignedCrossover), told(), 14, {}),
        (wild(size=60).without(ep.AlignedCrossover), told(), 1, {"normalize": True}),
        (wild(size=60).without(ep.AlignedCrossover), told(), 2, {"target": 3}),
        (*slowly_drifting(1), 2.6, {}),
        (*slowly_drifting(1), 3, {"excess": 1, "disjoint": 1, "weight": 0}),
        (*slowly_drifting(1), 1.2, {"normalize": True}),
        (*slowly_drifting(1), 0.5, {"excess": 0}),
        (*slowly_drifting(6), 5, {}),
        (*slowly_drifting(6), 0.45, {"normalize": True, "weight": 0.1}),
    ],
)
def test_speciation_matches_the_reference(algorithm, task, threshold, changes):
    metric = {"excess": 1.3, "disjoint": 0.7, "weight": 0.4, "normalize": False} | changes
    plugin, context = ep.ThresholdSpeciation(threshold, **metric), SimpleNamespace(state={}, seed=1)
    room = 2 * metric.pop("target", np.inf)
    for generations in (6, 7):
        population = drift(algorithm, task, generations).population
        before = {"representatives": population.genomes.take([]), "labels": [], "unused": 0} | context.state
        homes = expected_species(
            population.genomes, before["representatives"], room, before.get("threshold", threshold), metric
        )
        labels = [*before["labels"], *range(before["unused"], before["unused"] + 60)]
        assert plugin.speciate(population, context).tolist() == [labels[home] for home in homes]
        assert 3 < len(set(homes)) < 57
