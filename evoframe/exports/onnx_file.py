"""A network as an ONNX model. docs/shipping.md lists its inputs and outputs."""

import json
from importlib import metadata
from typing import Any

import numpy as np

from evoframe.coding import Coding
from evoframe.errors import EvoframeError
from evoframe.exports.plan import Plan
from evoframe.exports.standalone import Product, Read
from evoframe.files import FilePath, write_whole
from evoframe.kernels import Array

try:
    from onnx import TensorProto, helper, numpy_helper
except ImportError:
    raise EvoframeError("to_onnx needs onnx. Install evoframe with its extra [onnx].") from None

# Those of ONNX 1.6, from 2019.
_OPSET, _IR_VERSION = 11, 6
_OPERATORS = {"sigmoid": "Sigmoid", "tanh": "Tanh", "relu": "Relu", "sine": "Sin", "abs": "Abs"}
# Scaling within these sizes neither overflows float32 nor loses digits to subnormal numbers.
_SMALLEST_SCALE, _LARGEST = 1e-30, 1e30


class _Graph:
    """A model under construction. Values go by name, and an array among an operator's inputs is a constant."""

    def __init__(self) -> None:
        self.model = helper.make_model(
            helper.make_graph([], "network", [], []),
            opset_imports=[helper.make_opsetid("", _OPSET)],
            ir_version=_IR_VERSION,
            producer_name="evoframe",
            producer_version=metadata.version("evoframe"),
        )
        self.blocks: list[str] = []
        self._graph = self.model.graph
        self._selections: dict[tuple[int, ...], str] = {}

    def input(self, name: str, shape: list[int | str], default: Array | None = None) -> str:
        self._graph.input.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, shape))
        return name if default is None else self._constant(default, name)

    def output(self, name: str, value: str, shape: list[int | str], dtype: Any = np.float32) -> None:
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self._graph.node.append(helper.make_node("Identity", [value], [name]))
        self._graph.output.append(helper.make_tensor_value_info(name, kind, shape))

    def apply(self, operator: str, *inputs: str | Array, **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        result = f"v{len(self._graph.node)}"
        self._graph.node.append(helper.make_node(operator, names, [result], **attributes))
        return result

    def join(self, parts: list[str]) -> str:
        return parts[0] if len(parts) == 1 else self.apply("Concat", *parts, axis=1)

    def read(self, reads: list[Read]) -> str:
        return self.join(
            [self.blocks[at] if columns is None else self._select(at, columns) for at, columns in reads]
        )

    def _select(self, block: int, columns: list[int]) -> str:
        if (key := (block, *columns)) not in self._selections:
            self._selections[key] = self.apply("Gather", self.blocks[block], np.array(columns, np.int64), axis=1)
        return self._selections[key]

    def _constant(self, array: Array, name: str = "") -> str:
        name = name or f"c{len(self._graph.initializer)}"
        self._graph.initializer.append(numpy_helper.from_array(array, name))
        return name


def write(path: FilePath, plan: Plan, coding: Coding) -> None:
    graph = _Graph()
    rows = graph.input("input", ["rows", coding.n_inputs])
    graph.blocks.append(_scale_inputs(graph, rows, coding.scaling[: coding.n_inputs]))
    graph.blocks.append(_state(graph, rows, plan.state_size) if plan.state_size else "")
    for layer in plan.layers:
        graph.blocks.append(graph.join([_compute(graph, product) for product in layer]))
    unscaled = graph.read([(-1, plan.output_columns)])
    graph.blocks.append(graph.apply("Softmax", unscaled, axis=1) if coding.softmax else unscaled)
    bounded = all(product.activation == "tanh" for product in plan.layers[-1])
    outputs = _scale_outputs(graph, graph.blocks[-1], coding.scaling[coding.n_inputs :], bounded)
    graph.output("output", outputs, ["rows", coding.n_outputs])
    notes = {"input_names": json.dumps(coding.input_names)} if coding.input_names else {}
    if coding.labels is not None:
        labels = _labels(coding.labels)
        graph.output("label", _choose(graph, outputs, labels, coding.softmax), ["rows"], labels.dtype)
        notes["labels"] = json.dumps(labels.tolist())
    if plan.state_size:
        graph.output("next_state", graph.read(plan.remembered), ["rows", plan.state_size])
    helper.set_model_props(graph.model, notes)
    write_whole(path, [graph.model.SerializeToString()])


def _state(graph: _Graph, rows: str, size: int) -> str:
    """An input that has an initializer may be left out. That one row of zeros is repeated for every row."""
    state = graph.input("state", ["state_rows", size], default=np.zeros((1, size), np.float32))
    n_rows = graph.apply("Gather", graph.apply("Shape", rows), np.array([0], np.int64))
    return graph.apply("Expand", state, graph.apply("Concat", n_rows, np.array([size], np.int64), axis=0))


def _compute(graph: _Graph, product: Product) -> str:
    sums = graph.apply("Gemm", graph.read(product.reads), product.weights, product.bias)
    if (product.gain != 1).any():
        sums = graph.apply("Mul", sums, product.gain)
    if product.activation == "gaussian":
        return graph.apply("Exp", graph.apply("Neg", graph.apply("Mul", sums, sums)))
    return sums if product.activation == "identity" else graph.apply(_OPERATORS[product.activation], sums)


def _scale_inputs(graph: _Graph, values: str, scaling: Array) -> str:
    """A large offset is taken off in two parts, since what float32 rounds away can be much of the scale."""
    offset, scale = scaling.T
    rounded = offset.astype(dtype := _precision(scaling))
    steps = [("Sub", rounded, 0), ("Sub", offset - rounded, 0), ("Div", scale, 1)]
    return _arithmetic(graph, values, steps, dtype)


def _scale_outputs(graph: _Graph, values: str, scaling: Array, bounded: bool) -> str:
    offset, scale = scaling.T
    steps: list[tuple[str, Array, float]] = [("Mul", scale, 1), ("Add", offset, 0)]
    if bounded:  # Rounding must not take an action out of its space.
        steps += [("Max", offset - scale, -np.inf), ("Min", offset + scale, np.inf)]
    return _arithmetic(graph, values, steps, _precision(scaling))


def _precision(scaling: Array) -> type:
    """float32 wherever it will do, since many runtimes have no float64."""
    return np.float32 if abs(scaling).max() < _LARGEST and scaling[:, 1].min() > _SMALLEST_SCALE else np.float64


def _arithmetic(graph: _Graph, values: str, steps: list[tuple[str, Array, Any]], dtype: type) -> str:
    """Each step is an operator, its operand for each column, and the operand with which it would do nothing."""
    if dtype is np.float64:
        values = graph.apply("Cast", values, to=TensorProto.DOUBLE)
    for operator, operand, neutral in steps:
        if (operand != neutral).any():
            values = graph.apply(operator, values, operand.astype(dtype))
    return graph.apply("Cast", values, to=TensorProto.FLOAT) if dtype is np.float64 else values


def _labels(labels: Array) -> Array:
    """Flags, int64, float64 or else text: the types that every binding of a runtime can hand over."""
    if labels.dtype.kind == "O" and all(isinstance(label, int | float | np.number | np.bool_) for label in labels):
        labels = np.array(labels.tolist())
    kind = labels.dtype.kind
    if kind == "b":
        return labels
    if kind == "f" or (kind in "iu" and labels.max() < 2**63):
        return labels.astype(np.float64 if kind == "f" else np.int64)
    texts = (label.decode("latin-1") if isinstance(label, bytes) else str(label) for label in labels)
    return np.array([text.encode(errors="backslashreplace").decode() for text in texts], object)


def _choose(graph: _Graph, outputs: str, labels: Array, softmax: bool) -> str:
    if softmax:
        return graph.apply("Gather", labels, graph.apply("ArgMax", outputs, axis=1, keepdims=0))
    probability = graph.apply("Gather", outputs, np.array(0, np.int64), axis=1)
    second = graph.apply("Greater", probability, np.array(0.5, np.float32))
    return graph.apply("Gather", labels, graph.apply("Cast", second, to=TensorProto.INT64))
