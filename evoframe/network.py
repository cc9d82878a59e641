"""A network, ready to use: what a run returns, and what a fitness function is handed."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from evoframe import network_file
from evoframe.arrays import VALUES_IN_A_BLOCK, block_slices
from evoframe.coding import Coding
from evoframe.errors import EvoframeError
from evoframe.files import FilePath
from evoframe.genomes import Genomes
from evoframe.kernels import Array, Program, Programs, activation_name, decode, lane_buffer
from evoframe.kernels.calls import NOT_FINITE, PLAIN, UNREAD, direct
from evoframe.kernels.forward import answer_rows
from evoframe.kernels.programs import split, with_weights
from evoframe.kernels.stepping import CompiledNetwork, answer_each, new_state

if TYPE_CHECKING:
    import networkx as nx

# Up to this many rows times weights, one row after another takes less time than setting up the lanes.
_LITTLE_WORK = 2000


class Network:
    """The nodes and links of a genome that can affect an output, with the task's scaling and labels."""

    __slots__ = ("_coding", "_n_slots", "_program", "_state")

    def __init__(self, program: Program, n_slots: int, coding: Coding) -> None:
        self._program, self._n_slots, self._coding = program, n_slots, coding
        self._state: Array | None = None

    @property
    def n_inputs(self) -> int:
        return self._coding.n_inputs

    @property
    def n_outputs(self) -> int:
        return self._coding.n_outputs

    @property
    def n_hidden(self) -> int:
        return len(self._program.units) - self.n_outputs

    @property
    def n_links(self) -> int:
        """Biases are not counted."""
        return len(self._program.sources) - len(self._program.units)

    @property
    def labels(self) -> Array | None:
        """A classifier's classes, in the order of its outputs. A single output is the second's probability."""
        return self._coding.labels

    def __repr__(self) -> str:
        sizes = f"{self.n_inputs} inputs, {self.n_hidden} hidden, {self.n_outputs} outputs"
        return f"<Network: {sizes}, {self.n_links} links>"

    def _repr_svg_(self) -> str:
        from evoframe.report import network_svg

        return network_svg(self)

    def __setstate__(self, state: tuple[None, dict[str, Any]]) -> None:
        """Unpickled where one of its activations is not registered, it would answer NaN."""
        for name, value in state[1].items():
            setattr(self, name, value)
        for number in set(self._program.units["activation"].tolist()):
            activation_name(number)

    def __call__(self, rows: ArrayLike) -> Array:
        """Outputs of shape (rows, outputs), or a flat array for one flat row.

        Each row is answered by itself, as `step` would after `reset`.
        """
        coding, state, out = self._coding, new_state(self._n_slots), np.empty(self._coding.n_outputs)
        if direct.step(self._program, coding.scaling, coding.softmax, state, id(rows), PLAIN, out) >= 0:
            return out
        shape: tuple[int, ...] = getattr(rows, "shape", ())
        if len(shape) != 2 or shape[0] * shape[1] <= VALUES_IN_A_BLOCK:
            return self._answer(coding.inputs(rows), state)
        # Only one block at a time is converted to float64.
        by_position: Any = getattr(rows, "iloc", rows)
        out = np.empty((shape[0], self.n_outputs))
        for part in block_slices(shape):
            out[part] = self._answer(coding.inputs(by_position[part]), state)
        return out

    def predict(self, rows: ArrayLike) -> Any:
        """A classifier's labels, or else values, in the shape in which the task's targets came."""
        return self._coding.predictions(self(rows))

    def step(self, observation: ArrayLike) -> Array:
        """The flat array of outputs for one observation. Recurrent state is kept until `reset`."""
        if self._state is None:
            self._state = new_state(self._n_slots)
        if self._advance(observation, self._state, out := np.empty(self._coding.n_outputs)) == NOT_FINITE:
            raise _not_finite()
        return out

    def reset(self) -> None:
        """Forget the recurrent state."""
        self._state = None

    def policy(self) -> Callable[[ArrayLike], Any]:
        """A function for one episode: `predict` of one observation, but with recurrent state, as `step` has.

        It gives None for an observation that is not finite.
        """
        coding, state, outputs = self._coding, new_state(self._n_slots), np.empty(self.n_outputs)
        labels = coding.labels if coding.softmax else None

        def act(observation: ArrayLike) -> Any:
            if (largest := self._advance(observation, state, outputs)) == NOT_FINITE:
                return None
            return coding.predictions(outputs.copy()) if labels is None else labels[largest]

        return act

    def compiled(self) -> CompiledNetwork:
        """For `evoframe.kernels.step` in a numba function. It has a recurrent state of its own, which is reset."""
        coding = self._coding
        return CompiledNetwork(
            self._program, coding.scaling, coding.softmax, new_state(self._n_slots), np.zeros(self.n_outputs)
        )

    def save(self, path: FilePath) -> None:
        """Write the network as JSON. A file already there is replaced only once the new one is whole."""
        network_file.write(path, self._program, self._n_slots, self._coding)

    def to_onnx(self, path: FilePath) -> None:
        """Write an ONNX model whose first output is `self(rows)`, for float32 rows. It needs the extra `onnx`."""
        from evoframe.exports import onnx_file, plan

        onnx_file.write(path, plan.make_plan(self._program, self._n_slots, self._coding), self._coding)

    def to_python(self, path: FilePath) -> None:
        """Write a module that needs only NumPy. Its `network` can be called, and has `predict`, `step`, `reset`."""
        from evoframe.exports import plan, python_file

        python_file.write(path, plan.make_plan(self._program, self._n_slots, self._coding), self._coding)

    @staticmethod
    def load(path: FilePath) -> "Network":
        return networks_of(*network_file.read(path))[0]

    def describe(self) -> dict[str, Any]:
        """What `save` writes, as a dictionary."""
        return network_file.describe(self._program, self._n_slots, self._coding)

    def to_networkx(self) -> "nx.MultiDiGraph":
        """A graph of the inputs, outputs and hidden nodes, numbered in that order, with the fields of a saved file.

        Each node also has its `kind`. A recurrent link can run beside an ordinary one, hence the multigraph.
        """
        import networkx as nx

        described = network_file.describe(self._program, self._n_slots, replace(self._coding, labels=None))
        graph, nodes, outputs = nx.MultiDiGraph(), described["nodes"], described["outputs"]
        names = described["input_names"] or [None] * self.n_inputs
        attributes = [
            {"kind": "input", "name": name, **column}
            for name, column in zip(names, described["inputs"], strict=True)
        ]
        attributes += [{"kind": "output", **node, **column} for node, column in zip(nodes, outputs, strict=False)]
        attributes += [{"kind": "hidden", **node} for node in nodes[len(outputs) :]]
        graph.add_nodes_from(enumerate(attributes))
        graph.add_edges_from((link.pop("source"), link.pop("target"), link) for link in described["links"])
        return graph

    def _advance(self, observation: ArrayLike, state: Array, out: Array) -> int:
        """Fill `out`. Returns the index of its largest value, or NOT_FINITE."""
        coding = self._coding
        outcome = direct.step(self._program, coding.scaling, coding.softmax, state, id(observation), PLAIN, out)
        if outcome != UNREAD:
            return outcome
        if (row := coding.inputs(observation)).shape != (coding.n_inputs,):
            raise self._wrong_shape(row)
        return self._advance(row.view(np.float64), state, out)  # An unpickled array has its own copy of the dtype.

    def _answer(self, rows: Array, scratch: Array) -> Array:
        coding, program = self._coding, self._program
        if rows.ndim not in (1, 2) or rows.shape[-1] != coding.n_inputs:
            raise self._wrong_shape(rows)
        if rows.ndim == 1:
            return self._answer(rows[np.newaxis], scratch)[0]
        if len(rows) > 1 and len(rows) * len(program.weights) > _LITTLE_WORK:
            return answer(with_weights(program, self._n_slots, program.weights[np.newaxis]), coding, rows)[0]
        out = np.empty((len(rows), coding.n_outputs))
        if not answer_each(program, coding.scaling, coding.softmax, scratch, rows, out):
            raise _not_finite()
        return out

    def _wrong_shape(self, rows: Array) -> EvoframeError:
        return EvoframeError(f"The network takes {self.n_inputs} inputs a row, but got shape {rows.shape}.")


def _not_finite() -> EvoframeError:
    return EvoframeError("The input holds NaN, an infinite value or one too large for float32.")


def answer(programs: Programs, coding: Coding, rows: Array) -> Array:
    """Outputs of shape (programs, rows, outputs), for a contiguous float64 matrix of the right width."""
    out = np.empty((len(programs.spans), len(rows), coding.n_outputs))
    if not answer_rows(programs, coding.scaling, coding.softmax, rows, lane_buffer(3 * programs.n_slots), out):
        raise _not_finite()
    return out


def networks_in(programs: Programs, coding: Coding) -> list[Network]:
    return [Network(program, programs.n_slots, coding) for program in split(programs)]


def networks_of(genomes: Genomes, coding: Coding) -> list[Network]:
    return networks_in(decode(genomes.genes)[0], coding)
