"""Exported networks answer as the network does: in ONNX Runtime, and in Python with nothing but NumPy."""

import copy
import json
import re
import runpy
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import gymnasium
import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import evoframe as ef
from evoframe.kernels import ACTIVATIONS
from support import bare, drift, told, wild

ROOT = Path(__file__).parent.parent
CLOSE = {"rtol": 1e-4, "atol": 2e-5}
ODD_TEXT = ['"""\nraise SystemExit(7)\n"""', "'); raise SystemExit(7) #\\", "{0} å 猫 \r\u2028"]


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def build(n_inputs, n_outputs, activations, links, scaling=None, **fields):
    """A network with random numbers. A link is a source, a target and whether it is recurrent."""
    rng = np.random.default_rng(0)
    columns = [{"offset": offset, "scale": scale} for offset, scale in scaling or [(0, 1)] * (n_inputs + n_outputs)]
    fan_in = np.bincount([target for _, target, _ in links])
    document = {
        "format": "evoframe-network",
        "version": 2,
        "inputs": columns[:n_inputs],
        "outputs": columns[n_inputs:],
        "nodes": [{"activation": name, "gain": rng.choice([1, 0.7]), "bias": rng.normal()} for name in activations],
        "links": [
            {"source": source, "target": target, "weight": rng.normal() / fan_in[target] ** 0.5, "recurrent": back}
            for source, target, back in links
        ],
    }
    document |= dict.fromkeys(["softmax", "flat_target", "single_precision"], False)
    Path("built.json").write_text(
        json.dumps(document | {"labels": None, "input_names": None} | fields, default=int)
    )
    return ef.Network.load("built.json")


def layered(*widths, activation="tanh", fan_in=None, **fields):
    rng, (n_inputs, *hidden, n_outputs) = np.random.default_rng(0), widths
    inputs, outputs, *layers = np.split(np.arange(sum(widths)), np.cumsum([n_inputs, n_outputs, *hidden])[:-1])
    links = [
        (source, target, False)
        for before, after in pairwise([inputs, *layers, outputs])
        for place, target in enumerate(after)
        for source in (before if fan_in is None else [before[place % len(before)], *rng.choice(before, fan_in - 1)])
    ]
    return build(n_inputs, n_outputs, [activation] * sum(widths[1:]), links, **fields)


def tangle(n_hidden, recurrent=0, **fields):
    """Three inputs, four outputs and a chain of hidden nodes, each of which also reads two earlier ones."""
    rng, chain = np.random.default_rng(1), [0, 1, 2, *range(7, 7 + n_hidden)]
    links = [
        (chain[source], chain[place], False)
        for place in range(3, len(chain))
        for source in (place - 1, *rng.integers(place, size=2))
    ]
    links += [(source, target, False) for target in range(3, 7) for source in (chain[-1], rng.choice(chain))]
    links += [(source % (7 + n_hidden), rng.integers(3, 7 + n_hidden), True) for source in range(recurrent)]
    return build(3, 4, ["sine", "tanh", "abs", "sigmoid", *rng.choice(ACTIVATIONS, n_hidden)], links, **fields)


def first_network(task):
    return ef.Evolution(bare(size=2, hidden=(3,)), task, seed=0).ask()[0]


def in_onnx(network):
    network.to_onnx("model.onnx")
    onnx.checker.check_model("model.onnx", full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession("model.onnx", options, providers=["CPUExecutionProvider"])


def in_python(network):
    network.to_python("model.py")
    return runpy.run_path("model.py")["network"]


def check(network, rows=None, **close):
    """Both exports on many rows, one and none, and step by step."""
    rows = np.random.default_rng(2).normal(size=(12, network.n_inputs)) if rows is None else rows
    rows, close, session, module = np.float32(rows), close or CLOSE, in_onnx(network), in_python(network)
    for some in (rows, rows[:1], rows[:0]):
        assert_allclose(session.run(None, {"input": some})[0], np.float32(network(some)), **close, strict=True)
    for some in (rows, rows[0], rows[:0]):
        assert_allclose(module(some), network(some), **close, strict=True)
        if network.labels is None:
            assert_allclose(module.predict(some), network.predict(some), **close, strict=True)
        else:
            assert_array_equal(module.predict(some), network.predict(some), strict=True)
    names, state = [output.name for output in session.get_outputs()], {}
    network.reset()
    for row in rows:
        answers = dict(zip(names, session.run(None, {"input": row[np.newaxis]} | state), strict=True))
        state = {"state": answers["next_state"]} if "next_state" in answers else {}
        assert_allclose([answers["output"][0], module.step(row)], [network.step(row)] * 2, **close)
    module.reset()
    assert_allclose(module.step(rows[0]), network(rows[0]), **close)
    return session, module


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_every_activation(activation):
    check(layered(3, 4, 2, activation=activation))
    check(layered(1, 1, activation=activation), np.linspace(-20, 20, 41)[:, np.newaxis])


@pytest.mark.parametrize("activation", ["sigmoid", "tanh", "gaussian"])
def test_saturation_is_quiet(activation):
    check(layered(1, 2, activation=activation), [[-1e30], [-1e3], [1e3], [1e30]])


@pytest.mark.parametrize("softmax", [False, True])
@pytest.mark.parametrize("recurrent", [0, 5, 40])
def test_irregular_networks_with_links_back_from_inputs_outputs_and_hidden_nodes(recurrent, softmax):
    check(tangle(20, recurrent, softmax=softmax, scaling=[(0.5, 2)] * 7))


def test_evolved_networks():
    for network in drift(wild(size=6, recurrent=True), told(3, 2, memory=True), 15).ask():
        check(network)


@pytest.mark.parametrize("links", [[], [(1, 3, False)], [(2, 2, True)], [(0, 2, False)] * 2 + [(0, 2, True)]])
def test_outputs_without_links_and_links_side_by_side(links):
    check(build(2, 2, ["sigmoid", "identity"], links))


def test_each_row_of_an_onnx_state_is_an_episode_of_its_own():
    network, episodes = tangle(10, 12), np.random.default_rng(0).normal(size=(3, 5, 3)).astype(np.float32)
    session, state, outputs = in_onnx(network), {}, []
    for rows in episodes.swapaxes(0, 1):
        output, state["state"] = session.run(None, {"input": rows} | state)
        outputs.append(output)
    for episode, answers in zip(episodes, np.swapaxes(outputs, 0, 1), strict=True):
        network.reset()
        assert_allclose(answers, [network.step(row) for row in episode], **CLOSE)


def test_a_copy_of_the_python_network_has_its_own_state():
    network = tangle(10, 12)
    module, row = in_python(network), [1, 2, 3]
    module.step(row), network.step(row)
    copy.copy(module).step(row), module(row)
    assert_allclose(module.step(row), network.step(row), **CLOSE)


@pytest.mark.parametrize(
    ("offset", "scale"),
    [(1e6 + 0.03, 0.5), (1.7e9 + 61, 500), (3e-9, 1e-9), (-5e12, 1e12), (0, 1e-36), (1e35, 1e33)],
)
def test_columns_of_any_size(offset, scale):
    rows = offset + scale * np.random.default_rng(0).normal(size=(20, 2))
    check(layered(2, 3, 1, scaling=[(offset, scale)] * 2 + [(0, 1)]), rows)
    scaled_output = layered(2, 1, activation="identity", scaling=[(0, 1)] * 2 + [(offset, scale)])
    check(scaled_output, rtol=2e-7, atol=1e-5 * scale)


def test_only_scaling_beyond_float32_needs_float64():
    for scale, wide in [(1e-9, False), (1e12, False), (1e-300, True), (1e300, True)]:
        check(layered(2, 1, scaling=[(0, scale), (0, 1), (0, 1)]), [[0, 1], [0, -1]])
        kinds = {tensor.data_type for tensor in onnx.load("model.onnx").graph.initializer}
        assert (onnx.TensorProto.DOUBLE in kinds) == wide


@pytest.mark.parametrize("shape", [(40,), (40, 1), (40, 3)])
def test_regression(shape):
    rng = np.random.default_rng(0)
    X = rng.normal([1000, 0, 7], [1, 1e-9, 0], (40, 3))
    check(first_network(ef.Regression(X, rng.normal(300, 20, shape))), X)


@pytest.mark.parametrize(
    ("labels", "as_onnx"),
    [
        (["no", "yes"], None),
        (sorted(ODD_TEXT), None),
        ([False, True], None),
        (np.int8([-1, 3, 4]), None),
        (np.float32([0.5, 2]), None),
        (np.array([1, 2, 3], object), None),
        (np.array(["a", "b"], object), None),
        (np.uint64([1, 2**63]), ["1", str(2**63)]),
        ([b"a", b"\xe5"], ["a", "å"]),
        (np.array(["2020-01-01", "2021-01-01"], "datetime64[D]"), ["2020-01-01", "2021-01-01"]),
    ],
)
def test_labels(labels, as_onnx):
    X = np.random.default_rng(0).normal(size=(30, 2)).astype(np.float32) * 100
    network = first_network(ef.Classification(X, np.resize(labels, 30), scale=False))
    session, _ = check(network, X)
    expected = np.array(as_onnx or labels)
    chosen = expected[np.searchsorted(network.labels, network.predict(X))]
    assert session.run(["label"], {"input": X})[0].tolist() == chosen.tolist()
    assert session.run(["label"], {"input": X[:0]})[0].shape == (0,)
    assert json.loads(session.get_modelmeta().custom_metadata_map["labels"]) == expected.tolist()


def test_labels_that_are_other_objects_are_text_in_onnx_and_refused_in_python():
    X = np.eye(2, dtype=np.float32)
    network = first_network(ef.Classification(X, pd.Series([(0, 1), (2, 3)])))
    assert in_onnx(network).run(["label"], {"input": X})[0].tolist() == list(map(str, network.predict(X)))
    with pytest.raises(ef.EvoframeError, match=r"Cannot export model\.py.*the label \(0, 1\)"):
        network.to_python("model.py")


def test_input_names():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 3)), columns=ODD_TEXT)
    network = first_network(ef.Regression(frame, frame.sum(axis=1)))
    session, module = check(network)
    assert json.loads(session.get_modelmeta().custom_metadata_map["input_names"]) == ODD_TEXT
    shuffled = frame[ODD_TEXT[::-1]].assign(more=1.0)
    assert_allclose(module(shuffled), network(frame), **CLOSE)
    assert_allclose(module.step(shuffled.iloc[0]), network(frame)[0], **CLOSE)
    with pytest.raises(ValueError, match="lacks the columns"):
        module(frame[ODD_TEXT[1:]])


def test_discrete_actions():
    network, rows = first_network(ef.Gym("CartPole-v1")), np.float32(np.random.default_rng(0).normal(size=(9, 4)))
    assert_array_equal(check(network)[0].run(["label"], {"input": rows})[0], network.predict(rows))


def test_continuous_actions_stay_in_their_space():
    low = np.random.default_rng(0).normal(size=30).astype(np.float32)
    space = gymnasium.spaces.Box(low, low + np.float32(0.7))

    def make():
        return gymnasium.wrappers.TransformAction(gymnasium.make("Pendulum-v1"), lambda action: action[:1], space)

    network = ef.Evolution(bare(size=2), ef.Gym(make), seed=0).ask()[0]
    session, module = check(network)
    rows = np.random.default_rng(0).normal(0, 100, (200, 3)).astype(np.float32)
    assert all(map(space.contains, [*session.run(None, {"input": rows})[0], *module.predict(rows)]))


def test_a_layered_network_is_one_product_a_layer():
    check(layered(30, 100, 100, 50, 5))
    model = onnx.load("model.onnx")
    operators = [node.op_type for node in model.graph.node]
    assert operators.count("Gemm") == 4
    assert len(operators) <= 15
    assert (model.ir_version, [(opset.domain, opset.version) for opset in model.opset_import]) == (6, [("", 11)])


@pytest.mark.parametrize(
    "make",
    [lambda: tangle(2000, recurrent=100), lambda: layered(5, 700, 700, 700, fan_in=2)],
    ids=["deep", "sparse"],
)
def test_size_is_linear_in_the_links(make):
    network = make()
    check(network, np.random.default_rng(0).normal(size=(2, network.n_inputs)))
    graph = onnx.load("model.onnx").graph
    assert sum(len(node.input) for node in graph.node) < 5 * network.n_links
    assert max(Path(name).stat().st_size for name in ("model.onnx", "model.py")) < 200 * network.n_links


def test_the_python_file_runs_without_evoframe():
    network = tangle(8, 9, softmax=True, labels={"dtype": "U", "values": [*ODD_TEXT, "z"]}, input_names=ODD_TEXT)
    network.to_python("model.py")
    rows = np.random.default_rng(0).normal(size=(2500, 3))
    np.save("rows.npy", rows)
    script = """
import json, sys
sys.modules.update(dict.fromkeys(["evoframe", "numba", "scipy", "pandas"]))
import numpy as np
from model import network
rows = np.load("rows.npy")
answers = [network(rows), network.predict(rows), np.array([network.step(row) for row in rows[:5]])]
print(json.dumps([answer.tolist() for answer in answers]))
"""
    outputs, labels, steps = json.loads(subprocess.check_output([sys.executable, "-W", "error", "-c", script]))
    assert_allclose(outputs, network(rows), **CLOSE)
    assert labels == network.predict(rows).tolist()
    assert_allclose(steps, [network.step(row) for row in rows[:5]], **CLOSE)


@pytest.mark.parametrize("row", [[1], [1, np.nan], [1, 1e300], [1, 2j], [[[1, 2]]], ["a", "b"], 3])
def test_the_python_file_refuses_bad_input(row):
    module = in_python(layered(2, 1))
    for call in (module, module.step):
        with pytest.raises(ValueError, match=r"input|convert"):
            call(row)


@pytest.mark.parametrize("export", [ef.Network.to_onnx, ef.Network.to_python])
def test_a_registered_activation_is_refused_and_the_old_file_stays(export):
    ef.register_activation("halved", lambda x: x / 2)
    Path("old").write_text("old")
    with pytest.raises(ef.EvoframeError, match=r"registered activation 'halved'.*built-in"):
        export(layered(2, 1, activation="halved"), "old")
    assert Path("old").read_text() == "old"


def test_onnx_is_needed_only_by_to_onnx():
    layered(2, 1)
    script = """
import sys
sys.modules["onnx"] = None
import evoframe as ef
network = ef.Network.load("built.json")
assert "evoframe.exports" not in sys.modules
network.to_python("model.py")
try:
    network.to_onnx("model.onnx")
except ef.EvoframeError as error:
    print(error)
"""
    assert b"Install evoframe with its extra [onnx]." in subprocess.check_output([sys.executable, "-c", script])


def test_the_reader_in_the_format_page_agrees_on_every_kind_of_link_and_node():
    (code,) = re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs" / "network-format.md").read_text())
    Path("reader.py").write_text(code)
    step, network = runpy.run_path("reader.py")["step"], tangle(30, 60, softmax=True, scaling=[(0.5, 2)] * 7)
    state = np.zeros(37)
    for row in np.random.default_rng(0).normal(size=(4, 3)):
        outputs, state = step(network.describe(), row, state)
        assert_allclose(outputs, network.step(row), **CLOSE)
