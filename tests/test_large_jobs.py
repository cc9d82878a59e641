"""The short cuts that large genomes and species take, against the plain ways."""

import random
from collections import Counter
from itertools import count

import networkx as nx
import numpy as np
import pytest
from deap import base, tools

import evoframe as ef
import evoframe_plugins as ep
import reference
from evoframe.kernels import LINK, NODE, kernel, sort_links
from evoframe_plugins.contenders import Contender, by_fronts, in_proportion
from evoframe_plugins.mutation.nodes import _count_layers
from support import Spy, bare, drift, told, wild

compiled_sort_links, compiled_count_layers = kernel(sort_links), kernel(_count_layers)


@pytest.mark.parametrize("size", [0, 1, 9, 10, 40, 3000])
def test_links_are_sorted_whole(size):
    rng, links = np.random.default_rng(size), np.zeros(size, LINK)
    for name in LINK.names:
        links[name] = rng.permutation(size) % (2 if links[name].dtype == bool else size + 1)
    expected = sorted(links.tolist())
    compiled_sort_links(links)
    assert links.tolist() == expected


@pytest.mark.parametrize("end", [1, 5, 30, 100, 2**31 - 1])
def test_layers_are_counted_and_ranked(end):
    nodes = np.zeros(30, NODE)
    nodes["layer"][2:] = end, *np.random.default_rng(0).integers(end, size=27)
    seen, layers = np.zeros(30, np.bool_), sorted({*nodes["layer"].tolist()} - {end})
    assert [compiled_count_layers(nodes, end, rank, seen) for rank in range(len(layers))] == [
        (len(layers), layer) for layer in layers
    ]
    assert not seen.any()


def test_a_deep_genome_takes_just_the_links_that_close_no_cycle():
    rng = np.random.default_rng(0)
    start = drift(bare(size=2, hidden=(2,) * 100, link_probability=0.6), told(), 0).population.genomes
    genome, (plain, _) = ef.Genome(start, 0), reference.unpack(start)
    graph = plain.graph(plain.enabled)
    for _ in range(300):
        source = int(rng.integers(7, genome.n_nodes - 4))
        target = source + int(rng.choice([-4, -2, -1, 1]))
        fits = not graph.has_edge(source, target) and not nx.has_path(graph, target, source)
        assert genome.add_link(source, target, 1) == fits
        graph.add_edges_from([(source, target)] * fits)
    layers = genome.nodes["layer"]
    assert all(layers[source] < layers[target] for source, target in graph.edges)


def without_idle_nodes(plain):
    nodes, links = set(plain.nodes), list(plain.links.values())
    while idle := nodes - {link.source for link in links if link.enabled and link.source != link.target}:
        if not (idle := idle - set(range(plain.n_inputs + plain.n_outputs))):
            break
        nodes -= idle
        links = [link for link in links if link.source in nodes and link.target in nodes]
    return nodes, links


@pytest.mark.parametrize("recurrent", [False, True])
def test_pruning_removes_the_idle_nodes_of_drawn_children_only(recurrent):
    drifting = wild(100, recurrent).without(ep.PruneLinks).add(ep.RemoveLink(1))
    genomes = drift(drifting, told(), 20).population.genomes

    class Given:
        @ef.hookimpl
        def initialize(self):
            return genomes

    spy, outcomes = Spy(), Counter()
    algorithm = bare(ep.PruneLinks(0.7, fraction=0, negligible=1e-30), spy, size=100).swap(Given())
    children = drift(algorithm, told(), 1, scores=np.zeros).population.genomes
    reference.assert_valid(children)
    parents, pairs = reference.unpack(genomes), spy.parents[0][1]
    for row, child in zip(pairs[:, 0], reference.unpack(children)[-len(pairs) :], strict=True):
        nodes, links = without_idle_nodes(parents[row])
        assert child.enabled or not parents[row].enabled
        if child != parents[row] and any(link.enabled for link in links):
            assert (child.nodes.keys(), list(child.links.values())) == (nodes, links)
        outcomes[min(2, len(parents[row].nodes) - len(child.nodes))] += nodes != parents[row].nodes.keys()
    assert outcomes[0] > 3 < outcomes[2]


def scored(weights, rows):
    kind = type("Fitness", (base.Fitness,), {"weights": weights})
    return [Contender(row, kind(values)) for row, values in zip(count(), rows.tolist())]


@pytest.mark.parametrize("k", [1, 37, 250, 499])
@pytest.mark.parametrize("levels", [4, 30, 10**6])
def test_nsga2_picks_the_same_from_the_one_front_that_is_cut(k, levels):
    individuals = scored((1, -1), np.random.default_rng(k).integers(levels, size=(500, 2)))

    def pick(among, k):
        return tools.selNSGA2(among, k, nd="log")

    assert by_fronts(pick, individuals, k) == pick(individuals, k)


@pytest.mark.parametrize(
    ("pick", "error"), [(tools.selRoulette, 0.02), (tools.selStochasticUniversalSampling, 0.01)]
)
def test_picks_in_stages_stay_in_proportion(pick, error, monkeypatch):
    monkeypatch.setattr(tools.selection, "random", random.Random(0))
    shares = np.arange(1000) % 4  # Some groups have nothing.
    rows = [each.row for each in in_proportion(pick, scored((1,), shares[:, np.newaxis]), 6000)]
    assert len(rows) == 6000
    assert shares[rows].min() == 1
    assert np.bincount(shares[rows]) / 6000 == pytest.approx(np.arange(4) / 6, abs=error)
    assert np.mean(rows) == pytest.approx(500, abs=15)
