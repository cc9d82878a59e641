"""Pictures in matplotlib. Each function draws on the given axes, or on new ones, and returns them."""

from evoframe.plot.graph import network
from evoframe.plot.history import fitness, front, intensity, size, species
from evoframe.plot.plane import surface

__all__ = ["fitness", "front", "intensity", "network", "size", "species", "surface"]
