"""Reading a user's file as bytes or text."""

from pathlib import Path

import chardet

from regretopt import limits
from regretopt.errors import InputError

COMMON_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1250", "cp1251", "cp932", "gb18030", "cp949"),
)
PRIOR = {"Windows-1250": 0.7}
"""A few symbols fit it as well as the far commoner Western code page, and £ would become Ł."""


def read_bytes(path: Path, most: int = limits.FILE_BYTES) -> bytes:
    try:
        limits.at_most(path.stat().st_size, most, "bytes")
        with path.open("rb") as file:
            data = file.read(path.stat().st_size + 1 if path.is_file() else most + 1)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot be read: {getattr(error, 'strerror', error)}") from None
    limits.at_most(len(data), most, "bytes")
    return data


def read_text(path: Path, encoding: str | None = None, most: int = limits.FILE_BYTES) -> str:
    """Every kind of line end becomes a newline."""
    data = read_bytes(path, most)
    if encoding is None:
        guesses = chardet.detect_all(
            data, ignore_threshold=True, include_encodings=COMMON_ENCODINGS, max_bytes=len(data) + 1
        )
        encoding = max(guesses, key=lambda g: g["confidence"] * PRIOR.get(g["encoding"] or "", 1))["encoding"]
    try:
        return data.decode(encoding or "utf-8").lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    except (UnicodeError, LookupError) as error:
        raise InputError(f"cannot be read as text: {error}") from None
