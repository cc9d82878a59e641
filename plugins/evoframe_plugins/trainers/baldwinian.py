"""Training whose results are not inherited."""

from collections.abc import Generator

import evoframe as ef


@ef.settings
class Baldwinian:
    """Pass on only the fitness that training wins, and the weights as they were before it.

    It works with any trainer. The networks of a result are the trained ones. Without a mutation of weights, the
    inherited ones never change.
    """

    @ef.hookimpl(wrapper=True)
    def train(self, offspring: ef.Genomes) -> Generator[None, ef.Trained, ef.Trained]:
        untrained = offspring.copy()
        trained = yield
        return trained._replace(inherited=untrained) if isinstance(trained, ef.Trained) else trained
