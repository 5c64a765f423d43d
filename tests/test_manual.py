"""Every example in the README and docs/ runs, and every link leads somewhere."""

import itertools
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

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PLAIN_COMMAND = re.compile(r"regretopt [^|&;<>$`*\\#]*(#.*)?")
TYPED = "\n1\n2\n"
RUN_BY_CI = ("uv run pytest", "pip install")
"""The first is this run, and .ci/install-check does the second."""


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, run, serve, monkeypatch, caplog):
    """Whatever needs no shell runs in this process, since starting Python takes longer than most examples."""
    for folder in ("instances", "benchmarks"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    caplog.set_level(logging.NOTSET, "regretopt")  # puts back the level that an example sets
    url = ""
    for language, code in BLOCK.findall(page.read_text()):
        assert language in ("sh", "python", "toml", "html", "csv", "nginx", "text")
        if language == "toml":
            check_instance(tomllib.loads(code))
        if language == "python":
            exec(compile(code, f"an example in {page.name}", "exec"), {"__name__": "__main__"})
        for step in steps(code) if language == "sh" else ():
            if isinstance(step, str):
                command = ["bash", "-euo", "pipefail", "-c", step.replace("http://127.0.0.1:8000/", url)]
                done = subprocess.run(command, input=TYPED, capture_output=True, text=True)
            elif step[0] == "serve":
                url = serve(*step[1:], "--port", 0).url
                continue
            else:
                done = run(*step, typed=TYPED)
            assert done.returncode == 0, f"{step}\n{done.stderr}"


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
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
