"""A whole algorithm of one's own: a small plugin for each stage, and none of the built-in ones but its start."""

import numpy as np

import evoframe as ef
import evoframe_plugins as ep


@ef.settings
class TwoStarts:
    """Half the first population has a hidden layer."""

    @ef.hookimpl
    def initialize(self, size, context):
        bare = ep.InitialTopology().initialize(size // 2, context)
        layered = ep.InitialTopology(hidden=(2,)).initialize(size - size // 2, context)
        return ef.Genomes.concatenate([bare, layered])


@ef.settings
class BestOfBoth:
    """Parents and as many children compete. The best of each species survives, and then the best of the rest."""

    @ef.hookimpl
    def plan_replacement(self, population):
        return np.arange(len(population)), len(population)

    @ef.hookimpl
    def select_survivors(self, population, size):
        is_champion = np.isin(population.ranking, population.by_species.champions)
        return np.concatenate([population.ranking[is_champion], population.ranking[~is_champion]])[:size]


@ef.settings
class Tournament:
    entrants: ef.Count = 2

    @ef.hookimpl
    def select_parents(self, population, count, context):
        ranks = context.rng.integers(len(population), size=(count, 2, self.entrants))
        return population.ranking[ranks.min(axis=2)]


@ef.settings
class CopyEitherParent:
    @ef.hookimpl
    def cross_over(self, population, parents, context):
        return population.genomes.take(context.rng.permuted(parents, axis=1)[:, 0])


@ef.settings
class Cooling:
    """Fewer edits as the run goes on."""

    @ef.hookimpl
    def count_edits(self, offspring, context):
        return np.full(len(offspring), 1 + 4 // context.generation)


@ef.settings
class GrowWhileSmall:
    @ef.hookimpl
    def structural_edits(self, offspring):
        return (offspring.n_hidden < 2).astype(int)


@ef.mutation(rate=0.1, grows=True)
def add_node(genome, rng):
    node = genome.split_link(rng.integers(genome.n_links), "tanh")
    for source in range(genome.n_inputs):
        genome.add_link(source, node, rng.normal())


@ef.mutation(rate=0.9)
def nudge(genome, rng):
    genome.weights[:] += rng.normal(0, 0.5, genome.n_links)


@ef.trainer(gradients=True)
def descend(child, rng, steps=100):
    weights = child.weights
    for _ in range(steps):
        weights = weights - child.loss_and_gradient(weights)[1]
    return weights


@ef.settings
class PricePerLink:
    price: ef.Positive = 0.001

    @ef.hookimpl
    def weigh(self, population):
        return population.merit - self.price * population.genomes.n_links


@ef.settings
class SpeciesBySize:
    @ef.hookimpl
    def speciate(self, population):
        return population.genomes.n_hidden


@ef.observer
def note_worst(population, context):
    context.record["worst"] = population.fitness.max()


@ef.stop_rule
def too_costly(logbook):
    return logbook[-1]["evaluations"] > 1_000_000


breeding = (
    TwoStarts(),
    Tournament(),
    CopyEitherParent(),
    Cooling(),
    GrowWhileSmall(),
    add_node(),
    nudge(),
    descend(),
)
choosing = PricePerLink(), SpeciesBySize(), BestOfBoth(), note_worst, too_costly
algorithm = ef.Algorithm(*breeding, *choosing, size=20)
print(algorithm)
print(ef.Evolution(algorithm, "xor", seed=1).evolve())
