"""Python values as JSON, and back with their types. What JSON lacks is an object with its kind under "$"."""

import base64
import json
import reprlib
from collections.abc import Callable
from typing import Any

import numpy as np

from evoframe.errors import EvoframeError
from evoframe.genomes import Genomes
from evoframe.kernels import LINK, NODE, Array, Genes, activation_name, activation_number
from evoframe.kernels.validation import find_fault
from evoframe.standing import PLAIN_TYPES
from evoframe.tasks.base import Task

_ARRAY_KINDS = "biufcmMSU"
# Genes are numbered upward, and must not overflow.
HIGHEST_NUMBER = 2**62


def refuse(value: Any) -> Any:
    raise EvoframeError(
        f"a checkpoint cannot hold {reprlib.repr(value)}, of the type {type(value).__name__}. It takes None, "
        "numbers, text, NumPy arrays and Genomes, and lists, tuples, sets and dictionaries of them."
    )


def encode(value: Any, otherwise: Callable[[Any], Any] = refuse) -> Any:
    """For `as_line`."""
    kind = type(value)
    if kind in PLAIN_TYPES:
        return value
    if kind is dict and "$" not in value and all(type(key) is str for key in value):
        return {key: encode(each, otherwise) for key, each in value.items()}
    if kind in (dict, list, tuple, set):
        items = [encode(each, otherwise) for each in (map(list, value.items()) if kind is dict else value)]
        return items if kind is list else {"$": kind.__name__, "items": items}
    if (kind is np.ndarray or isinstance(value, np.generic)) and value.dtype.kind in _ARRAY_KINDS:
        shape = {"$": "array", "shape": value.shape} if kind is np.ndarray else {"$": "scalar"}
        array = np.asarray(value)
        return {**shape, "dtype": array.dtype.str, "data": base64.b64encode(array.tobytes())}
    if kind is Genomes:
        return {"$": "genomes", **encode(_columns(value))}
    return otherwise(value)


def decode(text: str, task: Task) -> Any:
    """Any genomes in it are valid, and for this task."""

    def rebuild(fields: dict[str, Any]) -> Any:
        match fields.get("$"):
            case None:
                return fields
            case "dict" | "tuple" | "set" as kind:
                return {"dict": dict, "tuple": tuple, "set": set}[kind](fields["items"])
            case "array":
                return _flat_array(fields).reshape(fields["shape"]).copy()
            case "scalar":
                return _flat_array(fields).reshape(())[()]
            case "genomes":
                return _genomes(fields, task)
        raise EvoframeError(f"it holds a value of the unknown kind {reprlib.repr(fields['$'])}.")

    return json.loads(text, object_hook=rebuild)


def column(what: str, value: Any, dtype: Any, length: int | None = None) -> Array:
    """`value`, if it is a flat array of this type, in any byte order."""
    if not isinstance(value, np.ndarray) or value.ndim != 1 or not np.can_cast(value.dtype, dtype, "equiv"):
        raise EvoframeError(f"{what} is not a flat array of {np.dtype(dtype)}.")
    if length is not None and len(value) != length:
        raise EvoframeError(f"{what} has {len(value)} values, not {length}.")
    return value.astype(dtype, copy=False)


def _columns(genomes: Genomes) -> dict[str, Any]:
    """By field, because a record's padding holds whatever was in memory."""
    nodes, links = ({name: records[name] for name in records.dtype.names or ()} for records in genomes.genes[:2])
    used = np.unique(nodes["activation"])
    nodes["activation"] = used.searchsorted(nodes["activation"]).astype(np.int32)
    starts = {name: getattr(genomes.genes, name) for name in ("node_start", "link_start")}
    return {"nodes": nodes, "links": links, **starts, "activations": list(map(activation_name, used.tolist()))}


def _flat_array(fields: dict[str, Any]) -> Array:
    name = fields["dtype"]
    if not (isinstance(name, str) and name[:1] in "<>|" and name[1:2] in _ARRAY_KINDS and "," not in name):
        raise EvoframeError(f"it holds an array of the dtype {reprlib.repr(name)}.")
    return np.frombuffer(base64.b64decode(fields["data"], validate=True), name)


def _records(columns: dict[str, Any], dtype: Any) -> Array:
    records = np.zeros(len(columns[dtype.names[0]]), dtype)
    for name in dtype.names:
        values = column(f"the genes' {name}", columns[name], dtype[name], len(records))
        records[name] = values.view(np.uint8) != 0 if values.dtype == np.bool_ else values
    numbers = records[dtype.names[0]]
    if ((numbers < 0) | (numbers > HIGHEST_NUMBER)).any():
        raise EvoframeError("it holds a gene whose number is out of range.")
    return records


def _genomes(fields: dict[str, Any], task: Task) -> Genomes:
    nodes, links = _records(fields["nodes"], NODE), _records(fields["links"], LINK)
    numbers = np.array([activation_number(name) for name in fields["activations"]], np.int32)
    nodes["activation"] = numbers[nodes["activation"]]
    node_start, link_start = (column(name, fields[name], np.int64) for name in ("node_start", "link_start"))
    genomes = Genomes(Genes(nodes, links, node_start, link_start, task.n_inputs, task.n_outputs))
    if fault := find_fault(genomes.genes):
        raise EvoframeError(f"it holds a genome that {fault}.")
    return genomes
