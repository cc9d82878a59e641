"""Random lists of operators, with random settings."""

import random

import numpy as np
import pytest

import evoframe as ef
import evoframe_plugins as ep
import reference
from evoframe.kernels import ACTIVATIONS
from support import bare, data_task, drift, told


@ef.mutation
def edit_by_hand(genome, rng, recurrent: bool = False):
    for edit in rng.integers(5, size=rng.integers(1, 6)):
        if edit < 2:
            genome.add_link(*rng.integers(genome.n_nodes, size=2), rng.normal(), recurrent and edit == 1)
        elif edit == 2 and genome.n_links:
            genome.split_link(rng.integers(genome.n_links), ACTIVATIONS[rng.integers(len(ACTIVATIONS))])
        elif edit == 3 and genome.n_links:
            genome.remove_link(rng.integers(genome.n_links))
        elif edit == 4 and genome.n_hidden:
            genome.remove_node(genome.n_nodes - 1 - rng.integers(genome.n_hidden))


def any_algorithm(rng, recurrent):
    def chance():
        return rng.choice([0, 1, rng.random(), rng.random()])

    def flag():
        return rng.random() < 0.5

    makers = [
        lambda: ep.AddNode(
            chance(), flag(), chance(), flag(), rng.randint(1, 5), chance(), rng.choice(ACTIVATIONS)
        ),
        lambda: ep.AddLink(chance(), scale=chance(), recurrent=recurrent, recurrent_share=chance()),
        lambda: ep.RemoveLink(chance()),
        lambda: ep.RemoveNode(chance()),
        lambda: ep.PruneLinks(chance(), chance(), rng.randint(1, 5)),
        lambda: ep.PruneNodes(chance(), rng.randint(1, 5)),
        lambda: ep.MutateWeights(chance(), replace=chance(), each=chance()),
        lambda: ep.ChangeWeight(chance(), replace=chance()),
        lambda: edit_by_hand(rate=chance(), recurrent=recurrent),
    ]
    return bare(
        *(make() for make in rng.choices(makers, [3, 2, 1, 1, 1, 1, 1, 1, 3], k=rng.randint(1, 7))),
        ep.AlignedCrossover(chance(), rng.choice([None, chance()]), flag()),
        size=rng.randint(2, 9),
        hidden=rng.choice([(), (2,), (3, 2)]),
        link_probability=rng.choice([0.3, 1]),
    )


@ef.observer
def check(population):
    reference.assert_valid(population.genomes)


@pytest.mark.parametrize("seed", range(40))
def test_genomes_stay_valid_and_their_networks_survive_saving(seed, tmp_path):
    rng, on_data = random.Random(seed), seed % 4 == 0
    task = data_task("regression") if on_data else told(3, rng.randint(1, 3))
    run = drift(any_algorithm(rng, recurrent=seed % 2 == 1).add(check()), task, 10, seed)
    rows = np.random.default_rng(seed).normal(size=(4, 3))
    for individual in run.population.individuals():
        network = individual.network
        network.save(tmp_path / "model.json")
        copy = ef.Network.load(tmp_path / "model.json")
        assert (copy(rows) == network(rows)).all()
        assert all((copy.step(row) == network.step(row)).all() for row in rows)
