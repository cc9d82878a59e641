"""Writing a file so that a kill, a power cut or a full disk leaves the old one or the new one, whole."""

import glob
import os
import uuid
from collections.abc import Iterable
from pathlib import Path
from typing import TypeAlias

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


def remove_drafts(path: FilePath) -> None:
    """Of writers that were killed."""
    target = Path(path).resolve()
    for draft in target.parent.glob(f".{glob.escape(target.name)}.{'?' * 32}.draft"):
        draft.unlink(missing_ok=True)
