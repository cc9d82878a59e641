"""A first population of networks that exist already."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np

import evoframe as ef


@dataclass(frozen=True, init=False)
class StartFrom:
    """Start with copies of these `networks`: one or several, each a `Network` or the path of a saved one.

    They need the task's inputs, outputs and labels. Their weights are converted to the task's scaling, so that they
    answer as before, and named inputs may stand in another order.
    """

    networks: tuple[ef.Network, ...]

    def __init__(self, networks: Any = ()) -> None:
        given = networks if isinstance(networks, list | tuple) else [networks]
        loaded = tuple(ef.Network.load(each) if isinstance(each, str | os.PathLike) else each for each in given)
        if not all(isinstance(each, ef.Network) for each in loaded):
            raise ef.EvoframeError(f"StartFrom takes networks or their paths, not {networks!r}.")
        object.__setattr__(self, "networks", loaded)

    @property
    def recurrent(self) -> bool:
        """Gradient trainers ask this."""
        return any(link["recurrent"] for network in self.networks for link in network.describe()["links"])

    @ef.hookimpl
    def check_setup(self, algorithm: ef.Algorithm, task: ef.Task) -> None:
        if not 1 <= len(self.networks) <= algorithm.size:
            raise ef.EvoframeError(
                f"StartFrom needs from 1 to {algorithm.size} networks, and has {len(self.networks)}."
            )
        ef.genomes_from(self.networks, task)

    @ef.hookimpl
    def initialize(self, size: int, context: ef.Context) -> ef.Genomes:
        return ef.genomes_from(self.networks, context.task).take(np.arange(size) % len(self.networks))
