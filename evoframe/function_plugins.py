"""Trainers and mutations written in Python, one genome at a time."""

import dataclasses
import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from types import SimpleNamespace
from typing import Any, ClassVar, get_type_hints

import numpy as np
from numpy.typing import ArrayLike

from evoframe.algorithm import Algorithm, name_of
from evoframe.arrays import as_numbers
from evoframe.child import Child
from evoframe.context import Context
from evoframe.editable import Genome
from evoframe.errors import EvoframeError
from evoframe.genomes import Genomes
from evoframe.hookspecs import Trained, hookimpl
from evoframe.kernels import Array, decode, write_back
from evoframe.kernels.programs import split
from evoframe.plugin_settings import Probability, settings
from evoframe.tasks.base import Task
from evoframe.workers.journal import run_clock


class ChildTrainer(ABC):
    """The base of a trainer that takes one child at a time. It runs in the pool, if there is one."""

    gradients: ClassVar[bool] = False  # If it needs them, a task without them is refused before the run starts.

    @hookimpl
    def check_setup(self, algorithm: Algorithm, task: Task) -> None:
        if self.gradients:
            task.require_gradients(self, algorithm)

    @abstractmethod
    def fit(self, child: Child, rng: np.random.Generator) -> ArrayLike:
        """Return better weights than `child.weights`."""

    @hookimpl
    def train(self, offspring: Genomes, context: Context) -> Trained:
        return Trained.join(context.spread(self._train_share, offspring, instead=Trained.untrained))

    def _training_job(self, genomes: Genomes, context: Context) -> tuple[Callable[..., Trained], float | None]:
        """This lets `Adapting` share out the children. Python code has no measure of work."""
        return self._train_share, None

    def _train_share(self, task: Task, genomes: Genomes, seeds: Array) -> Trained:
        (programs, origins), evaluations = decode(genomes.genes, to_train=True), 0
        for program, seed in zip(split(programs), seeds.tolist(), strict=True):
            rng = np.random.default_rng(seed)
            child = Child(task, program, programs.n_slots, int(rng.integers(2**62)))
            run_clock()
            try:
                weights = self.fit(child, rng)
            finally:
                run_clock(False)
            weights = as_numbers(f"What {name_of(self)} returns", np.zeros(0) if weights is None else weights)
            if weights.shape != program.weights.shape:
                got = f"the shape {weights.shape}" if weights.size else "None"
                raise EvoframeError(
                    f"{name_of(self)} must return the child's {len(program.weights)} weights, not {got}."
                )
            with np.errstate(over="ignore"):  # The check of the genomes names this trainer for what is infinite.
                program.weights[:] = weights
            evaluations += child.evaluations
        write_back(programs.weights, origins, genomes.genes)
        return Trained(genomes, evaluations)


class _Function:
    _function: ClassVar[Callable[..., Any]]
    _keywords: ClassVar[tuple[str, ...]]

    def _call(self, subject: Any, rng: np.random.Generator) -> Any:
        return type(self)._function(subject, rng, **{name: getattr(self, name) for name in self._keywords})


class _FunctionTrainer(_Function, ChildTrainer):
    def fit(self, child: Child, rng: np.random.Generator) -> ArrayLike:
        return self._call(child, rng)


class _FunctionMutation(_Function):
    @hookimpl
    def mutate(self, offspring: Genomes, edits: Array, context: Context) -> Genomes:
        drawn, edited = np.flatnonzero(edits), []
        for row in drawn.tolist():
            genome = Genome(offspring, row)
            for _ in range(edits[row]):
                if isinstance(self._call(genome, context.rng), np.ndarray):
                    raise EvoframeError(f"{name_of(self)} returned an array. Assign to genome.weights instead.")
            edited.append(genome.packed())
        rows = np.arange(len(offspring))
        rows[drawn] = len(offspring) + np.arange(len(drawn))
        return Genomes.concatenate([offspring, *edited]).take(rows) if edited else offspring


def trainer(function: Callable[..., ArrayLike] | None = None, *, gradients: bool = False) -> Any:
    """Make a plugin class of `function(child, rng, ...)`, which returns weights.

    Its further parameters are the plugin's settings. With `gradients=True`, a task that has none is refused before
    the run starts.
    """

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        return _plugin_class(function, _FunctionTrainer, "child", {}, {"gradients": gradients})

    return decorate if function is None else decorate(function)


def mutation(
    function: Callable[..., Any] | None = None, *, rate: float = 1.0, grows: bool = False, shrinks: bool = False
) -> Any:
    """Make a plugin class of `function(genome, rng, ...)`, which makes one edit in place.

    `rate` is the chance that a child gets the edit; like the further parameters, it is a setting. With
    `grows=True` or `shrinks=True`, a growth policy counts the edit as structural.
    """

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        return _plugin_class(
            function,
            _FunctionMutation,
            "genome",
            {"rate": (Probability, rate)},
            {"grows": grows, "shrinks": shrinks},
        )

    if function is not None and not callable(function):
        raise EvoframeError(f"Give the rate by name, as in @ef.mutation(rate={function!r}).")
    return decorate if function is None else decorate(function)


def _plugin_class(
    function: Callable[..., Any],
    base: type,
    subject: str,
    further_settings: dict[str, tuple[Any, Any]],
    attributes: dict[str, Any],
) -> type:
    name, parameters = function.__name__, list(inspect.signature(function).parameters.values())
    if len(parameters) < 2 or any(each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD) for each in parameters):
        raise EvoframeError(f"{name} must take ({subject}, rng), and then only named settings.")
    fields = {each.name: (_annotation(function, each), each.default) for each in parameters[2:]}
    if taken := [field for field in fields if field in further_settings or hasattr(base, field)]:
        raise EvoframeError(f"{name} cannot have a parameter {taken[0]!r}: its plugin uses that name. Rename it.")
    namespace = {"_function": staticmethod(function), "_keywords": tuple(fields), **attributes}
    namespace |= {key: getattr(function, key) for key in ("__module__", "__qualname__")}
    namespace["__doc__"] = function.__doc__ or "It has no docstring."
    fields |= further_settings
    namespace["__annotations__"] = {field: annotation for field, (annotation, _) in fields.items()}
    namespace |= {field: _field(default) for field, (_, default) in fields.items()}
    return settings(type(name, (base,), namespace))


def _annotation(function: Callable[..., Any], parameter: inspect.Parameter) -> Any:
    """One that is missing allows anything, as does one that names what is imported only for type checkers."""
    alone = SimpleNamespace(__annotations__={parameter.name: parameter.annotation})
    with suppress(NameError):
        if parameter.annotation is not parameter.empty:
            return get_type_hints(alone, getattr(function, "__globals__", {}), include_extras=True)[parameter.name]
    return Any


def _field(default: Any) -> Any:
    if default is inspect.Parameter.empty:
        return dataclasses.field(kw_only=True)
    if type(default).__hash__ is None:  # Dataclasses take a list or an array only from a factory.
        return dataclasses.field(default_factory=lambda: default)
    return dataclasses.field(default=default)
