"""The forward and backward passes, against plain references and finite differences."""

import copy
from itertools import permutations

import numpy as np
import pytest
from scipy.special import logsumexp

import evoframe as ef
import evoframe_plugins as ep
import reference
from evoframe.kernels import ACTIVATIONS, backward, decode, kernel, new_batch, new_tape
from evoframe.kernels.programs import split
from evoframe.network import networks_of
from support import DATA_KINDS, bare, data_task, drift, told, wild


@pytest.mark.parametrize("output", [*ACTIVATIONS, "softmax"])
@pytest.mark.parametrize("n_rows", [1, 31, 32, 70])
def test_rows_match_the_reference(output, n_rows):
    run = drift(wild(), told(3, 2, output=output), 12, seed=n_rows)
    rows, genomes = np.random.default_rng(0).normal(size=(n_rows, 3)), run.population.genomes
    for network, plain in zip(networks_of(genomes, run.task.coding), reference.unpack(genomes), strict=True):
        expected = reference.outputs(plain, rows, output == "softmax")
        np.testing.assert_allclose(network(rows), expected, rtol=1e-4, atol=1e-5)
        np.testing.assert_allclose(network(rows[0]), expected[0], rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_activations_are_accurate_over_their_whole_range(activation):
    run = drift(bare(), told(1, 1, output=activation), 0)
    rows = np.concatenate([np.linspace(-40, 40, 2001), [-1e30, -1e4, 1e4, 1e30]])[:, None]
    network, plain = run.population.individuals()[0].network, reference.unpack(run.population.genomes)[0]
    expected = reference.outputs(plain, rows)
    # A sine never flattens, so it passes on the rounding of its float32 sum.
    rounding = 3e-7 * abs(rows * plain.enabled[0].weight) * (activation == "sine")
    assert (abs(network(rows) - expected) <= 5e-7 + 1e-6 * abs(expected) + rounding).all()


def test_steps_carry_recurrent_state_until_reset():
    run = drift(wild(recurrent=True), told(3, 2), 12)
    rows, plains = np.random.default_rng(0).normal(size=(6, 3)), reference.unpack(run.population.genomes)
    assert any(link.recurrent for plain in plains for link in plain.enabled)
    for individual, plain in zip(run.population.individuals(), plains, strict=True):
        network, values = individual.network, None
        for row in rows:
            values, _ = reference.evaluate(plain, row[None], values)
            expected = [values[output][0] for output in plain.outputs]
            np.testing.assert_allclose(network.step(row), expected, rtol=1e-4, atol=1e-5)
            network(rows), network(row)  # Neither disturbs the state.
        network.reset()
        np.testing.assert_allclose(network.step(rows[0]), network(rows)[0], rtol=1e-5, atol=1e-6)


def test_a_network_holds_only_what_can_affect_an_output():
    run = drift(wild(size=30, recurrent=True), told(), 15)
    plains, n_dead = reference.unpack(run.population.genomes), 0
    for individual, plain in zip(run.population.individuals(), plains, strict=True):
        live = plain.live_nodes()
        n_dead += len(plain.nodes) - plain.n_inputs - len(live)
        assert individual.network.n_hidden == len(live) - plain.n_outputs
        assert individual.network.n_links == sum(link.target in live for link in plain.enabled)
    assert n_dead > 0


@pytest.mark.parametrize("kind", DATA_KINDS, ids=str)
@pytest.mark.parametrize("weights", [None, np.arange(45) % 7 * 0.3], ids=["alike", "weighted"])
def test_losses_and_gradients(kind, weights):
    task = data_task(kind, sample_weight=weights)
    genomes = drift(wild(size=4), task, 9).population.genomes
    for row, plain in enumerate(reference.unpack(genomes)):
        genes = genomes.take([row]).genes
        programs, origins = decode(genes)
        child = ef.Child(task, split(programs)[0], programs.n_slots, 0)
        loss, gradient = child.loss_and_gradient(child.weights)
        assert loss == pytest.approx(reference.loss(plain, task.training), rel=1e-4)
        assert child.loss(child.weights) == pytest.approx(loss, rel=1e-5)

        def nudged(origin, by, plain=plain, genes=genes):
            changed = copy.deepcopy(plain)
            if origin >= 0:
                link = plain.links[key := genes.links[origin]["innovation"]]
                changed.links[key] = link._replace(weight=link.weight + by)
            else:
                node = plain.nodes[key := genes.nodes[~origin]["id"]]
                changed.nodes[key] = node._replace(bias=node.bias + by)
            return reference.loss(changed, task.training)

        differences = [(nudged(origin, 1e-7) - nudged(origin, -1e-7)) / 2e-7 for origin in origins]
        np.testing.assert_allclose(gradient, differences, rtol=1e-3, atol=2e-5)


def table_task(n_inputs, kind, n_rows=45, n_outputs=None):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_inputs))
    if kind == "regression":
        return ef.Regression(X, rng.normal(size=(n_rows, n_outputs or 2)), validation=0)
    return ef.Classification(X, np.arange(n_rows) % (n_outputs or kind[0]), loss=kind[1], validation=0)


def layers(task, hidden, size=2, **initial):
    return drift(bare(size=size, hidden=hidden, per_input=True, **initial), task, 0).population.genomes


for_any_tile = kernel(backward.loss_and_gradient.__wrapped__)


def check_gradient(genome, task, monkeypatch):
    """In low tiles and in tall, on any processor. Returns the heights of the sums, and the units in blocks."""
    (plain,), genes, table, gradients = reference.unpack(genome), genome.genes, task.training, []
    programs, origins = decode(genes)
    (program,), (biases, links) = split(programs), reference.gradient(plain, table)
    for tallest in (2, 8):
        monkeypatch.setattr(backward, "tallest_tile", lambda tallest=tallest: (0,) * tallest)
        batch, tape = new_batch(table, programs.n_slots), new_tape(len(origins), programs.n_slots)
        for _ in range(2):  # The second call finds the tape prepared.
            loss = for_any_tile(program, table, batch, tape)
            gradients.append(tape.gradient.ravel().copy())
            assert loss == pytest.approx(reference.loss(plain, table), rel=1e-4)
    assert all((each == gradients[0]).all() for each in gradients)
    assert not gradients[0][len(origins) :].any()
    expected = [
        links[genes.links[at]["innovation"]] if at >= 0 else biases[genes.nodes[~at]["id"]] for at in origins
    ]
    np.testing.assert_allclose(gradients[0][: len(origins)], expected, rtol=1e-3, atol=2e-6)
    heights = [set(sums.sums["height"].tolist()) - {0} for sums in (tape.forwards, tape.backwards)]
    return *heights, int(np.diff(tape.slopes.blocks[: len(tape.slopes.blocks) // 2 * 2].reshape(-1, 2)).sum())


@pytest.mark.parametrize("kind", DATA_KINDS, ids=str)
@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("gain", [1, 0.7])
def test_gradients_of_dense_layers(kind, activation, gain, monkeypatch):
    task = table_task(29, kind)
    genome = layers(task, (31, 11), activation=activation, gain=gain).take([0])
    forwards, backwards, n_in_blocks = check_gradient(genome, task, monkeypatch)
    assert forwards == backwards == {1, 2, 4, 8}
    assert n_in_blocks >= 30


@pytest.mark.parametrize("n_rows", [7, 32, 33, 70])
@pytest.mark.parametrize(
    "shape",
    [
        *[(1, 9, 2), (3, 2, 3), (4, 5, 6, 7), (7, 33, 14, 3), (32, 32, 4), (65, 18, 6), (90, 7)],
        *[(15, 46, 2), (16, 46, 2), (47, 48, 14), (49, 22)],  # Around half a panel, with and without its biases.
    ],
    ids=str,
)
def test_gradients_at_odd_sizes(shape, n_rows, monkeypatch):
    task = table_task(shape[0], "regression", n_rows, shape[-1])
    check_gradient(layers(task, shape[1:-1], activation="tanh").take([0]), task, monkeypatch)


@pytest.mark.parametrize("link_probability", [0.1, 0.6, 0.9, 0.995])
def test_gradients_of_layers_with_links_missing(link_probability, monkeypatch):
    task = table_task(30, (4, "cross-entropy"))
    genome = layers(task, (30, 20), link_probability=link_probability).take([0])
    forwards, backwards, _ = check_gradient(genome, task, monkeypatch)
    assert link_probability < 0.9 or 2 in forwards & backwards


@pytest.mark.parametrize("kind", DATA_KINDS, ids=str)
def test_gradients_of_layers_that_have_evolved(kind, monkeypatch):
    task = data_task(kind, sample_weight=np.arange(45) % 7 * 0.3)
    algorithm = wild(size=4).swap(ep.InitialTopology((30, 14), per_input=True))
    genomes = drift(algorithm, task, 9).population.genomes
    for row in range(len(genomes)):
        check_gradient(genomes.take([row]), task, monkeypatch)


def test_a_tape_keeps_nothing_of_the_program_before():
    task = data_task((3, "cross-entropy"))
    programs, origins = decode(drift(wild(size=30), task, 9).population.genomes.genes)
    batch, used = new_batch(task.training, programs.n_slots), new_tape(len(origins), programs.n_slots)
    for before, program in permutations(split(programs), 2):
        fresh = new_tape(len(origins), programs.n_slots)
        for each, tape in ((before, used), (program, used), (program, fresh)):
            tape.n_stages[0] = 0
            backward.loss_and_gradient(each, task.training, batch, tape)
        assert (used.gradient == fresh.gradient).all()


@pytest.mark.parametrize("n_classes", [3, 5, 20, 300, 70_000])
@pytest.mark.parametrize("scale", [0, 0.3, 3])
def test_cross_entropy_is_exact_for_any_number_of_classes(n_classes, scale):
    task = table_task(1, (n_classes, "cross-entropy"), n_rows=n_classes)
    task.training = task.selection = task.training._replace(rows=task.training.rows[:9].copy())
    run = ef.Evolution(bare(size=2, scale=scale), task, seed=0)
    run.evolve(0)
    genes, table = run.population.genomes.take([0]).genes, task.training
    sums = table.inputs[:9].astype(float) * genes.links["weight"] + genes.nodes["bias"][1:]
    losses = logsumexp(sums, axis=1) - sums[range(len(sums)), table.targets[:9, 0].astype(int)]
    assert run.population.fitness[0] == pytest.approx(losses.mean(), rel=1e-5)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_cross_entropy_stays_exact_when_outputs_saturate(n_classes):
    task = data_task((n_classes, "cross-entropy"))
    population = ef.Evolution(bare(scale=500), task, seed=0)
    population.evolve(0)
    expected = [reference.loss(plain, task.training) for plain in reference.unpack(population.population.genomes)]
    np.testing.assert_allclose(population.population.fitness, expected, rtol=1e-5)


def test_depth_is_not_limited_by_the_precision_of_layer_indices():
    @ef.mutation(rate=1)
    def deepen(genome, rng):
        link = 0
        for _ in range(1200):
            genome.split_link(link, "identity")
            link = genome.n_links - 1

    run = drift(bare(deepen(), size=2), told(1, 1, output="identity"), 0)
    parents, (child,) = run.population.individuals(), run.ask()
    assert child.n_hidden == 1200
    assert any(np.allclose(child([[0.3]]), parent.network([[0.3]])) for parent in parents)


def test_a_batch_of_weight_vectors_is_scored_like_each_alone():
    seen = []

    @ef.trainer
    def probe(child, rng):
        vectors = rng.normal(size=(5, child.weights.size))
        seen.append((child.loss(vectors), [child.loss(vector) for vector in vectors], child.evaluations))
        return child.weights

    ef.Evolution(ep.cheat(size=3).swap(probe()), "spirals", seed=0).evolve(2)
    assert len(seen) == 6
    for together, alone, evaluations in seen:
        assert together.tolist() == alone
        assert evaluations == 10


def test_a_sum_that_overflows_takes_all_the_probability():
    run = ef.Evolution(bare(scale=0), ef.Classification([[0], [1], [2]], [0, 1, 2], scale=False), seed=0)
    run.evolve(0)
    genome = run.population.genomes.take([0])
    genome.genes.links["weight"] = [0, 9, -9]
    (network,) = networks_of(genome, run.task.coding)
    np.testing.assert_allclose(network([[1e38], [-1e38]]), [[0, 1, 0], [0, 0, 1]], atol=1e-9)
