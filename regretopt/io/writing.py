"""Files are written whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from regretopt.errors import InputError


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """A temporary path that replaces `path` once it is complete and on disk. Its permissions are kept."""
    try:
        if path.exists() and not (path.is_file() or path.is_dir()):
            raise InputError(f"{path}: cannot be written: it is a device or a pipe; name a file")
        target = Path(os.path.realpath(path))  # a link may lead to another file system, which no rename can cross
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".regretopt-") as folder:
            draft = Path(folder, path.name)
            yield draft
            with draft.open("r+b") as written:
                os.fsync(written.fileno())
            if target.is_file():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from None


def write_text(path: Path, text: str) -> None:
    with writing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="")


def check_replaceable(path: Path | None, opening: str) -> None:
    """An output may replace an earlier one of its kind, which opens with these words, but nothing else."""
    if path is not None and path.is_file() and path.stat().st_size:
        with path.open("rb") as file:
            if opening.encode() not in file.read(200):
                raise InputError(f"{path} already holds something else; name another file")
