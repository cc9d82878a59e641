"""What every side of the NEAT races is given, and what it reports. All lower the mean squared error."""

from typing import NamedTuple


class Rows(NamedTuple):
    inputs: list[list[float]]
    labels: list[int]


XOR = Rows([[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]], [0, 1, 1, 0])


class Run(NamedTuple):
    """`seconds` and `scored` are the whole run's. `hidden` and `links` are means over its last population."""

    seconds: float
    scored: float
    hidden: float
    links: float
    compiling: float = 0
