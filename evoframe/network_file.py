"""The JSON format of a saved network. docs/network-format.md describes it."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np

from evoframe.coding import Coding
from evoframe.errors import EvoframeError
from evoframe.files import FilePath, write_whole
from evoframe.genomes import Genomes
from evoframe.kernels import ACTIVATIONS, LINK, NODE, Array, Genes, Program
from evoframe.kernels.validation import find_fault
from evoframe.plugin_settings import Between, Count, Positive, checked

FORMAT, VERSION = "evoframe-network", 1

_Position = Annotated[int, Between(0, 2**31 - 1)]
_Float32 = Annotated[float, Between(float(np.finfo(np.float32).min), float(np.finfo(np.float32).max))]


def write(path: FilePath, program: Program, n_slots: int, coding: Coding) -> None:
    text = json.dumps(describe(program, n_slots, coding), indent=1, allow_nan=False) + "\n"
    write_whole(path, [text.encode()])


def read(path: FilePath) -> tuple[Genomes, Coding]:
    data = Path(path).read_bytes()
    try:
        document = json.loads(data)
        if not isinstance(document, dict) or document.get("format") != FORMAT:
            raise EvoframeError(f'it lacks "format": "{FORMAT}".')
        if (version := checked("its version", document["version"], Count)) > VERSION:
            raise EvoframeError(f"it has format version {version}, above {VERSION}. Upgrade evoframe.")
        coding = _read_coding(document)
        return _read_genome(document, coding), coding
    except KeyError as error:
        raise EvoframeError(f"Cannot load the network {path}: a field {error} is missing.") from None
    except (TypeError, ValueError, OverflowError, RecursionError) as error:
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
        "input_names": coding.input_names,
        "softmax": coding.softmax,
        "flat_target": coding.flat_target,
        "labels": describe_labels(coding.labels),
        "nodes": [
            {"activation": ACTIVATIONS[activation], "gain": gain, "bias": weights[first]}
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
    for value in values:
        if type(value) not in (str, int, float, bool):
            raise EvoframeError(
                f"JSON cannot hold the label {value!r}. To save a network, use text, numbers or NumPy dates."
            )
    # The width of text follows from the values.
    return {"dtype": labels.dtype.kind if labels.dtype.kind in "SU" else labels.dtype.name, "values": values}


def _read_labels(described: dict[str, Any]) -> Array:
    kind = checked("the labels' dtype", described["dtype"], str)
    dtype, values = np.dtype(kind), described["values"]
    if dtype.kind not in "biufOSUMm" or dtype.itemsize > 8:
        raise EvoframeError(f"labels cannot have the dtype {kind!r}.")
    return np.array([str.encode(value, "latin-1") for value in values] if dtype.kind == "S" else values, dtype)


def _read_coding(document: dict[str, Any]) -> Coding:
    inputs, outputs = list(document["inputs"]), list(document["outputs"])
    if not inputs or not outputs:
        raise EvoframeError("it needs at least one input and one output.")
    scaling = [
        (checked("an offset", column["offset"], float), checked("a scale", column["scale"], Positive))
        for column in inputs + outputs
    ]
    softmax, flat_target = (checked(name, document[name], bool) for name in ("softmax", "flat_target"))
    labels = None if document["labels"] is None else _read_labels(document["labels"])
    if labels is not None and (labels.shape, len(outputs)) != (
        ((len(outputs),), len(outputs)) if softmax else ((2,), 1)
    ):
        raise EvoframeError(f"{labels.size} labels do not fit its {len(outputs)} outputs.")
    if flat_target and len(outputs) > 1:
        raise EvoframeError("a flat target needs a single output.")
    names = checked("input_names", document["input_names"], tuple[str, ...] | None)
    if names is not None and len(names) != len(inputs):
        raise EvoframeError(f"it has {len(names)} names for {len(inputs)} inputs.")
    return Coding(len(inputs), np.array(scaling), softmax, labels, flat_target, names)


def _read_genome(document: dict[str, Any], coding: Coding) -> Genomes:
    n_inputs, n_outputs, described = coding.n_inputs, coding.n_outputs, document["nodes"]
    if len(described) < n_outputs:
        raise EvoframeError(f"it has {len(described)} nodes for {n_outputs} outputs.")
    nodes = [(position, 0, 0.0, 1.0, 0) for position in range(n_inputs)]
    for index, node in enumerate(described):
        # Hidden nodes stand in an order in which they can be computed, so each can have a layer of its own.
        layer = len(described) + 1 if index < n_outputs else index
        bias, gain = (checked(f"a {name}", node[name], _Float32) for name in ("bias", "gain"))
        activation = checked("an activation", node["activation"], Literal[ACTIVATIONS])
        nodes.append((n_inputs + index, layer, bias, gain, ACTIVATIONS.index(activation)))
    links = [
        (
            index,
            *(checked(f"a link's {end}", link[end], _Position) for end in ("source", "target")),
            checked("a weight", link["weight"], _Float32),
            True,
            checked("a link's recurrent", link["recurrent"], bool),
        )
        for index, link in enumerate(document["links"])
    ]
    starts = np.array([0, len(nodes)], np.int64), np.array([0, len(links)], np.int64)
    genomes = Genomes(Genes(np.array(nodes, NODE), np.array(links, LINK), *starts, n_inputs, n_outputs))
    if fault := find_fault(genomes.genes):
        raise EvoframeError(f"it {fault}.")
    return genomes
