"""Preference elicitation with proven bounds.

The public names are listed in `__init__.pyi`. Each is imported on first use, so importing the package is quick.
"""

import lazy_loader

_public_name, _, __all__ = lazy_loader.attach_stub(__name__, __file__)
__all__.remove("context")  # `from regretopt import *` should not take so common a name


def __getattr__(name: str) -> object:
    if name == "__version__":
        from importlib.metadata import version

        return version("regretopt")
    return _public_name(name)


def __dir__() -> list[str]:
    return [*__all__, "__version__", "context"]
