"""The estimators on their defaults, beside scikit-learn's MLP and gradient boosting, on a third of the rows.

Set EVOFRAME_TABLES to a folder with the three UCI files that tables_data.py names, to include those.
"""

import os
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import train_test_split
from sklearn.multioutput import MultiOutputRegressor
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from evoframe.sklearn import EvoClassifier, EvoRegressor
from experiment import Experiment, print_table
from tables_data import Source, sources

experiment = Experiment(__doc__)
warnings.simplefilter("ignore", ConvergenceWarning)


class Outcome(NamedTuple):
    ours: float
    mlp: float
    boosting: float
    weights: float
    mlp_weights: float
    seconds: float


def rivals(classify: bool, y: Any, seed: int) -> tuple[Any, Any]:
    if classify:
        return MLPClassifier(random_state=seed), HistGradientBoostingClassifier(random_state=seed)
    # On targets far from zero the MLP would not converge, and would be too easy to beat.
    mlp = TransformedTargetRegressor(MLPRegressor(random_state=seed), transformer=StandardScaler())
    boosting = HistGradientBoostingRegressor(random_state=seed)
    return mlp, boosting if y.ndim == 1 else MultiOutputRegressor(boosting)


def contest(source: Source, seed: int) -> Outcome:
    X, y = source.make(seed)
    strata = y if source.classify else None
    X, X_test, y, y_test = train_test_split(X, y, test_size=1 / 3, random_state=seed, stratify=strata)
    kind = EvoClassifier if source.classify else EvoRegressor
    ours, started = kind(generations=1 if experiment.quick else None, random_state=seed), time.perf_counter()
    network, seconds = ours.fit(X, y).network_, time.perf_counter() - started
    mlp, boosting = rivals(source.classify, y, seed)
    models = ours, make_pipeline(StandardScaler(), mlp).fit(X, y), boosting.fit(X, y)
    mlp = getattr(mlp, "regressor_", mlp)
    sizes = network.n_links + network.n_hidden + network.n_outputs, sum(map(np.size, mlp.coefs_ + mlp.intercepts_))
    return Outcome(*(model.score(X_test, y_test) for model in models), *sizes, seconds)


def compare(tables: dict[str, Source], summaries: list[Outcome]) -> Iterator[list[str]]:
    for name, source in tables.items():
        n_rows, n_columns = source.make(0)[0].shape
        # Few rows give noisy scores, and cost little.
        seeds = experiment.seeds(10 if n_rows <= 600 else 3 if n_rows <= 10_000 else 1)
        runs = np.array([contest(source, seed) for seed in seeds])
        summary = Outcome(*runs[:, :3].mean(axis=0), *np.median(runs[:, 3:5], axis=0), runs[:, 5].max())
        summaries.append(summary)
        scores, sizes = (f"{score:.3f}" for score in summary[:3]), (f"{size:,.0f}" for size in summary[3:5])
        yield [name, f"{n_rows:,} x {n_columns}", *scores, *sizes, f"{summary.seconds:.1f}"]


folder = os.environ.get("EVOFRAME_TABLES")
tables, summaries = sources(Path(folder) if folder else None), list[Outcome]()
if experiment.quick:
    tables = {name: tables[name] for name in ("iris", "diabetes")}
EvoClassifier(generations=3).fit([[0], [1], [2]], [0, 1, 0])  # Loads the kernels.
print_table(
    ["Table", "Shape", "evoframe", "MLP", "Boosting", "Weights", "MLP's weights", "Seconds"],
    compare(tables, summaries),
)
ours, mlp, boosting, weights, mlp_weights, seconds = np.transpose(summaries)
worst, share = (ours - mlp).argmin(), np.median(weights / mlp_weights)
print(f"Mean scores: evoframe {ours.mean():.3f}, MLP {mlp.mean():.3f}, boosting {boosting.mean():.3f}.")
print(f"Worst against the MLP: {list(tables)[worst]}, {(ours - mlp)[worst]:+.3f}.")
print(f"Median share of the MLP's weights: {share:.1%}.")
experiment.target("the mean score is at least the MLP's", ours.mean() >= mlp.mean())
experiment.target("no table is worse than the MLP by more than 0.02", (ours >= mlp - 0.02).all())
experiment.target("every fit takes at most 10 s", seconds.max() <= 10)
experiment.target("the median network has at most a tenth of the MLP's weights", share <= 0.1)
experiment.finish()
