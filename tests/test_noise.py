"""On a noisy task, luck must not win."""

import numpy as np
import pytest

import evoframe as ef
import evoframe_plugins as ep


def worth(network):
    return -abs(network([1])[0] - 0.8)


def lottery(maximize=True, calls=None):
    """Each network has luck of its own, even where all meet the same `rng`."""

    def fitness(network, rng):
        luck = np.random.default_rng([rng.integers(2**32), int(network([1])[0] * 1e9)]).normal(0, 0.3)
        if calls is not None:
            calls.append(1)
        return (worth(network) + luck) * (1 if maximize else -1)

    return ef.Objective(fitness, n_inputs=1, n_outputs=1, maximize=maximize)


@pytest.mark.parametrize("name", ["neat", "cheat"])
@pytest.mark.parametrize("maximize", [True, False])
def test_the_reported_fitness_is_honest_and_a_lucky_score_meets_no_target(name, maximize):
    sign = 1 if maximize else -1
    result = ef.Evolution(name, lottery(maximize), seed=0).evolve(12, target=sign * 0.1)
    assert sign * result.hall_of_fame[0].fitness.values[0] > 0.1
    assert result.stop_reason == "generations"
    assert sign * result.fitness == pytest.approx(worth(result.network), abs=0.1)
    assert worth(result.network) > -0.2


def test_a_target_is_met_on_fresh_trials():
    result = ef.Evolution("neat", lottery(), seed=0).evolve(100, target=-0.15)
    assert result.stop_reason == "target"
    assert min(result.fitness, worth(result.network)) >= -0.15


def test_the_report_changes_neither_the_run_nor_its_count():
    calls, counts = [], []
    algorithm = ep.cheat().add(ef.observer(lambda: counts.append(len(calls))))
    straight = ef.Evolution(algorithm, lottery(calls=calls), seed=0).evolve(4)
    assert straight.logbook.select("evaluations") == counts
    assert len(calls) == straight.evaluations + 100
    run = ef.Evolution("cheat", lottery(), seed=0)
    results = [run.evolve(1) for _ in range(4)]
    assert (results[-1].logbook, results[-1].fitness) == (straight.logbook, straight.fitness)


def test_a_network_that_is_sometimes_nan_displaces_none_that_never_is():
    def fitness(network, rng):
        output = network([1])[0]
        return np.nan if output > 0.95 and (rng.random() + 1e6 * output) % 1 < 0.4 else output

    assert (
        0.8
        < ef.Evolution("neat", ef.Objective(fitness, n_inputs=1, n_outputs=1), seed=0).evolve(30).fitness
        <= 0.95
    )


@pytest.mark.parametrize("score", [0.1, np.inf, -np.inf, 1e308])
def test_a_constant_score_is_reported_as_it_is(score):
    task = ef.Objective(lambda network, rng: score, n_inputs=1, n_outputs=1)
    assert ef.Evolution("cheat", task, seed=0).evolve(8).fitness == score
    assert ef.Evolution("neat", task, seed=0).evolve(2, target=0.1).generations == (0 if score > 0 else 2)


def test_pure_noise_meets_no_target_however_long_it_tries():
    task = ef.Objective(lambda network, rng: rng.normal(), n_inputs=1, n_outputs=1)
    results = [ef.Evolution(ep.neat(4), task, seed=seed).evolve(100, target=0.05) for seed in range(3)]
    assert {result.stop_reason for result in results} == {"generations"}


def test_a_network_that_often_fails_meets_no_target():
    task = ef.Objective(
        lambda network, rng: np.nan if (rng.random() + 1e6 * network([1])[0]) % 1 < 0.3 else 1,
        n_inputs=1,
        n_outputs=1,
    )
    assert ef.Evolution("neat", task, seed=0).evolve(10, target=1).stop_reason == "generations"


def test_resuming_draws_the_same_tests_and_notices_another_function(tmp_path):
    def task(offset):
        return ef.Objective(lambda network, rng: offset + rng.normal(), n_inputs=1, n_outputs=1)

    for seed in range(30):
        ef.Evolution(ep.neat(4), task(0), seed=seed, checkpoint=(path := tmp_path / str(seed))).evolve(
            2, target=-0.3
        )
        run = ef.Evolution.resume(path, ep.neat(4), task(0))
        resumed, straight = (
            run.evolve(4, target=-0.3),
            ef.Evolution(ep.neat(4), task(0), seed=seed).evolve(6, target=-0.3),
        )
        assert (resumed.logbook, resumed.fitness) == (straight.logbook, straight.fitness)
    assert ef.Evolution.resume(path, ep.neat(4), task(-100)).evolve(1).fitness == pytest.approx(-100, abs=0.5)
