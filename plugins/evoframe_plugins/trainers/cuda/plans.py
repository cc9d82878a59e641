"""What a block needs to know of its child, worked out on the CPU."""

from typing import Any, NamedTuple

import numpy as np
from numba import config

from evoframe.kernels import (
    DEVICE_ROW,
    WIDTH,
    Array,
    Program,
    Programs,
    Stages,
    Table,
    inline,
    kernel,
    new_stages,
    new_stream,
    output_slots,
    part,
    plan_stages,
    program_at,
    restart,
)
from evoframe_plugins.trainers.schedule import PROGRESS, Descent, begin_child
from evoframe_plugins.trainers.stopping import EVIDENCE

# A child's first unit, stage and term among all, its numbers of them and of slots, and the floats that it works in.
CHILD = np.dtype(
    [(name, "i8") for name in ("unit", "stage", "n_stages", "term", "n_terms", "n_slots", "room")], True
)
# As a program's unit, with its run of `readers`.
NODE = np.dtype(
    [
        *((name, "i4") for name in ("slot", "first", "end", "activation", "first_reader", "end_reader")),
        ("gain", "f4"),
    ],
    True,
)
# Shared memory starts with the progress. Then come a word for each lane, for three purposes, and a flag.
DRAWN = PROGRESS.itemsize // 4
ROWS, LOSSES, IS_BEST, HEADER = DRAWN + WIDTH, DRAWN + 2 * WIDTH, DRAWN + 3 * WIDTH, DRAWN + 3 * WIDTH + 1


class Plans(NamedTuple):
    """The units of a stage do not depend on each other, so a block's warps share them out."""

    children: Array
    units: Array  # by stage
    stage_start: Array
    sources: Array  # by term, the slot that it reads
    targets: Array  # and its unit's slot
    readers: Array  # the terms, by the slot that they read, so that no two threads add to one error


def for_kernels(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """numba's simulator reads fields as attributes only from records."""
    return np.dtype((np.record, dtype)) if dtype.names and config.ENABLE_CUDASIM else dtype


def plan(programs: Programs, table: Table, descent: Descent, seeds: Array) -> tuple[Plans, Array]:
    """The plans, and each child's progress at its start."""
    count, n_units = len(seeds), len(programs.units)
    plans = Plans(
        np.zeros(count, CHILD),
        np.zeros(n_units, NODE),
        np.zeros(n_units + count, np.int32),
        *(np.zeros_like(programs.sources) for _ in range(3)),
    )
    progress, counts = np.zeros(count, PROGRESS), np.zeros(2 * programs.n_slots, np.int32)
    _plan(programs, table, descent, seeds, new_stages(programs.n_slots), counts, plans, progress)
    return plans, progress


@inline
def _list_readers(program: Program, starts: Array, readers: Array) -> None:
    """A counting sort. Afterwards the readers of a slot are those from `starts[slot]` to `starts[slot + 1]`."""
    for slot in range(len(starts)):
        starts[slot] = 0
    for source in program.sources:
        starts[source] += 1
    for slot in range(1, len(starts)):
        starts[slot] += starts[slot - 1]
    for term in range(len(program.sources) - 1, -1, -1):
        starts[program.sources[term]] -= 1
        readers[starts[program.sources[term]]] = term


@kernel
def _plan(
    programs: Programs,
    table: Table,
    descent: Descent,
    seeds: Array,
    stages: Stages,
    counts: Array,
    plans: Plans,
    progress: Array,
) -> None:
    stream, n_vectors = new_stream(), 3 if descent.rule.kind == EVIDENCE else 2
    for row in range(len(seeds)):
        program, span, child = program_at(programs, row), programs.spans[row], plans.children[row]
        child.unit, child.stage, child.term, child.n_terms = span.unit, span.unit + row, span.term, span.n_terms
        child.n_stages = plan_stages(program, output_slots(table)[1], stages, counts)
        for stage in range(child.n_stages + 1):
            plans.stage_start[child.stage + stage] = span.unit + stages.start[stage]
        _list_readers(program, counts, part(plans.readers, span.term, span.term + span.n_terms))
        for index in range(span.n_units):
            unit, node = stages.units[index], plans.units[span.unit + index]
            node.slot, node.first, node.end = unit.slot, unit.first, unit.end
            node.activation, node.gain = unit.activation, unit.gain
            node.first_reader, node.end_reader = counts[unit.slot], counts[unit.slot + 1]
            child.n_slots = max(child.n_slots, unit.slot + 2)
            for term in range(unit.first, unit.end):
                plans.targets[span.term + term] = unit.slot
        for term in range(span.n_terms):  # The last slot holds zero, which is what a recurrent link reads on data.
            plans.sources[span.term + term] = min(program.sources[term], child.n_slots - 1)
        child.room = (2 * child.n_slots + table.targets.shape[1]) * DEVICE_ROW + n_vectors * child.n_terms
        restart(stream, seeds[row], 0)
        begin_child(progress[row], program, table, descent, stream)
        progress[row].stream = stream[0]
