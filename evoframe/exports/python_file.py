"""A network as one Python file: the source of `standalone`, followed by the network's numbers."""

import textwrap
from collections.abc import Iterator
from importlib import resources

import numpy as np

from evoframe.coding import Coding
from evoframe.errors import EvoframeError
from evoframe.exports.plan import FIRST_LAYER, Plan
from evoframe.exports.standalone import Product
from evoframe.files import FilePath, write_whole
from evoframe.kernels import Array
from evoframe.network_file import describe_labels

_INDENT = "    "


def write(path: FilePath, plan: Plan, coding: Coding) -> None:
    runner = resources.files(__package__).joinpath("standalone.py").read_bytes()
    try:
        fields = textwrap.indent("\n".join(_fields(plan, coding)), _INDENT)
    except EvoframeError as error:
        raise EvoframeError(f"Cannot export {path}, which takes the labels that `save` takes: {error}") from None
    write_whole(path, [runner, f"\n\nnetwork = Network(\n{fields}\n)\n".encode("ascii")])


def _fields(plan: Plan, coding: Coding) -> Iterator[str]:
    # The user's text is written only by `ascii` of plain str, never by an object's own repr.
    names = coding.input_names and [str.__str__(name) for name in coding.input_names]
    yield f"input_names={names!a},"
    yield f"labels={_labels(coding.labels)},"
    yield f'input_scaling=matrix({_lines(coding.scaling[: coding.n_inputs])}, "float64"),'
    yield f'output_scaling=matrix({_lines(coding.scaling[coding.n_inputs :])}, "float64"),'
    for flag in ("softmax", "flat_target", "single_precision"):
        yield f"{flag}={bool(getattr(coding, flag))},"
    for name in ("output_columns", "remembered", "state_size"):
        yield f"{name}={getattr(plan, name)},"
    yield "layers=["
    for block, layer in enumerate(plan.layers, FIRST_LAYER):
        products = textwrap.indent("\n".join(map(_product, layer)), _INDENT)
        yield textwrap.indent(f"[  # Block {block}\n{products}\n],", _INDENT)
    yield "],"


def _labels(labels: Array | None) -> str:
    if (described := describe_labels(labels)) is None:
        return "None"
    values, dtype = described["values"], described["dtype"]
    if dtype == "S":
        values = [value.encode("latin-1") for value in values]
    return f"np.array({values!a}, {dtype!a})"


def _product(product: Product) -> str:
    fields = (
        f"reads={product.reads},\n"
        f'activation="{product.activation}",\n'
        f'gain=vector("{_line(product.gain)}"),\n'
        f'bias=vector("{_line(product.bias)}"),\n'
        f"weights=matrix({_lines(product.weights)}),"
    )
    return f"Product(\n{textwrap.indent(fields, _INDENT)}\n),"


def _line(numbers: Array) -> str:
    """The fewest digits that give each number back."""
    with np.printoptions(legacy=False):
        return " ".join(map(str, numbers))


def _lines(matrix: Array) -> str:
    return '"""\n' + "".join(f"{_INDENT}{_line(row)}\n" for row in matrix) + '"""'
