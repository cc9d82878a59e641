"""evoframe beside its peers, on the same work in one run. Name groups to run only those."""

from importlib import import_module

from experiment import Experiment
from races.race import hold

GROUPS = ("generations", "solving", "training", "cores", "calls", "rollouts", "startup")

experiment = Experiment(__doc__, GROUPS)
hold(
    experiment, (race for group in experiment.groups for race in import_module(f"races.{group}").races(experiment))
)
