"""`cuda-sgd` against `SGD`: on a GPU if there is one, and else in a process that simulates one."""

import os
import subprocess
import sys

import numpy as np
import pytest
from numba import config

import evoframe as ef
import evoframe_plugins as ep
from evoframe.kernels import ACTIVATIONS
from evoframe.testing import check_plugin
from evoframe_plugins.trainers.cuda.plugin import what_is_lacking
from support import DATA_KINDS, data_task, drift, told, wild

can_run = pytest.mark.skipif(bool(what_is_lacking()), reason="needs a GPU, or the simulator")
has_gpu = pytest.mark.skipif(bool(what_is_lacking() or config.ENABLE_CUDASIM), reason="needs a GPU")
cannot_run = pytest.mark.skipif(not what_is_lacking(), reason="is for machines without a GPU")


class Given:
    """Every generation's children are these."""

    def __init__(self, genomes):
        self.genomes, self.trained = genomes, None

    @ef.hookimpl
    def initialize(self):
        return self.genomes.copy()

    @ef.hookimpl
    def cross_over(self):
        return self.genomes.copy()

    @ef.hookimpl(wrapper=True)
    def train(self):
        self.trained = yield
        return self.trained


def children(task, size=2, hidden=(3,), generations=3, **options):
    """Of different topologies, with gains and every activation."""
    shape = told(task.n_inputs, task.n_outputs, output=task.output_activation)
    algorithm = wild(size, **options).swap(ep.InitialTopology(hidden, per_input=True)).add(ep.ChangeActivation(1))
    return drift(algorithm.set(ep.AddNode, layered=False), shape, generations).population.genomes


def trained(trainer, task, genomes):
    given = Given(genomes)
    ef.Evolution(ef.Algorithm(given, ep.Duel(), ep.TopFraction(), trainer, size=len(genomes)), task, seed=1).evolve(
        1
    )
    genes = given.trained.offspring.genes
    return np.append(genes.links["weight"], genes.nodes["bias"]), given.trained.evaluations


def assert_as_on_the_cpu(task, genomes, tolerance=2e-5, **settings):
    (weights, evaluations), expected = (trained(kind(**settings), task, genomes) for kind in (ep.CudaSGD, ep.SGD))
    assert evaluations == expected[1]
    np.testing.assert_allclose(weights, expected[0], atol=tolerance, rtol=tolerance)
    assert abs(weights[: len(genomes.genes.links)] - genomes.genes.links["weight"]).max() > 100 * tolerance
    return evaluations


@cannot_run
def test_the_rest_passes_under_the_simulator():
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", __file__]
    done = subprocess.run(command, env=os.environ | {"NUMBA_ENABLE_CUDASIM": "1"}, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    assert " passed" in done.stdout


@cannot_run
def test_without_a_gpu_it_is_refused_before_the_run():
    with pytest.raises(ef.EvoframeError, match=r"cuda-sgd needs .*(\[cuda\]|GPU).* sgd has the same settings"):
        ef.Evolution(ep.cheat().swap(ef.plugin("cuda-sgd")), "xor")


def test_nothing_else_imports_cuda():
    code = (
        "import sys, evoframe as ef; ef.Evolution('neat', 'xor').evolve(1); sys.exit('numba.cuda' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_it_needs_gradients():
    with pytest.raises(ef.EvoframeError, match="needs gradients"):
        ef.Evolution(ep.cheat().swap(ep.CudaSGD()), "double-pole")


@can_run
@pytest.mark.parametrize("kind", DATA_KINDS, ids=str)
def test_each_loss_on_shuffled_and_weighted_rows(kind):
    task = data_task(kind, rows=45, sample_weight=np.arange(1, 46))
    assert_as_on_the_cpu(task, children(task), batch_size=35, max_updates=3)


@can_run
def test_each_activation():
    task = data_task("regression", rows=9)
    genomes = children(task, hidden=(len(ACTIVATIONS),), generations=0).copy()
    nodes = genomes.genes.nodes.reshape(2, -1)
    nodes["activation"][:, 5:], nodes["activation"][0, 3], nodes["gain"] = (
        range(len(ACTIVATIONS)),
        ACTIVATIONS.index("sine"),
        0.8,
    )
    assert_as_on_the_cpu(task, genomes, max_epochs=2)


@can_run
@pytest.mark.parametrize(
    "settings",
    [
        {
            "optimizer": "adam",
            "squares_decay": 0.8,
            "learning_rate": (0.01, 0.1),
            "l1": (0.01, 1),
            "l2": 0.5,
            "noise": 0.2,
            "max_updates": 5,
        },
        {"learning_rate": 5.0, "bound": 0.5, "max_work": 50_000, "cooldown": 0.5},
        {"stop": ep.TwoWindows(factor=0.9, window=1, updates=2), "cooldown": 0.3},
        {"stop": ep.Evidence(0.5), "learning_rate": 0.5},
        {"stop": ep.ValidationPatience(patience=1, updates=1), "learning_rate": 0.3},
        {"stop": lambda errors: len(errors) == 2 and errors[0] > 0, "cooldown": 0.2},
    ],
    ids=["adam", "limits", "windows", "evidence", "patience", "function"],
)
def test_each_update_and_stopping_rule(settings):
    task = data_task((2, "cross-entropy"), rows=20, validation=0.3)
    evaluations = assert_as_on_the_cpu(task, children(task), **{"batch_size": 7, "max_epochs": 12} | settings)
    assert evaluations < 2 * 12 * (1 + 2 * isinstance(settings.get("stop"), ep.ValidationPatience))


@can_run
def test_recurrent_links_read_zero():
    task = data_task((2, "mse"), rows=9)
    genomes = children(task, generations=8, recurrent=True)
    assert genomes.genes.links["recurrent"].any()
    assert_as_on_the_cpu(task, genomes, max_epochs=2, learning_rate=1.0)


@can_run
@pytest.mark.parametrize(
    "limits",
    [
        {"SHARED_SIZES": (1,)},
        {"_spare_bytes": lambda: 1, "_FIRST_UPDATES": 1, "_SECONDS_A_LAUNCH": 1e-9},
        {"_MOST_WARPS": 1},
    ],
    ids=["in device memory", "in waves and short launches", "in one warp"],
)
def test_how_the_work_is_laid_out_changes_no_bit(limits, monkeypatch):
    from evoframe_plugins.trainers.cuda import launching

    task = data_task((4, "cross-entropy"), rows=20)
    genomes, trainer = children(task, hidden=(9,), generations=1), ep.CudaSGD("adam", batch_size=12, max_updates=3)
    usual = trained(trainer, task, genomes)
    for name, value in limits.items():
        monkeypatch.setattr(launching, name, value)
    np.testing.assert_equal(trained(trainer, task, genomes), usual)


@can_run
def test_the_data_goes_to_the_device_once(monkeypatch):
    from numba import cuda

    task, copied, to_device = data_task((2, "mse"), rows=11, validation=0.3), [], cuda.to_device
    monkeypatch.setattr(cuda, "to_device", lambda array: copied.append(array.shape) or to_device(array))
    ef.Evolution(ep.cheat(size=2).swap(ef.plugin("cuda-sgd", max_epochs=1)), task, seed=1).evolve(2)
    assert copied.count((11, 3)) == 1


@can_run
def test_errors_say_what_to_do(monkeypatch):
    from numba import cuda

    def full(*_):
        raise RuntimeError("[2] Call to cuMemAlloc results in CUDA_ERROR_OUT_OF_MEMORY")

    ef.register_activation("halved", lambda x: x / 2)
    algorithm = ep.cheat(size=2, hidden=(3,)).swap(ep.CudaSGD())
    with pytest.raises(ef.EvoframeError, match="registered activation 'halved'"):
        ef.Evolution(algorithm.set(ep.InitialTopology, activation="halved"), "spirals")
    by_hand = ef.mutation(lambda genome, rng: genome.split_link(0, "halved") and None, rate=1)()
    with pytest.raises(ef.EvoframeError, match="registered activation 'halved'"):
        ef.Evolution(algorithm.without(ep.AdaptiveGrowth).add(by_hand), "spirals", seed=1).evolve(1)
    monkeypatch.setattr(cuda, "device_array", full)
    with pytest.raises(ef.EvoframeError, match="Reduce the rows or columns, the population's size"):
        ef.Evolution(algorithm, "spirals").evolve(1)


@can_run
def test_settings_of_other_plugins_are_not_taken_for_activations():
    @ef.settings
    class Alarm:
        activation: str = "by hand"
        activations: int = 3

        @ef.hookimpl
        def check_setup(self):
            pass

    algorithm = ep.cheat(size=2, hidden=(3,)).swap(ep.CudaSGD(max_updates=2)).add(Alarm())
    assert ef.Evolution(algorithm, "xor", seed=1).evolve(1).generations == 1


@has_gpu
def test_a_large_population_of_all_sizes():
    task = data_task((4, "cross-entropy"), rows=5000)
    parts = [children(task, size, hidden) for size, hidden in ((1000, (3,)), (50, (60,)), (4, (200, 100)))]
    assert_as_on_the_cpu(task, ef.Genomes.concatenate(parts), 1e-3, learning_rate=0.01, max_updates=50)


@has_gpu
def test_it_keeps_the_contracts_and_solves_the_spirals():
    check_plugin(ep.CudaSGD(max_epochs=20))
    algorithm = ep.cheat().swap(ep.CudaSGD("adam", cooldown=0.25))
    assert ef.Evolution(algorithm, "spirals", seed=1).evolve(100).stop_reason == "solved"
