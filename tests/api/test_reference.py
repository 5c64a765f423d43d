"""The public names, and the page that lists them."""

import inspect
import re
import subprocess
import sys
import tomllib

import pytest
from places import ROOT

import regretopt
from regretopt import errors
from regretopt.io.instances.schema import InstanceFile

ENTRY_POINTS = ("load", "solve", "evaluate", "export", "check", "simulate", "fit", "Interview", "Study", "Solver")


def test_the_reference_lists_every_public_name():
    page = (ROOT / "docs" / "reference" / "api.md").read_text(encoding="utf-8")
    assert sorted(re.findall(r"^::: regretopt\.(\w+)$", page, re.MULTILINE)) == sorted(regretopt.__all__)


@pytest.mark.parametrize("name", ENTRY_POINTS)
def test_every_keyword_is_explicit_documented_and_checked(name):
    function = getattr(regretopt, name)
    keywords = list(inspect.signature(function).parameters)
    arguments = inspect.getdoc(function).partition("\nArgs:\n")[2].partition("\n\n")[0]
    assert re.findall(r"^    (\w+):", arguments, re.MULTILINE) == keywords
    with pytest.raises(regretopt.InputError, match=f"did you mean '{keywords[-1]}'"):
        function(**{keywords[-1] + "z": 1})


def test_load_takes_every_key_of_an_instance():
    assert set(InstanceFile.model_fields) - set(inspect.signature(regretopt.load).parameters) == {"json_schema_address"}


def test_every_public_class_function_and_method_has_a_docstring():
    """The reference silently leaves out whatever has none."""
    public = {name: getattr(regretopt, name) for name in regretopt.__all__}
    for name, owner in list(public.items()):
        if inspect.isclass(owner) and name not in ("Problem", "Executor"):  # the page names their public members
            public |= {
                f"{name}.{key}": member
                for key, member in vars(owner).items()
                if not key.startswith("_") and (inspect.isfunction(member) or isinstance(member, property))
            }
    assert [name for name, member in public.items() if not member.__doc__] == []


def test_every_error_is_exported():
    defined = {each for _, each in inspect.getmembers(errors, inspect.isclass) if issubclass(each, Exception)}
    exported = {getattr(regretopt, name) for name in regretopt.__all__ if name.endswith("Error")}
    assert defined | {regretopt.StaleQuestionError, regretopt.ClashError} == exported


def test_the_version_costs_no_heavy_import(run):
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    code = "import regretopt, sys; print(regretopt.__version__, 'numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == [version, "False"]
    assert run("--version").stdout == f"regretopt {version}\n"
