"""Estimators for scikit-learn's pipelines and searches. They need the extra `sklearn`."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from evoframe import registry
from evoframe.algorithm import Algorithm
from evoframe.arrays import PickedRows, as_numbers, as_weights, blocks
from evoframe.errors import EvoframeError
from evoframe.evolution import Evolution
from evoframe.kernels import Array
from evoframe.network import Network
from evoframe.plugin_settings import checked
from evoframe.refitting import refit, trainer_of
from evoframe.tasks.canonical import canonical_rows
from evoframe.tasks.data import Classification, DataTask, Regression
from evoframe.tasks.labels import encode_labels

try:
    from joblib import effective_n_jobs
    from sklearn.base import BaseEstimator, ClassifierMixin, MultiOutputMixin, RegressorMixin
    from sklearn.utils import check_random_state
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError(
        "evoframe.sklearn needs scikit-learn 1.6 or later. Install evoframe with its extra [sklearn]."
    ) from error

__all__ = ["EvoClassifier", "EvoRegressor"]

_GENERATIONS_WITH_A_TRAINER = 20


class _Estimator(BaseEstimator):  # type: ignore[misc]
    """Parameters
    ----------
    algorithm : a registered name or an `ef.Algorithm`
    generations, seconds : limits of the search. With neither, an algorithm with a trainer gets 20 generations, and
        any other runs until it stalls. With `seconds`, the result depends on the machine's speed.
    validation : the share of the rows that is held out for selection, as in `ef.Classification`
    refit : whether the algorithm's trainer, if it has one, then trains the favourite of selection on all rows.
        Otherwise the network is the one with the lowest held-out loss.
    random_state : as everywhere in scikit-learn
    n_jobs : the number of threads; None leaves that to `ef.Evolution`, which uses every core. It changes no result.

    Attributes
    ----------
    network_ : the `ef.Network` that makes the predictions
    logbook_ : DEAP's logbook of the search
    """

    network_: Network

    def __init__(
        self,
        algorithm: Algorithm | str = "tabular",
        *,
        generations: int | None = None,
        seconds: float | None = None,
        validation: float | Literal["auto"] = "auto",
        refit: bool = True,
        random_state: int | np.random.RandomState | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.algorithm = algorithm
        self.generations = generations
        self.seconds = seconds
        self.validation = validation
        self.refit = refit
        self.random_state = random_state
        self.n_jobs = n_jobs

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "network_")

    def _task(
        self, kind: type[Classification | Regression], X: Array, y: Array, codes: Array, weights: Any
    ) -> DataTask:
        """`codes` are the targets as numbers."""
        rows, weights = canonical_rows(X, codes, None if weights is None else as_weights(weights, len(X)))
        return kind(PickedRows(X, rows), y[rows], validation=self.validation, sample_weight=weights)

    def _evolve(self, task: DataTask) -> None:
        if hasattr(self, "feature_names_in_"):
            task.coding = replace(task.coding, input_names=tuple(self.feature_names_in_))
        algorithm = registry.resolve("algorithm", self.algorithm, Algorithm).for_task(task)
        trainer, generations = trainer_of(algorithm), self.generations
        if trainer is not None and generations is None and self.seconds is None:
            generations = _GENERATIONS_WITH_A_TRAINER
        refits = checked("refit", self.refit, bool) and trainer is not None
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        with ExitStack() as stack:
            run = Evolution(algorithm, task, seed=seed, executor=self._threads(stack), progress=False)
            result = stack.enter_context(run).evolve(generations, seconds=self.seconds)
        assert run.population is not None
        self.network_ = refit(run.population, algorithm, task, seed) if refits else result.network
        self.logbook_ = result.logbook

    def _threads(self, stack: ExitStack) -> ThreadPoolExecutor | None:
        """Threads, because processes would each need a copy of the rows."""
        if checked("n_jobs", self.n_jobs, int | None) == 0:
            raise EvoframeError("n_jobs must be a number of threads, -1 for all cores, or None, not 0.")
        if self.n_jobs is None:
            return None
        return stack.enter_context(ThreadPoolExecutor(effective_n_jobs(self.n_jobs)))

    def _rows(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        return validate_data(self, X, reset=False)


class EvoClassifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    __doc__ = (
        f"Evolves a small network that predicts labels. It scales its inputs itself.\n\n    {_Estimator.__doc__}"
    )

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """A weight of 2 equals a repeated row, and one of 0 a missing row. Rows may come in any order."""
        rows, labels = validate_data(self, X, y)
        check_classification_targets(labels)
        task = self._task(Classification, rows, labels, encode_labels(labels)[1], sample_weight)
        self._evolve(task)
        self.classes_ = task.coding.labels
        return self

    def predict(self, X: ArrayLike) -> Array:
        # In blocks, because the probabilities of many classes can take more room than the rows do.
        return np.concatenate([self.network_.predict(block) for _, block in blocks(self._rows(X))])

    def predict_proba(self, X: ArrayLike) -> Array:
        """A column for each of `classes_`."""
        rows = self._rows(X)
        outputs = self.network_(rows)
        if outputs.shape[1] == 1:
            return np.hstack([1 - outputs, outputs])
        outputs /= outputs.sum(axis=1, keepdims=True)  # float32 leaves sums further from 1 than log_loss accepts.
        return outputs


class EvoRegressor(MultiOutputMixin, RegressorMixin, _Estimator):  # type: ignore[misc]
    __doc__ = (
        f"Evolves a small network that predicts one or more numbers, at any scale.\n\n    {_Estimator.__doc__}"
    )

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """A weight of 2 equals a repeated row, and one of 0 a missing row. Rows may come in any order."""
        rows, targets = validate_data(self, X, y, multi_output=True, y_numeric=True)
        targets = as_numbers("y", targets)
        self._evolve(self._task(Regression, rows, targets, targets, sample_weight))
        return self

    def predict(self, X: ArrayLike) -> Array:
        rows = self._rows(X)
        return self.network_.predict(rows)
