"""Reads and writes users' files. A file is written whole or not at all."""

import gzip
import io
import json
import os
import shutil
import tempfile
import tomllib
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import chardet

from regretopt import limits
from regretopt.errors import InputError, one_of

FORMATS = (".png", ".svg", ".pdf")


def unpacked_name(path: Path) -> Path:
    """Return the path without a final .gz, so that its suffix tells the format."""
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path


def read_bytes(path: Path, most: int = limits.FILE_BYTES) -> bytes:
    """Read a file of at most `most` bytes. A .gz file is unpacked, and the limit applies to the result too."""
    try:
        limits.at_most(path.stat().st_size, most, "bytes")
        with path.open("rb") as file:
            data = file.read(path.stat().st_size + 1 if path.is_file() else most + 1)
        if unpacked_name(path) != path:
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(most + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"cannot be unpacked: {error}") from None
    except (OSError, ValueError) as error:
        raise InputError(f"cannot be read: {getattr(error, 'strerror', error)}") from None
    limits.at_most(len(data), most, "bytes")
    return data


def read_text(path: Path, encoding: str | None = None, most: int = limits.FILE_BYTES, advice: str = "") -> str:
    """Read a text file, detecting its encoding unless one is given, with every line end as a newline."""
    return text_and_encoding(path, encoding, most, advice)[0]


def text_and_encoding(path: Path, encoding: str | None, most: int, advice: str) -> tuple[str, str]:
    """Return a file's text and its encoding. `advice` ends the error message if the file cannot be decoded."""
    data = read_bytes(path, most)
    encoding = encoding or _encoding_of(data)
    try:
        return data.decode(encoding).lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n"), encoding
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"cannot be read as text: line {line} is not {encoding}{advice}") from None
    except (UnicodeError, LookupError) as error:
        raise InputError(f"cannot be read as text: {error}") from None


def _encoding_of(data: bytes) -> str:
    """Detect the encoding. Where chardet names none, UTF-8 is tried, which rejects what is not text."""
    era = chardet.EncodingEra.MODERN_WEB
    found = chardet.detect(
        data, encoding_era=era, prefer_superset=True, max_bytes=len(data) + 1, no_match_encoding=None
    )
    return found["encoding"] or "utf-8"


def read_document(path: Path) -> Any:
    """Read a JSON or TOML file."""
    if path.suffix.lower() == ".json":
        return read_json(path)
    text = read_text(path, "UTF-8", limits.DOCUMENT_BYTES, "; save it as UTF-8, which TOML requires")
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"not valid TOML: {error}") from None


def read_json(path: Path, most: int = limits.DOCUMENT_BYTES) -> Any:
    """Read a JSON file. A repeated key is an error."""
    text = read_text(path, "UTF-8", most, "; save it as UTF-8, which JSON requires")
    try:
        return json.loads(text, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise InputError(f"not valid JSON: {error}") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    data = dict(pairs)
    if len(data) < len(pairs):
        raise InputError(f"the key {Counter(key for key, _ in pairs).most_common(1)[0][0]!r} is given twice")
    return data


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` once it is complete and on disk, keeping its permissions."""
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
    """Raise an error if the file has content other than an earlier output, which has `opening` near its start."""
    if path is not None and path.is_file() and path.stat().st_size:
        with path.open("rb") as file:
            if opening.encode() not in file.read(200):
                raise InputError(f"{path} already holds something else; name another file")


def check_plot_path(path: Path | None) -> None:
    """Raise an error if the suffix is no plot format. Call it before the work, so that none is wasted."""
    if path is not None:
        one_of("plot format", path.suffix.lower(), FORMATS)


def save_chart(figure: Any, path: Path) -> None:
    with writing(path) as draft:
        figure.savefig(draft, dpi=130)
