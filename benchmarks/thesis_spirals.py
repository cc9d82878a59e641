"""Figures 4.4 and 4.5 of Moberg (2020): 30 generations of CHEAT on the unscaled spirals, in four variants."""

import time
from typing import NamedTuple

import numpy as np

import evoframe as ef
import evoframe_plugins as ep
import plots
from experiment import Experiment, endless, print_table, trial, warm_up

experiment = Experiment(__doc__)
SPIRALS, PUBLISHED_LOSS = ef.task("spirals", scale=False), 0.123


class Clock:
    @ef.hookimpl
    def observe(self, context: ef.Context) -> None:
        context.record["seconds"] = time.perf_counter() - context.state.setdefault("started", time.perf_counter())


class Outcome(NamedTuple):
    result: ef.Result
    accuracy: float
    seconds_to_loss: float
    seconds: float


def run(algorithm: ef.Algorithm, seed: int) -> Outcome:
    generations = experiment.amount(30, quick=1)
    result, seconds = trial(algorithm.add(Clock()), endless(SPIRALS, scale=False), seed, generations=generations)
    reached = min((row["seconds"] for row in result.logbook if row["best"] <= PUBLISHED_LOSS), default=np.inf)
    return Outcome(result, float(np.mean(result.network.predict(SPIRALS.X) == SPIRALS.y)), reached, seconds)


def summary(name: str, outcomes: list[Outcome]) -> list[str]:
    def span(values: list[float], style: str) -> str:
        return f"{np.median(values):{style}} ({min(values):{style}} to {max(values):{style}})".replace(
            "inf", "never"
        )

    return [
        name,
        span([each.result.fitness for each in outcomes], ".3f"),
        f"{sum(each.accuracy >= 0.99 for each in outcomes)} of {len(outcomes)}",
        span([each.result.network.n_hidden for each in outcomes], ".0f"),
        span([each.seconds_to_loss for each in outcomes], ".0f"),
        span([each.seconds for each in outcomes], ".0f"),
    ]


layered, free = ep.cheat_thesis(), ep.cheat_thesis(layered=False)
variants = {
    "layered, adaptive growth": layered,
    "layered": layered.without(ep.AdaptiveGrowth),
    "free, adaptive growth": free,
    "free": free.without(ep.AdaptiveGrowth),
}
warm_up(layered, free)
runs = {name: [run(algorithm, seed) for seed in experiment.seeds(5)] for name, algorithm in variants.items()}
print_table(
    ["Variant", "Loss", "99% right", "Hidden nodes", f"Seconds to {PUBLISHED_LOSS}", "Seconds in all"],
    (summary(name, outcomes) for name, outcomes in runs.items()),
)

figure, panels = plots.panels(2, 4)
for boundary, growth, (name, outcomes) in zip(panels[:4], panels[4:], runs.items(), strict=True):
    median = sorted(outcomes, key=lambda each: each.result.fitness)[len(outcomes) // 2].result
    plots.draw_boundary(boundary, median.network, SPIRALS, f"{name}: loss {median.fitness:.3f}")
    for column, label in (("mean_hidden", "population's mean"), ("hidden", "best network")):
        growth.plot(median.logbook.select(column), label=label)
    growth.set(xlabel="generation", ylabel="hidden nodes")
    growth.sharey(panels[4])
panels[4].autoscale()
panels[4].legend()
plots.save(figure, experiment.plots, "thesis-spirals")

published = runs["layered, adaptive growth"]
experiment.target("the published loss within 60 s", max(each.seconds_to_loss for each in published) <= 60)
experiment.target("99% right on 4 seeds of 5", sum(each.accuracy >= 0.99 for each in published) >= 4)
experiment.finish()
