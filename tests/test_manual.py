"""Every example in the README and docs/ runs, and every link leads somewhere.

A block marked `output` holds lines that the example before it must print.
"""

import itertools
import json
import logging
import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from places import ROOT

import regretopt
from regretopt.bench.suite import read_jobs
from regretopt.io.instances.schema import validate

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PLAIN_COMMAND = re.compile(r"regretopt [^|&;<>$`*\\#]*(#.*)?")
WITH_EXAMPLES = [page for page in PAGES if BLOCK.search(page.read_text(encoding="utf-8"))]
RELEASE = "86c1dc9"  # 0.2.0
TYPED = "\n1\n2\n"
RUN_BY_CI = ("uv run pytest", "pip install")
"""The first is this run, and .ci/install-check does the second."""


@pytest.fixture
def run_examples(tmp_path, run, serve, monkeypatch, caplog, capsys):
    """Runs a page's examples in order, in a folder that has the repository's instances and benchmarks.

    Whatever needs no shell runs in this process, since starting Python takes longer than most examples.
    """
    for folder in ("instances", "benchmarks"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    caplog.set_level(logging.NOTSET, "regretopt")  # puts back the level that an example sets
    servers = []

    def run_commands(code):
        printed = ""
        for step in steps(code):
            if isinstance(step, str):
                script = step.replace("http://127.0.0.1:8000/", servers[-1].url if servers else "")
                command = ["bash", "-euo", "pipefail", "-c", script]
                done = subprocess.run(command, input=TYPED, capture_output=True, text=True)
            elif step[0] == "serve":
                servers.append(serve(*step[1:], "--port", 0))
                continue
            else:
                done = run(*step, typed=TYPED)
            assert done.returncode == 0, f"{step}\n{done.stderr}"
            printed += done.stderr + done.stdout
        return printed

    def run_examples(text, one_program=False):
        names, printed = {"__name__": "__main__"}, ""
        for language, code in BLOCK.findall(text):
            assert language in ("sh", "python", "toml", "json", "html", "csv", "nginx", "text", "output")
            if language == "toml":
                check_instance(tomllib.loads(code))
            elif language == "json":
                json.loads(code)
            elif language == "python":
                for library in re.findall(r"^import (pulp|linopy|cvxpy)\b", code, re.MULTILINE):
                    pytest.importorskip(library)
                exec(compile(code, "an example", "exec"), names if one_program else dict(names))
                printed = capsys.readouterr().out
            elif language == "sh":
                printed = run_commands(code)
            elif language == "output":
                lines = [line.split() for line in printed.splitlines()]
                assert all(line.split() in lines for line in code.splitlines() if line), printed

    return run_examples


@pytest.mark.slow
@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.name)
def test_examples_run(page, run_examples):
    run_examples(page.read_text(encoding="utf-8"), one_program=page.parent.name == "tutorials")


def git(*arguments):
    """Returns git's output, or nothing where git or the history is missing."""
    if not shutil.which("git"):
        return ""
    return subprocess.run(["git", *arguments], cwd=ROOT, capture_output=True, encoding="utf-8").stdout


def released_pages():
    paths = git("ls-tree", "-r", "--name-only", RELEASE, "README.md", "docs").splitlines()
    return [path for path in paths if path.endswith(".md")]


@pytest.mark.slow
@pytest.mark.parametrize("page", released_pages())  # pytest skips a test that has no parameters
def test_examples_of_the_last_release_run(page, run_examples):
    text = git("show", f"{RELEASE}:{page}")
    assert text
    run_examples(text)


def steps(code):
    """The arguments of each plain regretopt command, and as text the scripts between them."""
    lines = [line.removeprefix("uv run ") for line in code.splitlines() if not line.startswith(RUN_BY_CI)]
    sets_variables = any(re.match(r"\w+=", line) for line in lines)

    def is_plain(line):
        return line.startswith("regretopt serve") or (not sets_variables and bool(PLAIN_COMMAND.fullmatch(line)))

    for plain, group in itertools.groupby(lines, is_plain):
        if plain:
            yield from (shlex.split(line, comments=True)[1:] for line in group)
        else:
            yield "\n".join(group)


def test_the_suite_that_is_only_linked_reads(tmp_path):
    assert read_jobs(ROOT / "benchmarks" / "quick.toml", tmp_path)


def check_instance(data):
    """A whole one is solved. A fragment, or one that names files, must at least have the right shape."""
    if "attributes" in data:
        assert regretopt.solve(regretopt.load(data)).status == "optimal"
    else:
        validate(data if "model" in data else {"catalog": {}} | data)


@pytest.mark.parametrize(
    "page", [*PAGES, ROOT / "CHANGELOG.md", *sorted((ROOT / "models").glob("*.md"))], ids=lambda page: page.name
)
def test_links(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor.startswith("regretopt."):
            assert f"::: {anchor}\n" in linked.read_text(encoding="utf-8")
        elif anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_files_that_the_architecture_names_exist():
    page = (ROOT / "docs" / "explanation" / "architecture.md").read_text(encoding="utf-8")
    folders = [ROOT / name for name in ("regretopt", "tests", "docs")]
    paths = [path.as_posix() for folder in folders for path in (folder, *folder.rglob("*"))]
    named = re.findall(r"`([\w/]+(?:\.pyi?|\.json|/))`", page)
    assert named
    assert [name for name in named if not any(path.endswith("/" + name.rstrip("/")) for path in paths)] == []
