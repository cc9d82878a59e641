"""Data tasks, objectives and the built-in problems."""

import numpy as np
import pandas as pd
import pytest

import evoframe as ef
from support import XOR_LABELS, XOR_ROWS, bare

RNG = np.random.default_rng(0)
X = RNG.normal(size=(200, 2))
SECTOR = (np.arctan2(*X.T) // (2 * np.pi / 3) % 3).astype(int)


def cross_entropy(network, rows, labels):
    second = network(rows)[:, 0]
    return -np.log(np.where(labels, second, 1 - second)).mean()


@pytest.mark.parametrize("n_classes", [2, 3])
def test_classification_at_wild_scales(n_classes):
    rows = np.column_stack([X * [1e-160, 1e160] + [0, 1e165], np.full(len(X), 7)])
    labels = np.array(["cat", "dog", "emu"])[SECTOR % n_classes]
    network = ef.Evolution("cheat", ef.Classification(rows, labels), seed=0).evolve(5).network
    assert np.mean(network.predict(rows) == labels) > 0.93
    assert network(rows).shape == (200, 1 if n_classes == 2 else 3)
    assert network.predict(rows[0]) == network.predict(rows)[0]
    if n_classes == 3:
        np.testing.assert_allclose(network(rows).sum(axis=1), 1, atol=1e-5)


def test_regression_fits_targets_at_any_scale_and_reports_the_users_units():
    y = np.column_stack([1e6 + 1e3 * X[:, 0] * X[:, 1], 1e-6 * np.sin(X[:, 0])])
    result = ef.Evolution("cheat", ef.Regression(X, y, validation=0), seed=0).evolve(8)
    errors = (result.network.predict(X) - y) ** 2
    assert result.fitness == pytest.approx(errors.mean(), rel=1e-3)
    assert (errors.mean(axis=0) < 0.05 * y.var(axis=0)).all()


@pytest.mark.parametrize("shape", [(200,), (200, 1)])
def test_predictions_have_the_shape_of_the_targets(shape):
    network = ef.Evolution(bare(), ef.Regression(X, X[:, 0].reshape(shape))).evolve(0).network
    assert network.predict(X).shape == shape
    assert np.shape(network.predict(X[0])) == shape[1:]
    assert network(X).shape == (200, 1)
    assert network(X[:0]).shape == (0, 1)


def test_validation_is_stratified_and_is_what_fitness_means():
    labels = np.arange(200) < 50
    task = ef.Classification(X, labels)
    held, kept = task.selection.rows, task.training.rows
    assert (len(held), labels[held].sum()) == (40, 10)
    assert sorted([*held, *kept]) == list(range(200))
    assert "selection" in task.fitness_name
    result = ef.Evolution("cheat", task, seed=0).evolve(2)
    assert result.fitness == pytest.approx(cross_entropy(result.network, X[held], labels[held]), rel=1e-4)


def test_few_rows_or_validation_0_fit_every_row():
    for task in (ef.Classification(X[:50], SECTOR[:50]), ef.Regression(X[:50], X[:50], validation=0)):
        assert task.selection.rows.tolist() == task.training.rows.tolist() == list(range(50))
    assert [ef.Regression(X[:rows], X[:rows]).holds_out for rows in (24, 25)] == [False, True]
    lonely = ef.Classification(X, np.arange(200) == 7, validation=0.9)
    assert 7 in lonely.training.rows


@pytest.mark.parametrize("column", [[7, 7, 7, 7], [0, 0, 0, 0], [0, 5e-324, 0, 0]])
@pytest.mark.parametrize("y", [[3, 3, 3, 3], [True, False, False, True]])
def test_constant_columns_and_targets_work(column, y):
    rows = np.column_stack([XOR_ROWS, column])
    network = ef.Evolution("cheat", ef.Regression(rows, y), seed=0).evolve(5).network
    np.testing.assert_allclose(network.predict(rows), y, atol=0.1)


def test_any_array_like_works():
    strided = np.repeat(XOR_ROWS, 2, axis=1)[:, ::2]
    strided.flags.writeable = False
    forms = [XOR_ROWS.tolist(), XOR_ROWS.astype(bool), XOR_ROWS.astype("u1"), np.asfortranarray(XOR_ROWS), strided]
    forms.append(XOR_ROWS.astype(">f8"))
    results = [ef.Evolution("neat", ef.Classification(rows, [0, 1, 1, 0]), seed=0).evolve(2) for rows in forms]
    assert len({result.fitness for result in results}) == 1
    assert len({results[0].network(rows).tobytes() for rows in forms}) == 1


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ef.Classification([[0], [np.nan]], [0, 1]), "X has NaN or an infinite value in row 1, column 0"),
        (lambda: ef.Regression([[0], [1]], [0, np.inf]), "y has NaN or an infinite value in row 1"),
        (lambda: ef.Classification([[0], [1]], [0.0, np.nan]), "nan in place of a label in row 1"),
        (lambda: ef.Classification([[0], [1]], ["a", None]), "None in place of a label"),
        (lambda: ef.Classification([[0], [1]], [0, 1, 1]), "X has 2 rows, but y has 3"),
        (lambda: ef.Classification([[0], [1]], [1, 1]), "only the class 1"),
        (lambda: ef.Classification([[0], [1]], np.eye(2)), "one label for each row"),
        (lambda: ef.Classification(X, X[:, 0]), "use ef.Regression"),
        (lambda: ef.Classification([], []), "no rows"),
        (lambda: ef.Regression(np.zeros((0, 2)), []), "no rows"),
        (lambda: ef.Regression([[0], [1]], [0]), "X has 2 rows, but y has 1"),
        (lambda: ef.Classification([[0], [1]], np.float32([0, np.inf])), "inf in place of a label"),
        (lambda: ef.Classification([[0], [1]], [[0], [1, 2]]), "rows differ in length"),
        (lambda: ef.Classification([[0], [1]], [{0}, {1}]), "unhashable type: 'set'"),
        (lambda: ef.Regression([[0], [10**400]], [0, 1]), "real numbers"),
        (lambda: ef.Regression([[0], [1]], [0, 1e200]), "in other units"),
        (lambda: ef.Regression([[0], [1]], [0, 1e-200]), "in other units"),
        (lambda: ef.Regression([0, 1], [0, 1]), "reshape"),
        (lambda: ef.Regression([["a"], ["b"]], [0, 1]), "real numbers"),
        (lambda: ef.Regression([[0], [1, 2]], [0, 1]), "rectangular"),
        (lambda: ef.Regression([[0], [1e300]], [0, 1], scale=False), "too large for float32"),
        (lambda: ef.Regression([[0], [1]], [0, 1], validation=0.1), "holds out none"),
        (lambda: ef.Classification([[0], [1]], [0, 1], loss="hinge"), "'cross-entropy' or 'mse'"),
        (lambda: ef.Objective(n_inputs=0, n_outputs=1), "n_inputs"),
        (lambda: ef.Objective(3, n_inputs=1, n_outputs=1), "must be a function"),
    ],
)
def test_bad_tasks_are_refused_with_the_cause(make, message):
    with pytest.raises(ef.EvoframeError, match=message):
        make()


@pytest.mark.parametrize("score", [None, np.ones(2), "1"])
def test_a_score_that_is_no_number_names_the_function(score):
    def forgetful(network):
        return score

    with pytest.raises(ef.EvoframeError, match="forgetful must return one number"):
        ef.Evolution("neat", ef.Objective(forgetful, n_inputs=1, n_outputs=1)).evolve(0)


def test_a_fitness_function_that_takes_an_rng_is_noisy():
    def noisy(function, **options):
        return ef.Objective(function, n_inputs=1, n_outputs=1, **options).noisy

    assert noisy(lambda network, rng: 0)
    assert noisy(lambda network, rng=None: 0)
    keyword = ef.Objective(lambda network, *, rng: rng.integers(1, 2), n_inputs=1, n_outputs=1)
    assert ef.Evolution("neat", keyword).evolve(0).fitness == 1
    assert not noisy(lambda network, rng: 0, noisy=False)
    assert not noisy(lambda network, episodes=3: 0)


@pytest.mark.parametrize(
    ("fitness", "formula"),
    [
        ("cross-entropy", lambda errors: -np.log(1 - errors).mean()),
        ("neat", lambda errors: (4 - errors.sum()) ** 2),
        ("control", lambda errors: np.minimum(1 / errors**2, 50).sum()),
    ],
)
def test_the_scores_of_xor(fitness, formula):
    result = ef.Evolution("cheat", ef.task("xor", fitness=fitness), seed=0).evolve()
    errors = abs(result.network(XOR_ROWS)[:, 0] - XOR_LABELS)
    assert result.stop_reason == "solved"
    assert result.fitness == pytest.approx(formula(errors), rel=1e-3)
    assert errors.max() < (50**-0.5 if fitness == "control" else 0.5)


def test_the_spirals_are_as_published():
    spirals, two = ef.task("spirals"), ef.task("two-spirals")
    angle = np.hypot(*spirals.X[:410].T)
    np.testing.assert_allclose(spirals.X[:410], np.column_stack([-angle * np.cos(angle), angle * np.sin(angle)]))
    assert 12 < angle.max() <= 4 * np.pi
    np.testing.assert_allclose(two.X[[0, 8, 96]], [[0, 6.5], [6, 0], [0, 0.5]], atol=1e-12)
    for task, half in ((spirals, 410), (two, 97)):
        assert (task.X[:half] == -task.X[half:]).all()
        assert task.y.tolist() == [0] * half + [1] * half


def test_two_spirals_are_solved_only_outside_the_margin():
    task = ef.task("two-spirals")
    result = ef.Evolution("cheat", task, seed=0).evolve()
    assert result.stop_reason == "solved"
    assert abs(result.network(task.X)[:, 0] - task.y).max() < 0.4


def test_columns_of_a_data_frame_go_by_name(tmp_path):
    frame = pd.DataFrame(X, columns=["a", "b"])
    ef.Evolution(bare(), ef.Regression(frame, frame["a"])).evolve(0).network.save(tmp_path / "model.json")
    network = ef.Network.load(tmp_path / "model.json")
    assert (network(frame.assign(c="text")[["b", "c", "a"]]) == network(X)).all()
    assert network.step(frame[["b", "a"]].iloc[0]) == network.step(list(X[0]))
    with pytest.raises(ef.EvoframeError, match=r"lacks the columns \['b'\]"):
        network(frame.rename(columns={"b": "c"}))
