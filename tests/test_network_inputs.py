"""An observation means the same in every form in which Python can hold it."""

import array
import pickle
from collections import deque, namedtuple
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import evoframe as ef
from support import bare, data_task, drift, told, wild

ROW = [3.0, -1.0, 1.0]
FORMS = {
    "tuple": tuple(ROW),
    "Python's numbers": [3, -1, True],
    "NumPy's numbers": [np.float32(3), np.int64(-1), np.float64(1)],
    "other numbers": [Fraction(3), np.int8(-1), np.array(1.0)],
    "named tuple": namedtuple("Row", "a b c")(*ROW),
    "deque": deque(ROW),
    "array module": array.array("d", ROW),
    "series": pd.Series(ROW),
    "strided": np.float32(ROW).repeat(2)[::2],
    "reversed": np.array(ROW[::-1])[::-1],
    "unaligned": np.frombuffer(b" " + np.array(ROW).tobytes(), offset=1),
    "unpickled": pickle.loads(pickle.dumps(np.array(ROW))),
    "masked": np.ma.array(ROW),
    **{dtype: np.array(ROW, dtype) for dtype in ("f8", "f4", "f2", ">f8", ">f4", "i8", "i4", "O")},
}


@pytest.fixture(scope="module")
def network():
    return drift(wild(recurrent=True), told(3, 2), 12).ask()[0]


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same(name, network):
    row, expected = FORMS[name], network(np.tile(ROW, (5000, 1)))[0].tolist()
    network.reset()
    for call in (network, network.predict, network.step, network.policy()):
        assert call(row).tolist() == expected
    assert network([row, row]).tolist() == [expected] * 2


@pytest.mark.parametrize(
    "row",
    [
        None,
        "abc",
        [1, 2, 3, 4],
        (1.0, 2.0),
        np.zeros(4, np.float32),
        np.array(1.0),
        np.zeros((3, 1)),
        [np.zeros(1)] * 3,
        [1, 2, 10**400],
        [1, 2, 3j],
        [1, 2, np.complex64(3)],
        np.zeros(3, np.complex64),
        np.zeros(3, "M8[D]"),
    ],
    ids=lambda row: repr(row)[:30],
)
def test_what_is_no_row_of_real_numbers_is_refused(row, network):
    for call in (network, network.step, network.policy()):
        with pytest.raises(ef.EvoframeError, match=r"takes 3 inputs|real numbers"):
            call(row)


def test_a_refused_step_leaves_the_state_and_earlier_outputs_alone(network):
    network.reset()
    expected = [network.step(ROW).tolist() for _ in range(3)]
    network.reset()
    first = network.step(ROW)
    with pytest.raises(ef.EvoframeError, match="NaN"):
        network.step([5, 5, np.nan])
    network([7, 7, 7])
    assert [each.tolist() for each in (first, network.step(ROW), network.step(ROW))] == expected
    assert network.policy()(np.float32([0, np.inf, 0])) is None


@pytest.mark.parametrize("n_classes", [2, 4])
def test_one_row_gets_the_label_that_it_gets_among_many(n_classes):
    rows = np.random.default_rng(0).normal(size=(300, 3))
    for individual in drift(wild(), data_task((n_classes, "mse")), 3).population.individuals():
        network = individual.network
        for call in (network.predict, network.policy()):
            assert [call(row) for row in rows] == network.predict(rows).tolist()


def test_threads_can_share_a_network(network):
    rows = np.random.default_rng(0).normal(size=(2000, 3))
    with ThreadPoolExecutor(4) as threads:
        assert np.array_equal(list(threads.map(network, rows.tolist())), network(rows))


def test_each_network_gets_a_generator_of_its_own_in_the_same_state():
    rngs = []
    task = ef.Objective(lambda network, rng: rngs.append(rng) or 0, n_inputs=1, n_outputs=1, noisy=False)
    ef.Evolution(bare(size=4), task, seed=0).evolve(0)
    rngs[1] = pickle.loads(pickle.dumps(rngs[1]))
    rngs[2] = np.random.default_rng(rngs[2].bit_generator.seed_seq.entropy)
    (draws,) = {(rng.random(), rng.spawn(1)[0].random(), rng.spawn(1)[0].random()) for rng in rngs}
    assert len(set(draws)) == 3
