"""What all pictures share: their axes, colours and plain text."""

import io
import warnings
from collections.abc import Callable
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from evoframe.errors import EvoframeError
from evoframe.network import Network
from evoframe.records import Result

# These stay apart for readers who cannot tell red from green.
BLUE, ORANGE, GREY = "#0072b2", "#d55e00", "#555555"
INCHES = (6.4, 4.0)
_LONGEST_TEXT = 28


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
    """A user's name or label, on one short line, and never read as a formula."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(value))
    return (text if len(text) <= _LONGEST_TEXT else text[: _LONGEST_TEXT - 1] + "…").replace("$", r"\$")


def as_svg(draw: Callable[[Axes], Any], inches: tuple[float, float] = INCHES) -> str:
    """Without pyplot, so that no window opens. Text stays text, for which the viewer finds a font."""
    figure, out = Figure(inches, layout="constrained"), io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": ""}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        draw(figure.subplots())
        figure.savefig(out, format="svg", dpi=144, metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return out.getvalue()
