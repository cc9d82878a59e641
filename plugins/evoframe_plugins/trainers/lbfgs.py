"""SciPy's L-BFGS over one child's weights."""

import numpy as np

import evoframe as ef
from evoframe.kernels import Array
from evoframe_plugins.choices import NonNegative


@ef.settings
class LBFGS(ef.ChildTrainer):
    """Train by SciPy's L-BFGS-B on all the training rows, which suits small, smooth problems.

    It ends after `max_iterations`, or when one lowers the loss by less than `tolerance`. Weights stay within
    `bound` of zero.
    """

    max_iterations: ef.Count = 100
    tolerance: NonNegative = 1e-7
    bound: ef.Positive = 30.0
    gradients = True

    def fit(self, child: ef.Child, rng: np.random.Generator) -> Array:
        from scipy.optimize import Bounds, minimize  # Slow to import.

        start = np.clip(child.weights, -self.bound, self.bound)
        options = {"maxiter": self.max_iterations, "ftol": self.tolerance, "gtol": 0}
        bounds = Bounds(-self.bound, self.bound)
        found = minimize(
            child.loss_and_gradient, start, method="L-BFGS-B", jac=True, bounds=bounds, options=options
        )
        return found.x if np.isfinite(found.x).all() else start
