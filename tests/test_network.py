"""Using, saving and loading networks."""

import datetime
import json
import pickle
from pathlib import Path

import numpy as np
import pytest

import evoframe as ef
from support import DATA_KINDS, bare, data_task, drift, told, wild

SAMPLE = Path(__file__).parent / "samples" / "network-v1.json"
ROWS = np.random.default_rng(0).normal(size=(40, 3))


def reloaded(network, folder):
    network.save(folder / "model.json")
    return ef.Network.load(folder / "model.json")


@pytest.mark.parametrize("kind", [*DATA_KINDS, "recurrent"], ids=str)
def test_saving_and_loading_changes_no_output(kind, tmp_path):
    task = told(3, 2) if kind == "recurrent" else data_task(kind)
    for individual in drift(wild(recurrent=True), task, 12).population.individuals():
        network = individual.network
        for copy in (reloaded(network, tmp_path), pickle.loads(pickle.dumps(network))):
            assert (copy.n_hidden, copy.n_links) == (network.n_hidden, network.n_links)
            assert (copy(ROWS) == network(ROWS)).all()
            assert (copy.predict(ROWS) == network.predict(ROWS)).all()
            network.reset()
            assert all((copy.step(row) == network.step(row)).all() for row in ROWS)
    assert [path.name for path in tmp_path.iterdir()] == ["model.json"]


def classifier(labels):
    task = ef.Classification([[0], [1]], labels)
    return ef.Evolution("cheat", task, seed=0).evolve(1).network


@pytest.mark.parametrize(
    "labels",
    [
        ["né", "=1+1"],
        [True, False],
        [2**62 + 1, -1],
        [0.5, 2.0],
        [1, "1"],
        [b"\xff", b"a"],
        np.array([3, 4], "u1"),
        np.array(["b", "a"], object),
        np.array(["b", "a"], np.dtypes.StringDType()),
        np.array(["2020-01-02", "2021-03-04"], "M8[D]"),
    ],
    ids=repr,
)
def test_labels_of_any_type_come_back_as_they_were(labels, tmp_path):
    network = classifier(labels)
    for each in (network, reloaded(network, tmp_path)):
        predicted = each.predict([[0], [1]])
        assert predicted.dtype == network.labels.dtype
        assert list(map(repr, predicted.tolist())) == list(map(repr, getattr(labels, "tolist", lambda: labels)()))


@pytest.mark.parametrize("labels", [[(1, 2), (3, 4)], [datetime.date(2020, 1, 1), datetime.date(2020, 1, 2)]])
def test_labels_that_json_cannot_hold_leave_the_old_file(labels, tmp_path):
    network, path = classifier(labels), tmp_path / "model.json"
    path.write_text("old")
    assert network.predict([[0], [1]]).tolist() == labels
    with pytest.raises(ef.EvoframeError, match="JSON cannot hold the label"):
        network.save(path)
    assert path.read_text() == "old"


def test_format_version_1_still_opens():
    network = ef.Network.load(SAMPLE)
    # By hand: hidden = tanh(2 * (0.25 + (x0 - 1) / 2)), output = sigmoid(-0.5 + 2 hidden - x1 + previous / 2).
    first = 1 / (1 + np.exp(0.5 - 2 * np.tanh(2.5) + 0.25))
    second = 1 / (1 + np.exp(0.5 - 2 * np.tanh(2.5) + 0.25 - first / 2))
    assert [network.step([3, 0.25])[0] for _ in "ab"] == pytest.approx([first, second], rel=1e-6)
    assert network.predict([[3, 0.25], [-3, 0.25]]).tolist() == ["yes", "no"]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda file: file.update(version=3), "version 3.*Upgrade"),
        (lambda file: file.update(format="other"), "evoframe-network"),
        (lambda file: file.pop("links"), "'links' is missing"),
        (lambda file: file.update(nodes=[]), "0 nodes for 1 outputs"),
        (lambda file: file.update(softmax=True), "labels do not fit"),
        (lambda file: file["inputs"][0].update(scale=0), "a scale must be"),
        (lambda file: file["nodes"][0].update(activation="exec"), "an activation must be"),
        (lambda file: file["links"][0].update(source=17), "a node that does not exist"),
        (lambda file: file["links"][0].update(source=-1), "source must be"),
        (lambda file: file["links"][0].update(source=2), "cycle"),
        (lambda file: file["links"][0].update(weight=1e60), "a weight must be"),
    ],
)
def test_a_damaged_file_is_refused_with_the_cause(damage, message, tmp_path):
    document, path = json.loads(SAMPLE.read_text()), tmp_path / "model.json"
    damage(document)
    path.write_text(json.dumps(document))
    with pytest.raises(ef.EvoframeError, match=f"model.json: .*{message}"):
        ef.Network.load(path)


def test_a_cut_file_is_refused(tmp_path):
    (tmp_path / "model.json").write_text(SAMPLE.read_text()[:200])
    with pytest.raises(ef.EvoframeError, match="Cannot load the network"):
        ef.Network.load(tmp_path / "model.json")


@pytest.mark.parametrize("rows", [[1], [[1, 2, 3]], 1, np.zeros((2, 2, 2)), [1, np.nan], [[1, 1e300]], ["a", "b"]])
@pytest.mark.parametrize("method", ["__call__", "predict", "step"])
def test_bad_input_is_refused(rows, method):
    network = ef.Evolution(bare(), told()).ask()[0]
    with pytest.raises(ef.EvoframeError, match=r"takes 2 inputs|NaN|real numbers"):
        getattr(network, method)(rows)


def test_the_graph_of_a_network():
    graph = ef.Network.load(SAMPLE).to_networkx()
    assert [kind for _, kind in graph.nodes(data="kind")] == ["input", "input", "output", "hidden"]
    assert (graph.nodes[0]["name"], graph.nodes[0]["scale"], graph.nodes[3]["activation"]) == ("width", 2, "tanh")
    links = {
        (source, target): (link["weight"], link["recurrent"]) for source, target, link in graph.edges(data=True)
    }
    assert links == {(3, 2): (2, False), (1, 2): (-1, False), (2, 2): (0.5, True), (0, 3): (1, False)}


def test_format_version_2_still_opens():
    action = ef.Network.load(SAMPLE.with_name("network-v2.json")).predict([0.7589455, 0, 0])
    assert (action.dtype, action[0]) == (np.float32, pytest.approx(2 * np.tanh(-0.1148175 - 0.2642117), rel=1e-5))
