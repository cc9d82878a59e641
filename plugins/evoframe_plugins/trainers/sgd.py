"""Mini-batch gradient descent on any acyclic network."""

import math
from collections.abc import Callable
from functools import partial
from threading import get_ident
from typing import Annotated, Literal, TypeAlias, cast

import evoframe as ef
from evoframe.kernels import WIDTH, Array, decode, pause, write_back
from evoframe_plugins.choices import NonNegative
from evoframe_plugins.trainers.descent import DONE, READING, Workspace, descend, new_workspace
from evoframe_plugins.trainers.schedule import Descent
from evoframe_plugins.trainers.stopping import Evidence, StoppingRule, TwoWindows, ValidationPatience, compile_rule

_Range: TypeAlias = tuple[ef.Positive, ef.Positive]
_Spread: TypeAlias = Callable[[Callable[[range], None], int], object]
_NAMED_RULES = {"two-windows": TwoWindows, "validation-patience": ValidationPatience, "evidence": Evidence}


def _all_at_once(job: Callable[[range], None], count: int) -> None:
    job(range(count))


@ef.settings
class SGD:
    """Train by mini-batch gradient descent, with momentum or Adam (Kingma and Ba 2015).

    Gradients are means over a batch. `learning_rate` is 0.1 for momentum and 0.02 for Adam, unless given.
    `momentum` and `squares_decay` are Adam's two betas. A low second one keeps steps long as gradients fade.
    Training ends after `max_epochs`, `max_updates` or about `max_work` multiply-adds, or by the rule `stop`:
    `TwoWindows`, `ValidationPatience`, `Evidence`, the name of one in lower case with hyphens, None for no early
    stop, or a function of the epochs' training errors that returns True to stop.
    The last `cooldown` of a child's updates lower the learning rate to zero, which settles the noise of the
    batches. They come after the stopping rule is met, and within the limits.

    Weights stay within `bound` of zero. The penalties `l1 * sum(abs(w))` and `l2 * sum(w**2) / 2` are added to the
    loss summed over all rows, so they count most where rows are few, but no more than on `penalty_rows` rows. If
    they or `learning_rate` are a pair (low, high), each child draws its own, uniform in the logarithm, and
    selection finds what suits the task.
    `noise` is the deviation of normal noise that is added to the scaled inputs of each batch, against overfitting.
    """

    optimizer: Literal["momentum", "adam"] = "momentum"
    learning_rate: ef.Positive | _Range | None = None
    momentum: Annotated[float, ef.Between(0, 0.9999)] = 0.9
    batch_size: ef.Count = 32
    max_epochs: ef.Count = 1000
    max_updates: ef.Count | None = None
    stop: StoppingRule | Literal["two-windows", "validation-patience", "evidence"] = TwoWindows()
    bound: ef.Positive = 30.0
    l1: NonNegative | _Range = 0.0
    l2: NonNegative | _Range = 0.0
    cooldown: Annotated[float, ef.Between(0, 0.9)] = 0.0
    penalty_rows: ef.Count = 1
    noise: NonNegative = 0.0
    max_work: Annotated[float, ef.Between(1, 1e18)] | None = None
    squares_decay: Annotated[float, ef.Between(0, 0.99999)] = 0.999

    def __post_init__(self) -> None:
        if isinstance(self.stop, str):
            object.__setattr__(self, "stop", _NAMED_RULES[self.stop]())

    @ef.hookimpl
    def check_setup(self, algorithm: ef.Algorithm, task: ef.Task) -> None:
        task.require_gradients(self, algorithm)
        n_rows = len(cast(ef.DataTask, task).training.rows)
        if isinstance(self.stop, ValidationPatience) and not task.holds_out:
            raise ef.EvoframeError(
                f"SGD's ValidationPatience needs held-out rows, and the task {task.name} has none. "
                "Give the task validation=0.2, or use TwoWindows or Evidence."
            )
        if isinstance(self.stop, Evidence) and min(self.batch_size, n_rows) < 2:
            raise ef.EvoframeError("SGD's Evidence needs a variance. Raise batch_size above 1, or use TwoWindows.")

    @ef.hookimpl
    def train(self, offspring: ef.Genomes, context: ef.Context) -> ef.Trained:
        job, work = self._training_job(offspring, context)
        if context.shares_memory:  # Threads then need neither copies nor a workspace for each share.
            seeds = context.seeds(len(offspring))
            return job(context.task, offspring, seeds, partial(context.spread_rows, work=work))
        return ef.Trained.join(context.spread(job, offspring, work, instead=ef.Trained.untrained))

    def _training_job(self, genomes: ef.Genomes, context: ef.Context) -> tuple[partial[ef.Trained], float | None]:
        """What trains a share, and the most multiply-adds that these genomes take, unless it runs Python code."""
        n_rows, genes = len(cast(ef.DataTask, context.task).training.rows), genomes.genes
        descent, n_weights = self._descent(n_rows, context.gain), len(genes.nodes) + len(genes.links)
        most = 3 * n_weights * max(WIDTH, min(self.batch_size, n_rows)) * descent.max_updates
        work = None if callable(self.stop) else min(most, len(genomes) * descent.max_work)
        return partial(self._train_share, descent), work

    def _train_share(
        self, descent: Descent, task: ef.Task, genomes: ef.Genomes, seeds: Array, spread: _Spread = _all_at_once
    ) -> ef.Trained:
        data, (programs, origins) = cast(ef.DataTask, task), decode(genomes.genes, to_train=True)
        spaces: dict[int, Workspace] = {}  # by thread

        def train_rows(rows: range) -> None:
            space = spaces.get(get_ident()) or new_workspace(programs, data.training, descent)
            spaces[get_ident()], progress, errors = space, space.progress[0], list[float]()
            progress["child"], so_far = rows.start, seeds[: rows.stop]
            while (status := descend(programs, data.training, data.selection, descent, so_far, space)) != DONE:
                pause()
                if status == READING and callable(self.stop):
                    errors[progress["n_readings"] - 1 :] = [float(progress["error"])]
                    progress["converged"] = bool(self.stop(errors))

        spread(train_rows, len(genomes))
        write_back(programs.weights, origins, genomes.genes)
        return ef.Trained(genomes, sum(int(space.progress[0]["evaluations"]) for space in spaces.values()))

    def _descent(self, n_rows: int, gain: float | None) -> Descent:
        adam, epoch = self.optimizer == "adam", math.ceil(n_rows / self.batch_size)
        settings = self.learning_rate or (0.02 if adam else 0.1), self.l1, self.l2
        rate, l1, l2 = (each if isinstance(each, tuple) else (each, each) for each in settings)
        return Descent(
            adam=adam,
            learning_rate=rate,
            momentum=self.momentum,
            squares_decay=self.squares_decay,
            bound=self.bound,
            batch_size=self.batch_size,
            max_updates=min(self.max_epochs * epoch, self.max_updates or 2**62),
            max_work=int(self.max_work or 2**62),
            l1=l1,
            l2=l2,
            penalty_rows=max(n_rows, self.penalty_rows),
            noise=self.noise,
            cooldown=self.cooldown,
            rule=compile_rule(cast(StoppingRule, self.stop), epoch, gain),
        )
