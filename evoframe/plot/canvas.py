"""What all pictures share: their axes, colours and plain text."""

import io
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from evoframe.errors import EvoframeError
from evoframe.kernels import Array
from evoframe.network import Network
from evoframe.records import Result

# These stay apart for readers who cannot tell red from green.
BLUE, ORANGE, GREY = "#0072b2", "#d55e00", "#555555"
INCHES = (6.4, 4.0)
# For users' text, which must reach neither TeX nor matplotlib's own reader of formulas.
AS_TYPED: dict[str, Any] = {"parse_math": False, "usetex": False}
_FOR_FILES: dict[str, Any] = {"svg.fonttype": "none", "svg.hashsalt": ""}
_LONGEST_TEXT, _WIDE_RANGE = 28, 30


def axes(given: Axes | None, inches: tuple[float, float] = INCHES) -> Axes:
    if given is None:
        from matplotlib import pyplot

        return pyplot.subplots(figsize=inches, layout="constrained")[1]
    if not isinstance(given, Axes):
        raise EvoframeError(f"ax must be one matplotlib Axes, not {type(given).__name__}.")
    return given


def as_result(given: Any) -> Result:
    if not isinstance(given, Result):
        raise EvoframeError(f"This picture needs the result of a run, not {type(given).__name__}.")
    return given


def as_network(given: Any) -> Network:
    if not isinstance(given, Network | Result):
        raise EvoframeError(f"This picture needs a network or the result of a run, not {type(given).__name__}.")
    return given.network if isinstance(given, Result) else given


def plain(value: Any) -> str:
    """A user's name or label on one short line. Long ones mostly differ at an end."""
    text, half = "".join(letter if letter.isprintable() else " " for letter in str(value)), _LONGEST_TEXT // 2
    return text if len(text) <= _LONGEST_TEXT else f"{text[: half - 1]}…{text[-half:]}"


def add_legend(ax: Axes, handles: Sequence[Any], labels: Iterable[str], **style: Any) -> None:
    """The texts are set afterwards, since matplotlib may hide a label that starts with an underscore."""
    legend = ax.legend(handles, ["?"] * len(handles), **style)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, **AS_TYPED)


def is_wide(values: Array) -> bool:
    """Whether they call for a logarithmic axis."""
    values = values[np.isfinite(values)]
    return bool(len(values) and 0 < values.min() < values.max() / _WIDE_RANGE)


def rendered(
    draw: Callable[[Axes], Any], kind: Literal["png", "svg"], inches: tuple[float, float] = INCHES
) -> bytes:
    """Without pyplot, so that no window opens, and in the default style, since the user's may need other files.

    In SVG text stays text, for which the viewer finds a font.
    """
    with matplotlib.style.context(["default", _FOR_FILES]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure, out = Figure(inches, layout="constrained"), io.BytesIO()
        draw(figure.subplots())
        figure.savefig(out, format=kind, dpi=144, metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return out.getvalue()
