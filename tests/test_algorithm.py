"""Composing algorithms, settings, names, and plugins of one's own."""

import dataclasses
import functools
import types
from typing import Annotated

import numpy as np
import pytest

import evoframe as ef
import evoframe_plugins as ep
import reference
from evoframe import registry
from support import ALGORITHMS, Tally, bare, drift, endless_xor, told, xor_objective


def kinds(algorithm):
    return [type(plugin) for plugin in algorithm]


def test_composing_leaves_the_original_as_it_was():
    neat = ep.neat(size=30)
    before = list(neat)
    assert kinds(neat.add(ep.SGD())) == [*kinds(neat), ep.SGD]
    assert set(kinds(neat)) - set(kinds(neat.without(ep.AddNode, "add-link"))) == {ep.AddNode, ep.AddLink}
    assert kinds(neat.swap(ep.Duel())) == [ep.Duel if kind is ep.KeepChampions else kind for kind in kinds(neat)]
    assert neat.swap(ep.SGD()).size == 30
    assert list(neat) == before
    with pytest.raises(AttributeError):
        neat.size = 3


def test_swapping_a_mutation_replaces_its_own_class():
    swapped = ep.neat().swap(ep.AddNode(rate=0.9))
    assert kinds(swapped) == kinds(ep.neat())
    assert ep.AddNode(rate=0.9) in swapped
    with pytest.raises(ef.EvoframeError, match=r"ChangeWeight could replace any of .*AddLink.*add\(\)"):
        ep.neat().swap(ep.ChangeWeight())


def test_two_plugins_in_one_stage_are_both_named():
    with pytest.raises(ef.EvoframeError, match="Duel and KeepElite both hold the replacement stage"):
        ep.cheat().add(ep.KeepElite())


@pytest.mark.parametrize("name", ["cheat", "cheat-thesis"])
def test_cheat_takes_the_trainer_that_suits_the_task(name):
    def trainers(algorithm, task):
        return {ep.SGD, ep.GeneticTrainer, ep.FocusedCMA} & set(kinds(ef.Evolution(algorithm, task).algorithm))

    assert trainers(name, "xor") == {ep.SGD}
    assert trainers(name, xor_objective()) == {ep.FocusedCMA if name == "cheat" else ep.GeneticTrainer}
    assert trainers(name, told()) == set()
    assert trainers(registry.make("algorithm", name).swap(ep.GeneticTrainer()), "xor") == {ep.GeneticTrainer}
    assert trainers(registry.make("algorithm", name).without(ep.SGD), "xor") == set()


def test_swapping_for_one_kind_of_task_leaves_the_others():
    algorithm = ep.neat().add(ep.GeneticTrainer()).swap(ef.Only(ep.SGD(), on=["data"]))
    assert kinds(algorithm.for_task(endless_xor()))[-1] is ep.SGD
    assert kinds(algorithm.for_task(xor_objective()))[-1] is ep.GeneticTrainer


def test_an_algorithm_prints_as_a_table():
    title, header, *rows = str(ep.cheat_thesis()).splitlines()
    assert "16" in title
    assert header.split() == ["stage", "plugin", "settings"]
    assert any(
        row.split() == ["growth", "AdaptiveGrowth", "rate=0.01,", "limit=None,", "rest=0.0,", "leap=0.0"]
        for row in rows
    )
    assert any("SGD (on data)" in row and "learning_rate=0.005" in row for row in rows)


@pytest.mark.parametrize("name", ALGORITHMS)
def test_every_set_takes_a_size_and_hidden_layers(name):
    run = ef.Evolution(registry.make("algorithm", name, size=7, hidden=[3, 2]), "xor")
    assert [network.n_hidden for network in run.ask()] == [5] * 7


def test_every_built_in_plugin_has_a_name():
    registered = {type(ef.plugin(each.name)) for each in registry.installed("plugin") if each.module == ep.__name__}
    classes = {member for name in ep.__all__ if isinstance(member := getattr(ep, name), type)}
    assert classes - registered == {ep.TwoWindows, ep.ValidationPatience, ep.Evidence}
    assert ef.plugin("sgd", max_epochs=3) == ep.SGD(max_epochs=3)


class Unmarked(ep.AddNode):
    def mutate(self, offspring):
        return offspring


class Misspelt:
    @ef.hookimpl
    def obserev(self): ...


class Greedy:
    @ef.hookimpl
    def observe(self, everything): ...


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ep.AddNode(rat=0.1), "AddNode has no setting 'rat'. Did you mean 'rate'?"),
        (lambda: ef.plugin("sgd", max_epoch=1), "Did you mean 'max_epochs'?"),
        (lambda: ef.task("xor", fitnes="neat"), "Did you mean 'fitness'?"),
        (lambda: ef.plugin("sdg"), "no plugin named 'sdg'. Did you mean 'sgd'?"),
        (lambda: ef.Evolution("NEAT", "xor"), "Did you mean 'neat'?"),
        (lambda: ef.Evolution(ep.neat, "xor"), "not neat. Call it"),
        (lambda: ep.AddNode(rate=2), "rate must be a number of at least 0 and at most 1, not 2"),
        (lambda: ep.AddNode(rate=np.nan), "rate must be a number"),
        (lambda: ep.SGD(batch_size=2.5), "batch_size must be a whole number"),
        (lambda: ep.SGD(optimizer="adagrad"), "'momentum' or 'adam'"),
        (lambda: ep.SGD(stop=3), r"must be a TwoWindows\(...\), .*or a function, or None"),
        (lambda: ep.neat(hidden=(3, 0)), "hidden must be a sequence, each item a whole number of at least 1"),
        (lambda: ep.neat(size=1), "size must be a whole number of at least 2"),
        (lambda: ep.MutationControl(initial=9), "minimum <= initial <= maximum"),
        (lambda: ep.neat().add(ep.SGD), r"Write SGD\(\)"),
        (lambda: ep.neat().add(print), "is not a plugin"),
        (lambda: ep.neat().add(Unmarked()), "Unmarked.mutate is not marked as a hook"),
        (lambda: ep.neat().add(Misspelt()), "Did you mean 'observe'?"),
        (lambda: ef.Evolution(ep.neat().add(Greedy()), "xor"), "Greedy.*everything"),
        (lambda: ep.neat().without(ep.Duel), "no Duel to leave out"),
        (lambda: ef.Evolution(ep.neat().without(ep.SharedFitness), "xor"), "parent selection stage"),
        (lambda: ef.trainer(lambda child: child), r"must take \(child, rng\)"),
        (lambda: ef.mutation(lambda genome, rng, rate=1: None), "cannot have a parameter 'rate'"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(ef.EvoframeError, match=message):
        make()


def test_settings_are_frozen_and_take_their_annotated_types():
    @ef.settings
    class Own:
        share: ef.Probability = 1
        steps: Annotated[int, ef.Between(2, 5)] = np.int32(3)
        anything: list | None = None

    assert [type(value) for value in dataclasses.astuple(Own())] == [float, int, type(None)]
    with pytest.raises(dataclasses.FrozenInstanceError):
        Own().share = 0


def test_equal_plugins_both_run():
    run = ef.Evolution(bare(ep.AddNode(1), ep.AddNode(1)), told())
    run.tell(np.zeros(len(run.ask())))
    assert {network.n_hidden for network in run.ask()} == {2}


def test_a_function_mutation_edits_only_the_rows_that_were_drawn():
    @ef.mutation(rate=0.1)
    def set_all(genome, rng, value=3.0, unused=[]):  # noqa: B006
        genome.weights = value
        genome.biases *= 0

    run = drift(bare(set_all(rate=0.3, value=7.0), size=1000), told(output="identity"), 0)
    before = run.population.genomes.genes.links.copy()
    assert np.mean([network([1, 1])[0] == 14 for network in run.ask()]) == pytest.approx(0.3, abs=0.05)
    assert (run.population.genomes.genes.links == before).all()
    assert set_all().rate == 0.1
    assert set_all not in kinds(bare(set_all()).without(set_all))


def test_structural_edits_from_python_keep_genomes_valid():
    added = []

    @ef.mutation(grows=True)
    def anything(genome, rng):
        node = genome.split_link(rng.integers(genome.n_links), "tanh")
        assert node == genome.n_nodes - 1
        for _ in range(6):
            added.append(genome.add_link(*rng.integers(genome.n_nodes, size=2), 0.5, rng.random() < 0.2))
        genome.remove_link(rng.integers(genome.n_links))
        if genome.n_hidden > 4:
            genome.remove_node(genome.n_nodes - 1 - rng.integers(genome.n_hidden))

    run = drift(bare(ep.AlignedCrossover(), anything(), ep.AdaptiveGrowth(0.1, limit=3)), told(2, 2), 8)
    reference.assert_valid(run.population.genomes)
    assert 0.1 < np.mean(added) < 0.9


def corrupt(array, field, value):
    def edit(genome, rng):
        getattr(genome, array)[field][-1] = value

    return ef.mutation(edit)()


class Returns:
    def __init__(self, hook, value):
        setattr(self, hook, ef.hookimpl(lambda: value))


@pytest.mark.parametrize(
    ("plugin", "message"),
    [
        (corrupt("links", "weight", np.inf), "edit.mutate returned a genome that has a weight that is NaN"),
        (corrupt("links", "source", 99), "a node that does not exist"),
        (corrupt("links", "source", 2), "cycle"),
        (corrupt("links", "target", 0), "into an input"),
        (corrupt("links", "innovation", 0), "links out of order"),
        (corrupt("nodes", "activation", 99), "unknown activation"),
        (corrupt("nodes", "layer", 0), "wrong layer"),
        (corrupt("nodes", "id", 9), "nodes out of order"),
        (ef.mutation(lambda genome, rng: genome.remove_node(0))(), "no hidden node at position 0"),
        (ef.mutation(lambda genome, rng: genome.weights * 2)(), "Assign to genome.weights"),
        (Returns("mutate", None), "Returns.mutate returned None, not Genomes"),
        (Returns("speciate", [0.5] * 12), "Returns.speciate returned float64"),
        (Returns("count_edits", [-1] * 11), "numbers from -1"),
        (Returns("weigh", [np.nan] * 12), "Returns.weigh returned NaN"),
        (Returns("speciate", [[0], [0, 1]]), "ragged"),
        (Returns("structural_edits", [1] * 11), "Returns needs a mutation that adds"),
        (Returns("train", "done"), "not ef.Trained"),
    ],
)
def test_what_a_plugin_returns_is_checked_and_the_plugin_named(plugin, message):
    with pytest.raises(ef.EvoframeError, match=message):
        ef.Evolution(bare(Tally(1), plugin), endless_xor()).evolve(2)


@pytest.mark.parametrize(
    ("plugin", "message"),
    [
        (Returns("select_parents", np.full((11, 2), 12)), "not from 0 to 11"),
        (Returns("plan_replacement", ([0], 3)), "population of 12"),
        (Returns("plan_replacement", 3), "rows to keep"),
    ],
)
def test_rows_from_a_plugin_are_checked(plugin, message):
    with pytest.raises(ef.EvoframeError, match=message):
        ef.Evolution(bare().swap(plugin), endless_xor()).evolve(2)


def test_a_refused_link_leaves_the_views_of_a_genome_alive():
    @ef.mutation
    def zero(genome, rng):
        weights = genome.weights
        assert not genome.add_link(0, 2, 1.0)
        weights[:] = 0

    assert {network.n_links for network in drift(bare(zero()), told(), 0).ask()} == {0}


@pytest.mark.parametrize("hook", ["count_edits", "structural_edits", "select_parents", "weigh", "speciate"])
def test_a_hook_cannot_write_to_genomes_that_it_only_gets_to_read(hook):
    def scribble(genomes):
        genomes.genes.links["source"] = 10**9

    method = (
        (lambda offspring: scribble(offspring))
        if "edits" in hook
        else lambda population: scribble(population.genomes)
    )
    plugin = Returns(hook, None)
    setattr(plugin, hook, ef.hookimpl(method))
    with pytest.raises(ValueError, match="read-only"):
        ef.Evolution(ep.cheat().swap(plugin), endless_xor()).evolve(1)


def test_swapping_an_observer_never_drops_others():
    first, second = (ef.observer(lambda population=None: len(population)) for _ in "ab")
    with pytest.raises(ef.EvoframeError, match="could replace any of"):
        ep.neat().add(first).swap(second)
    assert ef.Evolution(ep.neat().add(first, second), "xor").evolve(0).generations == 0


def test_annotations_that_are_text_are_checked_too():
    @ef.trainer(gradients=True)
    def later(child, rng, steps: "ef.Count" = 1, other: "Unknown" = None): ...  # noqa: F821

    with pytest.raises(ef.EvoframeError, match="steps must be a whole number"):
        later(steps=-3)
    with pytest.raises(ef.EvoframeError, match="later needs gradients"):
        ef.Evolution(ep.cheat().swap(later()), xor_objective())


def test_genomes_refuse_arrays_that_kernels_would_misread():
    genes = drift(bare(), told(), 0).population.genomes.genes
    for wrong in ({"links": genes.links[::-1]}, {"nodes": genes.links}, {"node_start": genes.node_start * 1.0}):
        with pytest.raises(ef.EvoframeError, match="flat, contiguous arrays"):
            ef.Genomes(genes._replace(**wrong))


def test_set_keeps_a_plugins_other_settings_and_its_kinds_of_task():
    changed = ep.cheat().set("sgd", batch_size=5).set(ep.AdaptiveGrowth, rest=0.1)
    differences = [(old, new) for old, new in zip(ep.cheat(), changed, strict=True) if old != new]
    assert [new for _, new in differences] == [
        dataclasses.replace(old, **({"batch_size": 5} if isinstance(old, ep.SGD) else {"rest": 0.1}))
        for old, _ in differences
    ]
    assert len(differences) == 3
    assert not any(isinstance(plugin, ep.SGD) for plugin in changed.for_task(ef.task("double-pole")))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: ep.neat().set(ep.SGD, batch_size=5), "has no SGD to set"),
        (lambda: ep.neat().set(ep.AddNode, rat=1), "Did you mean 'rate'"),
        (lambda: ef.Objective(lambda genome, config: 0, n_inputs=1, n_outputs=1), "as in neat-python"),
        (
            lambda: ef.Evolution(
                ep.neat().add(ef.observer(lambda context: context.record.update(best=0))), "xor"
            ).evolve(),
            "records 'best'",
        ),
    ],
)
def test_further_mistakes_are_named(mistake, message):
    with pytest.raises(ef.EvoframeError, match=message):
        mistake()


def test_a_hook_that_pluggy_would_pass_over_is_refused():
    plugin = types.SimpleNamespace(observe=ef.hookimpl(functools.partial(print)))
    with pytest.raises(ef.EvoframeError, match=r"SimpleNamespace\.observe must be a function or a method"):
        ef.Evolution(ep.neat().add(plugin), "xor")


def test_a_hook_with_an_unknown_argument_is_refused_every_time():
    class Curious:
        @ef.hookimpl
        def observe(self, weather): ...

    for _ in range(2):
        with pytest.raises(ef.EvoframeError, match=r"Curious.*weather"):
            ef.Evolution(ep.neat().add(Curious()), "xor")
