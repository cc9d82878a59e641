"""The frame of a checkpoint: a header that vouches for the lines that follow."""

import json
import uuid
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from evoframe.errors import EvoframeError
from evoframe.files import FilePath, write_whole
from evoframe.plugin_settings import Count, checked

FORMAT, VERSION = "evoframe-checkpoint", 1
_LONGEST_HEADER = 1000
_HELD = uuid.uuid4().hex


def as_line(document: Any) -> bytes:
    return b"".join(line_in_parts(document))


def line_in_parts(document: Any) -> list[bytes]:
    """Any bytes in it become text, and must need no escapes. They are parts of their own, and are not copied."""
    held: list[bytes] = []

    def hold(data: bytes) -> str:
        if type(data) is not bytes:
            raise TypeError(f"JSON cannot hold a {type(data).__name__}.")
        held.append(data)
        return _HELD

    around = json.dumps(document, separators=(",", ":"), default=hold).encode().split(_HELD.encode())
    return [part for pair in zip(around, [*held, b"\n"], strict=True) for part in pair]


def _checksum(parts: Sequence[bytes | bytearray]) -> int:
    checksum = 0
    for part in parts:
        checksum = zlib.crc32(part, checksum)
    return checksum


def write_lines(path: FilePath, parts: Sequence[bytes | bytearray]) -> None:
    header = {"format": FORMAT, "version": VERSION, "bytes": sum(map(len, parts)), "crc32": _checksum(parts)}
    write_whole(path, [as_line(header), *parts])


def read_lines(path: FilePath) -> list[str]:
    with Path(path).open("rb", buffering=2**20) as file:
        first = file.readline(_LONGEST_HEADER)
        if not first.endswith(b"\n") and f'{{"format":"{FORMAT}"'.encode().startswith(first[:31]):
            raise EvoframeError(f"it is cut short, at {len(first)} bytes.")
        if f'"{FORMAT}"'.encode() not in first:
            raise EvoframeError(f'it is no checkpoint: its first line lacks "format":"{FORMAT}".')
        header = json.loads(first)
        checked_version(header["version"], VERSION)
        lines = file.readlines()
    if (size := sum(map(len, lines))) < header["bytes"]:
        raise EvoframeError(f"it is cut short: {size:,} of {header['bytes']:,} bytes follow its header.")
    if _checksum(lines) != header["crc32"]:
        raise EvoframeError("it is damaged: its checksum is wrong.")
    return [line.decode() for line in lines]


def checked_version(value: Any, newest: int) -> int:
    """The version that a file states, unless it is newer than this release can read."""
    if (version := checked("its version", value, Count)) > newest:
        raise EvoframeError(f"it has format version {version}, newer than {newest}. Upgrade evoframe.")
    return version


@contextmanager
def refusing(path: FilePath) -> Iterator[None]:
    """Whatever goes wrong in making sense of a file becomes one error that names it."""
    try:
        yield
    except EvoframeError as error:
        raise EvoframeError(f"Cannot resume from {path}: {error}") from None
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError) as error:
        raise EvoframeError(f"Cannot resume from {path}: it is malformed ({error!r:.200}).") from None
