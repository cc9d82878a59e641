"""Network files that are malformed, hostile or very large."""

import copy
import json
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import evoframe as ef
from support import bare, told

SAMPLE = Path(__file__).parent / "samples" / "network-v1.json"
MIB = 2**20


def sample(**changes):
    return json.loads(SAMPLE.read_text()) | changes


def load(document, folder):
    (folder / "model.json").write_text(json.dumps(document))
    return ef.Network.load(folder / "model.json")


def labelled(values, dtype="U"):
    document = sample(labels={"dtype": dtype, "values": values})
    if len(values) > 2:
        outputs, nodes = (document[name][:1] * len(values) for name in ("outputs", "nodes"))
        document.update(outputs=outputs, nodes=nodes, links=[], softmax=True)
    return document


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: sample(links=[{}] * 1_000_001), "1,000,001 links, above the limit of 1,000,000"),
        (lambda: sample(nodes=[{}] * 249_999), "250,001 inputs and nodes, above the limit of 250,000"),
        (lambda: labelled(["a", "b" * 1001]), "1,001 characters, above the limit of 1,000"),
        (lambda: labelled(["a"] * 19_999 + ["b" * 501]), "501 characters, above the limit of 500"),
        (lambda: labelled([None, {}], "object"), "cannot hold the label None"),
        (lambda: labelled([float("nan"), 1], "float64"), "cannot hold the label nan"),
        (lambda: labelled([1e300, 1], "float32"), "do not fit the dtype"),
        (lambda: labelled([300, 1], "uint8"), "do not fit the dtype"),
        (lambda: labelled([10**4000, 1]), "do not fit the dtype"),
        (lambda: labelled(["€", "a"], "S"), "do not fit the dtype"),
        (lambda: labelled(["2020-01-01T00:00+01", "now"], "datetime64[s]"), "do not fit the dtype"),
        (lambda: labelled([0, 1], "datetime64[0s]"), "cannot have the dtype"),
        (lambda: labelled([0, 1], "(,)i4"), "cannot have the dtype"),
        (lambda: labelled(["a", "b"], "a1"), "cannot have the dtype"),
        (lambda: labelled([0, 1], "i4," * 10_000), "cannot have the dtype"),
        (lambda: sample(version=10**4000), "Upgrade"),
        (lambda: sample(version="1" * MIB), "version must be"),
        (lambda: sample(softmax=[[["x" * 1000] * 10] * 10] * 10), "softmax must be"),
        (lambda: sample(inputs=[{"offset": 10**400, "scale": 1}]), "an offset must be"),
        (lambda: sample(inputs="x" * MIB), "inputs must be a list of objects"),
        (lambda: sample(input_names="ab"), "a list of 2 names"),
    ],
)
def test_a_hostile_file_is_refused_in_few_words(make, message, tmp_path):
    with pytest.raises(ef.EvoframeError, match=message) as refusal:
        load(make(), tmp_path)
    assert len(str(refusal.value)) < len(str(tmp_path)) + 300


def test_a_file_at_the_limit_of_nodes_works(tmp_path):
    document = sample()
    document["nodes"] += document["nodes"][-1:] * 249_996
    assert load(document, tmp_path).predict([[3, 0.25], [-3, 0.25]]).tolist() == ["yes", "no"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_text_need_not_be_escaped(encoding, tmp_path):
    (tmp_path / "model.json").write_text(json.dumps(labelled(["né", "🙂"]), ensure_ascii=False), encoding)
    assert ef.Network.load(tmp_path / "model.json").labels.tolist() == ["né", "🙂"]


# The peak in `getrusage` starts at that of the parent process. This one starts afresh.
MEASURE = """
import re, sys
from pathlib import Path
import evoframe as ef

def peak():
    return int(re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1]) // 1024

load = ef.Network.load  # Its imports are not counted.
before = peak()
for path in sys.argv[1:]:
    try:
        load(path)
    except ef.EvoframeError as error:
        print(error)
print(peak() - before)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak of memory from /proc")
def test_files_past_the_limits_are_refused_in_little_memory(tmp_path):
    # Parsed, each of the first four would take more than the cap.
    bombs = {
        "limit of 128 MiB": b"",
        "opening brackets": b"[" + b"[]," * 5_000_000 + b"[]]",
        "commas": b"[" + b'"ab",' * 6_000_000 + b"0]",
        "not ASCII": '"🙂'.encode() + b"a" * 33 * MIB + b'"',
        "colons": b":" * 6_000_000,
        "nested too deeply": b"[" * 1_000_000,
    }
    paths = [tmp_path / f"{number}.json" for number in range(len(bombs))]
    for path, data in zip(paths, bombs.values(), strict=True):
        path.write_bytes(data)
    with paths[0].open("wb") as sparse:
        sparse.truncate(4096 * MIB)
    run = subprocess.run([sys.executable, "-c", MEASURE, *paths], capture_output=True, text=True, check=True)
    for path in paths:
        path.unlink()
    *errors, mebibytes = run.stdout.splitlines()
    assert all(cause in error for cause, error in zip(bombs, errors, strict=True))
    assert int(mebibytes) < 200


@pytest.mark.parametrize(
    ("task", "message"),
    [
        (lambda: ef.Classification([[0], [1]], ["a", "b" * 1001]), "1,001 characters"),
        (lambda: told(250_000), "250,001 inputs and nodes"),
    ],
)
def test_save_refuses_what_load_would_and_leaves_the_old_file(task, message, tmp_path):
    network, path = ef.Evolution(bare(size=2), task(), seed=0).ask()[0], tmp_path / "model.json"
    path.write_text("old")
    with pytest.raises(ef.EvoframeError, match=f"Cannot save.*{message}"):
        network.save(path)
    assert path.read_text() == "old"


ODD_VALUES = [None, True, False, 0, 1, 2, 3, 4, -1, 2**31, 2**70, 10**400, 0.5, 3e38, 1e308, 5e-324, float("nan")]
ODD_VALUES += ["", "relu", "S", "object", "int8", "float16", "datetime64[D]", "\ud800", [], [0, 1], [[]], {}]


def with_odd_value(document, rng):
    """Replaces, removes or repeats one value at any depth."""
    places, containers = [], [document]
    for container in containers:
        for key in container if isinstance(container, dict) else range(len(container)):
            places.append((container, key))
            containers += [container[key]] * isinstance(container[key], dict | list)
    (container, key), draw = rng.choice(places), rng.random()
    if draw < 0.1:
        del container[key]
    elif draw < 0.3 and isinstance(container, list):
        container.append(copy.deepcopy(container[key]))
    else:
        container[key] = copy.deepcopy(rng.choice(ODD_VALUES))
    return document


def with_odd_bytes(data, rng):
    start = rng.randrange(len(data))
    patch = bytes(rng.choices(b'0123456789-e.[]{}",:\\\0\xff', k=rng.randrange(3)))
    return data[:start] + patch + data[start + rng.randrange(3) :]


def is_usable(path):
    """False if it is refused. A network that loads must answer, and be the same once saved and loaded again."""
    try:
        network = ef.Network.load(path)
    except ef.EvoframeError:
        return False
    network.save(path)
    rows, again = np.ones((3, network.n_inputs)), ef.Network.load(path)
    try:
        outputs = network(rows)
    except ef.EvoframeError as error:
        return "too large for float32" in str(error)
    np.testing.assert_array_equal(again(rows), outputs)
    np.testing.assert_array_equal(again.predict(rows), network.predict(rows))
    np.testing.assert_array_equal(again.step(rows[0]), network.step(rows[0]))
    return True


def test_any_damage_gives_a_refusal_or_a_working_network(tmp_path):
    rng, path, usable = random.Random(0), tmp_path / "model.json", []
    for _ in range(300):
        for data in (json.dumps(with_odd_value(sample(), rng)).encode(), with_odd_bytes(SAMPLE.read_bytes(), rng)):
            path.write_bytes(data)
            usable.append(is_usable(path))
    assert 0.05 < np.mean(usable) < 0.5
