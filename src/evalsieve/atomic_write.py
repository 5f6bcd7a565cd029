"""Writes a file atomically."""

import os
import shutil
from pathlib import Path


def write_atomically(file: Path, data: bytes, overwrite: bool = True) -> None:
    """Replaces the file in one step, so that a kill or a full disk leaves the old content.

    Without `overwrite`, an existing file raises FileExistsError.
    """
    file = file.resolve()
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name(f".{file.name}.{os.getpid()}")
    try:
        draft.write_bytes(data)
        if not overwrite:
            file.touch(exist_ok=False)
        elif file.exists():
            shutil.copymode(file, draft)
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)
