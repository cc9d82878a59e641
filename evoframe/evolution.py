"""One run: `evolve`, `ask` and `tell`, and its checkpoints."""

import secrets
import weakref
from contextlib import ExitStack, nullcontext
from typing import Annotated, Any, Literal, Self

from deap.base import Toolbox
from deap.tools import Statistics
from numpy.typing import ArrayLike

from evoframe import registry
from evoframe.algorithm import Algorithm
from evoframe.arrays import as_numbers
from evoframe.checkpoints.contents import Checkpoint, Writer, read_checkpoint
from evoframe.checkpoints.keeper import Keeper
from evoframe.checkpoints.resuming import resume_loop
from evoframe.context import RunState
from evoframe.errors import EvoframeError
from evoframe.files import FilePath, write_whole
from evoframe.interruptions import Interruptions
from evoframe.kernels import decode
from evoframe.limits import Limits
from evoframe.loop import Loop
from evoframe.networks import Networks
from evoframe.plugin_settings import Between, checked
from evoframe.population import Population
from evoframe.progress import Progress
from evoframe.records import Result
from evoframe.tasks.base import Scores, Task
from evoframe.workers.spreading import Workers


class Evolution:
    """One run of an algorithm on a task. Either may be given by its registered name.

    `seed` is drawn if it is omitted. With `workers=None`, compiled work uses every core through threads, and
    Python code stays in this process; `1` uses one core; more start a pool of that many processes, which lasts
    until the run is closed or dropped. `executor`, one of `concurrent.futures` or a Dask client, takes the pool's
    place. `timeout` is the seconds allowed for one evaluation of Python code, and implies a pool.

    `checkpoint` is a file to which the run is saved now and then, and whenever it ends or is interrupted.
    `progress="auto"` is a live display in a terminal or a notebook; True also prints lines anywhere else.
    """

    def __init__(
        self,
        algorithm: Algorithm | str,
        task: Task | str,
        *,
        seed: int | None = None,
        workers: int | None = None,
        executor: Any = None,
        timeout: float | None = None,
        checkpoint: FilePath | None = None,
        progress: bool | Literal["auto"] = "auto",
    ) -> None:
        self.task: Task = registry.resolve("task", task, Task)
        self.algorithm: Algorithm = registry.resolve("algorithm", algorithm, Algorithm).for_task(self.task)
        self.seed: int = secrets.randbits(32) if seed is None else checked("seed", seed, Annotated[int, Between(0)])
        self.toolbox = Toolbox()
        self._workers = Workers(self.task, self.toolbox, workers, executor, timeout)
        weakref.finalize(self, self._workers.drop)
        self._loop = Loop(self.algorithm, RunState(self.task, self.seed, self._workers), self.toolbox)
        self._limits: Limits | None = None  # of a call of `evolve` that has not ended
        self._stop_reason: str | None = None

        self._writer, self._keeper = Writer(), Keeper.of(checkpoint)
        self._interruptions, self._scope = Interruptions(sigterm=checkpoint is not None), ExitStack()
        self._progress = Progress.of(checked("progress", progress, bool | Literal["auto"]))

    @classmethod
    def resume(cls, path: FilePath, algorithm: Algorithm | str, task: Task | str, **options: Any) -> Self:
        """The run that was saved in `path`, under this algorithm, whose settings and size may have changed.

        The options are those of `Evolution`, and `seed` is the saved one unless given. Pass `checkpoint=path` to
        go on saving there.
        """
        task = registry.resolve("task", task, Task)
        saved = read_checkpoint(path, task)
        options["seed"] = saved.seed if options.get("seed") is None else options["seed"]
        options["checkpoint"] = Keeper.of(options.get("checkpoint"), resumed_from=path)
        run = cls(algorithm, task, **options)
        if resume_loop(run._loop, saved):
            run._limits, run._stop_reason = saved.limits, saved.stop_reason
        else:
            run._limits = saved.limits and saved.limits.without_history()
        return run

    def evolve(
        self, generations: int | None = None, target: float | None = None, seconds: float | None = None
    ) -> Result:
        """Run until the first limit is met, a built-in task is solved, or a stop rule gives a reason.

        Limits count from this call, and are checked between generations. With none given, the run ends when
        progress has. After Ctrl-C or an error, the run stands at its last finished generation.
        """
        if self.task.kind == "told":
            raise EvoframeError("evolve() needs an Objective with a fitness function. Use ask() and tell().")
        limits = Limits(self._loop.generation, generations, target, seconds, self._limits)
        self._limits, self._stop_reason = limits, None
        self._fall_behind()
        shown = self._progress and self._progress.during(lambda: limits.estimate(self._loop.generation))
        with self._interruptions.listening(), shown or nullcontext():
            try:
                self._run_to(limits)
            except (KeyboardInterrupt, SystemExit) as interruption:
                self._stop_reason = self._stop_reason or "interrupted"
                vars(interruption)["result"] = None if self.population is None else self.result
                raise
            finally:
                with self._interruptions:
                    limits.stop_clock()
                    self._keep(now=True)
        return self.result

    def ask(self) -> Networks:
        """The networks that await a score. Until `tell` gets their scores, they stay the same."""
        return Networks(decode(self._loop.breed().unscored.genes)[0], self.task.coding)

    def tell(self, scores: ArrayLike) -> None:
        """Finish the generation, with one score for each network from `ask`. NaN ranks last."""
        if self._loop.brood is None:
            raise EvoframeError("No networks await a score. Call ask() before each tell().")
        fitness, count = as_numbers("The scores", scores), len(self._loop.brood.unscored)
        if fitness.shape != (count,):
            raise EvoframeError(f"tell() needs one score for each of {count} networks, not shape {fitness.shape}.")
        with self._interruptions:
            self._settle(Scores.unsolved(fitness))
            self._limits, self._stop_reason = None, self._loop.stop_rules_reason
        self._keep()

    def save(self, path: FilePath) -> None:
        """Write a checkpoint of the last finished generation. It replaces a file only once it is whole."""
        standing = self._loop.standing()
        self._writer.write(path, Checkpoint(self.seed, standing, self._limits, self._stop_reason), self.task)

    def report(self, path: FilePath) -> None:
        """Write the result so far as one HTML page, with its pictures, the plugins, the seed and the versions."""
        from evoframe.report import page

        write_whole(path, [page(self.result, self.algorithm, f"A run on {self.task.name}")])

    @property
    def population(self) -> Population | None:
        return self._loop.population

    @property
    def result(self) -> Result:
        if self.population is None:
            raise EvoframeError("There is no result before the first scores. Call evolve(), or ask() and tell().")
        return self._loop.records.result(self.population, self._stop_reason, self.seed)

    @property
    def limits_left(self) -> dict[str, Any] | None:
        """The arguments with which `evolve` finishes a call that was cut short, or None if none was."""
        return self._limits.left(self._loop.generation) if self._limits else None

    @property
    def statistics(self) -> Statistics:
        """DEAP's statistics of the fitness column. Each registered function adds a column to the logbook."""
        return self._loop.records.statistics

    def close(self) -> None:
        """Bring the checkpoint up to date, and end the run's threads and processes."""
        try:
            self._keep(now=True)
        finally:
            self._workers.close()

    def __enter__(self) -> Self:
        self._scope.enter_context(self._interruptions.listening())
        return self

    def __exit__(self, *_: object) -> None:
        with self._scope, self._interruptions:
            self.close()

    def _run_to(self, limits: Limits) -> None:
        loop = self._loop
        reason, loop.stop_rules_reason = limits.reached(loop), None
        while not reason:
            self._interruptions.raise_any_swallowed()
            self._keep()
            scores = self.toolbox.evaluate(loop.breed().unscored)
            try:
                with self._interruptions:
                    self._settle(scores)
                    reason = limits.reached(loop) or loop.stop_rules_reason
            finally:  # An interruption may come just as the run ends, and must not make it go on when resumed.
                if reason := reason or loop.stop_rules_reason:
                    self._limits, self._stop_reason = None, reason
        self._limits, self._stop_reason = None, reason
        if loop.referee:
            self._fall_behind()
            loop.referee.report()

    def _settle(self, scores: Scores) -> None:
        self._fall_behind()
        self._loop.settle(scores)
        if self._progress:
            self._progress.update(self._loop.records.logbook[-1])

    def _fall_behind(self) -> None:
        if self._keeper:
            self._keeper.is_behind = True

    def _keep(self, now: bool = False) -> None:
        if self._keeper and self._keeper.is_behind and (now or self._keeper.is_due):
            self._keeper.keep(self.save)
