"""A run neither depends on `random` and `np.random` nor disturbs them, whatever other threads do."""

import functools
import random
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from deap import base, tools

import evoframe as ef
import evoframe_plugins as ep
from support import drift, told


def from_a_toolbox():
    toolbox = base.Toolbox()
    toolbox.register("select", tools.selTournament, tournsize=3)
    return toolbox.select


def users_own(individuals, k):
    return [
        max(random.choice(individuals), individuals[np.random.randint(len(individuals))], key=len) for _ in range(k)
    ]


DEAPS_OWN = {
    "function": lambda: tools.selRoulette,
    "partial": lambda: functools.partial(
        tools.selDoubleTournament, fitness_size=2, parsimony_size=1.4, fitness_first=True
    ),
    "toolbox": from_a_toolbox,
    "numpy": lambda: tools.selNSGA3,
    "object": lambda: tools.selNSGA3WithMemory(tools.uniform_reference_points(2, 4)),
    "crowding": lambda: tools.selTournamentDCD,
}


def outcome(selector):
    algorithm = ep.cheat(size=20).swap(ep.SelectParents(selector), ep.SelectSurvivors(selector))
    return drift(algorithm, told(), 10).population.genomes.genes.links["weight"].tolist()


@pytest.fixture
def _eager_threads():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)


@pytest.mark.usefixtures("_eager_threads")
@pytest.mark.parametrize("name", DEAPS_OWN)
def test_a_run_and_a_thread_that_draws_leave_each_other_alone(name):
    expected, draws, done = outcome(DEAPS_OWN[name]()), [], threading.Event()

    def draw():
        while not (draws and done.is_set()):
            draws.append((random.random(), np.random.rand()))

    random.seed(1), np.random.seed(1)
    thread = threading.Thread(target=draw)
    thread.start()
    try:
        assert outcome(DEAPS_OWN[name]()) == expected
    finally:
        done.set()
        thread.join()
    python, numpy = random.Random(1), np.random.RandomState(1)
    assert draws == [(python.random(), numpy.rand()) for _ in draws]


@pytest.mark.usefixtures("_eager_threads")
def test_runs_in_threads_give_what_they_give_alone():
    selectors = [users_own, users_own, tools.selRoulette, tools.selRoulette]
    random.seed(1), np.random.seed(1)
    expected = list(map(outcome, selectors))
    with ThreadPoolExecutor(len(selectors)) as pool:
        assert list(pool.map(outcome, selectors)) == expected
    assert (random.random(), np.random.rand()) == (random.Random(1).random(), np.random.RandomState(1).rand())


def test_a_deap_selector_picks_alike_behind_a_users_function():
    assert outcome(lambda individuals, k: tools.selTournament(individuals, k, 3)) == outcome(from_a_toolbox())


def test_a_users_selector_that_fails_restores_the_states():
    def failing(individuals, k):
        raise ef.EvoframeError(str(random.random()))

    random.seed(1)
    with pytest.raises(ef.EvoframeError):
        outcome(failing)
    assert random.random() == random.Random(1).random()
