"""How much each node's value varies over rows of data, which says what removing it would cost."""

import numpy as np

from evoframe.kernels.compiler import Array, kernel
from evoframe.kernels.forward import forward
from evoframe.kernels.genes import Genes
from evoframe.kernels.lanes import WIDTH, load, total
from evoframe.kernels.losses import Batch, Table, load_rows, new_batch, output_slots, weighted
from evoframe.kernels.memory import part
from evoframe.kernels.programs import Programs, decode, program_at


def measure_activity(genes: Genes, table: Table) -> tuple[Array, Array]:
    """The mean and the deviation of each node gene's value. Both are 0 if it cannot affect an output."""
    programs, moments = decode(genes)[0], np.zeros((len(genes.nodes), 2))
    _add_moments(programs, table, new_batch(table, programs.n_slots), genes.node_start, moments)
    weight = table.row_weights[table.rows].sum() if len(table.row_weights) else len(table.rows)
    moments[~np.isfinite(moments)] = 0
    mean, square = moments[:, 0] / (weight or 1), moments[:, 1] / (weight or 1)
    return mean, np.sqrt(np.maximum(square - mean**2, 0))


@kernel
def _add_moments(programs: Programs, table: Table, batch: Batch, node_start: Array, moments: Array) -> None:
    first_output, first_hidden = output_slots(table)
    for first in range(0, len(table.rows), WIDTH):
        count = min(WIDTH, len(table.rows) - first)
        load_rows(table, part(table.rows, first, first + count), batch)
        for row in range(len(programs.spans)):
            program = program_at(programs, row)
            forward(program, batch.values, batch.errors, first_hidden)
            for index in range(1 - first_output, len(program.units)):  # The inputs, then the units.
                slot = -index if index < 0 else program.units[index].slot
                values = load(batch.values, slot)
                moments[node_start[row] + slot - 1, 0] += total(weighted(table, batch, count, values))
                moments[node_start[row] + slot - 1, 1] += total(weighted(table, batch, count, values * values))
