"""Errors that name the cause and say what to do next."""

from collections.abc import Iterable
from difflib import get_close_matches


class EvoframeError(ValueError):
    """A mistake in what evoframe was given: a name, a setting, data, a file or a plugin's result."""


class NoGradients(EvoframeError):
    """A trainer wants gradients that the run cannot give."""


def suggest(name: str, valid: Iterable[str]) -> str:
    """A sentence with the valid name nearest to `name`, or with all of them if none is near."""
    names = sorted(valid)
    nearest = get_close_matches(name, names, n=1) or get_close_matches(name.lower(), names, n=1)
    if nearest:
        return f"Did you mean {nearest[0]!r}?"
    return f"Choose from: {', '.join(names)}." if names else "There are none."


def shown(value: object) -> str:
    """A function or a class by its name, and anything else as its repr."""
    return getattr(value, "__name__", None) or repr(value)
