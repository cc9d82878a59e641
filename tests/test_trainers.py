"""SGD, its stopping rule, the genetic trainer and trainers written as functions."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import evoframe as ef
import evoframe_plugins as ep
import reference
from evoframe.kernels import decode
from support import DATA_KINDS, XOR_LABELS, XOR_ROWS, bare, data_task, endless_xor, told, wild, xor_objective


def trained(trainer, task, size=4, **initial):
    """A run of one generation, and the weights of its children."""
    run = ef.Evolution(
        bare(trainer, size=size, **{"hidden": (5, 3), **initial}).swap(ep.KeepElite(1e-9)), task, seed=3
    )
    run.evolve(1)
    return run, decode(run.population.genomes.take(range(1, size)).genes)[0].weights


def evaluations_a_child(trainer, task, **initial):
    return trained(trainer, task, size=2, **initial)[0].result.evaluations - 3


@ef.trainer
def textbook(child, rng, steps, adam, log=None, decay=0.999):
    def gradient(weights):
        loss, slope = child.loss_and_gradient(weights)
        if log is not None:
            log.append(loss)
        return slope

    return reference.descend(gradient, child.weights, steps, 0.05, 0.6, adam, decay)


@pytest.mark.parametrize("kind", DATA_KINDS, ids=str)
@pytest.mark.parametrize("optimizer", ["momentum", "adam"])
def test_full_batch_descent_matches_the_reference(kind, optimizer):
    sgd = ep.SGD(optimizer, 0.05, 0.6, batch_size=1000, max_epochs=12, stop=None)
    _, expected = trained(textbook(steps=12, adam=optimizer == "adam"), data_task(kind))
    np.testing.assert_allclose(trained(sgd, data_task(kind))[1], expected, atol=1e-3)


@pytest.mark.parametrize("decay", [0.6, 0.95])
def test_adam_forgets_its_squares_as_the_reference_does(decay):
    task = data_task("regression")
    sgd = ep.SGD("adam", 0.05, 0.6, batch_size=1000, max_epochs=12, stop=None, squares_decay=decay)
    _, expected = trained(textbook(steps=12, adam=True, decay=decay), task)
    np.testing.assert_allclose(trained(sgd, task)[1], expected, atol=1e-3)
    assert not np.allclose(trained(textbook(steps=12, adam=True), task)[1], expected, atol=1e-2)


@pytest.mark.parametrize("batch_size", [1, 5, 15])
def test_an_epoch_visits_every_row_once_and_averages_each_batch(batch_size):
    # To first order, small steps through all batches add up to one long step on all rows.
    task, rate = data_task("regression"), 1e-4
    _, start = trained(ep.SGD(learning_rate=1e-30, max_epochs=1), task)
    _, batches = trained(ep.SGD("momentum", rate, 0, batch_size, max_epochs=1), task)
    _, whole = trained(ep.SGD("momentum", rate * 45 / batch_size, 0, 45, max_epochs=1), task)
    assert np.linalg.norm(batches - whole) < 0.03 * np.linalg.norm(whole - start)


@pytest.mark.parametrize("stop", [None, ep.Evidence(), ep.ValidationPatience(2, 8)], ids=str)
@pytest.mark.parametrize("learning_rate", [0.02, 1e30])
def test_a_child_is_trained_alike_whoever_shares_its_buffers(stop, learning_rate):
    task, sgd = data_task((4, "mse"), 200, validation=0.2), ep.SGD("adam", learning_rate, 0.9, 25, 5, stop=stop)
    algorithm = wild().swap(ep.InitialTopology((30, 14), per_input=True)).add(sgd)

    def weights(**where):
        run = ef.Evolution(algorithm, task, seed=0, **where)
        run.evolve(6)
        return decode(run.population.genomes.genes)[0].weights.tobytes()

    with ThreadPoolExecutor(3) as threads:
        assert weights(workers=1) == weights(executor=threads)


def test_the_two_window_rule_stops_where_equation_4_says():
    task, errors, window, factor = data_task((2, "mse")), [], 7, 0.01
    trained(textbook(steps=300, adam=False, log=errors), task, size=2, scale=3)

    def converged(end):
        recent, earlier = np.mean(errors[end - window : end]), np.mean(errors[end - 2 * window : end - window])
        return abs(recent - earlier) < factor * (recent + earlier) / 2

    expected = next(filter(converged, range(2 * window, 300)))
    sgd = ep.SGD("momentum", 0.05, 0.6, 45, stop=ep.TwoWindows(factor, window, updates=None))
    assert expected > 2 * window
    assert evaluations_a_child(sgd, task, scale=3) == expected


@pytest.mark.parametrize(
    ("settings", "epochs"),
    [
        ({"max_epochs": 30, "stop": None}, 30),
        ({"max_updates": 11, "stop": None}, 3),
        ({"stop": ep.TwoWindows(factor=1, window=3, updates=10)}, 12),
        ({"stop": ep.TwoWindows(updates=None, floor=100)}, 1),
    ],
)
def test_limits_and_the_count_of_evaluations(settings, epochs):
    assert evaluations_a_child(ep.SGD(batch_size=10, **settings), data_task((2, "mse"))) == epochs


@pytest.mark.parametrize("trainer", [ep.SGD(learning_rate=1e30, bound=2), ep.GeneticTrainer(scale=100, bound=2)])
def test_weights_stay_within_the_bound(trainer):
    assert abs(trained(trainer, data_task("regression"), scale=5)[1]).max() == 2


@pytest.mark.parametrize("task", [endless_xor(), xor_objective()], ids=["data", "rewards"])
def test_the_genetic_trainer_improves_any_task_and_is_counted(task):
    run, _ = trained(ep.GeneticTrainer(size=20, generations=30), task)
    first, second = run.result.logbook
    assert abs(second["best"]) < abs(first["best"]) / 3
    assert run.result.evaluations == 4 + 3 * (1 + 20 * 30 + 1)


def test_sgd_refuses_what_it_cannot_train_with_a_way_out():
    with pytest.raises(ef.EvoframeError, match=r"SGD needs gradients.*xor_score.*genetic"):
        ef.Evolution(ep.neat().add(ep.SGD()), xor_objective())
    with pytest.raises(ef.EvoframeError, match=r"recurrent links.*cma, genetic"):
        ef.Evolution(ep.neat(recurrent=True).add(ep.SGD()), "xor")
    with pytest.raises(ef.EvoframeError, match=r"without\(GeneticTrainer\)"):
        ef.Evolution(ep.neat().add(ep.GeneticTrainer()), told())


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda child, rng: None, r"<lambda> must return the child's \d+ weights, not None"),
        (lambda child, rng: (child.weights, 0.5), "What <lambda> returns must be"),
        (lambda child, rng: child.weights[1:], "not the shape"),
        (lambda child, rng: child.weights * np.nan, r"<lambda>.train returned a genome that .* NaN"),
        (lambda child, rng: child.loss([1.0]), r"has \d+ weights, but got an array of shape \(1,\)"),
        (lambda child, rng: child.loss_and_gradient(child.weights), "only rewards"),
    ],
)
def test_mistakes_in_a_trainer_are_named(function, message):
    with pytest.raises(ef.EvoframeError, match=message):
        trained(ef.trainer(function)(), xor_objective())


@pytest.mark.parametrize(("l1", "l2"), [(9, 0), (0, 9)])
def test_penalties_match_the_reference(l1, l2):
    @ef.trainer
    def penalised(child, rng):
        def gradient(weights):
            return child.loss_and_gradient(weights)[1] + (l1 * np.sign(weights) + l2 * weights) / 45

        return reference.descend(gradient, child.weights, 4, 0.05, 0.6, adam=False)

    task, sgd = data_task((2, "mse")), ep.SGD("momentum", 0.05, 0.6, 45, max_epochs=4, l1=l1, l2=l2)
    np.testing.assert_allclose(trained(sgd, task)[1], trained(penalised(), task)[1], atol=1e-5)


def steps_taken(size=2, **settings):
    """How far each child moves, in steps at a learning rate of 1. Steps are so small that the slope is constant."""
    task = data_task("regression")
    start, one, moved = (
        trained(ep.SGD(momentum=0, batch_size=45, **each), task, size, hidden=(), scale=0)[1].reshape(size - 1, -1)
        for each in ({"learning_rate": 1e-30, "max_epochs": 1}, {"learning_rate": 1, "max_epochs": 1}, settings)
    )
    return np.linalg.norm(moved - start, axis=1) / np.linalg.norm(one - start, axis=1)


def test_a_cooldown_lowers_the_rate_to_zero_within_the_limit_or_after_the_stop():
    limited = {"learning_rate": 1e-6, "max_epochs": 20, "cooldown": 0.5}
    assert steps_taken(**limited) == pytest.approx(1e-6 * (10 + 5.5), rel=1e-3)
    stopped = limited | {"max_epochs": 1000, "stop": ep.TwoWindows(factor=1, window=5, updates=1)}
    assert steps_taken(**stopped) == pytest.approx(1e-6 * (10 + 5.5), rel=1e-3)


def test_each_child_draws_its_own_rate_from_a_range():
    exponents = np.log10(steps_taken(size=400, learning_rate=(1e-4, 1e-2), max_epochs=1))
    np.testing.assert_allclose(np.quantile(exponents, [0, 0.5, 1]), [-4, -3, -2], atol=0.15)


def test_a_function_decides_when_to_stop():
    seen = []

    def after_five(errors):
        seen.append(list(errors))
        return len(errors) == 5

    task, settings = data_task((2, "mse")), {"batch_size": 10, "learning_rate": 0.5}
    run, weights = trained(ep.SGD(**settings, stop=after_five), task)
    assert (weights == trained(ep.SGD(**settings, max_epochs=5, stop=None), task)[1]).all()
    assert [len(errors) for errors in seen] == [1, 2, 3, 4, 5] * 3
    assert seen[-1][-1] == pytest.approx(run.population.fitness[-1], rel=0.2)


def test_validation_patience_stops_after_the_best_and_keeps_it():
    task, settings = data_task((2, "cross-entropy"), validation=0.4), {"optimizer": "adam", "batch_size": 9}

    def child_after(**limits):
        return trained(ep.SGD(**settings, **limits), task, size=2)[0]

    run = child_after(stop=ep.ValidationPatience(patience=4, updates=None))
    epochs = (run.result.evaluations - 3 - 1) // 2  # Each epoch has a reading, and so has the start.
    losses = [child_after(max_epochs=count, stop=None).population.fitness[1] for count in range(1, epochs + 1)]
    assert np.argmin(losses) == epochs - 1 - 4
    assert run.population.fitness[1] == min(losses)


def test_evidence_stops_where_the_reference_says():
    task, smoothing, stops = data_task((2, "cross-entropy"), scale=False), 0.8, []
    inputs, labels = task.training.inputs, task.training.targets[:, 0]

    @ef.trainer
    def logistic(child, rng):
        weights, running, rows = child.weights, None, np.column_stack([np.ones(45), inputs])
        for update in range(1, 1000):
            slopes = (1 / (1 + np.exp(-rows @ weights)) - labels)[:, None] * rows
            evidence = 1 - 45 * np.mean(slopes.mean(axis=0) ** 2 / slopes.var(axis=0, ddof=1))
            running = evidence if running is None else smoothing * running + (1 - smoothing) * evidence
            weights = weights - 0.2 * slopes.mean(axis=0)
            if update >= 5 and running > 0:
                stops.append(update)
                return weights

    trained(logistic(), task, size=2, hidden=(), scale=2)
    sgd = ep.SGD("momentum", 0.2, 0, batch_size=45, stop=ep.Evidence(smoothing))
    assert evaluations_a_child(sgd, task, hidden=(), scale=2) == stops[0] > 10


def test_stopping_rules_refuse_what_they_cannot_judge():
    with pytest.raises(ef.EvoframeError, match="ValidationPatience needs held-out rows, and the task xor"):
        ef.Evolution(bare(ep.SGD(stop=ep.ValidationPatience())), "xor")
    with pytest.raises(ef.EvoframeError, match="Raise batch_size"):
        ef.Evolution(bare(ep.SGD(batch_size=1, stop=ep.Evidence())), "xor")


@pytest.mark.parametrize("trainer", [ep.LBFGS(), ep.CMA(generations=100)], ids=["lbfgs", "cma"])
def test_the_least_squares_solution_is_found(trainer):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(30, 3)), rng.normal(size=30)
    residual = np.linalg.lstsq(np.column_stack([X, np.ones(30)]), y)[1][0] / 30
    run, _ = trained(trainer, ef.Regression(X, y, validation=0), hidden=())
    assert run.result.fitness == pytest.approx(residual, rel=1e-4)


def test_cma_trains_only_some_weights_of_a_large_network():
    task, idle = data_task("regression"), ef.trainer(lambda child, rng: child.weights)()
    (_, before), (_, after) = (
        trained(each, task, size=2, hidden=(300,)) for each in (idle, ep.CMA(max_weights=20))
    )
    assert (before != after).sum() == 20


@pytest.mark.parametrize("score", [0.0, np.nan])
def test_cma_survives_a_flat_landscape(score):
    calls = iter(range(10**6))
    task = ef.Objective(lambda _: score if next(calls) > 3 else 1.0, n_inputs=1, n_outputs=1)
    assert trained(ep.CMA(generations=500), task, hidden=())[0].result.fitness == 1


@pytest.mark.parametrize(("batch_size", "epochs"), [(4, 6), (2, 10)])
def test_readings_are_shorter_where_one_batch_holds_all_rows(batch_size, epochs):
    """At this factor, the first two readings agree."""
    trainer = ep.SGD(batch_size=batch_size, stop=ep.TwoWindows(factor=1, window=1, updates=10, full_batch=3))
    logbook = ef.Evolution(ep.cheat(size=2).swap(trainer), endless_xor(), seed=1).evolve(1).logbook
    assert logbook.select("evaluations") == [2, 2 + 2 * (epochs + 1)]


class Scripted(ef.Classification):
    """Its scores come from a list, a generation's all alike."""

    def __init__(self, losses):
        super().__init__(XOR_ROWS, XOR_LABELS, scale=False)
        self.script = iter(losses)

    def score(self, programs, seed):
        scores = super().score(programs, seed)
        return scores._replace(fitness=np.full_like(scores.fitness, next(self.script)))


@pytest.mark.parametrize("rate", [0.1, ef.Trait(0.1)], ids=["plain", "with a trait"])
def test_haste_shortens_the_windows_until_a_generation_gains_little(rate):
    """At this factor, the first two windows agree."""
    trainer = ep.SGD(learning_rate=rate, stop=ep.TwoWindows(factor=1, window=7, updates=1, haste=3))
    run = ef.Evolution(ep.cheat(size=2).swap(trainer), Scripted([8, 4, 3.9, 3, 5, 1]), seed=1)
    epochs = np.diff(run.evolve(5).logbook.select("evaluations")) / 2 - 1
    assert epochs.tolist() == [6, 6, 14, 6, 14]


def test_haste_widens_the_factor():
    def epochs(**rule):
        return evaluations_a_child(ep.SGD(stop=ep.TwoWindows(updates=1, **rule)), data_task("regression", rows=30))

    assert (
        epochs(factor=0.004, window=8, haste=4) == epochs(factor=0.016, window=2) < epochs(factor=0.004, window=2)
    )


@pytest.mark.parametrize("copied", [copy.deepcopy, lambda child: pickle.loads(pickle.dumps(child))])
def test_a_copy_of_a_child_gives_the_same_losses_and_gradients(copied):
    pairs = []

    @ef.trainer
    def probe(child, rng):
        child.loss(child.weights), child.loss_and_gradient(child.weights)
        weights = rng.normal(size=child.weights.size)
        pairs.append([[each.loss(weights), *each.loss_and_gradient(weights)] for each in (copied(child), child)])
        return child.weights

    trained(probe(), data_task("regression"), hidden=(12, 12), link_probability=0.9)
    assert len(pairs) == 3
    for pair in pairs:
        np.testing.assert_equal(*pair)
