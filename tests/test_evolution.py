"""The loop: limits, ask and tell, records and seeds."""

import numpy as np
import pytest
from deap import tools

import evoframe as ef
import evoframe_plugins as ep
from evoframe import registry
from support import ALGORITHMS, XOR_LABELS, XOR_ROWS, drift, endless_xor, told, xor_objective, xor_score


@pytest.mark.parametrize("name", ALGORITHMS)
@pytest.mark.parametrize("seed", range(3))
def test_every_algorithm_solves_xor(name, seed):
    result = ef.Evolution(name, "xor", seed=seed).evolve()
    assert result.stop_reason == "solved"
    assert result.network.predict(XOR_ROWS).tolist() == XOR_LABELS.tolist()


def test_cheat_solves_the_spirals_and_generalises():
    result, fresh = ef.Evolution("cheat", "spirals", seed=1).evolve(), ef.task("spirals", seed=99)
    assert result.stop_reason == "solved"
    assert np.mean(result.network.predict(fresh.X) == fresh.y) >= 0.98


@pytest.mark.parametrize("name", ["neat", "cheat"])
def test_the_defaults_solve_a_fitness_function(name):
    result = ef.Evolution(name, xor_objective(), seed=0).evolve(300, target=-0.02)
    assert result.stop_reason == "target"
    assert xor_score(result.network) == result.fitness >= -0.02


@pytest.mark.parametrize("name", ALGORITHMS)
def test_every_algorithm_learns_from_told_scores(name):
    run = ef.Evolution(name, told(output="identity"), seed=0)
    for _ in range(60):
        run.tell([-abs(network([1, 1])[0] - 7) for network in run.ask()])
    assert run.result.fitness > -0.3


def test_limits_count_from_each_call():
    run = ef.Evolution("neat", endless_xor(), seed=0)
    first = run.evolve(0)
    assert (first.generations, first.evaluations, first.stop_reason) == (0, run.algorithm.size, "generations")
    assert run.evolve(3).generations == 3
    assert run.evolve(2).logbook.select("generation") == [0, 1, 2, 3, 4, 5]
    assert run.evolve(seconds=0).stop_reason == "seconds"
    reached = run.evolve(target=0.3)
    assert reached.stop_reason == "target"
    assert reached.logbook[-2]["best"] > 0.3 >= reached.fitness
    assert len(first.logbook) == 1
    assert first.hall_of_fame[0].fitness.values == (first.fitness,)


def test_without_limits_a_run_ends_when_progress_has():
    results = [ef.Evolution("neat", ef.Objective(lambda _: 1, n_inputs=1, n_outputs=1)).evolve() for _ in "ab"]
    assert {result.stop_reason for result in results} == {"stalled"}


def test_stop_rules_and_observers():
    class Watch:
        @ef.hookimpl
        def observe(self, population, logbook, context):
            seen.append((context.generation, len(logbook), len(population)))

        @ef.hookimpl
        def stop_reason(self, context):
            return "enough" if context.generation >= 2 else None

    seen = []
    run = ef.Evolution(ep.neat(size=9).add(Watch()), endless_xor())
    assert run.evolve(10).stop_reason == "enough"
    assert seen == [(0, 1, 9), (1, 2, 9), (2, 3, 9)]
    assert run.evolve(10).generations == 3


@pytest.mark.parametrize("name", ["neat", "controlled-neat", "cheat"])
def test_ask_and_tell_is_the_same_loop(name):
    expected, run = (ef.Evolution(name, xor_objective(), seed=5) for _ in "ab")
    for _ in range(4):
        run.ask()
        run.tell([xor_score(network) for network in run.ask()])
    assert run.result.logbook == expected.evolve(3).logbook


def test_ask_and_tell_out_of_turn():
    run = ef.Evolution(ep.neat(size=4), told())
    for call, message in (
        (lambda: run.tell([1] * 4), r"Call ask\(\)"),
        (lambda: run.result, "no result"),
        (run.evolve, r"ask\(\) and tell\(\)"),
        (lambda: (run.ask(), run.tell([1, 2])), "each of 4 networks"),
        (lambda: run.tell([np.nan] * 4), "Every score of this generation is NaN"),
    ):
        with pytest.raises(ef.EvoframeError, match=message):
            call()
    run.tell([np.nan, -np.inf, np.nan, np.nan])
    assert run.result.fitness == -np.inf


def test_when_noisy_the_kept_parents_are_scored_again_on_shared_noise():
    draws = []

    def fitness(network, rng):
        draws.append(rng.random())
        return draws[-1]

    result = ef.Evolution(ep.neat(size=6), ef.Objective(fitness, n_inputs=1, n_outputs=1), seed=0).evolve(3)
    starts = [0, *result.logbook.select("evaluations")[:-1]]
    assert len({*zip(*(draws[start : start + 6] for start in starts), strict=True)}) == 1
    assert len({draws[start] for start in starts}) == 4
    assert len(drift(ep.cheat(size=6), told(noisy=True), 0).ask()) == 12
    assert len(drift(ep.cheat(size=6), told(), 0).ask()) == 6


@pytest.mark.parametrize("name", ALGORITHMS)
@pytest.mark.parametrize("size", [2, 3, 17])
@pytest.mark.parametrize("maximize", [False, True])
def test_odd_scores_keep_the_size_and_the_best(name, size, maximize):
    run = ef.Evolution(registry.make("algorithm", name, size=size), told(maximize=maximize), seed=size)
    rng, valid = np.random.default_rng(0), [0.0]
    run.tell(np.zeros(len(run.ask())))
    for _ in range(25):
        scores = rng.choice([np.nan, 0, -3, 5, 1e308, -1e308, rng.normal()], len(run.ask()))
        run.tell(scores)
        valid += list(scores[~np.isnan(scores)])
        assert len(run.population) == size
        assert run.result.fitness == run.result.logbook[-1]["best"] == (max if maximize else min)(valid)


def test_a_seed_gives_one_result_and_is_reported():
    class Busybody:
        @ef.hookimpl
        def observe(self, context):
            context.rng.random()

    algorithm = ep.neat()
    drawn = ef.Evolution(algorithm, endless_xor()).evolve(8)
    again = ef.Evolution(ef.Algorithm(Busybody(), *algorithm, size=algorithm.size), endless_xor(), seed=drawn.seed)
    again.evolve(3)
    assert again.evolve(5).logbook == drawn.logbook
    assert ef.Evolution(algorithm, endless_xor(), seed=drawn.seed + 1).evolve(8).logbook != drawn.logbook


def test_deap_keeps_the_record():
    run = ef.Evolution("neat", endless_xor(), seed=0)
    run.statistics.register("worst", max)
    result, fitness = run.evolve(10), run.population.fitness
    assert isinstance(run.statistics, tools.Statistics)
    assert isinstance(result.logbook, tools.Logbook)
    assert isinstance(result.hall_of_fame, tools.HallOfFame)
    last = result.logbook[-1]
    assert (last["best"], last["worst"], last["mean"]) == (
        fitness.min(),
        fitness.max(),
        pytest.approx(fitness.mean()),
    )
    assert last["evaluations"] == result.evaluations
    famous = [individual.fitness.values[0] for individual in result.hall_of_fame]
    assert famous == sorted(set(famous))
    assert famous[0] == result.fitness
    assert "worst" in str(result.logbook)


def test_the_loop_goes_through_the_toolbox():
    run, calls = ef.Evolution(ep.cheat(size=4), endless_xor(), seed=0), []
    for name in ("map", "evaluate", "select"):
        run.toolbox.decorate(name, lambda inner, name=name: lambda *args: (calls.append(name), inner(*args))[1])
    run.evolve(1)
    assert calls == ["evaluate", "map", "map", "evaluate", "map", "select"]


def test_progress_goes_to_standard_error_when_asked_for(capsys):
    ef.Evolution("neat", endless_xor()).evolve(2)
    assert capsys.readouterr() == ("", "")
    ef.Evolution("neat", endless_xor(), progress=True).evolve(2)
    out, err = capsys.readouterr()
    assert not out
    assert err.splitlines()[-1].startswith("generation 2 ")


def test_the_hall_of_fame_holds_distinct_scores():
    result = drift(ep.neat(), told(), 0, scores=lambda count: np.arange(count) % 7).result
    assert [famous.fitness.values[0] for famous in result.hall_of_fame] == [6, 5, 4, 3, 2]


def test_observers_and_stop_rules_as_functions():
    @ef.stop_rule
    def long_enough(logbook):
        return len(logbook) > 3

    sizes = []
    algorithm = ep.neat(size=5).add(ef.observer(lambda population: sizes.append(len(population))), long_enough)
    assert ef.Evolution(algorithm, endless_xor()).evolve().stop_reason == "long_enough"
    assert sizes == [5] * 4
    other = algorithm.without(long_enough).add(ef.stop_rule(lambda context: context.generation == 6 and "six"))
    assert ef.Evolution(other, endless_xor()).evolve().stop_reason == "six"
    with pytest.raises(ef.EvoframeError, match="takes 'run', but can only take population"):
        ef.observer(lambda run: None)


def test_an_observer_can_record_but_not_harm_the_population():
    def watched(function):
        return ef.Evolution(ep.neat().add(ef.observer(function)), endless_xor()).evolve(1)

    assert watched(lambda context: context.record.update(mine=7)).logbook.select("mine") == [7, 7]
    with pytest.raises(ValueError, match="read-only"):
        watched(lambda population: population.fitness.sort())
    with pytest.raises(ValueError, match="read-only"):
        watched(lambda population: population.genomes.genes.links["target"].fill(10**8))


def test_a_wrapper_has_its_own_state_and_randomness():
    class Wrapper:
        @ef.hookimpl(wrapper=True)
        def select_parents(self, context):
            context.rng.random()
            context.state["calls"] = context.record["calls"] = context.state.get("calls", 0) + 1
            return (yield)

        speciate = select_parents

    plain = ep.controlled_neat().add(ep.ThresholdSpeciation())
    first, second = (ef.Evolution(each, endless_xor(), seed=0).evolve(3) for each in (plain, plain.add(Wrapper())))
    assert first.logbook.select("mean") == second.logbook.select("mean")
    assert second.logbook.select("calls") == [1, 3, 5, 7]


def test_any_deap_statistics_join_the_logbook():
    statistics = tools.MultiStatistics(
        fitness=tools.Statistics(lambda each: each.fitness.values),
        links=tools.Statistics(lambda each: each.network.n_links),
    )
    statistics.register("max", np.max)
    run = ef.Evolution(ep.neat().add(ep.RecordStatistics(statistics)), endless_xor(), seed=0)
    last = run.evolve(5).logbook[-1]
    assert last["fitness.max"] == run.population.fitness.max()
    assert 2 < last["links.max"] <= run.population.genomes.n_links.max()
