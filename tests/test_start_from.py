"""Starting a run from networks."""

import json

import numpy as np
import pandas as pd
import pytest

import evoframe as ef
import evoframe_plugins as ep
from evoframe.cli import main
from support import data_task, drift, told, wild

ROWS = np.random.default_rng(1).normal(size=(30, 3))


def first_networks(networks, task, size=6):
    return ef.Evolution(ep.neat(size).swap(ep.StartFrom(networks)), task).ask()


def test_copies_of_recurrent_networks_answer_as_they_did(tmp_path):
    networks = drift(wild(recurrent=True), told(3, 2), 12).ask()[:4]
    networks[0].save(tmp_path / "model.json")
    copies = first_networks([tmp_path / "model.json", *networks[1:]], told(3, 2))
    for row in ROWS:
        expected = [network.step(row) for network in networks]
        np.testing.assert_allclose(copies.step(row), expected + expected[:2], rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("kind", ["regression", "classification"])
def test_weights_are_converted_to_other_scaling_and_another_order_of_columns(kind):
    def task(frame, targets):
        return (
            ef.Regression(frame, targets)
            if kind == "regression"
            else ef.Classification(frame, targets.argmax(axis=1))
        )

    frame = pd.DataFrame(ROWS, columns=list("abc"))
    network = drift(wild(), task(frame, ROWS), 10).result.network
    (copy, *_) = first_networks(network, task((3 * frame + [1, -2, 5])[["c", "a", "b"]], 7 * ROWS - 4))
    np.testing.assert_allclose(copy(frame), network(frame), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("name", ["neat", "cheat", "cheat-thesis"])
def test_the_command_line_goes_on_from_a_model(name, tmp_path):
    first = ef.Evolution("cheat", "two-spirals", seed=0).evolve(4)
    first.network.save(tmp_path / "start.json")
    words = f"run two-spirals --algorithm {name} --size 2 --generations 1 --swap start-from --out {tmp_path}"
    assert main([*words.split(), "--set", f"start-from.networks={tmp_path / 'start.json'}"]) == 0
    assert pd.read_csv(tmp_path / "logbook.csv")["best"][0] == pytest.approx(first.fitness, rel=1e-5)


def test_networks_that_do_not_fit_are_refused():
    recurrent = drift(wild(recurrent=True), told(3, 1), 12).ask()
    labelled = drift(wild(), ef.Classification(ROWS, ["a", "b"] * 15), 0).result.network
    for networks, task, message in (
        (recurrent[0], told(2, 1), r"inputs and outputs \(3, 1\) cannot start.*\(2, 1\)"),
        (recurrent[0], told(3, 1, output="tanh"), "output activation"),
        (labelled, data_task((2, "mse")), r"labels \['a', 'b'\]"),
        (recurrent, told(3, 1), "from 1 to 6 networks"),
        (7, told(), "networks or their paths"),
    ):
        with pytest.raises(ef.EvoframeError, match=message):
            first_networks(networks, task)
    with pytest.raises(ef.EvoframeError, match=r"SGD cannot train the recurrent links of StartFrom. Swap in"):
        ef.Evolution(ep.cheat().swap(ep.StartFrom(recurrent)), data_task((2, "mse")))


def test_on_rewards_cheat_refines_a_saved_network_at_once():
    targets = np.sin(ROWS[:, :1] * ROWS[:, 1:2])
    task = ef.Objective(
        lambda network: -np.mean((network(ROWS) - targets) ** 2), n_inputs=3, n_outputs=1, output="identity"
    )
    saved = ef.Evolution(ep.cheat(hidden=(6,)).swap(ep.CMA(generations=10)), task, seed=0).evolve(3)
    assert (
        ef.Evolution(ep.cheat().swap(ep.StartFrom(saved.network)), task, seed=0).evolve(4).fitness
        > 0.9 * saved.fitness
    )


def test_a_file_that_joins_two_nodes_twice_starts_a_run(tmp_path):
    described = ef.Evolution("neat", told(3, 2), seed=1).ask()[0].describe()
    (path := tmp_path / "twice.json").write_text(json.dumps(described | {"links": described["links"] * 2}))
    run = ef.Evolution(ep.neat(6).swap(ep.StartFrom(path)), told(3, 2))
    np.testing.assert_allclose(run.ask()[0](ROWS), ef.Network.load(path)(ROWS), atol=1e-6)
    assert run.ask()[0].n_links == 6
