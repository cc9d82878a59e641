"""Sample weights, tables of many blocks, and the parts of the `tabular` set."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import evoframe as ef
import evoframe_plugins as ep
import reference
from support import DATA_KINDS, bare, data_task, told

RNG = np.random.default_rng(0)
X = RNG.normal(size=(200, 3))
WEIGHTS = RNG.integers(4, size=len(X))


def child_of(plugin, task, **initial):
    """A run of one generation, whose only child is in row 1."""
    run = ef.Evolution(bare(plugin, size=2, **initial), task, seed=0)
    run.evolve(1)
    return run


@pytest.mark.parametrize(("kind", "y"), [(ef.Regression, X[:, :2] ** 2), (ef.Classification, X.argmax(axis=1))])
def test_whole_weights_act_as_repeats_in_scaling_loss_gradient_and_activity(kind, y):
    weighted = kind(X, y, validation=0, sample_weight=WEIGHTS)
    repeated = kind(X.repeat(WEIGHTS, axis=0), y.repeat(WEIGHTS, axis=0), validation=0)
    sgd = ep.SGD(batch_size=1000, max_epochs=5, stop=None)
    first, second = (child_of(sgd, task, hidden=(4,)).population for task in (weighted, repeated))
    np.testing.assert_allclose(first.fitness, second.fitness, rtol=1e-4)
    np.testing.assert_allclose(*(each.individuals()[1].network(X) for each in (first, second)), atol=1e-4)
    np.testing.assert_allclose(weighted.activity(first.genomes), repeated.activity(first.genomes), atol=1e-4)


@pytest.mark.parametrize("kind", DATA_KINDS, ids=str)
def test_the_held_out_loss_is_weighted(kind):
    weights = np.random.default_rng(0).lognormal(size=200) * 1e300
    task = data_task(kind, 200, validation=0.3, sample_weight=weights, scale=False)
    rows, alike = task.selection.rows, task.selection._replace(row_weights=np.zeros(0))
    run = ef.Evolution(bare(), task, seed=0)
    run.evolve(0)
    for fitness, plain in zip(run.population.fitness, reference.unpack(run.population.genomes), strict=True):
        losses = [reference.loss(plain, alike, [row]) for row in rows]
        assert fitness == pytest.approx(np.average(losses, weights=weights[rows] / 1e300), rel=1e-4)


def test_the_fingerprint_follows_the_weights():
    tasks = [ef.Regression(X, X, scale=False, sample_weight=each) for each in (None, [3] * 200, WEIGHTS + 1)]
    assert tasks[0].fingerprint == tasks[1].fingerprint != tasks[2].fingerprint


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, 1], "each of 3 rows"),
        ([1, -1, 1], "-1.0 in row 1"),
        ([1, 1, np.nan], "nan in row 2"),
        ([0, 0, 0], "zero in every row"),
        ([1, 0, 1], "only the class a"),
        (["x", "y", "z"], "real numbers"),
    ],
)
def test_bad_weights_are_named(weights, message):
    with pytest.raises(ef.EvoframeError, match=message):
        ef.Classification(X[:3], ["a", "b", "a"], sample_weight=weights)


def test_a_table_of_many_blocks_is_scaled_answered_and_checked_as_a_whole():
    rows = np.sort(RNG.normal(5, 3, size=(3000, 200)), axis=0).astype(np.float32)
    frame = pd.DataFrame(rows, index=RNG.permutation(3000), columns=[f"x{number}" for number in range(200)])
    task = ef.Regression(frame, rows[:, 0])
    np.testing.assert_allclose(task.training.inputs, (rows - rows.mean(axis=0)) / rows.std(axis=0), atol=1e-3)
    network = ef.Evolution(bare(), task, seed=0).evolve(0).network
    np.testing.assert_array_equal(network(frame.iloc[:, ::-1]), network(rows.tolist()))
    rows[2900, 7] = np.nan
    with pytest.raises(ef.EvoframeError, match="row 2900, column 7"):
        ef.Regression(rows, rows[:, 0])


def slope(**settings):
    """What a line learns of y = x."""
    sgd = ep.SGD("adam", 0.01, max_epochs=300, stop=None, cooldown=0.5, **settings)
    network = child_of(sgd, ef.Regression(X[:, :1], X[:, 0], validation=0)).population.individuals()[1].network
    return (network([1.0]) - network([0.0]))[0]


@pytest.mark.parametrize("noise", [0, 0.5, 2])
def test_input_noise_shrinks_a_slope_as_its_variance_says(noise):
    assert slope(noise=noise) == pytest.approx(1 / (1 + noise**2), abs=0.02)


@pytest.mark.parametrize(("penalty_rows", "expected"), [(1, 1 / 2), (200, 1 / 2), (800, 4 / 5)])
def test_penalties_are_spread_over_at_least_penalty_rows(penalty_rows, expected):
    assert slope(l2=400, penalty_rows=penalty_rows) == pytest.approx(expected, abs=0.02)


def test_max_work_gives_larger_networks_fewer_epochs():
    sgd, task = ep.SGD(stop=None, max_work=1e8), ef.Regression(X, X[:, 0], validation=0)
    small, large = (child_of(sgd, task, hidden=(width, width)).result.evaluations - 3 for width in (20, 40))
    assert 2 * large < small < 4 * large
    assert 0.5e8 < 3 * 40 * 44 * 200 * large < 1e8
    assert child_of(replace(sgd, max_work=1), task).result.evaluations == 4


@pytest.mark.parametrize(
    ("shape", "n_hidden"), [((5, 2), 12 + 4), ((5, 9), 12 + 9), ((5, 50), 12 + 12), ((20, 2), 14), ((99, 2), 12)]
)
def test_a_wide_start_fits_the_task(shape, n_hidden):
    run = ef.Evolution(bare().swap(ep.WideStart((12, 4), max_links=200)), told(*shape))
    assert {network.n_hidden for network in run.ask()} == {n_hidden}


def test_size_costs_less_the_more_rows_measure_the_loss():
    def costs(repeats):
        task = ef.Regression(np.tile(X, (repeats, 1)), np.tile(X[:, 0], repeats), validation=0)
        run = ef.Evolution(bare(ep.SampleSizeCost(0.3), hidden=(9,), link_probability=0.5), task, seed=0)
        run.evolve(0)
        return run.population, -run.population.fitness - run.population.merit

    (population, few), (_, many) = costs(1), costs(4)
    best, sizes = population.fitness.min(), population.genomes.sizes
    luck = np.sqrt(best * (np.median(population.fitness) - best) / len(X))
    np.testing.assert_allclose(few, 0.3 * luck * np.log2(sizes / sizes.min()))
    np.testing.assert_allclose(few, 2 * many, rtol=1e-3)
    with pytest.raises(ef.EvoframeError, match="Swap in SizeCost"):
        ef.Evolution(bare(ep.SampleSizeCost()), told())


def test_negligible_links_all_go_and_no_others():
    task = data_task("regression")
    run = ef.Evolution(bare(ep.PruneLinks(1, 0, 1000, negligible=0.5), size=2), task, seed=0)
    run.evolve(0)
    # Inputs are standardised, so a link from one matters by its weight.
    expected = [
        sorted(abs(link.weight) for link in each.enabled) for each in reference.unpack(run.population.genomes)
    ]
    run.evolve(1)
    left = sorted(abs(link.weight) for link in reference.unpack(run.population.genomes)[1].enabled)
    assert left in [[weight for weight in weights if weight >= 0.5] for weights in expected]
    assert len(left) < 6
