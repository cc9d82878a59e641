"""evoframe beside its peers, on the same work in one run. Name groups to run only those."""

from collections.abc import Iterator
from importlib import import_module

from experiment import Experiment, print_table
from races.race import Race

GROUPS = ("generations", "solving", "training", "cores", "calls", "rollouts", "startup")

experiment = Experiment(__doc__, GROUPS)
races: list[Race] = []


def rows() -> Iterator[list[str]]:
    for group in experiment.groups:
        for race in import_module(f"races.{group}").races(experiment):
            races.append(race)
            yield race.cells()


print_table(["Work", "evoframe", "Peer", "Its time", "Times as fast", "Target", "Note"], rows())
for race in races:
    if race.target is not None:
        experiment.target(f"{race.work} {race.peer}".strip(), race.is_met)
experiment.finish()
