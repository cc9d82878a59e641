"""The peak of the memory that fitting and predicting a million rows take, beyond the rows themselves.

It is traced by tracemalloc, which sees NumPy's arrays. Kernels allocate nothing.
"""

import time
import tracemalloc
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from evoframe.sklearn import EvoClassifier, EvoRegressor
from experiment import Experiment, print_table

experiment = Experiment(__doc__)
SHAPE = experiment.amount(1_000_000, quick=2000), 20
FLOAT32_COPY = 4 * SHAPE[0] * SHAPE[1]
peaks: list[int] = []


def peak(function: Callable[..., Any], *arguments: Any) -> str:
    tracemalloc.start()
    function(*arguments)
    peaks.append(tracemalloc.get_traced_memory()[1])
    tracemalloc.stop()
    return f"{peaks[-1] / 1e6:.0f}"


def measure() -> Iterator[list[str]]:
    for kind, dtype in ((EvoClassifier, np.float32), (EvoRegressor, np.float64)):
        X = np.random.default_rng(0).standard_normal(SHAPE, dtype)
        y = X[:, 0] * X[:, 1] + np.sin(X[:, 2])
        y = y > 0 if kind is EvoClassifier else y
        model = kind(generations=1 if experiment.quick else None, random_state=experiment.seeds(1)[0])
        model.fit(X[:50], y[:50])  # Loads the kernels.
        fit, predict, started = peak(model.fit, X, y), peak(model.predict, X), time.perf_counter()
        model.fit(X, y)
        seconds = time.perf_counter() - started
        yield [f"`{kind.__name__}`", f"{X.dtype}, {X.nbytes / 1e6:.0f}", fit, predict, f"{seconds:.1f}"]


print_table(["Estimator", "X, MB", "Fit, MB", "Predict, MB", "Seconds to fit"], measure())
experiment.target("the peak is at most one and a half float32 copies of X", max(peaks) <= 1.5 * FLOAT32_COPY)
experiment.finish()
