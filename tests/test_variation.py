"""Initial topologies, crossover, mutations and historical markings."""

from collections import defaultdict
from itertools import pairwise, product

import networkx as nx
import numpy as np
import pytest

import evoframe as ef
import evoframe_plugins as ep
import reference
from support import Spy, bare, drift, told, wild


def one_edit(mutation, start=None, size=40, task=None):
    """Pairs of a parent and its child, as plain genomes. `start` makes the first population."""
    spy = Spy()
    algorithm = bare(mutation, spy, size=size).swap(start or Start(wild(size), 8))
    run = drift(algorithm, task or told(3, 2), 1, scores=np.zeros)
    population, pairs = spy.parents[0]
    parents, children = reference.unpack(population.genomes), reference.unpack(run.population.genomes)
    reference.assert_valid(run.population.genomes)
    return [(parents[row], child) for row, child in zip(pairs[:, 0], children[-len(pairs) :], strict=True)]


class Start:
    """A first population that has drifted under another algorithm."""

    def __init__(self, algorithm, generations):
        self.algorithm, self.generations = algorithm, generations

    @ef.hookimpl
    def initialize(self, context):
        return drift(self.algorithm, context.task, self.generations).population.genomes


def layers_of(plain):
    layers = defaultdict(list)
    for id_, node in plain.nodes.items():
        layers[node.layer].append(id_)
    return [layers[layer] for layer in sorted(layers)]


def is_fully_layered(plain):
    expected = {pair for before, after in pairwise(layers_of(plain)) for pair in product(before, after)}
    return {(link.source, link.target) for link in plain.enabled} == expected


def weights_of(plain):
    biases = [node.bias for id_, node in plain.nodes.items() if id_ >= plain.n_inputs]
    return np.array(biases + [link.weight for link in plain.links.values()])


@pytest.mark.parametrize("seed", range(6))
def test_any_sequence_of_operators_keeps_genomes_valid(seed):
    class Check:
        @ef.hookimpl
        def observe(self, population):
            reference.assert_valid(population.genomes)
            for plain in reference.unpack(population.genomes):
                for number, link in plain.links.items():
                    assert meanings.setdefault(number, link.ends) == link.ends

    meanings = {}
    algorithm = wild(recurrent=bool(seed % 2)).add(Check(), ep.MutationControl(initial=3, minimum=2))
    drift(algorithm, told(1 + seed % 3, 1 + seed // 3), 25, seed)
    assert len(meanings) > 100


def test_initial_topologies():
    (minimal, *_) = reference.unpack(drift(bare(), told(3, 2), 0).population.genomes)
    assert [len(layer) for layer in layers_of(minimal)] == [3, 2]
    assert is_fully_layered(minimal)
    deep = reference.unpack(drift(bare(hidden=(4, 5), scale=5, size=200), told(3, 2), 0).population.genomes)
    assert [len(layer) for layer in layers_of(deep[0])] == [3, 4, 5, 2]
    assert is_fully_layered(deep[0])
    assert np.std([weights_of(plain) for plain in deep]) == pytest.approx(5, rel=0.05)
    sparse = drift(bare(hidden=(4, 5), link_probability=0.3, size=200), told(3, 2), 0).population.genomes
    reference.assert_valid(sparse)
    assert sparse.n_links.mean() == pytest.approx(0.3 * 42, rel=0.1)


@pytest.mark.parametrize("unite_ties", [False, True])
def test_crossover_matches_the_reference(unite_ties):
    spy = Spy()
    drift(wild(size=30).swap(ep.AlignedCrossover(unite_ties=unite_ties)).add(spy), told(3, 2), 12)
    from_second, stayed_disabled, n_united = [], [], 0
    for population, parents, children in spy.crossings:
        plains = reference.unpack(population.genomes)
        reference.assert_valid(children)
        for (row, other_row), child in zip(parents, reference.unpack(children), strict=True):
            first, second = plains[row], plains[other_row]
            assert population.fitness[row] >= population.fitness[other_row]
            nodes, links = dict(first.nodes), dict(first.links)
            if unite_ties and population.fitness[row] == population.fitness[other_row]:
                nodes = second.nodes | nodes
                for number, link in second.links.items():
                    graph = first.graph(each for each in [*links.values(), link] if not each.recurrent)
                    if link.ends not in {each.ends for each in links.values()} and not list(
                        nx.simple_cycles(graph)
                    ):
                        links[number] = link
                        n_united += 1
            assert child.nodes.keys() == nodes.keys()
            assert child.links.keys() == links.keys()
            for id_, node in child.nodes.items():
                assert node.bias in {parent.nodes[id_].bias for parent in (first, second) if id_ in parent.nodes}
            for number, link in child.links.items():
                own, other = links[number], second.links.get(number) if number in first.links else None
                if other is None:
                    assert link == own
                    continue
                assert link.ends == own.ends
                assert link.weight in (own.weight, other.weight)
                from_second += [link.weight == other.weight] * (own.weight != other.weight)
                if own.enabled and other.enabled:
                    assert link.enabled
                else:
                    stayed_disabled.append(not link.enabled)
    assert np.mean(from_second) == pytest.approx(0.5, abs=0.04)
    assert np.mean(stayed_disabled) == pytest.approx(0.75, abs=0.07)
    assert (n_united > 0) == unite_ties


def test_splitting_a_link():
    for parent, child in one_edit(ep.AddNode(1)):
        (node,) = child.nodes.keys() - parent.nodes.keys()
        (old,) = (link for number, link in parent.links.items() if child.links[number] != link)
        new = {link.ends: link.weight for number, link in child.links.items() if number not in parent.links}
        assert old.enabled
        assert old._replace(enabled=False) in child.links.values()
        assert new == {(old.source, node, False): 1, (node, old.target, False): old.weight}
        assert child.nodes[node].bias == 0


def test_equal_mutations_share_numbers_within_a_generation():
    pairs = one_edit(ep.AddNode(1), ep.InitialTopology(), task=told(2, 1))
    assert len({(*child.nodes, *child.links) for _, child in pairs}) == 2
    assert len({max(child.nodes) for _, child in pairs}) == 2
    numbers = defaultdict(set)
    for parent, child in one_edit(ep.AddLink(1), ep.InitialTopology(hidden=(2, 2))):
        (number,) = child.links.keys() - parent.links.keys()
        assert number > max(parent.links)
        numbers[child.links[number].ends].add(number)
    assert 1 < len(numbers) < 30
    assert all(len(each) == 1 for each in numbers.values())


def test_adding_a_link_changes_nothing_else():
    # Some genomes that have drifted have every link that they can have.
    for start, n_added in ((None, {0, 1}), (ep.InitialTopology(hidden=(3, 3)), {1})):
        pairs = one_edit(ep.AddLink(1), start)
        assert all(set(parent.enabled) <= set(child.enabled) for parent, child in pairs)
        assert {len(child.enabled) - len(parent.enabled) for parent, child in pairs} == n_added


@pytest.mark.parametrize(
    ("recurrent", "task", "expected"),
    [(None, told(), False), (None, told(memory=True), True), (True, told(), True), (True, "xor", False)],
)
def test_recurrent_links_follow_the_task(recurrent, task, expected):
    genes = drift(bare(ep.AddLink(1, recurrent=recurrent)), task, 5).population.genomes.genes
    assert genes.links["recurrent"].any() == expected


@pytest.mark.parametrize(("depth", "n_layers"), [(0, {1}), (1, {8}), (0.5, set(range(2, 8)))])
def test_layered_growth_keeps_layers_complete(depth, n_layers):
    algorithm = bare(ep.AlignedCrossover(unite_ties=False), ep.AddNode(1, layered=True, depth=depth), size=4)
    clock = iter(range(100))
    run = drift(algorithm.swap(ep.Duel(), ep.TopFraction()), told(3, 2), 8, scores=lambda n: [next(clock)] * n)
    plains = reference.unpack(run.population.genomes)
    assert all(map(is_fully_layered, plains))
    largest = max(plains, key=lambda plain: len(plain.nodes))
    assert len(largest.nodes) == 3 + 2 + 8
    assert len(layers_of(largest)) - 2 in n_layers


def test_a_layered_node_has_the_weights_of_the_thesis():
    outgoing = []
    for parent, child in one_edit(ep.AddNode(1, layered=True, scale=5), ep.InitialTopology(), size=300):
        (node,) = child.nodes.keys() - parent.nodes.keys()
        assert [link.weight for link in child.enabled if link.target == node] == [1, 1, 1]
        outgoing += [link.weight for link in child.enabled if link.source == node]
    assert np.std(outgoing) == pytest.approx(5, rel=0.15)


@pytest.mark.parametrize("layered", [False, True])
def test_a_gentle_node_loses_nothing(layered):
    rows, mutation = np.random.default_rng(0).normal(size=(20, 3)), ep.AddNode(1, layered, gentle=True, fan_in=3)
    for parent, child in one_edit(mutation, ep.InitialTopology(hidden=(3,))):
        (node,) = child.nodes.keys() - parent.nodes.keys()
        assert parent.links.items() <= child.links.items()
        assert sum(link.target == node for link in child.enabled) == 3
        assert node in child.live_nodes()
        np.testing.assert_allclose(reference.outputs(child, rows), reference.outputs(parent, rows), atol=0.03)


def test_removing_a_link_or_a_node():
    for parent, child in one_edit(ep.RemoveLink(1)):
        (gone,) = parent.links.items() - child.links.items()
        assert gone[1].enabled
        assert child.nodes == parent.nodes
    for parent, child in one_edit(ep.RemoveNode(1), ep.InitialTopology(hidden=(3, 2))):
        (gone,) = parent.nodes.keys() - child.nodes.keys()
        assert gone >= 5
        assert child.links == {number: link for number, link in parent.links.items() if gone not in link.ends[:2]}


def test_removals_leave_one_link():
    algorithm, clock = bare(ep.RemoveLink(1), ep.RemoveNode(1), hidden=(2,)), iter(range(100))
    assert set(drift(algorithm, told(), 12, scores=lambda n: [next(clock)] * n).population.genomes.n_links) == {1}


@pytest.mark.parametrize(("distribution", "deviation"), [("normal", 2), ("uniform", 2 / 3**0.5)])
def test_weight_mutation(distribution, deviation):
    start = ep.InitialTopology(hidden=(9,), scale=100)

    def change(**settings):
        pairs = one_edit(ep.MutateWeights(1, distribution, scale=2, **settings), start)
        return (np.array([weights_of(pair[side]) for pair in pairs]) for side in (0, 1))

    before, after = change(replace=0, each=0.5, bound=1e4)
    assert np.mean(before != after) == pytest.approx(0.5, abs=0.04)
    assert np.std((after - before)[before != after]) == pytest.approx(deviation, rel=0.08)
    before, after = change(replace=0.25, bound=1e4)
    assert np.mean(abs(after[abs(before) > 30]) < 10) == pytest.approx(0.25, abs=0.04)
    assert abs(list(change(bound=8))[1]).max() == 8


def test_changing_one_weight():
    changed = [weights_of(parent) != weights_of(child) for parent, child in one_edit(ep.ChangeWeight(1))]
    assert {each.sum() for each in changed} == {1}
