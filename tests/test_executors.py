"""Executors of the user's, and a real local Dask cluster."""

import multiprocessing
import os
import pickle
import random
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import dask
import numpy as np
import pytest
from distributed import Client, LocalCluster

import evoframe as ef
import evoframe_plugins as ep
from evoframe.cli import main
from support import without_lost

SPAWN = multiprocessing.get_context("spawn")


def noisy():
    return ef.Objective(lambda network, rng: network([1])[0] + rng.normal(), n_inputs=1, n_outputs=1)


@pytest.fixture(scope="module")
def client():
    with (
        dask.config.set(
            {"distributed.scheduler.allowed-failures": 1, "distributed.deploy.lost-worker-timeout": "1h"}
        ),
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster) as client,
    ):
        yield client


class Weighed(ProcessPoolExecutor):
    def __init__(self):
        super().__init__(2, SPAWN)
        self.sizes = []

    def submit(self, *arguments):
        self.sizes.append(len(pickle.dumps(arguments)))
        return super().submit(*arguments)


def test_data_travels_to_an_executor_once_for_each_worker():
    X = np.random.default_rng(0).normal(size=(20_000, 10))
    algorithm, task = ep.cheat(size=8).swap(ep.SGD(max_updates=20)), ef.Regression(X, X[:, 0])
    with Weighed() as executor:
        result = ef.Evolution(algorithm, task, seed=0, executor=executor).evolve(6)
        assert executor.submit(abs, -1).result() == 1
    assert result.logbook == ef.Evolution(algorithm, task, seed=0).evolve(6).logbook
    assert 1 <= sum(size > X.size for size in executor.sizes) <= 4 < len(executor.sizes) / 5


def test_threads_of_the_users_take_what_cannot_be_pickled():
    lock, threads = threading.Lock(), set()
    task = ef.Objective(
        lambda _: threads.add(threading.current_thread().name) or lock.locked(), n_inputs=1, n_outputs=1
    )
    with ThreadPoolExecutor(2, "mine") as executor:
        ef.Evolution("neat", task, executor=executor).evolve(1)
    assert {name[:4] for name in threads} == {"mine"}


def test_a_broken_executor_is_named():
    task = ef.Objective(lambda _: os._exit(1), n_inputs=1, n_outputs=1)
    with ProcessPoolExecutor(1, SPAWN) as executor, pytest.raises(ef.EvoframeError, match="executor is broken"):
        ef.Evolution("neat", task, executor=executor).evolve(1)


def test_bad_options_are_refused():
    with pytest.raises(ef.EvoframeError, match="or a Dask Client, not 4"):
        ef.Evolution("neat", "xor", executor=4)
    with pytest.raises(ef.EvoframeError, match="timeout must be a number above 0"):
        ef.Evolution("neat", "xor", timeout=0)
    with pytest.raises(ef.EvoframeError, match="timeout needs the run's own pool"):
        ef.Evolution("neat", "xor", executor=ThreadPoolExecutor(), timeout=1)


@pytest.mark.parametrize(("algorithm", "make_task"), [("cheat", lambda: "two-spirals"), ("neat", noisy)])
def test_dask_gives_the_same_result_and_every_worker_works(algorithm, make_task, client):
    def n_jobs():
        return np.array([*client.run(lambda dask_worker: dask_worker.state.executed_count).values()])

    before, states = n_jobs(), (random.getstate(), pickle.dumps(np.random.get_state()))
    with ef.Evolution(algorithm, make_task(), seed=1, executor=client) as run:
        assert run.evolve(3).logbook == ef.Evolution(algorithm, make_task(), seed=1).evolve(3).logbook
    assert (random.getstate(), pickle.dumps(np.random.get_state())) == states
    assert (n_jobs() > before).all()
    assert not any(name.startswith("evoframe") for name in client.cluster.scheduler.worker_plugins)


def test_an_exception_on_dask_has_its_traceback(client):
    with pytest.raises(ZeroDivisionError, match=r"(?s)In a worker process.*test_executors\.py"):
        ef.Evolution("neat", ef.Objective(lambda _: 1 / 0, n_inputs=1, n_outputs=1), executor=client).evolve(1)


def test_the_command_line_takes_a_schedulers_address(client, tmp_path):
    words = ["run", "spirals", "--seed", "1", "--generations", "2", "--out"]
    assert main([*words, str(tmp_path / "here")]) == 0
    assert main([*words, str(tmp_path / "there"), "--scheduler", client.scheduler.address]) == 0
    assert len({(tmp_path / name / "model.json").read_text() for name in ("here", "there")}) == 1


def test_losing_a_dask_worker_mid_run_changes_nothing(client, tmp_path):
    def fitness(network):
        if (tmp_path / "armed").exists() and not os.system(f"rm '{tmp_path}/armed' 2>/dev/null"):
            os._exit(1)
        return network([1])[0]

    task = ef.Objective(fitness, n_inputs=1, n_outputs=1)
    expected, workers = ef.Evolution("neat", task, seed=0).evolve(4), set(client.run(os.getpid).values())
    with ef.Evolution("neat", task, seed=0, executor=client) as run:
        run.evolve(1)
        (tmp_path / "armed").touch()
        run.evolve(1)
        client.wait_for_workers(2)
        assert run.evolve(2).logbook == expected.logbook
    assert len(workers & set(client.run(os.getpid).values())) == 1


def test_a_genome_that_kills_every_dask_worker_ranks_last(client):
    def task(fail):
        return ef.Objective(lambda network: fail() if network([1])[0] == fatal else 1, n_inputs=1, n_outputs=1)

    algorithm = ep.neat(size=20)
    fatal = ef.Evolution(algorithm, ef.Objective(n_inputs=1, n_outputs=1), seed=0).ask()[0]([1])[0]
    with ef.Evolution(algorithm, task(lambda: os._exit(1)), seed=0, executor=client) as run:
        result = run.evolve(0)
        assert np.isnan(run.population.fitness).nonzero()[0].tolist() == [0]
    assert result.lost == 1
    expected = ef.Evolution(algorithm, task(lambda: np.nan), seed=0).evolve(0)
    assert without_lost(result.logbook) == without_lost(expected.logbook)
