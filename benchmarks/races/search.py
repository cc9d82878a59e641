"""What every side of the NEAT races is given, and what it reports. All lower the mean squared error."""

from typing import NamedTuple


class Rows(NamedTuple):
    inputs: list[list[float]]
    labels: list[int]


XOR = Rows([[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]], [0, 1, 1, 0])


class Run(NamedTuple):
    """`seconds` is for the whole run, and `scored` for a generation. The sizes are means over the last one."""

    seconds: float
    scored: float
    hidden: float
    links: float
    compiling: float = 0
