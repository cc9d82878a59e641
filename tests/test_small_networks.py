"""Pruning, selection on size, and the front."""

import networkx as nx
import numpy as np
import pytest

import evoframe as ef
import evoframe_plugins as ep
import reference
from support import ALGORITHMS, Spy, bare, data_task, drift, endless_xor, told, wild


def pruned(mutation, task):
    """For each child, its parent, itself, and the parent's node values on the rows."""
    spy = Spy()
    run = drift(bare(mutation, spy, size=20, hidden=(4, 3), scale=2), task, 1, scores=np.zeros)
    (population, pairs), rows = spy.parents[0], task.training.inputs
    parents, children = reference.unpack(population.genomes), reference.unpack(run.population.genomes)
    reference.assert_valid(run.population.genomes)
    for row, child in zip(pairs[:, 0], children[-len(pairs) :], strict=True):
        yield parents[row], child, reference.evaluate(parents[row], rows)[0]


def assert_biases_took_the_means(parent, child, values, gone):
    for id_, node in child.nodes.items():
        carried = sum(link.weight * values[link.source].mean() for link in gone if link.target == id_)
        assert node.bias == pytest.approx(parent.nodes[id_].bias + carried, abs=1e-4)


def test_pruning_removes_the_link_that_carries_least():
    for parent, child, values in pruned(ep.PruneLinks(1, fraction=0, candidates=1000), data_task("regression")):
        weakest = min(parent.enabled, key=lambda link: abs(link.weight) * values[link.source].std())
        assert set(parent.enabled) - set(child.enabled) == {weakest}
        assert_biases_took_the_means(parent, child, values, [weakest])


def test_pruning_removes_the_node_that_carries_least():
    for parent, child, values in pruned(ep.PruneNodes(1, candidates=200), data_task("regression")):
        outgoing = {id_: [link for link in parent.enabled if link.source == id_] for id_ in list(parent.nodes)[5:]}
        weakest = min(outgoing, key=lambda id_: sum(abs(link.weight) for link in outgoing[id_]) * values[id_].std())
        assert parent.nodes.keys() - child.nodes.keys() == {weakest}
        assert_biases_took_the_means(parent, child, values, outgoing[weakest])


def test_pruning_many_links_leaves_one_and_no_idle_node():
    sizes = set()
    for _, child, _ in pruned(ep.PruneLinks(1, fraction=1), data_task("regression")):
        sizes.add(len(child.links))
        idle = set(list(child.nodes)[5:]) - child.live_nodes()
        assert not idle or not any(link.target in child.outputs for link in child.enabled)
    assert min(sizes) >= 1
    assert len(sizes) > 8


@pytest.mark.parametrize("name", ALGORITHMS)
def test_a_returned_network_holds_nothing_that_cannot_affect_an_output(name):
    @ef.mutation(rate=0.5)
    def silence(genome, rng):
        genome.weights[rng.integers(genome.n_links)] = 0

    algorithm = ef.Evolution(name, told()).algorithm.add(ep.AddNode(0.5), ep.RemoveLink(0.5), silence())
    result = drift(algorithm, told(), 8, scores=np.random.default_rng(0).random).result
    for network in (result.network, *(famous.network for famous in result.hall_of_fame)):
        graph = network.to_networkx()
        assert all(nx.has_path(graph, node, 2) for node in list(graph)[3:])
        assert all(weight != 0 for *_, weight in graph.edges(data="weight"))


def test_a_trainer_still_gets_weights_of_zero():
    result = ef.Evolution(bare(ep.SGD(), scale=0), ef.Regression([[0], [1]], [0, 1]), seed=0).evolve(1)
    assert result.network.predict([[0], [1]]) == pytest.approx([0, 1], abs=0.01)


@pytest.mark.parametrize(("offset", "unit"), [(0, 8), (1e6, 8), (-10, 0.008), (-12, 2)])
def test_the_cost_of_size(offset, unit):
    run = drift(wild(size=5).add(ep.SizeCost(0.1)), told(), 0, scores=lambda count: offset + np.arange(count))
    run.tell(offset + np.linspace(0, 10, len(run.ask())))  # The first median was 2, so the gain is 8.
    population = run.population
    doublings = np.log2(population.genomes.n_nodes + population.genomes.n_links)
    assert np.ptp(doublings) > 0
    expected = population.fitness - 0.1 * unit * (doublings - doublings.min())
    np.testing.assert_allclose(population.merit, expected, rtol=1e-12, atol=1e-9)
    assert run.result.fitness == run.result.logbook[-1]["best"] == offset + 10


def test_pareto_survivors_are_never_beaten_on_both_counts_by_one_that_died():
    spy, rng = Spy(), np.random.default_rng(0)
    algorithm = wild(size=16).swap(ep.ParetoSurvivors()).add(spy)
    drift(
        algorithm, told(maximize=False), 15, scores=lambda n: np.where(rng.random(n) < 0.1, np.nan, rng.random(n))
    )
    for population, rows in spy.survivals:
        costs = np.column_stack([population.fitness, population.genomes.n_nodes + population.genomes.n_links])
        assert len(set(rows)) == 16
        assert not np.isnan(costs[rows]).any()
        assert np.nanargmin(population.fitness) in rows
        for died in np.delete(costs, rows, axis=0):
            assert not ((died <= costs[rows]).all(axis=1) & (died < costs[rows]).any(axis=1)).any()


def test_the_front_trades_fitness_for_size():
    task = ef.task("spirals")
    result = ef.Evolution(ep.cheat().without(ep.SizeCost).swap(ep.ParetoSurvivors()), task, seed=0).evolve()
    sizes, losses = [point.size for point in result.front], [point.fitness for point in result.front]
    assert len(sizes) >= 3
    assert sizes == sorted(set(sizes))
    assert losses == sorted(set(losses), reverse=True)
    assert losses[-1] == result.logbook[-1]["best"]
    for network, fitness in result.front:
        assert -np.log(1 - abs(network(task.X)[:, 0] - task.y)).mean() == pytest.approx(fitness, rel=1e-2)


@pytest.mark.parametrize(("name", "generations"), [("cheat", 100), ("neat", 1000)])
@pytest.mark.parametrize("problem", ["random labels", "solved at once"])
def test_growth_does_not_run_away_when_it_gains_nothing(name, generations, problem):
    rng = np.random.default_rng(0)
    coin = ef.Classification(rng.normal(size=(300, 4)), rng.integers(2, size=300))
    result = ef.Evolution(name, coin if problem == "random labels" else endless_xor(), seed=0).evolve(generations)
    assert max(result.logbook.select("mean_hidden")) < 30


def test_without_a_trainer_breeding_goes_by_the_training_rows():
    task = data_task((2, "cross-entropy"), rows=200, validation=0.2)
    run = ef.Evolution(bare(ep.MutateWeights()), task, seed=0)
    run.evolve(3)
    plains = reference.unpack(run.population.genomes)
    for table, column in ((task.training, -run.population.merit), (task.selection, run.population.fitness)):
        np.testing.assert_allclose(column, [reference.loss(plain, table) for plain in plains], rtol=1e-5)
