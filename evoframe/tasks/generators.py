"""Generators for networks that must all meet the same randomness."""

from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.random.bit_generator import ISpawnableSeedSequence

from evoframe.kernels import Array


def new_generator(seed: int) -> np.random.Generator:
    """As `default_rng(seed)`, which spends most of its time on hashing the seed. Here that is done once."""
    return np.random.Generator(np.random.PCG64(_Hashed(seed)))  # type: ignore[arg-type]


class _Hashed(ISpawnableSeedSequence):
    def __init__(self, seed: int) -> None:
        self.entropy = seed

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> Array:
        return _words(self.entropy, n_words, dtype).copy()

    def spawn(self, n_children: int) -> Any:
        return self._sequence.spawn(n_children)

    @cached_property
    def _sequence(self) -> np.random.SeedSequence:
        return np.random.SeedSequence(self.entropy)


@lru_cache(16)
def _words(seed: int, n_words: int, dtype: Any) -> Array:
    return np.random.SeedSequence(seed).generate_state(n_words, dtype)
