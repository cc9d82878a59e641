"""What a checkpoint holds: a line for the task, one for the run, and one for each row of the logbook."""

from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

import numpy as np

from evoframe.checkpoints.file import as_line, line_in_parts, read_lines, refusing, write_lines
from evoframe.checkpoints.values import HIGHEST_NUMBER, column, decode, encode
from evoframe.errors import EvoframeError
from evoframe.files import FilePath
from evoframe.genomes import Genomes
from evoframe.limits import Limits
from evoframe.plugin_settings import Between, checked
from evoframe.population import Individual, Members, Population, as_merit
from evoframe.records import Champion, Mark
from evoframe.referee import PANEL
from evoframe.standing import Standing
from evoframe.tasks.base import Task

_Whole = Annotated[int, Between(0, HIGHEST_NUMBER)]


class Checkpoint(NamedTuple):
    seed: int
    standing: Standing
    limits: Limits | None  # of a call of `evolve` that had not ended
    stop_reason: str | None
    same_scores: bool = True  # The task that it was read for scores as the one that it was written on.


class Writer:
    """Remembers the logbook's lines, or a long run would spend ever more time on them."""

    def __init__(self) -> None:
        self._lines, self._n_lines = bytearray(), 0

    def write(self, path: FilePath, checkpoint: Checkpoint, task: Task) -> None:
        mark = checkpoint.standing.records
        # Observers may still add to the last row. What they record is only shown, so it can do as text.
        lines = [as_line(encode(row, otherwise=repr)) for row in mark.rows[self._n_lines : mark.n_rows]]
        if len(lines) > 1:
            self._lines, self._n_lines = self._lines + b"".join(lines[:-1]), mark.n_rows - 1
        about_task = as_line(encode({"shape": _shape(task), "fingerprint": task.fingerprint}))
        write_lines(path, [about_task, *line_in_parts(_describe(checkpoint)), self._lines, *lines[-1:]])


def read_checkpoint(path: FilePath, task: Task) -> Checkpoint:
    with refusing(path):
        about_task, about_run, *lines = read_lines(path)
        saved_task, shape = decode(about_task, task), _shape(task)
        for name, now in shape.items():
            if (then := saved_task["shape"][name]) != now:
                raise EvoframeError(f"it is for a task of another shape, with {name}={then!r:.40}, not {now!r}.")
        run, rows = decode(about_run, task), decode("[" + ",".join(lines) + "]", task)
        standing = _read_standing(run, [dict(row) for row in rows], task)
        limits = run["limits"] and Limits.restored(max(0, len(rows) - 1), **run["limits"])
        seed = checked("its seed", run["seed"], Annotated[int, Between(0)])
        reason = checked("its stop_reason", run["stop_reason"], str | None)
        return Checkpoint(seed, standing, limits, reason, saved_task["fingerprint"] == task.fingerprint)


def _shape(task: Task) -> dict[str, Any]:
    return {
        "n_inputs": task.n_inputs,
        "n_outputs": task.n_outputs,
        "output": "softmax" if task.coding.softmax else task.output_activation,
        "maximize": task.maximize,
        "on_data": task.kind == "data",
    }


def _describe(checkpoint: Checkpoint) -> dict[str, Any]:
    standing, states = checkpoint.standing, {}
    for name, state in standing.states.items():
        try:
            states[name] = encode(state)
        except EvoframeError as error:
            raise EvoframeError(f"The context.state of {name} cannot be saved: {error}") from None
    mark, population = standing.records, standing.population
    run = {
        "seed": checkpoint.seed,
        "stop_reason": checkpoint.stop_reason,
        "limits": checkpoint.limits and checkpoint.limits.describe(max(0, mark.n_rows - 1)),
        "evaluations": mark.evaluations,
        "lost": mark.lost,
        "unused_number": standing.unused_number,
        "outcome": list(standing.outcome),
        "nans_in_a_row": standing.nans_in_a_row,
        "population": None if population is None else _describe_population(population),
        "hall_of_fame": _describe_famous(mark.famous),
        "solution": _describe_famous([] if mark.solution is None else [mark.solution]),
        "champion": mark.champion and _describe_champion(mark.champion),
    }
    return encode(run) | {"states": states}


def _describe_population(population: Population) -> dict[str, Any]:
    genomes, trained, traits = population.members
    columns = {name: getattr(population, name) for name in ("fitness", "merit", "species")}
    return {"genomes": genomes, "trained": None if trained is genomes else trained, "traits": traits, **columns}


def _describe_famous(individuals: Sequence[Individual]) -> list[dict[str, Any]]:
    return [{"genome": each.genome, "fitness": float(each.fitness.values[0])} for each in individuals]


def _describe_champion(champion: Champion) -> dict[str, Any]:
    return {**_describe_famous([champion.individual])[0], "scores": champion.scores, "report": champion.report}


def _read_champion(fields: dict[str, Any], task: Task) -> Champion:
    scores, report = column("its champion's scores", fields["scores"], np.float64, PANEL), fields["report"]
    return Champion(_read_famous(fields, task), scores, None if report is None else float(report))


def _read_standing(run: dict[str, Any], rows: list[dict[str, Any]], task: Task) -> Standing:
    population = None if run["population"] is None else _read_population(run["population"], task)
    famous, solutions = ([_read_famous(each, task) for each in run[name]] for name in ("hall_of_fame", "solution"))
    if not (population is not None) == bool(famous) == bool(rows):
        raise EvoframeError("it has a population, a hall of fame or a logbook without the others.")
    evaluations, lost, unused = (
        checked(name, run[name], _Whole) for name in ("evaluations", "lost", "unused_number")
    )
    champion = None if run["champion"] is None else _read_champion(run["champion"], task)
    mark = Mark(famous, solutions[0] if solutions else None, champion, evaluations, lost, rows, len(rows))
    children, parents = (column("its outcome", each, np.float64, len(run["outcome"][0])) for each in run["outcome"])
    states = {name: dict(state) for name, state in run["states"].items()}
    nans = checked("its nans_in_a_row", run.get("nans_in_a_row", 0), _Whole)
    return Standing(population, (children, parents), unused, states, mark, nans)


def _read_population(fields: dict[str, Any], task: Task) -> Population:
    fitness = column("its fitness", fields["fitness"], np.float64)
    size = len(fitness)
    genomes = _genomes(fields["genomes"], size)
    trained = genomes if fields["trained"] is None else _genomes(fields["trained"], size)
    merit = column("its merit", fields["merit"], np.float64, size)
    species = column("its species", fields["species"], np.int64, size)
    if size < 2 or np.isnan(merit).any() or species.min() < 0:
        raise EvoframeError("its population has under two genomes, a merit of NaN or a negative species.")
    traits = {
        name: column(f"the trait {name:.80}", values, np.int64 if values.dtype.kind == "i" else np.float64, size)
        for name, values in fields["traits"].items()
    }
    return Population(Members(genomes, trained, traits).read_only(), fitness, merit, species, task)


def _read_famous(fields: dict[str, Any], task: Task) -> Individual:
    genome, fitness = _genomes(fields["genome"], 1), np.array([float(fields["fitness"])])
    if np.isnan(fitness[0]):
        raise EvoframeError("its hall of fame has a fitness of NaN.")
    merit = as_merit(fitness if task.maximize else -fitness)
    return Population(Members(genome, genome, {}), fitness, merit, np.zeros(1, np.int64), task).individuals()[0]


def _genomes(value: Any, count: int) -> Genomes:
    if not isinstance(value, Genomes) or len(value) != count:
        raise EvoframeError(f"it lacks genomes where {count} should be.")
    return value
