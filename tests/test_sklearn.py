"""The estimators, as a user of scikit-learn meets them."""

import pickle
import subprocess
import sys
import tracemalloc
from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.exceptions import NotFittedError
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils.estimator_checks import parametrize_with_checks

import evoframe as ef
import evoframe_plugins as ep
from evoframe.sklearn import EvoClassifier, EvoRegressor

RNG = np.random.default_rng(0)
X = RNG.normal(size=(400, 3))
PRODUCT = X[:, 0] * X[:, 1]
ANIMALS = np.array(["emu", "cat", "dog"])[X.argmax(axis=1)]


@parametrize_with_checks([EvoClassifier(), EvoRegressor()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_digits_are_learnt_by_a_small_network():
    rows, digits = load_digits(return_X_y=True)
    train = np.arange(len(rows)) % 3 > 0
    model = EvoClassifier(random_state=0).fit(rows[train], digits[train])
    assert model.score(rows[~train], digits[~train]) > 0.96
    assert model.network_.n_links < 2000


@pytest.mark.parametrize("labels", [ANIMALS, PRODUCT > 0, pd.Series(ANIMALS, dtype="category")], ids=type)
def test_predictions_are_those_of_the_network_and_of_its_file(labels, tmp_path):
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    model = EvoClassifier(random_state=0).fit(frame, labels)
    model.network_.save(tmp_path / "model.json")
    predicted, probabilities = model.predict(frame), model.predict_proba(frame)
    assert np.mean(predicted == labels) > 0.9
    assert log_loss(labels, probabilities) < 0.3
    assert (model.classes_[probabilities.argmax(axis=1)] == predicted).all()
    assert (ef.Network.load(tmp_path / "model.json").predict(frame[["c", "a", "b"]]) == predicted).all()


def test_several_targets_at_any_scale():
    y = np.column_stack([1e6 + 1e3 * PRODUCT, 1e-6 * X[:, 2]])
    model = EvoRegressor(random_state=0).fit(X[:300], y[:300])
    assert model.score(X[300:], y[300:]) > 0.9
    assert (model.predict(X) == model.network_.predict(X)).all()


def test_a_search_over_algorithms_in_a_pipeline():
    words = pd.DataFrame({"animal": ANIMALS, "sign": np.where(PRODUCT > 0, "plus", "minus")})
    labels = (ANIMALS == "cat") ^ (PRODUCT > 0)
    pipeline = make_pipeline(OneHotEncoder(sparse_output=False), EvoClassifier(generations=5, random_state=0))
    algorithms = [ep.tabular(hidden=()).without(ep.AddNode), "cheat"]
    search = GridSearchCV(pipeline, {"evoclassifier__algorithm": algorithms}, cv=2).fit(words, labels)
    assert (search.best_params_, search.best_score_) == ({"evoclassifier__algorithm": "cheat"}, 1)


@pytest.mark.parametrize(
    "algorithm",
    [
        "neat",
        ep.tabular(hidden=(8,)),
        ep.cheat(size=4).swap(ep.SGD("adam", max_epochs=ef.Trait(9), stop=ep.ValidationPatience())),
        ep.cheat(size=4).swap(ep.LBFGS(5)).add(ep.Baldwinian()),
    ],
    ids=["neat", "tabular", "patience", "baldwinian"],
)
def test_one_random_state_gives_one_result_after_clone_and_pickle_at_any_n_jobs(algorithm):
    model = EvoRegressor(algorithm, generations=3, random_state=1)
    expected = model.fit(X, PRODUCT).predict(X)
    assert len(model.logbook_) == 4
    assert (pickle.loads(pickle.dumps(model)).predict(X) == expected).all()
    for n_jobs in (1, 3, -1):
        copy = pickle.loads(pickle.dumps(clone(model))).set_params(n_jobs=n_jobs)
        assert (copy.fit(X, PRODUCT).predict(X) == expected).all()
    assert (model.set_params(random_state=2).fit(X, PRODUCT).predict(X) != expected).any()


def test_whole_weights_equal_repeated_rows_in_any_order():
    counts = np.random.default_rng(0).integers(4, size=len(X)) * (ANIMALS != "emu")
    rows = np.random.default_rng(0).permutation(np.arange(len(X)).repeat(counts))
    weighted = EvoClassifier(generations=3, random_state=0).fit(X, ANIMALS, sample_weight=counts)
    repeated = clone(weighted).fit(X[rows], ANIMALS[rows])
    assert weighted.classes_.tolist() == ["cat", "dog"]
    assert (weighted.predict_proba(X) == repeated.predict_proba(X)).all()


def test_weights_decide_between_targets_that_disagree():
    y, weights = np.repeat([0.0, 1.0], len(X)), np.repeat([0.1, 0.4], len(X))
    model = EvoRegressor(random_state=0).fit(RNG.normal(size=(len(y), 1)), y, sample_weight=weights)
    assert model.predict(X[:, :1]).mean() == pytest.approx(0.8, abs=0.05)


@pytest.mark.parametrize("flipped", [0, 0.2])
def test_a_table_of_few_patterns_is_learnt_from_their_repeats(flipped):
    patterns = np.array(list(product([0, 1], repeat=5)))
    rows = patterns.repeat(50, axis=0)
    labels = (rows.sum(axis=1) % 2 == 1) ^ (np.arange(len(rows)) % 50 < 50 * flipped)
    model = EvoClassifier(random_state=0).fit(rows, labels)
    expected = np.where(patterns.sum(axis=1) % 2, 1 - flipped, flipped)
    np.testing.assert_allclose(model.predict_proba(patterns)[:, 1], expected, atol=0.15)


def test_only_a_refit_learns_the_held_out_rows():
    rows, y = np.eye(40), np.arange(40) % 2
    algorithm = ep.cheat(size=2).swap(ep.LBFGS()).without(ep.PruneLinks, ep.PruneNodes)
    model = EvoRegressor(algorithm, generations=1, validation=0.5, random_state=0)
    assert model.fit(rows, y).score(rows, y) > 0.99
    assert model.set_params(refit=False).fit(rows, y).score(rows, y) < 0.7


def test_a_refit_does_not_hurry():
    rows, gains = np.random.default_rng(0).normal(size=(100, 2)), []

    class Watched(ep.SGD):
        @ef.hookimpl
        def train(self, offspring, context):
            gains.append(context.gain)
            return super().train(offspring, context)

    EvoRegressor(ep.cheat().swap(Watched()), generations=1, random_state=0).fit(rows, rows[:, 0])
    assert gains == [None, 0]


def test_a_refit_drops_the_links_that_training_left_negligible():
    rows = RNG.normal(size=(2000, 20))
    model = EvoRegressor(generations=1, random_state=0)
    refitted = model.fit(rows, rows[:, 0]).network_
    assert refitted.n_links < model.set_params(refit=False).fit(rows, rows[:, 0]).network_.n_links / 2


def test_seconds_end_the_search():
    assert len(EvoRegressor(seconds=0).fit(X, PRODUCT).logbook_) == 1


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_many_rows_cost_about_one_float32_copy(dtype):
    rows = np.asfortranarray(RNG.standard_normal((300_000, 40), dtype))
    model = EvoClassifier(ep.tabular(size=2, hidden=(4,)), generations=1).fit(rows[:50], rows[:50, 0] > 0)
    tracemalloc.start()
    try:
        predicted = model.fit(rows, rows[:, 0] > 0).predict(rows)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 1.4 * 4 * rows.size
    assert np.mean(predicted == (rows[:, 0] > 0)) > 0.95


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"algorithm": "tabulr"}, "Did you mean 'tabular'"),
        ({"algorithm": ep.cheat}, "Call it"),
        ({"generations": -1}, "generations"),
        ({"validation": 2}, "validation"),
        ({"refit": "yes"}, "refit"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
)
def test_a_bad_setting_is_named(settings, message):
    model = EvoRegressor(**settings)
    with pytest.raises(ef.EvoframeError, match=message):
        model.fit(X, PRODUCT)
    with pytest.raises(NotFittedError):
        model.predict(X)


def test_scikit_learn_is_optional():
    script = (
        "import sys, evoframe as ef; ef.Evolution, ef.Classification; assert 'sklearn' not in sys.modules\n"
        "sys.modules['sklearn'] = None; import evoframe.sklearn"
    )
    assert "extra [sklearn]" in subprocess.run([sys.executable, "-c", script], capture_output=True).stderr.decode()
