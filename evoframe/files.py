"""Writing a file so that a kill, a power cut or a full disk leaves the old one or the new one, whole."""

import csv
import glob
import io
import os
import uuid
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

FilePath: TypeAlias = str | os.PathLike[str]


def write_whole(path: FilePath, parts: Iterable[bytes | bytearray]) -> None:
    target = Path(path).resolve()
    draft = target.with_name(f".{target.name}.{uuid.uuid4().hex}.draft")
    try:
        with draft.open("wb") as file:
            file.writelines(parts)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        draft.unlink(missing_ok=True)


def write_csv(path: FilePath, records: Sequence[Mapping[str, Any]]) -> None:
    """A row for each record, and a column for each name that any has."""
    text, columns = io.StringIO(), list(dict.fromkeys(name for record in records for name in record))
    rows: list[list[Any]] = [columns, *([record.get(name) for name in columns] for record in records)]
    csv.writer(text).writerows(map(_as_cell, cells) for cells in rows)
    write_whole(path, [text.getvalue().encode(errors="backslashreplace")])


def _as_cell(value: Any) -> Any:
    """A spreadsheet would run some text as a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) else value


def remove_drafts(path: FilePath) -> None:
    """Of writers that were killed."""
    target = Path(path).resolve()
    for draft in target.parent.glob(f".{glob.escape(target.name)}.{'?' * 32}.draft"):
        draft.unlink(missing_ok=True)
