"""All that a run knows between two generations. A failed generation returns to it, and a checkpoint holds it."""

from typing import Any, NamedTuple

import numpy as np

from evoframe.genomes import Genomes
from evoframe.kernels import Array
from evoframe.population import Population
from evoframe.records import Mark

PLAIN_TYPES = {bool, int, float, str, type(None)}


class Standing(NamedTuple):
    """No random state is among it: every stream derives from the seed and the generation."""

    population: Population | None
    outcome: tuple[Array, Array]
    unused_number: int
    states: dict[str, dict[str, Any]]  # by plugin
    records: Mark
    nans_in_a_row: int


def copy_state(value: Any) -> Any:
    """A deep copy of what checkpoints can hold, ten times as fast as the library's. Anything else is shared."""
    kind = type(value)
    if kind is dict:
        return {key: each if type(each) in PLAIN_TYPES else copy_state(each) for key, each in value.items()}
    if kind is list or kind is tuple:
        return kind(value if PLAIN_TYPES.issuperset(map(type, value)) else map(copy_state, value))
    if kind is Genomes:
        return value.copy() if value.genes.links.flags.writeable else value
    return value.copy() if kind is np.ndarray or kind is set else value
