"""Comparing algorithms: the budget, the statistics, failed runs and what is shown."""

import csv
import itertools
import math
import os
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numba
import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

import evoframe as ef
import evoframe_plugins as ep
from evoframe.comparing.terms import Budget, Run, Terms

SMALL = ep.neat(size=10)


def objective(function=lambda network: network([1.0])[0], **options):
    return ef.Objective(function, n_inputs=1, n_outputs=1, **options)


def on_seeds(seeds, action, generation=2):
    """An algorithm that does this in the runs with these seeds, which it knows by their randomness."""
    marks = []
    for seed in seeds:
        note = ef.observer(lambda context: marks.append(context.seed) if context.generation == generation else None)
        ef.Evolution(SMALL.add(note), objective(), seed=seed).evolve(generation)
    return SMALL.add(ef.observer(lambda context: action() if context.seed in marks else None))


def timeless(comparison):
    return [replace(run, seconds=None, traceback=None) for run in comparison.runs]


def assert_same(run, result):
    network = result.network
    assert (run.fitness, run.generations, run.evaluations) == (
        result.fitness,
        result.generations,
        result.evaluations,
    )
    assert (run.hidden, run.links) == (network.n_hidden, network.n_links)


@pytest.fixture(scope="module")
def xor():
    return ef.compare("xor", ["neat", "controlled-neat", "cheat"], 12, evaluations=2000, workers=1)


def test_runs_equal_plain_runs_and_stay_within_the_budget(xor):
    for run in xor.runs:
        plain = ef.Evolution(run.algorithm, "xor", seed=run.seed)
        assert_same(run, result := plain.evolve(run.generations))
        assert run.success == (result.stop_reason == "solved")
        assert run.evaluations <= 2000
        if not run.success:
            further = plain.evolve(1)
            assert further.evaluations > 2000
            assert run.late == (further.stop_reason == "solved")


def test_a_late_success_does_not_count_and_is_pointed_out(xor):
    assert any(run.late for run in xor.runs)
    assert xor.summaries["cheat"].successes == 0
    assert "succeeded only in the generation that passed the budget" in str(xor)
    assert "those of cheat are large for this budget" in " ".join(str(xor).split())


@pytest.mark.parametrize("target", [None, 0.9])
def test_a_noisy_run_is_measured_on_fresh_trials_where_it_stood_within_the_budget(target):
    task = objective(lambda network, rng: network([1.0])[0] + rng.normal(0, 0.05))
    for run in ef.compare(task, [SMALL], 4, evaluations=75, target=target, workers=1).runs:
        assert_same(run, result := ef.Evolution(SMALL, task, seed=run.seed).evolve(run.generations, target))
        assert run.success == (result.stop_reason == "target")


def test_statistics_count_unsolved_runs_last(xor):
    costs = {label: [] for label in xor.summaries}
    for run in xor.runs:
        costs[run.algorithm].append(run.evaluations if run.success else math.inf)
    for label, summary in xor.summaries.items():
        ordered = sorted(costs[label])
        assert summary.evaluations == (np.median(ordered), ordered[2], ordered[9])
        interval = stats.binomtest(summary.successes, 12).proportion_ci(method="wilson")
        assert summary.success_rate == (summary.successes / 12, *interval)
    # Every loss is below 1.
    ranked = [
        [run.evaluations if run.success else 1e6 + run.fitness for run in xor.runs if run.algorithm == label]
        for label in costs
    ]
    tests, plain = (
        [stats.mannwhitneyu(*pair) for pair in itertools.combinations(ranked, 2)],
        [pair.p for pair in xor.pairs],
    )
    assert [pair.wins for pair in xor.pairs] == pytest.approx([1 - test.statistic / 144 for test in tests])
    assert plain == pytest.approx([test.pvalue for test in tests], rel=0.3, abs=5e-4)
    holm = np.minimum(1, np.maximum.accumulate(np.sort(plain) * [3, 2, 1]))
    assert sorted(pair.corrected_p for pair in xor.pairs) == pytest.approx(holm)
    assert [pair.better for pair in xor.pairs[:2]] == ["neat", "neat"]


@pytest.mark.parametrize("seeds", [1, 3])
def test_a_few_runs_show_nothing(seeds):
    comparison = ef.compare("xor", ["neat", "cheat"], seeds, evaluations=3000, workers=1)
    assert comparison.pairs[0].p == pytest.approx({1: 1, 3: 0.1}[seeds])
    assert "interval takes 6 runs" in str(comparison)


@pytest.mark.parametrize("maximize", [True, False])
def test_without_a_notion_of_success_final_fitness_decides(maximize):
    algorithms = {"small": ep.neat(size=2), "large": ep.neat(size=100)}
    comparison = ef.compare(objective(maximize=maximize), algorithms, 8, generations=2, workers=1)
    assert (comparison.pairs[0].measure, comparison.pairs[0].better) == ("final fitness", "large")
    assert comparison.summaries["small"].success_rate is None
    assert "final fitness decides" in " ".join(str(comparison).split())


def test_without_a_budget_runs_end_when_progress_has_even_if_the_target_is_out_of_reach():
    comparison = ef.compare(objective(), [SMALL], [5], target=2, workers=1)
    assert_same(comparison.runs[0], ef.Evolution(SMALL, objective(), seed=5).evolve())
    assert comparison.runs[0].stop_reason == "stalled"
    assert "No budget was given" in str(comparison)


def test_compiling_and_importing_are_not_charged(tmp_path, monkeypatch):
    (tmp_path / "slow_to_import.py").write_text("import time\ntime.sleep(0.3)")
    monkeypatch.syspath_prepend(tmp_path)

    def keep_compiling(context):
        if context.generation == 3:
            started = time.perf_counter()
            while time.perf_counter() < started + 0.4:
                numba.njit(lambda: 1)()

    importing = on_seeds([1], lambda: __import__("slow_to_import"), generation=1)
    algorithms = [importing, SMALL.add(ef.observer(keep_compiling))]
    for run in ef.compare(objective(), algorithms, 2, generations=4, seconds=0.2, workers=1).runs:
        assert run.stop_reason == "generations"
    del sys.modules["slow_to_import"]


def test_a_first_population_that_takes_too_long_gives_no_result():
    comparison = ef.compare(objective(), [SMALL], 2, seconds=1e-9, target=0, workers=1)
    assert [(run.success, run.late, run.fitness) for run in comparison.runs] == [(False, True, None)] * 2
    assert "0 of 2" in comparison._repr_html_()


def test_workers_change_nothing_and_failed_runs_are_counted_with_their_cause():
    algorithms = {"sound": SMALL, "raising": on_seeds([0, 2], lambda: 1 / 0, generation=0)}
    options = {"seeds": 4, "generations": 5, "target": 0.99}
    here = ef.compare(objective(), algorithms, **options, workers=1)
    with ThreadPoolExecutor(2) as executor:
        assert timeless(ef.compare(objective(), algorithms, **options, executor=executor)) == timeless(here)

    deadly = ef.Evolution(SMALL, objective(), seed=1).ask()[0]([1.0])[0]
    task = objective(lambda network: os._exit(7) if (output := network([1.0])[0]) == deadly else output)
    algorithms["leaving"] = on_seeds([3], sys.exit, generation=0)
    pooled = ef.compare(task, algorithms, **options | {"seeds": [0, 2, 3]}, workers=2)
    assert timeless(pooled)[:6] == [run for run in timeless(here) if run.seed != 1]
    assert pooled.runs[-1].error == "SystemExit"
    assert "ZeroDivisionError: division by zero (seeds 0, 2)" in str(pooled)
    assert "1 / 0" in pooled.runs[3].traceback
    assert (pooled.summaries["raising"].errors, pooled.summaries["raising"].fitness.value) == (2, -math.inf)

    killed = ef.compare(task, [SMALL], **options, workers=2)
    assert [run.error for run in killed.runs] == [None, "Its worker exited with status 7", None, None]
    assert killed.runs[3].fitness == here.runs[3].fitness


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"algorithms": ["neat", "chaet"]}, "Did you mean 'cheat'"),
        ({"algorithms": ["neat", "neat"]}, "given twice"),
        ({"algorithms": []}, "no algorithm"),
        ({"algorithms": [ep.neat]}, "Call it"),
        ({"algorithms": {1: "neat"}}, "label must be text"),
        ({"algorithms": {"": "neat"}}, "visible text"),
        (
            {"task": objective(), "algorithms": {"mine": SMALL.add(ep.SGD())}},
            "mine cannot run: SGD needs gradients",
        ),
        ({"task": objective(None)}, "fitness function"),
        ({"task": objective(lambda network: network.typo)}, "every seed tried.*AttributeError.*typo"),
        ({"algorithms": {"mine": SMALL.add(ef.trainer(lambda child, rng: None)())}}, "mine fails at its start"),
        ({"task": objective(lambda _, lock=threading.Lock(): 0), "workers": 2}, "workers=1"),  # noqa: B008
        ({"seeds": 0}, "seeds must be"),
        ({"seeds": [1, 1]}, "none twice"),
        ({"evaluations": 5}, "first population"),
        ({"seconds": -1}, "seconds must be"),
        ({"workers": 0}, "workers must be"),
        ({"executor": 2}, "executor must be"),
    ],
)
def test_a_mistake_is_refused_at_the_start(arguments, message, tmp_path):
    with pytest.raises(ef.EvoframeError, match=message):
        ef.compare(**{"task": "xor", "algorithms": ["neat"], "workers": 1, "out": tmp_path} | arguments)
    assert not (tmp_path / "comparison.jsonl").exists()


def test_labels_stay_text(tmp_path):
    labels = ["_first", r"$\nonsense{$", "=1+1", "<b>"]
    comparison = ef.compare("xor", dict.fromkeys(labels, SMALL), 2, generations=2, workers=1)
    ax = Figure().subplots()
    assert comparison.plot(ax) is ax
    assert [text.get_text().split()[0] for text in ax.get_legend().get_texts()[:4]] == labels
    page = comparison._repr_html_()
    assert "&lt;b&gt;" in page
    assert "data:image/png" in page
    comparison.to_csv(tmp_path / "runs.csv")
    with (tmp_path / "runs.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [row["algorithm"] for row in rows[::2]] == ["_first", labels[1], "'=1+1", "<b>"]
    assert [float(row["fitness"]) for row in rows] == [run.fitness for run in comparison.runs]


def test_the_curve_ends_at_the_median_of_the_best_scores():
    comparison = ef.compare(objective(), [SMALL], 5, generations=6, workers=1)
    (line,) = comparison.plot(Figure().subplots()).lines
    assert line.get_ydata()[-1] == comparison.summaries["algorithm 1"].fitness.value
    assert (np.diff(line.get_ydata()) >= 0).all()


def test_rare_successes_among_equal_failures_get_the_exact_p():
    def runs(label, successes):
        return [Run(label, seed, "", seed < successes, evaluations=9, seconds=1, fitness=0.0) for seed in range(20)]

    terms = Terms("task", "fitness", True, True, Budget(evaluations=100))
    (pair,) = ef.Comparison(terms, runs("a", 4) + runs("b", 0)).pairs
    assert pair.p == pytest.approx(stats.fisher_exact([[4, 16], [0, 20]]).pvalue, abs=0.01)
