"""Threads and the pool, with real processes."""

import gc
import multiprocessing
import os
import subprocess
import sys
import threading

import numba
import pytest

import evoframe as ef
import evoframe_plugins as ep
from support import bare, data_task


def test_one_core_threads_and_the_pool_give_one_result():
    results = [ef.Evolution("cheat", "spirals", seed=2, workers=workers).evolve(3) for workers in (1, None, 2)]
    assert results[0].logbook == results[1].logbook == results[2].logbook
    gc.collect()
    assert not multiprocessing.active_children()


def test_closures_are_scored_and_trained_in_the_pool(tmp_path):
    def fitness(network, rng):
        (tmp_path / f"fitness {os.getpid()}").touch()
        return network([1.0])[0] + rng.normal()

    @ef.trainer
    def jiggle(child, rng):
        (tmp_path / f"trainer {os.getpid()}").touch()
        return min(child.weights + rng.normal(size=(3, child.weights.size)), key=child.loss)

    algorithm, task = ep.cheat(size=7).swap(jiggle()), ef.Objective(fitness, n_inputs=1, n_outputs=1)
    with ef.Evolution(algorithm, task, seed=0, workers=2) as run:
        pooled, workers = run.evolve(3), {str(child.pid) for child in multiprocessing.active_children()}
    kinds, processes = map(set, zip(*(path.name.split() for path in tmp_path.iterdir()), strict=True))
    assert kinds == {"fitness", "trainer"}
    assert len(workers) == 2
    assert processes <= workers
    assert not multiprocessing.active_children()
    assert ef.Evolution(algorithm, task, seed=0).evolve(3).logbook == pooled.logbook


def test_python_code_stays_on_the_calling_thread_by_default():
    threads = set()
    task = ef.Objective(lambda _: threads.add(threading.get_ident()) or 0, n_inputs=1, n_outputs=1)
    ef.Evolution("cheat", task).evolve(1)
    assert threads == {threading.get_ident()}


def test_an_exception_in_a_worker_reaches_the_caller_with_its_traceback():
    task = ef.Objective(lambda _: 1 / 0, n_inputs=1, n_outputs=1)
    with pytest.raises(ZeroDivisionError, match=r"(?s)In a worker process.*test_workers\.py"):
        ef.Evolution("neat", task, workers=2).evolve(1)


def test_what_cannot_travel_is_named():
    lock = threading.Lock()
    with pytest.raises(ef.EvoframeError, match=r"cannot be sent to worker processes.*lock"):
        ef.Evolution("neat", ef.Objective(lambda _: lock.locked(), n_inputs=1, n_outputs=1), workers=2).evolve(1)


def test_a_script_needs_no_main_guard(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import evoframe as ef\n"
        "def fitness(network): return network([1])[0]\n"
        "run = ef.Evolution('neat', ef.Objective(fitness, n_inputs=1, n_outputs=1), workers=2)\n"
        "print(run.evolve(2).generations, __file__)\n"
    )
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=120)
    assert (done.stdout, done.stderr, done.returncode) == (f"2 {script}\n", "", 0)


def test_a_map_of_ones_own_can_slice_what_it_gets():
    run = ef.Evolution("neat", "spirals", seed=1)
    run.toolbox.register("map", lambda function, items: [*map(function, items[:-1]), function(items[-1])])
    assert run.evolve(3).logbook == ef.Evolution("neat", "spirals", seed=1).evolve(3).logbook


@pytest.mark.parametrize("stop", [ep.TwoWindows(), ep.ValidationPatience(2, 8)], ids=["windows", "patience"])
def test_training_on_many_threads_and_through_a_map_of_ones_own_gives_one_result(stop, monkeypatch):
    task, mapped = data_task((3, "cross-entropy"), 400, validation=0.2), []
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 5)
    runs = [ef.Evolution(ep.cheat().set(ep.SGD, stop=stop), task, seed=1, workers=n) for n in (1, None, None)]
    runs[2].toolbox.register("map", lambda job, shares: mapped.extend(each := [*map(job, shares)]) or each)
    first, second, third = (run.evolve(3).logbook for run in runs)
    assert first == second == third
    assert sum(len(each.offspring) for each in mapped if isinstance(each, ef.Trained)) == 3 * 16


@pytest.mark.parametrize(("workers", "work", "many"), [(None, 1e10, True), (None, None, False), (2, 1e10, False)])
def test_spread_rows_covers_every_row_once(workers, work, many, monkeypatch):
    found = []

    @ef.observer
    def look(context):
        found.extend([context.shares_memory, *context.spread_rows(list, 37, work)])

    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 3)
    with ef.Evolution(ep.neat().add(look), "xor", seed=0, workers=workers) as run:
        run.evolve(0)
    shares_memory, *parts = found
    assert shares_memory == (workers is None)
    assert [row for part in parts for row in part] == list(range(37))
    assert (len(parts) > 1) == many


def test_a_child_that_diverges_does_not_depend_on_the_one_before(monkeypatch):
    sgd = ep.SGD(learning_rate=50, bound=1e30, batch_size=5, noise=1, max_epochs=60, stop=None)
    algorithm, found = bare(sgd, size=40, hidden=(6, 6), activation="relu"), set()
    for n_threads in (1, 2, 5):
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", n_threads)
        run = ef.Evolution(algorithm, data_task("regression"), seed=0)
        run.evolve(1)
        found.add(run.population.genomes.genes.links["weight"].tobytes())
    assert len(found) == 1
