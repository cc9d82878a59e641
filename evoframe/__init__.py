"""Evolve neural networks, topology and weights together, from swappable parts."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from evoframe import plot as plot
    from evoframe.adopting import genomes_from as genomes_from
    from evoframe.algorithm import Algorithm as Algorithm
    from evoframe.algorithm import Only as Only
    from evoframe.child import Child as Child
    from evoframe.comparing.comparison import Comparison as Comparison
    from evoframe.comparing.running import compare as compare
    from evoframe.context import Context as Context
    from evoframe.editable import Genome as Genome
    from evoframe.errors import EvoframeError as EvoframeError
    from evoframe.evolution import Evolution as Evolution
    from evoframe.function_plugins import ChildTrainer as ChildTrainer
    from evoframe.function_plugins import mutation as mutation
    from evoframe.function_plugins import trainer as trainer
    from evoframe.genomes import Genomes as Genomes
    from evoframe.hookspecs import Trained as Trained
    from evoframe.hookspecs import hookimpl as hookimpl
    from evoframe.hookspecs import trusted as trusted
    from evoframe.kernels.activation_names import register_activation as register_activation
    from evoframe.network import Network as Network
    from evoframe.networks import Networks as Networks
    from evoframe.plugin_settings import Between as Between
    from evoframe.plugin_settings import Count as Count
    from evoframe.plugin_settings import Positive as Positive
    from evoframe.plugin_settings import Probability as Probability
    from evoframe.plugin_settings import Trait as Trait
    from evoframe.plugin_settings import settings as settings
    from evoframe.population import Individual as Individual
    from evoframe.population import Population as Population
    from evoframe.records import Result as Result
    from evoframe.registry import plugin as plugin
    from evoframe.registry import task as task
    from evoframe.tasks.base import Task as Task
    from evoframe.tasks.data import Classification as Classification
    from evoframe.tasks.data import DataTask as DataTask
    from evoframe.tasks.data import Regression as Regression
    from evoframe.tasks.gym import Gym as Gym
    from evoframe.tasks.objective import Objective as Objective
    from evoframe.watchers import observer as observer
    from evoframe.watchers import stop_rule as stop_rule

# Names load on first use, so that importing the package does not import numba.
_NAMES = {
    "adopting": ("genomes_from",),
    "algorithm": ("Algorithm", "Only"),
    "child": ("Child",),
    "comparing.comparison": ("Comparison",),
    "comparing.running": ("compare",),
    "context": ("Context",),
    "editable": ("Genome",),
    "errors": ("EvoframeError",),
    "evolution": ("Evolution",),
    "function_plugins": ("ChildTrainer", "mutation", "trainer"),
    "genomes": ("Genomes",),
    "hookspecs": ("Trained", "hookimpl", "trusted"),
    "kernels.activation_names": ("register_activation",),
    "network": ("Network",),
    "networks": ("Networks",),
    "plugin_settings": ("Between", "Count", "Positive", "Probability", "Trait", "settings"),
    "population": ("Individual", "Population"),
    "records": ("Result",),
    "registry": ("plugin", "task"),
    "tasks.base": ("Task",),
    "tasks.data": ("Classification", "DataTask", "Regression"),
    "tasks.gym": ("Gym",),
    "tasks.objective": ("Objective",),
    "watchers": ("observer", "stop_rule"),
}
_MODULES = {name: module for module, names in _NAMES.items() for name in names}

if not TYPE_CHECKING:
    __all__ = sorted(_MODULES)

    def __getattr__(name: str) -> Any:
        if name == "plot":
            return import_module("evoframe.plot")
        if name not in _MODULES:
            raise AttributeError(f"module 'evoframe' has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"evoframe.{_MODULES[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*globals(), *_MODULES, "plot"})
