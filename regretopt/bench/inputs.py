"""The files that an instance is made of, found without loading it: that may take long, or fail."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from regretopt.errors import InputError
from regretopt.io.documents import read_document
from regretopt.io.files import read_bytes, read_text, unpacked_name
from regretopt.io.models.model_files import is_model_file

FILE_KEYS = ("file", "properties")
UVL_IMPORTS = re.compile(r"^imports\b(.*?)(?:^(?:features|constraints)\b|\Z)", re.MULTILINE | re.DOTALL)
UVL_NAME = re.compile(r'(?:"[^"\n]+"|\w+)(?:\.(?:"[^"\n]+"|\w+))*')


def fingerprint(instance: Path) -> str:
    """Changes when the instance or any file that it reads is edited, made or removed."""
    digest, files = hashlib.sha256(read_bytes(instance)), [instance.resolve()]
    for file in files:
        with suppress(InputError):  # the run reports it
            if file != files[0]:
                digest.update(hashlib.sha256(read_bytes(file)).digest())
            is_uvl = unpacked_name(file).suffix.lower() == ".uvl"
            named = _imports(file) if is_uvl else _named(instance) if file == files[0] else ()
            files += [path for path in dict.fromkeys(path.resolve() for path in named) if path not in files]
    return digest.hexdigest()[:16]


def _named(instance: Path) -> Iterator[Path]:
    document = None if is_model_file(instance) else read_document(instance)
    for section in document.values() if isinstance(document, dict) else ():
        for key in FILE_KEYS if isinstance(section, dict) else ():
            if isinstance(name := section.get(key), str) and "\0" not in name:
                yield instance.parent / name


def _imports(model: Path) -> Iterator[Path]:
    """Every name in the section is tried. One that is an alias names no file, and so changes nothing."""
    for section in UVL_IMPORTS.findall(read_text(model)):
        for name in UVL_NAME.findall(section):
            if (path := model.parent / (name.replace('"', "").replace(".", "/") + ".uvl")).is_file():
                yield path
