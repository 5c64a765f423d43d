"""Writes the reference in docs/api.md from the docstrings. Run this file after changing the public API."""

import ast
import inspect
import re
from itertools import pairwise

from places import ROOT

import regretopt

PAGE = ROOT / "docs" / "api.md"
MARK = "<!-- The rest is written from the docstrings by: python tests/helpers/api_reference.py -->\n"
SECTIONS = {
    "Problems": "load examples Problem Option check CheckReport CriterionSummary",
    "Solving": "solve Result Witness SampleNote evaluate Evaluation export",
    "Interviews": "Interview Question Answer Recommendation Opener Said SetAside Explanation Difference Ranked",
    "Committees": "decide Decision Member Disagreement",
    "Simulating and learning": "simulate Simulation Run Executor fit Fit Study",
    "Extending": "Strategy StopRule InterviewView STRATEGIES STOP_RULES Solver BackEnd Capabilities SolverCall Program Outcome",
}
ONLY = {"Problem": "name parameters notes", "Solver": "capabilities", "Executor": "workers scheduler progress"}
"""Classes that the algorithms use too, and what of each is for users."""
BUT = {
    "Fit": "recorded logit hierarchy link",
    "Program": "variables compile columns_of",
    "SetAside": "of",
    "Witness": "of",
}


def one_line(text):
    return " ".join((text or "").split())


def call(name, function):
    bare = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name != "self"
    ]
    text = str(inspect.Signature(bare)).replace(", /", "").replace("'", '"')
    return name + re.sub(r"<function (\w+) at \w+>|Executor\(.*\)(?=\))", lambda found: found[1] or "Executor()", text)


def summary_and_arguments(thing):
    summary, _, block = inspect.cleandoc(thing.__doc__ or "").partition("\nArgs:\n")
    entries = re.split(r"\n(?=    \S)", block) if block else []
    return one_line(summary), dict(one_line(entry).split(": ", 1) for entry in entries)


def members(name):
    """Each public field, property and method, as it is typed, with its docstring."""
    owner, found = getattr(regretopt, name), {}
    for node, following in pairwise([*ast.parse(inspect.getsource(owner)).body[0].body, None]):
        if isinstance(node, ast.AnnAssign):
            found[node.target.id] = node.target.id, following.value.value if isinstance(following, ast.Expr) else ""
        elif isinstance(node, ast.FunctionDef):
            member = getattr(owner, node.name)
            found[node.name] = call(node.name, member) if callable(member) else node.name, ast.get_docstring(node)
    public = [key for key in found if key == "__call__" or not key.startswith("_")]
    shown = ONLY[name].split() if name in ONLY else [key for key in public if key not in BUT.get(name, "").split()]
    return {found[key][0]: one_line(found[key][1]) for key in shown}


def entry(name):
    thing = getattr(regretopt, name)
    if isinstance(thing, dict):
        return f"### {name}\n\nThe built-in ones by name, for your own to call: {', '.join(f'`{key}`' for key in thing)}.\n"
    summary, arguments = summary_and_arguments(thing)
    signature = f"`{call(name, thing)}`\n\n" if arguments or inspect.isfunction(thing) else ""
    rows = {keys.replace(", ", "`, `"): text for keys, text in arguments.items()}
    tables = table("parameter", rows) + (table("member", members(name)) if inspect.isclass(thing) else "")
    return f"### {name}\n\n{signature}{summary}\n{tables}"


def table(heading, rows):
    lines = "".join(f"| `{key}` | {text} |\n" for key, text in rows.items())
    return f"\n| {heading} | meaning |\n|---|---|\n{lines}" if rows else ""


def errors():
    exported = {name: getattr(regretopt, name) for name in regretopt.__all__}
    return {name: each for name, each in exported.items() if inspect.isclass(each) and issubclass(each, Exception)}


def page():
    parts = [f"## {title}\n\n" + "\n".join(map(entry, names.split())) for title, names in SECTIONS.items()]
    meanings = {
        f"{name}({', '.join(base.__name__ for base in error.__bases__)})": one_line(error.__doc__)
        for name, error in errors().items()
    }
    return "\n".join([PAGE.read_text().partition(MARK)[0] + MARK, *parts, "## Errors\n" + table("error", meanings)])


if __name__ == "__main__":
    PAGE.write_text(page())
