"""Types of setting that several plugins share, and what kernels get for them."""

from typing import Annotated, Literal, TypeAlias

import evoframe as ef
from evoframe.kernels import NodeKind, Noise, activation_number

Distribution: TypeAlias = Literal["normal", "uniform"]
NonNegative: TypeAlias = Annotated[float, ef.Between(0)]
Fraction: TypeAlias = Annotated[float, ef.Between(0, 1, above=True)]
Whole: TypeAlias = Annotated[int, ef.Between(0)]


def noise(distribution: Distribution, scale: float) -> Noise:
    """`scale` is the deviation of a normal distribution, or half the width of a uniform one."""
    return Noise(scale, distribution == "normal")


def node_kind(activation: str, gain: float) -> NodeKind:
    return NodeKind(activation_number(activation), gain)
