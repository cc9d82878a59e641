"""One form for all tables that hold the same rows, in any order, as repeats or as weights."""

from typing import NamedTuple

import numpy as np

from evoframe.arrays import blocks
from evoframe.kernels import Array

_MOST_COPIES, _MOST_COPIES_IN_ALL = 16, 100_000
_MOST_LEVELS = 32


class Canonical(NamedTuple):
    rows: Array
    weights: Array | None  # None if all count alike


def canonical_rows(X: Array, targets: Array, weights: Array | None) -> Canonical:
    """Which rows to take, in an order that only their values decide, and with what weights.

    Equal rows merge, so that none can be both trained on and held out. But a heavy row stands as several
    lighter copies where to hold it out whole would mislead: if its inputs also occur with other targets, which
    alone would be learnt, or if the table has most inputs that there can be, so that new rows repeat old ones.
    """
    of_inputs = _hashes(X)
    keys = _scramble(of_inputs.copy()) + _hashes(targets.reshape(len(targets), -1))
    rows = keys.argsort().astype(np.int32)
    if weights is not None:
        rows = rows[weights[rows] > 0]
    keys = keys[rows]
    is_first = np.append(True, keys[1:] != keys[:-1])
    if weights is None and is_first.all():
        return Canonical(rows, None)
    starts = np.flatnonzero(is_first)
    totals = np.add.reduceat(np.ones(len(rows)) if weights is None else weights[rows], starts)
    rows = rows[starts]
    copies = _copies(_shared(of_inputs[rows]) | _fills_its_grid(X, rows), totals)
    return Canonical(rows.repeat(copies), (totals / copies).repeat(copies))


def _shared(hashes: Array) -> Array:
    ordered = np.sort(hashes)
    return np.isin(hashes, ordered[1:][ordered[1:] == ordered[:-1]])


def _fills_its_grid(X: Array, rows: Array) -> bool:
    """Whether these rows are at least half the combinations of the few values that each column takes."""
    n_points = 1
    for column in X.T:
        n_values = len(np.unique(column[rows]))
        n_points *= n_values
        if n_values > _MOST_LEVELS or n_points > 2 * len(rows):
            return False
    return True


def _copies(split: Array, weights: Array) -> Array:
    most = np.clip(_MOST_COPIES_IN_ALL // max(1, split.sum()), 1, _MOST_COPIES)
    copies, unit = np.ones(len(weights), np.intp), min(1.0, weights.min())
    copies[split] = np.minimum(weights[split], most * unit) / unit
    return copies


def _hashes(matrix: Array) -> Array:
    """64 bits for each row. Among a million rows, two that differ share them in one table of 30 million."""
    salts, hashes = _scramble(np.arange(1, matrix.shape[1] + 1, dtype=np.uint64)), np.empty(len(matrix), np.uint64)
    for rows, block in blocks(matrix):
        bits = (block + 0.0).view(np.uint64)  # The sum turns -0.0 into 0.0.
        bits ^= salts
        hashes[rows] = _scramble(bits).sum(axis=1)
    return hashes


def _scramble(bits: Array) -> Array:
    """MurmurHash3's finaliser, in place."""
    for factor in (0xFF51AFD7ED558CCD, 0xC4CEB9FE1A85EC53):
        bits ^= bits >> np.uint64(33)
        bits *= np.uint64(factor)
    bits ^= bits >> np.uint64(33)
    return bits
