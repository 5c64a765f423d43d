"""The public names, and the page that lists them."""

import ast
import inspect
import subprocess
import sys
import tomllib

import api_reference
import pytest
from places import ROOT

import regretopt
from regretopt import errors
from regretopt.io.instances.schema import InstanceFile

ENTRY_POINTS = ("load", "solve", "evaluate", "export", "check", "simulate", "fit", "Interview", "Study", "Solver")


def test_the_page_is_current_and_complete():
    page, listed = api_reference.page(), " ".join(api_reference.SECTIONS.values()).split()
    assert sorted([*listed, *api_reference.errors()]) == regretopt.__all__
    assert [line for line in page.splitlines() if line.endswith("|  |")] == [], "these need docstrings"
    assert api_reference.PAGE.read_text() == page, "run python tests/helpers/api_reference.py"


@pytest.mark.parametrize("name", ENTRY_POINTS)
def test_every_keyword_is_explicit_documented_and_checked(name):
    function = getattr(regretopt, name)
    keywords = list(inspect.signature(function).parameters)
    assert ", ".join(api_reference.summary_and_arguments(function)[1]).split(", ") == keywords
    with pytest.raises(regretopt.InputError, match=f"did you mean '{keywords[-1]}'"):
        function(**{keywords[-1] + "z": 1})


def test_load_takes_every_key_of_an_instance():
    assert set(InstanceFile.model_fields) - set(inspect.signature(regretopt.load).parameters) == {"json_schema_address"}


def test_an_editor_sees_the_same_names():
    nodes = ast.walk(ast.parse(inspect.getsource(regretopt)))
    assert sorted(node.asname for node in nodes if isinstance(node, ast.alias) and node.asname) == regretopt.__all__


def test_every_error_is_exported():
    defined = {each for _, each in inspect.getmembers(errors, inspect.isclass) if issubclass(each, Exception)}
    assert defined | {regretopt.StaleQuestionError, regretopt.ClashError} == set(api_reference.errors().values())


def test_the_version_costs_no_heavy_import(run):
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    code = "import regretopt, sys; print(regretopt.__version__, 'numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == [version, "False"]
    assert run("--version").stdout == f"regretopt {version}\n"
