"""Rates, mutation control and adaptive growth."""

import numpy as np
import pytest

import evoframe as ef
import evoframe_plugins as ep
from support import Tally, bare, drift, told


def edits_under(*policies, tallies, **initial):
    drift(bare(*policies, *tallies, size=4000, **initial), told(), 1)
    return np.array([tally.edits[0] for tally in tallies])


def test_each_mutation_happens_at_its_rate():
    edits = edits_under(tallies=[Tally(0.8), Tally(0.05, grows=True), Tally(0), Tally(1)])
    assert edits.max() == 1
    np.testing.assert_allclose(edits.mean(axis=1), [0.8, 0.05, 0, 1], atol=0.02)


def test_intensity_gives_one_to_that_many_edits_shared_by_rate():
    edits = edits_under(ep.MutationControl(initial=4), tallies=[Tally(0.3), Tally(0.1, grows=True), Tally(0)])
    np.testing.assert_allclose(np.bincount(edits.sum(axis=0)) / edits.shape[1], [0] + [0.25] * 4, atol=0.03)
    np.testing.assert_allclose(edits.sum(axis=1) / edits.sum(), [0.75, 0.25, 0], atol=0.02)


@pytest.mark.parametrize("maximize", [True, False])
def test_intensity_rises_on_stagnation_and_drops_on_progress(maximize):
    best = iter([10, 10, 10.001, 10, 10, 20, 20, 30, 30])
    control, sign = ep.MutationControl(initial=3, minimum=2, maximum=6, step=2), 1 if maximize else -1
    run = drift(bare(control, Tally(1)), told(maximize=maximize), 8, scores=lambda n: [sign * next(best)] * n)
    assert run.result.logbook.select("intensity") == [None, 3, 5, 6, 6, 6, 2, 4, 2]


@pytest.mark.parametrize(("rate", "limit", "expected"), [(0, None, 1), (0.1, None, 4), (0.11, None, 5), (1, 7, 7)])
def test_growth_follows_equation_5(rate, limit, expected):
    # 2-10-1 has 13 nodes and 30 links.
    edits = edits_under(ep.AdaptiveGrowth(rate, limit), tallies=[Tally(0.5, True), Tally(0.5)], hidden=(10,))
    assert set(edits[0]) == {expected}
    assert edits[1].mean() == pytest.approx(0.5, abs=0.03)


def test_growth_runs_the_loop_of_the_thesis():
    rng, expected = np.random.default_rng(0), np.zeros((2, 4000))
    for child in expected.T:
        while child.sum() < 4:
            child += rng.random(2) < [0.2, 0.7]
    edits = edits_under(ep.AdaptiveGrowth(0.1), tallies=[Tally(0.2, True), Tally(0.7, True)], hidden=(10,))
    assert set(edits.sum(axis=0)) == {4, 5}
    np.testing.assert_allclose(edits.mean(axis=1), expected.mean(axis=1), atol=0.07)


def test_growth_tops_up_what_intensity_gave():
    policies = ep.AdaptiveGrowth(0), ep.MutationControl(initial=5)
    edits = edits_under(*policies, tallies=[Tally(1e-12, grows=True), Tally(0.5)])
    assert set(edits[0]) == {1}
    assert set(edits[1]) == {1, 2, 3, 4, 5}


@pytest.mark.parametrize(
    "plugins", [(ep.AdaptiveGrowth(), ep.AddNode(0), ep.MutateWeights()), (ep.MutationControl(), ep.AddNode(0))]
)
def test_a_policy_with_no_mutation_to_apply_is_refused(plugins):
    with pytest.raises(ef.EvoframeError, match=rf"rate above 0.*without\({type(plugins[0]).__name__}\)"):
        ef.Evolution(bare(*plugins), "xor")


def test_some_children_rest_and_some_leap_on_a_plateau():
    tally, best = Tally(1, grows=True), iter([10, 20, 20.1, 30])
    algorithm = bare(ep.AdaptiveGrowth(limit=9, rest=0.3, leap=0.1), tally, size=4000)
    drift(algorithm, told(), 3, scores=lambda count: [next(best)] * count)
    shares = [np.bincount(edits, minlength=10)[[0, 1, 9]] / len(edits) for edits in tally.edits]
    np.testing.assert_allclose(shares, [[0.3, 0.7, 0], [0.3, 0.7, 0], [0.3, 0.6, 0.1]], atol=0.03)


def test_constant_intensity_and_growth():
    assert set(edits_under(ep.ConstantIntensity(3), tallies=[Tally(0.1), Tally(0.2)]).sum(axis=0)) == {3}
    assert set(edits_under(ep.ConstantGrowth(3), tallies=[Tally(0.1, grows=True)])[0]) == {3}


@pytest.mark.parametrize("maximize", [True, False])
def test_the_one_fifth_rule(maximize):
    tally, sign, shares = Tally(1), 1 if maximize else -1, iter([0, 0.3, 0.3, 0.3, 0.1, 0.2, 0, 0, 0, 0])
    run = ef.Evolution(
        bare(ep.OneFifthRule(2, maximum=9, factor=2), tally, size=1100), told(maximize=maximize), seed=0
    )
    for generation, share in enumerate(shares):
        count = len(run.ask())
        # The successes beat every earlier score, and the failures none.
        run.tell(sign * generation * np.where(np.arange(count) < round(share * count), 1, -1))
    intensities = run.result.logbook.select("intensity")[1:]
    assert intensities == [2, 4, 8, 9, 4.5, 4.5, 2.25, 1.125, 1]
    assert [edits.mean() for edits in tally.edits] == pytest.approx(intensities, abs=0.05)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("parents", "children", "gain"),
    [
        (4, [5, 1, np.nan], 0.25),
        (-4, [-3, -9, -9], 0.25),
        (4, [3, 3, 3], -0.25),
        (0, [0, 0, -1], 0),
        (0, [2, 0, 0], np.inf),
        (0, [-2, -2, -2], -np.inf),
        (np.inf, [np.inf, 0, 0], 0),
        (np.inf, [1, 0, 0], -np.inf),
        (-np.inf, [5, 0, 0], np.inf),
        (4, [-np.inf] * 3, -np.inf),
        (4, [np.nan] * 3, -np.inf),
    ],
)
def test_the_gain_compares_the_best_child_with_the_best_parent(sign, parents, children, gain):
    gains = []
    watcher = type("Watcher", (), {"observe": ef.hookimpl(lambda self, context: gains.append(context.gain))})()
    run = ef.Evolution(bare(watcher, size=4), told(maximize=sign > 0), seed=0)
    for scores in ([parents] * 4, children):
        run.ask()
        run.tell(sign * np.array(scores))
    assert gains == [None, gain]


def test_phases_of_growing_and_pruning_alternate():
    algorithm = bare(ep.PhasedGrowth(margin=2, patience=2), ep.AddNode(0.5), ep.RemoveNode(1e-9), size=20)
    algorithm = algorithm.swap(type("Replace", (), {"plan_replacement": ef.hookimpl(lambda self: ([], 20))})())
    phases, sizes = drift(algorithm, told(), 30, scores=np.zeros).result.logbook.select("phase", "mean_hidden")
    changes = np.diff(sizes)
    assert (changes[np.array(phases[1:]) == "growing"] > 0).all()
    assert (changes[np.array(phases[1:]) == "pruning"] <= 0.3).all()
    assert phases[1:10] == ["growing"] * 5 + ["pruning"] * 4
    assert "growing" in phases[10:]
