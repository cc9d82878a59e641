"""JSON that takes bounded memory to parse, whoever wrote it."""

import json
from typing import Any

from evoframe.errors import EvoframeError
from evoframe.files import FilePath

_MOST_BYTES = 128 * 2**20
# One character outside ASCII can make Python keep the whole text in four bytes a character.
_MOST_BYTES_UNLESS_ASCII = _MOST_BYTES // 4
# Each mark stands for a Python object, of many times its size. These leave room for the largest network.
_MOST_MARKS = {"opening brackets": (b"[{", 1_600_000), "commas": (b",", 5_600_000), "colons": (b":", 5_300_000)}


def load(path: FilePath) -> Any:
    return json.loads(_read_text(path))


def dump(document: Any) -> bytes:
    """Bytes that `load` accepts."""
    data = (json.dumps(document, indent=1, allow_nan=False) + "\n").encode()
    _check_size(data)
    return data


def require_at_most(limit: int, count: int, what: str) -> None:
    if count > limit:
        raise EvoframeError(f"it has {count:,} {what}, above the limit of {limit:,}.")


def _read_text(path: FilePath) -> str:
    with open(path, "rb") as file:
        data = file.read(_MOST_BYTES + 1)
    _check_size(data)
    return data.decode(json.detect_encoding(data), "surrogatepass")


def _check_size(data: bytes) -> None:
    if len(data) > _MOST_BYTES:
        raise EvoframeError(f"it is larger than the limit of {_MOST_BYTES >> 20} MiB.")
    if len(data) > _MOST_BYTES_UNLESS_ASCII and not data.isascii():
        raise EvoframeError(
            f"it is larger than the limit of {_MOST_BYTES_UNLESS_ASCII >> 20} MiB for a file that is not ASCII. "
            "Write other characters as \\u escapes."
        )
    for what, (marks, limit) in _MOST_MARKS.items():
        require_at_most(limit, sum(map(data.count, marks)), what)
