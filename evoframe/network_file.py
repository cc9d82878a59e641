"""The JSON format of a saved network. docs/network-format.md describes it."""

import math
import re
import sys
from contextlib import suppress
from typing import Annotated, Any, get_args

import numpy as np

from evoframe import bounded_json
from evoframe.bounded_json import require_at_most
from evoframe.coding import Coding
from evoframe.errors import EvoframeError
from evoframe.files import FilePath, write_whole
from evoframe.genomes import Genomes
from evoframe.kernels import LINK, NODE, Array, Genes, Program, activation_name, activation_number
from evoframe.kernels.validation import find_fault
from evoframe.plugin_settings import Between, Count, brief, checked

FORMAT, VERSION = "evoframe-network", 2

_MOST_LINKS, _MOST_NODES = 1_000_000, 250_000
# NumPy pads all text in an array to the longest: the labels, and every prediction.
_LONGEST_LABEL, _MOST_PADDED_TEXT = 1_000, 10_000_000
# One plain type. NumPy would also parse records and shapes of any size, a deprecated "a" and time steps of zero.
_PLAIN_DTYPE = re.compile(r"[<>=|]?(?!a)[A-Za-z_?]{1,12}[0-9]{0,2}(\[([1-9][0-9]{0,8})?[A-Za-z]{1,7}\])?")

_Position = Annotated[int, Between(0, 2**31 - 1)]
_Float32 = Annotated[float, Between(float(np.finfo(np.float32).min), float(np.finfo(np.float32).max))]
_Offset = Annotated[float, Between(-sys.float_info.max, sys.float_info.max)]
_Scale = Annotated[float, Between(0, sys.float_info.max, above=True)]


def write(path: FilePath, program: Program, n_slots: int, coding: Coding) -> None:
    try:
        document = describe(program, n_slots, coding)
        read_document(document)
        data = bounded_json.dump(document)
    except ValueError as error:
        raise EvoframeError(f"Cannot save the network {path}: {error}") from None
    write_whole(path, [data])


def read(path: FilePath) -> tuple[Genomes, Coding]:
    try:
        return read_document(bounded_json.load(path))
    except KeyError as error:
        raise EvoframeError(f"Cannot load the network {path}: a field {error} is missing.") from None
    except RecursionError:
        raise EvoframeError(f"Cannot load the network {path}: it is nested too deeply.") from None
    except ValueError as error:
        raise EvoframeError(f"Cannot load the network {path}: {error}") from None


def describe(program: Program, n_slots: int, coding: Coding) -> dict[str, Any]:
    first_hidden = 1 + len(coding.scaling)
    units = program.units.tolist()
    hidden = [unit for unit in units if unit[0] >= first_hidden]
    units = sorted(unit for unit in units if unit[0] < first_hidden) + hidden
    slots = [*range(1, 1 + coding.n_inputs), *(unit[0] for unit in units)]
    position = {slot: index for index, slot in enumerate(slots)}
    sources, weights = program.sources.tolist(), program.weights.tolist()
    columns = [{"offset": offset, "scale": scale} for offset, scale in coding.scaling.tolist()]
    return {
        "format": FORMAT,
        "version": VERSION,
        "inputs": columns[: coding.n_inputs],
        "outputs": columns[coding.n_inputs :],
        "input_names": None if coding.input_names is None else list(coding.input_names),
        "softmax": coding.softmax,
        "flat_target": coding.flat_target,
        "single_precision": coding.single_precision,
        "labels": describe_labels(coding.labels),
        "nodes": [
            {"activation": activation_name(activation), "gain": gain, "bias": weights[first]}
            for _, first, _, activation, gain in units
        ],
        "links": [
            {
                "source": position[sources[term] % n_slots],
                "target": position[slot],
                "weight": weights[term],
                "recurrent": sources[term] >= n_slots,
            }
            for slot, first, end, _, _ in units
            for term in range(first + 1, end)
        ],
    }


def describe_labels(labels: Array | None) -> dict[str, Any] | None:
    """Labels as JSON holds them, or an error if it cannot."""
    if labels is None:
        return None
    if labels.dtype.kind == "S":
        values = [label.decode("latin-1") for label in labels.tolist()]
    elif labels.dtype.kind in "Mm":
        values = labels.astype(np.int64).tolist()
    else:
        values = [label.item() if isinstance(label, np.generic) else label for label in labels]
    _check_label_values(values)
    # The width of text follows from the values.
    return {"dtype": labels.dtype.kind if labels.dtype.kind in "SU" else labels.dtype.name, "values": values}


def _check_label_values(values: list[Any]) -> None:
    for value in values:
        if type(value) not in (str, int, float, bool) or (type(value) is float and not math.isfinite(value)):
            raise EvoframeError(
                f"JSON cannot hold the label {brief(value)}. To save a network, use text, numbers or NumPy dates."
            )
    longest = max((len(value) for value in values if type(value) is str), default=0)
    if longest > _LONGEST_LABEL or longest * len(values) > _MOST_PADDED_TEXT:
        raise EvoframeError(
            f"the longest of {len(values):,} labels has {longest:,} characters, above the limit of "
            f"{min(_LONGEST_LABEL, _MOST_PADDED_TEXT // len(values)):,} for that many."
        )


def read_document(document: Any) -> tuple[Genomes, Coding]:
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise EvoframeError(f'it lacks "format": "{FORMAT}".')
    if (version := checked("its version", document["version"], Count)) > VERSION:
        raise EvoframeError(f"it has format version {brief(version)}, above {VERSION}. Upgrade evoframe.")
    inputs, outputs, nodes, links = (_objects(document, name) for name in ("inputs", "outputs", "nodes", "links"))
    require_at_most(_MOST_NODES, len(inputs) + len(nodes), "inputs and nodes")
    require_at_most(_MOST_LINKS, len(links), "links")
    if not inputs or not outputs:
        raise EvoframeError("it needs at least one input and one output.")
    if len(nodes) < len(outputs):
        raise EvoframeError(f"it has {len(nodes)} nodes for {len(outputs)} outputs.")
    coding = _read_coding(document)
    return _read_genome(nodes, links, coding), coding


def _objects(document: dict[str, Any], name: str) -> list[dict[str, Any]]:
    items = document[name]
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise EvoframeError(f"its {name} must be a list of objects.")
    return items


def _numbers(items: list[dict[str, Any]], field: str, what: str, annotation: Any) -> list[Any]:
    """One field of each item. `checked` is too slow for a million, so it only words the error."""
    (kind, bounds), values = get_args(annotation), [item[field] for item in items]
    for value in values:
        if type(value) not in (kind, int) or value not in bounds:
            checked(what, value, annotation)
    return values


def _read_labels(described: Any, n_outputs: int, softmax: bool) -> Array:
    if not isinstance(described, dict) or not isinstance(values := described["values"], list):
        raise EvoframeError("its labels must be null, or an object with a dtype and a list of values.")
    if (len(values), n_outputs) != ((n_outputs, n_outputs) if softmax else (2, 1)):
        raise EvoframeError(f"{len(values)} labels do not fit its {n_outputs} outputs.")
    _check_label_values(values)
    dtype = _read_dtype(checked("the labels' dtype", described["dtype"], str))
    mismatch = EvoframeError(f"the labels {brief(values)} do not fit the dtype {dtype}.")
    if dtype.kind != "O" and any((type(value) is str) != (dtype.kind in "SU") for value in values):
        raise mismatch
    try:
        with np.errstate(over="raise"):
            return np.array([value.encode("latin-1") for value in values] if dtype.kind == "S" else values, dtype)
    except (ValueError, ArithmeticError):
        raise mismatch from None


def _read_dtype(name: str) -> np.dtype[Any]:
    with suppress(TypeError, ValueError):
        if _PLAIN_DTYPE.fullmatch(name) and (dtype := np.dtype(name)).kind in "biufOSUMm" and dtype.itemsize <= 8:
            return dtype
    raise EvoframeError(f"labels cannot have the dtype {brief(name)}.")


def _read_coding(document: dict[str, Any]) -> Coding:
    n_inputs, n_outputs = len(document["inputs"]), len(document["outputs"])
    columns, scaling = document["inputs"] + document["outputs"], np.empty((n_inputs + n_outputs, 2))
    scaling[:, 0] = _numbers(columns, "offset", "an offset", _Offset)
    scaling[:, 1] = _numbers(columns, "scale", "a scale", _Scale)
    softmax, flat_target = (checked(name, document[name], bool) for name in ("softmax", "flat_target"))
    labels = None if document["labels"] is None else _read_labels(document["labels"], n_outputs, softmax)
    if flat_target and n_outputs > 1:
        raise EvoframeError("a flat target needs a single output.")
    names = document["input_names"]
    if names is not None and (not isinstance(names, list) or len(names) != n_inputs):
        raise EvoframeError(f"its input_names must be null, or a list of {n_inputs} names.")
    names = checked("input_names", names, tuple[str, ...] | None)
    single = document["version"] > 1 and checked("single_precision", document["single_precision"], bool)
    return Coding(n_inputs, scaling, softmax, labels, flat_target, names, single)


def _read_nodes(described: list[dict[str, Any]], n_inputs: int, n_outputs: int) -> Array:
    nodes = np.zeros(n_inputs + len(described), NODE)
    nodes["id"], nodes["gain"] = np.arange(len(nodes)), 1
    computed = nodes[n_inputs:]
    # Hidden nodes stand in an order in which they can be computed, so each can have a layer of its own.
    computed["layer"] = np.arange(len(described))
    computed["layer"][:n_outputs] = len(described) + 1
    for name in ("bias", "gain"):
        computed[name] = _numbers(described, name, f"a {name}", _Float32)
    computed["activation"] = [activation_number(node["activation"]) for node in described]
    return nodes


def _read_links(described: list[dict[str, Any]]) -> Array:
    links = np.zeros(len(described), LINK)
    links["innovation"], links["enabled"] = np.arange(len(links)), True
    for end in ("source", "target"):
        links[end] = _numbers(described, end, f"a link's {end}", _Position)
    links["weight"] = _numbers(described, "weight", "a weight", _Float32)
    flags = (link["recurrent"] for link in described)
    links["recurrent"] = [
        each if type(each) is bool else checked("a link's recurrent", each, bool) for each in flags
    ]
    return links


def _read_genome(nodes: list[dict[str, Any]], links: list[dict[str, Any]], coding: Coding) -> Genomes:
    widths = coding.n_inputs, coding.n_outputs
    starts = np.array([0, coding.n_inputs + len(nodes)], np.int64), np.array([0, len(links)], np.int64)
    genomes = Genomes(Genes(_read_nodes(nodes, *widths), _read_links(links), *starts, *widths))
    if fault := find_fault(genomes.genes):
        raise EvoframeError(f"it {fault}.")
    return genomes
