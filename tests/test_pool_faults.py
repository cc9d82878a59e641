"""Workers that log, die, hang and are orphaned, with real processes."""

import ctypes
import logging
import math
import multiprocessing
import os
import re
import signal
import subprocess
import time

import numpy as np
import pytest

import evoframe as ef
import evoframe_plugins as ep
from processes import is_gone, run_script, started, wait_until, write_script
from support import endless_xor, without_lost

SMALL_CHEAT = ep.cheat(size=4).swap(ep.GeneticTrainer(size=3, generations=2))


def objective(fitness):
    return ef.Objective(fitness, n_inputs=1, n_outputs=1)


def seen_in(algorithm, generations):
    """The score of each evaluation of a run without faults."""
    seen = []
    ef.Evolution(algorithm, objective(lambda network: seen.append(network([1])[0]) or seen[-1]), seed=0).evolve(
        generations
    )
    return seen


FAULTS = {
    "signal 9": lambda: os.kill(os.getpid(), signal.SIGKILL),
    "status 0": lambda: os._exit(0),
    "time-out": lambda: ctypes.PyDLL(None).sleep(600),  # It holds the GIL.
}


@pytest.mark.parametrize(
    ("fault", "algorithm", "place"),
    [
        *(pytest.param(fault, ep.neat(size=20), 22, id=f"scored, {fault}") for fault in FAULTS),
        *(pytest.param(fault, SMALL_CHEAT, 14, id=f"trained, {fault}") for fault in FAULTS),
        pytest.param("signal 9", ep.neat(size=20, hidden=(50, 50)), 22, id="too large to go to every worker"),
    ],
)
def test_a_fault_costs_that_one_evaluation(fault, algorithm, place, tmp_path, caplog):
    seen, fail, calls = seen_in(algorithm, 1), FAULTS[fault], tmp_path / "calls"
    fatal = next(score for score in seen[place:] if seen.count(score) == 1)

    def fitness(network):
        with calls.open("a") as file:
            file.write(".")
        return fail() if (score := network([1])[0]) == fatal else score

    with ef.Evolution(algorithm, objective(fitness), seed=0, workers=2, timeout=2) as run:
        result = run.evolve(2)
    as_nan = objective(lambda network: math.nan if (score := network([1])[0]) == fatal else score)
    assert without_lost(result.logbook) == without_lost(ef.Evolution(algorithm, as_nan, seed=0).evolve(2).logbook)
    assert calls.stat().st_size == result.evaluations
    assert result.logbook.select("lost") == [0, 1, 1]
    assert result.lost == 1
    assert [fault in message for message in caplog.messages] == [True]
    assert not multiprocessing.active_children()


def test_the_time_out_is_for_each_evaluation_and_spares_a_workers_start():
    def fitness(network):
        import numba

        time.sleep(0.05)
        if not hasattr(time, "compiled"):  # Longer than the time-out.
            time.compiled = numba.njit(lambda rows: np.sort(rows).sum())(np.ones(2))
        return network([1])[0]

    algorithm = ep.cheat(size=2).swap(ep.GeneticTrainer(size=8, generations=2))
    result = ef.Evolution(algorithm, objective(fitness), timeout=0.7).evolve(1)
    assert (result.lost, result.generations) == (0, 1)


@pytest.mark.parametrize("fault", ["signal 9", "time-out"])
def test_a_trainer_that_fails_for_one_child_leaves_it_untrained(fault, caplog):
    draws, fail = [], FAULTS[fault]

    @ef.trainer
    def shift(child, rng, fatal=None, fails=False):
        draws.append(draw := rng.random())
        if draw == fatal and fails:
            fail()
        return child.weights + (draw != fatal)

    def run(*settings, **options):
        return ef.Evolution(ep.cheat(size=6).swap(shift(*settings)), endless_xor(), seed=0, **options).evolve(2)

    run()
    result = run(draws[2], True, workers=2, timeout=0.5)
    assert without_lost(result.logbook) == without_lost(run(draws[2]).logbook)
    assert result.lost == 1
    assert fault in caplog.messages[-1]


def test_a_worker_killed_between_jobs_costs_nothing():
    task = objective(lambda network: network([1])[0])
    with ef.Evolution("neat", task, seed=0, workers=2) as run:
        run.evolve(1)
        multiprocessing.active_children()[0].kill()
        assert run.evolve(3).logbook == ef.Evolution("neat", task, seed=0).evolve(4).logbook


def test_when_every_evaluation_is_lost_the_error_says_so():
    with pytest.raises(ef.EvoframeError, match=r"no valid score. 2 evaluations passed the time-out"):
        ef.Evolution(ep.neat(size=2), objective(lambda _: time.sleep(600)), workers=2, timeout=0.05).evolve()


def test_log_records_arrive_whole_and_once_even_from_a_worker_that_dies(caplog):
    fatal = seen_in(ep.neat(size=12), 0)[3]

    def fitness(network):
        logger, score = logging.getLogger("simulator"), network([1])[0]
        logger.debug("Too fine for the parent's level.")
        try:
            raise KeyError("inner")
        except KeyError:
            logger.info("%r %s", score, "x" * 100_000, exc_info=True, extra={"unpicklable": (_ for _ in "")})
        return os._exit(1) if score == fatal else score

    caplog.set_level(logging.INFO, "simulator")
    handlers = list(logging.root.handlers)
    with ef.Evolution(ep.neat(size=12), objective(fitness), seed=0, workers=2) as run:
        run.evolve(0)
        records = [record for record in caplog.records if record.name == "simulator"]
        assert logging.root.handlers == handlers
    expected = [f"{score!r} {'x' * 100_000}" for score in seen_in(ep.neat(size=12), 0)]
    assert sorted(record.getMessage() for record in records) == sorted(expected)
    assert all("KeyError: 'inner'" in record.exc_text and record.process != os.getpid() for record in records)


@pytest.mark.parametrize("method", ["spawn", "forkserver"])
def test_a_module_that_sets_up_its_own_logging_writes_once_under_any_start_method(method, tmp_path):
    module = """
        logger = logging.getLogger(__name__)
        logger.addHandler(logging.StreamHandler(sys.stdout))
        logger.propagate = False
        def fitness(network): return logger.warning("logged") or print("printed") or 0
    """
    write_script(tmp_path, module, "simulator.py")
    done = run_script(
        tmp_path,
        f"""
        import multiprocessing, simulator
        multiprocessing.set_start_method({method!r})
        task = ef.Objective(lambda network: simulator.fitness(network), n_inputs=1, n_outputs=1)
        run = ef.Evolution(ep.neat(size=5), task, workers=2)
        run.evolve(0)
        """,
    )
    words = re.findall(r"logged|printed|\S", done.stdout)  # Two workers' lines can run into each other.
    assert (sorted(words), done.stderr) == (["logged"] * 5 + ["printed"] * 5, "")


def test_an_exception_that_cannot_be_rebuilt_arrives_and_the_run_can_be_saved(tmp_path):
    class Picky(Exception):
        def __init__(self, first, second):
            super().__init__(f"{first} and {second}")

    def fitness(network):
        if (tmp_path / "broken").exists():
            raise Picky(1, 2)
        return network([1])[0]

    run = ef.Evolution("neat", objective(fitness), seed=0, workers=2)
    run.evolve(2)
    (tmp_path / "broken").touch()
    with pytest.raises(RuntimeError, match=r"(?s)Picky: 1 and 2.*raise Picky\(1, 2\)"):
        run.evolve(2)
    run.save(tmp_path / "run")
    (tmp_path / "broken").unlink()
    resumed = ef.Evolution.resume(tmp_path / "run", "neat", objective(fitness)).evolve(2)
    assert resumed.logbook == ef.Evolution("neat", objective(fitness), seed=0).evolve(4).logbook


def test_a_time_out_ends_what_the_evaluation_started(tmp_path):
    fatal = seen_in(ep.neat(size=3), 0)[0]

    def fitness(network):
        if network([1])[0] == fatal:
            (tmp_path / "pid").write_text(str((sleeper := subprocess.Popen(["sleep", "600"])).pid))
            sleeper.wait()
        return 0

    with ef.Evolution(ep.neat(size=3), objective(fitness), seed=0, timeout=0.5) as run:
        assert run.evolve(0).lost == 1
        wait_until(lambda: is_gone(int((tmp_path / "pid").read_text())))


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT], ids=lambda number: number.name)
def test_no_process_outlives_its_parent(number, tmp_path):
    script = """
        import ctypes, subprocess
        def fitness(network):
            for pid in (os.getpid(), subprocess.Popen(["sleep", "600"]).pid):
                open(f"{pid}.pid", "w").close()
            while True:
                ctypes.PyDLL(None).sleep(600)
        ef.Evolution("neat", ef.Objective(fitness, n_inputs=1, n_outputs=1), workers=2).evolve()
    """
    with started(tmp_path, write_script(tmp_path, script)) as parent:
        wait_until(lambda: len(list(tmp_path.glob("*.pid"))) == 4)
        parent.send_signal(number)
        parent.wait(60)
        wait_until(lambda: all(is_gone(int(path.stem)) for path in tmp_path.glob("*.pid")))


def test_a_workers_linear_algebra_keeps_to_one_thread():
    def fitness(network):
        from threadpoolctl import threadpool_info

        return max(library["num_threads"] for library in threadpool_info())

    assert ef.Evolution("neat", objective(fitness), workers=2).evolve(0).fitness == 1


def test_the_time_out_ends_a_function_that_logs_without_end():
    class Slow(logging.Handler):
        def emit(self, record):
            time.sleep(0.001)

    fatal, logger = seen_in(ep.neat(size=3), 0)[0], logging.getLogger("retries")

    def fitness(network):
        while network([1])[0] == fatal:
            logger.warning("Trying again.")
        return 0

    logger.handlers, logger.propagate = [Slow()], False
    assert ef.Evolution(ep.neat(size=3), objective(fitness), seed=0, timeout=0.3).evolve(0).lost == 1


def test_a_simulator_that_a_worker_starts_can_be_interrupted():
    def fitness(network):
        with subprocess.Popen(["sleep", "5"]) as simulator:
            simulator.send_signal(signal.SIGINT)
        return simulator.returncode

    assert ef.Evolution(ep.neat(size=2), objective(fitness), workers=2).evolve(0).fitness == -signal.SIGINT


def test_pools_in_two_threads_leave_the_script_alone(tmp_path):
    script = """
        from concurrent.futures import ThreadPoolExecutor
        task = ef.Objective(lambda _: 7, n_inputs=1, n_outputs=1)
        def run(_): return ef.Evolution("neat", task, workers=2).evolve(0).fitness
        print(*ThreadPoolExecutor(2).map(run, "ab"), os.path.basename(__file__))
    """
    assert run_script(tmp_path, script).stdout == "7.0 7.0 script.py\n"


def test_a_death_late_in_a_long_generation_repeats_no_evaluation(tmp_path):
    calls, made = tmp_path / "calls", []

    def fitness(network):
        with calls.open("a") as file:
            file.write(".")
        made.append(1)
        return os._exit(0) if len(made) == 20_000 else network([1])[0]

    algorithm = ep.cheat(size=32).swap(ep.GeneticTrainer(size=40, generations=40))
    with ef.Evolution(algorithm, objective(fitness), seed=0, workers=2) as run:
        result = run.evolve(1)
    assert result.lost > 0
    assert calls.stat().st_size == result.evaluations
