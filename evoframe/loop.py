"""A generation in two halves. It happens whole or not at all."""

import copy

import numpy as np
from deap.base import Toolbox

from evoframe.algorithm import Algorithm
from evoframe.breeding import Breeder, Brood
from evoframe.context import RunState
from evoframe.errors import EvoframeError
from evoframe.kernels import Array
from evoframe.population import Members, Population, as_merit
from evoframe.records import Records
from evoframe.referee import Referee
from evoframe.scoring import evaluate, training_losses
from evoframe.stages import Stages
from evoframe.standing import Standing, copy_state
from evoframe.tasks.base import Scores

# A few children can all fail by chance, and their parents then go on. This many in a row show a fault.
_TOO_MANY_NANS = 16


class Loop:
    def __init__(self, algorithm: Algorithm, run: RunState, toolbox: Toolbox) -> None:
        self.size, self.run, self.toolbox = algorithm.size, run, toolbox
        self.stages, self.records = Stages(algorithm, run), Records()
        toolbox.register("map", run.workers.map)
        toolbox.register("evaluate", evaluate, run)
        toolbox.register("select", _select, self.stages)
        self.population: Population | None = None
        self.brood: Brood | None = None
        self.stop_rules_reason: str | None = None
        self._breeder = Breeder(self.stages, run, self.size)
        # Without a fitness function there are no fresh trials to be had.
        self.referee = Referee(run, self.records) if run.task.noisy and run.task.kind != "told" else None
        self._before: Standing | None = None  # while a generation is under way
        self._nans_in_a_row = 0

    @property
    def generation(self) -> int:
        """The last finished one, or 0."""
        return max(0, len(self.records.logbook) - 1)

    def standing(self) -> Standing:
        """After the last finished generation."""
        if self._before is not None:
            return self._before
        states = {name: copy_state(state) for name, state in self.stages.states.items() if state}
        unused, mark = self._breeder.unused_number, self.records.mark()
        return Standing(self.population, self.run.outcome, unused, states, mark, self._nans_in_a_row)

    def restore(self, standing: Standing) -> None:
        self.brood, self.population, self.run.outcome = None, standing.population, standing.outcome
        self._breeder.unused_number, self._nans_in_a_row = standing.unused_number, standing.nans_in_a_row
        for name, state in self.stages.states.items():
            state.clear()
            state.update(standing.states.get(name, ()))
        self.records.rewind(standing.records)
        self._before = None

    def breed(self) -> Brood:
        """The same one, until it is settled."""
        if self.brood is None:
            if self._before is not None:  # Breeding failed, or was interrupted.
                self.restore(self._before)
            self._before, population = self.standing(), self.population
            self.run.generation, self.run.record = len(self.records.logbook), {}
            self.brood = self._breeder.first_brood() if population is None else self._breeder.next_brood(population)
        return self.brood

    def settle(self, scores: Scores) -> None:
        """Finish the generation."""
        brood, before, records = self.brood, self._before, self.records
        assert brood
        assert before
        self.stop_rules_reason = None
        fitness = np.concatenate([brood.known_fitness, scores.fitness])
        self._require_a_valid_score(scores.fitness, fitness)
        try:
            population = self.assess(brood.members, fitness, brood.species, scores.solved)
            self.run.outcome = fitness[len(fitness) - len(brood.parents_fitness) :], brood.parents_fitness
            records.evaluations += brood.training_evaluations + len(brood.unscored)
            records.lost += self.run.workers.take_lost()
            records.log(self.run.generation, population, self.run.record)
            self.population, self.brood, self._before = population, None, None
        except BaseException:
            self.restore(before)
            raise
        self._show_to_watchers(population)
        self.run.resumed = False

    def assess(self, members: Members, fitness: Array, species: Array, solved: Array) -> Population:
        """The survivors among scored genomes, of which the best go on record."""
        task, stages = self.run.task, self.stages
        merit = as_merit(fitness if task.maximize else -fitness)
        candidates = Population(members.read_only(), fitness, merit, species, task)
        self.records.admit(candidates, solved)
        self._test_the_best(candidates, len(solved))
        if task.holds_out and not stages["train"]:
            candidates = candidates.with_merit(-training_losses(self.run, members.trained))
        for judge in stages["weigh"]:
            candidates = candidates.with_merit(judge.numbers(judge(population=candidates), len(fitness)))
        for speciation in stages["speciate"]:
            labels = speciation.integers(speciation(population=candidates), fitness.shape)
            candidates = candidates.with_species(labels)
        if len(candidates) > self.size:
            candidates = candidates.take(self.toolbox.select(candidates, self.size))
        return candidates

    def reaches(self, target: float) -> bool:
        if self.referee:
            return self.referee.confirms(target, self.generation)
        fitness = self.records.leader.fitness
        return fitness.wvalues[0] >= target * fitness.weights[0]

    def _test_the_best(self, candidates: Population, n_new: int) -> None:
        records, task = self.records, self.run.task
        if self.referee:
            self.referee.challenge(records.hall_of_fame[0])
            if (
                task.threshold is not None
                and records.solution is None
                and self.referee.confirms(task.threshold, self.run.generation)
            ):
                records.solution = records.best
        elif task.has_final_test and records.solution is None:
            (best,) = candidates.individuals([len(candidates) - n_new + int(candidates.merit[-n_new:].argmax())])
            if task.passes_final_test(best.network):
                records.solution = copy.deepcopy(best)

    def _require_a_valid_score(self, new: Array, with_parents: Array) -> None:
        count = self._nans_in_a_row + len(new) if new[0] != new[0] and np.isnan(new).all() else 0
        if count and (count >= _TOO_MANY_NANS or np.isnan(with_parents).all()):
            lost = self.run.workers.take_lost()
            raise EvoframeError(
                f"Every score of this generation is NaN: generation {self.run.generation} has no valid score."
                + (f" {lost} evaluations passed the time-out, or their workers died." if lost else "")
            )
        self._nans_in_a_row = count

    def _show_to_watchers(self, population: Population) -> None:
        """All of them, also if one is interrupted: the generation is finished, and will not come again."""
        interruption = None
        for hook in ("observe", "stop_reason"):
            for watcher in self.stages[hook]:
                try:
                    reason = watcher(population=population, logbook=self.records.logbook)
                except (KeyboardInterrupt, SystemExit) as caught:
                    if interruption:
                        raise
                    interruption, reason = caught, None
                self.records.amend(self.run.record)
                if reason and hook == "stop_reason":
                    self.stop_rules_reason = self.stop_rules_reason or str(reason)
        if interruption:
            raise interruption


def _select(stages: Stages, population: Population, size: int) -> Array:
    """The rows of the population that survive."""
    (selector,) = stages["select_survivors"]
    return selector.integers(selector(population=population, size=size), (size,), len(population))
