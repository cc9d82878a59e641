"""A plugin that is handed the state of one with other settings, as when a run is resumed."""

import numpy as np
import pytest

import evoframe as ef
import evoframe_plugins as ep
from support import bare, drift, told


class Speciation:
    """Runs a plugin on a state from elsewhere."""

    def __init__(self, plugin, state):
        self.plugin, self.state = plugin, state

    @ef.hookimpl
    def speciate(self, population, context):
        context.state = self.state
        return self.plugin.speciate(population, context)


class Intensity:
    def __init__(self, plugin, state):
        self.plugin, self.state = plugin, state

    @ef.hookimpl
    def count_edits(self, population, offspring, context):
        context.state = self.state
        return self.plugin.count_edits(population, offspring, context)


def n_species(plugin, state, size=60, generations=0):
    run = drift(bare(ep.MutateWeights(), Speciation(plugin, state), size=size), told(4, 2), generations)
    return run.result.logbook[-1]["species"]


@pytest.mark.parametrize(
    ("before", "after", "size", "expected"),
    [
        (ep.ThresholdSpeciation(1e-3), ep.ThresholdSpeciation(100), 60, {1}),
        (ep.ThresholdSpeciation(100, target=4), ep.ThresholdSpeciation(1e-3, target=4), 60, {7, 8}),
        (ep.ThresholdSpeciation(1e-3, target=1), ep.ThresholdSpeciation(1e-3), 60, range(55, 61)),
        (ep.ThresholdSpeciation(1e-3), ep.ThresholdSpeciation(1e-3, target=2), 60, {2, 3, 4}),
        (ep.ThresholdSpeciation(1e-3, target=9), ep.ThresholdSpeciation(1e-3, target=9), 6, {1, 2}),
        (ep.KMeansSpeciation(8), ep.KMeansSpeciation(2), 60, {2}),
        (ep.KMeansSpeciation(2), ep.KMeansSpeciation(8), 60, {8}),
        (ep.KMeansSpeciation(8), ep.KMeansSpeciation(8), 4, {2}),
    ],
)
def test_changed_speciation_applies_at_once(before, after, size, expected):
    state = {}
    n_species(before, state, generations=90)
    assert n_species(after, state, size) in expected


@pytest.mark.parametrize("plugin", [ep.ThresholdSpeciation(0.1, target=4), ep.KMeansSpeciation()])
@pytest.mark.parametrize("n_labels", [0, 100])
def test_a_state_whose_parts_disagree_is_refused(plugin, n_labels):
    state = {}
    n_species(plugin, state)
    with pytest.raises(ef.EvoframeError, match="state is damaged"):
        n_species(plugin, state | {"labels": np.arange(n_labels)})


def test_changed_bounds_of_the_intensity_apply_at_once():
    state = {}
    for low, high in ((1, 2), (7, 9), (3, 4)):
        control = Intensity(ep.MutationControl(low, low, high, step=0), state)
        run = drift(bare(ep.ChangeWeight(), control), told(), 1, scores=np.zeros)
        assert low <= run.result.logbook[-1]["intensity"] <= high
