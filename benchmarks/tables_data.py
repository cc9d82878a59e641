"""The tables on which the estimators are measured. Each is a function of a seed, which draws the generated ones.

Three come from the UCI Machine Learning Repository, and are read from a folder if one is given:

- winequality-white.csv: Wine Quality, by Cortez, Cerdeira, Almeida, Matos and Reis (2009)
- bank.csv: Bank Marketing, by Moro, Laureano and Cortez (2011)
- auto-mpg.csv: Auto MPG, from StatLib at Carnegie Mellon University, with a header that names `mpg` and `name`
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn import datasets


class Source(NamedTuple):
    classify: bool
    make: Callable[[int], tuple[Any, Any]]


def _bundled(load: Callable[..., Any], classify: bool = True) -> Source:
    return Source(classify, lambda seed: load(return_X_y=True))


def _clusters(rows: int, columns: int, informative: int, **options: Any) -> Source:
    return Source(
        True,
        lambda seed: datasets.make_classification(
            rows, columns, n_informative=informative, random_state=seed, **options
        ),
    )


def _several_targets(seed: int) -> tuple[Any, Any]:
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(1500, 8))
    y = np.column_stack([X[:, 0] * X[:, 1], np.sin(2 * X[:, 2]) + X[:, 3], abs(X[:, 4]) - X[:, 0]])
    return X, y + rng.normal(0, 0.3, y.shape)


def _heavy_tails(seed: int) -> tuple[Any, Any]:
    rng = np.random.default_rng(seed)
    X = rng.lognormal(size=(2000, 10))
    return X, np.log(X[:, 0]) + np.sqrt(X[:, 1] * X[:, 2]) - 0.3 * X[:, 3] + 0.5 * rng.standard_t(3, len(X))


def _one_hot(seed: int) -> tuple[Any, Any]:
    rng = np.random.default_rng(seed)
    levels = rng.integers(8, size=(3000, 6))
    effect = rng.normal(size=(6, 8))[np.arange(6), levels].sum(axis=1)
    effect += 1.5 * rng.normal(size=(8, 8))[levels[:, 0], levels[:, 1]]
    return np.eye(8)[levels].reshape(len(levels), -1), effect + rng.logistic(0, 0.5, len(levels)) > np.median(
        effect
    )


def _repeats(seed: int) -> tuple[Any, Any]:
    rng = np.random.default_rng(seed)
    X = rng.integers(2, size=(5000, 8))
    return X, (X[:, :3].sum(axis=1) % 2 == 1) ^ (rng.random(len(X)) < 0.15)


def _white_wine(folder: Path) -> tuple[Any, Any]:
    frame = pd.read_csv(folder / "winequality-white.csv", sep=";")
    return frame.drop(columns="quality"), frame["quality"]


def _bank(folder: Path) -> tuple[Any, Any]:
    frame = pd.read_csv(folder / "bank.csv", sep=";")
    return pd.get_dummies(frame.drop(columns="y"), dtype=float), frame["y"]


def _auto_mpg(folder: Path) -> tuple[Any, Any]:
    frame = pd.read_csv(folder / "auto-mpg.csv", na_values="?").drop(columns="name").dropna()
    return pd.get_dummies(frame.drop(columns="mpg"), dtype=float), frame["mpg"]


def sources(folder: Path | None) -> dict[str, Source]:
    tables = {
        "iris": _bundled(datasets.load_iris),
        "wine cultivars": _bundled(datasets.load_wine),
        "breast cancer": _bundled(datasets.load_breast_cancer),
        "diabetes": _bundled(datasets.load_diabetes, classify=False),
        "digits": _bundled(datasets.load_digits),
        "moons": Source(True, lambda seed: datasets.make_moons(1000, noise=0.25, random_state=seed)),
        "few rows": _clusters(90, 10, 4, class_sep=1.5),
        "noisy labels": _clusters(1500, 20, 6, flip_y=0.2),
        "wide": _clusters(600, 200, 10),
        "imbalanced": _clusters(3000, 15, 8, weights=[0.93]),
        "many classes": _clusters(4500, 20, 12, n_classes=12, class_sep=1.5),
        "tall": _clusters(30_000, 20, 14, n_classes=4, n_clusters_per_class=4),
        "one-hot": Source(True, _one_hot),
        "repeated rows": Source(True, _repeats),
        "Friedman 1": Source(False, lambda seed: datasets.make_friedman1(1500, noise=1, random_state=seed)),
        "linear": Source(
            False, lambda seed: datasets.make_regression(450, 60, n_informative=30, noise=60, random_state=seed)
        ),
        "several targets": Source(False, _several_targets),
        "heavy tails": Source(False, _heavy_tails),
    }
    if folder is not None:
        tables["white wine"] = Source(False, lambda seed: _white_wine(folder))
        tables["bank"] = Source(True, lambda seed: _bank(folder))
        tables["auto-mpg"] = Source(False, lambda seed: _auto_mpg(folder))
    return tables
