"""Saving a run, resuming it, and the file."""

import collections
import copy
import json
import pickle
import random
import zlib
from pathlib import Path

import numpy as np
import pytest

import evoframe as ef
import evoframe_plugins as ep
from evoframe import registry
from support import ALGORITHMS, XOR_ROWS, data_task, endless_xor, told, xor_objective, xor_score

SAMPLES = Path(__file__).parent / "samples"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.jsonl"


def saved(path, algorithm="neat", task=None, generations=4):
    run = ef.Evolution(algorithm, task or endless_xor(), seed=0)
    run.evolve(generations)
    run.save(path)
    return run


def summary(result):
    famous = [(each.fitness.values, each.network.n_links) for each in result.hall_of_fame]
    network = result.network
    return repr((list(result.logbook), famous, result, network(np.ones(network.n_inputs)), result.front))


def noisy():
    def fitness(network, rng):
        return -abs(network.step([1])[0] - network.step([1])[0] - rng.normal(0.3, 0.05))

    return ef.Objective(fitness, n_inputs=1, n_outputs=1, memory=True)


def hybrid():
    trainer = ep.SGD(learning_rate=ef.Trait(0.1), batch_size=ef.Trait(8), max_epochs=5)
    parts = ep.Baldwinian(), ep.KMeansSpeciation(), ep.OneFifthRule(), ep.RecordStatistics()
    return ep.cheat().swap(trainer, ep.PhasedGrowth(patience=1), ep.SelectParents("selRandom")).add(*parts)


CASES = {
    **{name: (name, xor_objective) for name in ALGORITHMS},
    "held out": ("neat", lambda: data_task("regression", validation=0.3)),
    "noisy": ("neat", noisy),
    "solved": ("cheat", lambda: "xor"),
    "hybrid": (hybrid(), lambda: data_task((4, "cross-entropy"))),
}


@pytest.mark.parametrize("case", CASES)
def test_resumed_at_every_generation_a_run_gives_the_same_result(case, path):
    algorithm, make_task = CASES[case]
    ef.Evolution(algorithm, make_task(), seed=3).save(path)
    for generations in (0, *[1] * 6):
        run = ef.Evolution.resume(path, algorithm, make_task(), checkpoint=path)
        result = run.evolve(generations)
    expected = ef.Evolution(algorithm, make_task(), seed=3).evolve(6)
    assert summary(result) == summary(expected) == summary(ef.Evolution.resume(path, algorithm, make_task()).result)
    assert [file.name for file in path.parent.iterdir()] == [path.name]


def test_saved_between_ask_and_tell_a_run_asks_the_same_again(path):
    def advance(run, generations):
        for _ in range(generations):
            run.tell([xor_score(network) for network in run.ask()])
        return run

    run = advance(ef.Evolution("controlled-neat", told(), seed=0), 5)
    run.ask()
    run.save(path)
    resumed = ef.Evolution.resume(path, "controlled-neat", told())
    assert summary(advance(resumed, 9).result) == summary(advance(run, 9).result)


def test_leaving_a_run_brings_its_checkpoint_up_to_date(path):
    with ef.Evolution("neat", told(), checkpoint=path) as run:
        for _ in range(5):
            run.tell([xor_score(network) for network in run.ask()])
    assert ef.Evolution.resume(path, "neat", told()).result.generations == 4


@pytest.mark.parametrize("hook", ["select_parents", "mutate", "weigh", "speciate", "select_survivors"])
@pytest.mark.parametrize("error", [KeyboardInterrupt, ZeroDivisionError])
def test_a_generation_that_fails_at_any_stage_leaves_no_trace(hook, error, path):
    def fail_once(self, context):
        result = yield
        if context.generation == 4 and pending:
            raise pending.pop()
        return result

    pending, failing = [error], type("Failing", (), {hook: ef.hookimpl(wrapper=True)(fail_once)})()
    plain = ep.cheat().without(ep.SGD).add(ep.KMeansSpeciation(), ep.OneFifthRule(), ep.MutateWeights())
    run = ef.Evolution(plain.add(failing), endless_xor(), seed=0, checkpoint=path)
    with pytest.raises(error):
        run.evolve(9)
    expected = ef.Evolution(plain, endless_xor(), seed=0)
    assert (run.result.logbook, run.result.fitness) == (expected.evolve(3).logbook, expected.result.fitness)
    resumed, expected = ef.Evolution.resume(path, plain, endless_xor()), summary(expected.evolve(6))
    assert run.limits_left == resumed.limits_left == {"generations": 6}
    assert summary(resumed.evolve(6)) == summary(run.evolve(6)) == expected
    assert run.limits_left is None


def test_a_run_without_limits_stalls_at_the_same_generation_when_resumed(path):
    @ef.observer
    def interrupt(context):
        if context.generation % 50 == 49:
            raise KeyboardInterrupt

    task = ef.Objective(lambda network: round(network([1])[0], 2), n_inputs=1, n_outputs=1)
    run, n_interruptions = ef.Evolution(ep.neat().add(interrupt), task, seed=0, checkpoint=path), 0
    while run.limits_left is not None or not n_interruptions:
        try:
            result = run.evolve()
        except KeyboardInterrupt as interruption:
            assert interruption.result.stop_reason == "interrupted"  # noqa: PT017
            run, n_interruptions = (
                ef.Evolution.resume(path, run.algorithm, task, checkpoint=path),
                n_interruptions + 1,
            )
    assert n_interruptions > 2
    assert summary(result) == summary(ef.Evolution("neat", task, seed=0).evolve())


@pytest.mark.parametrize("before", ["neat", "cheat"])
@pytest.mark.parametrize("after", ALGORITHMS[:4])
@pytest.mark.parametrize("size", [2, 7, 61])
def test_another_algorithm_and_size_apply(before, after, size, path):
    best = saved(path, before).result.fitness
    run = ef.Evolution.resume(path, registry.make("algorithm", after, size=size), endless_xor())
    assert len(run.population) == size
    result = run.evolve(2)
    assert (len(run.population), result.generations) == (size, 6)
    assert result.fitness <= best
    assert after in ("neat", "neat-2002") or result.logbook[-1]["species"] == 1


@pytest.mark.parametrize(
    ("old", "new", "column", "values"),
    [
        (ep.ThresholdSpeciation(1e6), ep.ThresholdSpeciation(0.01), "species", range(30, 151)),
        (ep.KMeansSpeciation(2), ep.KMeansSpeciation(6), "species", range(4, 7)),
        (ep.MutationControl(), ep.MutationControl(8, 8, 9), "intensity", (8, 9)),
        (ep.AddLink(), ep.AddLink(ef.Trait(0.25, rate=0)), "AddLink.rate", [0.25]),
        (ep.AddLink(ef.Trait(0.5)), ep.AddLink(ef.Trait(0.01, low=0.01, high=0.01)), "AddLink.rate", [0.01]),
    ],
)
def test_changed_settings_apply(old, new, column, values, path):
    saved(path, ep.controlled_neat().swap(old))
    result = ef.Evolution.resume(path, ep.controlled_neat().swap(new), endless_xor()).evolve(1)
    assert result.logbook[-1][column] in values


def test_on_other_data_the_population_is_scored_again(path):
    saved(path, "cheat")
    result = ef.Evolution.resume(path, "cheat", ef.Classification(XOR_ROWS, [1, 0, 0, 1], scale=False)).result
    right = abs(result.network(XOR_ROWS)[:, 0] - [0, 1, 1, 0])
    assert result.fitness == pytest.approx(-np.log(right).mean(), rel=1e-3)


@pytest.mark.parametrize(
    ("task", "message"),
    [
        (told(3, 1), "n_inputs=2, not 3"),
        (told(2, 2), "n_outputs=1, not 2"),
        (told(maximize=False), "maximize=True, not False"),
        (told(output="tanh"), "output='sigmoid', not 'tanh'"),
        (ef.task("xor", fitness="neat"), "on_data=False"),
    ],
)
def test_a_task_of_another_shape_is_refused(task, message, path):
    saved(path, task=xor_objective())
    with pytest.raises(ef.EvoframeError, match=f"another shape, with {message}"):
        ef.Evolution.resume(path, "neat", task)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data[:-1], "cut short"),
        (lambda data: data[:40], "cut short"),
        (lambda data: b"", "cut short"),
        (lambda data: data.replace(b'"version":1', b'"version":2'), "version 2, newer than 1. Upgrade"),
        (lambda data: data.replace(b'"seed":0', b'"seed":1'), "checksum"),
        (lambda data: pickle.dumps(data[100:]), "no checkpoint"),
        (lambda data: (SAMPLES / "network-v1.json").read_bytes(), "no checkpoint"),
    ],
)
def test_a_damaged_file_is_refused_with_the_reason(damage, message, path):
    saved(path)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(ef.EvoframeError, match=f"run.jsonl: .*{message}"):
        ef.Evolution.resume(path, "neat", endless_xor())


def places_in(value):
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys:
        yield value, key
        yield from places_in(value[key])


def forged(lines, rng):
    """A checkpoint with one part replaced, and a header that vouches for it."""
    lines = copy.deepcopy(lines)
    places = list(places_in(lines))
    (owner, key), (other, other_key) = rng.choice(places), rng.choice(places)
    old, odd = owner[key], [None, -1, 0, 2**70, 1e300, float("nan"), "", "|O", "<f8", [], {}, [2**40], True]
    if key == "data" and old:
        at = rng.randrange(len(old))
        owner[key] = old[:at] + rng.choice("A/f+9") + old[at + 1 :]
    else:
        owner[key] = rng.choice([rng.choice(odd), copy.deepcopy(other[other_key])])
    body = "".join(json.dumps(line) + "\n" for line in lines).encode()
    header = {"format": "evoframe-checkpoint", "version": 1, "bytes": len(body), "crc32": zlib.crc32(body)}
    return json.dumps(header).encode() + b"\n" + body


def test_a_forged_file_is_refused_or_gives_a_usable_result(path):
    algorithm, rng, n_refused = ep.neat(size=6), random.Random(0), 0
    saved(path, algorithm, generations=1)
    lines = [json.loads(line) for line in path.read_text().splitlines()[1:]]
    for _ in range(300):
        path.write_bytes(forged(lines, rng))
        try:
            run = ef.Evolution.resume(path, algorithm, endless_xor())
        except ef.EvoframeError:
            n_refused += 1
        else:
            assert run.result.network(XOR_ROWS).shape == (4, 1)
    assert 150 < n_refused < 300


class Keeps:
    def __init__(self, value=None):
        self.value = value

    @ef.hookimpl
    def observe(self, context):
        self.value = context.record["seen"] = context.state.setdefault("value", self.value)


def test_a_state_comes_back_with_its_types(path):
    arrays = (
        np.arange(6, dtype="u1").reshape(2, 3).T,
        np.array(["é"]),
        np.zeros((0, 2)),
        np.float32(0.1),
        np.str_(""),
    )
    value = {"$": [np.inf, None, 2**80, "\n"], (1, 2): {3}, 4: {"a": (True, -0.0)}, "arrays": arrays}
    saved(path, ep.neat().add(Keeps(value)))
    result = ef.Evolution.resume(path, ep.neat().add(keeps := Keeps()), endless_xor()).evolve(1)
    assert repr(keeps.value) == repr(result.logbook[0]["seen"]) == repr(value)


def test_a_state_that_cannot_be_stored_is_named_and_the_old_file_stays(path):
    saved(path)
    before = path.read_bytes()
    with pytest.raises(ef.EvoframeError, match=r"context.state of Keeps cannot be saved.*deque"):
        saved(path, ep.neat().add(Keeps(collections.deque())))
    assert path.read_bytes() == before


def test_a_new_run_never_overwrites_a_checkpoint_nor_does_resuming_unasked(path):
    saved(path)
    before = path.read_bytes()
    with pytest.raises(ef.EvoframeError, match=r"exists already. Go on from it"):
        ef.Evolution("neat", endless_xor(), checkpoint=path)
    ef.Evolution.resume(path, "neat", endless_xor()).evolve(1)
    assert path.read_bytes() == before


def test_a_path_that_cannot_be_written_fails_before_any_work(path):
    path.touch()
    run = ef.Evolution("neat", "xor", checkpoint=path / "below a file")
    with pytest.raises(OSError, match=r"run\.jsonl"):
        run.evolve()
    assert run.population is None


def test_format_version_1_still_opens():
    run = ef.Evolution.resume(SAMPLES / "run-v1" / "checkpoint.jsonl", ep.neat(size=6), "xor")
    result, expected = run.result, ef.Network.load(SAMPLES / "run-v1" / "model.json")
    assert (result.seed, result.generations, len(result.logbook), len(result.hall_of_fame)) == (1, 8, 9, 5)
    np.testing.assert_allclose(result.network(XOR_ROWS), expected(XOR_ROWS), rtol=1e-6)
    assert run.evolve(3).fitness <= result.fitness


def test_a_fingerprint_may_be_a_numpy_number(tmp_path):
    task = type("Mine", (ef.Objective,), {"fingerprint": np.int64(2**40)})(lambda _: 1, n_inputs=1, n_outputs=1)
    result = (run := ef.Evolution("neat", task)).evolve(2)
    run.save(tmp_path / "run")
    assert ef.Evolution.resume(tmp_path / "run", "neat", task).result.logbook == result.logbook
