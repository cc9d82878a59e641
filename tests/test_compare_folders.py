"""A comparison's folder: going on from it, keeping other runs out of it, and the command."""

import json
import math
import shutil
import signal
import time
from argparse import Namespace
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import ModuleType

import numpy as np
import psutil
import pytest
from deap import tools

import evoframe as ef
import evoframe_plugins as ep
from evoframe.cli import main
from processes import is_gone, started, wait_until, write_script

SAMPLE = Path(__file__).parent / "samples" / "comparison-v1"
SMALL, FILE = ep.neat(size=10), Path("out", "comparison.jsonl")


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)


def compare(task="xor", algorithm=SMALL, **options):
    defaults = {"algorithms": {"a": algorithm}, "seeds": 2, "generations": 2, "workers": 1, "out": "out"}
    return ef.compare(task, **defaults | options)


def objective(source, **names):
    exec(source, names)
    return ef.Objective(names["f"], n_inputs=1, n_outputs=1)


def module(**members):
    vars(made := ModuleType("mine")).update(members)
    return made


def regression(shift):
    return ef.Regression([[0], [1], [2]], [0, 1, shift])


def selecting(size):
    return SMALL.swap(ep.SelectParents(partial(tools.selTournament, tournsize=size)))


def scaling(factor):
    @ef.mutation
    def scale(genome, rng):
        genome.weights[:] *= factor

    return SMALL.add(scale())


def test_more_seeds_and_algorithms_add_to_the_stored_runs():
    first, before = compare(), FILE.read_bytes()
    more = compare(algorithms={"b": ep.neat(size=12), "a": SMALL.add(ef.observer(lambda: None))}, seeds=3)
    assert more.runs[3:5] == first.runs
    assert FILE.read_bytes().startswith(before)
    assert compare(seeds=[1]).runs == first.runs[1:]
    assert set(ef.Comparison.load("out").runs) == set(more.runs)


USES_GLOBALS = "def g(): return k\ndef f(network): return g() * data[0] * network([1.0])[0]"


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (
            lambda n: {"generations": n},
            "another budget or target: it had generations=2 where this has generations=3",
        ),
        (lambda n: {"target": n}, "another budget or target"),
        (lambda n: {"task": regression(n)}, "another task"),
        (lambda n: {"task": objective(f"f = lambda network: {n}")}, "another task"),
        (lambda n: {"task": objective(USES_GLOBALS, k=n, data=[1])}, "another task"),
        (lambda n: {"task": objective(USES_GLOBALS, k=1, data=np.full(5000, n))}, "another task"),
        (lambda n: {"task": objective("f = lambda network: mine.k", mine=module(k=n))}, "another task"),
        (lambda n: {"task": objective("f = lambda _: a.k", a=Namespace(k=n, now=time.time()))}, "another task"),
        (lambda n: {"task": ef.Gym("CartPole-v1", max_steps=n)}, "another task"),
        (lambda n: {"algorithm": ep.neat(size=10 + n)}, "labelled 'a': it had size=12 where this has size=13"),
        (lambda n: {"algorithm": SMALL.swap(ep.AddNode(rate=n / 10))}, r"AddNode\(rate=0.2"),
        (lambda n: {"algorithm": selecting(n)}, "SelectParents"),
        (lambda n: {"algorithm": scaling(n)}, "scale"),
    ],
)
def test_other_runs_are_neither_mixed_in_nor_overwritten(make, message):
    first, before = compare(**make(2)), FILE.read_bytes()
    with pytest.raises(ef.EvoframeError, match=message):
        compare(**make(3))
    assert compare(**make(2)).runs == first.runs
    assert FILE.read_bytes() == before


def test_an_identity_of_null_accepts_anything():
    first = compare(regression(2))
    header, *rest = FILE.read_text().splitlines()
    FILE.write_text("\n".join([json.dumps(json.loads(header) | {"identity": None}), *rest]))
    assert compare(regression(3), seeds=3).runs[:2] == first.runs
    assert len(ef.Comparison.load("out").runs) == 3


def test_a_line_that_was_cut_short_is_made_again():
    first = compare()
    FILE.write_bytes(FILE.read_bytes()[:-20])
    again = compare()
    assert again.runs == (first.runs[0], replace(first.runs[1], seconds=again.runs[1].seconds))
    assert ef.Comparison.load("out").runs == again.runs


def test_infinite_scores_are_stored_as_json():
    comparison = compare(objective("f = lambda network: score", score=math.inf), seeds=6)
    assert "Infinity" not in FILE.read_text()
    assert ef.Comparison.load("out").runs == comparison.runs
    assert "inf" in comparison._repr_html_()


def test_the_sample_of_version_1_opens():
    comparison = ef.Comparison.load(SAMPLE)
    assert [(each.runs, each.successes, each.errors) for each in comparison.summaries.values()] == [
        (4, 2, 0),
        (4, 0, 1),
    ]
    assert "RuntimeError: no luck" in str(comparison)
    assert all(run.curve or run.error for run in comparison.runs)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version":1', '"version":2', "version 2, newer than 1"),
        ("evoframe-comparison", "other", "lacks"),
        ('"seed":0', '"seed":"0"', "line 3 is damaged"),
    ],
)
def test_a_file_that_cannot_be_read_is_left_alone(old, new, message):
    shutil.copytree(SAMPLE, "out")
    FILE.write_text(text := FILE.read_text().replace(old, new))
    with pytest.raises(ef.EvoframeError, match=message):
        compare()
    assert FILE.read_text() == text


def test_the_command_writes_a_table_and_a_picture_and_finds_its_folder_again(capsys):
    options = ["--evaluations", "3000", "--workers", "1"]
    assert main(["compare", "xor", "neat", "--seeds", "2", *options]) == 0
    assert main(["compare", "xor", "neat", "controlled-neat", "--seeds", "3", *options]) == 0
    (out, err), (folder,) = capsys.readouterr(), Path("runs").iterdir()
    assert "6 of 6 runs done, 2 of them stored before" in err
    assert "Mann-Whitney" in out
    assert len((folder / "runs.csv").read_text().splitlines()) == 7
    assert (folder / "curves.png").read_bytes().startswith(b"\x89PNG")
    assert main(["compare", "xor", "neat", "neat"]) == 2
    assert main(["compare", "xor", "neat", "--evaluation", "5"]) == 2
    assert "Did you mean '--evaluations'" in capsys.readouterr().err


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_the_command_goes_on_after_it_is_stopped(tmp_path, number):
    code = """
        def fitness(network):
            return network([1.0])[0] * ("a" in {"a", "b", "c"})  # Each process orders a set in its own way.

        @ef.observer
        def wait(context):
            while context.generation == 2 and os.path.exists("hold"):
                time.sleep(0.01)

        task, quick = ef.Objective(fitness, n_inputs=1, n_outputs=1), ep.neat(size=10)
        slow = quick.add(wait)
    """
    write_script(tmp_path, code, "mine.py")
    words = ["compare", "mine.py:task", "mine.py:slow", "mine.py:quick", "--generations", "3", "--seeds", "2"]
    Path("hold").touch()
    with started(tmp_path, "-m", "evoframe", *words, "--workers", "2", "--out", "out") as process:
        wait_until(lambda: FILE.exists() and FILE.read_text().count("\n") == 3)
        assert main([*words, "--out", "out"]) == 2, "The folder is in use."
        children = psutil.Process(process.pid).children()
        process.send_signal(number)
        assert process.wait(20) == (130 if number == signal.SIGINT else -number)
        wait_until(lambda: all(is_gone(child.pid) for child in children))
    (stored,) = ef.Comparison.load("out").runs
    Path("hold").unlink()
    assert main([*words, "--workers", "1", "--out", "out"]) == 0
    runs = ef.Comparison.load("out").runs
    assert stored in runs
    assert [run.curve for run in runs[:2]] == [run.curve for run in runs[2:]]


@pytest.mark.parametrize(
    "simulator",
    [
        "class Sim:\n    def __init__(self): self.gain = GAIN",
        "@dataclasses.dataclass\nclass Sim:\n    gain: int = dataclasses.field(default_factory=lambda: GAIN)",
    ],
)
def test_an_edit_to_how_a_class_starts_is_noticed(simulator):
    def compared(gain):
        task = "task = ef.Objective(lambda network: Sim().gain, n_inputs=1, n_outputs=1)"
        Path("sim.py").write_text(f"import dataclasses, evoframe as ef\n{simulator.replace('GAIN', gain)}\n{task}")
        return main(["compare", "sim.py:task", "neat", "--generations", "1", "--seeds", "1", "--workers", "1"])

    assert [compared(gain) for gain in ("1", "1", "100")] == [0, 0, 2]
